"""Which avatars can be used. Each message continues "Cannot use the avatar FILE: "."""

from pathlib import Path

import numpy as np

from rog_models.body.skeleton import (
    BONES,
    HEIGHT_RANGE,
    PARENTS,
    body_height,
    checked_offsets,
    default_offsets,
    rest_positions,
    scaled_to,
)
from rog_models.errors import InputError, SceneError
from rog_models.interaction import Floats
from rog_tools.avatar.names import FINGER_BONES, VRM_JOINTS
from rog_tools.avatar.rig import Array, Rig
from rog_tools.avatar.tpose import joint_nodes
from rog_tools.formats.gltf import MAX_FILE_BYTES, Gltf

MAX_NODES = 20_000
_MOST_UNEVEN = 1.002  # A bone's largest scale over its smallest.
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read_avatar(path: Path) -> Gltf:
    """The document in a file, if its kind, size and compression are supported."""
    if path.suffix.lower() not in (".glb", ".gltf", ".vrm"):
        raise InputError("its name must end in .glb, .gltf or .vrm. Blender converts FBX to these.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB.")
    document = Gltf.parse(path.read_bytes(), path.parent)
    if used := _COMPRESSIONS.intersection(document["extensionsUsed"]):
        raise InputError(f"it is compressed with {min(used)}. Export it without mesh compression.")
    if len(document["nodes"]) > MAX_NODES:
        raise InputError(f"it has {len(document['nodes']):,} nodes and the limit is {MAX_NODES:,}.")
    return document


def scale_to_height(by_skin: float, by_head_bone: float, height: float | None) -> float:
    """The factor that makes the skin `height` tall. A hat alone does not make an avatar too tall to use as it is."""
    low, high = HEIGHT_RANGE
    if height is None and not any(low <= round(own, 3) <= high for own in (by_skin, by_head_bone)):
        raise InputError(f"it is {by_skin:.3g} m tall. Give a height of {low} to {high} m to scale it.")
    if height is not None and not low <= height <= high:
        raise InputError(f"height is {height:g} m. Give a height of {low} to {high} m to scale it.")
    return 1.0 if height is None else height / by_skin


def checked_proportions(joints: Array) -> Floats:
    """The (24, 3) joints as offsets from their parents, if the generator can move a body of those proportions."""
    offsets = joints - joints[[0, *PARENTS[1:]]]
    try:
        return checked_offsets(offsets)
    except SceneError as error:
        usual = rest_positions(scaled_to(default_offsets(), body_height(offsets)))
        gaps = np.linalg.norm(rest_positions(offsets) - usual, axis=1)[:BONES]
        raise InputError(
            f"its proportions are too far from a person's: {VRM_JOINTS[gaps.argmax()]} is {gaps.max():.2f} m from "
            "its usual place. If it looks like a person, one bone was taken for another: name it in a bone map."
        ) from error


def check_tree(rig: Rig, bones: dict[str, int]) -> None:
    """Refuse the rigs that rotations alone cannot pose like our skeleton."""
    names = {node: name for name, node in bones.items()}
    for name, node in bones.items():
        if names[node] != name:
            raise InputError(f"{name} and {names[node]} are the same node.")
        if node not in rig.parents:
            raise InputError(f"{name} is not in its scene.")
        if name != "hips" and bones["hips"] not in rig.ancestors(node):
            raise InputError(f"{name} does not hang below hips. Export the bones that deform the mesh as one tree.")
    nodes = joint_nodes(bones)
    for name, node in ((name, bones[name]) for name in (*VRM_JOINTS, *FINGER_BONES) if name in bones):
        stretch = np.linalg.svd(rig.world[node, :3, :3], compute_uv=False)
        uneven = node in nodes.values() and stretch[0] > _MOST_UNEVEN * stretch[2]
        if uneven or np.linalg.det(rig.world[node]) <= 0:
            raise InputError(f"{name} is mirrored or scaled unevenly. Apply the scale before exporting.")
    for joint, node in nodes.items():
        above = next((each for each in rig.ancestors(node) if each in nodes.values()), None)
        if joint and nodes[PARENTS[joint]] not in (node, above):
            raise InputError(
                f"{names[node]} must hang below {names[nodes[PARENTS[joint]]]}, with no other bone between."
            )
