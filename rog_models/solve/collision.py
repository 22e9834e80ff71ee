"""The body solver's terms that keep the body out of the object, the world and itself.

The legs, trunk and head stay outside the object's convex hull: its distance has no pockets, so a knee is never
caught on both sides of a table top. The arms, which must reach into it, stay outside the surface itself.
"""

import numpy as np

from rog_models.body.spheres import Spheres, sphere_centre
from rog_models.geometry.grid import Grid, field_at
from rog_models.geometry.vectors import (
    Vector,
    Z,
    boxed,
    clamped,
    matrix,
    norm,
    put,
    sub,
    times,
    unit,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.solve.obstacle import NORMALS, Obstacle, hull_depth, in_object
from rog_models.solve.residuals import Pose, Residuals, move, term
from rog_models.solve.room import Room, room_depth
from rog_models.solve.tuning import SOLVE


@term
def outside_hull(pose: Pose, residuals: Residuals, spheres: Spheres, obstacle: Obstacle) -> None:
    """Keeps the spheres out of the object's convex hull."""
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    faces = np.zeros(len(depth), np.int64)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            centre, room = _centre(pose, spheres, t, index), spheres.radius[index] + SOLVE.gap
            depth[index], faces[index] = hull_depth(obstacle, t, centre, room, faces[index])
            put(outward[index], times(matrix(obstacle.R_world_object[t]), vector(NORMALS[faces[index]])))
        _push(pose, residuals, t, spheres, depth, outward, 5)


@term
def outside_surface(
    pose: Pose, residuals: Residuals, spheres: Spheres, obstacle: Obstacle, grid: Grid, gap: Array
) -> None:
    """Keeps each sphere (T, N) metres from the object's surface."""
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            local = in_object(obstacle, t, _centre(pose, spheres, t, index))
            room = spheres.radius[index] + gap[t, index]
            depth[index] = room - norm(sub(local, boxed(local, obstacle.bounds)))  # At most.
            if depth[index] > -SOLVE.fade:
                distance, direction = field_at(grid, local)
                depth[index] = room - distance
                put(outward[index], times(matrix(obstacle.R_world_object[t]), direction))
        _push(pose, residuals, t, spheres, depth, outward, 5)


@term
def outside_world(pose: Pose, residuals: Residuals, spheres: Spheres, room: Room, counts: Array) -> None:
    """Keeps the spheres out of the world's parts, in those of (T, N) cases that it `counts`."""
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            centre = _centre(pose, spheres, t, index)
            depth[index], direction = room_depth(room, t, centre, spheres.radius[index] + SOLVE.room_gap)
            depth[index] = depth[index] if counts[t, index] else -SOLVE.fade
            put(outward[index], direction)
        _push(pose, residuals, t, spheres, depth, outward, 6)


@term
def above(pose: Pose, residuals: Residuals, spheres: Spheres, levels: Array) -> None:
    """Keeps the spheres above (T, N) heights."""
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    for t in range(len(pose.joints)):
        for index in range(len(depth)):
            depth[index] = levels[t, index] + spheres.radius[index] - _centre(pose, spheres, t, index)[2]
            put(outward[index], Z)
        _push(pose, residuals, t, spheres, depth, outward, 2)


@term
def outside_body(pose: Pose, residuals: Residuals, spheres: Spheres, others: Spheres, most: int) -> None:
    """Moves the `most` deepest spheres out of other spheres of the same body, but for what flesh gives."""
    depth, outward = np.empty(len(spheres.bone)), np.empty((len(spheres.bone), 3), np.float32)
    centres = np.empty((len(others.bone), 3), np.float32)
    for t in range(len(pose.joints)):
        for other in range(len(centres)):
            put(centres[other], _centre(pose, others, t, other))
        for index in range(len(depth)):
            centre, depth[index] = _centre(pose, spheres, t, index), -1.0
            for other in range(len(centres)):
                apart = sub(centre, vector(centres[other]))
                overlap = spheres.radius[index] + others.radius[other] - SOLVE.flesh - norm(apart)
                if overlap > max(depth[index], -SOLVE.fade):
                    depth[index] = overlap
                    put(outward[index], unit(apart))
        _push(pose, residuals, t, spheres, depth, outward, most)


@inner
def _centre(pose: Pose, spheres: Spheres, t: int, index: int) -> Vector:
    return sphere_centre(spheres, index, pose.R_world_bone[t], pose.joints[t])


@inner
def _push(pose: Pose, residuals: Residuals, t: int, spheres: Spheres, depth: Array, outward: Array, most: int) -> None:
    """Ask for the `most` deepest spheres to move along their `outward` directions."""
    for _ in range(most):
        index = 0
        for other in range(len(depth)):
            index = other if depth[other] > depth[index] else index
        if not depth[index] > -SOLVE.fade:
            break
        error = clamped(depth[index], 0.0, SOLVE.deepest)
        weight = SOLVE.collision_weight * clamped(1 + depth[index] / SOLVE.fade, 0.0, 1.0)
        move(residuals, t, spheres.bone[index], _centre(pose, spheres, t, index), vector(outward[index]), error, weight)
        depth[index] = -SOLVE.fade
