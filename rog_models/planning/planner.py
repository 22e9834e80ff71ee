"""Planning one step: from which side the object is taken, and for how long or along which route."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, FPS, body_height
from rog_models.errors import SceneError
from rog_models.geometry.paths import arc_length, smooth_path
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.motion import Motion
from rog_models.planning.footfalls import Stepping
from rog_models.planning.gaze import gaze_of, sway
from rog_models.planning.onset import Onset
from rog_models.planning.paths import object_poses, walking_poses
from rog_models.planning.timing import Route, Walker, stand_by
from rog_models.planning.tuning import PLANNING
from rog_models.request import LONGEST_DURATION, NEAREST_PERSON, Request
from rog_models.segment import Segment, style_of
from rog_models.skills import SHORT_MOVE, Action, Skill
from rog_models.steps import STAND, Step

Routes = Callable[[float], Route]  # The route for a distance in metres, which one with a goal ignores.


def free_segments(request: Request, step: Step, count: int, rng: Rng) -> list[Segment]:
    """`count` segments of one length that are left to the generator, with the object taken from different sides."""
    shape, action = request.object.shape, request.actions[step.action]
    shortest, longest = action.frames
    frames = step.frames or round(shortest + (longest - shortest) * rng.random() ** 2)  # Most captures are short.
    drawn = np.resize(rng.permutation(approach_yaws(shape, action.skill)), count).tolist()
    return [Segment(frames, shape.sides[yaw], torch.tensor([0, 0, yaw]), yaw) for yaw in drawn]


def plan(request: Request, step: Step, previous: Motion | None, rng: Rng) -> Segment:
    """The segment for a step, which continues `previous` if there is one. What the step leaves open is drawn."""
    shape, action, height = request.object.shape, request.actions.get(step.action), body_height(request.offsets.numpy())
    onset = (
        Onset(torch.zeros(3), request.person) if previous is None else Onset.after(previous, shape, request.can_walk)
    )
    size = math.sqrt(height / DEFAULT_HEIGHT)  # As for a pendulum, a taller person is quicker and has slower steps.
    stepping = Stepping(size * rng.uniform(*PLANNING.step_periods), int(rng.integers(2)))
    walker = Walker(request.can_walk, step.pace * size**0.5 * rng.uniform(*PLANNING.own_paces), stepping)
    if action is None:
        yaw = next(iter(shape.sides))
        routes, usual = _walks(step, shape.sides[yaw], walker, _turned(onset, yaw), rng)
    else:
        yaw = _best_approach(step, action.skill, onset, shape, rng)
        step = replace(step, goal_yaw=None if step.goal_yaw is None else step.goal_yaw + yaw)
        routes, usual = _handlings(step, action, shape.sides[yaw], walker, _turned(onset, yaw), rng)
    segment = _timed(routes, usual, step, request.limits.farthest_goal)
    start = routes(usual).walk[0] if request.person is None or request.person.isnan().any() else request.person
    if step.action == STAND:
        swaying = composed(segment.person, sway(segment.frames, rng))
        segment = replace(segment, person=swaying, track=swaying)
    return replace(
        segment,
        approach_yaw=yaw,
        style=style_of(*rng.uniform(*np.transpose(PLANNING.styles)).tolist()),
        gaze=gaze_of(segment, height, rng),
        person_start=None if previous is not None or (action and request.person is None) else start,
        person_goal=segment.person[-1] if action is None and step.via is not None else None,
    )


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


def _turned(onset: Onset, yaw: float) -> Onset:
    """With the object's approach frame in place of its own."""
    previous = None if onset.previous is None else onset.previous.object_turned(yaw)
    return replace(onset, object=onset.object + torch.tensor([0, 0, yaw]), previous=previous)


def _best_approach(step: Step, skill: Skill, onset: Onset, shape: Shape, rng: Rng) -> float:
    """The approach from which the person faces along the path, or else the one nearest to the person."""
    yaws = approach_yaws(shape, skill)
    if onset.is_holding and onset.previous is not None:
        yaws, wanted = list(shape.sides), (onset.previous.person - onset.previous.object)[-1, 2].item()
    elif step.path is not None and arc_length(step.path)[-1] >= SHORT_MOVE:
        facing = (step.path[1] - step.path[0]) * (-1 if skill.backwards else 1)
        wanted = math.atan2(facing[1], facing[0]) - onset.object[2].item()
    elif onset.person is not None:
        x, y, _ = composed(inverted(onset.object), onset.person)
        wanted = math.atan2(-y, -x)
    else:
        return float(rng.choice(yaws))
    return max(yaws, key=lambda yaw: math.cos(yaw - wanted))


