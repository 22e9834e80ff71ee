"""The numbers that a caller gives, each checked by itself. Poses stay in the world frame."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, checked_offsets, default_offsets
from rog_models.errors import SceneError
from rog_models.setting import OFF_THE_FLOOR
from rog_models.world.part import WORLD_RANGE, Place

FloorPose = Sequence[float] | Place  # (x, y) or (x, y, yaw)

MOST_WAYPOINTS = 25_000
PACES = 0.5, 1.5


def body_offsets(height: float | None, rest_offsets: ArrayLike | None) -> Tensor:
    if rest_offsets is None:
        return torch.from_numpy(default_offsets(finite_number("height", DEFAULT_HEIGHT if height is None else height)))
    if height is not None:
        raise SceneError("Give height or rest_offsets, not both.")
    return torch.from_numpy(checked_offsets(rest_offsets))


def finite_number(name: str, value: float) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise SceneError(f"{name} must be a finite number; got {value!r:.60}.")
    return float(value)


def checked_pace(pace: float | None) -> float:
    if pace is not None and not PACES[0] <= finite_number("pace", pace) <= PACES[1]:
        raise SceneError(f"pace is {pace:g}; it must be {PACES[0]} to {PACES[1]}, as a share of the usual speed.")
    return 1.0 if pace is None else float(pace)


def pose_of(name: str, given: FloorPose) -> Tensor:
    """(3,), whose yaw is NaN if none was given."""
    return torch.tensor(_numbers(name, given))


def place_of(name: str, given: FloorPose) -> Place:
    x, y, yaw = _numbers(name, given)
    return Place(x, y, yaw=0.0 if math.isnan(yaw) else yaw)


def _numbers(name: str, given: FloorPose) -> list[float]:
    if isinstance(given, Place):
        if abs(given.z) > OFF_THE_FLOOR:
            raise SceneError(f"{name} is {given.z:g} m from the floor; it must be on it.")
        given = given.floor_pose
    if not isinstance(given, Sequence | np.ndarray) or len(given) not in (2, 3):
        raise SceneError(f"{name} must be (x, y) or (x, y, yaw); got {given!r:.60}.")
    x, y, *yaw = (finite_number(f"Each part of {name}", part) for part in given)
    if math.hypot(x, y) > WORLD_RANGE:
        raise SceneError(f"{name} is {math.hypot(x, y):.4g} m from the origin; the limit is {WORLD_RANGE:g} m.")
    return [x, y, math.remainder(yaw[0], math.tau) if yaw else math.nan]


def waypoints_of(via: Sequence[FloorPose]) -> Tensor:
    """(N, 3) poses, whose yaws are NaN."""
    if not isinstance(via, Sequence | np.ndarray) or len(via) > MOST_WAYPOINTS:
        raise SceneError(f"via must be a list of at most {MOST_WAYPOINTS:,} points (x, y).")
    poses = torch.tensor([_numbers("A waypoint", point) for point in via]).view(-1, 3)
    if not poses[:, 2].isnan().all():
        raise SceneError("A waypoint is (x, y) only: the object turns with the way. The goal may have a yaw.")
    return poses
