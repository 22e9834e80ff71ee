"""Keeping the scene in view."""

import numpy as np
import viser
from numpy.typing import ArrayLike

_FIRST_VIEW = np.array((0.3, -0.88, 0.37))


def look_at(server: viser.ViserServer, points: ArrayLike) -> None:
    """Fit the points into every tab's view, each from the side that it looks from now."""
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    centre, distance = (low + high) / 2, 0.8 + 0.8 * np.linalg.norm(high - low)
    server.initial_camera.position, server.initial_camera.look_at = centre + distance * _FIRST_VIEW, centre
    for client in server.get_clients().values():
        away = client.camera.position - client.camera.look_at
        client.camera.position, client.camera.look_at = centre + distance * away / np.linalg.norm(away), centre
