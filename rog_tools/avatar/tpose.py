"""Turns a standing rig into the generator's T-pose, and measures its joints and height there."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body import skeleton
from rog_models.body.fingers import Hands
from rog_models.body.skeleton import ANKLES, ELBOWS, HEAD, HIPS, KNEES, PALMS, PARENTS, SHOULDERS, TOES, WRISTS
from rog_models.errors import InputError
from rog_tools.avatar.names import SIDES, VRM_FINGERS, VRM_JOINTS
from rog_tools.avatar.palm import hand_nodes, palm_joint
from rog_tools.avatar.rig import Array, Rig, affine
from rog_tools.avatar.skin import Skin
from rog_tools.formats.gltf import Gltf


@dataclass(frozen=True)
class TPoseTuning:
    most_lean: float = 0.17  # Radians from upright, of a character that stands.
    shrug: float = 0.2  # Radians. Rigs rest with lowered shoulders, and the generator's body with raised ones.
    leg_spread: float = 0.4  # As a share of the default body's, whose hips are narrower than those of rigs.


TUNING = TPoseTuning()
_DEFAULT_OFFSETS = skeleton.default_offsets().astype(float)
_FINGER_BONES = Hands.of(_DEFAULT_OFFSETS).bones.reshape(-1, 3)
_SPINE1, _SPINE2, *COLLARS = map(skeleton.JOINT_NAMES.index, ("spine1", "spine2", "left_collar", "right_collar"))
# A joint whose bone a rig may lack, and the joint whose bone serves for both. With the two joints in one place, that
# bone makes both rotations, so the hands and the head still end up exactly where the generator has them.
_SHARED_BONES = {_SPINE2: _SPINE1, skeleton.CHEST: _SPINE2, skeleton.NECK: HEAD} | dict(
    zip(COLLARS, SHOULDERS, strict=True)
)


def joint_nodes(bones: dict[str, int]) -> dict[int, int]:
    """The node of each of the generator's 22 rotating joints. Toes that the rig lacks are left out."""
    nodes = {joint: bones[name] for joint, name in enumerate(VRM_JOINTS[: skeleton.BONES]) if name in bones}
    for joint, other in _SHARED_BONES.items():
        nodes.setdefault(joint, nodes[other])
    return dict(sorted(nodes.items()))


def upright(rig: Rig, bones: dict[str, int], R_file_bind: Array) -> Array:
    """The rotation from the file's frame to Z up and facing +X, whichever way the avatar stands.

    Up is the axis, of the frame that the skin was modelled in, that runs from the feet to the head. Where none of that
    frame's axes does, it is the nearest of the file's own.
    """
    left_hip, right_hip, head = (rig.position(bones[name]) for name in ("leftUpperLeg", "rightUpperLeg", "head"))
    spine = head - (rig.position(bones["leftFoot"]) + rig.position(bones["rightFoot"])) / 2
    aligned = np.abs(spine @ R_file_bind).max() > np.cos(TUNING.most_lean) * np.linalg.norm(spine)
    axes = R_file_bind.T if aligned else np.eye(3)
    up = axes[np.abs(axes @ spine).argmax()]
    up = up * np.sign(up @ spine)
    forward = np.cross(left_hip - right_hip, up)
    if not np.linalg.norm(forward) > 1e-3 * np.linalg.norm(spine):
        raise InputError("its two upper legs are not side by side below its head.")
    forward /= np.linalg.norm(forward)
    return np.array([forward, np.cross(up, forward), up])


def t_posed(rest: Rig, bones: dict[str, int], R_file_bind: Array) -> Rig:
    """A copy, Z up and facing +X, with its limbs along the default body's. The trunk and the feet keep their pose."""
    rig, nodes = rest.moved(affine(upright(rest, bones, R_file_bind))), joint_nodes(bones)

    def aim(joint: int, direction: Array) -> None:
        if np.linalg.norm(rig.position(nodes[joint]) - rig.position(nodes[PARENTS[joint]])) < 1e-9:
            raise InputError(f"{VRM_JOINTS[joint]} and {VRM_JOINTS[PARENTS[joint]]} are in the same place.")
        rig.aim(nodes[PARENTS[joint]], rig.position(nodes[joint]), direction)

    for side, sign in enumerate((1, -1)):
        flat = rig.rotation(nodes[ANKLES[side]])
        for joint in KNEES[side], ANKLES[side]:
            aim(joint, _DEFAULT_OFFSETS[joint] * (1, TUNING.leg_spread, 1))
        rig.turn(nodes[ANKLES[side]], flat @ rig.rotation(nodes[ANKLES[side]]).T)
        if nodes[COLLARS[side]] != nodes[SHOULDERS[side]]:
            rig.turn(nodes[COLLARS[side]], Rotation.from_rotvec((sign * TUNING.shrug, 0, 0)).as_matrix())
        for joint in ELBOWS[side], WRISTS[side]:
            aim(joint, _DEFAULT_OFFSETS[joint])
        _level_hand(rig, bones, side)
    _straighten_fingers(rig, bones)
    return rig


