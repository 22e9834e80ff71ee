"""Household things of random proportions, from a die to a wardrobe, and a room with supports at all heights.

None of them is trained on. Each knows where its handle is, so that a grasp can be scored without asking the product.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from numpy.random import Generator as Rng
from trimesh import Trimesh

from rog_models import Place, World
from rog_models.geometry.furniture import KINDS, block, joined, lathed, legs


class Thing(NamedTuple):
    mesh: Trimesh
    handle: Trimesh | None = None  # The part of the mesh by which anyone would take it.
    command: str = "carry it"
    file: Path | None = None  # If it came from one, which knows its own up axis.


def tube(points: Sequence[Sequence[float]] | np.ndarray, radius: float) -> Trimesh:
    ends = np.array(points, float)
    return joined(
        *(trimesh.creation.cylinder(radius, segment=ends[i : i + 2], sections=8) for i in range(len(ends) - 1))
    )


def _vessel(bottom: float, top: float, height: float, wall: float) -> Trimesh:
    return lathed((bottom, 0), (top, height), (top - wall, height), (bottom - wall, wall))


def _with(body: Trimesh, handle: Trimesh, command: str = "carry it") -> Thing:
    return Thing(joined(body, handle), handle, command)


def _cup(rng: Rng, size: float) -> Thing:
    radius, height, out = size * rng.uniform((0.035, 0.085, 0.03), (0.048, 0.12, 0.04))
    angles = np.linspace(-1, 1, 9) * math.pi / 2
    loop = np.c_[radius - 0.003 + out * np.cos(angles), 0 * angles, height * (0.53 + 0.33 * np.sin(angles))]
    return _with(_vessel(0.95 * radius, radius, height, 0.004), tube(loop, 0.005 * size))


def _bucket(rng: Rng) -> Thing:
    radius, height = rng.uniform((0.11, 0.2), (0.17, 0.33))
    angles = np.linspace(0, math.pi, 13)
    bail = np.c_[radius * np.cos(angles), 0 * angles, height - 0.01 + radius * np.sin(angles)]
    return _with(_vessel(0.8 * radius, radius, height, 0.006), tube(bail, rng.uniform(0.004, 0.009)))


def _case(rng: Rng, sizes: tuple[Sequence[float], Sequence[float]]) -> Thing:
    length, width, height = rng.uniform(*sizes)
    half, top = rng.uniform(0.06, 0.08), height + rng.uniform(0.04, 0.06)
    handle = tube([(-half, 0, height), (-half, 0, top), (half, 0, top), (half, 0, height)], rng.uniform(0.008, 0.013))
    return _with(block((length, width, height)), handle)


def _pot(rng: Rng) -> Thing:
    radius, height = rng.uniform((0.11, 0.12), (0.16, 0.22))
    ear = np.array([(-0.045, radius - 0.01), (-0.045, radius + 0.04), (0.045, radius + 0.04), (0.045, radius - 0.01)])
    ears = (tube(np.c_[ear * (1, side), np.full(4, 0.85 * height)], 0.006) for side in (1, -1))
    return _with(_vessel(radius, radius, height, 0.004), joined(*ears))


def _pan(rng: Rng) -> Thing:
    radius, height, length = rng.uniform((0.08, 0.05, 0.15), (0.12, 0.1, 0.2))
    handle = tube([(radius - 0.003, 0, 0.85 * height), (radius + length, 0, 0.85 * height + 0.025)], 0.011)
    return _with(_vessel(0.9 * radius, radius, height, 0.004), handle)


def _cart(rng: Rng) -> Thing:
    length, width, deck, height = rng.uniform((0.7, 0.42, 0.2, 0.85), (1.0, 0.6, 0.7, 1.05))
    body = joined(block((length, width, deck - 0.12), bottom=0.12), *legs(length, width, 0.12, 0.07))
    x, y = -length / 2 + 0.02, width / 2 - 0.02
    posts = (tube([(x, side * y, deck), (x - 0.1, side * y, height)], 0.014) for side in (1, -1))
    return _with(joined(body, *posts), tube([(x - 0.1, -y, height), (x - 0.1, y, height)], 0.015), "push it")


def _bottle(rng: Rng) -> Thing:
    radius, height = rng.uniform((0.028, 0.18), (0.042, 0.32))
    return Thing(lathed((radius, 0), (radius, 0.62 * height), (0.014, 0.8 * height), (0.014, height)))


def _vase(rng: Rng) -> Thing:
    radius, height = rng.uniform((0.07, 0.25), (0.11, 0.4))
    profile = (0.6 * radius, 0), (radius, 0.3 * height), (0.028, 0.62 * height), (0.024, 0.9 * height), (0.04, height)
    return Thing(lathed(*profile))


def _box(rng: Rng, least: Sequence[float], most: Sequence[float], command: str = "carry it") -> Thing:
    depth, width, height = rng.uniform(least, most)
    return Thing(block((depth, width, height)), None, command)


THINGS: dict[str, Callable[[Rng], Thing]] = {
    "die": lambda rng: _box(rng, (0.03,) * 3, (0.05,) * 3),
    "mug": lambda rng: _cup(rng, 1.0),
    "jug": lambda rng: _cup(rng, 1.8),
    "bottle": _bottle,
    "vase": _vase,
    "bowl": lambda rng: Thing(_vessel(0.04, rng.uniform(0.07, 0.1), rng.uniform(0.05, 0.08), 0.005)),
    "book": lambda rng: _box(rng, (0.14, 0.2, 0.02), (0.2, 0.28, 0.05)),
    "pan": _pan,
    "pot": _pot,
    "bucket": _bucket,
    "toolbox": lambda rng: _case(rng, ((0.3, 0.14, 0.14), (0.5, 0.22, 0.24))),
    "suitcase": lambda rng: _case(rng, ((0.5, 0.16, 0.38), (0.75, 0.26, 0.55))),
    "parcel": lambda rng: _box(rng, (0.18, 0.22, 0.12), (0.3, 0.4, 0.28)),
    "crate": lambda rng: _box(rng, (0.35, 0.4, 0.3), (0.5, 0.6, 0.45)),
    "chair": lambda rng: Thing(KINDS["chair"](rng)),
    "lamp": lambda rng: Thing(KINDS["pole"](rng)),
    "cart": _cart,
    "wardrobe": lambda rng: _box(rng, (0.5, 0.8, 1.7), (0.62, 1.1, 2.0), "move it"),
}


def table(height: float, depth: float = 0.8, width: float = 1.4) -> Trimesh:
    return joined(*legs(depth, width, height - 0.03, 0.05), block((depth, width, 0.03), bottom=height - 0.03))


def shelves(levels: Sequence[float], depth: float = 0.42, width: float = 1.1) -> Trimesh:
    """With a board under each level, sides, and a back at +X."""
    boards = [block((depth, width, 0.025), bottom=level - 0.025) for level in levels]
    sides = [block((depth, 0.025, max(levels)), y=side * (width + 0.025) / 2) for side in (-1, 1)]
    return joined(*boards, *sides, block((0.015, width, max(levels)), x=depth / 2))


def room(rng: Rng) -> tuple[World, list[tuple[str, float]]]:
    """Furniture round a free middle, and each support's name and height."""
    heights = {"bench": rng.uniform(0.25, 0.5), "table": rng.uniform(0.7, 0.8), "counter": rng.uniform(0.9, 1.15)}
    levels = (rng.uniform(0.1, 0.2) + np.arange(4) * rng.uniform(0.42, 0.5)).tolist()
    top = rng.uniform(1.7, 1.9)
    meshes = {name: table(height) for name, height in heights.items()} | {"shelves": shelves(levels)}
    meshes |= {"counter": block((0.65, 1.5, heights["counter"])), "cupboard": block((0.55, 1.0, top))}
    bearings = rng.uniform(0, math.tau) + np.arange(len(meshes)) * math.tau / len(meshes)
    places = (Place(3 * math.cos(each), 3 * math.sin(each), yaw=each) for each in bearings)
    world = World.of({name: (mesh, next(places)) for name, mesh in meshes.items()})
    return world, [*heights.items(), *(("shelves", level) for level in levels), ("cupboard", top)]
