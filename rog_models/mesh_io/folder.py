"""The files that a mesh file may name, such as buffers, materials and textures."""

import logging
import re
from pathlib import Path
from urllib.parse import unquote

from rog_models.errors import MeshError
from rog_models.mesh_io.limits import MAX_FILE_BYTES, check_limit

_GAZEBO_MODEL_FILES = ("model.config", "model.sdf")
_GAZEBO_MODEL_DEPTH = 3  # How many folders above a mesh its model's folder may be.


class Folder:
    """Opens only what lies in or below the root: the mesh's folder, or that of the Gazebo model that holds it."""

    def __init__(self, mesh_path: Path) -> None:
        self._mesh_name = mesh_path.name
        self._folder = mesh_path.parent.resolve()
        above = (self._folder, *self._folder.parents[:_GAZEBO_MODEL_DEPTH])
        models = (folder for folder in above if any((folder / name).is_file() for name in _GAZEBO_MODEL_FILES))
        self._root = next(models, self._folder)
        self._bytes_read = 0

    def get(self, name: str) -> bytes | None:
        """The content of the named file, or None with a warning if it is missing or outside the root."""
        for candidate in self._candidates(name.strip()):
            try:
                if (path := candidate.resolve()).is_relative_to(self._root):
                    data = read_bytes(path)
                    break
            except (OSError, ValueError, RuntimeError):  # The last is a loop of links.
                continue
        else:
            self.warn(f"names {name[:200]!r}, which is not in its folder")
            return None
        self._bytes_read += len(data)
        check_limit(self._bytes_read, MAX_FILE_BYTES, "bytes in other files")
        return data

    def warn(self, problem: str) -> None:
        logging.getLogger(__name__).warning("%s %s.", self._mesh_name, problem)

    def _candidates(self, name: str) -> list[Path]:
        """As written; as a URI; and by its bare name, because exporters write their own machine's paths."""
        uri = unquote(name).replace("\\", "/").removeprefix("file://")
        bare = uri.rpartition("/")[2]
        in_model = self._root / re.sub(r"^model://[^/]+/", "", uri)
        textures = self._root / "materials" / "textures"  # Where Gazebo looks too.
        return [self._folder / name, self._folder / uri, in_model, self._folder / bare, textures / bare]


def read_bytes(path: Path) -> bytes:
    """The content of a regular file that is neither empty nor too large."""
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
    if not path.is_file():
        raise MeshError("it is not a regular file.")
    if not (data := path.read_bytes()) or data.isspace():
        raise MeshError("the file is empty.")
    if data.startswith(b"version https://git-lfs"):
        raise MeshError("it is only a Git LFS pointer. Run `git lfs pull`.")
    return data
