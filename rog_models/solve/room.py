"""The world's parts as an obstacle for the body.

A surface has no inside, so a sphere that has passed through one would seem free. It counts as blocked if it cannot be
seen from where the plan has the person, which is known to be free.
"""

import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from rog_models.geometry.vectors import ZERO, Vector, add, put, rotation_z, scaled, times, unit, vector
from rog_models.geometry.voxels import CELL, Cells, layers_between, nearest_voxel, value_under
from rog_models.jit import Array, inner
from rog_models.kernels import array_of, kernel
from rog_models.solve.tuning import SOLVE
from rog_models.world.floor_plan import room_at
from rog_models.world.surroundings import Surroundings


class Room(NamedTuple):
    plan: Cells
    voxels: Cells
    T_world_scene: Array  # (3,)
    people: Array  # (T, 3): the planned floor poses, in the world

    @classmethod
    def along(cls, people: Tensor, world: Surroundings, top: float) -> "Room":
        """Round (T, 3) floor poses of the scene, up to `top` metres."""
        poses = np.ascontiguousarray(world.in_world(people))
        return cls(world.floor_plan(top), world.voxels(poses, SOLVE.room_reach), array_of(world.T_world_scene), poses)

    def at(self, frames: slice | list[int]) -> "Room":
        return self._replace(people=np.ascontiguousarray(self.people[frames]))


@inner
def room_depth(room: Room, t: int, centre: Vector, radius: float) -> tuple[float, Vector]:
    """How deep a sphere of the scene is in the world, at least `-SOLVE.fade`, and the direction that leads out."""
    origin_x, origin_y, yaw = vector(room.T_world_scene)
    x, y, z = add(times(rotation_z(yaw), centre), (origin_x, origin_y, 0.0))
    back = room.people[t, 0] - x, room.people[t, 1] - y, 0.0
    distance, own_room = math.hypot(back[0], back[1]), room_at(room.plan, x, y)
    if own_room + room_at(room.plan, room.people[t, 0], room.people[t, 1]) < distance + CELL:
        steps, layer = int(2 * distance / CELL) + 1, layers_between(z, z)
        for step in range(steps, -1, -1):
            if value_under(room.voxels, x + back[0] * step / steps, y + back[1] * step / steps) & layer:
                return radius + distance * step / steps, times(rotation_z(-yaw), unit(back))
    if own_room > radius + SOLVE.fade:
        return -SOLVE.fade, ZERO
    gap, away = nearest_voxel(room.voxels, (x, y, z), radius + SOLVE.fade)
    return radius - gap, times(rotation_z(-yaw), unit(away))


@kernel
def depths_in(room: Room, points: Array, radius: float) -> Array:
    """(T, N): how deep each of (T, N) spheres is in the world; zero outside it."""
    depths = np.empty(points.shape[:2], np.float32)
    for t in range(len(points)):
        for index in range(points.shape[1]):
            depths[t, index] = max(room_depth(room, t, vector(points[t, index]), radius)[0], 0.0)
    return depths


@kernel
def moves_out(room: Room, points: Array, radius: Array) -> Array:
    """(T, 3): the level move that frees the deepest of (T, N) spheres."""
    moves = np.zeros((len(points), 3), np.float32)
    for t in range(len(points)):
        deepest = 0.0
        for index in range(len(radius)):
            depth, (x, y, _) = room_depth(room, t, vector(points[t, index]), np.float64(radius[index]))
            if depth > deepest:
                deepest = depth
                put(moves[t], scaled(unit((x, y, 0.0)), min(depth, SOLVE.step_back)))
    return moves
