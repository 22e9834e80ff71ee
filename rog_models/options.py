"""The numbers that a caller gives, each checked by itself. Poses stay in the world frame."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, FPS, checked_offsets, default_offsets
from rog_models.errors import SceneError
from rog_models.world.part import WORLD_RANGE, Place
from rog_models.world.supports import SNAP

FloorPose = Sequence[float] | Place  # (x, y) or (x, y, yaw)

MOST_WAYPOINTS = 25_000
LONGEST_DURATION = 600  # Seconds.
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


def finite_array(name: str, given: ArrayLike) -> NDArray[np.float64]:
    try:
        values = np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise SceneError(f"{name} must be an array of numbers: {error}") from error
    if not np.isfinite(values).all():
        raise SceneError(f"{name} holds numbers that are not finite.")
    return values


def object_poses_of(object_path: ArrayLike) -> NDArray[np.float64]:
    """(T, 7), with quaternions of unit length."""
    poses = finite_array("object_path", object_path)
    if poses.ndim != 2 or poses.shape[1] != 7 or not FPS // 2 <= len(poses) <= LONGEST_DURATION * FPS + 1:
        raise SceneError(
            f"object_path must be {FPS // 2} to {LONGEST_DURATION * FPS + 1:,} rows of x, y, z and an xyzw quaternion, "
            f"{FPS} a second; got the shape {poses.shape}."
        )
    lengths = np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    if (wrong := abs(lengths - 1) > 0.02).any():
        raise SceneError(f"object_path has a quaternion that is not of unit length, in row {wrong.argmax()}.")
    _numbers("object_path", poses[np.linalg.norm(poses[:, :2], axis=1).argmax(), :2].tolist())
    return np.c_[poses[:, :3], poses[:, 3:] / lengths]


def checked_pace(pace: float | None) -> float:
    if pace is not None and not PACES[0] <= finite_number("pace", pace) <= PACES[1]:
        raise SceneError(f"pace is {pace:g}; it must be {PACES[0]} to {PACES[1]}, as a share of the usual speed.")
    return 1.0 if pace is None else float(pace)


def pose_of(name: str, given: FloorPose) -> Tensor:
    """(3,), whose yaw is NaN if none was given."""
    return torch.tensor(_numbers(name, given))


def place_of(name: str, given: FloorPose) -> Place:
    """Of the object, which may be at a height."""
    if isinstance(given, Place):
        return given if given.is_open else replace(place_of(name, given.floor_pose), z=given.z, on=given.on)
    x, y, yaw = _numbers(name, given)
    return Place(x, y, yaw=None if math.isnan(yaw) else yaw)


def _numbers(name: str, given: FloorPose) -> list[float]:
    if isinstance(given, Place):
        if given.on is not None or abs(given.z) > SNAP:
            where = f"{given.z:g} m from the floor" if given.on is None else f"on {given.on!r:.80}"
            raise SceneError(f"{name} is {where}; it must be on the floor.")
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
