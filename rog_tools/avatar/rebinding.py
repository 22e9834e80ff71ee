"""Binds skins again, to bones that can be posed as one skeleton and without shear. No vertex moves."""

import numpy as np

from rog_tools.avatar.bind_pose import BindPose
from rog_tools.avatar.rig import Array, Rig, affine, split_matrix
from rog_tools.avatar.skin import inverse_binds, set_inverse_binds
from rog_tools.formats.gltf import Gltf

_SAME_PLACE = 0.02  # Between a joint and its copy, as a share of the skeleton's size.


def share_skeleton(document: Gltf, bind: BindPose) -> None:
    """Bind each skin that has its own copy of the skeleton, as clothes often do, to the largest skin's."""
    rig, nodes = Rig.of(document, bind.held), document["nodes"]
    if not (skins := sorted(document["skins"], key=lambda skin: -len(skin["joints"]))):
        return
    main = {nodes[joint].get("name"): joint for joint in skins[0]["joints"] if joint in rig.parents}
    for skin in skins[1:]:
        joints = skin["joints"]
        shared = [main.get(nodes[joint].get("name"), -1) for joint in joints]
        if -1 in shared or len({*joints, *shared}) < 2 * len(joints) or not np.linalg.det(rig.world[shared]).all():
            continue
        gaps = np.linalg.norm(rig.world[shared, :3, 3] - rig.world[joints, :3, 3], axis=1)
        if gaps.max() <= _SAME_PLACE * np.ptp(rig.world[skins[0]["joints"], :3, 3], axis=0).max():
            changes = np.linalg.solve(rig.world[shared], rig.world[joints])
            set_inverse_binds(document, skin, changes @ inverse_binds(document, skin))
            skin["joints"] = shared
            skin.pop("skeleton", None)


def rebind(document: Gltf, bind: BindPose) -> BindPose:
    """Leave the joints, and the nodes above them, in the bind pose and of unit scale. The skins take the scales."""
    rig, nodes = Rig.of(document, bind.held), document["nodes"]
    joints = {joint for skin in document["skins"] for joint in skin["joints"] if joint in rig.parents}
    bones = {each for joint in joints for each in (joint, *rig.ancestors(joint))}
    even = Rig(rig.parents, rig.world.copy())
    for node in bones:
        left, _, right = _decomposed(rig.world[node])
        even.world[node, :3, :3] = left @ right
    stretches = {node: np.linalg.solve(even.world[node], rig.world[node]) for node in bones}
    for skin in document["skins"]:
        changes = np.array([stretches.get(joint, np.eye(4)) for joint in skin["joints"]])
        set_inverse_binds(document, skin, changes @ inverse_binds(document, skin))
    for node in sorted(bones):
        nodes[node].pop("matrix", None)
        nodes[node].update(split_matrix(np.linalg.solve(even.above(node), even.world[node])))
        children = nodes[node].pop("children", [])
        carried = [child for child in children if child not in bones and "skin" not in nodes[child]]
        kept = [child for child in children if child not in carried]
        if "mesh" in nodes[node] and "skin" not in nodes[node]:
            moved = {key: nodes[node].pop(key) for key in ("mesh", "weights") if key in nodes[node]}
            carried.append(document.add("nodes", moved))
        if kept := kept + ([_stretching(document, stretches[node], carried)] if carried else []):
            nodes[node]["children"] = kept
    return BindPose({}, bind.R_file_bind)


def _decomposed(matrix: Array) -> tuple[Array, Array, Array]:
    """A transform as a rotation, (3,) scales and another rotation."""
    left, scales, right = np.linalg.svd(matrix[:3, :3])
    first, last = (np.array((1, 1, np.sign(np.linalg.det(each)))) for each in (left, right))
    return left * first, first * scales * last, last[:, None] * right


def _stretching(document: Gltf, stretch: Array, children: list[int]) -> int:
    """The upper of two new nodes that stretch their children. One node cannot, unless it is along its own axes."""
    left, scales, right = _decomposed(stretch)
    inner = document.add("nodes", {"children": children} | split_matrix(affine(right)))
    return document.add("nodes", {"children": [inner]} | split_matrix(affine(left)) | {"scale": scales.tolist()})
