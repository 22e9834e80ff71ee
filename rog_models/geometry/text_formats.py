"""OBJ, OFF, PLY and STL, brought to the one spelling that trimesh reads rightly, and checked to be whole."""

import re
import struct
from collections.abc import Callable

from trimesh.util import decode_text

from rog_models.errors import MeshError
from rog_models.geometry.mesh import check_triangle_count

_STL_HEADER, _STL_TRIANGLE = 84, 50  # Bytes.
_OBJ_INDEXED = ("v", "vt", "vn")  # What the three numbers of a face's corner count.


def _lines(data: bytes) -> str:
    """Text that starts with a newline, with no tabs, indents or blank lines."""
    text = "\n" + decode_text(data).removeprefix("\ufeff").replace("\r", "\n").replace("\t", " ")
    text = re.sub(r"\n\s+", "\n", text)
    if "," in text and (line := re.search(r"\n(?:v |vertex |[-\d])[-+.\deE ]*\d,\d.*", text)):
        raise MeshError(f"it has commas in its numbers ({line[0].strip()[:60]!r}). Export it with decimal points.")
    return text


def _obj(data: bytes) -> bytes:
    text = re.sub(r"\\ *\n", " ", _lines(data))
    text = re.sub(r"#.*", _unless_a_comment, text)
    if line := re.search(r"\n[vf](?: +\S+){0,2} *(?:\n|$)", text):
        raise MeshError(f"the line {line[0].strip()!r} is incomplete, so the file is cut short or damaged.")
    if line := re.search(r"\nf(?: [^\n]*)? 0[ /\n]", text):
        raise MeshError(f"a face names vertex 0 ({line[0].strip()[:60]!r}), but OBJ counts from 1. Export it again.")
    return (_with_absolute_indices(text) if re.search(r"\nf [^\n-]*-", text) else text).encode()


def _unless_a_comment(match: re.Match[str]) -> str:
    """A "#" may be part of a name, as in 3ds Max's "Material #25"."""
    line = match.string.rfind("\n", 0, match.start()) + 1
    return match[0] if match.string.startswith(("usemtl", "mtllib"), line) else ""


def _with_absolute_indices(text: str) -> str:
    """A negative index counts back from the line that it is on. trimesh counts back from the end of the file."""
    seen = dict.fromkeys(_OBJ_INDEXED, 0)

    def absolute(corner: str) -> str:
        indices = zip(_OBJ_INDEXED, corner.split("/"), strict=False)
        return "/".join(str(seen[kind] + 1 + int(index)) if "-" in index else index for kind, index in indices)

    lines = text.split("\n")
    for number, line in enumerate(lines):
        keyword, _, rest = line.partition(" ")
        if keyword in seen:
            seen[keyword] += 1
        elif keyword == "f":
            lines[number] = "f " + " ".join(map(absolute, rest.split()))
    return "\n".join(lines)


def check_obj_is_whole(data: bytes, vertices_used: int) -> None:
    """OBJ states no counts. A cut shows as a last line with no end, and vertices whose faces never came."""
    if not data.endswith(b"\n") and vertices_used < (listed := data.count(b"\nv ")):
        raise MeshError(
            f"it seems cut short: it ends in mid-line, and its faces use {vertices_used:,} of {listed:,} vertices. "
            "Copy it again or, if it is whole, end it with a newline."
        )


def _off(data: bytes) -> bytes:
    text = re.sub(r"\n\s+", "\n", re.sub(r"#.*", "", _lines(data)))
    if not (header := re.match(r"\n(?:ST)?C?N?OFF\s*(\d+) +(\d+).*", text)):
        raise MeshError('it does not start with "OFF" and the numbers of vertices and faces.')
    rows = text[header.end() :].strip()
    _check_rows(rows, int(header[1]) + int(header[2]), ends_with_face=int(header[2]) > 0)
    return f"OFF\n{header[1]} {header[2]} 0\n{rows}\n".encode()


def _ply(data: bytes) -> bytes:
    if re.search(rb"\nformat +binary", data[:1000]):
        head, end, body = data.partition(b"end_header")
        return decode_text(head).encode() + end + body
    header, found, rows = _lines(data).partition("\nend_header")
    if not found or not header.lower().startswith("\nply"):
        raise MeshError('it has no header from "ply" to "end_header", so it is cut short or not a PLY file.')
    elements = {name: int(count) for name, count in re.findall(r"\nelement +(\S+) +(\d+)", header)}
    ends_with_face = list(elements)[-1:] == ["face"] and elements["face"] > 0
    _check_rows(rows.strip(), sum(elements.values()), ends_with_face)
    return f"{header[1:]}{found}\n{rows.strip()}\n".encode()


def _check_rows(rows: str, promised: int, ends_with_face: bool) -> None:
    last = rows.rpartition("\n")[2].split()
    found = rows.count("\n") + bool(rows)
    if found == promised and ends_with_face and len(last) <= int(last[0]):
        found -= 1
    if found < promised:
        raise MeshError(f"it is cut short, at {found:,} of the {promised:,} rows that its header promises.")


def _stl(data: bytes) -> bytes:
    """A binary file may start with "solid" too, so its length decides."""
    triangles = struct.unpack_from("<I", data.ljust(_STL_HEADER), _STL_HEADER - 4)[0]
    length = _STL_HEADER + _STL_TRIANGLE * triangles
    if len(data) >= length:
        check_triangle_count(triangles)
        return data[:length]
    if not re.search(r"facet\s+normal|endsolid", decode_text(data[:2000]), re.IGNORECASE):
        raise MeshError(f"it is cut short or not an STL file: it has {len(data):,} bytes and promises {length:,}.")
    text = _lines(data).rstrip()
    if not text.rpartition("\n")[2].lower().startswith("endsolid"):
        raise MeshError('it is cut short: its last line is not "endsolid".')
    return text.encode()


PREPARERS: dict[str, Callable[[bytes], bytes]] = {"obj": _obj, "off": _off, "ply": _ply, "stl": _stl}
