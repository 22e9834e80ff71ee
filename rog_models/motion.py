"""A person and an object as tensors: what the networks, the solver and the augmentation pass around."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.body.kinematics import joint_positions
from rog_models.body.skeleton import MIRRORED, PELVIS
from rog_models.geometry.rotations import about_z, from_6d, on_floor, rotate, to_6d, unwrapped, yaw_of
from rog_models.timeline import sampled

_PER_FRAME = ("pelvis", "R_world_bone", "anchor", "R_world_object", "touching", "planted")
_FLIP_Y = torch.tensor([1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Motion:
    offsets: Tensor  # (24, 3)
    pelvis: Tensor  # (T, 3)
    R_world_bone: Tensor  # (T, 22, 3, 3)
    anchor: Tensor  # (T, 3): the origin of the object's `Shape`
    R_world_object: Tensor  # (T, 3, 3)
    touching: Tensor  # (T, 4) from 0 to 1: left hand, right hand, left foot, right foot on the object
    planted: Tensor  # (T, 2) from 0 to 1: left foot, right foot on the floor

    def __len__(self) -> int:
        return len(self.pelvis)

    def __getitem__(self, frames: slice) -> "Motion":
        return replace(self, **{name: getattr(self, name)[frames] for name in _PER_FRAME})

    def followed_by(self, other: "Motion") -> "Motion":
        return replace(self, **{name: torch.cat([getattr(self, name), getattr(other, name)]) for name in _PER_FRAME})

    @cached_property
    def joints(self) -> Tensor:
        """(T, 24, 3)."""
        return joint_positions(self.pelvis, self.R_world_bone, self.offsets)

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
        return on_floor(normalize((self.pelvis - self.anchor)[:, :2], dim=-1))

    def in_object(self, points: Tensor) -> Tensor:
        """(T, N, 3) points of the world, in the object's frame."""
        return (points - self.anchor[:, None]) @ self.R_world_object

    def from_object(self, points: Tensor) -> Tensor:
        """(N, 3) or (T, N, 3) points of the object's frame, as (T, N, 3) in the world."""
        return points @ self.R_world_object.mT + self.anchor[:, None]

    def body_moved(self, pose: Tensor) -> "Motion":
        """With the person alone carried along by a floor pose, (3,) or (T, 3)."""
        R = about_z(pose[..., 2])
        pelvis = rotate(R, self.pelvis) + on_floor(pose[..., :2])
        return replace(self, pelvis=pelvis, R_world_bone=R[..., None, :, :] @ self.R_world_bone)

    def moved(self, pose: Tensor) -> "Motion":
        """With the person and the object carried along by a floor pose, (3,) or (T, 3)."""
        R = about_z(pose[..., 2])
        anchor = rotate(R, self.anchor) + on_floor(pose[..., :2])
        return replace(self.body_moved(pose), anchor=anchor, R_world_object=R @ self.R_world_object)

    def object_turned(self, yaw: float) -> "Motion":
        """The same motion, for the object's `Shape.seen_from(yaw)`."""
        return replace(self, R_world_object=self.R_world_object @ about_z(torch.tensor(float(yaw))))

    def at(self, frames: Tensor) -> "Motion":
        """Resampled at fractional frames."""
        return self.filtered(lambda signal: sampled(signal, frames))

    def filtered(self, over_time: Callable[[Tensor], Tensor]) -> "Motion":
        """With a linear filter applied to all that changes."""
        return Motion(
            self.offsets,
            over_time(self.pelvis),
            from_6d(over_time(to_6d(self.R_world_bone))),
            over_time(self.anchor),
            from_6d(over_time(to_6d(self.R_world_object))),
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
