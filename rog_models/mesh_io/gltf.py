"""glTF 2.0 and GLB. trimesh decodes the meshes and materials; what it would misread is refused first."""

import io
import json
from functools import cache
from typing import Any

import numpy as np
import trimesh
from trimesh.transformations import quaternion_matrix, translation_matrix

from rog_models.errors import MeshError
from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.glb import split_gltf
from rog_models.mesh_io.limits import MAX_FILE_BYTES, MAX_PARTS, MAX_VERTICES, check_limit, check_triangle_count
from rog_models.mesh_io.scene import MeshScene, Part, SceneNode, Transform, walk

Json = dict[str, Any]

_UNREAD_EXTENSIONS = {
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "EXT_mesh_gpu_instancing": "GPU instancing",
}
_DRACO = "KHR_draco_mesh_compression"
_TRIANGLES, _TRIANGLE_STRIP, _TRIANGLE_FAN = 4, 5, 6  # The modes below these are points and lines.


def read_gltf(data: bytes, folder: Folder) -> MeshScene:
    document, binary = split_gltf(data)
    for extension in _UNREAD_EXTENSIONS.keys() & document.get("extensionsUsed", ()):
        raise _unread(_UNREAD_EXTENSIONS[extension])
    instances = _instances(document)
    used = dict.fromkeys(node["mesh"] for node, *_ in instances)
    surfaces = {mesh: list(filter(_is_surface, document["meshes"][mesh]["primitives"])) for mesh in used}
    check_limit(sum(len(surfaces[node["mesh"]]) for node, *_ in instances), MAX_PARTS, "parts")
    primitives = [primitive for each in surfaces.values() for primitive in each]
    if not primitives:
        return MeshScene([])
    _check_primitives(primitives, document)
    decoded = iter(_decode(primitives, document, _files(document, binary, folder)))
    meshes = {mesh: [next(decoded) for _ in each] for mesh, each in surfaces.items()}
    parts = [Part(mesh, T, instance) for node, T, instance in instances for mesh in meshes[node["mesh"]]]
    return MeshScene([part for part in parts if len(part.mesh.faces)], "m", "y")


def _instances(document: Json) -> list[tuple[Json, Transform, SceneNode]]:
    """The nodes of the default scene that have a mesh, each with its transform to the file's frame."""
    nodes = document.get("nodes", [])
    scenes = document.get("scenes") or [{"nodes": range(len(nodes))}]
    listed = scenes[document.get("scene", 0)].get("nodes", ())
    children = {child for index in set(listed) for child in nodes[index].get("children", ()) if child != index}
    roots = [index for index in listed if index not in children]  # Some exporters list every node.
    transform = cache(lambda index: _node_transform(nodes[index]))
    found = walk(roots, lambda at: nodes[at].get("children", ()), transform, lambda at: str(nodes[at].get("name", "")))
    return [(nodes[index], T_file_node, instance) for index, T_file_node, instance in found if "mesh" in nodes[index]]


def _node_transform(node: Json) -> Transform:
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    translation, scale = translation_matrix(node.get("translation", (0, 0, 0))), [*node.get("scale", (1, 1, 1)), 1]
    return np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T @ translation @ quaternion_matrix((w, x, y, z)) * scale


def _is_surface(primitive: Json) -> bool:
    return primitive.get("mode", _TRIANGLES) >= _TRIANGLES and "POSITION" in primitive["attributes"]


def _unread(feature: str) -> MeshError:
    return MeshError(f"it uses {feature}, which cannot be read. Export it without that; Draco compression is fine.")


def _check_primitives(primitives: list[Json], document: Json) -> None:
    accessors, triangles, vertices = document["accessors"], 0, 0
    for primitive in primitives:
        mode, positions = primitive.get("mode", _TRIANGLES), accessors[primitive["attributes"]["POSITION"]]
        corners = accessors[primitive["indices"]] if "indices" in primitive else positions
        if "sparse" in positions or "sparse" in corners:
            raise _unread("sparse positions")
        if positions.get("normalized"):
            raise _unread("normalised integer positions (mesh quantization)")
        if mode == _TRIANGLE_FAN:
            raise _unread("triangle fans")
        is_stored = _DRACO in primitive.get("extensions", ()) or "bufferView" in positions.keys() & corners.keys()
        if mode > _TRIANGLE_FAN or positions["type"] != "VEC3" or not is_stored:
            raise MeshError("one of its parts is damaged, or compressed in an unknown way. Export it again.")
        triangles += abs(corners["count"]) // (1 if mode == _TRIANGLE_STRIP else 3)
        vertices += abs(positions["count"])
    check_triangle_count(triangles)
    check_limit(vertices, MAX_VERTICES, "vertices")
    # trimesh copies every accessor and view, and they may overlap.
    check_limit(sum(abs(accessor["count"]) for accessor in accessors), 4 * MAX_VERTICES, "accessor elements")
    check_limit(sum(abs(view["byteLength"]) for view in document["bufferViews"]), 2 * MAX_FILE_BYTES, "bytes in views")


def _files(document: Json, binary: bytes, folder: Folder) -> dict[str, bytes]:
    """The buffers and images that are not in the JSON itself, by their URIs."""
    files = {"": binary}
    for buffer in document.get("buffers", ()):
        if (uri := buffer.setdefault("uri", "")).startswith("data:"):
            continue
        if (content := files[uri] if uri in files else folder.get(uri)) is None:
            raise MeshError(f"its geometry is in {uri!r}, which is not in its folder. Put it there, or export a GLB.")
        if uri and len(content) < buffer["byteLength"]:
            raise MeshError(f"{uri!r} is cut short, at {len(content):,} of {buffer['byteLength']:,} bytes.")
        files[uri] = content
    for uri in {image.get("uri", "") for image in document.get("images", ())} - files.keys():
        if not uri.startswith("data:"):
            files[uri] = folder.get(uri) or b""
    return files


def _decode(primitives: list[Json], document: Json, files: dict[str, bytes]) -> list[Any]:
    """A Trimesh for each primitive."""
    for primitive in primitives:
        if primitive.get("material") not in range(len(document.get("materials", ()))):
            primitive.pop("material", None)
    meshes = [{"name": str(number), "primitives": [primitive]} for number, primitive in enumerate(primitives)]
    only_meshes = json.dumps(document | {"meshes": meshes, "nodes": [], "scenes": [{}], "scene": 0}).encode()
    geometry = trimesh.load_scene(io.BytesIO(only_meshes), "gltf", files, process=False).geometry
    decoded = [geometry[str(number)] for number in range(len(primitives))]
    for primitive, mesh in zip(primitives, decoded, strict=True):
        if _DRACO in primitive.get("extensions", ()) and not mesh.vertices.any():  # What trimesh gives on failing.
            raise MeshError("one of its Draco-compressed parts is damaged. Export it again.")
    return decoded
