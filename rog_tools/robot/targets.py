"""What the robot's markers should do in each frame. A target is one row of the table in `targets_of`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rog_models.body.skeleton import ANKLES, CHEST, ELBOWS, HEAD, HIPS, KNEES, PALMS, PELVIS, SHOULDERS, WRISTS
from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats
from rog_tools.robot.feet import FootPath
from rog_tools.robot.grips import HandPath, unit
from rog_tools.robot.model import SIDES, UP, Robot
from rog_tools.robot.trunk import hips_path, straightened, straightening
from rog_tools.robot.tuning import Pass

CENTRE_OF_MASS = "centre_of_mass"  # A marker that follows those of the robot.
# Roughly how a person's mass is shared among the joints.
_MASS = {PELVIS: 0.2, CHEST: 0.3, HEAD: 0.08} | {
    joint: share
    for pair, share in ((HIPS, 0.055), (KNEES, 0.07), (ANKLES, 0.035), (ELBOWS, 0.035), (WRISTS, 0.015))
    for joint in pair
}


class Target(NamedTuple):
    """The residual `weight * (sum(factor * marker) - value)`."""

    markers: dict[str, float]
    value: Floats  # (T, 3)
    weight: ArrayLike  # Broadcasts to (T, 3).
    along: Floats | None = None  # (T, 3): a further row, of the residual's dot product with this.
    moves_with_feet: bool = False


class Targets(NamedTuple):
    """N targets as arrays."""

    factors: Floats  # (N, markers)
    values: Floats  # (T, N, 3)
    weights: Floats  # (T, N, 3, 3)
    drift: Floats  # (N, N): takes what is forgiven of the feet's common miss out of the level part of the residuals.
    soles: list[int]  # The rows of the two soles.
    standing: NDArray[np.bool_]  # (T, 2)


def targets_of(
    robot: Robot, clip: Interaction, feet: Sequence[FootPath], hands: Sequence[HandPath], shift: Floats, w: Pass
) -> Targets:
    """`shift` is (T, 3): how far from the person the robot stands."""
    joints, R = clip.joint_positions.astype(np.float64), clip.world_rotations().astype(np.float64)
    centre = np.average(joints[:, list(_MASS)], 1, list(_MASS.values())) + shift
    straight = w.straightening * straightening(robot, clip, hands)
    pelvis, chest = (straightened(R[:, joint], straight) for joint in (PELVIS, CHEST))
    table = [
        Target({CENTRE_OF_MASS: 1}, centre, w.balance * (1 - UP), moves_with_feet=True),
        Target({"left_hip": 0.5, "right_hip": 0.5}, hips_path(robot, clip, feet, shift, straight), w.hip_height * UP),
        Target({"pelvis_forward": 1}, pelvis[..., 0], w.pelvis),
        Target({"pelvis_up": 1}, pelvis[..., 2], w.pelvis),
        Target({"chest_forward": 1}, chest[..., 0], w.chest),
        Target({"chest_up": 1}, chest[..., 2], w.chest),
    ]

    def bone(start: str, end: str, first: int, last: int, weight: ArrayLike) -> Target:
        length = np.linalg.norm(robot.at_rest(end) - robot.at_rest(start))
        return Target({end: 1, start: -1}, length * unit(joints[:, last] - joints[:, first]), weight)

    for side, (own, foot, hand) in enumerate(zip(SIDES, feet, hands, strict=True)):
        footing = (w.standing_foot * (w.swinging_foot / w.standing_foot) ** foot.swing)[:, None]
        hold = hand.hold[:, None]
        arm = w.arm + (w.holding_arm - w.arm) * hold
        # Against the arm's own targets, this weight takes the palm the share `lead` of the way.
        lead = hand.lead[:, None]
        pull = arm * np.sqrt(lead / (1 - lead + (arm / (w.reach + (w.grip - w.reach) * hold**3)) ** 2))
        fingers = R[:, WRISTS[side]] @ unit(clip.rest_offsets[PALMS[side]].astype(np.float64))
        fingers = unit(fingers - hand.normal * (fingers * hand.normal).sum(axis=1, keepdims=True))
        table += [
            Target({f"{own}_sole": 1}, foot.position, footing, moves_with_feet=True),
            Target({f"{own}_foot_forward": 1}, foot.rotation[..., 0], footing * w.foot_turn),
            Target({f"{own}_foot_up": 1}, foot.rotation[..., 2], footing * w.foot_turn),
            bone(f"{own}_hip", f"{own}_knee", HIPS[side], KNEES[side], w.thigh),
            bone(f"{own}_shoulder", f"{own}_elbow", SHOULDERS[side], ELBOWS[side], arm),
            bone(f"{own}_elbow", f"{own}_hand", ELBOWS[side], PALMS[side], arm),
            Target({f"{own}_palm": 1}, hand.palm, pull, hand.normal * (w.grip_gap * hold**6) ** 0.5),
            Target({f"{own}_palm_normal": 1}, hand.normal, w.hand_turn + w.grip_turn * hold),
            Target({f"{own}_fingers": 1}, fingers, w.hand_turn),
        ]
    return _stacked(table, [*robot.markers, CENTRE_OF_MASS], feet, w)


def _stacked(table: list[Target], markers: list[str], feet: Sequence[FootPath], w: Pass) -> Targets:
    factors = np.array([[row.markers.get(name, 0.0) for name in markers] for row in table])
    values = np.stack([row.value for row in table], axis=1)
    weights = np.zeros((*values.shape, 3))
    for index, row in enumerate(table):
        weights[:, index, range(3), range(3)] = row.weight
        if row.along is not None:
            weights[:, index] += row.along[:, :, None] * row.along[:, None]
    soles = [int(factors[:, markers.index(f"{own}_sole")].argmax()) for own in SIDES]
    drift = np.eye(len(table))
    drift[np.ix_([row.moves_with_feet for row in table], soles)] -= (1 - w.stance_shift) / 2
    return Targets(factors, values, weights, drift, soles, np.stack([foot.standing for foot in feet], axis=1))
