"""An elastic band: floor poses made short, smooth, straight ahead and well clear of obstacles, by Gauss-Newton."""

import math

import numpy as np
from scipy.linalg import solveh_banded

from rog_models.geometry.voxels import Cells
from rog_models.jit import Array, Compiled, inner
from rog_models.planning.footprint import Floats, Footprint, placed
from rog_models.planning.tuning import ROUTING
from rog_models.world.floor_plan import room_and_slope


def relaxed(plan: Cells, footprint: Footprint, poses: Floats, pins: Floats) -> Floats:
    """(N, 3) poses. Each of (K, 4) pins is a pose's index, the (x, y) of its footprint's point, and a yaw or NaN."""
    axle = np.array([footprint.axle, 0, 0])
    poses, discs, point = placed(poses, (footprint.axle, 0)), footprint.discs - axle, footprint.point - axle[:2]
    for longest in np.geomspace(*ROUTING.band_steps, ROUTING.band_iterations):  # Short, so as to jump no obstacle.
        matrix, gradient = _normal_equations(plan, discs, point, poses, pins)
        step = solveh_banded(matrix, gradient, lower=True, check_finite=False).reshape(-1, 3)
        poses -= step / np.abs(step / (longest, longest, 2.5 * longest)).max(axis=1, keepdims=True).clip(min=1)
    return placed(poses, (-footprint.axle, 0))


@inner
def _add(matrix: Array, gradient: Array, first: int, row: tuple[float, ...], error: float, weight: float) -> None:
    """One residual, whose derivatives by the variables from `first` on are the `row`."""
    for a in range(len(row)):
        if row[a] != 0:
            gradient[first + a] += weight * weight * row[a] * error
            for b in range(a, len(row)):
                matrix[b - a, first + a] += weight * weight * row[a] * row[b]


@Compiled
def _normal_equations(plan: Cells, discs: Array, point: Array, poses: Array, pins: Array) -> tuple[Array, Array]:
    """The matrix, as its seven lower diagonals, and the gradient."""
    matrix, gradient = np.zeros((7, poses.size)), np.zeros(poses.size)
    matrix[0] = ROUTING.band_damping
    shyness = ROUTING.band_shyness / math.sqrt(len(discs))
    for t in range(len(poses)):
        cos, sin = math.cos(poses[t, 2]), math.sin(poses[t, 2])
        for index in range(len(discs)):
            x, y = cos * discs[index, 0] - sin * discs[index, 1], sin * discs[index, 0] + cos * discs[index, 1]
            room, along_x, along_y = room_and_slope(plan, poses[t, 0] + x, poses[t, 1] + y)
            gap, slopes = room - discs[index, 2], (along_x, along_y, along_y * x - along_x * y)
            if gap < ROUTING.comfort:
                _add(matrix, gradient, 3 * t, slopes, gap - ROUTING.comfort, shyness)
            if gap < ROUTING.safe_gap:
                _add(matrix, gradient, 3 * t, slopes, gap - ROUTING.safe_gap, ROUTING.band_contact)
        for axis in range(3 * (t + 1 < len(poses))):
            move, first = poses[t + 1, axis] - poses[t, axis], 3 * t + axis
            _add(matrix, gradient, first, (-1.0, 0.0, 0.0, 1.0), move, ROUTING.band_tension[axis])
            if t + 2 < len(poses):
                bend = poses[t + 2, axis] - poses[t + 1, axis] - move
                _add(matrix, gradient, first, (1.0, 0.0, 0.0, -2.0, 0.0, 0.0, 1.0), bend, ROUTING.band_stiffness[axis])
        if t + 1 < len(poses):
            x, y, turn = poses[t + 1, 0] - poses[t, 0], poses[t + 1, 1] - poses[t, 1], poses[t + 1, 2] - poses[t, 2]
            cos, sin = math.cos(poses[t, 2] + turn / 2), math.sin(poses[t, 2] + turn / 2)
            ahead, aside = (cos * x + sin * y) / 2, cos * y - sin * x
            row = sin, -cos, -ahead, -sin, cos, -ahead
            _add(matrix, gradient, 3 * t, row, aside, ROUTING.band_tracking)
    for index in range(len(pins)):
        t = int(pins[index, 0])
        cos, sin = math.cos(poses[t, 2]), math.sin(poses[t, 2])
        x, y = cos * point[0] - sin * point[1], sin * point[0] + cos * point[1]
        _add(matrix, gradient, 3 * t, (1.0, 0.0, -y), poses[t, 0] + x - pins[index, 1], ROUTING.band_pin)
        _add(matrix, gradient, 3 * t, (0.0, 1.0, x), poses[t, 1] + y - pins[index, 2], ROUTING.band_pin)
        if not math.isnan(pins[index, 3]):
            _add(matrix, gradient, 3 * t, (0.0, 0.0, 1.0), poses[t, 2] - pins[index, 3], ROUTING.band_pin)
    return matrix, gradient
