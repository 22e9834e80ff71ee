"""Sharing a request's waypoints, goals and duration out among its steps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.errors import SceneError
from rog_models.geometry.paths import arc_length, smooth_path
from rog_models.load import lifts
from rog_models.options import (
    LONGEST_DURATION,
    FloorPose,
    finite_number,
    place_of,
    pose_of,
    waypoints_of,
)
from rog_models.skills import Action
from rog_models.steps import HOLD, HOLD_OUT, PICK_UP, PUT_DOWN, STAND, WALK, Step
from rog_models.world.part import Place
from rog_models.world.supports import SNAP, Supports

if TYPE_CHECKING:
    from rog_models.request import Request

WALK_ON = 1.0, 4.0  # Of a duration, the seconds a metre and the seconds more that are left for walking to person_goal.
WINDING = 2.0  # In a world, that walk may be so many times as long as the straight line.


def with_routes(
    request: "Request",
    steps: Sequence[Step],
    via: Sequence[FloorPose],
    goal: FloorPose | None,
    person_goal: FloorPose | None,
) -> list[Step]:
    """The waypoints are the object's if it is handled, and else the person's. `person_goal` ends a walk."""
    steps, poses = list(steps), request.in_scene(waypoints_of(via))
    handling = [i for i, step in enumerate(steps) if _moves_object(request, step)]
    if goal is not None and not handling:
        raise SceneError("goal is where the object ends, and this command moves none; give a person_goal instead.")
    if handling:
        if goal is not None:
            spots = _goal_spots(request, steps[handling[-1]], place_of("goal", goal))
            steps[handling[-1]] = replace(steps[handling[-1]], spots=spots)
            poses = torch.cat([poses, request.in_scene(torch.from_numpy(spots[:1, [0, 1, 3]]).float())])
        for index, step in zip(handling, _moving(request, [steps[index] for index in handling], poses), strict=True):
            steps[index] = step
        start, poses = poses[-1:, :2].sum(0), poses[:0]
    else:
        start = torch.zeros(2) if request.person is None else request.person[:2].nan_to_num()
    if person_goal is not None:
        poses = torch.cat([poses, request.in_scene(pose_of("person_goal", person_goal))[None]])
    if len(poses):
        walks = [i for i, step in enumerate(steps) if step.action == WALK and i > max(handling, default=-1)]
        if not walks and all(step.action == STAND for step in steps):
            raise SceneError("The command is only to stand; leave out via and person_goal, or ask for a walk.")
        _check_length(request, "person_goal", torch.cat([start[None], poses[:, :2]]))
        ends_held = steps[-1].action in (PICK_UP, HOLD, HOLD_OUT) or (steps[-1].is_held and steps[-1].action == STAND)
        steps += [] if walks else [Step(WALK, is_implied=True, is_held=ends_held)]
        last = walks[-1] if walks else -1
        steps[last] = replace(steps[last], via=poses[:, :2], goal_yaw=_yaw(poses[-1]))
    return steps


def _moves_object(request: "Request", step: Step) -> bool:
    """Whether the waypoints and the goal are for this step."""
    return (step.action in request.actions or step.action in (PUT_DOWN, HOLD_OUT)) and not step.is_implied


def _goal_spots(request: "Request", step: Step, goal: Place) -> NDArray[np.float64]:
    """(K, 4), as in a `Step`. Only what is held out may end in mid-air."""
    if step.action == HOLD_OUT:
        if goal.on is not None or goal.z <= SNAP:
            raise SceneError("To hold the object out, the goal is a place in the air: Place(x, y, z).")
        spots = np.array([[goal.x, goal.y, goal.z, goal.yaw or 0]], float)
    else:
        spots = Supports(request.object.mesh, request.world).spots("goal", goal, request.first_spot)
    if spots[0, 2] > 0 and not lifts(step, request.actions):
        raise SceneError(f"goal is {spots[0, 2]:.2f} m up, and to {step.action} the object leaves it on the floor.")
    return spots if goal.yaw is not None else spots * (1, 1, 1, np.nan)


def _moving(request: "Request", steps: Sequence[Step], poses: Tensor) -> Sequence[Step]:
    """The steps with equal shares of a smooth path from the object's start through (N, 3) poses."""
    if not len(poses):
        return steps
    points = torch.cat([torch.zeros(1, 2), poses[:, :2]])
    _check_length(request, "The goal", points)
    path = smooth_path(points, least=8 * len(steps))
    steps = [replace(step, path=path[first : last + 1]) for step, first, last in _shares(steps, len(path))]
    steps = _with_waypoints(steps, points) if request.world.parts or len(steps) == 1 else steps
    for step in steps:
        if step.action in request.actions:
            _check_goal(step, request.actions[step.action])
    return [*steps[:-1], replace(steps[-1], goal_yaw=_yaw(poses[-1]))]


