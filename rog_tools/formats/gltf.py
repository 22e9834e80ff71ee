"""A glTF 2.0 document as plain JSON and one buffer, so that whatever a user's file holds survives editing."""

import base64
import copy
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
from numpy.typing import NDArray

from rog_models.errors import InputError
from rog_models.mesh_io.glb import split_gltf

Json = dict[str, Any]
MAX_FILE_BYTES = 512 << 20  # Of a file, and of all the data that it names.
VERTEX_DATA, INDEX_DATA = 34962, 34963
MESHOPT = frozenset({"EXT_meshopt_compression", "KHR_meshopt_compression"})

COMPONENTS = {5120: "int8", 5121: "uint8", 5122: "int16", 5123: "uint16", 5125: "uint32", 5126: "float32"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
# The keys that point into each of the lists that a static object uses.
_POINTERS = {
    "bufferView": "bufferViews", "indices": "accessors", "source": "images", "sampler": "samplers",
    "index": "textures", "material": "materials", "mesh": "meshes", "children": "nodes",
}  # fmt: skip


@dataclass
class Gltf:
    json: Json = field(default_factory=lambda: {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]})
    buffer: bytearray = field(default_factory=bytearray)

    @classmethod
    def parse(cls, data: bytes, folder: Path | None = None) -> "Gltf":
        """Read GLB or JSON, and take in the buffers and images that it names in `folder`."""
        tree, binary = split_gltf(data)
        document = cls(tree)
        for name in *_POINTERS.values(), "extensionsUsed", "extensionsRequired":
            if not isinstance(document[name], list):
                raise InputError(f"it is not valid glTF 2.0: its {name} are not a list.")
        buffers = document.json.pop("buffers", [])
        room = MAX_FILE_BYTES

        def content_of(item: Json) -> bytes:
            nonlocal room
            content = _fetch(item.pop("uri"), folder, room) if "uri" in item else binary
            if (room := room - len(content)) < 0:
                raise InputError(f"with the files that it names, it is larger than {MAX_FILE_BYTES >> 20} MiB.")
            return content

        # A later buffer with no URI is only a place for meshopt's data to be unpacked to.
        starts = [
            document.append(content_of(each) if "uri" in each or not n else b"") for n, each in enumerate(buffers)
        ]
        for view in document["bufferViews"]:
            for span in view, *(packed for name, packed in view.get("extensions", {}).items() if name in MESHOPT):
                span.update(buffer=0, byteOffset=span.get("byteOffset", 0) + starts[span["buffer"]])
        for image in document["images"]:
            if "uri" in image:
                content = content_of(image)
                kind = "png" if content[1:4] == b"PNG" else "webp" if content[8:12] == b"WEBP" else "jpeg"
                image.update(bufferView=document._add_view(content), mimeType=image.get("mimeType", f"image/{kind}"))
        return document

    def __getitem__(self, name: str) -> list[Any]:
        """One of the top-level lists."""
        return self.json.setdefault(name, [])

    @property
    def roots(self) -> list[int]:
        return self["scenes"][self.json.get("scene", 0)].setdefault("nodes", [])

    def add(self, name: str, item: Json) -> int:
        self[name].append(item)
        return len(self[name]) - 1

    def add_array(self, array: NDArray[Any], target: int | None = None) -> int:
        """Store (N,) or (N, width) numbers, and return their accessor."""
        rows = array.reshape(len(array), -1)
        accessor = {
            "bufferView": self._add_view(rows.tobytes(), **({"target": target} if target else {})),
            "componentType": next(code for code, name in COMPONENTS.items() if name == rows.dtype),
            "type": next(name for name, width in WIDTHS.items() if width == rows.shape[1]),
            "count": len(rows),
            "min": [column.min().item() for column in rows.T],
            "max": [column.max().item() for column in rows.T],
        }
        return self.add("accessors", accessor)

    def array(self, index: int) -> NDArray[Any]:
        """An accessor's (N, width) numbers."""
        accessor = self["accessors"][index]
        component, width, sparse = accessor["componentType"], WIDTHS[accessor["type"]], accessor.get("sparse")
        if sparse and "bufferView" not in accessor:
            values = np.zeros((accessor["count"], width), COMPONENTS[component])
        else:
            values = self._rows(accessor, component, (accessor["count"], width))
        if sparse:
            changed = self._rows(sparse["indices"], sparse["indices"]["componentType"], (sparse["count"], 1))
            values[changed[:, 0]] = self._rows(sparse["values"], component, (sparse["count"], width))
        return values / np.iinfo(values.dtype).max if accessor.get("normalized") else values

    def content(self, view: Json) -> bytes:
        """The bytes of a buffer view."""
        return bytes(self.buffer[view["byteOffset"] : view["byteOffset"] + view["byteLength"]])

    def merge_scene(self, other: "Gltf") -> list[int]:
        """Copy in a static scene with its materials, and return its root nodes."""
        shifts = {name: len(self[name]) for name in _POINTERS.values()}
        lists, start = copy.deepcopy({name: other[name] for name in shifts}), self.append(other.buffer)
        for view in lists["bufferViews"]:
            view["byteOffset"] += start
        for item in _objects(lists):
            for key in item.keys() & _POINTERS.keys():
                if not isinstance(item[key], dict):
                    item[key] = np.add(item[key], shifts[_POINTERS[key]]).tolist()
        for primitive in (primitive for mesh in lists["meshes"] for primitive in mesh["primitives"]):
            for attributes in primitive["attributes"], *primitive.get("targets", []):
                attributes.update({name: index + shifts["accessors"] for name, index in attributes.items()})
        for name, items in lists.items():
            self[name].extend(items)
        for name in "extensionsUsed", "extensionsRequired":
            self.json[name] = sorted({*self[name], *other[name]})
        return [root + shifts["nodes"] for root in other.roots]

    def glb(self) -> bytes:
        self.append(b"")
        content = {key: value for key, value in self.json.items() if value != []}
        text = json.dumps(content | {"buffers": [{"byteLength": len(self.buffer)}]}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(self.buffer), len(text), b"JSON")
        return header + text + struct.pack("<I4s", len(self.buffer), b"BIN\0") + self.buffer

    def append(self, data: bytes | bytearray) -> int:
        """Store bytes, and return where they start."""
        self.buffer += bytes(-len(self.buffer) % 4)
        self.buffer += data
        return len(self.buffer) - len(data)

    def _rows(self, place: Json, component: int, shape: tuple[int, int]) -> NDArray[Any]:
        view, dtype = self["bufferViews"][place["bufferView"]], np.dtype(COMPONENTS[component])
        strides = max(view.get("byteStride", 0), shape[1] * dtype.itemsize), dtype.itemsize
        return np.ndarray(shape, dtype, self.buffer, view["byteOffset"] + place.get("byteOffset", 0), strides).copy()

    def _add_view(self, data: bytes, **more: int) -> int:
        return self.add("bufferViews", {"buffer": 0, "byteOffset": self.append(data), "byteLength": len(data), **more})


def _fetch(uri: str, folder: Path | None, room: int) -> bytes:
    """The bytes at a URI. Of a file, no more are read than it takes to tell that it exceeds `room`."""
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    # Whatever is named here ends up in the exported file, so a downloaded avatar must not name private files.
    if folder is None or urlsplit(uri).scheme or not (folder / unquote(uri)).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"it names {uri!r}, which is outside its folder.")
    with (folder / unquote(uri)).open("rb") as file:
        return file.read(room + 1)


def _objects(value: Any) -> Iterator[Json]:
    """Every JSON object at any depth, but for applications' own `extras`."""
    if isinstance(value, dict):
        yield value
        value = [item for key, item in value.items() if key != "extras"]
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)
