"""Triangles on a tiled floor, under one sun that casts shadows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from rog_models.geometry.vectors import ZERO, Vector, along, clamped, cross, dot, scaled, sub, unit, vector
from rog_models.interaction import Floats
from rog_models.jit import Array, Compiled, inner
from rog_tools.render.raster import Camera, projected, ray

BACKGROUND = (246, 247, 249)


class Lighting(NamedTuple):
    """The sun and its shadows. A surface's colour is multiplied by the sum of the four kinds of light."""

    ambient: float = 0.44
    sky: float = 0.08  # On a surface that faces up.
    headlight: float = 0.24  # On one that faces the camera.
    sun: float = 0.4  # On one that faces the sun.
    sun_in_shadow: float = 0.14  # What is left of that in a shadow.
    sun_azimuth: float = -0.8  # Radians from the camera's.
    sun_elevation: float = 1.0  # Radians.
    sun_distance: float = 20  # In diagonals of the scene: far enough for its rays to be nearly parallel.
    shadow_map: tuple[int, int] = (512, 512)  # Pixels.
    shadow_bias: float = 0.012  # Metres, which keep a surface from shading itself.
    shadow_color: tuple[int, int, int] = (24, 34, 60)  # On the floor.
    shadow_opacity: int = 62  # Out of 255.
    shadow_blur: int = 2  # Pixels of the shadow map.


class FloorPattern(NamedTuple):
    tile: float = 0.5  # Metres.
    color: tuple[int, int, int] = (20, 30, 50)
    opacity: int = 24  # Out of 255.
    contrast: int = 6  # Added to the opacity of a dark tile, and taken from that of a light one.
    pixels: int = 256  # Of the texture's side.


_LIGHT, _FLOOR = Lighting(), FloorPattern()
_CAMERA_DISTANCE = 3  # In diagonals of the scene.


class Surface(NamedTuple):
    """Triangles in the world. The first `len(normals)` vertices are shaded smoothly and the others flat."""

    vertices: Floats
    faces: NDArray[np.int32]
    colors: NDArray[np.uint8]  # Of the vertices.
    normals: Floats


@dataclass(frozen=True, eq=False)
class View:
    """A camera, the sun as a second camera, and the disc of floor that is drawn."""

    camera: Camera
    sun: Camera
    centre: Floats  # (3,), in the world.
    radius: float  # Metres from there, at which the floor has faded out.

    @classmethod
    def of(cls, points: Floats, azimuth: float, elevation: float, size: tuple[int, int]) -> "View":
        """The view that holds (N, 3) world points. The angles are those of `Camera.framing`."""
        low, high = points.min(axis=0), points.max(axis=0)
        extent = float(np.linalg.norm(high - low))
        camera = Camera.framing(points, azimuth, elevation, _CAMERA_DISTANCE * extent, size)
        sun_angles = azimuth + _LIGHT.sun_azimuth, _LIGHT.sun_elevation
        sun = Camera.framing(points, *sun_angles, _LIGHT.sun_distance * extent, _LIGHT.shadow_map)
        return cls(camera, sun, (low + high) / 2, extent)

    def moved(self, shift: Floats) -> "View":
        camera, sun = (each._replace(eye=each.eye + shift) for each in (self.camera, self.sun))
        return View(camera, sun, self.centre + shift, self.radius)

    @cached_property
    def floor(self) -> Image.Image:
        """The empty floor, fading out with distance."""
        centre, radius = self.centre.tolist(), self.radius
        pixels = _FLOOR.pixels
        x, y = (np.linspace(at - radius, at + radius, pixels, dtype=np.float32) for at in centre[:2])
        sharpness = _FLOOR.tile * pixels / radius / np.pi
        checks = np.outer(*(np.clip(np.sin(axis * (np.pi / _FLOOR.tile)) * sharpness, -1, 1) for axis in (y, x)))
        fade = np.clip(2 - 2 * np.hypot(x - centre[0], y[:, None] - centre[1]) / radius, 0, 1)
        tiles = Image.fromarray((fade * (_FLOOR.opacity + _FLOOR.contrast * checks)).astype(np.uint8))
        corners = [(x[0], y[0], 0), (x[-1], y[0], 0), (x[-1], y[-1], 0), (x[0], y[-1], 0)]
        on_tiles = np.array([(0, 0), (pixels, 0), (pixels, pixels), (0, pixels)])
        darkness = self._warp_to_floor(tiles, on_tiles, np.array(corners, np.float32))
        floor = Image.new("RGB", darkness.size, BACKGROUND)
        floor.paste(_FLOOR.color, mask=darkness)
        return floor

    def picture(self, surface: Surface, floor: Image.Image | None = None) -> Image.Image:
        """The surface and its shadow, on the empty floor or on a copy of it that has been drawn on."""
        sun_map = self.sun.rasterize(surface.vertices, surface.faces)[0]
        silhouette = Image.fromarray((sun_map > 0).astype(np.uint8) * _LIGHT.shadow_opacity)
        shadow = np.asarray(silhouette.filter(ImageFilter.BoxBlur(_LIGHT.shadow_blur)))
        pixels = np.array(floor or self.floor)
        _shade_floor(pixels, self.camera, self.sun, shadow)
        _shade(pixels, self.camera, self.sun, sun_map, surface, *self.camera.rasterize(surface.vertices, surface.faces))
        return Image.fromarray(pixels)

    def _warp_to_floor(self, image: Image.Image, on_image: NDArray[np.number], on_floor: Floats) -> Image.Image:
        """The camera's picture of an image on the floor, given four (4, 2) pixels and their (4, 3) world points."""
        x, y = self.camera.project(on_floor)[:, :2].T.astype(float)
        u, v = on_image.T.astype(float)
        one, zeros = np.ones(4), np.zeros((4, 3))
        equations = np.r_[np.c_[x, y, one, zeros, -u * x, -u * y], np.c_[zeros, x, y, one, -v * x, -v * y]]
        homography = np.linalg.solve(equations, np.r_[u, v]).tolist()
        size = (self.camera.width, self.camera.height)
        return image.transform(size, Image.Transform.PERSPECTIVE, homography, Image.Resampling.BILINEAR)


