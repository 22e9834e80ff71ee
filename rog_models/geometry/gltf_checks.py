"""What a glTF file can hold that trimesh would misread or drop without a word."""

import json
import struct
from collections.abc import Iterator
from typing import Any

from trimesh.resolvers import Resolver

from rog_models.errors import MeshError

_UNREAD_EXTENSIONS = {
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "EXT_mesh_gpu_instancing": "GPU instancing",
}
_TRIANGLE_FAN = 6


def checked(data: bytes, folder: Resolver) -> bytes:
    """The file, binary or JSON, if all of its geometry can be read."""
    if data.startswith(b"glTF"):
        version, length, json_length = struct.unpack_from("<III", data, 4)
        if version != 2:
            raise MeshError(f"it is glTF {version}. Export it as glTF 2.")
        if len(data) < length:
            raise MeshError(f"it is cut short, at {len(data):,} of {length:,} bytes. Copy it again.")
        tree, data = json.loads(data[20 : 20 + json_length]), data[:length]
    else:
        tree = json.loads(data)
        data = json.dumps(tree).encode()
    if feature := next(_unread_features(tree), None):
        raise MeshError(f"it uses {feature}, which cannot be read. Export it without that; Draco compression is fine.")
    for buffer in tree.get("buffers", ()):
        if not (uri := buffer.get("uri", "data:")).startswith("data:"):
            _check_buffer(uri, buffer["byteLength"], folder)
    return data


def _unread_features(tree: dict[str, Any]) -> Iterator[str]:
    yield from (_UNREAD_EXTENSIONS[name] for name in tree.get("extensionsUsed", ()) if name in _UNREAD_EXTENSIONS)
    for mesh in tree.get("meshes", ()):
        for primitive in mesh["primitives"]:
            positions = tree["accessors"][primitive["attributes"]["POSITION"]]
            if "sparse" in positions:
                yield "sparse positions"
            if positions.get("normalized"):
                yield "normalised integer positions (mesh quantization)"
            if primitive.get("mode") == _TRIANGLE_FAN:
                yield "triangle fans"


def _check_buffer(uri: str, length: int, folder: Resolver) -> None:
    try:
        found = len(folder.get(uri))
    except FileNotFoundError:
        raise MeshError(
            f"its geometry is in {uri!r}, which is not in its folder. Put it there, or export a GLB."
        ) from None
    if found < length:
        raise MeshError(f"{uri!r} is cut short, at {found:,} of {length:,} bytes. Copy it again.")