def _handlings(
    step: Step, action: Action, shape: Shape, walker: Walker, onset: Onset, rng: Rng
) -> tuple[Routes, float]:
    """The routes on which the object is moved, and the distance to take if nothing decides it."""
    ranges = PLANNING.start_behind, PLANNING.start_aside, PLANNING.path_bend, PLANNING.path_share
    behind, aside, bend, share = rng.uniform(*np.transpose(ranges)).tolist()
    if step.frames and step.frames < PLANNING.time_to_walk_up * FPS:  # The walk must leave time for the action.
        behind = aside = 0.0
    start, backwards, beside = onset.object, action.skill.backwards, stand_by(shape)
    person = beside + torch.tensor([-behind, aside, -aside])
    if onset.is_holding:
        person = beside
    elif onset.person is not None:
        person = composed(inverted(start), onset.person)
    walk = composed(start, walking_poses(person, beside[None, :2], beside[2].item(), shape))

    def route(distance: float) -> Route:
        path = step.path
        if path is None:
            path = _ahead(start, -distance if backwards else distance, bend)
        elif onset.is_holding:  # The object has gone on meanwhile.
            passed = arc_length(path) < (start[:2] - path[0]).norm() + SHORT_MOVE
            goal = start[None, :2] if step.is_implied else path[-1:]
            path = smooth_path(torch.cat([start[None, :2], path[~passed][:-8:8], goal]))
        return Route(walker, onset, action, shape, walk, object_poses(path, start[2].item(), step.goal_yaw, backwards))

    return route, max(share * action.distance, PLANNING.shortest_path)


def _walks(step: Step, shape: Shape, walker: Walker, onset: Onset, rng: Rng) -> tuple[Routes, float]:
    """The routes of a person who leaves the object alone, and the distance to take if nothing decides it."""
    T_object_scene = inverted(onset.object)
    person = (
        stand_by(shape) * (shape is not NO_SHAPE) if onset.person is None else composed(T_object_scene, onset.person)
    )
    if person[2].isnan() or (onset.person is None and shape is NO_SHAPE):  # They start facing the way, then.
        ways = [] if step.via is None else [point for point in step.via if point.norm() > PLANNING.sidestep]
        person = torch.tensor([0, 0, math.atan2(ways[0][1], ways[0][0]) if ways else 0.0])
    bend, distance = rng.uniform(*PLANNING.path_bend), rng.uniform(*PLANNING.walk_distance)
    heading = person.clone()
    if shape.footprint_distance(composed(person, torch.tensor([0.8, 0, 0]))[:2]) < 0.8:  # Away from the object, then.
        heading[2] = math.atan2(person[1], person[0]) + math.copysign(0.7, bend)
    via = None if step.via is None else composed(T_object_scene, torch.nn.functional.pad(step.via, (0, 1)))[:, :2]
    if via is not None and (gap := shape.footprint_distance(via[-1])) < NEAREST_PERSON:
        where = f"{gap:.2f} m from" if gap else "inside"
        raise SceneError(f"person_goal is {where} the object's footprint; it must be at least {NEAREST_PERSON} m away.")
    yaw = None if step.goal_yaw is None else step.goal_yaw - onset.object[2].item()

    def route(distance: float) -> Route:
        points = (
            person[None, :2] if step.action == STAND else _ahead(heading, distance, bend)[8::8] if via is None else via
        )
        walk = composed(onset.object, walking_poses(person, points, yaw, shape))
        return Route(walker, onset, None, shape, walk, onset.object[None])

    return route, distance


def _ahead(start: Tensor, distance: float, bend: float) -> Tensor:
    """(N, 2): a gently bent path from a floor pose."""
    points = torch.tensor([[0, 0, 0], [0.5, 0, 0], [1, bend / 2, 0]]) * distance
    return smooth_path(composed(start, points)[:, :2], least=17)


def _timed(routes: Routes, usual: float, step: Step, farthest: float) -> Segment:
    """The segment of exactly the step's frames, if it has any: the distance is chosen first, and then the pace."""
    if step.action == STAND:
        still = routes(0)
        return still.timed(1.0, step.frames or round(max(still.frames_at(1), PLANNING.standing * FPS + 1)))
    if step.frames is None:
        route = routes(usual)
        if (seconds := route.frames_at(1) / FPS) > LONGEST_DURATION:
            raise SceneError(f"At this pace the way takes {seconds:.0f} s; the limit is {LONGEST_DURATION} s.")
        return route.timed(1.0)
    distances = PLANNING.shortest_path, min(farthest, PLANNING.walking[0] * 2 * max(step.frames / FPS, 15))
    (near, far), (slowest, fastest) = map(routes, distances), PLANNING.paces
    fewest, most = math.ceil(near.frames_at(fastest)), math.floor(far.frames_at(slowest))
    if step.frames < fewest or (step.frames > most and not step.is_implied):
        what = f"{step.action} the object" if near.action else "walk"
        raise SceneError(
            f"The duration leaves {(step.frames - 1) / FPS:.1f} s to {what}; here that takes "
            f"{math.ceil(fewest / 3) / 10} to {(most - 1) // 3 / 10} s."
        )
    fitted = routes(np.interp(step.frames, [near.frames_at(1), far.frames_at(1)], distances).item())
    return fitted.timed(max(fitted.pace_for(step.frames), 1.0 if step.is_implied else 0.0), step.frames)
