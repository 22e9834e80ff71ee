"""Moving the object among the parts of a world: from which side, along which way, and in how many steps."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.errors import NoPathError
from rog_models.geometry.paths import arc_length
from rog_models.geometry.rotations import composed
from rog_models.geometry.shape import Shape
from rog_models.planning.exits import ALL_SIDES, SQUARE_SIDES, Exit, Exits
from rog_models.planning.footprint import Floats
from rog_models.planning.grasps import cart_sides
from rog_models.planning.onset import Onset
from rog_models.planning.router import YAWS
from rog_models.planning.sides import approach_yaws, held_side
from rog_models.planning.timing import stand_by
from rog_models.planning.tuning import PLANNING, ROUTING
from rog_models.planning.walks import from_pose, open_goals, walk, waypoints
from rog_models.request import Request
from rog_models.steps import Step, Way
from rog_models.world.clearance import object_gaps
from rog_models.world.floor_plan import rooms

# What is tried, in turn: which of the object's sides, and whether it may be slid first or last.
_STAGES = (SQUARE_SIDES, False), (SQUARE_SIDES, True), (ALL_SIDES, False)


def errand(request: Request, step: Step, onset: Onset, rng: Rng) -> list[Step]:
    """The step with its way, and any that must come before or after it."""
    skill, size = request.actions[step.action].skill, request.object.shape.bounds[1, 2].item()
    lifts = (ROUTING.overhead_lift * request.height,) if skill.overhead else ROUTING.lifts if skill.carries else (0.05,)
    *roomy, lowest = dict.fromkeys(max(request.height + ROUTING.headroom, size + lift) for lift in lifts)
    given = request.world.in_world(onset.object)[:2] if request.part or onset.previous is not None else None
    for top in roomy:
        with suppress(NoPathError):
            return _Errand(request, step, onset, Exits(request, skill, top, given), rng).steps()
    return _Errand(request, step, onset, Exits(request, skill, lowest, given), rng).steps()


@dataclass(frozen=True)
class _Errand:
    request: Request
    step: Step
    onset: Onset
    exits: Exits
    rng: Rng
    is_half: bool = False  # Whether it is one half of an errand with a new grip.

    def steps(self) -> list[Step]:
        router, is_open = self.exits.router, self.step.via is None
        via = np.zeros((0, 2)) if self.step.via is None else waypoints(router, self.step.via)
        if not is_open and not len(self._goal_poses):
            raise self._refusal(True, False, via)
        refusal, start_sides, goal_sides = None, set[int](), set[int]()
        for sides, sliding in _STAGES:
            starts = self._starts(sides, sliding)
            start_sides |= (own := {each.end.footprint for each in starts})
            goals = self._goals(sides if sliding else sorted(own), sliding) if own else []
            goal_sides |= {each.end.footprint for each in goals}
            while found := router.way([each.end for each in starts], via, [each.end for each in goals]):
                start = next(each for each in starts if each.end is found.start)
                goal = next(each for each in goals if each.end is found.goal)
                try:
                    return self._as_steps(start, found.poses, goal)
                except _OutOfReach as stuck:  # Another side may be within the person's reach.
                    refusal = refusal or stuck.refusal
                    starts, goals = ([e for e in ends if not stuck.rules_out(e)] for ends in (starts, goals))
            if (start_sides & goal_sides).issuperset(SQUARE_SIDES) and not refusal:
                break  # Every side was free at both ends, so the trouble is on the way.
        if start_sides and not self.is_half:
            with suppress(NoPathError):
                if is_open and self.exits.skill.carries and (starts := self._starts(ALL_SIDES, False)):
                    return self._as_steps(starts[0], starts[0].poses[-1:], starts[0])  # There is room only to lift it.
                if not is_open and not start_sides.issuperset(SQUARE_SIDES):
                    return self._with_new_grip()
        raise refusal or self._refusal(bool(start_sides), bool(goal_sides), via)

    def _with_new_grip(self) -> list[Step]:
        """The object is first left where there is room all round it, and taken from there by another side."""
        away = replace(self.step, via=None, goal_yaw=None, frames=None, share=1.0, is_implied=True)
        first = replace(self, step=away, is_half=True).steps()
        way = first[-1].way
        assert way is not None
        person = composed(way.poses[-1], stand_by(self._shape.all_sides[way.approach_yaw], self.request.height))
        onset = Onset(way.poses[-1] - torch.tensor([0, 0, way.approach_yaw]), person)
        later = replace(self, onset=onset, is_half=True).steps()
        return [*first, *(replace(step, way=step.way and step.way._replace(walk=None)) for step in later)]

    @property
    def _shape(self) -> Shape:
        return self.request.object.shape

    @cached_property
    def _start(self) -> Floats:
        """The object's floor pose in the world, as is `_goal`."""
        return self.request.world.in_world(self.onset.object)

    @cached_property
    def _goal(self) -> Floats:
        assert self.step.via is not None
        return self.request.world.in_world(torch.cat([self.step.via[-1], torch.tensor([self.step.goal_yaw or 0.0])]))

    @cached_property
    def _goal_poses(self) -> Floats:
        """The object's, at those of its possible yaws at which it fits there; first those square to the world."""
        yaws = YAWS.reshape(4, -1).T.ravel() - self.exits.yaws[0] if self.step.goal_yaw is None else self._goal[2:]
        poses = np.c_[np.tile(self._goal[:2], (len(yaws), 1)), yaws]
        free = np.tile(self._start, (len(yaws), 1))
        return poses[object_gaps(self._shape, poses, 0 * yaws, free, self.request.world) > -ROUTING.graze]

    def _starts(self, sides: Sequence[int], sliding: bool) -> list[Exit]:
        exits = self.exits
        if self.onset.is_holding:
            return exits.of(self._start, [exits.yaws.index(held_side(self.onset, self.request))], sliding, leaving=True)
        suited = cart_sides(self.request, self.step) or approach_yaws(self._shape, exits.skill)
        person = None if self.onset.person is None else self.request.world.in_world(self.onset.person)

        def cost(each: Exit) -> float:
            first, yaw = (each.slide or each).poses[0], exits.yaws[each.end.footprint]
            walking = self.rng.uniform(0, 1) if person is None else math.dist(first[:2], person[:2])
            doubts = (yaw not in suited) + 2 * self.step.failed_sides.count(yaw)
            return each.end.cost + walking + ROUTING.unsuited_cost * doubts

        found = exits.of(self._start, sides, sliding, leaving=True)
        return [each._replace(end=each.end._replace(cost=cost(each))) for each in found]

    def _goals(self, sides: Sequence[int], sliding: bool) -> list[Exit]:
        if self.step.via is None:
            return self._open_goals(sides)
        found, router = [], self.exits.router
        if self.step.goal_yaw is None:
            found = [Exit.at(end) for side in sides for end in router.ends_at(self._goal, side)]
        for pose in self._goal_poses[: ROUTING.most_goal_yaws] if sliding or not found else ():
            found += self.exits.of(pose, sides, sliding, leaving=False)
            if sum(len(each.poses) > 1 or each.slide is not None for each in found) >= ROUTING.most_exits:
                break
        return found

    def _open_goals(self, sides: Sequence[int]) -> list[Exit]:
        action, step, router = self.request.actions[self.step.action], self.step, self.exits.router
        distance, room = self.rng.uniform(*PLANNING.path_share) * action.distance, 0.0
        if self.is_half:
            distance, room = (
                ROUTING.regrip_distance,
                self._shape.extremes[:, :2].norm(dim=-1).max() + ROUTING.regrip_room,
            )
        elif step.frames is not None:
            seconds = max(step.frames / FPS - ROUTING.handling_time, 0)
            distance = min(seconds * action.speed * step.pace / 2, ROUTING.longest_stroll)
        ends = open_goals(router, self._start, distance, list(sides), self.rng)
        return [
            Exit.at(e) for e in ends if rooms(router.plan, self.exits.object_poses(e.footprint, e.pose)) > float(room)
        ]

    def _as_steps(self, start: Exit, poses: Floats, goal: Exit) -> list[Step]:
        poses = np.concatenate([start.poses[:-1], poses, goal.poses[-2::-1]])
        if self.step.share < 1:
            poses = self._first_share(start.end.footprint, poses, len(start.poses), len(goal.poses))
        legs: list[tuple[Step | None, Exit, Floats]] = [(self.step, start, poses)]
        if start.slide:
            legs.insert(0, (None, start.slide, start.slide.poses))
        if goal.slide and self.step.share == 1:
            legs.append((None, goal.slide, goal.slide.poses[::-1]))
        steps, person = list[Step](), None if self.onset.is_holding else self.onset.person
        for step, own, people in legs:
            way, person = self._way(own.end.footprint, people, person)
            is_backwards = bool((people[-1, :2] - people[0, :2]) @ (math.cos(people[0, 2]), math.sin(people[0, 2])) < 0)
            step = step or Step(self.exits.sliding_actions[is_backwards], pace=self.step.pace, is_implied=True)
            steps.append(replace(step, way=way._replace(walk=None) if steps else way))
        return steps

    def _first_share(self, side: int, people: Floats, first: int, last: int) -> Floats:
        """Up to a roomy pose near the step's share of the way, where another step takes over."""
        along = arc_length(torch.from_numpy(self.exits.object_poses(side, people))).numpy()
        room = self.exits.router.gaps(side, people).clip(max=ROUTING.comfort)
        cost = abs(along - self.step.share * along[-1]) - ROUTING.cramped_cost * room
        return people[: first + int(cost[first - 1 : len(cost) - last + 1].argmin())]

    def _way(self, side: int, people: Floats, person: Tensor | None) -> tuple[Way, Tensor]:
        """With the walk up to it from the person's pose; and the pose in which it leaves them."""
        yaw, people = self.exits.yaws[side], np.c_[people[:, :2], np.unwrap(people[:, 2])]
        poses, shape = self.request.world.in_scene(self.exits.object_poses(side, people)), self._shape.all_sides[yaw]
        poses = from_pose(self.onset.object + torch.tensor([0, 0, yaw]), poses)
        walked = composed(poses[:1], stand_by(shape, self.request.height))
        try:
            if person is not None:
                walked = walk(self.request, person, walked[:, :2], walked[0, 2].item(), shape, poses[0])
        except NoPathError as refusal:
            raise _OutOfReach(refusal, people[0]) from refusal
        return Way(yaw, poses, self.exits.top, walked), composed(poses[-1], stand_by(shape, self.request.height))

    def _refusal(self, can_leave: bool, can_arrive: bool, via: Floats) -> NoPathError:
        router = self.exits.router
        if not can_leave or self.step.via is None:
            return router.blocked_at(f"There is no room to {self.step.action} the object from any side", self._start)
        if not can_arrive:
            return router.blocked_at("There is no room to leave the object", self._goal)
        depth, width, _ = self._shape.sides[self.exits.yaws[0]].bounds.diff(dim=0)[0].tolist()
        points, needed = np.r_[[self._start[:2]], via, [self._goal[:2]]], max(min(depth, width), 2 * ROUTING.half_width)
        return router.blocked_between(f"the object ({depth:.2f} x {width:.2f} m)", points, needed)


class _OutOfReach(NoPathError):
    """The person cannot walk to a pose at which they would take the object."""

    def __init__(self, refusal: NoPathError, pose: Floats) -> None:
        super().__init__(str(refusal))
        self.refusal, self._pose = refusal, pose

    def rules_out(self, own: Exit) -> bool:
        stands = [own.poses[0], *([own.slide.poses[0], own.slide.poses[-1]] if own.slide else [])]
        return any(math.dist(pose[:2], self._pose[:2]) < 0.01 for pose in stands)
