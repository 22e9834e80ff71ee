"""The moving object as an obstacle for the body, and distances to its convex hull."""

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
from rog_models.solve.tuning import SOLVE
from rog_models.world.surroundings import Surroundings

NORMALS = HULL_NORMALS.numpy()


class Obstacle(NamedTuple):
    """The object's pose in every frame, and its extent."""

    anchor: Array  # (T, 3)
    R_world_object: Array  # (T, 3, 3)
    height: Array  # (T,) of its lowest point, over its support
    hull: Array  # (K,): see `Shape.hull`
    bounds: Array  # (2, 3)

    @classmethod
    def of(cls, motion: Motion, shape: Shape, world: Surroundings) -> "Obstacle":
        parts = motion.anchor, motion.R_world_object, world.object_height(motion, shape), shape.hull, shape.bounds
        return cls(*map(array_of, parts))

    def at(self, frames: slice) -> "Obstacle":
        anchor, R_world_object, height = (np.ascontiguousarray(part[frames]) for part in self[:3])
        return Obstacle(anchor, R_world_object, height, self.hull, self.bounds)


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
                depth = radius[index] + SOLVE.gap - _face_gap(obstacle, t, face, local)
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
    closed = (obstacle.height[t] < SOLVE.room_beneath) & (dot(vector(obstacle.R_world_object[t, 2]), normal) < -0.8)
    return dot(normal, local) - obstacle.hull[face] - (10.0 if closed else 0.0)


@inner
def hull_depth(obstacle: Obstacle, t: int, point: Vector, radius: float, guess: int) -> tuple[float, int]:
    """How deep a sphere is in the hull, and the nearest face. The search stops at any face that it is clear of."""
    local, nearest = in_object(obstacle, t, point), guess
    depth = radius - _face_gap(obstacle, t, guess, local)
    for face in range(len(NORMALS)):
        if depth < -SOLVE.fade:
            break
        behind = radius - _face_gap(obstacle, t, face, local)
        if behind < depth:
            depth, nearest = behind, face
    return depth, nearest
