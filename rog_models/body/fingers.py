"""The fingers: 30 joints that hang from the wrists, in SMPL-X's order.

The left hand's 15 come first: three each of the index, middle, little ("pinky") and ring finger and of the thumb, from
the palm outwards. Their frames follow the body's convention. With every rotation at identity the hand lies flat in the
T-pose, palm down and thumb forward, and all frames are parallel to the wrist's. The middle finger's first joint is
where the skeleton has the palm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import DEFAULT_HEIGHT, JOINTS, PALMS, WRISTS, body_height, rest_positions

Floats = NDArray[np.float32]

SIDES = ("left", "right")
DIGITS = ("index", "middle", "pinky", "ring", "thumb")
THUMB = DIGITS.index("thumb")
FINGER_JOINTS = 30
MOST_TURN = 7.5  # Degrees in a frame, of any joint.
FINGER_NAMES = tuple(f"{side}_{digit}{number}" for side in SIDES for digit in DIGITS for number in (1, 2, 3))
# Joints are numbered through the body and then the fingers: 20 and 21 are the wrists, and 24 + i is finger joint i.
FINGER_PARENTS = tuple(JOINTS + i - 1 if i % 3 else WRISTS[i // 15] for i in range(FINGER_JOINTS))

# The left hand of a body of the default height, in metres, with a row for each of `DIGITS`.
# A first joint lies this share of the way from the wrist to the palm joint, and then this far off.
_SHARES = np.array([1, 1, 1, 1, 0.28])
_OFF_THE_LINE = np.array([(21, -4, 0), (0, 0, 0), (-38, -16, -3), (-20, -6, -1), (24, 0, -8)]) / 1000
_DIRECTIONS = np.array([(0.06, 1, 0), (0, 1, 0), (-0.14, 1, 0), (-0.06, 1, 0), (0.7, 0.7, -0.05)])
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
_LENGTHS = np.array([(35, 23, 22), (37, 26, 23), (27, 18, 20), (34, 24, 23), (38, 31, 28)]) / 1000
_RADII = np.array([(9.5, 8.5, 7.5), (9.5, 8.5, 7.5), (8.5, 7.5, 7), (9, 8, 7.5), (13, 10.5, 9)]) / 1000
_PADS = np.array([(0, 0, -1)] * 4 + [(-0.6, 0.6, -0.5)])  # Roughly the way that each fingertip's pad faces.

# A digit's pose is four angles, in radians: its spread, and how far each of its joints bends towards the pad.
# A finger spreads towards the thumb. The thumb's spread takes it out of the palm's plane, opposite the fingers.
RELAXED_ANGLES = np.radians([(0, 14, 22, 10), (0, 18, 28, 12), (2, 24, 34, 14), (1, 21, 32, 13), (24, 12, 12, 12)])

_MIRROR = np.array([(1, 1, 1), (1, -1, 1)])[:, None]  # Takes the left hand's vectors to both sides.
_MIRROR_AXES = np.array([(1, 1, 1), (-1, 1, -1)])[:, None]  # The same for axes of rotation.
SPREAD_AXES = np.array([(0.0, 0, -1)] * 4 + [(0, 1, 0)]) * _MIRROR_AXES  # (2, 5, 3)
BEND_AXES = np.cross(_DIRECTIONS, _PADS) * _MIRROR_AXES  # (2, 5, 3)
BEND_AXES /= np.linalg.norm(BEND_AXES, axis=-1, keepdims=True)
_AXES_BY_COMPONENT = np.array([SPREAD_AXES, BEND_AXES, np.cross(SPREAD_AXES, BEND_AXES)], "f4").transpose(3, 0, 1, 2)
_TURN = "...ij,...j->...i"


class Hands(NamedTuple):
    """The measures of both hands of one body, in metres and in the frames of the T-pose. Axes: side, digit, bone."""

    knuckles: NDArray[np.float64]  # (2, 5, 3): each digit's first joint, from the wrist
    bones: NDArray[np.float64]  # (2, 5, 3, 3): from each joint to the next, or to the end of the fingertip's skin
    radii: NDArray[np.float64]  # (2, 5, 3): half of each bone's thickness

    @classmethod
    def of(cls, rest_offsets: NDArray[np.floating]) -> "Hands":
        """The hands of a body with these (24, 3) rest offsets. They grow with its height."""
        scale = body_height(rest_offsets) / DEFAULT_HEIGHT
        return cls(
            _SHARES[:, None] * rest_offsets[PALMS, None] + scale * _OFF_THE_LINE * _MIRROR,
            scale * _LENGTHS[..., None] * (_DIRECTIONS * _MIRROR)[:, :, None],
            scale * np.array([_RADII, _RADII]),
        )

    @property
    def offsets(self) -> Floats:
        """(30, 3): each finger joint from its parent."""
        return np.concatenate([self.knuckles[:, :, None], self.bones[:, :, :2]], axis=2).reshape(-1, 3).astype("f4")

    def posed(self, wrists: ArrayLike, R_world_wrist: ArrayLike, finger_rotations: ArrayLike) -> "FingerPoses":
        """Forward kinematics, from the wrists' (T, 2, 3) places and (T, 2, 3, 3) rotations, and (T, 30, 4) xyzw."""
        local = Rotation.from_quat(np.reshape(finger_rotations, (-1, 4))).as_matrix().reshape(-1, 2, 5, 3, 3, 3)
        R_world_bone = np.asarray(R_world_wrist)[:, :, None]
        points, rotations = [np.asarray(wrists)[:, :, None] + np.einsum(_TURN, R_world_bone, self.knuckles)], []
        for bone in range(3):
            R_world_bone = R_world_bone @ local[:, :, :, bone]
            rotations.append(R_world_bone)
            points.append(points[-1] + np.einsum(_TURN, R_world_bone, self.bones[:, :, bone]))
        return FingerPoses(
            np.stack(points[:3], axis=3).reshape(-1, FINGER_JOINTS, 3).astype(np.float32),
            np.stack(rotations, axis=3).reshape(-1, FINGER_JOINTS, 3, 3).astype(np.float32),
            points[3].reshape(-1, 10, 3).astype(np.float32),
        )


