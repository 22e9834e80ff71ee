"""A term of the body solver's cost adds residuals: weighted errors, each with its row of the Jacobian."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from rog_models.geometry.vectors import ZERO, Vector, cross, put, scaled
from rog_models.jit import Array, inner
from rog_models.kernels import array_of, kernel

MOST_RESIDUALS = 56  # In a frame, from all terms.


class Pose(NamedTuple):
    """The body in every frame, as the solver has it so far."""

    R_world_bone: Array  # (T, 22, 3, 3)
    joints: Array  # (T, 24, 3)


class Residuals(NamedTuple):
    """Up to M for each frame. Each can be removed by moving one bone, through any joints above it."""

    count: Array  # type: ignore[assignment]  # (T,)
    bone: Array  # (T, M)
    wrench: Array  # (T, M, 6): how much the bone's angular, then linear, motion removes of the error
    error: Array  # (T, M)

    @classmethod
    def none(cls, frames: int) -> "Residuals":
        size = frames, MOST_RESIDUALS
        return cls(np.zeros(frames, int), np.empty(size, np.uint8), np.empty((*size, 6), "f4"), np.empty(size, "f4"))


Term = Callable[[Pose, Residuals], None]


def term(add_residuals: Callable[..., None]) -> Callable[..., Term]:
    """Decorates a kernel of a `Pose`, `Residuals` and more arguments. Calling it with those others gives a `Term`."""
    compiled = kernel(add_residuals)

    @wraps(add_residuals)
    def bound(*given: Any) -> Term:
        arrays = [array_of(value) for value in given]
        return lambda pose, residuals: compiled.on_arrays(pose, residuals, *arrays)

    return bound


@inner
def move(
    residuals: Residuals, t: int, bone: int, point: Vector, direction: Vector, error: float, weight: float
) -> None:
    """Ask for a point of the bone to move by `error` metres along a direction."""
    _append(residuals, t, bone, cross(point, direction), direction, error, weight)


@inner
def twist(residuals: Residuals, t: int, bone: int, axis: Vector, error: float, weight: float) -> None:
    """Ask for the bone to turn by `error` radians about an axis."""
    _append(residuals, t, bone, axis, ZERO, error, weight)


@inner
def _append(
    residuals: Residuals, t: int, bone: int, angular: Vector, linear: Vector, error: float, weight: float
) -> None:
    row = residuals.count[t]
    assert row < MOST_RESIDUALS
    if weight > 0:
        put(residuals.wrench[t, row], scaled(angular, weight))
        put(residuals.wrench[t, row, 3:], scaled(linear, weight))
        residuals.bone[t, row], residuals.error[t, row], residuals.count[t] = bone, error * weight, row + 1
