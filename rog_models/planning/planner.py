"""Planning one step: from which side the object is taken, and for how long or along which route."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, FPS
from rog_models.body.weight import HEAVIEST, strength
from rog_models.config import network_scale
from rog_models.contacts import HANDS
from rog_models.errors import SceneError
from rog_models.geometry.paths import arc_length, smooth_path
from rog_models.geometry.rotations import about_z, composed, inverted
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.geometry.voxels import SILL
from rog_models.grasp import Grasp
from rog_models.motion import Motion
from rog_models.options import LONGEST_DURATION
from rog_models.planning.carrying import CarryPlanner, is_planned_carry
from rog_models.planning.errand import errand
from rog_models.planning.following import following
from rog_models.planning.footfalls import Stepping
from rog_models.planning.footprint import Footprint, object_discs
from rog_models.planning.gaze import gaze_of, sway
from rog_models.planning.grasps import grasps_for
from rog_models.planning.onset import Onset
from rog_models.planning.paths import object_poses, walking_poses
from rog_models.planning.router import Router
from rog_models.planning.sides import approach_yaws, best_side, held_side
from rog_models.planning.timing import Route, Walker, stand_by
from rog_models.planning.tuning import CARRYING, PLANNING, ROUTING
from rog_models.planning.walks import braked, facing_the_way, from_pose, halting_if_tight, person_router, stroll, walk
from rog_models.request import NEAREST_PERSON, Request
from rog_models.segment import Segment, style_of
from rog_models.signals import dilated, smoothed
from rog_models.skills import SHORT_MOVE, SKILLS, Action
from rog_models.steps import STAND, Step, Way
from rog_models.world.floor_plan import gaps

SLIDING_FRAMES = 9 * FPS  # Of a duration, those that are left for pushing the object into its place.

Routes = Callable[[float], Route]  # The route for a distance in metres, which one with a goal ignores.


def free_segments(request: Request, step: Step, count: int, rng: Rng) -> list[Segment]:
    """`count` segments of one length that are left to the generator, with the object taken from different sides."""
    shape, action = request.object.shape, request.actions[step.action]
    shortest, longest = action.frames
    frames = step.frames or round(shortest + (longest - shortest) * rng.random() ** 2)  # Most captures are short.
    drawn = np.resize(rng.permutation(approach_yaws(shape, action.skill)), count).tolist()
    return [Segment(frames, shape.sides[yaw], torch.tensor([0, 0, yaw]), yaw) for yaw in drawn]


def legs(request: Request, step: Step, previous: Motion | None, rng: Rng) -> list[Step]:
    """The steps that carry one out. In a world, an object may have to be drawn out first, or pushed in last."""
    if step.is_carry or is_planned_carry(request, step, previous):
        return [replace(step, is_carry=True)]
    level = request.first_spot[2] if previous is None else previous.anchor[-1, 2].item()
    if step.action in request.actions and level > SILL and not (previous is not None and previous.ends_holding):
        raise SceneError(f"To {step.action} the object, it must stand on the floor; it is {level:.2f} m up. Carry it.")
    if not request.world.parts or step.action not in request.actions or step.is_implied:
        return [step]
    return errand(request, step, _onset(request, previous), rng)


def plan(request: Request, step: Step, previous: Motion | None, rng: Rng) -> Segment:
    """The segment for a step, which continues `previous` if there is one. What the step leaves open is drawn."""
    shape, action, height = request.object.shape, request.actions.get(step.action), request.height
    scale = network_scale(height)
    size = math.sqrt(scale * height / DEFAULT_HEIGHT)  # As with a pendulum, a taller person has slower steps.
    stepping = Stepping(size / scale**0.25 * rng.uniform(*PLANNING.step_periods), int(rng.integers(2)))
    pace = step.pace * size**0.5 / scale**0.75 * rng.uniform(*PLANNING.own_paces)
    walker = Walker(request.can_walk, height, pace, stepping, rng.uniform(0, math.tau))
    if step.is_carry:
        return _carry(request, step, previous, walker, rng)
    onset = _onset(request, previous)
    if action is None:
        yaw = next(iter(shape.sides))
        routes, usual = _walks(request, step, shape.sides[yaw], walker, _turned(onset, yaw), rng)
    elif step.way is not None:
        yaw = step.way.approach_yaw
        route = _along(request, step.way, action, walker, _turned(onset, yaw))
        routes, usual = (lambda distance: route), 0.0
    else:
        yaw = best_side(step, action.skill, onset, request, rng)
        step = replace(step, goal_yaw=None if step.goal_yaw is None else step.goal_yaw + yaw)
        routes, usual = _handlings(
            step, action, shape.sides.get(yaw) or shape.all_sides[yaw], walker, _turned(onset, yaw), rng
        )
    grasp = None
    if action is not None and request.can_walk:
        routes, grasp = _with_hands(request, step, routes, yaw, onset)
    segment = replace(_timed(routes, usual, step, request.limits.farthest_goal), grasp=grasp)
    if action is None:
        level = request.first_spot[2] if previous is None else previous.anchor[-1, 2].item()
        segment = replace(segment, level=float(level * (level > SILL)))
    elif request.can_walk:
        segment = _weighed(request, segment, yaw)
    start = routes(usual).walk[0] if request.person is None or request.person.isnan().any() else request.person
    if step.action == STAND:
        swaying = composed(segment.person, sway(segment.frames, rng))
        segment = replace(segment, person=swaying, track=swaying)
    if request.world.parts:
        segment = replace(segment, top=step.way.top if step.way else height + ROUTING.headroom)
        segment = replace(segment, leeway=_leeway(request, segment)) if action else segment
    if action and request.can_walk and not action.skill.tips:
        segment = replace(segment, stays_flat=grasp is not None or request.mass > HEAVIEST)
    return replace(
        segment,
        approach_yaw=yaw,
        style=_style(rng),
        gaze=gaze_of(segment, height, rng),
        person_start=None if previous is not None or (action and request.person is None) else start,
        person_goal=segment.person[-1] if action is None and step.via is not None else None,
    )


def _carry(request: Request, step: Step, previous: Motion | None, walker: Walker, rng: Rng) -> Segment:
    """The segment for a step whose object's poses are planned or given."""
    if step.poses is None:
        segment = CarryPlanner(request, step, previous, rng).route().timed(walker)
    else:
        segment = following(request, step, previous, walker, rng)
    segment = _weighed(request, segment, 0.0)
    return replace(
        segment,
        style=_style(rng),
        gaze=gaze_of(segment, request.height, rng),
        person_start=request.person if previous is None else None,
    )