class FingerPoses(NamedTuple):
    """The fingers in the world, frame by frame."""

    joints: Floats  # (T, 30, 3)
    rotations: Floats  # (T, 30, 3, 3)
    tips: Floats  # (T, 10, 3): the left hand's `DIGITS`, then the right's


def rest_joints(rest_offsets: NDArray[np.floating]) -> NDArray[np.float64]:
    """(54, 3): the body's joints in the T-pose, as `rest_positions` has them, and then those of flat hands."""
    joints = np.concatenate([rest_positions(rest_offsets.astype(np.float64)), Hands.of(rest_offsets).offsets])
    for joint, parent in enumerate(FINGER_PARENTS, start=JOINTS):
        joints[joint] += joints[parent]
    return joints.astype(np.float64)


def rotations_from_angles(angles: ArrayLike) -> Floats:
    """(..., 30, 4) xyzw from (..., 2, 5, 4) angles: each digit's spread and three bends, as in `RELAXED_ANGLES`."""
    halves = np.asarray(angles, np.float32) / 2
    sines, cosines = np.sin(halves), np.cos(halves)
    rotations = np.empty((*halves.shape[:-1], 3, 4), np.float32)
    rotations[..., 3] = cosines[..., 1:]
    (sin_spread, sin_bend), (cos_spread, cos_bend) = (np.moveaxis(each[..., :2], -1, 0) for each in (sines, cosines))
    # The first joint's is the product of the spread's quaternion and the bend's.
    rotations[..., 0, 3] = cos_spread * cos_bend - sin_spread * sin_bend * (SPREAD_AXES * BEND_AXES).sum(axis=-1)
    for axis, (spread, bend, both) in enumerate(_AXES_BY_COMPONENT):
        rotations[..., axis] = sines[..., 1:] * bend[..., None]
        rotations[..., 0, axis] = cos_spread * sin_bend * bend + sin_spread * (cos_bend * spread + sin_bend * both)
    return rotations.reshape(*halves.shape[:-3], FINGER_JOINTS, 4)


def continued_from(first: Floats, rotations: Floats) -> Floats:
    """(T, 30, 4) rotations that start as the (30, 4) `first`, and turn at `MOST_TURN` until they meet these."""
    rotations, now = rotations.copy(), Rotation.from_quat(first)
    for frame in range(len(rotations)):
        turns = (now.inv() * Rotation.from_quat(rotations[frame])).as_rotvec(degrees=True)
        angles, allowed = np.linalg.norm(turns, axis=1, keepdims=True), MOST_TURN if frame else 1e-3
        if angles.max() <= allowed:
            break
        now = now * Rotation.from_rotvec(turns * allowed / angles.clip(allowed), degrees=True)
        rotations[frame] = now.as_quat()
    return rotations


RELAXED = rotations_from_angles([RELAXED_ANGLES] * 2)  # (30, 4): hands that hold nothing.
