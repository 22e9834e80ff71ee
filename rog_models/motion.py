"""A person and an object as tensors, which is what the stages pass on.

"World" in a field's name is whichever frame the motion is in; docs/architecture.md lists the frames. A floor pose is
(x, y, yaw). Units are metres and radians.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rog_models.body.kinematics import joints_of
from rog_models.body.skeleton import MIRRORED, PELVIS
from rog_models.body.spheres import Spheres, sphere_centres
from rog_models.geometry.rotations import about_z, orthonormalized, unwrapped, yaw_of
from rog_models.geometry.vectors import (
    add,
    matrix,
    product,
    put,
    put_matrix,
    rotation_z,
    sub,
    times,
    transposed,
    unit,
    vector,
)
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.signals import interpolated

_PER_FRAME = ("pelvis", "R_world_bone", "anchor", "R_world_object", "touching", "planted")
_FLIP_Y = torch.tensor([1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Motion:
    offsets: Tensor  # (24, 3): the body's rest offsets
    pelvis: Tensor  # (T, 3)
    R_world_bone: Tensor  # (T, 22, 3, 3)
    anchor: Tensor  # (T, 3): the origin of the object's `Shape`
    R_world_object: Tensor  # (T, 3, 3)
    touching: Tensor  # (T, 4) from 0 to 1: left hand, right hand, left foot, right foot on the object
    planted: Tensor  # (T, 2) from 0 to 1: left foot, right foot on the floor

    @classmethod
    def of_body(cls, offsets: Tensor, pelvis: Tensor, R_world_bone: Tensor, planted: Tensor) -> "Motion":
        """A person alone. The object's place is taken by one that rests at the origin."""
        frames = len(pelvis)
        resting = torch.zeros(frames, 3), torch.eye(3).repeat(frames, 1, 1), torch.zeros(frames, 4)
        return cls(offsets, pelvis, R_world_bone, *resting, planted)

    def __len__(self) -> int:
        return self.pelvis.shape[0]

    def __getitem__(self, frames: slice) -> "Motion":
        return replace(self, **{name: getattr(self, name)[frames] for name in _PER_FRAME})

    def followed_by(self, other: "Motion") -> "Motion":
        return Motion.joined([self, other])

    @staticmethod
    def joined(parts: Sequence["Motion"]) -> "Motion":
        return replace(parts[0], **{name: torch.cat([getattr(part, name) for part in parts]) for name in _PER_FRAME})

    @cached_property
    def joints(self) -> Tensor:
        """(T, 24, 3)."""
        return joints_of(self.pelvis, self.R_world_bone, self.offsets)

    @cached_property
    def person(self) -> Tensor:
        """(T, 3): the floor pose under the pelvis, facing square to the hips however far the body bends."""
        left = self.R_world_bone[:, PELVIS, :, 1]
        return torch.cat([self.pelvis[:, :2], unwrapped(torch.atan2(-left[:, 0], left[:, 1]))[:, None]], -1)

    @cached_property
    def object(self) -> Tensor:
        """(T, 3): the floor pose under the anchor."""
        return torch.cat([self.anchor[:, :2], unwrapped(yaw_of(self.R_world_object))[:, None]], -1)

    @cached_property
    def away(self) -> Tensor:
        """(T, 3): the level direction from the object to the person."""
        return _away(self.pelvis, self.anchor)

    @property
    def ends_holding(self) -> bool:
        """Whether in the last frame a hand is on the object, and that is lifted, tilted or on the move."""
        moved = (self.anchor[-1] - self.anchor[-2:][0]).norm() > 0.002
        is_off_rest = self.anchor[-1, 2] > 0.005 or self.R_world_object[-1, 2, 2] < 0.9999 or moved
        return bool(self.touching[-1, :2].max() > 0.5 and is_off_rest)

    def centres(self, spheres: Spheres) -> Tensor:
        """(T, N, 3): where the body's spheres are."""
        return sphere_centres(spheres, self.R_world_bone, self.joints)

    def in_object(self, points: Tensor) -> Tensor:
        """(T, N, 3) points of the world, in the object's frame."""
        return _in_object(points.expand(len(self), -1, 3), self.anchor, self.R_world_object)

    def from_object(self, points: Tensor) -> Tensor:
        """(N, 3) or (T, N, 3) points of the object's frame, as (T, N, 3) in the world."""
        return _from_object(points.expand(len(self), -1, 3), self.anchor, self.R_world_object)

    def body_moved(self, pose: Tensor) -> "Motion":
        """With the person alone carried along by a floor pose, (3,) or (T, 3)."""
        pelvis, R_world_bone = _moved(self.pelvis, self.R_world_bone, pose.expand(len(self), 3))
        return replace(self, pelvis=pelvis, R_world_bone=R_world_bone)

    def moved(self, pose: Tensor) -> "Motion":
        """With the person and the object carried along by a floor pose, (3,) or (T, 3)."""
        anchor, R_world_object = _moved(self.anchor, self.R_world_object[:, None], pose.expand(len(self), 3))
        return replace(self.body_moved(pose), anchor=anchor, R_world_object=R_world_object[:, 0])

    def scaled(self, factor: float) -> "Motion":
        return replace(self, offsets=self.offsets * factor, pelvis=self.pelvis * factor, anchor=self.anchor * factor)

    def with_object_of(self, other: "Motion") -> "Motion":
        return replace(self, anchor=other.anchor, R_world_object=other.R_world_object)

    def object_turned(self, yaw: float) -> "Motion":
        """The same motion, with the object's own frame turned by `yaw` as in `Shape.seen_from`."""
        return replace(self, R_world_object=self.R_world_object @ about_z(torch.tensor(float(yaw))))

    def at(self, frames: Tensor) -> "Motion":
        """Resampled at fractional frames."""
        return self.filtered(lambda signal: interpolated(signal, frames))

    def filtered(self, over_time: Callable[[Tensor], Tensor]) -> "Motion":
        """With a linear filter applied to all that changes."""
        return Motion(
            self.offsets,
            over_time(self.pelvis),
            orthonormalized(over_time(self.R_world_bone)),
            over_time(self.anchor),
            orthonormalized(over_time(self.R_world_object)),
            over_time(self.touching).clamp(0, 1),
            over_time(self.planted).clamp(0, 1),
        )

    def mirrored(self) -> "Motion":
        """Left for right. The object's shape is mirrored in its own Y."""
        flip, other_side = _FLIP_Y[:, None] * _FLIP_Y, list(MIRRORED)
        return Motion(
            self.offsets[other_side] * _FLIP_Y,
            self.pelvis * _FLIP_Y,
            self.R_world_bone[:, other_side[:-2]] * flip,
            self.anchor * _FLIP_Y,
            self.R_world_object * flip,
            self.touching[:, [1, 0, 3, 2]],
            self.planted.flip(-1),
        )


