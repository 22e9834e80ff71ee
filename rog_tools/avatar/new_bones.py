"""Gives a rig a bone that it lacks, such as a hand or a foot, by dividing the skin of the bone before it."""

from typing import NamedTuple

import numpy as np

from rog_tools.avatar.rig import Array, Rig, affine, transformed
from rog_tools.avatar.skin import add_joint, influences, inverse_binds, posed_attribute, primitives, strongest
from rog_tools.formats.gltf import VERTEX_DATA, Gltf, Json

_BLEND = 0.15  # On either side of the new joint, as a share of the bone before it, where the skin follows both.


class NewBone(NamedTuple):
    """In the file's world, in the bind pose."""

    name: str
    parent: str
    place: Array
    direction: Array  # The way that the limb runs there, and about as long as the bone before it.

    def share(self, points: Array) -> Array:
        """How much of their weight on the parent (..., 3) points give to the new bone."""
        along = (points - self.place) @ self.direction / (self.direction @ self.direction)
        return np.clip(0.5 + along / (2 * _BLEND), 0, 1)


def add_bone(document: Gltf, rig: Rig, parent: int, bone: NewBone) -> int:
    """Add its node below `parent`, weight the skin to it, and return it. `rig` is the bind pose before that."""
    local = affine(np.eye(3), transformed(np.linalg.inv(rig.world[parent]), bone.place))
    new = document.add("nodes", {"name": bone.name, "translation": local[:3, 3].tolist()})
    document["nodes"][parent].setdefault("children", []).append(new)
    rewritten: dict[tuple[int, ...], dict[str, int]] = {}  # Primitives often share their vertices.
    for node, primitive in primitives(document, rig):
        index, attributes = document["nodes"][node].get("skin"), primitive["attributes"]
        if (
            index is None
            or "JOINTS_0" not in attributes
            or parent not in (joints := document["skins"][index]["joints"])
        ):
            continue
        if (key := (index, attributes["POSITION"], attributes["JOINTS_0"])) not in rewritten:
            share = bone.share(posed_attribute(document, rig, node, primitive, "POSITION"))[:, None]
            slots, weights = influences(document, primitive)
            given = np.where(slots == joints.index(parent), weights * share, 0)
            slots, weights = strongest(
                np.c_[slots, np.full(len(slots), len(joints))], np.c_[weights - given, given.sum(axis=1)]
            )
            arrays: Json = {"JOINTS_0": slots.astype(np.uint16), "WEIGHTS_0": weights}
            rewritten[key] = {name: document.add_array(values, VERTEX_DATA) for name, values in arrays.items()}
        kept = {name: value for name, value in attributes.items() if not name.startswith(("JOINTS_", "WEIGHTS_"))}
        primitive["attributes"] = kept | rewritten[key]
    for skin in (skin for skin in document["skins"] if parent in skin["joints"]):
        above = inverse_binds(document, skin)[skin["joints"].index(parent)]
        add_joint(document, skin, new, np.linalg.solve(local, above))
    return new
