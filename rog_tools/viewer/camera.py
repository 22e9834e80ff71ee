"""Keeping the scene in view in every tab, whatever the shape of its window."""

import numpy as np
import viser
from numpy.typing import ArrayLike, NDArray

_FIRST_VIEW = np.array((-0.3, 0.88, -0.37))  # The direction that a new tab looks in.
_FIELD_OF_VIEW = np.radians(40)  # Vertical. In a wider one, results that stand side by side overlap at its edges.
_FILL = 0.8  # The share of the view's width or height that the scene is fitted to.
_UP = 0, 0, 1

Points = NDArray[np.floating]


class Cameras:
    """Each tab's camera keeps the side that its user looks from, and moves only to fit the scene."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        server.initial_camera.fov = _FIELD_OF_VIEW
        self.fit([(-1, -1, 0), (1, 1, 1)])
        server.on_client_connect(self._watch)

    def fit(self, points: ArrayLike, only_if_hidden: bool = False) -> None:
        """Fit (N, 3) world points into every view, or only into the views that miss some of them."""
        self._points = points = np.asarray(points)
        initial, centre, size = self._server.initial_camera, _centre(points), np.linalg.norm(np.ptp(points, axis=0))
        initial.position, initial.look_at = centre - 2 * size * _FIRST_VIEW, centre
        for client in self._server.get_clients().values():
            camera = client.camera
            if not only_if_hidden or _distance_to_hold(points - camera.position, camera, fill=1) > 0:
                self._fit(camera)

    def rightwards(self, client: viser.ClientHandle | None = None) -> Points:
        """The unit vector on the floor that points to the right in a tab, by default the newest."""
        client = client or next(reversed(self._server.get_clients().values()), None)
        return _axes(client.camera if client else None)[0]

    async def _watch(self, client: viser.ClientHandle) -> None:
        fitted_for = None

        async def fit_when_resized(camera: viser.CameraHandle) -> None:
            nonlocal fitted_for
            if fitted_for != (view := (camera.image_width, camera.image_height, round(camera.fov, 3))):
                fitted_for = view
                self._fit(camera)

        client.camera.on_update(fit_when_resized)

    def _fit(self, camera: viser.CameraHandle) -> None:
        centre = _centre(points := self._points)
        distance = _distance_to_hold(points - centre, camera, _FILL)
        with camera.client.atomic():
            camera.position, camera.look_at = centre - distance * _axes(camera)[2], centre


def _centre(points: Points) -> Points:
    return (points.min(axis=0) + points.max(axis=0)) / 2


def _axes(camera: viser.CameraHandle | None) -> Points:
    """(3, 3), whose rows point right, up and ahead in the world."""
    ahead = camera.look_at - camera.position if camera else _FIRST_VIEW
    if np.isclose(ahead[2], 0, atol=1e-3) or not ahead[:2].any():  # A tab that is still loading reports a level view.
        ahead = _FIRST_VIEW
    right = np.cross(ahead, _UP)
    axes = np.array([right, np.cross(right, ahead), ahead])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _distance_to_hold(offsets: Points, camera: viser.CameraHandle, fill: float) -> float:
    """How many metres behind a point the camera must be to have (N, 3) offsets from it within `fill` of its view."""
    seen, aspect = offsets @ _axes(camera).T, max(camera.image_width, 1) / max(camera.image_height, 1)
    slopes = fill * np.tan(camera.fov / 2) * np.array((aspect, 1))
    return float((np.abs(seen[:, :2]) / slopes - seen[:, 2:]).max())
