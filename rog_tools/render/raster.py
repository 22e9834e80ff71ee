"""A pinhole camera and a depth buffer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rog_models.geometry.vectors import Vector, matrix, put, sub, times, transposed, vector
from rog_models.interaction import Floats
from rog_models.jit import Array, Compiled, inner

_FILL = 0.92  # The share of the picture's width or height that `Camera.framing` fills.
_EDGE_TOLERANCE = 1e-5  # Of a barycentric weight, so that no pixel falls between two triangles.


class Camera(NamedTuple):
    """A pinhole camera whose optical axis goes through the middle of its picture."""

    eye: Floats  # (3,), in the world.
    R_camera_world: Floats  # Its rows point right, down and ahead.
    focal: float  # In pixels.
    width: int
    height: int

    @classmethod
    def framing(
        cls, points: Floats, azimuth: float, elevation: float, distance: float, size: tuple[int, int]
    ) -> "Camera":
        """A camera `distance` metres from the centre of (N, 3) world points, zoomed so that they fill its picture.

        Seen from that centre, it is `azimuth` radians anticlockwise from +X and `elevation` radians above the horizon.
        """
        ahead = -np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
        right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
        rotation = np.array([right, np.cross(ahead, right), ahead], np.float32)
        turned = points @ rotation.T
        eye = (turned.min(axis=0) + turned.max(axis=0)) / 2 - np.array((0, 0, distance), np.float32)
        seen = turned - eye
        focal = _FILL / 2 * (size / np.abs(seen[:, :2] / seen[:, 2:]).max(axis=0)).min()
        return cls((eye @ rotation).astype(np.float32), rotation, float(focal), *size)

    def project(self, points: Floats) -> Floats:
        """(N, 3) world points as (column, row, 1 / depth), in pixels and 1 / metres."""
        return _project(self, np.ascontiguousarray(points, np.float32))

    def rasterize(self, vertices: Floats, faces: NDArray[np.int32]) -> tuple[Floats, NDArray[np.int32], Floats]:
        """For each pixel's nearest triangle: 1 / depth (0 if there is none), its index and the barycentric weights."""
        inverse_depth = np.zeros((self.height, self.width), np.float32)
        face, weights = np.empty(inverse_depth.shape, np.int32), np.empty((*inverse_depth.shape, 3), np.float32)
        _fill(self.project(vertices), faces, inverse_depth, face, weights)
        return inverse_depth, face, weights


@inner
def projected(camera: Camera, point: Vector) -> Vector:
    """One world point as (column, row, 1 / depth)."""
    x, y, z = times(matrix(camera.R_camera_world), sub(point, vector(camera.eye)))
    return x / z * camera.focal + camera.width / 2, y / z * camera.focal + camera.height / 2, 1 / z


@inner
def ray(camera: Camera, row: int, column: int) -> Vector:
    """The world vector from the eye through a pixel's centre, to a depth of 1 m."""
    x, y = (column + 0.5 - camera.width / 2) / camera.focal, (row + 0.5 - camera.height / 2) / camera.focal
    return times(transposed(matrix(camera.R_camera_world)), (x, y, 1.0))


@Compiled
def _project(camera: Camera, points: Array) -> Array:
    seen = np.empty(points.shape, np.float32)
    for index in range(len(points)):
        put(seen[index], projected(camera, vector(points[index])))
    return seen


@Compiled
def _fill(
    points: Floats, faces: NDArray[np.int32], inverse_depth: Floats, face: NDArray[np.int32], weights: Floats
) -> None:
    """Draw triangles of projected points into the three buffers that `Camera.rasterize` returns."""
    height, width = inverse_depth.shape
    for index in range(len(faces)):
        a, b, c = faces[index, 0], faces[index, 1], faces[index, 2]
        ax, ay, bx, by, cx, cy = points[a, 0], points[a, 1], points[b, 0], points[b, 1], points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        left, right = max(int(min(ax, bx, cx) + 0.5), 0), min(int(max(ax, bx, cx) + 0.5), width)
        for row in range(max(int(min(ay, by, cy) + 0.5), 0), min(int(max(ay, by, cy) + 0.5), height)):
            for column in range(left, right):
                x, y = column + 0.5 - ax, row + 0.5 - ay
                v, w = (x * (cy - ay) - (cx - ax) * y) / area, ((bx - ax) * y - x * (by - ay)) / area
                u = 1 - v - w
                near = u * points[a, 2] + v * points[b, 2] + w * points[c, 2]
                if min(u, v, w) >= -_EDGE_TOLERANCE and near > inverse_depth[row, column]:
                    inverse_depth[row, column], face[row, column] = near, index
                    weights[row, column, 0], weights[row, column, 1], weights[row, column, 2] = u, v, w
