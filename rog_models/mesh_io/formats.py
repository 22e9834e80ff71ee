"""The table of file formats, and reading a file of any of them.

trimesh decodes glTF's meshes, lxml parses XML, and earcut triangulates. The other parsing is done here, because the
libraries lose geometry in silence. trimesh fills concave polygons, and with pycollada drops a node whose material is
faulty. assimp-py 1.1 drops a part whose geometry is missing, refuses COLLADA's holes and lines, flattens survey
coordinates to float32, and crashed the process on 10 of 100 PLY files with one changed byte.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from rog_models.errors import MeshError
from rog_models.mesh_io.collada import read_collada
from rog_models.mesh_io.folder import Folder, read_bytes
from rog_models.mesh_io.gltf import read_gltf
from rog_models.mesh_io.materials import decode_textures
from rog_models.mesh_io.obj import read_obj
from rog_models.mesh_io.off import read_off
from rog_models.mesh_io.ply import read_ply
from rog_models.mesh_io.scene import MeshScene
from rog_models.mesh_io.stl import read_stl
from rog_models.mesh_io.threemf import read_3mf


@dataclass(frozen=True)
class Format:
    read: Callable[[bytes, Folder], MeshScene]
    units: str  # Of a file that does not state them.
    up_axes: tuple[str, ...]  # Those that are usual for a file that does not state its own, the most usual first.
    read_nodes: Callable[[bytes, Folder], MeshScene] | None = None  # If `read` does not keep its named nodes apart.


FORMATS = {
    "obj": Format(read_obj, "m", ("y", "z"), partial(read_obj, by_node=True)),
    "stl": Format(read_stl, "m", ("z",)),
    "ply": Format(read_ply, "m", ("z",)),
    "off": Format(read_off, "m", ("z",)),
    "glb": Format(read_gltf, "m", ("y",)),
    "gltf": Format(read_gltf, "m", ("y",)),
    "dae": Format(read_collada, "m", ("y",)),
    "3mf": Format(read_3mf, "mm", ("z",)),
}


def read_file(path: Path, by_node: bool = False) -> tuple[MeshScene, Format]:
    """The content of a mesh file, and the format that its extension names.

    With `by_node`, each part is of one named node, and its appearance is not to be used.
    """
    try:
        return _read(path.expanduser(), by_node)
    except OSError as error:
        raise MeshError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MeshError as error:
        raise MeshError(f"Cannot read {path}: {error}") from error
    except Exception as error:  # The parsers raise whatever the damage happens to lead to.
        raise MeshError(
            f"Cannot read {path}: it is damaged, cut short or not of the format that its name says "
            f"({type(error).__name__}: {str(error)[:200]}). Export it again."
        ) from error


def _read(path: Path, by_node: bool) -> tuple[MeshScene, Format]:
    extension = path.suffix.lower().removeprefix(".")
    if path.is_file() and extension not in FORMATS:
        raise MeshError(f"its extension is not one of {', '.join(FORMATS)}. Export it as one of those.")
    data, folder = read_bytes(path), Folder(path)
    with np.errstate(all="ignore"):  # Numbers that are not finite get their own message.
        scene = ((by_node and FORMATS[extension].read_nodes) or FORMATS[extension].read)(data, folder)
    if not by_node:
        decode_textures(scene.parts, folder)
    return scene, FORMATS[extension]
