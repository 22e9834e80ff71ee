"""Furniture of the project's own making: the demo object, and random shapes for training and scoring.

Every shape is in metres and stands on the floor, Z up.
"""

from collections.abc import Callable
from itertools import product
from typing import cast

import numpy as np
import trimesh
from trimesh import Trimesh

Rng = np.random.Generator


def demo_object() -> Trimesh:
    """A dining chair."""
    return _chair(width=0.44, depth=0.44, seat=0.45, height=0.88, leg=0.04, slats=2, arms=False)


def random_furniture(kind: str, rng: Rng) -> Trimesh:
    """A shape of one of `KINDS`, with random proportions."""
    return KINDS[kind](rng)


def block(size: tuple[float, float, float], x: float = 0, y: float = 0, bottom: float = 0) -> Trimesh:
    return trimesh.creation.box(size).apply_translation((x, y, bottom + size[2] / 2))


def lathed(*profile: tuple[float, float], sections: int = 20) -> Trimesh:
    """A solid of revolution, from (radius, height) pairs."""
    return trimesh.creation.revolve([(0, profile[0][1]), *profile, (0, profile[-1][1])], sections=sections)


def legs(depth: float, width: float, height: float, leg: float, inset: float = 0) -> list[Trimesh]:
    x, y = (depth - leg) / 2 - inset, (width - leg) / 2 - inset
    return [block((leg, leg, height), i * x, j * y) for i, j in product((-1, 1), repeat=2)]


def joined(*parts: Trimesh) -> Trimesh:
    return cast(Trimesh, trimesh.util.concatenate(parts))


def _chair(width: float, depth: float, seat: float, height: float, leg: float, slats: int, arms: bool) -> Trimesh:
    back, side, rise = (leg - depth) / 2, (width - leg) / 2, height - seat
    parts = [*legs(depth, width, seat - 0.04, leg), block((depth, width, 0.04), bottom=seat - 0.04)]
    parts += [block((leg, leg, rise), back, y, seat) for y in (-side, side)]
    slat = 0.09 if slats else rise
    parts += [block((0.6 * leg, 2 * side, slat), back, 0, height - slat - 0.17 * i) for i in range(slats or 1)]
    for y in (-side, side) if arms else ():
        parts += [block((depth, leg, 0.03), 0, y, seat + 0.2), block((leg, leg, 0.2), -back, y, seat)]
    return joined(*parts)


def _random_chair(rng: Rng) -> Trimesh:
    width, depth, seat, rise, leg = rng.uniform((0.36, 0.36, 0.36, 0.3, 0.025), (0.66, 0.6, 0.52, 0.6, 0.06))
    return _chair(width, depth, seat, seat + rise, leg, slats=int(rng.integers(3)), arms=rng.random() < 0.3)


def _random_box(rng: Rng) -> Trimesh:
    depth, width, height = np.exp(rng.uniform(np.log(0.13), np.log((0.7, 0.8, 0.7))))
    return block((depth, width, height))


def _random_cabinet(rng: Rng) -> Trimesh:
    depth, width, height = rng.uniform((0.25, 0.3, 0.55), (0.6, 1.1, 1.9))
    if rng.random() < 0.6:
        return block((depth, width, height))
    boards = [block((depth, width, 0.025), bottom=z) for z in np.linspace(0, height - 0.025, 2 + int(height / 0.4))]
    sides = [block((depth, 0.025, height), y=y * width / 2) for y in (-1, 1)]
    return joined(*boards, *sides, block((0.02, width, height), x=depth / 2))


def _random_table(rng: Rng) -> Trimesh:
    depth, stretch, height, leg, top = rng.uniform((0.3, 1, 0.3, 0.03, 0.02), (0.85, 2.1, 0.95, 0.07, 0.06))
    if rng.random() < 0.3:
        radius, under = 0.6 * depth, height - top
        foot = [(0.7 * radius, 0), (0.7 * radius, 0.025), (leg, 0.06)]
        return lathed(*foot, (leg, under), (radius, under), (radius, height))
    width = depth * stretch
    parts = legs(depth, width, height - top, leg, inset=rng.uniform(0, 0.05))
    shelf = [block((depth - 0.1, width - 0.1, 0.02), bottom=0.3 * height)] * (rng.random() < 0.25)
    return joined(*parts, *shelf, block((depth, width, top), bottom=height - top))


def _random_bench(rng: Rng) -> Trimesh:
    depth, width, height, board = rng.uniform((0.25, 0.8, 0.3, 0.03), (0.55, 1.9, 0.6, 0.12))
    ends = [block((depth, 0.05, height - board), y=y * (width / 2 - 0.08)) for y in (-1, 1)]
    return joined(*ends, block((depth, width, board), bottom=height - board))


def _random_pole(rng: Rng) -> Trimesh:
    base, radius, height, shade, drop = rng.uniform((0.12, 0.012, 0.8, 0.03, 0.1), (0.26, 0.035, 1.9, 0.22, 0.3))
    foot = [(base, 0), (base, 0.025), (radius, rng.uniform(0.04, 0.25))]
    return lathed(*foot, (radius, height - drop), (shade, height - drop), (0.6 * shade, height), sections=14)


def _random_bin(rng: Rng) -> Trimesh:
    radius, height, taper, stretch = rng.uniform((0.1, 0.18, 0.7, 1), (0.3, 0.9, 1, 1.5))
    wall, sections = 0.012, int(rng.choice((4, 20)))
    inside = [(radius - wall, height), (taper * radius - wall, wall)]
    shape = lathed((taper * radius, 0), (radius, height), *inside, sections=sections)
    shape.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 4, (0, 0, 1)))
    return shape.apply_scale((1.3, 1.3 * stretch, 1)) if sections == 4 else shape


def _random_round(rng: Rng) -> Trimesh:
    radius, stretch, flat = rng.uniform((0.075, 0.7, 0.0), (0.36, 1.8, 1.0))
    angles = np.linspace(-1, 1, 11) * np.pi / 2 * (0.95 if flat < 0.4 else 1.05 - flat)
    heights = (1 + np.sin(angles) / np.sin(angles[-1])) * radius * (1 if flat < 0.25 else stretch)
    return lathed(*zip(radius * np.cos(angles), heights, strict=True))


KINDS: dict[str, Callable[[Rng], Trimesh]] = {
    "box": _random_box,
    "chair": _random_chair,
    "table": _random_table,
    "pole": _random_pole,
    "bin": _random_bin,
    "round": _random_round,
    "cabinet": _random_cabinet,
    "bench": _random_bench,
}