def _level_hand(rig: Rig, bones: dict[str, int], side: int) -> None:
    """Turn a hand palm down and straight out to the side, if it has two knuckles or more to show how it lies."""
    names = [f"{SIDES[side]}{finger}Proximal" for finger in ("Index", "Middle", "Ring", "Little")]
    knuckles = [rig.position(bones[name]) for name in names if name in bones]
    if len(knuckles) >= 2:
        wrist = bones[VRM_JOINTS[WRISTS[side]]]
        given = [np.mean(knuckles[:3], axis=0) - rig.position(wrist), knuckles[0] - knuckles[-1]]
        level = Rotation.align_vectors([(0, 1 - 2 * side, 0), (1, 0, 0)], given, weights=[np.inf, 1])[0]
        rig.turn(wrist, level.as_matrix())


def _straighten_fingers(rig: Rig, bones: dict[str, int]) -> None:
    """Lay each finger bone along the generator's. The last of a finger points at its end node, or stays in line."""
    for joint, name in enumerate(VRM_FINGERS):
        if (node := bones.get(name)) is None:
            continue
        after = [bones[each] for each in VRM_FINGERS[joint + 1 : joint + 3 - joint % 3] if each in bones]
        ends = after[:1] or [child for child, parent in rig.parents.items() if parent == node]
        if len(ends) == 1 and np.linalg.norm(rig.position(ends[0]) - rig.position(node)) > 1e-9:
            rig.aim(node, rig.position(ends[0]), _FINGER_BONES[joint])


def body_joints(document: Gltf, rig: Rig, bones: dict[str, int], skin: Skin) -> Array:
    """The generator's (24, 3) joints on a T-posed rig, in metres. The toes and the palms are placed from the skin."""
    nodes, joints = joint_nodes(bones), np.zeros((skeleton.JOINTS, 3))
    joints[list(nodes)] = [rig.position(node) for node in nodes.values()]
    leg = np.linalg.norm(joints[HIPS[0]] - joints[ANKLES[0]]) / np.linalg.norm(
        _DEFAULT_OFFSETS[KNEES[0]] + _DEFAULT_OFFSETS[ANKLES[0]]
    )
    joints[0] = joints[HIPS].mean(axis=0) - _DEFAULT_OFFSETS[HIPS].mean(axis=0) * leg
    for side, (ankle, toe, wrist, palm) in enumerate(zip(ANKLES, TOES, WRISTS, PALMS, strict=True)):
        in_hand = hand_nodes(rig, skin, bones, side)
        foot, hand = _skin_of(ankle, rig.subtree(nodes[ankle]), skin), _skin_of(wrist, in_hand, skin)
        if toe not in nodes:
            joints[toe] = foot[:, 0].max() - skeleton.TOE_HEIGHT, *joints[ankle, 1:]
        joints[toe, 2] = foot[:, 2].min() + skeleton.TOE_HEIGHT
        joints[palm] = palm_joint(document, rig, hand, in_hand, bones.get(VRM_JOINTS[palm]))
    # The generator takes a body's height from its head joint. Under a large head or a hat the bone is lower than in
    # any body that it supports, so our joint goes further up inside the head. The avatar's own bone stays where it is.
    sole = joints[TOES, 2].mean() - skeleton.TOE_HEIGHT
    joints[HEAD, 2] = np.clip(joints[HEAD, 2], *sole + np.array(skeleton.HEIGHT_RANGE) * (1 - skeleton.CROWN_SHARE))
    return joints


def heights(rig: Rig, bones: dict[str, int], skin: Skin) -> tuple[float, float]:
    """A T-posed rig's height from its soles: to the top of the head's skin, and as its head bone implies it.

    A first-person avatar has no skin on its head, and then both are the second.
    """
    feet = (_skin_of(ankle, rig.subtree(bones[VRM_JOINTS[ankle]]), skin) for ankle in ANKLES)
    sole = np.mean([foot[:, 2].min() for foot in feet])
    head = skin.points[np.isin(skin.owners, rig.subtree(bones["head"]))]
    by_head_bone = float(rig.position(bones["head"])[2] - sole) / (1 - skeleton.CROWN_SHARE)
    return float(head[:, 2].max() - sole) if len(head) else by_head_bone, by_head_bone


def _skin_of(joint: int, nodes: list[int], skin: Skin) -> Array:
    """The vertices that follow any of `nodes`, which hang from `joint`."""
    if not (own := skin.following(nodes)).any():
        raise InputError(f"no part of its mesh follows {VRM_JOINTS[joint]}. If it is a humanoid, give a bone map.")
    return skin.points[own]
