"""A glTF's vertices in a pose of its nodes, and which bones they follow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rog_models.errors import InputError
from rog_tools.avatar.rig import Array, Rig, transformed
from rog_tools.formats.gltf import Gltf, Json

MAX_VERTICES = 10_000_000
INFLUENCES = 4  # The bones that a vertex follows, at most. That is what engines draw.

Nodes = NDArray[np.int32]


@dataclass(frozen=True)
class Skin:
    points: Array  # (V, 3), in the world
    nodes: Nodes  # (V, 4): those that each vertex follows, by falling weight; -1 for scenery, which follows none
    weights: NDArray[np.float32]  # (V, 4)
    is_rigid: NDArray[np.bool_]  # (V,): of a mesh that hangs from a bone, such as a helmet or a sword

    @classmethod
    def of(cls, document: Gltf, rig: Rig) -> "Skin":
        """All the character's vertices. Meshes that follow no bone are left out."""
        # The primitives of one mesh often share their vertices.
        placed = {(node, each["attributes"]["POSITION"]): each for node, each in primitives(document, rig)}
        if not placed:
            raise InputError("it has no mesh. Export it with its skin.")
        if (count := sum(document["accessors"][positions]["count"] for _, positions in placed)) > MAX_VERTICES:
            raise InputError(f"it has {count:,} vertices and the limit is {MAX_VERTICES:,}.")
        parts = [vars(cls.of_primitive(document, rig, node, each)) for (node, _), each in placed.items()]
        whole = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if not (kept := (whole["nodes"][:, 0] >= 0) & (whole["weights"][:, 0] > 0)).any():
            raise InputError("no part of its mesh follows a bone. Export it with its skin.")
        if not np.isfinite(whole["points"][kept]).all():
            raise InputError("its skin holds numbers that are not finite.")
        return cls(**{name: values[kept] for name, values in whole.items()})

    @classmethod
    def of_primitive(cls, document: Gltf, rig: Rig, node: int, primitive: Json) -> "Skin":
        points = posed_attribute(document, rig, node, primitive, "POSITION")
        if is_skinned := _is_skinned(document, node, primitive):
            joints, weights = influences(document, primitive)
            nodes = np.array(document["skins"][document["nodes"][node]["skin"]]["joints"], np.int32)[joints]
        else:
            nodes = np.full((len(points), INFLUENCES), _bone_of(document, rig, node), np.int32)
            weights = np.tile(np.eye(INFLUENCES, dtype=np.float32)[0], (len(points), 1))
        return cls(points, nodes, weights, np.full(len(points), not is_skinned))

    @property
    def owners(self) -> Nodes:
        """(V,): the node that each vertex follows most."""
        return self.nodes[:, 0]

    @cached_property
    def by_owner(self) -> dict[int, Array]:
        """The (N, 3) vertices of each node that has any. What a skinned bone carries is not counted as its own."""
        kept = ~self.is_rigid | ~np.isin(self.owners, self.owners[~self.is_rigid])
        order = np.argsort(self.owners[kept], kind="stable")
        nodes, starts = np.unique(self.owners[kept][order], return_index=True)
        return dict(zip(nodes.tolist(), np.split(self.points[kept][order], starts[1:]), strict=True))

    def following(self, nodes: Iterable[int]) -> NDArray[np.bool_]:
        """(V,): the vertices of a part of the body. If any are skinned, that leaves out what the part carries."""
        own = np.isin(self.owners, list(nodes))
        return own & ~self.is_rigid if (own & ~self.is_rigid).any() else own

    def moved(self, transform: Array) -> "Skin":
        return Skin(transformed(transform, self.points), self.nodes, self.weights, self.is_rigid)


def primitives(document: Gltf, rig: Rig) -> Iterator[tuple[int, Json]]:
    """Each primitive in the scene, after its node."""
    for node in rig.parents:
        if (mesh := document["nodes"][node].get("mesh")) is not None:
            yield from ((node, each) for each in document["meshes"][mesh]["primitives"])


def posed_attribute(document: Gltf, rig: Rig, node: int, primitive: Json, name: str) -> Array:
    """A primitive's (V, 3) POSITION or NORMAL in the world. Normals are not of unit length."""
    given = document.array(primitive["attributes"][name]).astype(float)
    vectors = np.pad(given, ((0, 0), (0, 1)), constant_values=name == "POSITION")
    if not _is_skinned(document, node, primitive):
        return vectors @ rig.world[node, :3].T
    skin = document["skins"][document["nodes"][node]["skin"]]
    matrices, moved = rig.world[skin["joints"], :3] @ inverse_binds(document, skin), np.zeros_like(given)
    for joint, weight in zip(*(each.T for each in influences(document, primitive)), strict=True):
        moved += weight[:, None] * np.einsum("vij,vj->vi", matrices[joint], vectors)
    return moved


def influences(document: Gltf, primitive: Json) -> tuple[Nodes, NDArray[np.float32]]:
    """A skinned primitive's (V, 4) joints, as places in its skin's list, and their weights."""
    attributes = primitive["attributes"]
    joints, weights = (
        np.hstack([document.array(attributes[name]) for name in sorted(attributes) if name.startswith(prefix)])
        for prefix in ("JOINTS_", "WEIGHTS_")
    )
    return strongest(joints, weights)


def strongest(joints: NDArray[np.integer], weights: NDArray[np.floating]) -> tuple[Nodes, NDArray[np.float32]]:
    """Each vertex's four largest influences, the largest first, with weights that sum to 1."""
    order = np.argsort(-weights, axis=1, kind="stable")[:, :INFLUENCES]
    joints, weights = np.take_along_axis(joints, order, 1), np.take_along_axis(weights, order, 1)
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    return np.where(weights > 0, joints, 0).astype(np.int32), weights.astype(np.float32)


def inverse_binds(document: Gltf, skin: Json) -> Array:
    """(joints, 4, 4): from the frame of a skin's vertices to that of each of its joints."""
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
    columns = document.array(skin["inverseBindMatrices"])[: len(skin["joints"])]
    return columns.astype(float).reshape(-1, 4, 4).swapaxes(1, 2)


def add_joint(document: Gltf, skin: Json, node: int, inverse_bind: Array) -> None:
    """Make a node the last joint of a skin."""
    set_inverse_binds(document, skin, np.array([*inverse_binds(document, skin), inverse_bind]))
    skin["joints"] = [*skin["joints"], node]


def set_inverse_binds(document: Gltf, skin: Json, matrices: Array) -> None:
    columns = matrices.swapaxes(1, 2).astype(np.float32)
    columns[:, :, 3] = 0, 0, 0, 1
    skin["inverseBindMatrices"] = document.add_array(columns)


def _is_skinned(document: Gltf, node: int, primitive: Json) -> bool:
    return "skin" in document["nodes"][node] and "JOINTS_0" in primitive["attributes"]


def _bone_of(document: Gltf, rig: Rig, node: int) -> int:
    """The bone that a mesh with no skin hangs from. In a file with no skins at all, any node can be a bone."""
    if joints := {joint for skin in document["skins"] for joint in skin["joints"]}:
        return next((each for each in (node, *rig.ancestors(node)) if each in joints), -1)
    parent, nodes = rig.parents[node], document["nodes"]
    return parent if parent >= 0 and "children" not in nodes[node] and "mesh" not in nodes[parent] else node