def _with_hands(request: Request, step: Step, routes: Routes, yaw: float, onset: Onset) -> tuple[Routes, Grasp | None]:
    """With the hands that are asked for, at the pace that the weight allows; and their grasp, if it is decided."""
    skill, grasp = request.actions[step.action].skill, None
    hands: tuple[str, ...] = HANDS
    if not skill.carries and not onset.is_holding:
        grasps = grasps_for(request, step)
        grasp = grasps.pushing(yaw) or (None if skill.backwards else grasps.flat(yaw))
    if onset.is_holding and onset.previous is not None:
        hands = tuple(hand for hand, on in zip(HANDS, onset.previous.touching[-1], strict=False) if on > 0.5)
    elif grasp is not None or step.hands in ("left", "right"):
        hands = tuple(HANDS[hand] for hand in grasp.hands) if grasp else (f"{step.hands}_hand",)
    heaviest = (HEAVIEST if skill.carries else CARRYING.heaviest_slid) * strength(request.height)
    effort = 1 - CARRYING.slowing * min(request.mass / heaviest, 1)
    return (lambda distance: replace(routes(distance), hands=hands, effort=effort)), grasp and grasp.turned(yaw)


def _weighed(request: Request, segment: Segment, yaw: float) -> Segment:
    centre = torch.from_numpy(request.object.solid.centre).float() @ about_z(torch.tensor(float(yaw)))
    return replace(segment, mass=request.mass, centre=centre)


