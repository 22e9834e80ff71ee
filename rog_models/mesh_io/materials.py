"""Textures, and the GLB that carries a mesh's appearance. A fault in either costs only the appearance."""

import io
from copy import copy
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.limits import MAX_TEXTURE_PIXELS
from rog_models.mesh_io.scene import Part, Transform

_IMAGE_FORMATS = ("PNG", "JPEG", "MPO", "WEBP", "TGA", "BMP", "TIFF", "GIF", "DDS", "PPM", "PSD", "AVIF", "SGI")
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
_TEXTURE_SLOTS = (
    "image", "baseColorTexture", "emissiveTexture", "normalTexture", "occlusionTexture", "metallicRoughnessTexture",
)  # fmt: skip


def open_image(name: str, folder: Folder) -> Image.Image | None:
    """Only its header is read; `decode_textures` does the rest."""
    try:
        return Image.open(io.BytesIO(data)) if (data := folder.get(name)) else None
    except Exception:  # Pillow's decoders raise many kinds.
        folder.warn(f"names {name[:200]!r}, which cannot be read as an image")
        return None


def decode_textures(parts: list[Part], folder: Folder) -> None:
    """Load the parts' images, and remove those that are damaged or past the limit of pixels."""
    decoded: dict[int, tuple[Image.Image, Image.Image | None]] = {}  # Holding the original keeps its id unique.
    pixels = 0
    for material in (getattr(part.mesh.visual, "material", None) for part in parts):
        for slot in _TEXTURE_SLOTS:
            if (image := getattr(material, slot, None)) is None:
                continue
            if id(image) not in decoded:
                pixels += image.width * image.height
                decoded[id(image)] = image, _decoded(image) if pixels <= MAX_TEXTURE_PIXELS else None
                if decoded[id(image)][1] is None:
                    folder.warn("has a texture that is damaged or too large, which is left out")
            setattr(material, slot, decoded[id(image)][1])


def _decoded(image: Image.Image) -> Image.Image | None:
    if image.format not in (None, *_IMAGE_FORMATS):  # Pillow decodes some others by running a program.
        return None
    try:
        image.load()
        return image if image.mode in _PNG_MODES else image.convert("RGB")
    except Exception:
        return None


def appearance_glb(parts: list[Part], T_gltf_file: Transform) -> bytes:
    """The parts as a GLB, or nothing if none has a material or colours.

    Transforms are applied to the vertices, because nested ones can shear, which a glTF node may not.
    """
    if not any(part.mesh.visual is not None and part.mesh.visual.defined for part in parts):
        return b""
    scene = trimesh.Scene()
    for number, part in enumerate(parts):
        baked = trimesh.Trimesh(part.mesh.vertices, part.mesh.faces, visual=_own_visual(part.mesh), process=False)
        if (normals := part.mesh._cache["vertex_normals"]) is not None:  # The file's own; asking would compute some.
            baked.vertex_normals = normals  # type: ignore[method-assign]
        baked.remove_unreferenced_vertices()
        baked.apply_transform(T_gltf_file @ part.T_file_part)
        scene.geometry[f"part{number}"] = baked
        scene.graph.update(f"part{number}", geometry=f"part{number}", matrix=np.eye(4))
    return trimesh.exchange.gltf.export_glb(scene)


def _own_visual(mesh: trimesh.Trimesh) -> Any:
    """A copy that shares the material, whose images `copy()` would duplicate for each part."""
    if not isinstance(mesh.visual, trimesh.visual.TextureVisuals):
        return mesh.visual and mesh.visual.copy()
    visual = trimesh.visual.TextureVisuals(
        material=mesh.visual.material, face_materials=copy(mesh.visual.face_materials)
    )
    visual.vertex_attributes.update(dict(mesh.visual.vertex_attributes.items()))
    return visual
