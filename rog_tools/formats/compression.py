"""Unpacks the Draco and meshopt data of a glTF document, so that it can be read here and by any importer."""

import numpy as np

from rog_models.errors import InputError
from rog_tools.formats.gltf import COMPONENTS, INDEX_DATA, MAX_FILE_BYTES, MESHOPT, VERTEX_DATA, WIDTHS, Gltf, Json

DRACO = "KHR_draco_mesh_compression"
_ALIGNMENT = 4  # Bytes, of each vertex in an attribute.


def decompress(document: Gltf) -> None:
    """Store all compressed data plainly, and take the extensions out of the document."""
    views = [view for view in document["bufferViews"] if MESHOPT & view.get("extensions", {}).keys()]
    primitives = [p for mesh in document["meshes"] for p in mesh["primitives"] if DRACO in p.get("extensions", {})]
    for view in views:
        _unpack_meshopt(document, view, _popped(view, min(MESHOPT & view["extensions"].keys())))
    for primitive in primitives:
        _unpack_draco(document, primitive, _popped(primitive, DRACO))
    for name in "extensionsUsed", "extensionsRequired":
        document.json[name] = [extension for extension in document[name] if extension not in {DRACO, *MESHOPT}]


def _popped(item: Json, extension: str) -> Json:
    content = item["extensions"].pop(extension)
    if not item["extensions"]:
        del item["extensions"]
    return content


def _check_room(document: Gltf, size: int) -> None:
    if not 0 <= size <= MAX_FILE_BYTES - len(document.buffer):
        raise InputError(f"unpacked, it is larger than {MAX_FILE_BYTES >> 20} MiB.")


def _unpack_meshopt(document: Gltf, view: Json, packed: Json) -> None:
    import meshopt

    count, stride, mode = packed["count"], packed["byteStride"], packed["mode"]
    _check_room(document, count * stride)
    try:
        rows = meshopt.decode_gltf_buffer(document.content(packed), count, stride, mode, packed.get("filter", "NONE"))
    except (RuntimeError, ValueError) as error:
        raise InputError("its meshopt-compressed data are damaged. Export it again.") from error
    data = (rows if mode == "ATTRIBUTES" else rows.astype(f"u{stride}")).tobytes()
    view.update(byteOffset=document.append(data), byteLength=len(data))


def _unpack_draco(document: Gltf, primitive: Json, packed: Json) -> None:
    import DracoPy

    accessors = document["accessors"]
    _check_room(document, sum(16 * accessors[index]["count"] for index in primitive["attributes"].values()))
    try:
        mesh = DracoPy.decode(document.content(document["bufferViews"][packed["bufferView"]]))
        decoded = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
        arrays = {name: decoded[number] for name, number in packed["attributes"].items()}
    except Exception as error:  # DracoPy's own errors have no other base.
        raise InputError("its Draco-compressed data are damaged. Export it again.") from error
    for name, values in arrays.items():
        stated = accessors[primitive["attributes"][name]]
        rows = np.reshape(values, (-1, WIDTHS[stated["type"]])).astype(COMPONENTS[stated["componentType"]])
        primitive["attributes"][name] = index = document.add_array(rows, VERTEX_DATA)
        accessors[index] |= {"normalized": True} if stated.get("normalized") else {}
        if padding := -rows[0].nbytes % _ALIGNMENT:
            padded = np.pad(rows, ((0, 0), (0, padding // rows.itemsize)))
            view = {"byteOffset": document.append(padded.tobytes()), "byteLength": padded.nbytes}
            document["bufferViews"][-1] |= view | {"byteStride": padded[0].nbytes}
    if len(faces := getattr(mesh, "faces", ())):
        primitive.update(indices=document.add_array(np.ravel(faces).astype(np.uint32), INDEX_DATA), mode=4)
