"""The meshes that results are scored on. None is trained on, and the test meshes are not tuned on either."""

import math

import numpy as np
import trimesh
from trimesh import Trimesh

from rog_models.geometry.furniture import KINDS, block, joined, lathed, legs, random_furniture


def validation_meshes() -> dict[str, Trimesh]:
    """Three fresh draws of each kind of furniture that training uses."""
    rng = np.random.default_rng(2027)
    return {f"{kind} {number}": random_furniture(kind, rng) for kind in KINDS for number in (1, 2, 3)}


def designs() -> dict[str, Trimesh]:
    """Furniture of other designs than training's, from 0.15 to 1.9 m."""
    return {
        "gift box": block((0.15, 0.15, 0.12)),
        "moving box": block((0.6, 0.4, 0.42)),
        "slatted crate": joined(
            *legs(0.4, 0.55, 0.36, 0.035),
            block((0.4, 0.55, 0.02)),
            *(block((0.015, 0.55, 0.07), x, 0, z) for x in (-0.2, 0.2) for z in (0.04, 0.17, 0.29)),
            *(block((0.4, 0.015, 0.07), 0, y, z) for y in (-0.275, 0.275) for z in (0.04, 0.17, 0.29)),
        ),
        "trolley case": joined(
            block((0.24, 0.42, 0.62)),
            *(_rod((-0.1, y, 0.6), (-0.1, y, 0.98), 0.01) for y in (-0.08, 0.08)),
            block((0.03, 0.2, 0.03), -0.1, 0, 0.97),
        ),
        "office chair": joined(
            *_splayed(5, (0.3, 0.03), (0, 0.1), 0.03),
            _rod((0, 0, 0.08), (0, 0, 0.45), 0.03),
            block((0.48, 0.5, 0.08), bottom=0.44),
            block((0.06, 0.44, 0.45), -0.25, 0, 0.6),
            block((0.03, 0.08, 0.2), -0.25, 0, 0.45),
        ),
        "armchair": joined(
            block((0.75, 0.8, 0.42)),
            block((0.18, 0.8, 0.45), -0.285, 0, 0.42),
            *(block((0.57, 0.13, 0.2), 0.09, y, 0.42) for y in (-0.335, 0.335)),
        ),
        "bar stool": joined(*_splayed(4, (0.25, 0), (0.12, 0.74), 0.016), lathed((0.18, 0.73), (0.18, 0.78))),
        "milking stool": joined(*_splayed(3, (0.2, 0), (0.09, 0.3), 0.02), lathed((0.15, 0.29), (0.15, 0.33))),
        "desk": joined(
            block((0.6, 1.25, 0.03), bottom=0.72), block((0.55, 0.38, 0.72), y=0.42), block((0.55, 0.03, 0.72), y=-0.6)
        ),
        "tripod table": joined(*_splayed(3, (0.32, 0), (0.15, 0.56), 0.018), lathed((0.33, 0.55), (0.33, 0.58))),
        "coffee table": joined(block((0.55, 1.0, 0.04), bottom=0.38), block((0.35, 0.6, 0.38))),
        "coat stand": joined(
            *_splayed(4, (0.3, 0), (0, 0.35), 0.018),
            _rod((0, 0, 0.3), (0, 0, 1.9), 0.022),
            *_splayed(6, (0, 1.6), (0.2, 1.8), 0.01),
        ),
        "sign post": joined(
            lathed((0.2, 0), (0.18, 0.06)), _rod((0, 0, 0), (0, 0, 1.2), 0.018), block((0.02, 0.4, 0.35), bottom=1.15)
        ),
        "traffic cone": joined(block((0.38, 0.38, 0.03)), lathed((0.14, 0.03), (0.025, 0.72))),
        "wheelie bin": joined(block((0.5, 0.46, 0.95)), block((0.58, 0.5, 0.06), bottom=0.95)),
        "open bucket": trimesh.creation.revolve([(0, 0), (0.11, 0), (0.15, 0.3)], sections=24),
        "ball": trimesh.creation.icosphere(3, 0.22).apply_translation((0, 0, 0.22)),
        "barrel": lathed((0.24, 0), (0.29, 0.2), (0.31, 0.44), (0.29, 0.68), (0.24, 0.88)),
        "vase": lathed((0.1, 0), (0.2, 0.22), (0.17, 0.4), (0.06, 0.52), (0.09, 0.62)),
    }


def _rod(start: tuple[float, ...], stop: tuple[float, ...], radius: float) -> Trimesh:
    return trimesh.creation.cylinder(radius, segment=(start, stop), sections=10)


def _splayed(count: int, start: tuple[float, float], stop: tuple[float, float], radius: float) -> list[Trimesh]:
    """Rods all round the Z axis, between two (distance from it, height)."""
    around = [(math.cos(turn * math.tau / count), math.sin(turn * math.tau / count)) for turn in range(count)]
    return [
        _rod((x * start[0], y * start[0], start[1]), (x * stop[0], y * stop[0], stop[1]), radius) for x, y in around
    ]
