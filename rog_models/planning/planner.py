"""Planning one step: from which side the object is taken, and for how long or along which route."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.errors import SceneError
from rog_models.geometry.paths import arc_length, smooth_path
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.planning.paths import object_poses
from rog_models.planning.timing import Route
from rog_models.planning.tuning import PLANNING
from rog_models.request import FARTHEST_GOAL, Request
from rog_models.segment import Segment
from rog_models.skills import SHORT_MOVE, Action, Skill
from rog_models.steps import Step


def plan(request: Request, step: Step, previous: Motion | None, count: int, rng: np.random.Generator) -> list[Segment]:
    """`count` segments of one length for a step, which continues from the frame `previous` if there is one.

    A directed step has one plan. A free one is left to the generator, and tried from different sides.
    """
    shape, action = request.object.shape, request.actions[step.action]
    start, person = (torch.zeros(3), request.person) if previous is None else (previous.object[0], previous.person[0])
    yaws = approach_yaws(shape, action.skill)
    if person is None and not request.directs(step):
        shortest, longest = action.frames
        frames = step.frames or round(shortest + (longest - shortest) * rng.random() ** 2)  # Most captures are short.
        drawn = np.resize(rng.permutation(yaws), count).tolist()
        return [Segment(frames, shape.sides[yaw], start + torch.tensor([0, 0, yaw]), yaw) for yaw in drawn]
    yaw = _best_approach(step, action.skill, start, person, yaws, rng)
    start = start + torch.tensor([0, 0, yaw])
    step = replace(step, goal_yaw=None if step.goal_yaw is None else step.goal_yaw + yaw)
    segment = _planned(step, action, shape.sides[yaw], start, person, rng)
    return [replace(segment, start=start, approach_yaw=yaw, person_start=person, previous=previous)] * count


def approach_yaws(shape: Shape, skill: Skill) -> list[float]:
    """The yaws, in the object frame, of the approach frames that suit a skill.

    A long object is lifted from a long side, near its weight, and pulled by an end, which the hands can clasp.
    """
    yaws = list(shape.sides)
    depth, width = shape.sides[yaws[0]].bounds.diff(dim=0)[0, :2].tolist()
    short, long = sorted((depth, width))
    if skill.side == "long" and long > max(PLANNING.long_object, PLANNING.long_aspect * short):
        return yaws[depth > width :: 2]
    if skill.side == "end" and short < 2 * PLANNING.widest_grip < long:
        return yaws[depth < width :: 2]
    return yaws


def _best_approach(
    step: Step, skill: Skill, start: Tensor, person: Tensor | None, yaws: list[float], rng: np.random.Generator
) -> float:
    """The approach from which the person faces along the path, or else the one nearest to the person."""
    if step.path is not None and arc_length(step.path)[-1] >= SHORT_MOVE:
        facing = (step.path[1] - step.path[0]) * (-1 if skill.backwards else 1)
        wanted = math.atan2(facing[1], facing[0]) - start[2].item()
    elif person is not None:
        x, y, _ = composed(inverted(start), person)
        wanted = math.atan2(-y, -x)
    else:
        return float(rng.choice(yaws))
    return max(yaws, key=lambda yaw: math.cos(yaw - wanted))


def _planned(
    step: Step, action: Action, shape: Shape, start: Tensor, person: Tensor | None, rng: np.random.Generator
) -> Segment:
    """The shape, its start and the step's final yaw are those of the approach frame. What is left open is drawn."""
    ranges = PLANNING.start_behind, PLANNING.start_aside, PLANNING.path_bend, PLANNING.path_share
    behind, aside, bend, share = rng.uniform(*np.transpose(ranges)).tolist()
    if step.frames:  # The walk must leave time for the action.
        behind, aside = behind / 4, aside / 4
    if person is None:
        person = composed(start, torch.tensor([shape.bounds[0, 0] - PLANNING.stand_off - behind, aside, -aside]))

    def route(distance: float) -> Route:
        path, backwards = step.path, action.skill.backwards
        if path is None:
            ahead = torch.tensor([[0, 0, 0], [0.5, 0, 0], [1, bend / 2, 0]]) * (-distance if backwards else distance)
            path = smooth_path(composed(start, ahead)[:, :2])
        return Route.of(action, shape, object_poses(path, start[2].item(), step.goal_yaw, backwards), person)

    if step.frames is None:
        return route(max(share * action.distance, PLANNING.shortest_path)).timed(1.0)
    return _fitted(route, step.frames, step.action)


def _fitted(route: Callable[[float], Route], frames: int, name: str) -> Segment:
    """The segment of exactly `frames`: the distance is chosen first, if it is free, and then the pace."""
    distances = PLANNING.shortest_path, FARTHEST_GOAL
    (near, far), (slowest, fastest) = map(route, distances), PLANNING.paces
    fewest, most = math.ceil(near.frames_at(fastest)), math.floor(far.frames_at(slowest))
    if not fewest <= frames <= most:
        raise SceneError(
            f"The duration leaves {(frames - 1) / FPS:.1f} s to {name} the object; here that takes "
            f"{math.ceil(fewest / 3) / 10} to {(most - 1) // 3 / 10} s."
        )
    fitted = route(np.interp(frames, [near.frames_at(1), far.frames_at(1)], distances).item())
    return fitted.timed(fitted.pace_for(frames), frames)