def _style(rng: Rng) -> Tensor:
    return style_of(*rng.uniform(*np.transpose(PLANNING.styles)).tolist())


def _onset(request: Request, previous: Motion | None) -> Onset:
    if previous is None:
        return Onset(torch.zeros(3), request.person)
    onset = Onset.after(previous, request.object.shape, request.can_walk)
    return braked(onset, *_moving(request, onset)) if request.world.parts else onset


def _moving(request: Request, onset: Onset) -> tuple[Router, Tensor]:
    """For what moves as a step begins, which is the held object or else the person: the person's pose in its frame."""
    if not onset.is_holding:
        return person_router(request), torch.zeros(3)
    yaw, router = held_side(onset, request), person_router(request)
    shape = request.object.shape.all_sides[yaw]
    footprint = Footprint.with_object(request.height, shape, SKILLS["lift"])
    return replace(router, footprints=[footprint]), composed(torch.tensor([0, 0, yaw]), stand_by(shape, request.height))


def _along(request: Request, way: Way, action: Action, walker: Walker, onset: Onset) -> Route:
    """The route for a way that was found in a world."""
    shape, walked = request.object.shape.all_sides[way.approach_yaw], way.walk
    poses, beside = from_pose(onset.object, way.poses), stand_by(shape, walker.height)
    if walked is None:
        assert onset.person is not None
        at = composed(poses[0], beside)
        walked = walk(request, onset.person, at[None, :2], at[2].item(), shape, poses[0])
    if onset.is_holding:
        footprints = [Footprint.with_object(request.height, shape, action.skill)]
        onset = halting_if_tight(onset, Router(request.world, way.top, footprints), poses, beside)
    else:
        onset = halting_if_tight(onset, person_router(request), walked, torch.zeros(3))
    return Route(walker, onset, action, shape, walked, poses)


def _leeway(request: Request, segment: Segment) -> Tensor:
    """(T,): the object's gap to the world, or less, changing slowly."""
    world = request.world
    own = torch.from_numpy(
        gaps(world.floor_plan(segment.top), object_discs(segment.shape), world.in_world(segment.placed))
    )
    return (smoothed(-dilated(-own.float(), PLANNING.reach), PLANNING.reach / 3) - ROUTING.graze).clamp_min(0)


def _turned(onset: Onset, yaw: float) -> Onset:
    """With the object's approach frame in place of its own."""
    previous = None if onset.previous is None else onset.previous.object_turned(yaw)
    return replace(onset, object=onset.object + torch.tensor([0, 0, yaw]), previous=previous)


def _handlings(
    step: Step, action: Action, shape: Shape, walker: Walker, onset: Onset, rng: Rng
) -> tuple[Routes, float]:
    """The routes on which the object is moved, and the distance to take if nothing decides it."""
    ranges = PLANNING.start_behind, PLANNING.start_aside, PLANNING.path_bend, PLANNING.path_share
    behind, aside, bend, share = rng.uniform(*np.transpose(ranges)).tolist()
    if step.frames and step.frames < PLANNING.time_to_walk_up * FPS:  # The walk must leave time for the action.
        behind = aside = 0.0
    start, backwards, beside = onset.object, action.skill.backwards, stand_by(shape, walker.height)
    person = beside + torch.tensor([-behind, aside, -aside])
    if onset.is_holding:
        person = beside
    elif onset.person is not None:
        person = composed(inverted(start), onset.person)
    walked = composed(start, walking_poses(person, beside[None, :2], beside[2].item(), shape))

    def route(distance: float) -> Route:
        path = step.path
        if path is None:
            path = _ahead(start, -distance if backwards else distance, bend)
        elif onset.is_holding:  # The object has gone on meanwhile.
            passed = arc_length(path) < (start[:2] - path[0]).norm() + SHORT_MOVE
            goal = start[None, :2] if step.is_implied else path[-1:]
            path = smooth_path(torch.cat([start[None, :2], path[~passed][:-8:8], goal]))
        return Route(
            walker, onset, action, shape, walked, object_poses(path, start[2].item(), step.goal_yaw, backwards)
        )

    return route, max(share * action.distance, PLANNING.shortest_path)


