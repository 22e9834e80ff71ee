"""A glTF's nodes as a tree that can be posed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.errors import InputError
from rog_tools.formats.gltf import Gltf, Json

Array = NDArray[np.floating]


@dataclass
class Rig:
    """A pose of a document's nodes, which are known by their indices."""

    parents: dict[int, int]  # The scene's nodes, parents first; -1 above a root.
    world: Array  # (nodes, 4, 4): from each node's frame to the world

    @classmethod
    def of(cls, document: Gltf, held: Mapping[int, Array] | None = None) -> "Rig":
        """The pose that the file's nodes hold, but for those that are `held` at other (4, 4) local transforms."""
        rig = cls({}, np.tile(np.eye(4), (len(document["nodes"]), 1, 1)))
        queue = [(root, -1) for root in document.roots]
        for node, parent in queue:
            if node in rig.parents:
                raise InputError(f"node {node} has more than one parent.")
            rig.parents[node] = parent
            local = held[node] if held and node in held else local_matrix(document["nodes"][node])
            rig.world[node] = rig.above(node) @ local
            queue += [(child, node) for child in document["nodes"][node].get("children", [])]
        return rig

    def above(self, node: int) -> Array:
        """From the frame of a node's parent to the world."""
        return self.world[self.parents[node]] if self.parents[node] >= 0 else np.eye(4)

    def position(self, node: int) -> Array:
        return self.world[node, :3, 3].copy()

    def rotation(self, node: int) -> Array:
        return rotation_of(self.world[node])

    def ancestors(self, node: int) -> Iterator[int]:
        """The nodes above one, its parent first."""
        while (node := self.parents[node]) >= 0:
            yield node

    def subtree(self, root: int) -> list[int]:
        """A node and all below it, parents first."""
        inside = {root: None}
        for node, parent in self.parents.items():
            if parent in inside:
                inside[node] = None
        return list(inside)

    def turn(self, node: int, rotation: Array) -> None:
        """Turn a node and all below it about its own position, by a rotation in the world."""
        change = affine(rotation, self.position(node) - rotation @ self.position(node))
        below = self.subtree(node)
        self.world[below] = change @ self.world[below]

    def aim(self, node: int, point: Array, direction: Array) -> None:
        """Turn a node by the least that puts a point, which moves with it, in a direction from it."""
        self.turn(node, Rotation.align_vectors(direction, point - self.position(node))[0].as_matrix())

    def moved(self, transform: Array) -> "Rig":
        """A copy, with a (4, 4) transform applied in the world."""
        return Rig(self.parents, transform @ self.world)

    def relinked(self, links: Mapping[int, int]) -> "Rig":
        """The same pose, in a tree in which some nodes have other parents."""
        children: dict[int, list[int]] = {}
        for node, parent in (self.parents | dict(links)).items():
            children.setdefault(parent, []).append(node)
        queue = [(-1, -1)]
        for node, _ in queue:
            queue += [(child, node) for child in children.get(node, ())]
        if len(queue) <= len(self.parents):
            raise InputError("its bones do not hang together as a person's do. Name the wrong ones in a bone map.")
        return Rig(dict(queue[1:]), self.world)

    def path(self, top: int, end: int) -> list[int]:
        """The nodes that lead from below `top` down to `end`."""
        return list(takewhile(lambda node: node != top, (end, *self.ancestors(end))))[::-1]

    def fork(self, first: int, second: int) -> int:
        """The lowest node that has both in its subtree, or -1."""
        above = {first, *self.ancestors(first)}
        return next((node for node in (second, *self.ancestors(second)) if node in above), -1)


def scale_of(matrix: Array) -> Array:
    """The (..., 3) scale of (..., 4, 4) transforms. That of one which mirrors is negative."""
    linear = matrix[..., :3, :3]
    return np.linalg.norm(linear, axis=-2) * np.where(np.linalg.det(linear) < 0, -1, 1)[..., None]


def rotation_of(matrix: Array) -> Array:
    """The (..., 3, 3) rotations of (..., 4, 4) transforms, without their scale."""
    return matrix[..., :3, :3] / scale_of(matrix)[..., None, :]


def affine(linear: Array, shift: Array | float = 0) -> Array:
    """The (..., 4, 4) transforms that apply (..., 3, 3) matrices and then a shift."""
    matrix = np.zeros((*np.shape(linear)[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, shift, 1
    return matrix


def rigid(matrix: Array) -> Array:
    """(..., 4, 4) transforms without their scale and shear."""
    return affine(Rotation.from_matrix(rotation_of(matrix)).as_matrix(), matrix[..., :3, 3])


def transformed(matrix: Array, points: Array) -> Array:
    """(..., 3) points after one (4, 4) transform."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def split_matrix(matrix: Array) -> Json:
    """A (4, 4) transform as a node's translation, rotation and scale."""
    rotation = Rotation.from_matrix(rotation_of(matrix)).as_quat()
    return {"translation": matrix[:3, 3].tolist(), "rotation": rotation.tolist(), "scale": scale_of(matrix).tolist()}


def local_matrix(node: Json) -> Array:
    """The (4, 4) transform from a node's frame to its parent's."""
    if "matrix" in node:
        return np.array(node["matrix"], dtype=float).reshape(4, 4).T
    rotation = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
    return affine(rotation * node.get("scale", 1), node.get("translation", 0))
