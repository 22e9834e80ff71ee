"""The pose in which a character's skin was modelled.

A file's nodes may hold any pose, such as a frame of a run. The inverse bind matrices of its skins keep the one in which
the feet are flat and the fingers straight.
"""

import numpy as np

from rog_tools.avatar.rig import Array, Rig, affine, inverse_binds, local_matrix, rotation_of
from rog_tools.formats.gltf import Gltf, Json

_SAME_ROTATION = 1e-3  # Radians, about.


def bind_pose(document: Gltf, hips: int) -> tuple[Rig, dict[int, Array], Array]:
    """Turn the bones below the hips back to the bind pose. They keep their nodes' lengths and scales.

    Returns:
        The rig in that pose; the (3, 3) rotation, relative to its parent, of each node that had to turn; and the (3, 3)
        rotation from the frame that the skin was modelled in to the file's world.
    """
    rig, turned = Rig.of(document), {}
    skins = sorted((_stated(document, skin) for skin in document["skins"]), key=len)
    skin_of = {node: skin for skin in skins for node in skin}  # The one with the most joints.
    below = set(rig.subtree(hips)) - {hips}
    for node, parent in rig.parents.items():
        if node not in below:
            continue
        local, skin = local_matrix(document["nodes"][node]), skin_of.get(node)
        if skin and (above := next((each for each in rig.ancestors(node) if each in skin), None)) is not None:
            bound = np.linalg.pinv(rig.world[parent]) @ rig.world[above] @ skin[above] @ np.linalg.inv(skin[node])
            if min(np.linalg.det([bound, local])) > 0 and not np.allclose(
                rotation_of(bound), rotation_of(local), rtol=0, atol=_SAME_ROTATION
            ):
                turned[node] = rotation_of(bound)
                local = affine(turned[node] * np.linalg.norm(local[:3, :3], axis=0), local[:3, 3])
        rig.world[node] = rig.world[parent] @ local
    return rig, turned, rotation_of(rig.world[hips] @ skin_of[hips][hips]) if hips in skin_of else np.eye(3)


def _stated(document: Gltf, skin: Json) -> dict[int, Array]:
    """A skin's inverse bind matrices by node, without the placeholders that exporters give to bones with no weights."""
    pairs = zip(skin["joints"], inverse_binds(document, skin), strict=True)
    return {node: matrix for node, matrix in pairs if np.linalg.det(matrix) and not np.allclose(matrix, np.eye(4))}
