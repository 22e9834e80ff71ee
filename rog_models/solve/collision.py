"""Keeping the body out of the object and the floor.

The legs, trunk and head stay outside the object's convex hull: its distance has no pockets, so a knee is never
caught on both sides of a table top. The arms, which must reach into it, stay outside the surface itself.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from torch import Tensor

from rog_models.body.capsules import capsules
from rog_models.geometry.grid import Grid, field_at
from rog_models.geometry.vectors import (
    Vector,
    Z,
    add,
    boxed,
    clamped,
    matrix,
    norm,
    put,
    sub,
    times,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.kernels import array_of, kernel
from rog_models.motion import Motion
from rog_models.solve.obstacle import FADE, NORMALS, SKIN, Obstacle, hull_depth, in_object
from rog_models.solve.rows import Pose, Rows, move, term

WEIGHT = 1 / 0.008
FREE_HAND_GAP = 0.045  # More for a hand that holds nothing, so that it does not seem to brush the object.


class Spheres(NamedTuple):
    """Spheres along some of the body's capsules."""

    bone: Array  # (N,)
    centre: Array  # (N, 3) in the bone's frame
    radius: Array  # (N,)

    @classmethod
    def along(cls, offsets: Tensor, *parts: str) -> "Spheres":
        return _spheres(offsets.numpy().tobytes(), parts)

    def placed(self, motion: Motion) -> Tensor:
        """(T, N, 3)."""
        return _centres(Pose(array_of(motion.R_world_bone), array_of(motion.joints)), self)


@term
def outside_hull(pose: Pose, rows: Rows, spheres: Spheres, obstacle: Obstacle) -> None:
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    faces = np.zeros(len(depth), np.int64)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            centre, room = _centre(pose, spheres, t, index), spheres.radius[index] + SKIN
            depth[index], faces[index] = hull_depth(obstacle, t, centre, room, faces[index])
            put(outward[index], times(matrix(obstacle.R_world_object[t]), vector(NORMALS[faces[index]])))
        _push(pose, rows, t, spheres, depth, outward, 5)


@term
def outside_surface(pose: Pose, rows: Rows, spheres: Spheres, obstacle: Obstacle, grid: Grid, gap: Array) -> None:
    """With a (T, N) gap round each sphere."""
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            local = in_object(obstacle, t, _centre(pose, spheres, t, index))
            room = spheres.radius[index] + gap[t, index]
            depth[index] = room - norm(sub(local, boxed(local, obstacle.bounds)))  # At most.
            if depth[index] > -FADE:
                distance, direction = field_at(grid, local)
                depth[index] = room - distance
                put(outward[index], times(matrix(obstacle.R_world_object[t]), direction))
        _push(pose, rows, t, spheres, depth, outward, 5)


@term
def above_floor(pose: Pose, rows: Rows, spheres: Spheres) -> None:
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            depth[index] = spheres.radius[index] - _centre(pose, spheres, t, index)[2]
            put(outward[index], Z)
        _push(pose, rows, t, spheres, depth, outward, 2)


@lru_cache(maxsize=32)
def _spheres(offsets: bytes, parts: tuple[str, ...]) -> Spheres:
    rows = []
    for capsule in capsules(np.frombuffer(offsets, np.float32).reshape(-1, 3)):
        if capsule.name.removeprefix("left_").removeprefix("right_") in parts:
            count = 2 + int(np.linalg.norm(capsule.end - capsule.start) / (2.2 * capsule.radius + 0.02))
            rows += [(capsule.bone, at, capsule.radius) for at in np.linspace(capsule.start, capsule.end, count)]
    bone, centre, radius = zip(*rows, strict=True)
    return Spheres(np.array(bone), np.array(centre, np.float32), np.array(radius, np.float32))


@inner
def _centre(pose: Pose, spheres: Spheres, t: int, index: int) -> Vector:
    bone = spheres.bone[index]
    return add(vector(pose.joints[t, bone]), times(matrix(pose.R_world_bone[t, bone]), vector(spheres.centre[index])))


@kernel
def _centres(pose: Pose, spheres: Spheres) -> Array:
    centres = np.empty((len(pose.joints), len(spheres.bone), 3), np.float32)
    for t in range(len(centres)):
        for index in range(len(spheres.bone)):
            put(centres[t, index], _centre(pose, spheres, t, index))
    return centres


@inner
def _push(pose: Pose, rows: Rows, t: int, spheres: Spheres, depth: Array, outward: Array, most: int) -> None:
    """Ask for the few deepest spheres to come out."""
    for _ in range(most):
        index = 0
        for other in range(len(depth)):
            index = other if depth[other] > depth[index] else index
        if not depth[index] > -FADE:
            break
        error, weight = clamped(depth[index], 0.0, 0.1), WEIGHT * clamped(1 + depth[index] / FADE, 0.0, 1.0)
        move(rows, t, spheres.bone[index], _centre(pose, spheres, t, index), vector(outward[index]), error, weight)
        depth[index] = -FADE
