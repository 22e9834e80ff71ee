"""What every reader returns: named triangle meshes, placed in the file's own frame and units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from trimesh import Scene, Trimesh

from rog_models.errors import MeshError
from rog_models.mesh_io.limits import MAX_NODES, MAX_PARTS, MAX_VERTICES, check_limit, check_triangle_count

Node = TypeVar("Node")
Transform = NDArray[np.float64]  # (4, 4), affine.

_MAX_DEPTH = 2000  # Of a scene graph. A cycle soon reaches it.


@dataclass(frozen=True, eq=False)
class SceneNode:
    """One instance of a node of a scene graph."""

    name: str = ""
    parent: "SceneNode | None" = None

    @property
    def lineage(self) -> list["SceneNode"]:
        """From the root down to this one."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes[::-1]


@dataclass(frozen=True, eq=False)
class Part:
    """One instance of a triangle mesh with one material. Instances share their `mesh`."""

    mesh: Trimesh
    T_file_part: Transform
    node: SceneNode = SceneNode()  # In formats that have none, all parts share this one.


@dataclass(frozen=True, eq=False)
class MeshScene:
    """At least one part, within the limits of size. Neither `units` nor `up` has been applied to the parts."""

    parts: list[Part]
    units: str | None = None  # A name or the metres in one unit; None if the file does not state it.
    up: str | None = None  # "x", "y" or "z"; None if the file does not state it.

    def __post_init__(self) -> None:
        if not self.parts:
            raise MeshError(
                "The mesh is empty, or has only points or lines: it holds no triangles. "
                "Build a surface first or, if the file is damaged or cut short, copy it again."
            )
        check_limit(len(self.parts), MAX_PARTS, "parts")
        check_triangle_count(sum(len(part.mesh.faces) for part in self.parts))
        check_limit(sum(len(part.mesh.vertices) for part in self.parts), MAX_VERTICES, "vertices")
        for part in self.parts:
            check_indices(part.mesh.faces, len(part.mesh.vertices))

    def joined(self) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The (V, 3) vertices and (F, 3) triangles of all parts, in the file's frame. Mirrored parts are rewound."""
        vertices, faces, count = [], [], 0
        for part in self.parts:
            linear, translation = part.T_file_part[:3, :3], part.T_file_part[:3, 3]
            with np.errstate(all="ignore"):  # The caller reports vertices that are not finite.
                vertices.append(np.asarray(part.mesh.vertices) @ linear.T + translation)
                is_mirrored = np.linalg.det(linear) < 0
            faces.append(np.asarray(part.mesh.faces)[:, :: -1 if is_mirrored else 1] + count)
            count += len(part.mesh.vertices)
        return np.concatenate(vertices), np.concatenate(faces)


def check_indices(indices: NDArray[np.integer], vertex_count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < vertex_count:
        raise MeshError("One of the mesh's parts is damaged: a face names a vertex that it lacks. Export it again.")


def placed(meshes: Sequence[Trimesh]) -> list[Part]:
    """Parts for meshes that are in the file's frame already."""
    return [Part(mesh, np.eye(4)) for mesh in meshes if len(mesh.faces)]


def parts_of(scene: Scene) -> list[Part]:
    """The surfaces of a trimesh scene, without its points and lines."""
    nodes = scene.graph.nodes_geometry
    check_limit(len(nodes), MAX_PARTS, "parts")
    found: list[Any] = [(node, *scene.graph.get(node)) for node in nodes]
    parts: list[Any] = [
        (scene.geometry.get(geometry), matrix, SceneNode(str(node))) for node, matrix, geometry in found
    ]
    return [Part(*part) for part in parts if len(getattr(part[0], "faces", ()))]


def walk(
    roots: Sequence[Node],
    children_of: Callable[[Node], Sequence[Node]],
    T_parent_node: Callable[[Node], Transform],
    name_of: Callable[[Node], str],
) -> Iterator[tuple[Node, Transform, SceneNode]]:
    """Each instance of a scene graph's nodes, depth first, with the transform from its frame to the file's."""
    pending: list[tuple[Node, Transform, SceneNode | None, int]] = [
        (root, np.eye(4), None, 0) for root in reversed(roots)
    ]
    count = len(roots)
    while pending:
        node, T_file_parent, parent, depth = pending.pop()
        if depth > _MAX_DEPTH:
            raise MeshError("it is damaged: one of its nodes contains itself. Export it again.")
        T_file_node, children = T_file_parent @ T_parent_node(node), children_of(node)
        check_limit(count := count + len(children), MAX_NODES, "nodes or more")
        yield node, T_file_node, (instance := SceneNode(name_of(node), parent))
        pending += [(child, T_file_node, instance, depth + 1) for child in reversed(children)]
