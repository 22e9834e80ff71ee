"""PLY, ASCII and binary. A file is a header, and then a table of rows for each element that the header declares."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from trimesh.visual.material import SimpleMaterial

from rog_models.errors import MeshError
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.limits import MAX_VERTICES, check_limit, check_triangle_count
from rog_models.mesh_io.materials import open_image
from rog_models.mesh_io.polygons import Attribute, Indices, polygon_mesh, ranges, whole
from rog_models.mesh_io.scene import MeshScene, placed
from rog_models.mesh_io.text import Rows, check_row_count, tidy_lines

# The codes of `struct` and numpy for each of PLY's names for a type.
_TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q", "uint64": "Q",
    "float16": "e", "float32": "f", "float64": "d",
}  # fmt: skip
_UV_NAMES = ("texture_u", "texture_v"), ("u", "v"), ("s", "t")
_COLOR_NAMES = ("red", "green", "blue", "alpha"), ("red", "green", "blue")
_CUT_SHORT = "it is cut short or damaged: it holds less than its header promises."


class _Property(NamedTuple):
    name: str
    type: str
    length_type: str  # Of the number that starts a list. Empty for a single value.


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


class _Column(NamedTuple):
    values: NDArray[Any]  # Of all rows, end to end.
    lengths: Indices  # How many each row has.


_Table = dict[str, _Column]


def read_ply(data: bytes, folder: Folder) -> MeshScene:
    encoding = re.search(rb"[\r\n]\s*format\s+binary_(little|big)_endian", data[:4000])
    data = data if encoding else tidy_lines(data)
    end = re.search(rb"end_header *(?:\r\n|\n|\r)", data)
    header = tidy_lines(data[: end.start()]).decode() if end else ""
    if not end or not header.lower().startswith("ply"):
        raise MeshError('it has no header from "ply" to "end_header", so it is cut short or not a PLY file.')
    elements, body = _elements(header), data[end.end() :]
    if encoding:
        tables = _binary_tables(elements, body, "<" if encoding[1] == b"little" else ">")
    else:
        tables = _ascii_tables(elements, Rows(body))
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    if not (polygons := face.get("vertex_indices") or face.get("vertex_index") or next(iter(face.values()), None)):
        return MeshScene([])
    corners, sizes = whole(polygons.values), polygons.lengths
    if not (positions := _attribute(vertex, corners, ("x", "y", "z"))):
        raise MeshError("it is damaged: its vertices have no x, y and z.")
    face_of_corner = np.repeat(np.arange(len(sizes)), sizes)
    colors = _attribute(vertex, corners, *_COLOR_NAMES) or _attribute(face, face_of_corner, *_COLOR_NAMES)
    uv = _attribute(vertex, corners, *_UV_NAMES)
    if "texcoord" in face and len(face["texcoord"].values) == 2 * len(corners):
        distinct, indices = np.unique(face["texcoord"].values.astype(float).view(complex), return_inverse=True)
        uv = Attribute(distinct.view(float).reshape(-1, 2), indices)
    texture = re.search(r"(?im)^comment +TextureFile +(.+)", header)
    image = open_image(texture[1], folder) if texture and uv else None
    material = SimpleMaterial(image, diffuse=(255, 255, 255, 255)) if image else None
    normals = _attribute(vertex, corners, ("nx", "ny", "nz"))
    positions = positions._replace(values=positions.values.astype(float))
    mesh = polygon_mesh(positions, sizes, normals=normals, colors=colors, uv=uv, material=material)
    return MeshScene(placed([mesh]))


def _attribute(table: _Table, indices: Indices, *spellings: tuple[str, ...]) -> Attribute | None:
    """The columns of the first spelling that the table has."""
    names = next((names for names in spellings if set(names) <= table.keys()), None)
    return Attribute(np.stack([table[name].values for name in names], axis=1), indices) if names else None


def _elements(header: str) -> list[_Element]:
    elements = []
    for line in header.splitlines():
        match line.split():
            case "element", name, rows:
                check_limit(int(rows), MAX_VERTICES, f"{name[:20]} rows")
                check_triangle_count(int(rows) if name == "face" else 0)
                elements.append(_Element(name, int(rows), []))
            case "property", "list", length_type, kind, name:
                elements[-1].properties.append(_Property(name, _TYPES[kind], _TYPES[length_type]))
            case "property", kind, name:
                elements[-1].properties.append(_Property(name, _TYPES[kind], ""))
    return [element for element in elements if element.rows and element.properties]


def _ascii_tables(elements: list[_Element], rows: Rows) -> dict[str, _Table]:
    check_row_count(len(rows), sum(element.rows for element in elements))
    tables, first = {}, 0
    for element in elements:
        starts, lengths = (each[first : first + element.rows] for each in (rows.starts, rows.lengths))
        table = _table(element, starts, starts + lengths, lambda _: (rows.values, 1))
        for name, kind, _ in element.properties:
            if np.dtype(kind).kind != "f":
                table[name] = table[name]._replace(values=whole(table[name].values))
        tables[element.name], first = table, first + element.rows
    return tables


def _binary_tables(elements: list[_Element], body: bytes, byte_order: str) -> dict[str, _Table]:
    def at_each_byte(kind: str) -> tuple[NDArray[Any], int]:
        dtype = np.dtype(byte_order + kind)
        return np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, strides=(1,)), dtype.itemsize

    tables, start = {}, 0
    for element in elements:
        if element.rows * len(element.properties) > len(body) - start:
            raise MeshError(_CUT_SHORT)
        first_row = _row_bounds(element._replace(rows=1), body, start, byte_order)
        try:  # Nearly always, all rows are as long as the first.
            bounds = start + np.arange(element.rows + 1) * (first_row[1] - start)
            tables[element.name] = _table(element, bounds[:-1], bounds[1:], at_each_byte, is_exact=True)
        except (MeshError, IndexError):
            bounds = _row_bounds(element, body, start, byte_order)
            tables[element.name] = _table(element, bounds[:-1], bounds[1:], at_each_byte)
        start = int(bounds[-1])
    if surplus := len(body[start:].rstrip(b"\0 \t\r\n\x1a")):
        raise MeshError(f"it is damaged: {surplus:,} bytes follow the rows that its header counts.")
    return tables


def _row_bounds(element: _Element, body: bytes, position: int, byte_order: str) -> Indices:
    """The byte at which each row of a binary table starts, and that at which the last ends."""
    layout = [
        (struct.calcsize(byte_order + kind), struct.Struct(byte_order + length_type) if length_type else None)
        for _, kind, length_type in element.properties
    ]
    bounds = np.full(element.rows + 1, position)
    for row in range(element.rows):
        for size, length in layout:
            position += length.size + size * abs(length.unpack_from(body, position)[0]) if length else size
        if position > len(body):
            raise MeshError(_CUT_SHORT)
        bounds[row + 1] = position
    return bounds


def _table(element: _Element, starts: Indices, ends: Indices, source: Any, is_exact: bool = False) -> _Table:
    """Read all rows at once. `source(type)` gives the value at each position, and the positions that one fills."""
    table, positions, ones = {}, starts, np.ones(len(starts), np.int64)
    for name, kind, length_type in element.properties:
        lengths = ones
        if length_type:
            values, width = source(length_type)
            lengths, positions = whole(values[positions]), positions + width
        values, width = source(kind)
        if (lengths < 0).any() or (lengths > (ends - positions) // width).any():
            raise MeshError(_CUT_SHORT)
        table[name] = _Column(values[ranges(positions, lengths, width) if length_type else positions], lengths)
        positions = positions + lengths * width
    if is_exact and (positions != ends).any():
        raise MeshError(_CUT_SHORT)
    return table
