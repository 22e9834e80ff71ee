"""From a mesh file or a trimesh object to an `ObjectMesh`."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rog_models.errors import MeshError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up, metres_per_unit, upright_rotation
from rog_models.geometry.mesh import ObjectMesh, build_mesh
from rog_models.geometry.standing import UpEvidence

if TYPE_CHECKING:
    from trimesh import Scene, Trimesh

    from rog_models.mesh_io.scene import MeshScene


def load_mesh(
    source: "StrPath | Trimesh | Scene | ObjectMesh", *, units: Units | None = None, up: Up | None = None
) -> ObjectMesh:
    """Read and check an object. `units` and `up` override what the source states or its format implies."""
    if isinstance(source, ObjectMesh):
        _check_same_options(source, units, up)
        return source
    if isinstance(source, str | os.PathLike):
        from rog_models.mesh_io.formats import read_file  # This imports trimesh, which arrays do not need.

        scene, file_format = read_file(Path(source))
        usual_units, usual_axes = file_format.units, file_format.up_axes
    else:
        scene, usual_units, usual_axes = from_trimesh(source), "m", ("z",)
    own_units = scene.units or usual_units
    mesh = build_mesh(*scene.joined(), own_units if units is None else units, UpEvidence(up, scene.up, usual_axes))
    return replace(mesh, glb=_appearance(scene, mesh))


def _check_same_options(mesh: ObjectMesh, units: Units | None, up: Up | None) -> None:
    if (units is not None and metres_per_unit(units)[1] != mesh.units) or (
        up is not None and upright_rotation(up)[1] != mesh.up
    ):
        raise MeshError(
            f"This ObjectMesh was already read with units='{mesh.units}' and up='{mesh.up}'. "
            "To change them, load its source again."
        )


def from_trimesh(source: Any) -> "MeshScene":
    import trimesh

    from rog_models.mesh_io.scene import MeshScene, parts_of

    if not isinstance(source, trimesh.parent.Geometry):
        raise MeshError(f"The mesh is a {type(source).__name__}. Give a path, a Trimesh, a Scene or an ObjectMesh.")
    scene = source if isinstance(source, trimesh.Scene) else trimesh.Scene(source)
    stated = {metres_per_unit(part.units)[1] for part in (source, *scene.geometry.values()) if part.units}
    if len(stated) > 1:
        raise MeshError(f"The scene's parts are in different units ({', '.join(sorted(stated))}). Convert them to one.")
    return MeshScene(parts_of(scene), next(iter(stated), None))


def _appearance(scene: "MeshScene", mesh: ObjectMesh) -> bytes:
    """The value of `ObjectMesh.glb`."""
    from rog_models.mesh_io.materials import appearance_glb

    T_mesh_file, T_gltf_mesh = np.eye(4), np.eye(4)
    T_mesh_file[:3] = np.c_[metres_per_unit(mesh.units)[0] * upright_rotation(mesh.up)[0], np.negative(mesh.shift)]
    T_gltf_mesh[:3, :3] = upright_rotation("y")[0].T
    try:
        with np.errstate(all="ignore"):
            return appearance_glb(scene.parts, T_gltf_mesh @ T_mesh_file)
    except Exception as error:  # trimesh checks a material, normals and UVs only when it writes them.
        logging.getLogger(__name__).warning("The mesh's materials are damaged, and are left out (%.200s).", error)
        return b""