@kernel
def _moved(origins: Array, rotations: Array, poses: Array) -> tuple[Array, Array]:
    new_origins, new_rotations = np.empty(origins.shape, np.float32), np.empty(rotations.shape, np.float32)
    for t in range(len(poses)):
        x, y, yaw = vector(poses[t])
        R = rotation_z(yaw)
        put(new_origins[t], add(times(R, vector(origins[t])), (x, y, 0.0)))
        for index in range(rotations.shape[1]):
            put_matrix(new_rotations[t, index], product(R, matrix(rotations[t, index])))
    return new_origins, new_rotations


@kernel
def _away(pelvis: Array, anchor: Array) -> Array:
    directions = np.empty(pelvis.shape, np.float32)
    for t in range(len(pelvis)):
        x, y, _ = sub(vector(pelvis[t]), vector(anchor[t]))
        put(directions[t], unit((x, y, 0.0)))
    return directions


@kernel
def _in_object(points: Array, anchor: Array, R_world_object: Array) -> Array:
    local = np.empty(points.shape, np.float32)
    for t in range(len(points)):
        origin, R = vector(anchor[t]), transposed(matrix(R_world_object[t]))
        for index in range(points.shape[1]):
            put(local[t, index], times(R, sub(vector(points[t, index]), origin)))
    return local


@kernel
def _from_object(points: Array, anchor: Array, R_world_object: Array) -> Array:
    world = np.empty(points.shape, np.float32)
    for t in range(len(points)):
        origin, R = vector(anchor[t]), matrix(R_world_object[t])
        for index in range(points.shape[1]):
            put(world[t, index], add(times(R, vector(points[t, index])), origin))
    return world
