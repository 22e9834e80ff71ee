"""Errands among the parts of worlds. What is solvable and what collides is judged here without the planner's code."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from numpy.random import Generator as Rng
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import binary_fill_holes, distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from tqdm import tqdm
from trimesh import Trimesh

from rog_models import InputError, Interaction, Synthesizer, World
from rog_models.body.mannequin import mannequin
from rog_models.geometry.furniture import random_furniture
from rog_models.geometry.surface import Surface
from rog_models.prepared import PreparedObject
from rog_models.world.flats import random_flat
from rog_models.world.part import Part, Place
from training.evaluation.routes import scored
from training.evaluation.scores import Score

ACTIONS = "carry", "walk", "carry", "push", "carry", "carry", "pull", "carry"  # In turn.
ERRANDS_A_FLAT = 4
PIXEL, FLOOR, HEAD = 0.05, 0.05, 2.0  # Metres: the search's grid, and the heights between which things are in the way.
HALF_WIDTH, ELBOW_ROOM = 0.32, 0.95  # The room that the search leaves on either side, and round an object's goal.
LARGEST_OBJECT = 0.62, 0.75, 1.3  # Its width, length and height.
DISTANCES = 2.0, 30.0
_STEPS = [(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2)]

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Errand:
    world: World
    part: str | None
    command: str
    options: dict[str, Any]
    shortest: float  # Metres that the object or, in a walk, the person must go.


@dataclass(frozen=True)
class _Grid:
    """The world's triangles, drawn from above."""

    parts: Sequence[Part]

    @cached_property
    def _standing(self) -> list[Part]:
        return [part for part in self.parts if part.bounds[1, 2] > FLOOR and part.bounds[0, 2] < HEAD]

    @cached_property
    def _low(self) -> Floats:
        return np.min([part.bounds[0, :2] for part in self._standing], axis=0)

    @cached_property
    def room(self) -> Floats:
        """(X, Y): metres to the nearest triangle or to the world's edge. What small parts enclose is filled."""
        size = (np.max([part.bounds[1, :2] for part in self._standing], axis=0) - self._low) // PIXEL + 1
        taken = np.zeros(size.astype(int), bool)
        for part in self._standing:
            image = Image.new("1", taken.shape[::-1])
            pen, corners = ImageDraw.Draw(image), part.vertices[part.mesh.faces]
            for triangle in corners[(corners[..., 2].max(axis=1) > FLOOR) & (corners[..., 2].min(axis=1) < HEAD)]:
                pen.polygon(((triangle[:, :2] - self._low) // PIXEL)[:, ::-1].ravel().tolist(), 1, 1)
            taken |= binary_fill_holes(image) if part.mesh.size[:2].min() < 5 else np.array(image)
        taken[[0, -1]] = taken[:, [0, -1]] = True
        return PIXEL * (distance_transform_edt(~taken) - 0.5)

    def cell(self, point: Floats) -> tuple[int, ...]:
        return tuple(((point[:2] - self._low) // PIXEL).astype(int).clip(0, np.array(self.room.shape) - 1).tolist())

    def any_point(self, where: NDArray[np.bool_], rng: Rng) -> Floats | None:
        cells = np.argwhere(where)
        return self._low + PIXEL * (cells[rng.integers(len(cells))] + 0.5) if len(cells) else None

    def distances(self, start: Floats, half_width: float) -> Floats:
        """(X, Y): metres from a point, for a disc."""
        free, numbers = self.room > half_width, np.arange(self.room.size).reshape(self.room.shape)
        joins = [(numbers[free & np.roll(free, (-i, -j), (0, 1))], i, j) for i, j in _STEPS]
        first = np.concatenate([own for own, _, _ in joins])
        second = np.concatenate([own + i * free.shape[1] + j for own, i, j in joins])
        lengths = np.concatenate([np.full(len(own), PIXEL * math.hypot(i, j)) for own, i, j in joins])
        graph = coo_array((lengths, (first, second)), (free.size, free.size)).tocsr()
        return dijkstra(graph, directed=False, indices=numbers[self.cell(start)]).reshape(free.shape)


def errands(worlds: Sequence[World], count: int, seed: int) -> list[Errand]:
    """Solvable ones. With worlds, half are in those; the rest are in generated flats."""
    rng, given = np.random.default_rng(seed), count // 2 * bool(worlds)

    def flats() -> Iterator[World]:
        while True:
            yield from [random_flat(rng)] * ERRANDS_A_FLAT

    found: list[Errand] = []
    for own, wanted in (cycle(worlds), given), (flats(), count - given):
        drawn = (_errand(world, ACTIONS[len(found) % len(ACTIONS)], rng) for world in islice(own, 50 * wanted))
        for errand in islice(filter(None, drawn), wanted):
            found += [errand]
    return found


def _errand(world: World, action: str, rng: Rng) -> Errand | None:
    height: dict[str, Any] = {"height": rng.uniform(1.55, 1.9)}
    if action == "walk":
        grid = _Grid(world.parts)
        if (start := grid.any_point(grid.room > 2 * HALF_WIDTH, rng)) is None:
            return None
        far = grid.distances(start, HALF_WIDTH)
        goal = grid.any_point((far > DISTANCES[0]) & (far < DISTANCES[1]) & (grid.room > HALF_WIDTH + 0.1), rng)
        options = {"person_at": (*start, rng.uniform(0, math.tau)), "person_goal": goal} | height
        return None if goal is None else Errand(world, None, action, options, float(far[grid.cell(goal)]))

    world, part = _with_object(world, rng)
    grid, at = _Grid([each for each in world.parts if each is not part]), np.array([part.place.x, part.place.y])
    half_width, yaw = max(HALF_WIDTH, part.mesh.size[:2].min() / 2 + 0.05), part.place.yaw or 0.0
    for quarter in rng.permutation(4):  # The object must have a side with a metre of free floor before it.
        out = np.array([math.cos(yaw + quarter * math.pi / 2), math.sin(yaw + quarter * math.pi / 2)])
        along = part.mesh.size[quarter % 2] / 2 + np.arange(0.35, 1.0, 0.1)
        if all(
            grid.room[grid.cell(at + metres * out)] > max(half_width, part.mesh.size[1 - quarter % 2] / 2 + 0.1)
            for metres in along
        ):
            far = grid.distances(at + along[0] * out, half_width)
            is_near = (far > DISTANCES[0]) & (far < DISTANCES[1])
            goal = grid.any_point(is_near & (grid.room > ELBOW_ROOM), rng)
            start = grid.any_point(is_near & (grid.room > HALF_WIDTH + 0.1), rng)
            if goal is not None and start is not None and _can_walk(world, start, at + along[2] * out):
                goal_yaw = rng.uniform(0, math.tau, rng.integers(2))
                options = {"person_at": start, "goal": (*goal, *goal_yaw)} | height
                shortest = min(along[0] + far[grid.cell(goal)], grid.distances(at, half_width)[grid.cell(goal)])
                return Errand(world, part.name, f"{action} it", options, float(shortest))
    return None


def _can_walk(world: World, start: Floats, goal: Floats) -> bool:
    grid = _Grid(world.parts)
    return bool(np.isfinite(grid.distances(start, HALF_WIDTH)[grid.cell(goal)]))


def _with_object(world: World, rng: Rng) -> tuple[World, Part]:
    """One of its small parts on the floor or, if it has none, a piece of furniture that is put in."""

    def suits(part: Part) -> bool:
        size = (*sorted(part.mesh.size[:2]), part.mesh.size[2])
        return bool(abs(part.place.z) < 0.05 and np.less(size, LARGEST_OBJECT).all() and size[2] > 0.15)

    while not (own := list(filter(suits, world.parts))):
        grid = _Grid(world.parts)
        x, y = grid.any_point(grid.room > 0.6, rng).tolist()  # type: ignore[union-attr]
        mesh = random_furniture(str(rng.choice(["box", "chair", "bin"])), rng)
        world = world.with_part("added", mesh, Place(x, y, yaw=rng.uniform(0, math.tau)))
    return world, own[rng.integers(len(own))]


def score_errand(rog: Synthesizer, errand: Errand, seed: int) -> tuple[Score, Interaction | InputError]:
    mesh, start = errand.world.warm_up()[errand.part] if errand.part else None, time.perf_counter()
    try:
        clip = rog.generate(mesh, errand.command, world=errand.world, seed=seed, **errand.options)
    except InputError as refusal:
        return {"refused": 1}, refusal
    score = {"refused": 0.0, "times real time": clip.duration / (time.perf_counter() - start)}
    path = clip.anchor_path if clip.has_object else clip.joint_positions[:, 0]
    length = np.linalg.norm(np.diff(path[::15, :2], axis=0), axis=1).sum().item()
    score["route over the shortest"] = length / errand.shortest
    score["goal, cm"] = 100 * math.dist(path[-1, :2], errand.options["goal" if mesh else "person_goal"][:2])
    score["inside the world, cm"] = 100 * depth_inside(clip, errand.world)
    prepared = PreparedObject.within(clip)
    return score | scored(prepared.motion(clip), prepared, carrying=errand.command == "carry it"), clip


def score_errands(rog: Synthesizer, worlds: Sequence[World], count: int, seed: int) -> list[Score]:
    listed = tqdm(errands(worlds, count, seed), "Running errands", unit="errand")
    return [score_errand(rog, errand, number)[0] for number, errand in enumerate(listed)]


def depth_inside(clip: Interaction, world: World) -> float:
    """Metres: the deepest that the mannequin's skin or the object's surface comes into a closed part, above the floor.

    For the object, what it starts with does not count.
    """
    shown, parts = clip.at_frames(np.arange(0, clip.frames, 3)), world.around(clip).parts
    deepest = _depths(mannequin(clip.rest_offsets).posed(shown)[:, ::5], parts).max()
    if clip.has_object:
        surface = Trimesh(clip.object_vertices, clip.object_faces).sample(400, seed=0)
        own = _depths(shown.object_to_world(surface), parts)
        deepest = max(deepest, own.max() - own[0])
    return float(deepest)


def _depths(points: NDArray[np.float32], parts: Sequence[Part]) -> Floats:
    deepest = np.zeros(len(points))
    lowest, highest = points.min(axis=1), points.max(axis=1)
    for part in parts:
        frames = np.flatnonzero(((highest > part.bounds[0]) & (lowest < part.bounds[1])).all(axis=1))
        own = points[frames]
        frame, index = np.nonzero(((own > part.bounds[0]) & (own < part.bounds[1])).all(axis=2) & (own[..., 2] > FLOOR))
        if len(frame):
            surface, near = Surface(part.vertices, part.mesh.faces), torch.from_numpy(own[frame, index])
            if (inside := surface.encloses(near)).any():
                np.maximum.at(deepest, frames[frame[inside.numpy()]], surface.distance(near[inside]).numpy())
    return deepest
