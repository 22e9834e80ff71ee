"""OFF, the Object File Format of Geomview."""

import re

from rog_models.errors import MeshError
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.polygons import Attribute, polygon_mesh, ranges, whole
from rog_models.mesh_io.scene import MeshScene, placed
from rog_models.mesh_io.text import Rows, check_row_count, tidy_lines, without_comments


def read_off(data: bytes, folder: Folder) -> MeshScene:
    text = tidy_lines(without_comments(tidy_lines(data)))
    if not (header := re.match(rb"(?:ST)?C?N?OFF\s*(\d+) +(\d+) *(\d*).*\n", text)):
        raise MeshError('it is damaged: it does not start with "OFF" and the numbers of vertices and faces.')
    vertex_count, face_count, edge_count = (int(count or 0) for count in header.groups())
    rows, faces = Rows(text[header.end() :]), slice(vertex_count, vertex_count + face_count)
    lists_edges = len(rows) == faces.stop + edge_count and bool((rows.lengths[faces.stop :] < 4).all())
    check_row_count(len(rows), faces.stop + edge_count * lists_edges)
    sizes = whole(rows.columns(1, faces)[:, 0])
    if ((sizes < 0) | (sizes >= rows.lengths[faces])).any():
        raise MeshError("it is cut short or damaged: a face has fewer corners than it promises.")
    corners = whole(rows.values[ranges(rows.starts[faces] + 1, sizes)])
    return MeshScene(placed([polygon_mesh(Attribute(rows.columns(3, slice(vertex_count)), corners), sizes)]))
