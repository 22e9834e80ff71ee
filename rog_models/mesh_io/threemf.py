"""3MF: a ZIP archive of XML models. A build item or a component places an object, perhaps of another model."""

import io
import zipfile
from functools import cache
from typing import Any

import numpy as np
from trimesh import Trimesh

from rog_models.errors import MeshError
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.limits import MAX_FILE_BYTES, check_limit
from rog_models.mesh_io.scene import MeshScene, Part, Transform, walk
from rog_models.mesh_io.text import numbers, parse_xml

_OTHER_MODEL = "{http://schemas.microsoft.com/3dmanufacturing/production/2015/06}path"
_USUAL_MODEL = "3d/3dmodel.model"

_Reference = tuple[str, Any]  # The path of a model, and an <item> or a <component> in it.


def read_3mf(data: bytes, folder: Folder) -> MeshScene:
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_limit(sum(entry.file_size for entry in archive.infolist()), MAX_FILE_BYTES, "bytes")
    entries = {_normal(entry.filename): entry for entry in archive.infolist()}

    @cache
    def xml(path: str) -> Any:
        with archive.open(entries[path]) as file:
            return parse_xml(file.read(entries[path].file_size))

    @cache
    def objects(path: str) -> dict[str, Any]:
        return {each.get("id"): each for each in xml(path).iterfind("{*}resources/{*}object")}

    def target(reference: _Reference) -> tuple[str, Any]:
        path, name = _normal(reference[1].get(_OTHER_MODEL, reference[0])), reference[1].get("objectid")
        if name not in objects(path):
            raise MeshError(f"it is damaged: it places the object {name!r}, which it lacks. Export it again.")
        return path, objects(path)[name]

    def components(reference: _Reference) -> list[_Reference]:
        path, element = target(reference)
        return [(path, each) for each in element.iterfind("{*}components/{*}component")]

    links = xml("_rels/.rels") if "_rels/.rels" in entries else ()
    main = next((_normal(link.get("Target")) for link in links if link.get("Type").endswith("/3dmodel")), _USUAL_MODEL)
    items = [(main, item) for item in xml(main).iterfind("{*}build/{*}item")]
    instances = list(walk(items, components, cache(_transform), lambda each: target(each)[1].get("name", "")))
    mesh = cache(_mesh)
    parts = [Part(mesh(target(reference)[1]), T_file_part, node) for reference, T_file_part, node in instances]
    return MeshScene([part for part in parts if len(part.mesh.faces)], xml(main).get("unit"), "z")


def _normal(path: str) -> str:
    return path.replace("\\", "/").strip("/").lower()


def _transform(reference: _Reference) -> Transform:
    columns = numbers(reference[1].get("transform", "1 0 0 0 1 0 0 0 1 0 0 0").encode()).reshape(4, 3)
    return np.vstack([columns.T, (0, 0, 0, 1)])


def _mesh(element: Any) -> Trimesh:
    def table(path: str, names: tuple[str, ...], kind: type) -> np.ndarray:
        text = " ".join(row.attrib[name] for row in element.iterfind(path) for name in names)
        return numbers(text.encode(), kind).reshape(-1, 3)

    vertices = table("{*}mesh/{*}vertices/{*}vertex", ("x", "y", "z"), float)
    return Trimesh(vertices, table("{*}mesh/{*}triangles/{*}triangle", ("v1", "v2", "v3"), int), process=False)
