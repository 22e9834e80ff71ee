"""A glTF's triangles with their looks, in a pose, for writers and viewers that do not take glTF."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rog_tools.avatar.rig import Array, Rig
from rog_tools.avatar.skin import Skin, posed_attribute, primitives
from rog_tools.formats.gltf import Gltf, Json

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


class Look(NamedTuple):
    """The parts of a glTF material that every renderer has."""

    color: tuple[float, ...]  # Linear RGBA, which the image multiplies.
    image: int | None  # In the document's list.
    sampler: Json
    metallic: float
    roughness: float
    alpha: str  # OPAQUE, MASK or BLEND
    cutoff: float
    is_double_sided: bool


@dataclass(frozen=True)
class Surface:
    """One primitive, with only the vertices that it uses."""

    node: int
    skin: Skin
    faces: NDArray[np.int64]  # (F, 3), counter-clockwise from outside
    normals: Array | None  # (V, 3)
    uv: Array | None  # (V, 2), from the image's top left corner
    colors: Array | None  # (V, 3), linear, which multiply the look's
    material: int | None
    look: Look


def surfaces(document: Gltf, rig: Rig) -> Iterator[Surface]:
    """Those of the whole scene, in the world. Points and lines are left out."""
    for node, primitive in primitives(document, rig):
        attributes = primitive["attributes"]
        if primitive.get("mode", _TRIANGLES) < _TRIANGLES or "POSITION" not in attributes:
            continue
        used, faces = np.unique(_faces(document, primitive), return_inverse=True)
        if not len(used):
            continue
        whole = Skin.of_primitive(document, rig, node, primitive)
        skin = Skin(**{name: values[used] for name, values in vars(whole).items()})
        is_mirrored = skin.is_rigid[0] and np.linalg.det(rig.world[node]) < 0
        normals = None
        if "NORMAL" in attributes:
            normals = posed_attribute(document, rig, node, primitive, "NORMAL")[used]
            normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        material = document["materials"][primitive["material"]] if "material" in primitive else {}
        uv = _uv(document, attributes, material.get("pbrMetallicRoughness", {}).get("baseColorTexture"))
        yield Surface(
            node,
            skin,
            faces.reshape(-1, 3)[:, :: -1 if is_mirrored else 1],
            normals,
            None if uv is None else uv[used],
            document.array(attributes["COLOR_0"])[used, :3] if "COLOR_0" in attributes else None,
            primitive.get("material"),
            _look(document, material),
        )


def opened_image(document: Gltf, index: int) -> Image.Image | None:
    """One of the document's images, or None if Pillow cannot read it, as with KTX2."""
    try:
        image = Image.open(io.BytesIO(image_bytes(document, index)))
        image.load()
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return image


def image_bytes(document: Gltf, index: int) -> bytes:
    return document.content(document["bufferViews"][document["images"][index]["bufferView"]])


def _faces(document: Gltf, primitive: Json) -> NDArray[np.int64]:
    count, mode = document["accessors"][primitive["attributes"]["POSITION"]]["count"], primitive.get("mode", _TRIANGLES)
    corners = document.array(primitive["indices"])[:, 0].astype(int) if "indices" in primitive else np.arange(count)
    if mode == _TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    first = np.arange(max(len(corners) - 2, 0))
    if mode == _FAN:
        return corners[np.c_[0 * first, first + 1, first + 2]]
    return corners[np.c_[first, first + 1 + first % 2, first + 2 - first % 2]]


def _uv(document: Gltf, attributes: Json, texture: Json | None) -> Array | None:
    change = (texture or {}).get("extensions", {}).get("KHR_texture_transform", {})
    if texture is None or (name := f"TEXCOORD_{change.get('texCoord', texture.get('texCoord', 0))}") not in attributes:
        return None
    cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
    scaled = document.array(attributes[name]) * np.array(change.get("scale", 1), float)
    return scaled @ np.array([(cos, -sin), (sin, cos)]) + change.get("offset", 0)


def _look(document: Gltf, material: Json) -> Look:
    pbr = material.get("pbrMetallicRoughness", {})
    texture = document["textures"][pbr["baseColorTexture"]["index"]] if "baseColorTexture" in pbr else {}
    sources = (each["source"] for each in (texture, *texture.get("extensions", {}).values()) if "source" in each)
    # Without its image, a factor of 1 would make the whole surface metal. Unlit toon materials are matt too.
    is_matt = "metallicRoughnessTexture" in pbr or "KHR_materials_unlit" in material.get("extensions", {})
    return Look(
        tuple(map(float, pbr.get("baseColorFactor", (1, 1, 1, 1)))),
        next(sources, None),
        document["samplers"][texture["sampler"]] if "sampler" in texture else {},
        0.0 if is_matt or not material else float(pbr.get("metallicFactor", 1)),
        float(pbr.get("roughnessFactor", 1)),
        material.get("alphaMode", "OPAQUE"),
        float(material.get("alphaCutoff", 0.5)),
        bool(material.get("doubleSided")),
    )
