"""The numbers that the generator makes for each key frame, and the way between them and a `Motion`.

The first 288 are the paper's. With our additions they are in the frame of the object's *track*, its smoothed
floor pose, so that a grip is the same numbers wherever the object goes; nine more give the track's pace and
the contacts. The IDF is the same in any frame.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rog_models.body.kinematics import joint_positions
from rog_models.body.skeleton import BONES, JOINTS, PELVIS
from rog_models.geometry.keypoints import KEY_POINTS, distance_field
from rog_models.geometry.rotations import composed, from_6d, inverted, mended, to_6d
from rog_models.geometry.vectors import ZERO, add, put, times, turn_about_z, vector
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion

_SHAPES = ((JOINTS, 3), (BONES, 6), (3,), (3, 3), (KEY_POINTS, 3), (3,), (6,))
_SIZES = [math.prod(shape) for shape in _SHAPES]
PAPER_WIDTH, FULL_WIDTH = sum(_SIZES[:5]), sum(_SIZES)


class Frames(NamedTuple):
    joints: Tensor  # (..., 24, 3)
    bone_rows: Tensor  # (..., 22, 6): each joint's rotation in the frame, as 6D
    anchor: Tensor  # (..., 3)
    object_rotation: Tensor  # (..., 3, 3)
    key_points: Tensor  # (..., 24, 3)
    pace: Tensor  # (..., 3): the track's next floor pose, seen from this one
    contacts: Tensor  # (..., 6): `Motion.touching`, then `Motion.planted`

    @classmethod
    def of(cls, motion: Motion, track: Tensor, key_points: Tensor) -> "Frames":
        """From a motion's key frames and their (T, 3) track."""
        seen = motion.moved(inverted(track))
        contacts = torch.cat([seen.touching, seen.planted], -1)
        rows, placed = to_6d(seen.R_world_bone), seen.from_object(key_points)
        return cls(seen.joints, rows, seen.anchor, seen.R_world_object, placed, pace_of(track), contacts)

    @classmethod
    def unpack(cls, flat: Tensor) -> "Frames":
        """From (..., 288) or (..., 297). What the paper's frame lacks is zero."""
        if flat.shape[-1] < FULL_WIDTH:
            flat = torch.nn.functional.pad(flat, (0, FULL_WIDTH - flat.shape[-1]))
        parts = zip(flat.split(_SIZES, -1), _SHAPES, strict=True)
        return cls(*(part.view(*flat.shape[:-1], *shape) for part, shape in parts))

    def pack(self, width: int) -> Tensor:
        return torch.cat([part.flatten(self.anchor.ndim - 1) for part in self], -1)[..., :width]

    def posed(self, offsets: Tensor, key_points: Tensor) -> tuple[Tensor, Tensor]:
        """The joints by kinematics and the key points of a rigid object, for (B, T) frames and (B, 24, 3) rests."""
        joints = joint_positions(self.joints[..., PELVIS, :], from_6d(self.bone_rows), offsets[:, None])
        return joints, key_points[:, None] @ from_6d(to_6d(self.object_rotation)).mT + self.anchor[..., None, :]

    def distance_field(self, offsets: Tensor, key_points: Tensor) -> Tensor:
        return distance_field(*self.posed(offsets, key_points))

    def motion(self, offsets: Tensor) -> Motion:
        """One consistent pose for each of (T,) frames, still in the track's frame."""
        touching, planted = self.contacts.clamp(0, 1).split([4, 2], -1)
        R_bone, R_object = mended(self.bone_rows.unflatten(-1, (2, 3))), mended(self.object_rotation)
        return Motion(offsets, self.joints[:, PELVIS], R_bone, self.anchor, R_object, touching, planted)

    def track(self) -> Tensor:
        """(T, 3): the paces added up, from the origin."""
        return _track(self.pace)


def pace_of(track: Tensor) -> Tensor:
    return composed(inverted(track), torch.cat([track[1:], track[-1:]]))


@kernel
def _track(pace: Array) -> Array:
    track, pose = np.empty(pace.shape, np.float32), ZERO
    for t in range(len(pace)):
        put(track[t], pose)
        pose = add(pose, times(turn_about_z(pose[2]), vector(pace[t])))
    return track
