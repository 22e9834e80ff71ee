"""One animated glTF scene: a skinned body and the object."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import Mannequin
from rog_models.body.skeleton import JOINTS, PARENTS
from rog_models.interaction import Interaction
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.formats.axes import R_YUP_BODY, R_YUP_WORLD, body_rotations, continuous_quaternions
from rog_tools.formats.gltf import INDEX_DATA, VERTEX_DATA, Gltf, Json

OBJECT_COLOR = (222, 158, 88)  # sRGB, for an object with no materials.
_GAMMA = 2.2  # From sRGB to the linear colours of glTF.
_ROUGHNESS = 0.6

# Relative to the parent, in each frame: (T, 3) for (node, "translation"), and (T, 3, 3) for (node, "rotation").
Tracks = dict[tuple[int, str], NDArray[np.floating]]


def figure_scene(clip: Interaction, figure: Mannequin) -> tuple[Gltf, Tracks]:
    """A document with the figure skinned to nodes 0-23, which are the skeleton's joints, and their tracks."""
    document, joints = Gltf(), figure.joints @ R_YUP_BODY.T
    for joint, (name, parent) in enumerate(zip(MIXAMO_JOINTS, PARENTS, strict=True)):
        offset = joints[joint] - (joints[parent] if joint else 0)
        document.add("nodes", {"name": name, "translation": offset.tolist()})
        if joint:
            document["nodes"][parent].setdefault("children", []).append(joint)
    inverse_binds = np.tile(np.eye(4, dtype=np.float32), (JOINTS, 1, 1))
    inverse_binds[:, 3, :3] = -joints  # Column-major.
    skin = {"name": "Person", "joints": list(range(JOINTS)), "inverseBindMatrices": document.add_array(inverse_binds)}
    body = {"name": "Body", "mesh": _add_figure(document, figure), "skin": document.add("skins", skin)}
    document.roots.extend(document.add("nodes", node) for node in ({"name": "Person", "children": [0]}, body))
    tracks: Tracks = {
        (joint, "rotation"): rotations for joint, rotations in enumerate(body_rotations(clip).swapaxes(0, 1))
    }
    return document, tracks | {(0, "translation"): clip.joint_positions[:, 0] @ R_YUP_WORLD.T}


def write_glb(clip: Interaction, path: Path, document: Gltf, tracks: Tracks) -> None:
    """Add the object, if there is one, to a body's scene, and make the clip its one animation."""
    if clip.has_object:
        node, positions = _add_object(document, clip), clip.object_position @ R_YUP_WORLD.T
        rotations = R_YUP_WORLD @ Rotation.from_quat(clip.object_rotation).as_matrix() @ R_YUP_WORLD.T
        first = {"translation": positions[0].tolist(), "rotation": continuous_quaternions(rotations)[0].tolist()}
        document["nodes"][node].update(first)
        tracks = tracks | {(node, "translation"): positions, (node, "rotation"): rotations}
    name_uniquely(document, first=[node for node, _ in tracks])
    times = document.add_array(clip.times.astype(np.float32))
    channels, samplers = list[Json](), list[Json]()
    for node, _ in list(tracks):  # Gazebo takes the times of a node's keys from its translation track alone.
        at_rest = document["nodes"][node].get("translation", (0, 0, 0))
        tracks.setdefault((node, "translation"), np.tile(at_rest, (clip.frames, 1)))
    for (node, kind), values in tracks.items():
        keys = continuous_quaternions(values) if kind == "rotation" else values.astype(np.float32)
        channels.append({"sampler": len(samplers), "target": {"node": node, "path": kind}})
        samplers.append({"input": times, "output": document.add_array(keys)})
    extras = {"seed": str(clip.seed), "contacts": clip.contacts.T.astype(int).tolist()}
    document.json["animations"] = [{"name": clip.command, "channels": channels, "samplers": samplers, "extras": extras}]
    document.json["asset"] = document.json.get("asset", {}) | {"version": "2.0", "generator": "rog_ros"}
    path.write_bytes(document.glb())


def name_uniquely(document: Gltf, first: Sequence[int]) -> None:
    """Number the nodes that repeat a name, since players bind tracks by name. Those in `first` have first pick."""
    nodes, seen = document["nodes"], set[str]()
    for index in dict.fromkeys([*first, *range(len(nodes))]):
        name = nodes[index].get("name")
        if name in seen or (not name and index in first):
            name = nodes[index]["name"] = f"{name or 'node'}_{index}"
        if name:
            seen.add(name)


def _add_figure(document: Gltf, figure: Mannequin) -> int:
    """Add its mesh, with a primitive for each colour, since engines' standard materials ignore vertex colours."""
    bones, weights = figure.influences
    arrays = {
        "POSITION": (figure.vertices @ R_YUP_BODY.T).astype(np.float32),
        "NORMAL": (figure.normals @ R_YUP_BODY.T).astype(np.float32),
        "JOINTS_0": np.where(weights > 0, bones, 0).astype(np.uint8),
        "WEIGHTS_0": weights,
    }
    face_colors, primitives = figure.colors[figure.faces[:, 0]], []
    for color in np.unique(face_colors, axis=0):
        used, faces = np.unique(figure.faces[(face_colors == color).all(axis=1)], return_inverse=True)
        primitives.append(_primitive(document, {name: each[used] for name, each in arrays.items()}, faces, color))
    return document.add("meshes", {"name": "Body", "primitives": primitives})


def _add_object(document: Gltf, clip: Interaction) -> int:
    """Add the root node `Object`, with the object's own materials if it has any, and return its index."""
    node: Json = {"name": "Object"}
    if clip.object_glb:
        node["children"] = document.merge_scene(Gltf.parse(clip.object_glb))
    else:
        vertices = {"POSITION": clip.object_vertices @ R_YUP_WORLD.T.astype(np.float32)}
        primitive = _primitive(document, vertices, clip.object_faces, np.array(OBJECT_COLOR))
        node["mesh"] = document.add("meshes", {"name": "Object", "primitives": [primitive]})
    document.roots.append(document.add("nodes", node))
    return document.roots[-1]


def _primitive(
    document: Gltf, attributes: dict[str, NDArray[Any]], faces: NDArray[np.integer], color: NDArray[np.integer]
) -> Json:
    linear = (color / 255) ** _GAMMA
    surface = {"baseColorFactor": [*linear.tolist(), 1], "metallicFactor": 0, "roughnessFactor": _ROUGHNESS}
    return {
        "attributes": {name: document.add_array(values, VERTEX_DATA) for name, values in attributes.items()},
        "indices": document.add_array(faces.astype(np.uint32).ravel(), INDEX_DATA),
        "material": document.add("materials", {"pbrMetallicRoughness": surface, "doubleSided": True}),
    }
