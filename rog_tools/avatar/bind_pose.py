"""The pose in which a character's skin was modelled.

A file's nodes may hold any pose, such as a frame of a run. The inverse bind matrices of its skins keep the one in which
the feet are flat and the fingers straight.
"""

from typing import NamedTuple

import numpy as np

from rog_tools.avatar.names import vrm_table
from rog_tools.avatar.rig import Array, Rig, affine, local_matrix, rigid, rotation_of, scale_of
from rog_tools.avatar.skin import inverse_binds
from rog_tools.formats.gltf import Gltf, Json

_MOST_RESCALED = 4.0  # A joint's size in the file over its size when bound, relative to the skin's other joints.
_SAME = 1e-3  # Radians, about; and as a share of a length or a scale.


class BindPose(NamedTuple):
    held: dict[int, Array]  # The (4, 4) local transform of each node that the file has in another pose.
    R_file_bind: Array  # From the frame that the skin was modelled in to the file's world.


def bind_pose(document: Gltf) -> BindPose:
    """Put each joint back where its skin was bound, relative to the joint above it or else to that skin's first.

    An even scale on a node is taken as meant, and so are the lengths of a VRM's bones, whose nodes are at rest by rule.
    """
    rig, held, keeps_lengths = Rig.of(document), {}, bool(vrm_table(document))
    skins = sorted((_stated(document, skin, rig) for skin in document["skins"]), key=len)
    skin_of = {node: skin for skin in skins for node in skin}  # The one with the most joints.
    order = {node: place for place, node in enumerate(rig.parents)}
    for node in rig.parents:
        local, skin = local_matrix(document["nodes"][node]), skin_of.get(node)
        if skin and np.linalg.det(rig.above(node) @ local):
            stated = [each for each in rig.ancestors(node) if each in skin]
            if (known := stated[0] if stated else _first(skin, order)) != node:
                bound = np.linalg.solve(rig.above(node), rig.world[known] @ skin[known] @ np.linalg.inv(skin[node]))
                if (changed := _changed(local, bound, keeps_lengths)) is not None:
                    local = held[node] = changed
        rig.world[node] = rig.above(node) @ local
    if not skins or (first := _first(skins[-1], order)) < 0 or not np.linalg.det(rig.world[first]):
        return BindPose(held, np.eye(3))
    return BindPose(held, rigid(rig.world[first] @ skins[-1][first])[:3, :3])


def _first(skin: dict[int, Array], order: dict[int, int]) -> int:
    """The joint of a skin that comes first in the scene's tree, or -1 if none is in it."""
    return min(skin.keys() & order.keys(), key=order.__getitem__, default=-1)


def _changed(local: Array, bound: Array, keeps_length: bool) -> Array | None:
    """The local transform to give a node that is bound at another, or None if its own will do."""
    if min(np.linalg.det([bound, local])) <= 0:
        return None
    scale, place = scale_of(local), local[:3, 3]
    is_even = np.ptp(scale) < _SAME * scale.max() or np.allclose(scale, scale_of(bound), rtol=_SAME, atol=0)
    lengths = np.linalg.norm([place - bound[:3, 3], place], axis=1)
    is_placed = keeps_length or lengths[0] <= _SAME * lengths[1] + 1e-5
    if is_even and is_placed and np.allclose(rotation_of(bound), rotation_of(local), rtol=0, atol=_SAME):
        return None
    return affine(rigid(bound)[:3, :3] * (scale if is_even else scale_of(bound)), place if is_placed else bound[:3, 3])


def _stated(document: Gltf, skin: Json, rig: Rig) -> dict[int, Array]:
    """A skin's inverse bind matrices by node, without the placeholders that exporters give to bones with no weights.

    Those are singular, or the identity, or in other units than the rest.
    """
    matrices = inverse_binds(document, skin)
    sizes = np.cbrt(np.abs(np.linalg.det(rig.world[skin["joints"]] @ matrices)))
    is_stated = (sizes > 0) & ~np.isclose(matrices, np.eye(4)).all(axis=(1, 2))
    if is_stated.any():
        usual = np.median(sizes[is_stated])
        is_stated &= (sizes < _MOST_RESCALED * usual) & (usual < _MOST_RESCALED * sizes)
    return {node: matrix for node, matrix, kept in zip(skin["joints"], matrices, is_stated, strict=True) if kept}
