"""An object as the networks and the solver see it: a few tensors, whatever the size of its mesh."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.geometry.coarse import coarsened
from rog_models.geometry.grid import Grid, distance_grid, distances_at
from rog_models.geometry.rotations import about_z
from rog_models.geometry.surface import Surface
from rog_models.kernels import array_of

GRID_CELLS = 100_000
SAMPLES = 3000
_FAR = 10.0  # Metres.


def _directions(around: int, elevations: tuple[float, ...]) -> Tensor:
    up, turn = torch.cartesian_prod(torch.tensor(elevations).deg2rad(), torch.arange(around) * math.tau / around).T
    rings = torch.stack([up.cos() * turn.cos(), up.cos() * turn.sin(), up.sin()], -1)
    return torch.cat([rings, torch.tensor([[0, 0, 1.0], [0, 0, -1.0]])])


def lattice(x: tuple[float, ...], y: tuple[float, ...], z: tuple[float, ...]) -> Tensor:
    return torch.cartesian_prod(torch.tensor(x), torch.tensor(y), torch.tensor(z))


_CORNERS = lattice((0.0, 1.0), (0.0, 1.0), (0.0, 1.0))
_OUTLINE = lattice((0.0, 0.5), (0.0, 0.5, 1.0), (0.1, 0.35, 0.6, 0.8, 1.0))
_FACES = _directions(16, (-40.0, 0.0, 25.0, 55.0))
HULL_NORMALS = _FACES[_FACES[:, 0].argsort(stable=True)]  # From -X, where the person is: a search ends soonest there.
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
        extremes = _extremes(torch.tensor(vertices, dtype=torch.float32))
        bounds = torch.stack(extremes.aminmax(dim=0))
        grid, grid_bounds = distance_grid(Surface(*coarsened(vertices, faces)), bounds, cells)
        points, normals = Surface(vertices, faces).sample(SAMPLES, np.random.default_rng(0))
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
    def sides(self) -> dict[float, "Shape"]:
        """The shape `seen_from` each of the four yaws that are square to its footprint."""
        yaws = (self.square_yaw + quarter * math.pi / 2 for quarter in range(4))
        return {yaw: self.seen_from(yaw) for yaw in yaws}

    @cached_property
    def all_sides(self) -> dict[float, "Shape"]:
        """Those `sides`, and then the four between them."""
        return self.sides | {yaw + math.pi / 4: self.seen_from(yaw + math.pi / 4) for yaw in self.sides}

    @cached_property
    def corners(self) -> Tensor:
        """(8, 3): the surface points nearest to the bounding box's corners."""
        return _nearest(torch.cat([self.points, self.extremes]), self.in_box(_CORNERS))

    @cached_property
    def outline(self) -> Tensor:
        """(30, 3): the surface points nearest to a lattice over the half of the object that faces -X."""
        return _nearest(self.points, self.in_box(_OUTLINE))

    def in_box(self, shares: Tensor) -> Tensor:
        """Places in the bounding box, from shares of its edges."""
        return torch.lerp(self.bounds[0], self.bounds[1], shares)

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

    @cached_property
    def distances(self) -> Grid:
        return Grid(*map(array_of, (self.grid, self.grid_bounds, self.M_shape_grid)))

    def distance(self, points: Tensor) -> Tensor:
        """The signed distance to the surface at (..., 3) points."""
        return distances_at(self.distances, points.reshape(-1, 3)).view(points.shape[:-1])

    def footprint_distance(self, point: Tensor) -> float:
        """Metres from an (x, y) to the convex outline of the object on the floor; zero inside it."""
        outline = self.extremes[:, :2].numpy()
        hull = ConvexHull(outline, qhull_options="QJ")
        if (hull.equations @ [*point.tolist(), 1]).max() <= 0:
            return 0.0
        start, stop = outline[hull.simplices.T]
        edges, to_point = stop - start, point.numpy() - start
        share = ((edges * to_point).sum(-1) / (edges**2).sum(-1).clip(1e-12)).clip(0, 1)
        return float(np.linalg.norm(to_point - share[:, None] * edges, axis=-1).min())


class _NoShape(Shape):
    @cached_property
    def hull(self) -> Tensor:
        return torch.full((len(HULL_NORMALS),), -_FAR)

    @cached_property
    def sides(self) -> dict[float, Shape]:
        return {0.0: self}

    def footprint_distance(self, point: Tensor) -> float:
        return _FAR


# Stands in where there is no object. Its points are at its anchor, and yet everything is far outside it.
NO_SHAPE: Shape = _NoShape(
    points=torch.zeros(1, 3),
    normals=torch.zeros(1, 3),
    extremes=torch.zeros(1, 3),
    grid=torch.tensor([_FAR, 0, 0, 1]).view(4, 1, 1, 1).repeat(1, 2, 2, 2),
    grid_bounds=torch.tensor([[-1.0] * 3, [1.0] * 3]),
    M_shape_grid=torch.eye(3),
)


def _nearest(points: Tensor, places: Tensor) -> Tensor:
    return points[torch.cdist(places, points).argmin(1)]


def _extremes(vertices: Tensor) -> Tensor:
    for size in 5_000, len(vertices):  # Among each chunk, and then among their winners.
        winners = (chunk[np.unique((_PROBING @ chunk.T).numpy().argmax(1))] for chunk in vertices.split(size))
        vertices = torch.cat(list(winners))
    return vertices
