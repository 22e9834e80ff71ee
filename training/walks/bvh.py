"""A BVH file's motion on our skeleton.

Units, the up axis and the rest pose are not trusted. The size comes from the legs' length, and each bone's axes from
how it moves: a knee's hinge from its bending, a sole from the frames in which it stands, the trunk from its mean.
"""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.body.kinematics import to_world
from rog_models.body.skeleton import (
    ANKLES,
    BONES,
    ELBOWS,
    FPS,
    HEAD,
    HIPS,
    JOINT_NAMES,
    KNEES,
    MIRRORED,
    PARENTS,
    SHOULDERS,
    TOES,
    WRISTS,
    default_offsets,
)
from rog_models.geometry.rotations import about_z, exp, log, orthonormalized
from rog_models.motion import Motion
from rog_models.signals import differences, interpolated, smoothed
from rog_tools.avatar.names import REQUIRED, VRM_JOINTS, known_bones
from training.data.capture import floats
from training.storage import reading

MAX_FILE_BYTES = 256 << 20
UPRIGHT_SHARE = 0.6  # Of a clip's frames, by the height of the head, whose mean pose is taken for an upright one.
STILL_SHARE = 0.25  # Of its frames, by an ankle's speed, in which that foot is taken to be flat.
WRIST_SHARE, WRIST_BLUR = 0.4, 3  # How much of a wrist's own motion is kept, and its blur in frames. Hands are noisy.

# Rotation vectors of a person who stands at ease: the middle joints and the left side.
_AT_EASE = {
    "pelvis": (0, -0.05, 0),
    "spine1": (0, 0.16, 0),
    "spine2": (0, 0.07, 0),
    "neck": (0, -0.06, 0),
    "head": (0, -0.06, 0),
    "left_collar": (-0.36, 0.03, -0.12),
    "left_wrist": (-0.13, 0.09, -0.04),
}
_TRUNK = [JOINT_NAMES.index(n) for n in ("pelvis", "spine1", "spine2", "spine3", "neck", "head")] + [13, 14]
_X, _Y, _Z = torch.eye(3)


def read_bvh(path: Path) -> tuple[Motion, Tensor]:
    """The motion at 30 frames a second on the default body, and its own (T, 2, 3) ankles at that body's scale.

    Z is up, the floor is at any height, and `planted` is not filled in.
    """
    with reading(path, "a BVH file of a person"):
        joints, R_world_node = _posed(path)
        if len(joints) < 2 or not (joints.isfinite().all() and R_world_node.isfinite().all()):
            raise ValueError("it has under two frames, or numbers that are not finite")
        offsets = torch.from_numpy(default_offsets())
        legs = (joints[0, KNEES] - joints[0, HIPS]).norm(dim=-1) + (joints[0, ANKLES] - joints[0, KNEES]).norm(dim=-1)
        if not legs.min() > 0:
            raise ValueError("a leg has no length")
    R_zup_file = _upright(joints)
    joints = joints @ R_zup_file.T * (offsets[KNEES + ANKLES].norm(dim=-1).sum() / legs.sum())
    R_world_bone = _bones(joints, R_zup_file @ R_world_node, offsets)
    pelvis = joints[:, HIPS].mean(1) - R_world_bone[:, 0] @ offsets[HIPS].mean(0)
    return Motion.of_body(offsets, pelvis, R_world_bone, torch.zeros(len(joints), 2)), joints[:, ANKLES]


def _posed(path: Path) -> tuple[Tensor, Tensor]:
    """The (T, 22) positions and world rotations of the file's joints. One that it lacks takes its parent's."""
    import pybvh  # It imports matplotlib, which takes a second.

    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    with warnings.catch_warnings(action="ignore"):  # About its guess at the up axis, which is not used.
        bvh = pybvh.read_bvh_file(path)
    bones = known_bones({node.name: index for index, node in enumerate(bvh.nodes) if not node.is_end_site()})
    if missing := [bone for bone in REQUIRED if bone not in bones]:
        raise ValueError(f"these bones were not found under Mixamo, VRM or Unreal names: {', '.join(missing)}")
    if not 5 <= bvh.fps <= 1000:
        raise ValueError(f"it has {bvh.fps:.3g} frames a second")
    tree, local = bvh.fk_topology, bvh.to_rotmat()[1]
    world: list[np.ndarray] = []
    for parent, joint in zip(tree.parent_idx, tree.joint_idx, strict=True):
        world.append(local[:, joint] if parent < 0 else world[parent] if joint < 0 else world[parent] @ local[:, joint])
    nodes: list[int] = []
    for joint, bone in enumerate(VRM_JOINTS[:BONES]):
        children = np.flatnonzero(tree.parent_idx == nodes[PARENTS[joint]]).tolist() if joint in TOES else []
        nodes.append(bones[bone] if bone in bones else children[0] if children else nodes[PARENTS[joint]])
    at, blur = torch.arange(0, bvh.frame_count - 0.999, bvh.fps / FPS), max(0.5, 0.6 * bvh.fps / FPS)
    parts = floats(bvh.node_positions()[:, nodes]), floats(np.stack(world, 1)[:, nodes])
    joints, R_world_node = (interpolated(_blurred(part, blur), at) for part in parts)
    return joints, orthonormalized(R_world_node)


