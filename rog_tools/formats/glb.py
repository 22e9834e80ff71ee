"""One animated glTF scene: a skinned body and the object."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import Mannequin
from rog_models.body.skeleton import JOINTS, PARENTS
from rog_models.interaction import Interaction
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.formats.axes import R_YUP_BODY, R_YUP_WORLD, body_rotations, continuous_quaternions
from rog_tools.formats.gltf import INDEX_DATA, VERTEX_DATA, Gltf, Json

if TYPE_CHECKING:
    from rog_models.world.part import Part

OBJECT_COLOR = (222, 158, 88)  # sRGB, for an object with no materials.
WORLD_COLOR = (188, 194, 204)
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


def write_glb(clip: Interaction, path: Path, document: Gltf, tracks: Tracks, scenery: Sequence["Part"] = ()) -> None:
    """Add the objects and the parts of a world to a body's scene, and make the clip its one animation."""
    for each in reversed(clip.by_object()):
        node = _add_object(document, each, (each.part if clip.others else "") or "Object")
        positions = each.object_position @ R_YUP_WORLD.T
        rotations = R_YUP_WORLD @ Rotation.from_quat(each.object_rotation).as_matrix() @ R_YUP_WORLD.T
        first = {"translation": positions[0].tolist(), "rotation": continuous_quaternions(rotations)[0].tolist()}
        document["nodes"][node].update(first)
        tracks = tracks | {(node, "translation"): positions, (node, "rotation"): rotations}
    if scenery:
        children = [
            document.add("nodes", _mesh_node(document, part.name, part.vertices, part.mesh.faces, WORLD_COLOR))
            for part in scenery
        ]
        document.roots.append(document.add("nodes", {"name": "World", "children": children}))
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
    contacts = np.any([clip.contacts, *(other.contacts for other in clip.others)], axis=0)
    extras = {"seed": str(clip.seed), "contacts": contacts.T.astype(int).tolist()}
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


def _add_object(document: Gltf, clip: Interaction, name: str) -> int:
    """Add a root node for the object, with its own materials if it has any, and return its index."""
    if clip.object_glb:
        node = {"name": name, "children": document.merge_scene(Gltf.parse(clip.object_glb))}
    else:
        node = _mesh_node(document, name, clip.object_vertices, clip.object_faces, OBJECT_COLOR)
    document.roots.append(document.add("nodes", node))
    return document.roots[-1]


def _mesh_node(
    document: Gltf, name: str, vertices: NDArray[np.floating], faces: NDArray[np.integer], color: tuple[int, ...]
) -> Json:
    """Add a mesh of one colour, from vertices with Z up, and give a node for it."""
    primitive = _primitive(
        document, {"POSITION": (vertices @ R_YUP_WORLD.T).astype(np.float32)}, faces, np.array(color)
    )
    return {"name": name, "mesh": document.add("meshes", {"name": name, "primitives": [primitive]})}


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
