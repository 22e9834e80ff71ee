"""The 24-joint skeleton: SMPL-X's joints 0-21, then the two palms.

With every rotation at identity it stands in a T-pose, Z up, facing +X, palms down. A body's size is its
*rest offsets*: (24, 3) metres from each joint's parent. Row 0 is zero.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rog_models.errors import SceneError

FPS = 30
JOINT_NAMES = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle",
    "right_ankle", "spine3", "left_foot", "right_foot", "neck", "left_collar", "right_collar", "head",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_palm", "right_palm",
)  # fmt: skip
PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21)
MIRRORED = (0, 2, 1, 3, 5, 4, 6, 8, 7, 9, 11, 10, 12, 14, 13, 15, 17, 16, 19, 18, 21, 20, 23, 22)
JOINTS = 24
BONES = 22  # The joints that rotate: all but the palms.

PELVIS, CHEST, NECK, HEAD = 0, 9, 12, 15
HIPS, KNEES, ANKLES, TOES = [1, 2], [4, 5], [7, 8], [10, 11]
SHOULDERS, ELBOWS, WRISTS, PALMS = [16, 17], [18, 19], [20, 21], [22, 23]

TOE_HEIGHT = 0.02  # Of a toe joint above the sole, for every body.
HEEL = 0.18  # From a toe joint back to where its heel meets the floor.
PALM_DEPTH = 0.02  # Of a palm joint above the surface that the hand rests on.
CROWN_SHARE = 0.09  # From the head joint to the crown, as a share of the body's height.
DEFAULT_HEIGHT = 1.75
HEIGHT_RANGE = (0.8, 2.3)
_MOST_ASKEW = np.radians(35)  # Between the trunk or a limb and the default body's.
_SHORTEST_BONE = 0.02  # Of a limb, as a share of the body's height.
_MOST_GAP = 0.45  # Between a joint and the default body's, as a share of the body's height.

# ANCESTRY[j, k] is 1 where joint k is j or one of its ancestors.
ANCESTRY = np.eye(JOINTS, dtype=np.float32)
for _joint in range(1, JOINTS):
    ANCESTRY[_joint] += ANCESTRY[PARENTS[_joint]]

# The proportions of the default body: the middle joints and the left side.
_PROPORTIONS = {
    "spine1": (-0.036, 0, 0.115),
    "spine2": (-0.002, 0, 0.15),
    "spine3": (0.028, 0, 0.056),
    "neck": (-0.034, 0, 0.18),
    "head": (0.018, 0, 0.148),
    "left_hip": (-0.016, 0.062, -0.1),
    "left_knee": (-0.006, 0.046, -0.365),
    "left_ankle": (-0.033, -0.025, -0.4),
    "left_foot": (0.13, 0.034, -0.055),
    "left_collar": (-0.013, 0.046, 0.092),
    "left_shoulder": (-0.02, 0.116, 0.058),
    "left_elbow": (-0.035, 0.256, -0.058),
    "left_wrist": (-0.003, 0.252, 0.011),
    "left_palm": (-0.003, 0.114, -0.008),
}


def rest_positions(offsets: NDArray[np.floating]) -> NDArray[np.floating]:
    """The (24, 3) joints of the T-pose, standing on the floor with the pelvis over the origin."""
    joints = ANCESTRY @ offsets
    joints[:, 2] += TOE_HEIGHT - joints[TOES, 2].mean()
    return joints


def body_height(offsets: NDArray[np.floating]) -> float:
    """From sole to crown, in metres."""
    return float(rest_positions(offsets)[HEAD, 2] / (1 - CROWN_SHARE))


def scaled_to(offsets: NDArray[np.floating], height: float) -> NDArray[np.float32]:
    """The same proportions at another height."""
    toe_to_head = rest_positions(offsets)[HEAD, 2] - TOE_HEIGHT
    return (offsets * (height * (1 - CROWN_SHARE) - TOE_HEIGHT) / toe_to_head).astype(np.float32)


def default_offsets(height: float = DEFAULT_HEIGHT) -> NDArray[np.float32]:
    """The rest offsets of the default body at a height."""
    _check_height(height)
    offsets = np.zeros((JOINTS, 3))
    for name, (x, y, z) in _PROPORTIONS.items():
        joint = JOINT_NAMES.index(name)
        offsets[MIRRORED[joint]] = x, -y, z
        offsets[joint] = x, y, z
    return scaled_to(offsets, height)


def checked_offsets(given: ArrayLike) -> NDArray[np.float32]:
    """A user's rest offsets, refused unless they are a person of a supported height in a T-pose."""
    try:
        offsets = np.array(given, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise SceneError(f"rest_offsets must be 24 rows of 3 numbers: {error}") from error
    if offsets.shape != (JOINTS, 3) or not np.isfinite(offsets).all():
        raise SceneError(f"rest_offsets must be 24 rows of 3 finite numbers; got the shape {offsets.shape}.")
    offsets[PELVIS] = 0
    if oddity := odd_proportion(offsets):
        raise SceneError(
            f"rest_offsets put {JOINT_NAMES[oddity[0]]} {oddity[1]}. They must be metres from each joint's parent, in "
            "a T-pose with Z up, facing +X."
        )
    _check_height(round(body_height(offsets), 3))
    return offsets


def odd_proportion(offsets: NDArray[np.floating]) -> tuple[int, str] | None:
    """A joint that no humanoid in a T-pose has where these offsets put it, and what is wrong with its place.

    Size does not count, and there is room for children and cartoons, whose limbs may be half as long as an adult's.
    """
    height, joints, usual = body_height(offsets), rest_positions(offsets), rest_positions(default_offsets())
    for start, end in (PELVIS, HEAD), *zip(HIPS + SHOULDERS, ANKLES + WRISTS, strict=True):
        own, default = joints[end] - joints[start], usual[end] - usual[start]
        if not own @ default > np.cos(_MOST_ASKEW) * np.linalg.norm(own) * np.linalg.norm(default):
            return end, "in another direction than its usual place"
    for joint in *KNEES, *ANKLES, *ELBOWS, *WRISTS:
        if (length := np.linalg.norm(offsets[joint])) < _SHORTEST_BONE * height:
            return joint, f"only {length:.3f} m from the joint above it"
    gaps = np.linalg.norm(joints - usual * height / DEFAULT_HEIGHT, axis=1)
    return (int(gaps.argmax()), f"{gaps.max():.2f} m from its usual place") if gaps.max() > _MOST_GAP * height else None


def _check_height(height: float) -> None:
    low, high = HEIGHT_RANGE
    if not low <= height <= high:
        raise SceneError(f"The body's height is {height:g} m; it must be {low} to {high} m.")
