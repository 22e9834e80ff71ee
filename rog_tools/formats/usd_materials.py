"""UsdPreviewSurface materials from a glTF's."""

from pathlib import Path
from typing import Any

from pxr import Sdf, UsdShade

from rog_tools.formats.gltf import Gltf
from rog_tools.formats.surfaces import Look, Surface, image_bytes, opened_image

_TYPES = Sdf.ValueTypeNames
_WRAPS = {33071: "clamp", 33648: "mirror"}  # Of glTF's samplers. Any other repeats.
_PACKABLE = {"PNG": "png", "JPEG": "jpg"}  # The kinds of image that a USDZ may hold.


class Materials:
    """Defines each material once, under a scope, and writes the images that they use to a folder."""

    def __init__(self, stage: Any, scope: Sdf.Path, document: Gltf, folder: Path) -> None:
        self._stage, self._scope, self._document, self._folder = stage, scope, document, folder
        self._made: dict[tuple[int | None, bool, bool], UsdShade.Material] = {}
        self._images: dict[int, str | None] = {}

    def of(self, surface: Surface) -> UsdShade.Material:
        key = surface.material, surface.uv is not None, surface.colors is not None
        if key not in self._made:
            path = self._scope.AppendChild(f"Material_{len(self._made)}")
            self._made[key] = self._define(path, surface.look, *key[1:])
        return self._made[key]

    def _define(self, path: Sdf.Path, look: Look, has_uv: bool, has_colors: bool) -> UsdShade.Material:
        material, shader = UsdShade.Material.Define(self._stage, path), self._shader(path, "UsdPreviewSurface")
        material.CreateSurfaceOutput().ConnectToSource(shader.CreateOutput("surface", _TYPES.Token))
        shader.CreateInput("metallic", _TYPES.Float).Set(look.metallic)
        shader.CreateInput("roughness", _TYPES.Float).Set(look.roughness)
        color, opacity = shader.CreateInput("diffuseColor", _TYPES.Color3f), shader.CreateInput("opacity", _TYPES.Float)
        color.Set(look.color[:3])
        opacity.Set(1.0 if look.alpha == "OPAQUE" else look.color[3])
        if look.alpha == "MASK":
            shader.CreateInput("opacityThreshold", _TYPES.Float).Set(look.cutoff)
        if has_uv and look.image is not None and (file := self._image(look.image)):
            texture = self._shader(path, "UsdUVTexture")
            texture.CreateInput("file", _TYPES.Asset).Set(f"./{file}")
            texture.CreateInput("scale", _TYPES.Float4).Set(look.color)
            texture.CreateInput("st", _TYPES.Float2).ConnectToSource(self._reader(path, "st", "float2"))
            for axis in "wrapS", "wrapT":
                texture.CreateInput(axis, _TYPES.Token).Set(_WRAPS.get(look.sampler.get(axis, 0), "repeat"))
            color.ConnectToSource(texture.CreateOutput("rgb", _TYPES.Float3))
            if look.alpha != "OPAQUE":
                opacity.ConnectToSource(texture.CreateOutput("a", _TYPES.Float))
        elif has_colors:
            color.ConnectToSource(self._reader(path, "displayColor", "float3"))
        return material

    def _shader(self, material: Sdf.Path, kind: str) -> UsdShade.Shader:
        shader = UsdShade.Shader.Define(self._stage, material.AppendChild(kind))
        shader.CreateIdAttr(kind)
        return shader

    def _reader(self, material: Sdf.Path, primvar: str, kind: str) -> UsdShade.Output:
        reader = self._shader(material, f"UsdPrimvarReader_{kind}")
        reader.CreateInput("varname", _TYPES.String).Set(primvar)
        return reader.CreateOutput("result", _TYPES.Find(kind))

    def _image(self, index: int) -> str | None:
        """Its file's name, or None if it cannot be read."""
        if index not in self._images:
            self._images[index] = None
            if image := opened_image(self._document, index):
                name = self._images[index] = f"image_{index}.{_PACKABLE.get(image.format or '', 'png')}"
                if image.format in _PACKABLE:
                    (self._folder / name).write_bytes(image_bytes(self._document, index))
                else:
                    image.convert("RGBA").save(self._folder / name)
        return self._images[index]
