"""An object as the networks and the solver see it: a few tensors, whatever the size of its mesh."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import grid_sample, normalize

from rog_models.geometry.rotations import about_z
from rog_models.geometry.surface import Surface

GRID_CELLS = 100_000
FINEST_CELL = 0.0125
MARGIN = 0.08  # Of the grid round the object.
SAMPLES = 3000


def _directions(around: int, elevations: tuple[float, ...]) -> Tensor:
    up, turn = torch.cartesian_prod(torch.tensor(elevations).deg2rad(), torch.arange(around) * math.tau / around).T
    rings = torch.stack([up.cos() * turn.cos(), up.cos() * turn.sin(), up.sin()], -1)
    return torch.cat([rings, torch.tensor([[0, 0, 1.0], [0, 0, -1.0]])])


HULL_NORMALS = _directions(16, (-40.0, 0.0, 25.0, 55.0))
_PROBING = _directions(32, (-85.0, -75.0, -60.0, -45.0, -25.0, 0.0, 25.0, 45.0, 70.0))


@dataclass(frozen=True, eq=False)
class Shape:
    """In its own frame the object stands upright, with its anchor at the origin."""

    points: Tensor  # (N, 3) on the surface
    normals: Tensor  # (N, 3), towards the open side
    extremes: Tensor  # (M, 3): the vertices that stick out furthest, which are the ones to meet the floor
    grid: Tensor  # (4, Z, Y, X): signed distance and its gradient, in the frame that the shape was built in
    grid_bounds: Tensor  # (2, 3)
    M_shape_grid: Tensor  # (3, 3): the turn, mirror and scale applied since

    @classmethod
    def of(cls, vertices: NDArray[np.floating], faces: NDArray[np.integer], cells: int = GRID_CELLS) -> "Shape":
        """From a mesh that is already upright, with its anchor at the origin."""
        surface = Surface(vertices, faces)
        extremes = _extremes(torch.tensor(vertices, dtype=torch.float32))
        grid, grid_bounds = _distance_grid(surface, torch.stack(extremes.aminmax(dim=0)), cells)
        points, normals = surface.sample(SAMPLES, np.random.default_rng(0))
        both_sides = cls(points.repeat(2, 1), torch.cat([normals, -normals]), extremes, grid, grid_bounds, torch.eye(3))
        clearance = both_sides.distance(both_sides.points + 0.035 * both_sides.normals)
        exposed = clearance >= min(0.025, clearance.quantile(0.9).item())
        return replace(both_sides, points=both_sides.points[exposed], normals=both_sides.normals[exposed])

    def transformed(self, M: Tensor) -> "Shape":
        """Turned, mirrored or uniformly scaled by a (3, 3) matrix."""
        points, normals, extremes = self.points @ M.T, normalize(self.normals @ M.T, dim=-1), self.extremes @ M.T
        return replace(self, points=points, normals=normals, extremes=extremes, M_shape_grid=M @ self.M_shape_grid)

    def seen_from(self, yaw: float) -> "Shape":
        """In a frame that is turned by `yaw`."""
        return self.transformed(about_z(torch.tensor(-float(yaw))))

    @cached_property
    def bounds(self) -> Tensor:
        """(2, 3): the bounding box's lowest and highest corners."""
        return torch.stack(self.extremes.aminmax(dim=0))

    @cached_property
    def hull(self) -> Tensor:
        """How far the object reaches along each of `HULL_NORMALS`."""
        return (self.extremes @ HULL_NORMALS.T).amax(0)

    @cached_property
    def square_yaw(self) -> float:
        """The yaw, within 45 degrees, of the frame in which the footprint's bounding box is smallest."""
        yaws = torch.arange(-45.0, 45.0).deg2rad()
        low, high = (self.extremes @ about_z(yaws))[..., :2].aminmax(dim=1)
        return yaws[((high - low).prod(-1) * (1 + 0.03 * yaws.abs())).argmin()].item()

    def underside(self, R_world_object: Tensor) -> Tensor:
        """The height of the lowest point over the anchor, at each rotation."""
        return (R_world_object[..., 2, :] @ self.extremes.T).amin(-1)

    def distance(self, points: Tensor) -> Tensor:
        return self.field(points)[0]

    def field(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The signed distance to the surface at (..., 3) points, and the direction in which it grows."""
        scale = self.M_shape_grid[2, 2]
        low, high = self.grid_bounds
        wanted = points.reshape(-1, 3) @ self.M_shape_grid / scale**2
        within = wanted.clamp(low, high)
        where = (2 * (within - low) / (high - low) - 1)[None, None, None]
        values = grid_sample(self.grid[None], where, align_corners=True)[0, :, 0, 0].T
        distance, outward = values[:, :1], normalize(values[:, 1:], dim=-1)
        # Beyond the grid, measure to the surface point that is nearest to where the grid ends.
        beyond = (wanted != within).any(-1, keepdim=True)
        offset = wanted - within + distance * outward
        distance = torch.where(beyond, offset.norm(dim=-1, keepdim=True), distance)
        outward = normalize(torch.where(beyond, offset, outward) @ self.M_shape_grid.T, dim=-1)
        return (distance * scale).view(points.shape[:-1]), outward.view(points.shape)


def _extremes(vertices: Tensor) -> Tensor:
    for _ in range(2):  # Among each chunk, and then among their winners.
        vertices = torch.cat([chunk[(_PROBING @ chunk.T).argmax(1).unique()] for chunk in vertices.split(50_000)])
    return vertices


def _distance_grid(surface: Surface, bounds: Tensor, cells: int) -> tuple[Tensor, Tensor]:
    low, high = bounds[0] - MARGIN, bounds[1] + MARGIN
    cell = max(FINEST_CELL, ((high - low).prod().item() / cells) ** (1 / 3))
    x, y, z = (torch.linspace(a, b, math.ceil((b - a) / cell) + 1) for a, b in zip(low, high, strict=True))
    nodes = torch.stack(torch.meshgrid(z, y, x, indexing="ij")[::-1], -1)
    distance = surface.distance(nodes)
    boxed = ((nodes > bounds[0]) & (nodes < bounds[1])).all(-1)
    if boxed.any():
        distance[boxed] *= torch.where(surface.encloses(nodes[boxed]), -1, 1)
    gradient = torch.gradient(distance, spacing=[(axis[1] - axis[0]).item() for axis in (z, y, x)])
    return torch.stack([distance, *gradient[::-1]]), torch.stack([low, high])
