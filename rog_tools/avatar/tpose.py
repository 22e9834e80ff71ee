"""From a rig in any standing rest pose to our T-pose, and the body that it has there."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body import skeleton
from rog_models.body.skeleton import ANKLES, ELBOWS, HEAD, HIPS, KNEES, PALMS, PARENTS, SHOULDERS, TOES, WRISTS
from rog_models.errors import InputError
from rog_tools.avatar.names import SIDES, VRM_JOINTS
from rog_tools.avatar.rig import Array, Rig, affine

_USUAL = skeleton.default_offsets().astype(float)
_COLLARS = [13, 14]
_MOST_LEAN = 0.17  # Radians from upright, of a character that stands.
_SHRUG = 0.2  # Radians. Rigs rest with lowered shoulders; ours rest raised with the arms.
# A bone that a rig may lack, and the joint that takes its place. With the two in one spot, one bone can make
# both turns, so the hands and the head end up exactly where ours are.
STAND_INS = {6: 3, 9: 6, skeleton.NECK: HEAD, 13: SHOULDERS[0], 14: SHOULDERS[1]}


def joint_nodes(bones: dict[str, int]) -> dict[int, int]:
    """The node that is at each of our rotating joints. Toes that the rig lacks are left out."""
    nodes = {joint: bones[name] for joint, name in enumerate(VRM_JOINTS[: skeleton.BONES]) if name in bones}
    for joint, stand_in in STAND_INS.items():
        nodes.setdefault(joint, nodes[stand_in])
    return dict(sorted(nodes.items()))


def upright(rig: Rig, bones: dict[str, int], R_file_bind: Array) -> Array:
    """The rotation from the file's frame to Z up and facing +X, whichever way the avatar stands.

    Up is the axis, of the frame that the skin was modelled in, that runs from the feet to the head. Where none of that
    frame's axes does, it is the nearest of the file's own.
    """
    left_hip, right_hip, head = (rig.position(bones[name]) for name in ("leftUpperLeg", "rightUpperLeg", "head"))
    spine = head - (rig.position(bones["leftFoot"]) + rig.position(bones["rightFoot"])) / 2
    aligned = np.abs(spine @ R_file_bind).max() > np.cos(_MOST_LEAN) * np.linalg.norm(spine)
    axes = R_file_bind.T if aligned else np.eye(3)
    up = axes[np.abs(axes @ spine).argmax()]
    up = up * np.sign(up @ spine)
    forward = np.cross(left_hip - right_hip, up)
    if not np.linalg.norm(forward) > 1e-3 * np.linalg.norm(spine):
        raise InputError("its two upper legs are not side by side below its head.")
    forward /= np.linalg.norm(forward)
    return np.array([forward, np.cross(up, forward), up])


def t_posed(rest: Rig, bones: dict[str, int], R_file_bind: Array) -> Rig:
    """The rig in our frame, with its limbs along ours. The trunk and the feet stay as the artist stood them."""
    rig, nodes = Rig(rest.parents, affine(upright(rest, bones, R_file_bind)) @ rest.world), joint_nodes(bones)

    def aim(joint: int, direction: Array) -> None:
        near, far = nodes[PARENTS[joint]], nodes[joint]
        rig.turn(near, Rotation.align_vectors(direction, rig.position(far) - rig.position(near))[0].as_matrix())

    for side, sign in enumerate((1, -1)):
        flat = rig.rotation(nodes[ANKLES[side]])
        for joint in KNEES[side], ANKLES[side]:
            aim(joint, _USUAL[joint] * (1, 0.4, 1))  # Rigs have wider hips than ours, so the legs spread less.
        rig.turn(nodes[ANKLES[side]], flat @ rig.rotation(nodes[ANKLES[side]]).T)
        if nodes[_COLLARS[side]] != nodes[SHOULDERS[side]]:
            rig.turn(nodes[_COLLARS[side]], Rotation.from_rotvec((sign * _SHRUG, 0, 0)).as_matrix())
        for joint in ELBOWS[side], WRISTS[side]:
            aim(joint, _USUAL[joint])
        _level_hand(rig, bones, side)
    return rig


def _level_hand(rig: Rig, bones: dict[str, int], side: int) -> None:
    """Palm down and straight out, if there are knuckles to tell by."""
    names = [f"{SIDES[side]}{finger}Proximal" for finger in ("Index", "Middle", "Ring", "Little")]
    knuckles = [rig.position(bones[name]) for name in names if name in bones]
    if len(knuckles) >= 2:
        wrist = bones[VRM_JOINTS[WRISTS[side]]]
        given = [np.mean(knuckles[:3], axis=0) - rig.position(wrist), knuckles[0] - knuckles[-1]]
        level = Rotation.align_vectors([(0, 1 - 2 * side, 0), (1, 0, 0)], given, weights=[np.inf, 1])[0]
        rig.turn(wrist, level.as_matrix())


def body_joints(rig: Rig, bones: dict[str, int], skin: Array, owners: NDArray[np.int64]) -> Array:
    """Our 24 joints on a T-posed rig in metres. Toes and palms are set by the skin, which is what touches."""
    nodes, joints = joint_nodes(bones), np.zeros((skeleton.JOINTS, 3))
    joints[list(nodes)] = [rig.position(node) for node in nodes.values()]
    leg = np.linalg.norm(joints[HIPS[0]] - joints[ANKLES[0]]) / np.linalg.norm(_USUAL[KNEES[0]] + _USUAL[ANKLES[0]])
    joints[0] = joints[HIPS].mean(axis=0) - _USUAL[HIPS].mean(axis=0) * leg
    for ankle, toe, wrist, palm in zip(ANKLES, TOES, WRISTS, PALMS, strict=True):
        foot, hand = (_skin_of(joint, rig.subtree(nodes[joint]), skin, owners) for joint in (ankle, wrist))
        if toe not in nodes:
            joints[toe] = foot[:, 0].max() - skeleton.TOE_HEIGHT, *joints[ankle, 1:]
        joints[toe, 2] = foot[:, 2].min() + skeleton.TOE_HEIGHT
        fingertip = hand[np.abs(hand[:, 1] - joints[wrist, 1]).argmax(), 1]
        joints[palm] = joints[wrist, 0], 0.45 * joints[wrist, 1] + 0.55 * fingertip, 0
        if VRM_JOINTS[palm] in bones:
            joints[palm] = rig.position(bones[VRM_JOINTS[palm]])
        gaps = np.linalg.norm((hand - joints[palm])[:, :2], axis=1)
        joints[palm, 2] = hand[gaps <= max(0.025, np.sort(gaps)[:12].max()), 2].min() + skeleton.PALM_DEPTH
    # The generator takes a body's height from its head joint. Under a large head or a hat the bone is lower than in
    # any body that it supports, so our joint goes further up inside the head. The avatar's own bone stays where it is.
    sole = joints[TOES, 2].mean() - skeleton.TOE_HEIGHT
    joints[HEAD, 2] = np.clip(joints[HEAD, 2], *sole + np.array(skeleton.HEIGHT_RANGE) * (1 - skeleton.CROWN_SHARE))
    return joints


def heights(rig: Rig, bones: dict[str, int], skin: Array, owners: NDArray[np.int64]) -> tuple[float, float]:
    """A T-posed rig's height from its soles: to the top of the head's skin, and as its head bone implies it.

    A first-person avatar has no skin on its head, and then both are the second.
    """
    feet = (_skin_of(ankle, rig.subtree(bones[VRM_JOINTS[ankle]]), skin, owners) for ankle in ANKLES)
    sole, head = np.mean([foot[:, 2].min() for foot in feet]), skin[np.isin(owners, rig.subtree(bones["head"]))]
    by_head_bone = float(rig.position(bones["head"])[2] - sole) / (1 - skeleton.CROWN_SHARE)
    return float(head[:, 2].max() - sole) if len(head) else by_head_bone, by_head_bone


def _skin_of(joint: int, nodes: list[int], skin: Array, owners: NDArray[np.int64]) -> Array:
    if not (own := np.isin(owners, nodes)).any():
        raise InputError(f"no part of its mesh follows {VRM_JOINTS[joint]}.")
    return skin[own]
