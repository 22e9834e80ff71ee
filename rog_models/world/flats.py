"""Flats of the project's own making: the demo's, and random ones for scoring."""

import math
from itertools import pairwise

import numpy as np
from numpy.random import Generator as Rng
from trimesh import Trimesh

from rog_models.geometry.furniture import block, demo_object, joined, lathed, legs, random_furniture
from rog_models.world.part import Part, Place
from rog_models.world.world import World

WALL, HEIGHT, DOOR_HEIGHT = 0.1, 2.5, 2.05  # Metres.
Point = tuple[float, float]


def demo_flat() -> World:
    """A dining room and a bedroom with a door of 0.8 m between them. `chair_1` and `chair_2` are under the table."""
    walls = [*_outer_walls(7.6, 4.2), *wall((4.2, 0), (4.2, 4.2), door=(2.7, 0.8))]
    return World.of(
        {
            "walls": joined(*walls),
            "table": (table(0.85, 1.4), Place(1.9, 1.7)),
            "chair_1": (demo_object(), Place(2.35, 1.45, yaw=math.pi)),
            "chair_2": (demo_object(), Place(1.45, 1.95)),
            "sofa": (sofa(1.9), Place(1.6, 3.7, yaw=-math.pi / 2)),
            "cupboard": (block((0.4, 1.2, 0.9)), Place(3.9, 0.9)),
            "plant": (lathed((0.13, 0), (0.17, 0.3), (0.03, 0.3), (0.26, 0.75), (0.05, 1.15)), Place(0.4, 0.4)),
            "box": (block((0.35, 0.45, 0.35)), Place(3.4, 3.8)),
            "bed": (joined(block((1.4, 2.0, 0.5)), block((1.4, 0.06, 0.9), y=-1.0)), Place(6.7, 1.1)),
            "desk": (table(0.55, 1.2), Place(7.25, 3.4)),
        }
    )


def random_flat(rng: Rng) -> World:
    """Two rows of rooms with doors of 0.8 to 1 m, a table with chairs in some, and furniture strewn about."""
    xs, ys = (np.cumsum([0, *rng.uniform(3.2, 5.0, count)]).tolist() for count in (rng.integers(2, 4), 2))
    pieces = _outer_walls(xs[-1], ys[-1])
    doors: list[Point] = []
    inner = [((x, a), (x, b)) for x in xs[1:-1] for a, b in pairwise(ys)]
    inner += [((a, ys[1]), (b, ys[1])) for a, b in pairwise(xs)]
    closed = rng.integers(len(inner))  # The rooms form a ring, so all can be reached without one of its doors.
    for number, (start, stop) in enumerate(inner):
        at = rng.uniform(0.8, math.dist(start, stop) - 0.8)
        pieces += wall(start, stop, None if number == closed else (at, rng.choice([0.8, 0.8, 0.9, 1.0])))
        doors.append(tuple(np.add(start, np.subtract(stop, start) * at / math.dist(start, stop))))
    parts = [Part.of("walls", joined(*pieces).vertices, joined(*pieces).faces)]
    for left, right in pairwise(xs):
        for near, far in pairwise(ys):
            parts += _furnished(np.array([(left, near), (right, far)]), doors, rng)
    return World(parts)


def wall(start: Point, stop: Point, door: tuple[float, float] | None = None) -> list[Trimesh]:
    """Along X or Y. A door is the metres to its middle, and its width."""
    length, axis = math.dist(start, stop), int(start[0] == stop[0])
    spans = [(-WALL / 2, length + WALL / 2, 0.0)]
    if door:
        first, last = door[0] - door[1] / 2, door[0] + door[1] / 2
        spans = [(-WALL / 2, first, 0.0), (first, last, DOOR_HEIGHT), (last, length + WALL / 2, 0.0)]
    pieces = []
    for begin, end, bottom in spans:
        x, y = np.add(start, np.eye(2)[axis] * (begin + end) / 2)
        depth, width = (WALL, end - begin) if axis else (end - begin, WALL)
        pieces.append(block((depth, width, HEIGHT - bottom), x, y, bottom))
    return pieces


def table(depth: float, width: float) -> Trimesh:
    return joined(*legs(depth, width, 0.71, 0.06, inset=0.03), block((depth, width, 0.04), bottom=0.71))


def sofa(width: float) -> Trimesh:
    arms = [block((0.85, 0.15, 0.6), y=side * (width - 0.15) / 2) for side in (-1, 1)]
    return joined(block((0.85, width, 0.42)), block((0.2, width, 0.85), x=-0.325), *arms)


def _outer_walls(width: float, depth: float) -> list[Trimesh]:
    corners = [((0, 0), (width, 0)), ((0, depth), (width, depth)), ((0, 0), (0, depth)), ((width, 0), (width, depth))]
    return [piece for start, stop in corners for piece in wall(start, stop)]


def _furnished(room: np.ndarray, doors: list[Point], rng: Rng) -> list[Part]:
    """Groups of parts that overlap neither each other, the walls nor the floor in front of a door."""
    groups: list[list[Part]] = []
    taken = [np.add(door, [[-0.8], [0.8]]) for door in doors]
    for kind in ["dining"] * (rng.random() < 0.5) + rng.choice(
        ["sofa", "cabinet", "box", "chair", "bin", "table"], 5
    ).tolist():
        for _ in range(12):
            group = _group(
                kind,
                rng.uniform(*room),
                rng.uniform(0, math.tau) if rng.random() < 0.4 else rng.integers(4) * math.pi / 2,
                rng,
            )
            corners = np.concatenate([part.bounds[:, :2] for part in group])
            low, high = corners.min(axis=0), corners.max(axis=0)
            is_inside = (low > room[0] + WALL / 2).all() and (high < room[1] - WALL / 2).all()
            if is_inside and not any((low < other[1]).all() and (high > other[0]).all() for other in taken):
                groups.append(group)
                taken.append(np.stack([low, high]))
                break
    return [part for group in groups for part in group]


def _group(kind: str, at: np.ndarray, yaw: float, rng: Rng) -> list[Part]:
    if kind == "dining":
        tucked = rng.uniform(0.4, 0.6, 2)
        layout = [("table", table(0.85, 1.4), 0.0, 0.0), ("chair", demo_object(), -tucked[0], 0.0)]
        layout.append(("chair", demo_object(), tucked[1], math.pi))
    else:
        layout = [(kind, sofa(rng.uniform(1.4, 2.1)) if kind == "sofa" else random_furniture(kind, rng), 0.0, 0.0)]
    parts = []
    for name, mesh, x, turn in layout:
        place = Place(at[0] + x * math.cos(yaw), at[1] + x * math.sin(yaw), yaw=yaw + turn)
        parts.append(Part(name, Part.of(name, mesh.vertices, mesh.faces).mesh, place))
    return parts
