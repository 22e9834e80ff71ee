"""Where an object can rest: on the level surfaces of a world's parts. Everything is in the world frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rog_models.errors import SceneError
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.voxels import CELL, LAYER, SILL, layers_between
from rog_models.world.floor_plan import rooms
from rog_models.world.part import Part, Place
from rog_models.world.surroundings import Surroundings

Floats = NDArray[np.float64]

HIGHEST = 1.9  # Metres, of a support.
SNAP = 0.06  # Metres by which a given height may miss its support.
LEVEL = 0.015  # Metres by which a support may be uneven under the object.
BEARING = 0.7  # The share of the object's base, along each edge, that must be over its support.
GAP = 0.03  # Metres that a chosen spot leaves round the object,
HAND_GAP = 0.1  # and that it had better leave for the hands.
OVERHEAD = 1.35  # Metres. Above this, an object is left at the very edge.
HANDY = 0.9  # Metres: the height that is preferred.
STANDING_ROOM = 0.24  # Metres round a person,
REACHES = np.arange(0.3, 0.86, 0.025)  # who may be so far from a small object.
CANDIDATES = 1200
APART = 0.35  # Metres between the spots that are offered.
_CORNERS = np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]) / 2


@dataclass(frozen=True)
class Supports:
    """For one object among the other parts. A *spot* is the x, y, z and yaw of its anchor."""

    mesh: ObjectMesh
    world: Surroundings

    def spots(self, name: str, place: Place, near: Floats | None = None) -> Floats:
        """(K, 4): the one spot that a place gives, or the best few that it leaves open. `name` is for refusals."""
        part = self._part(name, place.on)
        if place.is_open:
            assert part is not None
            return self._free_spots(name, place, part, near)
        yaws = [place.yaw] if place.yaw is not None else [0, *self._square_yaws(part)]
        point = np.array([[place.x, place.y]])
        if math.isnan(place.z):
            assert part is not None
            levels = (self._under(point, z + SNAP, [part])[0] for z in np.unique(_level_points(part)[:, 2].round(2)))
            heights = sorted({z for z in levels if z > SILL}, key=lambda z: abs(z - HANDY))
            heights.sort(key=lambda z: not self._is_free(np.r_[point[0], z, yaws[0]][None], 0)[0])
            if not heights:
                raise SceneError(f"{name} is at {_shown(place)}, where {place.on!r} has no level surface.")
            height = heights[0]
        else:
            height = self.height_under(name, place)
        spots = np.array([(place.x, place.y, height, yaw) for yaw in yaws])
        if height > HIGHEST + LEVEL:
            raise SceneError(f"{name} is {height:.2f} m up, out of reach; the highest support is {HIGHEST} m.")
        if height > SILL and not len(spots := spots[self.bears(spots)]):
            raise SceneError(
                f"{name} is at {_shown(place)}, where {self.name_under(replace(place, z=height))!r} is too narrow: "
                f"the object's base of {self._base[1][0]:.2f} x {self._base[1][1]:.2f} m would not rest on it."
            )
        return spots[:1] * (1, 1, height > SILL, 1)

    def height_under(self, name: str, place: Place) -> float:
        """Of the support that a place is on, or nearly on. A rug's counts as the floor's."""
        part, (middle, size) = self._part(name, place.on), self._base
        points = _laid(np.array([[place.x, place.y, 0, place.yaw or 0]]), middle + BEARING * size * _CORNERS)[0]
        height = self._under(points, place.z + SNAP, [part] if part else self.world.parts).max()
        if abs(height - place.z) > SNAP or (part and height <= SILL):
            under = (
                repr(self.name_under(place))
                if height > SILL
                else f"the floor, off {place.on!r}"
                if part
                else "the floor"
            )
            where = f"in mid-air, {place.z - height:.2f} m above {under}" if place.z > height else "under the floor"
            raise SceneError(f"{name} is at {_shown(place)}: {where}.")
        return float(height) * (height > SILL)

    def under(self, points: Floats, below: float, yaw: float) -> Floats:
        """(K, 4): the free spots on the first surfaces beneath a height, at those of (N, 2) points that have one."""
        spots = np.c_[points, self._under(points, below, self.world.parts), np.full(len(points), yaw)]
        spots[:, 2] *= spots[:, 2] > SILL
        return spots[((spots[:, 2] == 0) | self.bears(spots)) & self._is_free(spots, GAP)]

    def bears(self, spots: Floats, whole: bool = True) -> NDArray[np.bool_]:
        """(N,): whether the support is level under the middle and, if `whole`, the corners of the object's base."""
        middle, size = self._base
        points = _laid(spots, middle + whole * BEARING * size * _CORNERS)
        heights = self._under(points.reshape(-1, 2), np.repeat(spots[:, 2], 5) + 2 * LEVEL, self.world.parts)
        return abs(heights.reshape(-1, 5) - spots[:, 2, None]).max(axis=1) < LEVEL

    def name_under(self, place: Place) -> str:
        points = _laid(
            np.array([[place.x, place.y, 0, place.yaw or 0]]), self._base[0] + self._base[1] * BEARING * _CORNERS
        )
        return max(self.world.parts, key=lambda part: self._under(points[0], place.z + SNAP, [part]).max()).name

    def _part(self, name: str, wanted: str | None) -> Part | None:
        part = next((part for part in self.world.parts if part.name == wanted), None)
        if wanted is not None and part is None:
            raise SceneError(f"{name} is on {wanted!r:.80}, which is not another part of the world.")
        return part

    def _free_spots(self, name: str, place: Place, part: Part, near: Floats | None) -> Floats:
        points = _level_points(part)
        points = points if math.isnan(place.z) else points[abs(points[:, 2] - place.z) <= SNAP]
        yaws = self._square_yaws(part) if place.yaw is None else [place.yaw]
        spots = np.concatenate([np.c_[points, np.full(len(points), yaw)] for yaw in yaws])
        on = f"{name} is on {part.name!r}"
        size = " x ".join(f"{edge:.2f}" for edge in self.mesh.size)
        for keep, cause in (
            (lambda own: own[:, 2] > SILL, "which has no level surface" + " at that height" * (place.z > 0)),
            (lambda own: own[:, 2] <= HIGHEST + LEVEL, f"which is out of reach: the highest support is {HIGHEST} m"),
            (self.bears, f"which is too narrow for the object ({size} m)"),
            (lambda own: self._is_free(own, GAP), f"where every spot is taken, or too low for the object ({size} m)"),
            (lambda own: np.isfinite(self._reach(own)), "where every free spot is out of a person's reach"),
        ):
            if not len(spots) or not len(spots := spots[keep(spots)]):
                raise SceneError(f"{on}, {cause}.")
        is_roomy = self._is_free(spots, HAND_GAP, HAND_GAP)
        inner = self._is_inside(spots) | (spots[:, 2] > OVERHEAD)
        costs = 3 * self._reach(spots) + abs(spots[:, 2] - HANDY) + 2 * ~is_roomy + ~inner
        costs += 0.2 * np.linalg.norm(spots[:, :2] - (part.bounds.mean(0) if near is None else near)[:2], axis=1)
        chosen: list[Floats] = []
        while len(chosen) < 4 and np.isfinite(costs).any():
            chosen.append(spots[costs.argmin()])
            costs[np.linalg.norm(spots[:, :3] - chosen[-1][:3], axis=1) < APART] = np.inf
        return np.array(chosen)

    def _is_inside(self, spots: Floats) -> NDArray[np.bool_]:
        """(N,): whether the whole base is a little way from the support's edges."""
        middle, size = self._base
        points = _laid(spots, middle + (size + 4 * GAP) * _CORNERS[1:]).reshape(-1, 2)
        heights = self._under(points, np.repeat(spots[:, 2], 4) + 2 * LEVEL, self.world.parts)
        return abs(heights.reshape(-1, 4) - spots[:, 2, None]).max(axis=1) < LEVEL

    def _is_free(self, spots: Floats, gap: float, above: float = 0.0) -> NDArray[np.bool_]:
        """(N,): whether no voxel is in the object's box, widened by a gap and made taller."""
        if not self.world.parts or not len(spots):
            return np.ones(len(spots), bool)
        half = self.mesh.size[:2] / 2 + gap
        grid = np.meshgrid(*(np.linspace(-own, own, min(math.ceil(2 * own / CELL), 24) + 1) for own in half))
        voxels = self.world.voxels(spots[:, :2], float(np.linalg.norm(half)) + CELL)
        cells = np.floor(_laid(spots, np.stack(grid, -1).reshape(-1, 2)) / CELL).astype(int) - voxels.corner
        top = max(self.mesh.size[2] + above, 1.5 * LAYER)
        layers = np.array([layers_between(z + LAYER + LEVEL / 3, z + top) for z in spots[:, 2].tolist()])
        return ~(voxels.values[cells[..., 0], cells[..., 1]] & layers[:, None]).any(axis=1)

    def _reach(self, spots: Floats) -> Floats:
        """(N,): metres from the object's side to the nearest place where a person can stand; infinite if too far."""
        angles = np.arange(8) * math.tau / 8
        radii = REACHES + self.mesh.size[:2].min() / 2
        round_it = (radii[:, None, None] * np.c_[np.cos(angles), np.sin(angles)]).reshape(-1, 2)
        room = rooms(self.world.floor_plan(HIGHEST - 0.11), _laid(spots, round_it).reshape(-1, 2))
        can_stand = room.reshape(len(spots), len(radii), -1).max(axis=2) > STANDING_ROOM
        return np.where(can_stand.any(axis=1), REACHES[can_stand.argmax(axis=1)], np.inf)

    def _under(self, points: Floats, below: float | Floats, parts: Sequence[Part]) -> Floats:
        """(N,): the height of the first surface beneath (N, 2) points at some heights; the floor's is 0."""
        origins, heights = np.c_[points, np.broadcast_to(below, len(points))], np.zeros(len(points))
        for part in parts:
            over = np.flatnonzero(((points >= part.bounds[0, :2]) & (points <= part.bounds[1, :2])).all(axis=1))
            if len(over) and not part.is_wall:
                drops = part.surface.first_hits(part.in_mesh(origins[over]), np.array([0, 0, -1.0]))
                heights[over] = np.maximum(heights[over], origins[over, 2] - drops)
        return heights

    def _square_yaws(self, part: Part | None) -> list[float]:
        yaw = (part and part.place.yaw) or 0.0
        return [yaw, yaw + math.pi / 2]

    @cached_property
    def _base(self) -> tuple[Floats, Floats]:
        """The middle and the size of the rectangle round the vertices that the object stands on."""
        vertices = (self.mesh.vertices - self.mesh.anchor).astype(float)
        lowest = vertices[vertices[:, 2] < LEVEL / 2, :2]
        return (lowest.min(axis=0) + lowest.max(axis=0)) / 2, np.ptp(lowest, axis=0)


