"""COLLADA's common effects (Phong, Blinn, Lambert and constant) as glTF materials."""

import re
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image
from trimesh.visual.material import PBRMaterial

from rog_models.mesh_io.folder import Folder
from rog_models.mesh_io.materials import open_image
from rog_models.mesh_io.text import numbers

Element = Any  # Of lxml, without namespaces.

_TEXTURES = {"diffuse": "baseColorTexture", "emission": "emissiveTexture", "bump": "normalTexture"}


def decimals(text: str, kind: type = float) -> np.ndarray:
    """Spaces part COLLADA's numbers, so a comma between digits is the decimal comma of the exporter's locale."""
    return numbers((re.sub(r"(?<=\d),(?=\d)", ".", text) if "," in text else text).encode(), kind)


class Materials:
    """`get(url)` is the material, or None if the document does not define it. Each is read once, as is each image."""

    def __init__(self, by_id: dict[tuple[str, str], Element], folder: Folder) -> None:
        self._by_id, self.folder = by_id, folder
        self.get, self._open = cache(self._read), cache(lambda name: open_image(name, folder))

    def _read(self, url: str) -> PBRMaterial | None:
        material = self._find("material", url)
        effect = None if material is None else self._find("effect", material.xpath("string(instance_effect/@url)"))
        if material is None or effect is None:
            self.folder.warn(f"uses the material {url[:200]!r}, which it does not define")
            return None
        textures: dict[str, Any] = {slot: self._texture(effect, tag) for tag, slot in _TEXTURES.items()}
        glow = (1, 1, 1) if textures["emissiveTexture"] else (0, 0, 0)
        (shininess,) = _values(effect, "shininess/float", (0,))
        return PBRMaterial(
            name=material.get("name"),
            baseColorFactor=np.r_[_values(effect, "diffuse/color", (1, 1, 1)).clip(max=1), 1],
            emissiveFactor=_values(effect, "emission/color", glow).clip(max=1),
            metallicFactor=0.0,
            roughnessFactor=float(np.sqrt(2 / (2 + shininess))),
            **textures,
        )

    def _find(self, tag: str, url: str) -> Element | None:
        name = url.strip().removeprefix("#")
        return self._by_id.get((tag, name), self._by_id.get((tag, unquote(name))))

    def _texture(self, effect: Element, tag: str) -> Image.Image | None:
        """A texture names a sampler, which names a surface, which names an image. Exporters skip either step."""
        if not (name := effect.xpath(f"string(.//{tag}/texture/@texture)")):
            return None
        for step in "sampler2D/source", "sampler2D/instance_image/@url", "surface/init_from":
            name = effect.xpath(f"string(.//newparam[@sid=$name]/{step})", name=name).strip() or name
        if (image := self._find("image", name)) is None:
            self.folder.warn(f"uses the image {name[:200]!r}, which it does not define")
            return None
        return self._open(image.xpath("string(init_from)").strip())


def _values(effect: Element, path: str, default: tuple[float, ...]) -> np.ndarray:
    """As many non-negative numbers as `default` has, which stands in for what is missing or damaged."""
    try:
        values = decimals(effect.xpath(f"string(.//{path})"))
    except ValueError:
        values = np.zeros(0)
    return np.resize(values if len(values) and np.isfinite(values).all() else default, len(default)).clip(min=0.0)
