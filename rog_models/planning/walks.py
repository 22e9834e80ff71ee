"""The person's way with empty hands, and their braking, among the parts of a world. Poses are in the scene frame."""

import math
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator as Rng
from scipy.spatial import ConvexHull
from torch import Tensor

from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.paths import arc_length, is_dense
from rog_models.geometry.rotations import composed, inverted, on_floor
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.planning.footprint import Floats, Footprint
from rog_models.planning.lattice import End
from rog_models.planning.onset import Onset
from rog_models.planning.paths import walking_poses
from rog_models.planning.router import Router
from rog_models.planning.tuning import ROUTING
from rog_models.request import Request
from rog_models.signals import interpolated
from rog_models.world.floor_plan import rooms
from rog_models.world.part import Part, Place


def walk(request: Request, start: Tensor, via: Tensor, yaw: float | None, shape: Shape, object_at: Tensor) -> Tensor:
    """(N, 3) poses from a start through (K, 2) points, round an object whose shape's frame is at `object_at`.

    It is the way that they would take on an empty floor, unless that comes too near to a part.
    """
    T_object_scene, world = inverted(object_at), request.world
    own_yaw = None if yaw is None else yaw - object_at[2].item()
    seen = composed(T_object_scene, start), composed(T_object_scene, on_floor(via))[:, :2]
    direct = composed(object_at, walking_poses(*seen, own_yaw, shape))
    if not world.parts:
        return direct
    poses, router = world.in_world(direct), person_router(request)
    own = router.gaps(0, poses)
    enough = min(ROUTING.comfort if len(via) == 1 else 0, own[[0, -1]].min() - ROUTING.graze)
    if (
        own.min() >= enough
        and own[-1] > -ROUTING.overlap
        and (enough > 0 or len(via) > 1 or len(own) < ROUTING.few_poses)
    ):
        return direct
    router = person_router(request, shape, object_at)
    goals = [End(0, poses[-1])] if yaw is not None else router.ends_at(poses[-1], 0, -ROUTING.overlap)
    if not goals or router.gaps(0, goals[0].pose) < -ROUTING.overlap:
        raise router.blocked_at("The person cannot stand", poses[-1])
    points = waypoints(router, via)
    if (found := router.way([End(0, poses[0])], points, goals)) is None:
        raise router.blocked_between("the person", np.r_[poses[:1, :2], points, poses[-1:, :2]], 2 * ROUTING.half_width)
    return from_pose(start, world.in_scene(found.poses))


def stroll(request: Request, start: Tensor, distance: float, shape: Shape, object_at: Tensor, rng: Rng) -> Tensor:
    """(N, 3) poses of a walk without a goal: about so many metres, wherever there is room."""
    router, pose = person_router(request, shape, object_at), request.world.in_world(start)
    found = router.way([End(0, pose)], np.zeros((0, 2)), open_goals(router, pose, distance, [0], rng))
    if found is None:
        raise router.blocked_at("The person has no room to walk", pose)
    return from_pose(start, request.world.in_scene(found.poses))


def person_router(request: Request, shape: Shape = NO_SHAPE, object_at: Tensor | None = None) -> Router:
    """For the person alone. An object that is given is in their way too."""
    world = request.world
    if shape is not NO_SHAPE and object_at is not None:
        corners = shape.extremes.numpy() + np.array([0, 0, ROUTING.lifted_hull], np.float32)
        hull = ObjectMesh(corners, ConvexHull(corners, qhull_options="QJ").simplices)
        x, y, yaw = world.in_world(composed(object_at, on_floor(torch.from_numpy(hull.anchor[:2])))).tolist()
        world = replace(world, parts=(*world.parts, Part("the object", hull, Place(x, y, ROUTING.lifted_hull, yaw))))
    return Router(world, request.height + ROUTING.headroom, [Footprint.of_person(request.height)])