def _level_points(part: Part) -> Floats:
    """(N, 3), spread over the part's level triangles. Undersides are among them, since a mesh may be inside out."""
    a, b, c = part.vertices[part.mesh.faces.T]
    normals = np.cross(b - a, c - a)
    areas = abs(normals[:, 2]) * (abs(normals[:, 2]) > 0.99 * np.linalg.norm(normals, axis=1))
    if part.is_wall or not areas.any():
        return np.zeros((0, 3))
    rng = np.random.default_rng(0)
    drawn = rng.choice(len(areas), CANDIDATES, p=areas / areas.sum())
    u, v, w = rng.dirichlet((1, 1, 1), CANDIDATES).T[..., None]
    largest = np.argsort(-areas)[:100]  # The middles of their edges include the centres of rectangles.
    middles = [(first + second)[largest[areas[largest] > 0]] / 2 for first, second in ((a, b), (b, c), (c, a))]
    points = np.concatenate([u * a[drawn] + v * b[drawn] + w * c[drawn], *middles])
    above = part.surface.first_hits(part.in_mesh(points) + np.array([0, 0, 1e-3]), np.array([0, 0, 1.0]))
    return points[above > SNAP]


def _laid(spots: Floats, points: Floats) -> Floats:
    """(N, M, 2): points of the object's frame at each spot."""
    cos, sin = np.cos(spots[:, 3, None]), np.sin(spots[:, 3, None])
    x, y = points.T
    return spots[:, None, :2] + np.stack([cos * x - sin * y, sin * x + cos * y], -1)


def _shown(place: Place) -> str:
    return f"({place.x:.2f}, {place.y:.2f}" + ("" if math.isnan(place.z) else f", {place.z:.2f}") + ")"