def _walks(request: Request, step: Step, shape: Shape, walker: Walker, onset: Onset, rng: Rng) -> tuple[Routes, float]:
    """The routes of a person who leaves the object alone, and the distance to take if nothing decides it."""
    T_object_scene = inverted(onset.object)
    person = (
        stand_by(shape, walker.height) * (shape is not NO_SHAPE)
        if onset.person is None
        else composed(T_object_scene, onset.person)
    )
    is_facing_given = not (person[2].isnan() or (onset.person is None and shape is NO_SHAPE))
    if not is_facing_given:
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
    start, world = composed(onset.object, person), request.world
    if world.parts and onset.person is None and shape is not NO_SHAPE:
        start = _free_side(request, onset.object)

    @cache
    def route(distance: float) -> Route:
        if step.action == STAND:
            walked = start.expand(2, 3)
        elif step.via is None and world.parts:
            walked = stroll(request, start, distance, shape, onset.object, rng)
        else:
            points = _ahead(composed(onset.object, heading), distance, bend)[8::8] if step.via is None else step.via
            walked = walk(request, start, points, step.goal_yaw, shape, onset.object)
        if step.via is not None and not is_facing_given and world.parts:
            walked = facing_the_way(walked)
        begun = halting_if_tight(onset, person_router(request), walked, torch.zeros(3)) if world.parts else onset
        return Route(walker, begun, None, shape, walked, onset.object[None])

    if world.parts and step.via is None and step.frames:
        distance = min(step.pace * max(step.frames / FPS - PLANNING.standing, 0) / 2, ROUTING.longest_stroll)
    return (lambda _: route(distance)) if world.parts or step.via is not None else route, distance


def _free_side(request: Request, object_at: Tensor) -> Tensor:
    """(3,): where a person has most room to stand by an object, whose first approach frame has this floor pose."""
    sides = request.object.shape.sides
    turns = torch.tensor([[0, 0, yaw - next(iter(sides))] for yaw in sides])
    poses = composed(
        composed(object_at, turns), torch.stack([stand_by(each, request.height) for each in sides.values()])
    )
    return poses[person_router(request).gaps(0, request.world.in_world(poses)).argmax()]


def _ahead(start: Tensor, distance: float, bend: float) -> Tensor:
    """(N, 2): a gently bent path from a floor pose."""
    points = torch.tensor([[0, 0, 0], [0.5, 0, 0], [1, bend / 2, 0]]) * distance
    return smooth_path(composed(start, points)[:, :2], least=17)


def _timed(routes: Routes, usual: float, step: Step, farthest: float) -> Segment:
    """The segment of exactly the step's frames, if it has any: the distance is chosen first, and then the pace.

    Time that is left over even at the slowest pace is spent standing.
    """
    if step.action == STAND:
        still = routes(0)
        return still.timed(1.0, step.frames or round(max(still.frames_at(1), PLANNING.standing * FPS + 1)))
    if step.frames is None:
        route = routes(usual)
        if (seconds := route.frames_at(1) / FPS) > LONGEST_DURATION:
            raise SceneError(f"At this pace the way takes {seconds:.0f} s; the limit is {LONGEST_DURATION} s.")
        return route.timed(1.0)
    distances = PLANNING.shortest_path, min(farthest, PLANNING.walking[0] * 2 * max(step.frames / FPS, 15))
    near, far = map(routes, distances)
    if step.frames < (fewest := math.ceil(near.frames_at(PLANNING.fastest))):
        what = f"{step.action} the object" if near.action else "walk"
        raise SceneError(
            f"The duration leaves {(step.frames - 1) / FPS:.1f} s to {what}; "
            f"here that takes at least {math.ceil(fewest / 3) / 10} s."
        )
    fitted = routes(np.interp(step.frames, [near.frames_at(1), far.frames_at(1)], distances).item())
    return fitted.timed(max(fitted.pace_for(step.frames), 1.0 if step.is_implied else PLANNING.slowest), step.frames)