def waypoints(router: Router, via: Tensor) -> Floats:
    """(K, 2) in the world: all but the last of `via`. Of a dense path they are a few, where a person has room."""
    points = router.world.in_world(on_floor(via))[:, :2]
    room = rooms(router.plan, points)
    if is_dense(via):
        along = arc_length(via).numpy()
        is_next = np.diff(along // ROUTING.waypoint_spacing, prepend=0) > 0
        return points[is_next & (along < along[-1] - ROUTING.waypoint_spacing) & (room > ROUTING.dense_room)]
    if len(blocked := points[:-1][room[:-1] < ROUTING.half_depth]):
        raise router.blocked_at("There is no room to pass the waypoint", blocked[0])
    return points[:-1]


def open_goals(router: Router, pose: Floats, distance: float, footprints: list[int], rng: Rng) -> list[End]:
    """Roomy poses round a floor pose of the world, at a distance or less. The nearer ones cost more."""
    ends = []
    bearings = rng.uniform(0, math.tau) + np.arange(16) * math.tau / 16
    for metres in {max(share * distance, ROUTING.shortest_open_way) for share in ROUTING.open_shares}:
        for index in footprints:
            (x, y), (forwards, _, backwards, _) = router.footprints[index].point, router.footprints[index].effort
            reach = metres + math.copysign(x, forwards - backwards)
            poses = np.c_[pose[0] + reach * np.cos(bearings), pose[1] + reach * np.sin(bearings), bearings]
            poses[:, 2] += math.pi * (forwards > backwards)
            poses[:, :2] -= y * np.c_[-np.sin(poses[:, 2]), np.cos(poses[:, 2])]
            costs = ROUTING.shortfall_cost * (distance - metres) + rng.uniform(0, 0.5, len(poses))
            is_roomy = router.gaps(index, poses) > 2 * ROUTING.safe_gap
            ends += [End(index, each, cost, True) for each, cost in zip(poses[is_roomy], costs[is_roomy], strict=True)]
    return ends


def from_pose(start: Tensor, poses: Tensor) -> Tensor:
    """A way's poses with more between them, and with the whole turns in their yaw that a start has."""
    poses = interpolated(poses, torch.linspace(0, len(poses) - 1, 2 * len(poses) - 1))
    poses[:, 2] += math.tau * round((start[2] - poses[0, 2]).item() / math.tau)
    return poses


def facing_the_way(poses: Tensor) -> Tensor:
    """A walk without its first turn, for a person whose first yaw is open."""
    along = arc_length(poses)
    under_way = int((along < min(ROUTING.first_turn, along[-1].item() / 2)).sum())
    return torch.cat([poses[:, :2], poses[torch.arange(len(poses)).clamp_min(under_way), 2:]], -1)


def braked(onset: Onset, router: Router, T_moving_person: Tensor) -> Onset:
    """With as sharp a stop as is needed to keep off the world. `T_moving_person` places the person on what moves."""
    for share in ROUTING.sharper_stops if onset.velocity.any() else ():
        tried = onset.sharper(share)
        coasting = composed(tried.stop - tried.remaining(tried.frames + 1)[tried.lead :], T_moving_person)
        own = router.gaps(0, router.world.in_world(coasting))
        if own.min() >= min(own[0] - ROUTING.graze, 2 * ROUTING.safe_gap) or share == ROUTING.sharper_stops[-1]:
            return tried
    return onset


def halting_if_tight(onset: Onset, router: Router, poses: Tensor, T_moving_person: Tensor) -> Onset:
    """A way that begins while the earlier motion dies down cuts its first corner. Without room, it begins later."""
    if not onset.velocity.any():
        return onset
    share = (1 - arc_length(poses) / ROUTING.cut_corner).clamp_min(0)[:, None]
    cut = composed((poses - share * onset.remaining(1)[-1])[share[:, 0] > 0], T_moving_person)
    is_tight = router.gaps(0, router.world.in_world(cut)).min() < 0
    return replace(onset, wait=round(onset.braking)) if is_tight else onset
