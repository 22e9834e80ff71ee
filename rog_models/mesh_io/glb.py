"""The two containers of glTF 2.0: binary (GLB, VRM) and plain JSON."""

import json
import struct
from typing import Any

from rog_models.errors import MeshError

_HEADER = struct.Struct("<4sII")  # "glTF", the version, and the length of the file.
_CHUNK_HEADER = struct.Struct("<I4s")  # The length of the chunk's content, and its type.


def split_gltf(data: bytes) -> tuple[dict[str, Any], bytes]:
    """The JSON document and the binary chunk, which is empty if there is none. The content decides the container."""
    binary = b""
    try:
        if data.startswith(b"glTF"):
            data, binary = _chunks(data)
        document = json.loads(data)
        version = str(document.get("asset", {}).get("version", "2.0"))
    except MeshError:
        raise
    except (ValueError, AttributeError, RecursionError, struct.error) as error:
        raise MeshError(f"it is damaged, cut short or not glTF ({error}). Export it again.") from error
    _check_version(version)
    return document, binary


def _chunks(data: bytes) -> tuple[bytes, bytes]:
    _, version, length = _HEADER.unpack_from(data)
    _check_version(str(version))
    if len(data) < length:
        raise MeshError(f"it is cut short, at {len(data):,} of {length:,} bytes. Copy it again.")
    json_start = _HEADER.size + _CHUNK_HEADER.size
    json_end = json_start + _CHUNK_HEADER.unpack_from(data, _HEADER.size)[0]
    return data[json_start:json_end], data[json_end + _CHUNK_HEADER.size : length]


def _check_version(version: str) -> None:
    if version.partition(".")[0] != "2":
        raise MeshError(f"it is glTF {version[:20]}. Export it as glTF 2.")
