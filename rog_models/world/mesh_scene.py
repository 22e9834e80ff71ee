"""A world from a mesh file, whose nodes become its parts."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from trimesh import Scene, Trimesh

from rog_models.errors import WorldError
from rog_models.files import StrPath, written_whole
from rog_models.geometry.coarse import merged
from rog_models.geometry.frames import Units, Up, metres_per_unit, upright_rotation
from rog_models.geometry.mesh import MAX_SIZE, ObjectMesh
from rog_models.geometry.reading import from_trimesh
from rog_models.mesh_io.formats import read_file
from rog_models.mesh_io.scene import MeshScene, SceneNode
from rog_models.world.part import Part

HEIGHTS = 0.05, 60.0  # Metres. A world that is lower or taller was read in the wrong units.
LEAST_FURNITURE = 0.25  # Metres along X and Y. What is narrower is a leg or a panel of something else.
ON_ONE_LEVEL = 0.05  # Metres.


class _Piece(NamedTuple):
    """One mesh of the file, in the world."""

    vertices: NDArray[np.float64]
    faces: NDArray[np.int64]
    nodes: list[SceneNode]  # From the root to its own.
    bounds: NDArray[np.float64]


def read_mesh_scene(path: Path, units: Units | None, up: Up | None) -> list[Part]:
    """A node is one part, unless it is too large to carry or has several pieces of furniture as its children."""
    scene, file_format = read_file(path, by_node=True)
    meshes = [MeshScene([part]).joined() for part in scene.parts]
    size = np.ptp(np.concatenate([vertices for vertices, _ in meshes]), axis=0)
    flattest = min(file_format.up_axes, key=lambda axis: size["xyz".index(axis)])  # Rooms are wider than high.
    scale, units = metres_per_unit(scene.units or file_format.units if units is None else units)
    M_world_file = scale * upright_rotation(scene.up or flattest if up is None else up)[0]
    if not HEIGHTS[0] < (height := abs(M_world_file @ size)[2]) < HEIGHTS[1]:
        raise WorldError(f"Read in units of {units}, {path} is {height:.4g} m high. Give its units, such as 'cm'.")
    pieces = []
    for part, (vertices, faces) in zip(scene.parts, meshes, strict=True):
        points = vertices @ M_world_file.T
        pieces.append(_Piece(points, faces, part.node.lineage, np.stack([points.min(axis=0), points.max(axis=0)])))
    return list(_parts(pieces, path.stem))


def write_mesh_scene(parts: Sequence[Part], path: StrPath) -> None:
    if Path(path).suffix.lower() != ".glb" or not parts:
        raise WorldError(f"Cannot write {path}: a world is saved as a .glb, and must have a part.")
    scene = Scene()
    for part in parts:
        scene.add_geometry(
            Trimesh(part.vertices @ upright_rotation("y")[0], part.mesh.faces, process=False), part.name, part.name
        )
    with written_whole(path) as draft:
        scene.export(draft, "glb")


def whole_mesh(name: str, source: Any) -> ObjectMesh:
    """A path, a trimesh object or an `ObjectMesh` as one mesh of any size, in metres with Z up."""
    if isinstance(source, ObjectMesh):
        return source
    if isinstance(source, str | os.PathLike):
        scene, file_format = read_file(Path(source), by_node=True)
        units, axes = file_format.units, file_format.up_axes
    else:
        scene, units, axes = from_trimesh(source), "m", ("z",)
    vertices, faces = scene.joined()
    up = scene.up or min(axes, key=lambda axis: round(abs(vertices[:, "xyz".index(axis)].min()), 2))  # It rests on 0.
    part = Part.of(name, vertices @ (metres_per_unit(scene.units or units)[0] * upright_rotation(up)[0].T), faces)
    return ObjectMesh(part.vertices.astype(np.float32), part.mesh.faces)


def _parts(pieces: list[_Piece], file_name: str) -> Iterator[Part]:
    pending = [(pieces, 0, file_name)]  # The pieces under one node, its depth, and its name.
    while pending:
        group, depth, name = pending.pop()
        children = defaultdict(list)
        for piece in group:
            children[piece.nodes[depth] if depth < len(piece.nodes) else None].append(piece)
        if list(children) == [None] or (depth and _is_one_thing(list(children.values()))):
            yield Part.of(name, *merged(group))
        else:
            pending += [(own, depth + 1, (node and node.name) or name) for node, own in reversed(children.items())]


def _is_one_thing(children: list[list[_Piece]]) -> bool:
    corners = [np.concatenate([piece.bounds for piece in pieces]) for pieces in children]
    low, high = np.stack([each.min(axis=0) for each in corners]), np.stack([each.max(axis=0) for each in corners])
    is_furniture = ((high - low).min(axis=1) > LEAST_FURNITURE) & (low[:, 2] < low[:, 2].min() + ON_ONE_LEVEL)
    return bool((high.max(axis=0) - low.min(axis=0)).max() <= MAX_SIZE and is_furniture.sum() < 2)
