"""Opening a mesh file: what each format states about its units and axis, and which other files it may use."""

import io
import logging
import zipfile
from pathlib import Path
from urllib.parse import unquote

import trimesh

from rog_models.errors import MeshError
from rog_models.geometry import gltf_checks, text_formats

MAX_FILE_BYTES = 1 << 30  # Also for each file that it names, and for an archive once unpacked.
UP_AXES = {"obj": "y", "stl": "z", "ply": "z", "off": "z", "glb": "y", "gltf": "y", "dae": "y", "3mf": "z"}


def read_file(path: Path) -> tuple[trimesh.Scene, str, str]:
    """The scene, its units and its up axis."""
    try:
        return _read(path.expanduser())
    except OSError as error:
        raise MeshError(f"Cannot read {path}: {error.strerror or error}.") from error
    except MeshError as error:
        raise MeshError(f"Cannot read {path}: {error}") from error
    except Exception as error:  # The parsers raise whatever the damage happens to lead to.
        raise MeshError(
            f"Cannot read {path}: it is damaged, cut short or not of the format that its name says "
            f"({type(error).__name__}: {str(error)[:200]}). Export it again."
        ) from error


def _read(path: Path) -> tuple[trimesh.Scene, str, str]:
    kind = path.suffix.lower().removeprefix(".")
    if path.is_file() and kind not in UP_AXES:
        raise MeshError(f"its extension is not one of {', '.join(UP_AXES)}. Export it as one of those.")
    data, folder = _contents(path), _Folder(str(path))
    units, up = "m", UP_AXES[kind]
    if kind in ("glb", "gltf"):
        data = gltf_checks.checked(data, folder)
        kind = "glb" if data.startswith(b"glTF") else "gltf"
    elif kind == "dae":
        units, up = _collada_frame(data)
    elif kind == "3mf":
        _check_size(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()))
    else:
        data = text_formats.PREPARERS[kind](data)
    scene = trimesh.load_scene(io.BytesIO(data), file_type=kind, resolver=folder, process=False)
    if kind == "obj":
        text_formats.check_obj_is_whole(data, sum(len(part.vertices) for part in scene.geometry.values()))
    return scene, (scene.units or "mm") if kind == "3mf" else units, up


class _Folder(trimesh.resolvers.FilePathResolver):
    """Materials, textures and buffers. `absolute` refuses what lies outside the mesh's folder, links included."""

    def get(self, name: str) -> bytes:
        spellings = [name, unquote(name).replace("\\", "/")]
        for spelling in [*spellings, spellings[1].rpartition("/")[2]]:  # Exporters write their own machine's paths.
            try:
                return _contents(self.absolute(spelling))
            except (OSError, ValueError):
                continue
        logging.getLogger(__name__).warning("%s names %r, which is not in its folder.", self.file_name, name[:200])
        raise FileNotFoundError(name)


def _contents(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    if not path.is_file():
        raise MeshError("it is not a regular file.")
    if not (data := path.read_bytes()) or data.isspace():
        raise MeshError("the file is empty.")
    if data.startswith(b"version https://git-lfs"):
        raise MeshError("it is only a Git LFS pointer. Run `git lfs pull`.")
    return data


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise MeshError(f"it holds {size:,} bytes and the limit is {MAX_FILE_BYTES:,}. Decimate it.")


def _collada_frame(data: bytes) -> tuple[str, str]:
    """trimesh ignores the axis, and skips a damaged part as readily as a missing texture."""
    import collada

    document = collada.Collada(io.BytesIO(data), ignore=[collada.DaeError])
    if len(document.geometries) < len(document.xmlnode.findall("{*}library_geometries/{*}geometry/{*}mesh")):
        raise MeshError(f"one of its parts is damaged ({document.errors[0]}). Export it again.")
    axis = document.xmlnode.findtext("{*}asset/{*}up_axis") or "Y_UP"
    return str(document.assetInfo.unitmeter or 1), axis.strip().lower().removesuffix("_up")