def _blurred(signal: Tensor, blur: float) -> Tensor:
    """Without its first and last frame being pulled inwards."""
    return torch.cat([signal[:1], smoothed(signal, blur)[1:-1], signal[-1:]])


def _upright(joints: Tensor) -> Tensor:
    """The rotation that takes the axis along which the head is over the feet to Z."""
    rise = (joints[:, HEAD] - joints[:, ANKLES].mean(1)).mean(0)
    axis = int(rise.abs().argmax())
    up, forward = torch.eye(3)[axis] * rise[axis].sign(), torch.eye(3)[axis - 1]
    return torch.stack([forward, torch.linalg.cross(up, forward), up])


def _bones(joints: Tensor, R_world_node: Tensor, offsets: Tensor) -> Tensor:
    """(T, 22, 3, 3): each node's rotation, times the constant one that gives it the axes of our bone."""

    def local(node: int, directions: Tensor) -> Tensor:
        return torch.einsum("tji,tj->i", R_world_node[:, node], directions)

    left = normalize((joints[:, HIPS[0]] - joints[:, HIPS[1]]) * (_X + _Y), dim=-1)
    R_world_facing = about_z(torch.atan2(-left[:, 0], left[:, 1]))
    upright = joints[:, HEAD, 2] >= joints[:, HEAD, 2].quantile(1 - UPRIGHT_SHARE)
    at_ease = _at_ease()
    R_world_upright = R_world_facing[upright, None] @ to_world(at_ease[None])
    R_world_bone = R_world_node.clone()
    R_world_bone[:, _TRUNK] @= orthonormalized((R_world_node[upright].mT @ R_world_upright).mean(0))[_TRUNK]

    for side, (leg, arm) in enumerate(
        zip(zip(HIPS, KNEES, ANKLES, strict=True), zip(SHOULDERS, ELBOWS, WRISTS, strict=True), strict=True)
    ):
        for (root, middle, end), hinge, usual in (leg, _Y, left), (arm, _Z * (2 * side - 1), -left):
            upper, lower = (normalize(joints[:, b] - joints[:, a], dim=-1) for a, b in ((root, middle), (middle, end)))
            hinges = torch.linalg.cross(upper, lower) + 0.15 * usual  # A straight limb tells nothing of its hinge.
            for bone, child, direction in (root, middle, upper), (middle, end, lower):
                theirs, ours = _axes(local(bone, direction), local(bone, hinges)), _axes(offsets[child], hinge)
                R_world_bone[:, bone] @= theirs.T @ ours
        ankle, toe, wrist, elbow = ANKLES[side], TOES[side], WRISTS[side], ELBOWS[side]
        speed = differences(smoothed(joints[:, ankle], 2)).norm(dim=-1)
        still = (speed <= speed.quantile(STILL_SHARE))[:, None]
        forward = joints[:, toe] - joints[:, ankle] + 0.01 * R_world_facing[..., 0]
        R_world_bone[:, ankle] @= _axes(local(ankle, _Z * still), local(ankle, forward * still)).T @ _axes(_Z, _X)
        R_world_bone[:, toe] = R_world_bone[:, ankle]
        own = R_world_bone[:, elbow].mT @ R_world_node[:, wrist]
        turn = smoothed(log(own @ orthonormalized(own.mean(0)).T), WRIST_BLUR)
        R_world_bone[:, wrist] = R_world_bone[:, elbow] @ exp(WRIST_SHARE * turn) @ at_ease[wrist]
    return R_world_bone


def _at_ease() -> Tensor:
    rotvecs = torch.zeros(BONES, 3)
    for name, (x, y, z) in _AT_EASE.items():
        rotvecs[MIRRORED[JOINT_NAMES.index(name)]] = torch.tensor([-x, y, -z])
        rotvecs[JOINT_NAMES.index(name)] = torch.tensor([x, y, z])
    return exp(rotvecs)


def _axes(first: Tensor, second: Tensor) -> Tensor:
    """The rotation whose first row is along `first`, and whose second is the nearest to `second`."""
    return orthonormalized(torch.stack([first, second]))
