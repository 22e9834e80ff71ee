"""An object's signed distance, on a grid."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rog_models.geometry.surface import Surface
from rog_models.geometry.vectors import (
    Vector,
    along,
    boxed,
    clamped,
    matrix,
    norm,
    scaled,
    sub,
    times,
    transposed,
    unit,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.kernels import kernel

FINEST_CELL = 0.0125
MARGIN = 0.08  # Round the object.


class Grid(NamedTuple):
    values: Array  # (4, Z, Y, X): the distance and its gradient
    bounds: Array  # (2, 3)
    M_shape_grid: Array  # (3, 3): a turn, a mirror and a scale


def distance_grid(surface: Surface, bounds: Tensor, cells: int) -> tuple[Tensor, Tensor]:
    """A grid's values and bounds, for a surface within `bounds`."""
    low, high = bounds[0] - MARGIN, bounds[1] + MARGIN
    cell = max(FINEST_CELL, ((high - low).prod().item() / cells) ** (1 / 3))
    x, y, z = (torch.linspace(a, b, math.ceil((b - a) / cell) + 1) for a, b in zip(low, high, strict=True))
    nodes = torch.stack(torch.meshgrid(z, y, x, indexing="ij")[::-1], -1)
    distance = surface.distance(nodes)
    within = ((nodes > bounds[0]) & (nodes < bounds[1])).all(-1)
    if within.any():
        distance[within] *= torch.where(surface.encloses(nodes[within]), -1, 1)
    gradient = torch.gradient(distance, spacing=[(axis[1] - axis[0]).item() for axis in (z, y, x)])
    return torch.stack([distance, *gradient[::-1]]), torch.stack([low, high])


@inner
def field_at(grid: Grid, point: Vector) -> tuple[float, Vector]:
    """The signed distance to the surface, and the direction in which it grows."""
    M, values = matrix(grid.M_shape_grid), grid.values
    scale, low, high = M[2][2], vector(grid.bounds[0]), vector(grid.bounds[1])
    wanted = scaled(times(transposed(M), point), 1 / (scale * scale))
    x, y, z = boxed(wanted, grid.bounds)
    cell = (
        _cell((z - low[2]) / (high[2] - low[2]), values.shape[1]),
        _cell((y - low[1]) / (high[1] - low[1]), values.shape[2]),
        _cell((x - low[0]) / (high[0] - low[0]), values.shape[3]),
    )
    distance = _blend(values[0], cell)
    outward = unit((_blend(values[1], cell), _blend(values[2], cell), _blend(values[3], cell)))
    if x != wanted[0] or y != wanted[1] or z != wanted[2]:
        # Beyond the grid, measure to the surface point that is nearest to where the grid ends.
        outward = along(sub(wanted, (x, y, z)), outward, distance)
        distance = norm(outward)
    return distance * scale, unit(times(M, outward))


@kernel
def distances_at(grid: Grid, points: Array) -> Array:
    distances = np.empty(len(points), np.float32)
    for index in range(len(points)):
        distances[index] = field_at(grid, vector(points[index]))[0]
    return distances


@inner
def _cell(share: float, nodes: int) -> tuple[int, float]:
    """The node before a share of an axis, and how far on it is to the next."""
    node = int(clamped(share * (nodes - 1), 0.0, nodes - 2.0))
    return node, share * (nodes - 1) - node


@inner
def _blend(values: Array, cell: tuple[tuple[int, float], ...]) -> float:
    (k, w), (j, v), (i, u) = cell
    total = 0.0
    for up in range(2):
        for across in range(2):
            row = values[k + up, j + across]
            total += (w if up else 1 - w) * (v if across else 1 - v) * ((1 - u) * row[i] + u * row[i + 1])
    return total
