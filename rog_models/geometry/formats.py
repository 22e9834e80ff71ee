"""What each file format states about its units and axis, and what trimesh lets pass in a damaged file."""

import io
from pathlib import Path

import trimesh

from rog_models.errors import MeshError

MAX_FILE_BYTES = 1 << 30
UP_AXES = {"obj": "y", "stl": "z", "ply": "z", "off": "z", "glb": "y", "gltf": "y", "dae": "y", "3mf": "z"}


def read_file(path: Path) -> tuple[trimesh.Scene, str, str]:
    """The scene, its units and its up axis."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in UP_AXES:
        raise MeshError(f"{path} is not a mesh file. Use one of: {', '.join(UP_AXES)}.")
    try:
        resolver = trimesh.resolvers.FilePathResolver(str(path))
        scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), file_type=kind, resolver=resolver, process=False)
    except Exception as error:
        raise MeshError(f"Cannot read {path}: {error}") from error
    return scene, scene.units or "m", UP_AXES[kind]
