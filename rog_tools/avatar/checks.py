"""Which avatars can be used. Each message continues "Cannot use the avatar FILE: "."""

import logging
from pathlib import Path

import numpy as np

from rog_models.body.skeleton import DEFAULT_HEIGHT, HEIGHT_RANGE, PARENTS, checked_offsets, odd_proportion
from rog_models.errors import InputError
from rog_models.interaction import Floats
from rog_tools.avatar.names import VRM_FINGERS, VRM_JOINTS
from rog_tools.avatar.rig import Array, Rig
from rog_tools.formats.compression import decompress
from rog_tools.formats.gltf import MAX_FILE_BYTES, Gltf

MAX_NODES = 20_000
_MOST_UNEVEN = 1.1  # A bone's largest scale over its smallest.
_UNIT_SLIPS = 0.01, 0.001, 100.0  # What mends a file in centimetres, in millimetres, or converted twice.


class UnevenScaleError(InputError):
    """A bone would shear its skin when it turns."""


def read_avatar(path: Path) -> Gltf:
    """The document in a file, if its kind and size are supported."""
    if path.suffix.lower() not in (".glb", ".gltf", ".vrm"):
        raise InputError("its name must end in .glb, .gltf or .vrm. Blender converts FBX to these.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB.")
    document = Gltf.parse(path.read_bytes(), path.parent)
    if len(document["nodes"]) > MAX_NODES:
        raise InputError(f"it has {len(document['nodes']):,} nodes and the limit is {MAX_NODES:,}.")
    decompress(document)
    return document


def scale_to_height(by_skin: float, by_head_bone: float, height: float | None) -> float:
    """The factor that makes the skin `height` tall, or without a height makes it the size of a person.

    A hat alone does not make an avatar too tall to use as it is.
    """
    low, high = HEIGHT_RANGE
    if not by_skin > 0:
        raise InputError("its head is not above its feet.")
    if height is not None:
        if not low <= height <= high:
            raise InputError(f"height is {height:g} m. Give a height of {low} to {high} m to scale it.")
        return height / by_skin
    if any(low <= round(own, 3) <= high for own in (by_skin, by_head_bone)):
        return 1.0
    scale = next((each for each in _UNIT_SLIPS if low <= each * by_skin <= high), DEFAULT_HEIGHT / by_skin)
    message = "The avatar is %.3g m tall, so it is scaled to %.2f m. Give a height of %g to %g m for another size."
    logging.getLogger(__name__).warning(message, by_skin, scale * by_skin, low, high)
    return scale


def checked_proportions(joints: Array) -> Floats:
    """The (24, 3) joints as offsets from their parents, if the generator can move a body of those proportions."""
    offsets = joints - joints[[0, *PARENTS[1:]]]
    if oddity := odd_proportion(offsets):
        raise InputError(
            f"its proportions are too far from a person's: {VRM_JOINTS[oddity[0]]} is {oddity[1]}. If it looks like a "
            "person, one bone was taken for another: name it in a bone map."
        )
    return checked_offsets(offsets)


def check_bones(rig: Rig, bones: dict[str, int]) -> None:
    """Refuse bones that cannot be posed like our skeleton's."""
    names = {node: name for name, node in bones.items()}
    for name, node in bones.items():
        if names[node] != name:
            raise InputError(f"{name} and {names[node]} are the same node.")
        if node not in rig.parents:
            raise InputError(f"{name} is not in its scene.")
    for name, node in ((name, bones[name]) for name in (*VRM_JOINTS, *VRM_FINGERS) if name in bones):
        stretch = np.linalg.svd(rig.world[node, :3, :3], compute_uv=False)
        if np.linalg.det(rig.world[node]) <= 0:
            raise InputError(f"{name} is mirrored or has no size. Apply the scale before exporting.")
        if name not in VRM_FINGERS and stretch[0] > _MOST_UNEVEN * stretch[2]:
            raise UnevenScaleError(f"{name} is scaled unevenly. Apply the scale before exporting.")
