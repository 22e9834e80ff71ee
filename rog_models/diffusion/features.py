"""The features that the generator makes for each key frame, and the conversions between them and a `Motion`.

The first 288 numbers are the paper's. With `ModelConfig.track_frame` they are in the *track frame*, the object's
smoothed floor pose, so that a grip is the same numbers wherever the object goes; nine more then give the track's
velocity and the contacts. The IDF is the same in any frame.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rog_models.body.kinematics import joint_positions
from rog_models.body.skeleton import BONES, JOINTS, PELVIS
from rog_models.geometry.keypoints import KEY_POINTS, distance_field
from rog_models.geometry.rotations import composed, from_6d, inverted, orthonormalized, to_6d
from rog_models.geometry.vectors import ZERO, add, put, rotation_z, times, vector
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion

_SHAPES = ((JOINTS, 3), (BONES, 6), (3,), (3, 3), (KEY_POINTS, 3), (3,), (6,))
_SIZES = [math.prod(shape) for shape in _SHAPES]
PAPER_WIDTH, FULL_WIDTH = sum(_SIZES[:5]), sum(_SIZES)


class Features(NamedTuple):
    joints: Tensor  # (..., 24, 3)
    bone_rows: Tensor  # (..., 22, 6): each joint's rotation in the frame, as 6D
    anchor: Tensor  # (..., 3)
    object_rotation: Tensor  # (..., 3, 3)
    key_points: Tensor  # (..., 24, 3)
    velocity: Tensor  # (..., 3): the track's next floor pose, in the frame of this one
    contacts: Tensor  # (..., 6): `Motion.touching`, then `Motion.planted`

    @classmethod
    def of(cls, motion: Motion, track: Tensor, key_points: Tensor, placed: Tensor | None = None) -> "Features":
        """From a motion's key frames and their (T, 3) track. If the object is `placed` apart, it is seen from there."""
        seen = motion.moved(inverted(track))
        seen = seen if placed is None else seen.with_object_of(motion.moved(inverted(placed)))
        contacts = torch.cat([seen.touching, seen.planted], -1)
        rows, points = to_6d(seen.R_world_bone), seen.from_object(key_points)
        return cls(seen.joints, rows, seen.anchor, seen.R_world_object, points, track_velocity(track), contacts)

    @classmethod
    def unpack(cls, flat: Tensor) -> "Features":
        """From (..., 288) or (..., 297). What the paper's 288 lack is zero."""
        if flat.shape[-1] < FULL_WIDTH:
            flat = torch.nn.functional.pad(flat, (0, FULL_WIDTH - flat.shape[-1]))
        parts = zip(flat.split(_SIZES, -1), _SHAPES, strict=True)
        return cls(*(part.view(*flat.shape[:-1], *shape) for part, shape in parts))

    def pack(self, width: int) -> Tensor:
        return torch.cat([part.flatten(self.anchor.ndim - 1) for part in self], -1)[..., :width]

    def posed(self, offsets: Tensor, key_points: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, T) frames: the joints by kinematics from (B, 24, 3) offsets, and a rigid object's key points."""
        joints = joint_positions(self.joints[..., PELVIS, :], from_6d(self.bone_rows), offsets[:, None])
        return joints, key_points[:, None] @ from_6d(to_6d(self.object_rotation)).mT + self.anchor[..., None, :]

    def distance_field(self, offsets: Tensor, key_points: Tensor) -> Tensor:
        return distance_field(*self.posed(offsets, key_points))

    def motion(self, offsets: Tensor) -> Motion:
        """One consistent pose for each of (T,) frames, in the track frame."""
        touching, planted = self.contacts.clamp(0, 1).split([4, 2], -1)
        R_bone, R_object = orthonormalized(self.bone_rows.unflatten(-1, (2, 3))), orthonormalized(self.object_rotation)
        return Motion(offsets, self.joints[:, PELVIS], R_bone, self.anchor, R_object, touching, planted)

    def track(self) -> Tensor:
        """(T, 3): the floor poses that the velocities lead through, from the origin."""
        return _track(self.velocity)


def track_velocity(track: Tensor) -> Tensor:
    """(T, 3): each next floor pose in the frame of this one; zero for the last."""
    return composed(inverted(track), torch.cat([track[1:], track[-1:]]))


@kernel
def _track(velocity: Array) -> Array:
    track, pose = np.empty(velocity.shape, np.float32), ZERO
    for t in range(len(velocity)):
        put(track[t], pose)
        pose = add(pose, times(rotation_z(pose[2]), vector(velocity[t])))
    return track
