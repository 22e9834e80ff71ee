"""A floor plan: for each column of the lattice, how near it is to anything that stands lower than a given height.

It holds bytes, from 255 at an obstacle to 0 at `REACH` and beyond, so plans are joined by taking the largest.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from rog_models.geometry.voxels import CELL, Cells, value_at
from rog_models.jit import Array, Compiled, inner

STEP = 0.005  # Metres for each unit of a byte.
REACH = 255 * STEP
_HALO, _BLOCK = math.ceil(REACH / CELL), 768  # Cells. A large plan is made block by block, to bound the memory.


def plan_of(occupied: NDArray[np.bool_], corner: NDArray[np.int64]) -> Cells:
    """From the (X, Y) columns that hold an obstacle."""
    occupied = np.pad(occupied, _HALO)
    nearness = np.zeros(occupied.shape, np.uint8)
    for i, j in product(*(range(0, size, _BLOCK) for size in occupied.shape)):
        left, near = min(i, _HALO), min(j, _HALO)
        if (block := occupied[i - left : i + _BLOCK + _HALO, j - near : j + _BLOCK + _HALO]).any():
            cells = distance_transform_edt(~block)[left : left + _BLOCK, near : near + _BLOCK]
            nearness[i : i + _BLOCK, j : j + _BLOCK] = 255 - (cells * (CELL / STEP)).round().clip(max=255)
    return Cells(nearness, corner - _HALO)


def joined(plans: Sequence[Cells]) -> Cells:
    if not plans:
        return Cells(np.zeros((0, 0), np.uint8), np.zeros(2, np.int64))
    bounds = np.concatenate([plan.bounds for plan in plans])
    return Cells.over(bounds.min(axis=0), bounds.max(axis=0), np.uint8).overlaid(plans, np.maximum)


@inner
def room_and_slope(plan: Cells, x: float, y: float) -> tuple[float, float, float]:
    """Metres from a point to the edge of the nearest occupied column, and their gradient."""
    u, v = x / CELL - 0.5, y / CELL - 0.5
    i, j = math.floor(u), math.floor(v)
    a, b, c, d = value_at(plan, i, j), value_at(plan, i + 1, j), value_at(plan, i, j + 1), value_at(plan, i + 1, j + 1)
    near, far = a + (b - a) * (u - i), c + (d - c) * (u - i)
    along_x = (b - a) + (d - c - b + a) * (v - j)
    return REACH - CELL / 2 - STEP * (near + (far - near) * (v - j)), -along_x * STEP / CELL, (near - far) * STEP / CELL


@inner
def room_at(plan: Cells, x: float, y: float) -> float:
    return room_and_slope(plan, x, y)[0]


@inner
def gap_at(plan: Cells, discs: Array, x: float, y: float, yaw: float) -> float:
    """Metres from a footprint at a floor pose to the nearest obstacle. Its (N, 3) discs are x, y and a radius."""
    cos, sin, least = math.cos(yaw), math.sin(yaw), REACH
    for index in range(len(discs)):
        ahead, left, radius = discs[index, 0], discs[index, 1], discs[index, 2]
        least = min(least, room_at(plan, x + cos * ahead - sin * left, y + sin * ahead + cos * left) - radius)
    return least


def gaps(plan: Cells, discs: NDArray[np.float64], poses: NDArray[np.floating]) -> NDArray[np.float64]:
    """(T,): `gap_at` each of (T, 3) floor poses."""
    return _gaps(plan, discs, np.array(poses, np.float64, order="C", ndmin=2))


def rooms(plan: Cells, points: NDArray[np.floating]) -> NDArray[np.float64]:
    """(N,): `room_at` each of (N, 2) points."""
    points = np.atleast_2d(points)
    return gaps(plan, np.zeros((1, 3)), np.c_[points[:, :2], np.zeros(len(points))])


@Compiled
def _gaps(plan: Cells, discs: Array, poses: Array) -> Array:
    found = np.empty(len(poses))
    for t in range(len(poses)):
        found[t] = gap_at(plan, discs, poses[t, 0], poses[t, 1], poses[t, 2])
    return found
