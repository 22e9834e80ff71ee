"""Meshes of one colour in a glTF document."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.gltf import INDEX_DATA, VERTEX_DATA, Gltf, Json

OBJECT_COLOR = (222, 158, 88)  # sRGB, for an object with no materials.
WORLD_COLOR = (188, 194, 204)
GAMMA = 2.2  # From sRGB to the linear colours of glTF.
_ROUGHNESS = 0.6


def mesh_node(
    document: Gltf, name: str, vertices: NDArray[np.floating], faces: NDArray[np.integer], color: ArrayLike
) -> Json:
    """Add a mesh, from vertices with Z up, and give a node for it."""
    primitive = add_primitive(document, {"POSITION": (vertices @ R_YUP_WORLD.T).astype(np.float32)}, faces, color)
    return {"name": name, "mesh": document.add("meshes", {"name": name, "primitives": [primitive]})}


def add_primitive(
    document: Gltf, attributes: dict[str, NDArray[Any]], faces: NDArray[np.integer], color: ArrayLike
) -> Json:
    """Add its arrays, and a material of an sRGB colour from 0 to 255."""
    linear = (np.asarray(color) / 255) ** GAMMA
    surface = {"baseColorFactor": [*linear.tolist(), 1], "metallicFactor": 0, "roughnessFactor": _ROUGHNESS}
    return {
        "attributes": {name: document.add_array(values, VERTEX_DATA) for name, values in attributes.items()},
        "indices": document.add_array(faces.astype(np.uint32).ravel(), INDEX_DATA),
        "material": document.add("materials", {"pbrMetallicRoughness": surface, "doubleSided": True}),
    }
