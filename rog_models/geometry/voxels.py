"""Surfaces as voxels. Each column over the floor is one integer, with a bit for every layer that a surface touches.

All share one lattice, so that they can be laid over each other. Heights under `SILL` and over `CEILING` are left out.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rog_models.geometry.vectors import Vector, along, put, sub, vector
from rog_models.jit import Array, Compiled, inner

CELL = 0.025  # Metres, the edge of a column.
LAYER = 0.04  # Metres, the height of a voxel.
LAYERS = 62
SILL = 0.04  # What is lower can be walked over.
CEILING = SILL + LAYERS * LAYER
BLOCK = 4


class Cells(NamedTuple):
    """A value for each column of a rectangle of the lattice."""

    values: Array  # (X, Y)
    corner: Array  # (2,): the lattice's indices of the first

    @classmethod
    def over(cls, low: NDArray[np.floating], high: NDArray[np.floating], dtype: type) -> "Cells":
        """Zeros that cover a box, from its corners in metres."""
        first, last = (np.floor(np.asarray(point[:2], float) / CELL).astype(np.int64) for point in (low, high))
        return cls(np.zeros(last - first + 1, dtype), first)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 2): the lowest and the highest corner, in metres."""
        return CELL * np.stack([self.corner, self.corner + self.values.shape])

    def overlaid(self, others: Sequence["Cells"], combine: np.ufunc) -> "Cells":
        """These cells, changed in place by combining them with the others wherever they overlap."""
        (x, y), (width, depth) = self.corner.tolist(), self.values.shape
        for values, corner in others:
            i, j = corner[0] - x, corner[1] - y
            if i < width and j < depth and i + len(values) > 0 and j + values.shape[1] > 0:
                shared = self.values[max(i, 0) : i + len(values), max(j, 0) : j + values.shape[1]]
                combine(shared, values[max(-i, 0) : width - i, max(-j, 0) : depth - j], out=shared)
        return self


