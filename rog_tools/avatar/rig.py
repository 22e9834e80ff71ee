"""A glTF's nodes as a tree that can be posed, and its skin in a pose."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.errors import InputError
from rog_tools.formats.gltf import Gltf, Json

MAX_VERTICES = 10_000_000

Array = NDArray[np.float64]


@dataclass
class Rig:
    """A pose of a document's nodes, which are known by their indices."""

    parents: dict[int, int]  # The scene's nodes, parents first; -1 above a root.
    world: Array  # (nodes, 4, 4): from each node's frame to the world

    @classmethod
    def of(cls, document: Gltf) -> "Rig":
        """The pose that the file's nodes hold."""
        rig = cls({}, np.tile(np.eye(4), (len(document["nodes"]), 1, 1)))
        queue = [(root, -1) for root in document.roots]
        for node, parent in queue:
            if node in rig.parents:
                raise InputError(f"node {node} has more than one parent.")
            rig.parents[node] = parent
            rig.world[node] = (rig.world[parent] if parent >= 0 else np.eye(4)) @ local_matrix(document["nodes"][node])
            queue += [(child, node) for child in document["nodes"][node].get("children", [])]
        return rig

    def position(self, node: int) -> Array:
        return self.world[node, :3, 3].copy()

    def rotation(self, node: int) -> Array:
        return rotation_of(self.world[node])

    def ancestors(self, node: int) -> Iterator[int]:
        """The nodes above one, its parent first."""
        while (node := self.parents[node]) >= 0:
            yield node

    def subtree(self, root: int) -> list[int]:
        """A node and all below it."""
        inside = {root}
        for node, parent in self.parents.items():
            if parent in inside:
                inside.add(node)
        return sorted(inside)

    def turn(self, node: int, rotation: Array) -> None:
        """Turn a node and all below it about its own position, by a rotation in the world."""
        change = affine(rotation, self.position(node) - rotation @ self.position(node))
        below = self.subtree(node)
        self.world[below] = change @ self.world[below]

    def skin(self, document: Gltf) -> tuple[Array, NDArray[np.int64]]:
        """All (V, 3) vertices in the world, skinned in this pose, and for each the node with the largest weight."""
        meshes = [(index, document["nodes"][index]) for index in self.parents if "mesh" in document["nodes"][index]]
        if not meshes:
            raise InputError("it has no mesh. Export it with its skin.")
        # The primitives of one mesh often share their vertices.
        placed = {
            (index, each["attributes"]["POSITION"]): each["attributes"]
            for index, node in meshes
            for each in document["meshes"][node["mesh"]]["primitives"]
        }
        if (count := sum(document["accessors"][positions]["count"] for _, positions in placed)) > MAX_VERTICES:
            raise InputError(f"it has {count:,} vertices and the limit is {MAX_VERTICES:,}.")
        parts = [self._placed(document, index, attributes) for (index, _), attributes in placed.items()]
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def _placed(self, document: Gltf, node: int, attributes: Json) -> tuple[Array, NDArray[np.int64]]:
        points = np.pad(document.array(attributes["POSITION"]), ((0, 0), (0, 1)), constant_values=1)
        if "skin" not in document["nodes"][node] or "JOINTS_0" not in attributes:
            return points @ self.world[node, :3].T, np.full(len(points), node)
        skin = document["skins"][document["nodes"][node]["skin"]]
        matrices = self.world[skin["joints"], :3] @ inverse_binds(document, skin)
        joints, weights = (
            np.hstack([document.array(attributes[name]) for name in sorted(attributes) if name.startswith(prefix)])
            for prefix in ("JOINTS_", "WEIGHTS_")
        )
        moved = np.zeros((len(points), 3))
        for joint, weight in zip(joints.T, weights.T, strict=True):
            moved += weight[:, None] * np.einsum("vij,vj->vi", matrices[joint], points)
        return moved, np.array(skin["joints"])[joints[np.arange(len(points)), weights.argmax(axis=1)]]


def inverse_binds(document: Gltf, skin: Json) -> Array:
    """(joints, 4, 4): from the frame of a skin's vertices to that of each of its joints."""
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
    columns = document.array(skin["inverseBindMatrices"])[: len(skin["joints"])]
    return columns.astype(float).reshape(-1, 4, 4).swapaxes(1, 2)


def rotation_of(matrix: Array) -> Array:
    """The (3, 3) rotation of a (4, 4) transform, without its scale."""
    return matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)


def affine(linear: Array, shift: Array | float = 0) -> Array:
    """The (4, 4) transform that applies a (3, 3) matrix and then a shift."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, shift
    return matrix


def local_matrix(node: Json) -> Array:
    """The (4, 4) transform from a node's frame to its parent's."""
    if "matrix" in node:
        return np.array(node["matrix"], dtype=float).reshape(4, 4).T
    rotation = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
    return affine(rotation * node.get("scale", 1), node.get("translation", 0))
