"""The object as the body meets it: on its way, and within its convex hull."""

from typing import NamedTuple

import numpy as np

from rog_models.geometry.shape import HULL_NORMALS, Shape
from rog_models.geometry.vectors import (
    Vector,
    dot,
    matrix,
    sub,
    times,
    transposed,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.kernels import array_of, kernel
from rog_models.motion import Motion
from rog_models.quality import heights

SKIN = 0.01  # The gap to leave.
FADE = 0.015  # A sphere that has only just come out is held there, less firmly over this distance.
NORMALS = HULL_NORMALS.numpy()


class Obstacle(NamedTuple):
    """The object on its way."""

    anchor: Array  # (T, 3)
    R_world_object: Array  # (T, 3, 3)
    height: Array  # (T,) of its lowest point
    hull: Array  # (K,): see `Shape.hull`
    bounds: Array  # (2, 3)

    @classmethod
    def of(cls, motion: Motion, shape: Shape) -> "Obstacle":
        return cls(
            *map(array_of, (motion.anchor, motion.R_world_object, heights(motion, shape), shape.hull, shape.bounds))
        )


@kernel
def overlaps(obstacle: Obstacle, points: Array, radius: Array) -> Array:
    """(T,): how deep the deepest of (T, N) spheres is in the hull."""
    deepest, face = np.zeros(len(points), np.float32), 0
    for index in range(len(radius)):
        for t in range(len(points)):
            depth, face = hull_depth(obstacle, t, vector(points[t, index]), np.float64(radius[index]), face)
            deepest[t] = max(np.float64(deepest[t]), depth)
    return deepest


@kernel
def way_out(obstacle: Obstacle, points: Array, radius: Array, direction: Array) -> Array:
    """(T,): how far (T, N) spheres must go along (T, 3) directions for all to be out of the hull."""
    longest = np.zeros(len(points), np.float32)
    for t in range(len(points)):
        heading = times(transposed(matrix(obstacle.R_world_object[t])), vector(direction[t]))
        for index in range(len(radius)):
            local, way = in_object(obstacle, t, vector(points[t, index])), 0.5
            for face in range(len(NORMALS)):
                depth = radius[index] + SKIN - _face_gap(obstacle, t, face, local)
                way = min(way, depth / max(dot(vector(NORMALS[face]), heading), 1e-3))
                if way <= 0:
                    break
            longest[t] = max(np.float64(longest[t]), way)
    return longest


@inner
def in_object(obstacle: Obstacle, t: int, point: Vector) -> Vector:
    return times(transposed(matrix(obstacle.R_world_object[t])), sub(point, vector(obstacle.anchor[t])))


@inner
def _face_gap(obstacle: Obstacle, t: int, face: int, local: Vector) -> float:
    """How far a point is outside one face of the hull. There is no way out through the floor."""
    normal = vector(NORMALS[face])
    closed = (obstacle.height[t] < 0.12) & (dot(vector(obstacle.R_world_object[t, 2]), normal) < -0.8)
    return dot(normal, local) - obstacle.hull[face] - (10.0 if closed else 0.0)


@inner
def hull_depth(obstacle: Obstacle, t: int, point: Vector, radius: float, guess: int) -> tuple[float, int]:
    """How deep a sphere is in the hull, and the nearest face. Of one that is well clear, any face that shows it."""
    local, nearest = in_object(obstacle, t, point), guess
    depth = radius - _face_gap(obstacle, t, guess, local)
    for face in range(len(NORMALS)):
        if depth < -FADE:
            break
        behind = radius - _face_gap(obstacle, t, face, local)
        if behind < depth:
            depth, nearest = behind, face
    return depth, nearest
