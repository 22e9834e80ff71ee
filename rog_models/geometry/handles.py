"""Finding the bars of an object, from its geometry alone: handles, rails, necks, and anything else to close a hand on.

Where the surface curves about one axis, a hand is tried there: a ring of fingers must fit round it, at three places
along the axis, and the object must go on through all three.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree

from rog_models.geometry.surface import Surface

Floats = NDArray[np.float64]

SPACING = 0.012, 0.02  # Metres between the places that are tried: at least, and as a share of the object's size.
CUP = 0.2  # Metres.
NEIGHBOURS = 32
NEIGHBOURHOOD = 2.0  # In spacings.
LEAST_CURVED = 0.1  # Of the normals' spread, the share that lies in their second direction.
THICKEST = 0.026  # Metres of radius.
FINGER = 0.007  # Metres, a finger's radius when it is pressed into a gap.
HALF_HAND = 0.01, 0.035  # Metres to either side that the fingers need: on a cup's handle, and on a large thing.
_RING = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(16) * math.tau / 16])


class Bars(NamedTuple):
    """N places, many on each bar, in the object frame."""

    centres: Floats  # (N, 3)
    axes: Floats  # (N, 3)
    radii: Floats  # (N,)

    def where(self, chosen: NDArray[np.bool_ | np.integer]) -> "Bars":
        return Bars(*(part[chosen] for part in self))


def bars_of(surface: Surface, points: Floats, normals: Floats) -> Bars:
    """From (N, 3) points of the outside, with their normals."""
    size = np.ptp(points, axis=0).max()
    spacing = max(SPACING[0], min(SPACING[1] * size, THICKEST))
    kept = _thinned(points, normals, spacing / 2)
    points, normals = points[kept], normals[kept]
    seeds = _thinned(points, 0 * normals, spacing)
    gaps, near = KDTree(points).query(points[seeds], NEIGHBOURS, distance_upper_bound=NEIGHBOURHOOD * spacing)
    own = normals[near % len(points)] * np.isfinite(gaps)[..., None]
    spreads, directions = np.linalg.eigh(own.transpose(0, 2, 1) @ own)
    is_facing_apart = np.linalg.norm(own.sum(axis=1), axis=1) < 0.8 * np.isfinite(gaps).sum(axis=1)
    is_curved = (spreads[:, 1] > LEAST_CURVED * spreads.sum(axis=1)) & is_facing_apart
    # Beside a wall the neighbours mislead, so on a cup the upright direction is tried as well.
    is_upright = is_facing_apart & (abs(normals[seeds, 2]) < 0.3) & (size < CUP)
    axes = np.r_[directions[is_curved, :, 0], np.tile((0, 0, 1.0), (is_upright.sum(), 1))]
    seeds = np.r_[seeds[is_curved], seeds[is_upright]]

    inwards = -normals[seeds]
    depths = surface.first_hits(points[seeds] + 1e-4 * inwards, inwards)
    radii = np.where(depths < 2 * THICKEST, depths / 2, np.inf)
    bars = Bars(points[seeds] + radii.clip(max=1)[:, None] * inwards, axes, radii).where(np.isfinite(radii))
    half_hand = float(np.clip(0.08 * size, *HALF_HAND))
    return bars.where(_fits_a_hand(surface, bars, half_hand)) if len(bars.radii) else bars


def _thinned(points: Floats, normals: Floats, spacing: float) -> NDArray[np.intp]:
    """The indices of one point in each cell of a lattice, for each way that a surface faces there."""
    cells = np.c_[points // spacing, (normals @ (0.8, 0.5, 0.3)) > 0]
    return np.unique(cells @ (2, 2e3, 2e6, 1), return_index=True)[1]


def _fits_a_hand(surface: Surface, bars: Bars, half_hand: float) -> NDArray[np.bool_]:
    """(N,). A bar need not be round, so a tight ring is tried and then wider ones."""
    side = np.cross(bars.axes, np.eye(3)[abs(bars.axes).argmin(axis=1)])
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    rings = _RING @ np.stack([side, np.cross(bars.axes, side)], 1)
    stations = bars.centres[:, None] + half_hand * np.array([0, -1, 1])[:, None] * bars.axes[:, None]
    goes_on = (_distances(surface, stations) < bars.radii[:, None] + 0.25 * half_hand + 0.002).all(axis=1)
    fits = np.zeros(len(rings), bool)
    for wider in 1.3, 2.5, 4.0:
        tried = np.flatnonzero(goes_on & ~fits)
        for station in range(3):
            ring = stations[tried, station, None] + rings[tried] * (bars.radii[tried] + wider * FINGER)[:, None, None]
            tried = tried[(_distances(surface, ring) > FINGER).all(axis=1)]
        fits[tried] = True
    return fits


def _distances(surface: Surface, points: Floats) -> Floats:
    return surface.distance(torch.from_numpy(points)).numpy() if points.size else points[..., 0]