def _check_length(request: "Request", name: str, points: Tensor) -> None:
    _, farthest, longest = request.limits
    if (distance := (points[-1] - points[0]).norm()) > farthest + 1e-3:
        raise SceneError(f"{name} is {distance:.2f} m from the start; the limit is {farthest:g} m.")
    if (length := arc_length(points)[-1]) > 1.001 * longest:
        raise SceneError(f"The way through the waypoints is {length:.1f} m long; the limit is {longest:g} m.")


def with_duration(request: "Request", steps: Sequence[Step], duration: float | None) -> Sequence[Step]:
    """The steps with equal shares of the seconds. The planner checks their range, which depends on the path."""
    if duration is None:
        return steps
    if finite_number("duration", duration) > LONGEST_DURATION:
        raise SceneError(f"The duration is {duration:g} s; the limit is {LONGEST_DURATION} s.")
    frames, implied, last = round(max(duration, 0) * FPS) + 1, [], steps[-1]
    if last.is_implied and last.via is not None:
        ends = [torch.zeros(2), *(step.path[-1] for step in steps if step.path is not None)]
        metres = (last.via[-1] - ends[-1]).norm().item() * (WINDING if request.world.parts else 1)
        seconds = WALK_ON[0] * metres / last.pace + WALK_ON[1]
        steps, implied = steps[:-1], [replace(last, frames=round(seconds * FPS) + 1)]
        frames = max(frames - round(seconds * FPS), 1)
    steps = [replace(step, frames=stop - start + 1) for step, start, stop in _shares(steps, frames)]
    if any(step.action == STAND and (step.frames or 0) <= FPS / 2 for step in steps):
        raise SceneError("The duration leaves under half a second to stand.")
    return [*steps, *implied]


def _yaw(pose: Tensor) -> float | None:
    return None if pose[2].isnan() else pose[2].item()


def _shares(steps: Sequence[Step], count: int) -> list[tuple[Step, int, int]]:
    """Each step with its first and last of `count` indices. Neighbours share one."""
    ends = pairwise(index * (count - 1) // len(steps) for index in range(len(steps) + 1))
    return [(step, first, last) for step, (first, last) in zip(steps, ends, strict=True)]


def _with_waypoints(steps: Sequence[Step], points: Tensor) -> list[Step]:
    """Each step with the waypoints in its share of the way. One that has none goes a part of the way to the next."""
    along = arc_length(points)[1:]
    owners = ((along / along[-1].clamp_min(1e-6) * len(steps)).ceil() - 1).clamp(0, len(steps) - 1).long()
    owners[-1], routed = len(steps) - 1, []
    for index, step in enumerate(steps):
        owner = int(owners[owners >= index][0])
        own = points[1:][owners == owner]
        routed.append(replace(step, via=own if owner == index else own[:1], share=1 / (owner - index + 1)))
    return routed


def _check_goal(step: Step, action: Action) -> None:
    if step.path is not None and (length := arc_length(step.path)[-1]) < action.skill.shortest_move:
        raise SceneError(
            f"The goal contradicts the command: to {step.action} the object is to move it at least "
            f"{action.skill.shortest_move} m, and its way is {length:.2f} m."
        )
