"""How a term tells the body solver what it wants: as rows of errors. A weight is one over the error that costs one."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from rog_models.geometry.vectors import ZERO, Vector, cross, put, scaled
from rog_models.jit import Array, inner
from rog_models.kernels import array_of, kernel

MOST_ROWS = 48  # In a frame, from all terms.


class Pose(NamedTuple):
    R_world_bone: Array  # (T, 22, 3, 3)
    joints: Array  # (T, 24, 3)


class Rows(NamedTuple):
    """Weighted errors, each to be removed by turning or moving one bone."""

    count: Array  # type: ignore[assignment]  # (T,)
    bone: Array  # (T, M)
    wrench: Array  # (T, M, 6): how much the bone's angular, then linear, motion removes of the error
    error: Array  # (T, M)

    @classmethod
    def none(cls, frames: int) -> "Rows":
        size = frames, MOST_ROWS
        return cls(np.zeros(frames, int), np.empty(size, np.uint8), np.empty((*size, 6), "f4"), np.empty(size, "f4"))


Term = Callable[[Pose, Rows], None]


def term(add_rows: Callable[..., None]) -> Callable[..., Term]:
    """For a kernel that takes a `Pose`, `Rows` and more. Called with the rest, it gives a `Term`."""
    compiled = kernel(add_rows)

    @wraps(add_rows)
    def bound(*given: Any) -> Term:
        arrays = [array_of(value) for value in given]
        return lambda pose, rows: compiled.on_arrays(pose, rows, *arrays)

    return bound


@inner
def move(rows: Rows, t: int, bone: int, point: Vector, direction: Vector, error: float, weight: float) -> None:
    """Ask for a point of the bone to move by `error` metres along a direction."""
    _append(rows, t, bone, cross(point, direction), direction, error, weight)


@inner
def twist(rows: Rows, t: int, bone: int, axis: Vector, error: float, weight: float) -> None:
    """Ask for the bone to turn by `error` radians about an axis."""
    _append(rows, t, bone, axis, ZERO, error, weight)


@inner
def _append(rows: Rows, t: int, bone: int, angular: Vector, linear: Vector, error: float, weight: float) -> None:
    row = rows.count[t]
    assert row < MOST_ROWS
    if weight > 0:
        put(rows.wrench[t, row], scaled(angular, weight))
        put(rows.wrench[t, row, 3:], scaled(linear, weight))
        rows.bone[t, row], rows.error[t, row], rows.count[t] = bone, error * weight, row + 1
