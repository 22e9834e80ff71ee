"""The mannequin or an SMPL-X body as an avatar, so that every format is written in one way."""

import numpy as np

from rog_models.body.fingers import FINGER_PARENTS
from rog_models.body.mannequin import Mannequin
from rog_models.body.skeleton import BONES, JOINTS, PALMS, PARENTS, WRISTS
from rog_models.interaction import Floats
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import MIXAMO_FINGERS, MIXAMO_JOINTS, VRM_FINGERS, VRM_JOINTS
from rog_tools.avatar.rig import Rig, affine
from rog_tools.formats.axes import R_YUP_BODY
from rog_tools.formats.gltf import Gltf, Json
from rog_tools.formats.meshes import add_primitive

# The node that each of the body's joints and then of the fingers' has. A palm moves with its wrist, and needs none.
_NODES = np.array([*range(BONES), *WRISTS, *range(BONES, BONES + len(FINGER_PARENTS))])
_PARENTS = [*PARENTS[1:BONES], *FINGER_PARENTS]


def figure_avatar(figure: Mannequin, rest_offsets: Floats) -> Avatar:
    """Nodes 0-21 are the body's joints and 22-51 the fingers', under Mixamo's names."""
    document, figure = Gltf(), figure.with_fingers()
    joints = figure.joints.astype(float)
    offsets = np.r_[joints[:1], np.delete(joints, [0, *PALMS], axis=0) - joints[_PARENTS]]
    for name, offset in zip((*MIXAMO_JOINTS[:BONES], *MIXAMO_FINGERS), offsets, strict=True):
        document.add("nodes", {"name": name, "translation": (R_YUP_BODY @ offset).tolist()})
    for node, parent in enumerate(_NODES[_PARENTS].tolist(), start=1):
        document["nodes"][parent].setdefault("children", []).append(node)
    document.roots.append(document.add("nodes", {"name": "Person", "children": [0]}))
    inverse_binds = np.linalg.inv(Rig.of(document).world[: len(offsets)]).swapaxes(1, 2).astype(np.float32)
    skin: Json = {"name": "Person", "joints": list(range(len(offsets)))}
    skin["inverseBindMatrices"] = document.add_array(inverse_binds)
    body = {"name": "Body", "mesh": _add_mesh(document, figure), "skin": document.add("skins", skin)}
    document.roots.append(document.add("nodes", body))
    bones = {name: node for node, name in enumerate((*VRM_JOINTS[:BONES], *VRM_FINGERS))}
    return Avatar(document, bones, Rig.of(document).moved(affine(R_YUP_BODY.T)), joints[:JOINTS], rest_offsets)


def _add_mesh(document: Gltf, figure: Mannequin) -> int:
    """With a primitive for each colour, since engines' standard materials ignore vertex colours."""
    bones, weights = figure.influences
    arrays = {
        "POSITION": (figure.vertices @ R_YUP_BODY.T).astype(np.float32),
        "NORMAL": (figure.normals @ R_YUP_BODY.T).astype(np.float32),
        "JOINTS_0": np.where(weights > 0, _NODES[bones], 0).astype(np.uint8),
        "WEIGHTS_0": weights,
    }
    face_colors, primitives = figure.colors[figure.faces[:, 0]], []
    for color in np.unique(face_colors, axis=0):
        used, faces = np.unique(figure.faces[(face_colors == color).all(axis=1)], return_inverse=True)
        primitives.append(add_primitive(document, {name: each[used] for name, each in arrays.items()}, faces, color))
    return document.add("meshes", {"name": "Body", "primitives": primitives})
