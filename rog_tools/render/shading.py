"""Triangles on a tiled floor, under one sun that casts shadows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from rog_models.interaction import Floats
from rog_tools.render.raster import Camera

BACKGROUND = (246, 247, 249)
TILE = 0.5  # Metres.
_SHADOW_MAP = (512, 512)


@dataclass(frozen=True, eq=False)
class Surface:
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
        camera, sun = (replace(each, eye=each.eye + shift) for each in (self.camera, self.sun))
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
        shadow = Image.fromarray((from_sun > 0).astype(np.uint8) * 62).filter(ImageFilter.BoxBlur(2))
        square = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)], np.float32) + self.centre * (1, 1, 0)
        canvas = (floor or self.floor).copy()
        canvas.paste((24, 34, 60), mask=self._laid(shadow, self.sun.project(square)[:, :2], square))
        pixels = np.array(canvas)
        nearness, face, weights = self.camera.look(surface.vertices, surface.faces)
        hit = np.nonzero(nearness)
        rays = self.camera.rays(*hit)
        corners = surface.faces[face[hit]]
        normals = _normals(surface, corners, weights[hit], rays)
        light = self._light(self.camera.eye + rays / nearness[hit][:, None], normals, from_sun)
        pixels[hit] = np.minimum(surface.colors[corners[:, 0]] * light[:, None], 255)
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

    def _light(self, points: Floats, normals: Floats, from_sun: Floats) -> Floats:
        column, row, nearness = self.sun.project(points + 0.012 * normals).T
        blocker = from_sun[tuple(np.clip(axis.astype(int), 0, _SHADOW_MAP[0] - 1) for axis in (row, column))]
        sunlit = blocker * (1 / nearness - 0.012) < 1
        sun = np.maximum(normals @ -self.sun.R_camera_world[2], 0) * np.where(sunlit, 1, 0.35)
        return 0.44 + 0.08 * normals[:, 2] + 0.24 * (normals @ -self.camera.R_camera_world[2]) + 0.4 * sun


def _normals(surface: Surface, corners: NDArray[np.int32], weights: Floats, rays: Floats) -> Floats:
    """Each pixel's unit normal. Flat ones face the camera, since users' meshes are wound either way."""
    normals = np.empty_like(rays)
    smooth = corners[:, 0] < len(surface.normals)
    normals[smooth] = np.einsum("nc,ncd->nd", weights[smooth], surface.normals[corners[smooth]])
    a, b, c = surface.vertices[corners[~smooth].T]
    flat = np.cross(b - a, c - a)
    normals[~smooth] = flat * -np.sign(np.einsum("nd,nd->n", flat, rays[~smooth]))[:, None]
    return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-20)
