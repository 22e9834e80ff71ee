"""Wavefront OBJ, with its MTL files."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.obj import parse_mtl
from trimesh.visual.material import Material, SimpleMaterial

from rog_models.errors import MeshError
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.limits import MAX_PARTS, check_limit, check_triangle_count
from rog_models.mesh_io.materials import open_image
from rog_models.mesh_io.polygons import Attribute, Indices, polygon_mesh, ranges
from rog_models.mesh_io.scene import MeshScene, Part, SceneNode, check_indices, placed
from rog_models.mesh_io.text import (
    KeywordLines,
    Rows,
    numbers,
    tidy_lines,
    without_comments,
    word_starts,
    words_per_line,
)

_TEXTURE_OPTIONS = re.compile(r"(?:-[a-z]+(?: +(?:[-+.\d]+|on|off))+ +)*")  # As in "map_Kd -s 1 1 1 wood.png".


def read_obj(data: bytes, folder: Folder, by_node: bool = False) -> MeshScene:
    """A part for each material or, `by_node`, for each named object and without materials."""
    lines = KeywordLines(re.sub(rb"\\ *\n(?=.)", b" ", tidy_lines(data)))
    if len(lines.find(b"surf")[0]):
        raise MeshError("it has free-form surfaces, which cannot be read. Export it as polygons.")
    face_lines, text = lines.find(b"f")
    check_triangle_count(len(face_lines))
    sizes, corners = _faces(without_comments(text))
    if not len(sizes):
        return MeshScene([])

    def attribute(keyword: bytes, field: int, width: int) -> tuple[Attribute, Rows]:
        """Indices count from 1, or back from the line that they are on."""
        defining_lines, text = lines.find(keyword)
        rows, indices = Rows(without_comments(text)), corners[field] - 1
        if (is_relative := indices < -1).any():
            indices += is_relative * np.repeat(np.searchsorted(defining_lines, face_lines) + 1, sizes)
        return Attribute(rows.columns(width), indices), rows

    positions, rows = attribute(b"v", 0, 3)
    if not data.rstrip(b"\0 \t").endswith((b"\n", b"\r")):
        _check_is_whole(positions, sizes)
    if by_node:
        return MeshScene(_named_parts(lines, face_lines, positions, sizes))
    appearance = {"colors": Attribute(rows.columns(6)[:, 3:], positions.indices)} if _has_colors(rows) else {}
    materials, material_of_face = _materials(lines, face_lines, folder)
    if len(materials) == 1 and not appearance:
        return MeshScene(placed([polygon_mesh(positions, sizes)]))
    for name, keyword, field, width in ("uv", b"vt", 1, 2), ("normals", b"vn", 2, 3):
        try:
            appearance[name] = attribute(keyword, field, width)[0]
        except MeshError:
            folder.warn(f"has damaged {keyword.decode()!r} lines, which are left out")

    meshes = []
    for faces, chosen in _grouped(material_of_face, sizes):
        own = {name: each._replace(indices=each.indices[chosen]) for name, each in appearance.items()}
        own_positions = positions._replace(indices=positions.indices[chosen])
        meshes.append(polygon_mesh(own_positions, sizes[faces], material=materials[material_of_face[faces[0]]], **own))
    return MeshScene(placed(meshes))


def _grouped(group_of_face: Indices, sizes: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Each group's faces, and their corners."""
    starts, order = np.cumsum(sizes) - sizes, np.argsort(group_of_face, kind="stable")
    for faces in np.split(order, np.flatnonzero(np.diff(group_of_face[order])) + 1):
        yield faces, ranges(starts[faces], sizes[faces])


def _named_parts(lines: KeywordLines, face_lines: Indices, positions: Attribute, sizes: Indices) -> list[Part]:
    """By the file's objects or, if it has at most one, by its groups."""
    switches, text = lines.find(b"o")
    switches, text = lines.find(b"g") if len(switches) < 2 and len(lines.find(b"g")[0]) > 1 else (switches, text)
    names, number_of_switch = np.unique(["", *_names(text)], return_inverse=True)
    check_limit(len(names), MAX_PARTS, "parts")
    check_indices(positions.indices, len(positions.values))
    name_of_face, parts = number_of_switch[np.searchsorted(switches, face_lines)], []
    for faces, chosen in _grouped(name_of_face, sizes):
        used, indices = np.unique(positions.indices[chosen], return_inverse=True)
        mesh = polygon_mesh(Attribute(positions.values[used], indices), sizes[faces])
        parts += [Part(mesh, np.eye(4), SceneNode(str(names[name_of_face[faces[0]]])))] * bool(len(mesh.faces))
    return parts


