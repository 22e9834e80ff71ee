"""A pinhole camera and a depth buffer."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from rog_models.interaction import Floats


@dataclass(frozen=True, eq=False)
class Camera:
    eye: Floats
    R_camera_world: Floats  # Its rows point right, down and ahead.
    focal: float  # In pixels.
    width: int
    height: int

    @classmethod
    def framing(
        cls, points: Floats, azimuth: float, elevation: float, distance: float, size: tuple[int, int]
    ) -> "Camera":
        """The camera, seen from the points' centre at those angles, whose picture they just fill."""
        ahead = -np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
        right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
        rotation = np.array([right, np.cross(ahead, right), ahead], np.float32)
        turned = points @ rotation.T
        eye = (turned.min(axis=0) + turned.max(axis=0)) / 2 - np.array((0, 0, distance), np.float32)
        seen = turned - eye
        focal = 0.46 * (size / np.abs(seen[:, :2] / seen[:, 2:]).max(axis=0)).min()
        return cls(eye @ rotation, rotation, float(focal), *size)

    def project(self, points: Floats) -> Floats:
        """(N, 3) world points as (column, row, 1 / depth)."""
        seen = (points - self.eye) @ self.R_camera_world.T
        seen[:, 2] = 1 / seen[:, 2]
        seen[:, 0] = seen[:, 0] * seen[:, 2] * self.focal + self.width / 2
        seen[:, 1] = seen[:, 1] * seen[:, 2] * self.focal + self.height / 2
        return seen

    def rays(self, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> Floats:
        """The world directions through pixels, each of depth 1."""
        x, y = (columns + 0.5 - self.width / 2) / self.focal, (rows + 0.5 - self.height / 2) / self.focal
        return np.stack([x, y, np.ones_like(x)], axis=-1, dtype=np.float32) @ self.R_camera_world

    def look(self, vertices: Floats, faces: NDArray[np.int32]) -> tuple[Floats, NDArray[np.int32], Floats]:
        """For each pixel, the nearest surface: 1 / depth (0 for none), its face, and the face's corners' weights."""
        nearness = np.zeros((self.height, self.width), np.float32)
        face, weights = np.empty(nearness.shape, np.int32), np.empty((*nearness.shape, 3), np.float32)
        _fill(self.project(vertices), faces, nearness, face, weights)
        return nearness, face, weights


@numba.njit(cache=True, nogil=True)
def _fill(points: Floats, faces: NDArray[np.int32], nearness: Floats, face: NDArray[np.int32], weights: Floats) -> None:
    height, width = nearness.shape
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
                if min(u, v, w) >= -1e-5 and near > nearness[row, column]:
                    nearness[row, column], face[row, column] = near, index
                    weights[row, column, 0], weights[row, column, 1], weights[row, column, 2] = u, v, w
