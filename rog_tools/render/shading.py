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
TILE = 0.5  # Metres.
_SHADOW_MAP = (512, 512)
_SHADE = (24, 34, 60)


class Surface(NamedTuple):
    """Triangles in the world. The first `len(normals)` vertices are shaded smoothly and the others flat."""

    vertices: Floats
    faces: NDArray[np.int32]
    colors: NDArray[np.uint8]  # Of the vertices.
    normals: Floats


@dataclass(frozen=True, eq=False)
class View:
    """A camera, the sun as a second camera, and the patch of floor between them."""

    camera: Camera
    sun: Camera
    centre: Floats
    radius: float

    @classmethod
    def of(cls, points: Floats, azimuth: float, elevation: float, size: tuple[int, int]) -> "View":
        """The view that holds all the points."""
        low, high = points.min(axis=0), points.max(axis=0)
        extent = float(np.linalg.norm(high - low))
        camera = Camera.framing(points, azimuth, elevation, 3 * extent, size)
        sun = Camera.framing(points, azimuth - 0.8, 1.0, 20 * extent, _SHADOW_MAP)
        return cls(camera, sun, (low + high) / 2, extent)

    def moved(self, shift: Floats) -> "View":
        camera, sun = (each._replace(eye=each.eye + shift) for each in (self.camera, self.sun))
        return View(camera, sun, self.centre + shift, self.radius)

    @cached_property
    def floor(self) -> Image.Image:
        """The empty floor, fading out with distance."""
        centre, radius = self.centre.tolist(), self.radius
        pixels = 256
        x, y = (np.linspace(at - radius, at + radius, pixels, dtype=np.float32) for at in centre[:2])
        sharpness = TILE * pixels / radius / np.pi
        checks = np.outer(*(np.clip(np.sin(axis * (np.pi / TILE)) * sharpness, -1, 1) for axis in (y, x)))
        presence = np.clip(2 - 2 * np.hypot(x - centre[0], y[:, None] - centre[1]) / radius, 0, 1)
        tiles = Image.fromarray((presence * (24 + 6 * checks)).astype(np.uint8))
        corners = [(x[0], y[0], 0), (x[-1], y[0], 0), (x[-1], y[-1], 0), (x[0], y[-1], 0)]
        on_tiles = np.array([(0, 0), (pixels, 0), (pixels, pixels), (0, pixels)])
        darkness = self._laid(tiles, on_tiles, np.array(corners, np.float32))
        floor = Image.new("RGB", darkness.size, BACKGROUND)
        floor.paste((20, 30, 50), mask=darkness)
        return floor

    def picture(self, surface: Surface, floor: Image.Image | None = None) -> Image.Image:
        """The surface and its shadow, on the empty floor or on a copy of it that has been drawn on."""
        from_sun = self.sun.look(surface.vertices, surface.faces)[0]
        shadow = np.asarray(Image.fromarray((from_sun > 0).astype(np.uint8) * 62).filter(ImageFilter.BoxBlur(2)))
        pixels = np.array(floor or self.floor)
        _shade_floor(pixels, self.camera, self.sun, shadow)
        _shade(pixels, self.camera, self.sun, from_sun, surface, *self.camera.look(surface.vertices, surface.faces))
        return Image.fromarray(pixels)

    def _laid(self, image: Image.Image, on_image: NDArray[np.number], on_floor: Floats) -> Image.Image:
        """An image lying on the floor as the camera sees it, from the places of four points on both."""
        x, y = self.camera.project(on_floor)[:, :2].T.astype(float)
        u, v = on_image.T.astype(float)
        one, zeros = np.ones(4), np.zeros((4, 3))
        equations = np.r_[np.c_[x, y, one, zeros, -u * x, -u * y], np.c_[zeros, x, y, one, -v * x, -v * y]]
        homography = np.linalg.solve(equations, np.r_[u, v]).tolist()
        size = (self.camera.width, self.camera.height)
        return image.transform(size, Image.Transform.PERSPECTIVE, homography, Image.Resampling.BILINEAR)


@Compiled
def _shade_floor(pixels: Array, camera: Camera, sun: Camera, shadow: Array) -> None:
    """`shadow` is how dark the floor is, out of 255, as the sun sees it."""
    eye = vector(camera.eye)
    for row in range(camera.height):
        for column in range(camera.width):
            direction = ray(camera, row, column)
            x, y, _ = projected(sun, along(eye, direction, -eye[2] / direction[2]))
            if direction[2] < 0 and 0 <= x < sun.width and 0 <= y < sun.height and shadow[int(y), int(x)]:
                for channel in range(3):
                    lit = float(pixels[row, column, channel])
                    pixels[row, column, channel] = lit + (_SHADE[channel] - lit) * shadow[int(y), int(x)] / 255 + 0.5


@Compiled
def _shade(
    pixels: Array,
    camera: Camera,
    sun: Camera,
    from_sun: Array,
    surface: Surface,
    nearness: Array,
    face: Array,
    weights: Array,
) -> None:
    for row in range(camera.height):
        for column in range(camera.width):
            if nearness[row, column]:
                direction, corners = ray(camera, row, column), surface.faces[face[row, column]]
                normal = _normal(surface, corners, weights[row, column], direction)
                point = along(vector(camera.eye), direction, 1 / np.float64(nearness[row, column]))
                x, y, near = projected(sun, along(point, normal, 0.012))
                blocker = from_sun[int(clamped(y, 0.0, sun.height - 1.0)), int(clamped(x, 0.0, sun.width - 1.0))]
                sunlight = max(-dot(normal, vector(sun.R_camera_world[2])), 0.0)
                light = 0.44 + 0.08 * normal[2] - 0.24 * dot(normal, vector(camera.R_camera_world[2]))
                light += sunlight * (0.4 if blocker * (1 / near - 0.012) < 1 else 0.14)
                for channel in range(3):
                    pixels[row, column, channel] = clamped(surface.colors[corners[0], channel] * light, 0.0, 255.0)


@inner
def _normal(surface: Surface, corners: Array, weights: Array, looking: Vector) -> Vector:
    """A flat one faces the camera, since users' meshes are wound either way."""
    if corners[0] < len(surface.normals):
        normal = ZERO
        for corner in range(3):
            normal = along(normal, vector(surface.normals[corners[corner]]), np.float64(weights[corner]))
        return unit(normal)
    a = vector(surface.vertices[corners[0]])
    normal = cross(sub(vector(surface.vertices[corners[1]]), a), sub(vector(surface.vertices[corners[2]]), a))
    return unit(scaled(normal, -1.0 if dot(normal, looking) > 0 else 1.0))