def _faces(text: bytes) -> tuple[Indices, NDArray[np.int64]]:
    """How many corners each face has, and the (3, N) numbers of all "v/vt/vn" corners, with 0 for one left out."""
    text = text.replace(b"//", b"/0/").replace(b"/ ", b"/0 ").replace(b"/\n", b"/0\n")
    starts = word_starts(text)
    if ((sizes := words_per_line(text, starts)) < 2).any():  # Blender has written loose edges as faces.
        raise MeshError("it is cut short or damaged: a face has fewer than two corners.")
    values = numbers(text.replace(b"/", b" "), int)
    slashes = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("/"))
    if len(values) != len(starts) + len(slashes):
        raise MeshError("it is damaged: a corner of a face has no vertex. Export it again.")
    firsts = np.arange(len(starts)) + np.searchsorted(slashes, starts)
    fields = np.diff(firsts, append=len(values))
    corners = np.zeros((3, len(starts)), np.int64)
    for field in range(min(fields.max(initial=0), 3)):
        corners[field] = values.take(firsts + field, mode="clip") * (field < fields)
    if not corners[0].all():
        raise MeshError("a face names vertex 0, but OBJ counts from 1. Export it again.")
    return sizes, corners


def _has_colors(vertices: Rows) -> bool:
    return bool(len(vertices) and vertices.lengths.min() >= 6)


def _check_is_whole(positions: Attribute, sizes: Indices) -> None:
    """OBJ states no counts. A cut shows as a last line with no end, and a face or vertices left unfinished."""
    if (used := len(np.unique(positions.indices))) < len(positions.values) or sizes[-1] < 3:
        raise MeshError(
            f"it seems cut short: it ends in mid-line, and its faces use {used:,} of {len(positions.values):,} "
            "vertices. Copy it again or, if it is whole, end it with a newline."
        )


def _materials(lines: KeywordLines, face_lines: Indices, folder: Folder) -> tuple[list[Material | None], Indices]:
    """The materials in use, after a first None, and each face's index into them."""
    library: dict[str, Any] = {}
    for name in dict.fromkeys(_names(lines.find(b"mtllib")[1])):
        for file in re.split(r"(?i)(?<=\.mtl) ", name):
            library |= _read_mtl(folder.get(file.strip('"')) or b"")
    switches, text = lines.find(b"usemtl")
    names = [" ".join(name.split()) for name in _names(text)]
    number_of = {name: n for n, name in enumerate(dict.fromkeys(name for name in names if name in library), 1)}
    check_limit(len(number_of), MAX_PARTS, "parts")
    if library and (undefined := set(names) - library.keys()):
        folder.warn(f"uses the material {min(undefined)[:200]!r}, which it does not define")

    @cache
    def image(name: str) -> Any:
        return open_image(name, folder)

    materials: list[Material | None] = [None]
    for name in number_of:
        stated = library[name]
        texture = _TEXTURE_OPTIONS.sub("", " ".join(stated.get("texture", ())), count=1).strip('"')
        diffuse = np.resize(stated.get("diffuse", 1.0 if texture else 0.4), 3).clip(0, 1)
        glossiness = abs(float(np.ravel(stated.get("glossiness", 1.0))[0]))
        materials.append(SimpleMaterial(image(texture) if texture else None, diffuse, glossiness=glossiness, name=name))
    return materials, np.array([0, *(number_of.get(name, 0) for name in names)])[np.searchsorted(switches, face_lines)]


def _read_mtl(data: bytes) -> dict[str, Any]:
    """trimesh would open the textures itself, so their keyword is changed to one that it only records."""
    return parse_mtl(re.sub(rb"(?im)^map_kd ", b"texture ", tidy_lines(data)))


def _names(text: bytes) -> list[str]:
    return [line.strip() for line in text.decode().split("\n")[:-1]]
