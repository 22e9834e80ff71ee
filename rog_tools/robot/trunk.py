"""How high a robot has its hips, and how far it leans."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.spatial.transform import Rotation

from rog_models.body import skeleton
from rog_models.body.skeleton import HIPS, SHOULDERS
from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats
from rog_tools.robot.feet import FootPath
from rog_tools.robot.grips import HandPath, blurred, unit
from rog_tools.robot.model import SIDES, UP, Robot
from rog_tools.robot.tuning import TUNING


def size_ratio(robot: Robot, clip: Interaction) -> float:
    """The height of the robot's hips over the person's."""
    return _height(robot, "hip") / _persons_height(clip, HIPS)


def straightening(robot: Robot, clip: Interaction, hands: Sequence[HandPath]) -> Floats:
    """(T,): the share of the person's stoop that the robot can leave out, since the same grip is higher up its body."""
    standing = _persons_height(clip, SHOULDERS)
    ratio = _height(robot, "shoulder") / standing
    stoop = ratio * (standing - clip.joint_positions[:, SHOULDERS, 2].mean(axis=1))
    leads, heights = np.array([hand.lead for hand in hands]), np.array([hand.palm[:, 2] for hand in hands])
    spared = (1 - ratio) * np.average(heights, 0, leads + 1e-9)
    share = leads.max(axis=0) * (spared / stoop.clip(1e-3)).clip(0, 1)
    return gaussian_filter1d(share, TUNING.posture_blur * clip.fps, mode="nearest")


def straightened(rotations: Floats, share: Floats) -> Floats:
    """(T, 3, 3) rotations, with a (T,) share of their tilt taken out."""
    up = rotations[..., 2]
    back = unit(np.cross(up, UP)) * (share * np.arccos(up[:, 2].clip(-1, 1)))[:, None]
    return Rotation.from_rotvec(back).as_matrix() @ rotations


def hips_path(robot: Robot, clip: Interaction, feet: Sequence[FootPath], shift: Floats, straight: Floats) -> Floats:
    """(T, 3): the person's, lowered in proportion, and further wherever a short leg must span a long step."""
    hips = clip.joint_positions[:, HIPS].mean(axis=1) + shift
    wanted = hips[:, 2] * size_ratio(robot, clip)
    wanted = highest = wanted + straight * (TUNING.at_ease * _height(robot, "hip") - wanted).clip(0)
    for own, foot in zip(SIDES, feet, strict=True):
        hip, knee, ankle, sole = (robot.at_rest(f"{own}_{name}") for name in ("hip", "knee", "ankle", "sole"))
        leg = TUNING.leg_reach * (np.linalg.norm((hip - knee)[::2]) + np.linalg.norm((knee - ankle)[::2]))
        ankles = foot.position + foot.rotation @ (ankle - sole)
        ahead = ((ankles - hips)[:, :2] * unit(foot.rotation[:, :2, 0])).sum(axis=1)
        highest = np.minimum(highest, ankles[:, 2] + np.sqrt((leg**2 - ahead**2).clip(leg**2 / 4)))
    drop = minimum_filter1d(highest - wanted, 2 * round(TUNING.blur * clip.fps) + 1, mode="nearest")
    return np.outer(wanted + blurred(drop, clip.fps), UP)


def _height(robot: Robot, marker: str) -> float:
    return float(robot.at_rest(f"left_{marker}")[2] - robot.at_rest("left_sole")[2])


def _persons_height(clip: Interaction, joints: Sequence[int]) -> float:
    return float(skeleton.rest_positions(clip.rest_offsets)[list(joints), 2].mean())
