"""Exact distances to a triangle mesh, which may be open, inside out or in many parts."""

import atexit
from functools import cached_property
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class Surface:
    def __init__(self, vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> None:
        self._vertices = np.ascontiguousarray(vertices, np.float64)
        self._faces = np.ascontiguousarray(faces, np.int64)
        _ALIVE.add(self)

    @cached_property
    def _tree(self) -> Any:
        import igl

        tree = igl.AABB()
        tree.init(self._vertices, self._faces)
        return tree

    @cached_property
    def _windings(self) -> Any:
        import igl

        hierarchy = igl.FastWindingNumberBVH()
        hierarchy.init(self._vertices, self._faces)
        return hierarchy

    def distance(self, points: Tensor) -> Tensor:
        """Metres from (..., 3) points to the nearest triangle."""
        return torch.from_numpy(self._search(points)[0]).sqrt().float().view(points.shape[:-1])

    def nearest(self, points: Tensor) -> Tensor:
        """The surface's nearest point to each of (N, 3) points."""
        return torch.from_numpy(self._search(points)[2])

    def winding(self, points: Tensor) -> Tensor:
        """How often the mesh winds round each of (..., 3) points. It changes by one across the surface."""
        return torch.from_numpy(self._windings.winding_number(_queries(points))).view(points.shape[:-1])

    def encloses(self, points: Tensor) -> Tensor:
        """Whether the mesh winds round each point, in either sense."""
        return self.winding(points).abs() > 0.5

    def first_hits(self, origins: NDArray[np.float64], directions: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N,): metres along (N, 3) rays to the first triangle; infinite for those that meet none."""
        if not len(origins):
            return np.zeros(0)
        rays = (np.array(np.broadcast_to(each, origins.shape), np.float64, order="C") for each in (origins, directions))
        faces, lengths, _ = self._tree.intersect_ray_first(self._vertices, self._faces, *rays)
        return np.where(faces < 0, np.inf, lengths)

    @property
    def area(self) -> float:
        a, b, c = self._vertices[self._faces.T]
        return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)

    def _search(self, points: Tensor) -> Any:
        return self._tree.squared_distance(self._vertices, self._faces, _queries(points))

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Points spread by area, and their triangles' normals."""
        a, b, c = self._vertices[self._faces.T]
        normals = np.cross(b - a, c - a)
        areas = np.linalg.norm(normals, axis=1)
        drawn = rng.choice(len(areas), count, p=areas / areas.sum())
        u, v, w = rng.dirichlet((1, 1, 1), count).T[..., None]
        points = u * a[drawn] + v * b[drawn] + w * c[drawn]
        return torch.from_numpy(points).float(), torch.from_numpy(normals[drawn] / areas[drawn, None]).float()


_ALIVE: "WeakSet[Surface]" = WeakSet()


@atexit.register
def _free_trees() -> None:
    """libigl prints a page of warnings about any that a cache still holds when Python exits."""
    for surface in _ALIVE:
        for name in "_tree", "_windings":
            vars(surface).pop(name, None)


def _queries(points: Tensor) -> NDArray[np.float64]:
    return points.reshape(-1, 3).double().contiguous().numpy()
