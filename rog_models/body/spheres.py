"""The body as spheres, which the solver keeps out of things and the quality gate measures."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from torch import Tensor

from rog_models.body.capsules import capsules
from rog_models.body.skeleton import HIPS, KNEES, PALMS, WRISTS
from rog_models.geometry.vectors import Vector, add, matrix, put, times, vector
from rog_models.jit import Array, inner
from rog_models.kernels import kernel

LEGS = ("thigh", "shin", "hips")
TRUNK = ("belly", "ribs", "chest", "head")
HANDS = ("hand", "fingers", "fingertips")
ARMS = ("upper_arm", "forearm", *HANDS)

# A hand is wider than its capsules. These are the left thumb's and the outer fingers' tips, from the palm joint.
_FINGERTIPS = np.array([(0.072, -0.008, -0.006), (0.033, 0.063, -0.007), (-0.033, 0.05, -0.007)])
_FINGERTIP_RADIUS = 0.009


class Spheres(NamedTuple):
    """N spheres, each fixed to a bone."""

    bone: Array  # (N,)
    centre: Array  # (N, 3), in the bone's frame
    radius: Array  # (N,)

    @classmethod
    def along(cls, offsets: Tensor, *parts: str) -> "Spheres":
        """The spheres that fill the named capsules, on both sides of a body with these rest offsets."""
        return _spheres(offsets.numpy().tobytes(), parts)


def arms_and_bulk(offsets: Tensor) -> tuple[Spheres, Spheres]:
    """The forearms and hands, and what they must stay out of."""
    return Spheres.along(offsets, "forearm", "hand", "fingers"), Spheres.along(offsets, *LEGS, "belly", "ribs", "chest")


def both_legs(offsets: Tensor) -> tuple[Spheres, Spheres]:
    """The left leg and the right, without the tops of the thighs, which always meet."""
    legs = Spheres.along(offsets, "thigh", "shin")
    lower = legs.centre.any(-1) | np.isin(legs.bone, KNEES)
    left, right = (
        Spheres(*(part[lower & np.isin(legs.bone, own)] for part in legs)) for own in zip(HIPS, KNEES, strict=True)
    )
    return left, right


@inner
def sphere_centre(spheres: Spheres, index: int, R_world_bone: Array, joints: Array) -> Vector:
    """Where one sphere is, given one frame's (22, 3, 3) rotations and (24, 3) joints."""
    bone = spheres.bone[index]
    return add(vector(joints[bone]), times(matrix(R_world_bone[bone]), vector(spheres.centre[index])))


@kernel
def sphere_centres(spheres: Spheres, R_world_bone: Array, joints: Array) -> Array:
    """(T, N, 3): where all the spheres are, in every frame."""
    centres = np.empty((len(joints), len(spheres.bone), 3), np.float32)
    for t in range(len(centres)):
        for index in range(len(spheres.bone)):
            put(centres[t, index], sphere_centre(spheres, index, R_world_bone[t], joints[t]))
    return centres


@lru_cache(maxsize=32)
def _spheres(packed_offsets: bytes, parts: tuple[str, ...]) -> Spheres:
    offsets, rows = np.frombuffer(packed_offsets, np.float32).reshape(-1, 3), []
    for capsule in capsules(offsets):
        if capsule.name.removeprefix("left_").removeprefix("right_") in parts:
            count = 2 + int(np.linalg.norm(capsule.end - capsule.start) / (2.2 * capsule.radius + 0.02))
            rows += [(capsule.bone, at, capsule.radius) for at in np.linspace(capsule.start, capsule.end, count)]
    if "fingertips" in parts:
        for wrist, palm, side in zip(WRISTS, PALMS, (1, -1), strict=True):
            rows += [(wrist, offsets[palm] + tip * (1, side, 1), _FINGERTIP_RADIUS) for tip in _FINGERTIPS]
    bone, centre, radius = zip(*rows, strict=True)
    return Spheres(np.array(bone), np.array(centre, np.float32), np.array(radius, np.float32))
