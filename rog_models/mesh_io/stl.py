"""STL, binary and ASCII."""

import re

import numpy as np
from trimesh import Trimesh

from rog_models.errors import MeshError
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.limits import check_triangle_count
from rog_models.mesh_io.scene import MeshScene, placed
from rog_models.mesh_io.text import KeywordLines, Rows, tidy_lines

_HEADER_BYTES = 84  # The last four count the triangles.
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def read_stl(data: bytes, folder: Folder) -> MeshScene:
    length = _HEADER_BYTES + _TRIANGLE.itemsize * int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    if len(data) >= length:  # A binary file may start with "solid" too, so the length decides.
        corners = _binary_corners(data, length)
    elif re.search(rb"facet\s|endsolid", data[:4000].replace(b"\0", b""), re.IGNORECASE):
        corners = _ascii_corners(tidy_lines(data).lower())
    else:
        raise MeshError(f"it is cut short or not an STL file: it has {len(data):,} bytes and promises {length:,}.")
    return MeshScene(placed([Trimesh(corners, np.arange(len(corners)).reshape(-1, 3), process=False)]))


def _binary_corners(data: bytes, promised_length: int) -> np.ndarray:
    """Writers that stream their triangles can leave the count too low. Padding after the last one is ignored."""
    surplus = len(data[promised_length:].rstrip(b"\0 \r\n\x1a"))
    length = len(data) if surplus and (len(data) - _HEADER_BYTES) % _TRIANGLE.itemsize == 0 else promised_length
    if length == promised_length and surplus >= _TRIANGLE["normal"].itemsize * 3:
        raise MeshError(f"it is damaged: {surplus:,} bytes follow the triangles that its header counts.")
    check_triangle_count(count := (length - _HEADER_BYTES) // _TRIANGLE.itemsize)
    return np.frombuffer(data, _TRIANGLE, count, _HEADER_BYTES)["corners"].reshape(-1, 3)


def _ascii_corners(text: bytes) -> np.ndarray:
    if not re.match(rb"end ?solid", text[text.rfind(b"\n", 0, -1) + 1 :]):
        raise MeshError('it is cut short: its last line is not "endsolid".')
    lines, rows = KeywordLines(text).find(b"vertex")
    check_triangle_count(len(lines) // 3)
    if len(lines) % 3 or (np.diff(lines.reshape(-1, 3)) != 1).any() or len(lines) < 3 * text.count(b"\nendloop"):
        raise MeshError("it is damaged: a facet does not have three vertices. Export it again.")
    return Rows(rows).columns(3)