@Compiled
def _shade_floor(pixels: Array, camera: Camera, sun: Camera, shadow: Array) -> None:
    """Darken the floor in `pixels`. `shadow` holds the opacity, out of 255, for each pixel of the sun's picture."""
    eye = vector(camera.eye)
    for row in range(camera.height):
        for column in range(camera.width):
            direction = ray(camera, row, column)
            x, y, _ = projected(sun, along(eye, direction, -eye[2] / direction[2]))
            if direction[2] < 0 and 0 <= x < sun.width and 0 <= y < sun.height and shadow[int(y), int(x)]:
                opacity = shadow[int(y), int(x)]
                for channel in range(3):
                    lit = float(pixels[row, column, channel])
                    pixels[row, column, channel] = lit + (_LIGHT.shadow_color[channel] - lit) * opacity / 255 + 0.5


@Compiled
def _shade(
    pixels: Array,
    camera: Camera,
    sun: Camera,
    sun_map: Array,
    surface: Surface,
    inverse_depth: Array,
    face: Array,
    weights: Array,
) -> None:
    """Paint the surface into `pixels`, from the camera's buffers and the sun's 1 / depth (see `Camera.rasterize`)."""
    for row in range(camera.height):
        for column in range(camera.width):
            if inverse_depth[row, column]:
                direction, corners = ray(camera, row, column), surface.faces[face[row, column]]
                normal = _normal(surface, corners, weights[row, column], direction)
                point = along(vector(camera.eye), direction, 1 / np.float64(inverse_depth[row, column]))
                x, y, near = projected(sun, along(point, normal, _LIGHT.shadow_bias))
                blocker = sun_map[int(clamped(y, 0.0, sun.height - 1.0)), int(clamped(x, 0.0, sun.width - 1.0))]
                sunlight = max(-dot(normal, vector(sun.R_camera_world[2])), 0.0)
                facing = -dot(normal, vector(camera.R_camera_world[2]))
                is_lit = blocker * (1 / near - _LIGHT.shadow_bias) < 1
                light = _LIGHT.ambient + _LIGHT.sky * normal[2] + _LIGHT.headlight * facing
                light += sunlight * (_LIGHT.sun if is_lit else _LIGHT.sun_in_shadow)
                for channel in range(3):
                    pixels[row, column, channel] = clamped(surface.colors[corners[0], channel] * light, 0.0, 255.0)


@inner
def _normal(surface: Surface, corners: Array, weights: Array, looking: Vector) -> Vector:
    """The unit world normal at a point of a triangle. A flat one faces the camera: meshes are wound either way."""
    if corners[0] < len(surface.normals):
        normal = ZERO
        for corner in range(3):
            normal = along(normal, vector(surface.normals[corners[corner]]), np.float64(weights[corner]))
        return unit(normal)
    a = vector(surface.vertices[corners[0]])
    normal = cross(sub(vector(surface.vertices[corners[1]]), a), sub(vector(surface.vertices[corners[2]]), a))
    return unit(scaled(normal, -1.0 if dot(normal, looking) > 0 else 1.0))