def voxels_of(vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> Cells:
    """Every voxel that a triangle passes through. The mesh may be open or inside out."""
    heights = vertices[:, 2][faces]
    faces = faces[(heights.max(axis=1) > SILL) & (heights.min(axis=1) < CEILING)]
    if not len(faces):
        return Cells(np.zeros((0, 0), np.int64), np.zeros(2, np.int64))
    used = vertices[np.flatnonzero(np.bincount(faces.ravel()))]
    voxels = Cells.over(used.min(axis=0), used.max(axis=0), np.int64)
    in_cells = (vertices - (*voxels.corner * CELL, SILL)) / (CELL, CELL, LAYER)
    _rasterize(in_cells, np.ascontiguousarray(faces, np.int64), voxels.values)
    return voxels


def blocks_of(voxels: Cells) -> Cells:
    """The voxels with `BLOCK` columns by `BLOCK` merged into one, for `may_touch`."""
    first = voxels.corner // BLOCK
    blocks = Cells(np.zeros((voxels.corner + voxels.values.shape) // BLOCK - first + 1, np.int64), first)
    _merge(voxels, blocks)
    return blocks


@inner
def may_touch(blocks: Cells, point: Vector, reach: float) -> bool:
    """Quickly: false only if no voxel is within reach of a point."""
    (x, y, z), edge, found = point, BLOCK * CELL, 0
    for i in range(math.floor((x - reach) / edge), math.floor((x + reach) / edge) + 1):
        for j in range(math.floor((y - reach) / edge), math.floor((y + reach) / edge) + 1):
            found |= value_at(blocks, i, j)
    return found & layers_between(z - reach, z + reach) != 0


@Compiled
def _merge(voxels: Cells, blocks: Cells) -> None:
    for i in range(voxels.values.shape[0]):
        row = blocks.values[(i + voxels.corner[0]) // BLOCK - blocks.corner[0]]
        for j in range(voxels.values.shape[1]):
            row[(j + voxels.corner[1]) // BLOCK - blocks.corner[1]] |= voxels.values[i, j]


@inner
def layers_between(low: float, high: float) -> int:
    """The bits of the layers that lie between two heights in metres."""
    return _bits((low - SILL) / LAYER, (high - SILL) / LAYER)


@inner
def value_at(cells: Cells, i: int, j: int) -> Any:
    """At the lattice's indices; zero outside the rectangle."""
    i, j = i - cells.corner[0], j - cells.corner[1]
    return np.int64(cells.values[i, j]) if 0 <= i < cells.values.shape[0] and 0 <= j < cells.values.shape[1] else 0


@inner
def value_under(cells: Cells, x: float, y: float) -> int:
    return value_at(cells, math.floor(x / CELL), math.floor(y / CELL))


@inner
def nearest_voxel(voxels: Cells, point: Vector, reach: float) -> tuple[float, Vector]:
    """The distance from a point to the nearest voxel, but at most `reach`, and the offset from that voxel's centre."""
    (x, y, z), least, away = point, reach * reach, (0.0, 0.0, 1.0)
    wanted = layers_between(z - reach, z + reach)
    for i in range(math.floor((x - reach) / CELL), math.floor((x + reach) / CELL) + 1):
        for j in range(math.floor((y - reach) / CELL), math.floor((y + reach) / CELL) + 1):
            column, dx, dy = value_at(voxels, i, j) & wanted, x - (i + 0.5) * CELL, y - (j + 0.5) * CELL
            level = max(abs(dx) - CELL / 2, 0.0) ** 2 + max(abs(dy) - CELL / 2, 0.0) ** 2
            layer = max(math.floor((z - reach - SILL) / LAYER), 0)
            while level < least and column >> layer != 0:
                dz = z - SILL - (layer + 0.5) * LAYER
                square = level + max(abs(dz) - LAYER / 2, 0.0) ** 2
                if (column >> layer) & 1 != 0 and square < least:
                    least, away = square, (dx, dy, dz * (abs(dz) > LAYER / 2))
                layer += 1
    return math.sqrt(least), away


@inner
def _bits(low: float, high: float) -> int:
    """From heights in layers."""
    first, stop = max(math.floor(low), 0), min(math.floor(high) + 1, LAYERS)
    return (1 << stop) - (1 << first) if first < stop and high > 1e-3 else 0


@Compiled
def _rasterize(vertices: Array, faces: Array, columns: Array) -> None:
    """Cut each triangle into rows and those into columns, and set the bits for each piece's range of heights."""
    triangle, row, piece, spare = np.empty((3, 3)), np.empty((8, 3)), np.empty((8, 3)), np.empty((8, 3))
    for face in range(len(faces)):
        for corner in range(3):
            put(triangle[corner], vector(vertices[faces[face, corner]]))
        (left, right), (bottom, top) = _extent(triangle, 3, 0), _extent(triangle, 3, 2)
        whole = _bits(bottom, top)
        for i in range(max(math.floor(left), 0), min(math.floor(right) + 1, columns.shape[0])):
            count = _cut(spare, _cut(triangle, 3, 0, i, 1.0, spare), 0, i + 1, -1.0, row)
            near, far = _extent(row, count, 1)
            for j in range(max(math.floor(near), 0), min(math.floor(far) + 1, columns.shape[1])):
                if whole & (whole - 1) and whole & ~columns[i, j]:  # It spans layers, and may have some to add.
                    left_over = _cut(spare, _cut(row, count, 1, j, 1.0, spare), 1, j + 1, -1.0, piece)
                    low, high = _extent(piece, left_over, 2)
                    columns[i, j] |= _bits(low, high)
                else:
                    columns[i, j] |= whole


@inner
def _extent(polygon: Array, count: int, axis: int) -> tuple[float, float]:
    low, high = 1e9, -1e9
    for index in range(count):
        low, high = min(low, polygon[index, axis]), max(high, polygon[index, axis])
    return low, high


@inner
def _cut(polygon: Array, count: int, axis: int, at: int, side: float, kept: Array) -> int:
    """Write the part of a convex polygon that is on one side of a plane to `kept`. Gives its number of corners."""
    size = 0
    for index in range(count):
        before = count - 1 if index == 0 else index - 1
        was, now = side * (polygon[before, axis] - at), side * (polygon[index, axis] - at)
        if (was < 0) != (now < 0) and size < len(kept):
            start = vector(polygon[before])
            put(kept[size], along(start, sub(vector(polygon[index]), start), was / (was - now)))
            size += 1
        if now >= 0 and size < len(kept):
            put(kept[size], vector(polygon[index]))
            size += 1
    return size
