"""From a mesh file or a trimesh object to an `ObjectMesh`."""

import os
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rog_models.errors import MeshError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up, metres_per_unit, upright_rotation
from rog_models.geometry.mesh import ObjectMesh, build_mesh, check_triangle_count

if TYPE_CHECKING:
    from trimesh import Scene, Trimesh

MAX_PARTS = 20_000

Part = tuple["Trimesh", NDArray[np.float64]]  # A mesh, and where the scene puts it (4, 4).


def load_mesh(
    source: "StrPath | Trimesh | Scene | ObjectMesh", *, units: Units | None = None, up: Up | None = None
) -> ObjectMesh:
    """Read and check an object. `units` and `up` override what the source states or its format implies."""
    if isinstance(source, ObjectMesh):
        _check_same_options(source, units, up)
        return source
    scene, own_units, own_up = _opened(source)
    parts = _parts(scene)
    mesh = build_mesh(
        *_joined(parts), own_units if units is None else units, own_up if up is None else up, up is not None
    )
    if any(part.visual is not None and part.visual.defined for part, _ in parts):
        return replace(mesh, glb=_as_glb(parts, mesh))
    return mesh


def _check_same_options(mesh: ObjectMesh, units: Units | None, up: Up | None) -> None:
    if (units is not None and metres_per_unit(units)[1] != mesh.units) or (
        up is not None and upright_rotation(up)[1] != mesh.up
    ):
        raise MeshError(
            f"This ObjectMesh was already read with units='{mesh.units}' and up='{mesh.up}'. "
            "To change them, load its source again."
        )


def _opened(source: Any) -> tuple["Scene", Units, Up]:
    import trimesh

    from rog_models.geometry.formats import read_file

    if isinstance(source, str | os.PathLike):
        return read_file(Path(source))
    if not isinstance(source, trimesh.parent.Geometry):
        raise MeshError(f"The mesh is a {type(source).__name__}. Give a path, a Trimesh, a Scene or an ObjectMesh.")
    scene = source if isinstance(source, trimesh.Scene) else trimesh.Scene(source)
    stated = {metres_per_unit(part.units)[1] for part in (source, *scene.geometry.values()) if part.units}
    if len(stated) > 1:
        raise MeshError(f"The scene's parts are in different units ({', '.join(sorted(stated))}). Convert them to one.")
    return scene, stated.pop() if stated else "m", "z"


def _parts(scene: "Scene") -> list[Part]:
    """Every placed copy of a surface. Points and lines beside them, such as a drawing's edges, are left out."""
    nodes = scene.graph.nodes_geometry
    if len(nodes) > MAX_PARTS:
        raise MeshError(f"The mesh has {len(nodes):,} parts and the limit is {MAX_PARTS:,}. Join them.")
    placed: list[Any] = [(scene.geometry.get(name), matrix) for matrix, name in map(scene.graph.get, nodes)]
    parts = [(part, matrix) for part, matrix in placed if len(getattr(part, "faces", ()))]
    if not parts and any(len(getattr(part, "vertices", ())) for part, _ in placed):
        raise MeshError(
            "The mesh has only points or lines, and no triangles. "
            "Build a surface from them first or, if the file was cut short, copy it again."
        )
    if not parts:
        raise MeshError("The mesh is empty: it holds no triangles. If it is a file, it may be damaged or misnamed.")
    check_triangle_count(sum(len(part.faces) for part, _ in parts))
    return parts


def _joined(parts: list[Part]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    vertices, faces, count = [], [], 0
    for part, matrix in parts:
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise MeshError("The mesh is damaged: a triangle names a vertex that it lacks. Export it again.")
        with np.errstate(invalid="ignore"):  # Vertices that are not finite get their own message.
            vertices.append(np.asarray(part.vertices) @ matrix[:3, :3].T + matrix[:3, 3])
            mirrored = np.linalg.det(matrix[:3, :3]) < 0
        faces.append(np.asarray(part.faces)[:, :: -1 if mirrored else 1] + count)
        count += len(part.vertices)
    return np.concatenate(vertices), np.concatenate(faces)


def _as_glb(parts: list[Part], mesh: ObjectMesh) -> bytes:
    """Transforms are baked in, because nested ones can shear, which a glTF node may not."""
    import trimesh

    T_mesh_file, T_gltf_mesh = np.eye(4), np.eye(4)
    T_mesh_file[:3] = np.c_[metres_per_unit(mesh.units)[0] * upright_rotation(mesh.up)[0], np.negative(mesh.shift)]
    T_gltf_mesh[:3, :3] = upright_rotation("y")[0].T
    scene = trimesh.Scene()
    for number, (part, matrix) in enumerate(parts):
        if isinstance(part, trimesh.primitives.Primitive):
            part = trimesh.Trimesh(part.vertices, part.faces, visual=copy(part.visual), process=False)
        baked = part.copy(include_cache=True)  # The cache holds the file's own normals.
        baked.remove_unreferenced_vertices()
        baked.apply_transform(T_gltf_mesh @ T_mesh_file @ matrix)
        baked.metadata.clear()
        scene.add_geometry(baked, geom_name=f"part{number}")
    return trimesh.exchange.gltf.export_glb(scene)
