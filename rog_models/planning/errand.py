"""Moving the object among the parts of a world: from which side, along which way, and whether it is first drawn out.

A floor plan knows no heights, so it cannot take the object from under a table or from against a wall. At either end,
a straight *exit* that is checked on the meshes joins the exact pose to one that is free on the plan. Where an object
that is to be carried cannot be lifted, that exit is a step of its own: a pull or a push.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator as Rng
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.errors import NoPathError
from rog_models.geometry.paths import arc_length
from rog_models.geometry.rotations import composed
from rog_models.geometry.voxels import CEILING
from rog_models.planning.footprint import Floats, Footprint, placed, standing_for
from rog_models.planning.lattice import End
from rog_models.planning.onset import Onset
from rog_models.planning.router import YAWS, Router
from rog_models.planning.sides import approach_yaws, held_side
from rog_models.planning.timing import stand_by
from rog_models.planning.tuning import PLANNING, ROUTING
from rog_models.planning.walks import from_pose, open_goals, person_router, walk, waypoints
from rog_models.request import Request
from rog_models.skills import Skill
from rog_models.steps import Step, Way
from rog_models.world.clearance import object_gaps
from rog_models.world.floor_plan import rooms

# What is tried, in turn: how many of the object's sides, and whether it may be slid first or last.
_STAGES = (4, False), (4, True), (8, False)
_BACK, _AHEAD = math.pi, 0.0
_DIRECTIONS = _BACK, _AHEAD, *(math.pi / 4 * eighths for eighths in (3, 5, 1, 7, 2, 6))  # In the person's frame.


class _Exit(NamedTuple):
    """The person's poses in the world, from the object's exact start or goal outwards."""

    end: End  # The last of them.
    poses: Floats  # (N, 3)
    slide: "_Exit | None" = None  # Comes before these, along the floor, perhaps from another side.


def errand(request: Request, step: Step, onset: Onset, rng: Rng) -> list[Step]:
    """The step with its way, and any pull or push that must come before or after it."""
    skill, size = request.actions[step.action].skill, request.object.shape.bounds[1, 2].item()
    lifts = (ROUTING.overhead_lift * request.height,) if skill.overhead else ROUTING.lifts if skill.carries else (0.05,)
    *roomy, lowest = dict.fromkeys(max(request.height + ROUTING.headroom, size + lift) for lift in lifts)
    for top in roomy:
        try:
            return _Errand(request, step, onset, top, rng).steps()
        except NoPathError:
            continue
    return _Errand(request, step, onset, lowest, rng).steps()


@dataclass(frozen=True)
class _Errand:
    request: Request
    step: Step
    onset: Onset
    top: float  # Metres. The object and the person stay lower.
    rng: Rng
    is_pause: bool = False  # Whether it is one half of an errand with a new grip.

    def steps(self) -> list[Step]:
        via = np.zeros((0, 2)) if self.step.via is None else waypoints(self._router, self.step.via)
        if self.step.via is not None and not len(self._goal_poses):
            raise self._refusal(True, False, via)
        refusal, start_sides, goal_sides = None, set[int](), set[int]()
        for count, sliding in _STAGES:
            sides = range(8 if self.onset.is_holding else count)
            starts = self._starts(sliding, sides)
            start_sides |= (own := {each.end.footprint for each in starts})
            goals = self._goals(sliding, sides if sliding else sorted(own)) if starts else []
            goal_sides |= {each.end.footprint for each in goals}
            while found := self._router.way([each.end for each in starts], via, [each.end for each in goals]):
                start = next(each for each in starts if each.end is found.start)
                goal = next(each for each in goals if each.end is found.goal)
                try:
                    return self._as_steps(start, found.poses, goal)
                except _OutOfReach as stuck:  # Another side may be within the person's reach.
                    refusal = refusal or stuck.refusal
                    starts, goals = ([e for e in ends if not stuck.rules_out(e)] for ends in (starts, goals))
            if start_sides & goal_sides >= set(range(4)) and not refusal:
                break  # Every side was free at both ends, so the trouble is on the way.
        is_open = self.step.via is None
        if (
            is_open
            and self._skill.carries
            and not (refusal or self.is_pause)
            and (starts := self._starts(False, range(8)))
        ):
            return self._as_steps(starts[0], starts[0].poses[-1:], starts[0])  # There is room only to lift it.
        if start_sides and not start_sides >= set(range(4)) and not (is_open or self.is_pause):
            with suppress(NoPathError):
                return self._with_new_grip()
        raise refusal or self._refusal(bool(start_sides), bool(goal_sides), via)

    def _with_new_grip(self) -> list[Step]:
        """The object is first left where there is room all round it, and taken from there by another side."""
        away = replace(self.step, via=None, goal_yaw=None, frames=None, share=1.0, is_implied=True)
        first = replace(self, step=away, is_pause=True).steps()
        way = first[-1].way
        assert way is not None
        person = composed(way.poses[-1], stand_by(self.request.object.shape.all_sides[way.approach_yaw]))
        onset = Onset(way.poses[-1] - torch.tensor([0, 0, way.approach_yaw]), person)
        later = replace(self, onset=onset, is_pause=True).steps()
        return [*first, *(replace(step, way=step.way and step.way._replace(walk=None)) for step in later)]

    @cached_property
    def _skill(self) -> Skill:
        return self.request.actions[self.step.action].skill

    @cached_property
    def _yaws(self) -> list[float]:
        """Of each side's approach frame. A side is its index here."""
        return list(self.request.object.shape.all_sides)

    @cached_property
    def _router(self) -> Router:
        request, sides = self.request, self.request.object.shape.all_sides.values()
        return Router(request.world, self.top, [Footprint.with_object(request.height, s, self._skill) for s in sides])

    @cached_property
    def _alone(self) -> Router:
        return person_router(self.request)

    @cached_property
    def _start(self) -> Floats:
        return self.request.world.in_world(self.onset.object)

    @cached_property
    def _sliding(self) -> dict[bool, str]:
        """By whether it goes backwards, an action of these weights that slides the object."""
        actions = self.request.actions.items()
        return {each.skill.backwards: name for name, each in actions if each.skill_name in ("push", "pull")}

    def _starts(self, sliding: bool, sides: range) -> list[_Exit]:
        if self.onset.is_holding:
            side = self._yaws.index(held_side(self.onset, self.request))
            return self._all_exits(self._start, sliding, True, [side])
        suited = approach_yaws(self.request.object.shape, self._skill)
        person = None if self.onset.person is None else self.request.world.in_world(self.onset.person)

        def cost(each: _Exit) -> float:
            first = (each.slide or each).poses[0]
            walking = self.rng.uniform(0, 1) if person is None else math.dist(first[:2], person[:2])
            yaw = self._yaws[each.end.footprint]
            return (
                each.end.cost
                + walking
                + ROUTING.unsuited_cost * ((yaw not in suited) + 2 * self.step.failed_sides.count(yaw))
            )

        exits = self._all_exits(self._start, sliding, True, sides)
        return [each._replace(end=each.end._replace(cost=cost(each))) for each in exits]

    def _goals(self, sliding: bool, sides: Sequence[int]) -> list[_Exit]:
        step = self.step
        if step.via is None:
            ends = open_goals(self._router, self._start, self._open_distance, list(sides), self.rng)
            if self.is_pause:
                reach = self.request.object.shape.extremes[:, :2].norm(dim=-1).max().item() + ROUTING.regrip_room
                ends = [e for e in ends if rooms(self._router.plan, self._object_poses(e.footprint, e.pose)) > reach]
            return [_Exit(end, end.pose[None]) for end in ends]
        if step.goal_yaw is not None:
            return [each for pose in self._goal_poses for each in self._all_exits(pose, sliding, False, sides)]
        exits = [_Exit(end, end.pose[None]) for side in sides for end in self._router.ends_at(self._goal, side)]
        for pose in self._goal_poses[: ROUTING.most_goal_yaws] if sliding or not exits else ():
            exits += self._all_exits(pose, sliding, False, sides)
            if sum(len(each.poses) > 1 or each.slide is not None for each in exits) >= ROUTING.most_exits:
                break
        return exits

    @cached_property
    def _goal(self) -> Floats:
        assert self.step.via is not None
        return self.request.world.in_world(torch.cat([self.step.via[-1], torch.tensor([self.step.goal_yaw or 0.0])]))

    @cached_property
    def _goal_poses(self) -> Floats:
        """The object's, at those of its possible yaws at which it fits there; first those square to the world."""
        yaws = YAWS.reshape(4, -1).T.ravel() - self._yaws[0] if self.step.goal_yaw is None else self._goal[2:]
        poses = np.c_[np.tile(self._goal[:2], (len(yaws), 1)), yaws]
        free = np.tile(self._start, (len(yaws), 1))
        return poses[object_gaps(self.request.object.shape, poses, 0 * yaws, free, self.request.world) > -ROUTING.graze]

    @cached_property
    def _open_distance(self) -> float:
        action, step = self.request.actions[self.step.action], self.step
        if self.is_pause:
            return ROUTING.regrip_distance
        if step.frames is None:
            return max(self.rng.uniform(*PLANNING.path_share) * action.distance, ROUTING.shortest_open_way)
        return np.clip((step.frames / FPS - ROUTING.handling_time) * action.speed * step.pace / 2, 0, 8).item()

    def _all_exits(self, pose: Floats, sliding: bool, leaving: bool, sides: Sequence[int]) -> list[_Exit]:
        """From these sides of the object at a floor pose; with `sliding`, also from where it can be slid."""
        exits = [each for side in sides for each in self._exits(pose, side)]
        for side in sides if sliding else ():
            for slide in self._slides(pose, side, leaving):
                there = self._object_poses(side, slide.poses[-1]) - (0, 0, self._yaws[side])
                for each in (each for other in range(4) for each in self._exits(there, other)):
                    cost = slide.end.cost + each.end.cost + ROUTING.other_side_cost * (each.end.footprint != side)
                    exits.append(_Exit(each.end._replace(cost=cost), each.poses, slide))
        return exits

    @cached_property
    def _known_exits(self) -> dict[tuple[bytes, int], list[_Exit]]:
        return {}

    def _exits(self, pose: Floats, side: int) -> list[_Exit]:
        if (key := (pose.tobytes(), side)) not in self._known_exits:
            self._known_exits[key] = list(self._best_exit(pose, side))
        return self._known_exits[key]

    def _best_exit(self, pose: Floats, side: int) -> Iterator[_Exit]:
        """The best, if there is one, with the object held as the step holds it."""
        person = standing_for(pose + np.array([0, 0, self._yaws[side]]), self._router.footprints[side])
        cramped = ROUTING.cramped_cost * max(ROUTING.comfort - self._alone.gaps(0, person).item(), 0)
        if self._router.gaps(side, person) >= 0:
            yield _Exit(End(side, person, cramped), person[None])
            return
        lines = (self._line(side, person, direction) for direction in _DIRECTIONS)
        for poses in sorted((line[: free + 1] for line, free in lines if free), key=len):
            if self._fits(side, poses, self._skill.carries):
                yield _Exit(End(side, poses[-1], cramped + 2 * ROUTING.exit_spacing * len(poses)), poses)
                return

    def _slides(self, pose: Floats, side: int, leaving: bool) -> Iterator[_Exit]:
        """Straight back or ahead: just far enough to be free, and further, which may free another side."""
        person = standing_for(pose + np.array([0, 0, self._yaws[side]]), self._router.footprints[side])
        for direction in (each for each in (_BACK, _AHEAD) if ((each == _BACK) == leaving) in self._sliding):
            line, free = self._line(side, person, direction, ROUTING.shortest_slide)
            for last in {min(free + more, len(line) - 1) for more in ROUTING.slide_extras} if free else ():
                if self._fits(side, line[: last + 1], False):
                    yield _Exit(
                        End(side, line[last], ROUTING.slide_cost + ROUTING.exit_spacing * last), line[: last + 1]
                    )

    def _line(self, side: int, person: Floats, direction: float, shortest: float = 0.0) -> tuple[Floats, int]:
        """Poses in a direction for as long as the person has room, and the first that is free on the plan, or 0."""
        along = np.arange(0, ROUTING.longest_exit, ROUTING.exit_spacing)
        heading = person[2] + direction
        poses = person + along[:, None] * (math.cos(heading), math.sin(heading), 0)
        poses = poses[: np.append(self._alone.gaps(0, poses) < -ROUTING.overlap / 2, True).argmax()]
        is_free = (self._router.gaps(side, poses) >= ROUTING.graze) & (along[: len(poses)] >= shortest)
        return poses, int(is_free.argmax()) if len(poses) else 0

    def _fits(self, side: int, poses: Floats, lifted: bool) -> bool:
        """Whether the object stays out of the meshes. One that the world has inside a part may stay that deep."""
        shape = self.request.object.shape.all_sides[self._yaws[side]]
        heights = np.linspace(0, min(self._lift, ROUTING.highest_lift), 5) if lifted else np.zeros(1)
        starts_there = np.allclose(self._object_poses(side, poses[0])[:2], self._start[:2], rtol=0, atol=1e-3)
        starts_there &= bool(self.request.part) or self.onset.previous is not None
        allowed = None
        for checked in poses[:1], poses[: 0 : -1 - 2 * lifted]:  # Most that fail do so at once.
            people = np.repeat(checked, len(heights), axis=0)
            own = object_gaps(
                shape, self._object_poses(side, people), np.resize(heights, len(people)), people, self.request.world
            )
            allowed = min(own[0], 0) * starts_there - ROUTING.graze if allowed is None else allowed
            if own.min() < allowed:
                return False
        return True

    @property
    def _lift(self) -> float:
        return math.inf if self.top >= CEILING else self.top - self.request.object.shape.bounds[1, 2].item()

    def _object_poses(self, side: int, people: Floats) -> Floats:
        """The approach frame's, for the person's."""
        return placed(people, self._router.footprints[side].point)

    def _as_steps(self, start: _Exit, poses: Floats, goal: _Exit) -> list[Step]:
        poses = np.concatenate([start.poses[:-1], poses, goal.poses[-2::-1]])
        legs: list[tuple[Step | None, _Exit, Floats]] = [(self.step, start, poses)]
        if self.step.share < 1:
            legs = [
                (self.step, start, self._first_share(start.end.footprint, poses, len(start.poses), len(goal.poses)))
            ]
        elif goal.slide:
            legs.append((None, goal.slide, goal.slide.poses[::-1]))
        if start.slide:
            legs.insert(0, (None, start.slide, start.slide.poses))
        steps, person = list[Step](), None if self.onset.is_holding else self.onset.person
        for step, exit_, people in legs:
            way, person = self._way(exit_, people, person)
            is_backwards = bool((people[-1, :2] - people[0, :2]) @ (math.cos(people[0, 2]), math.sin(people[0, 2])) < 0)
            step = step or Step(self._sliding[is_backwards], pace=self.step.pace, is_implied=True)
            steps.append(replace(step, way=way._replace(walk=None) if steps else way))
        return steps

    def _first_share(self, side: int, people: Floats, first: int, last: int) -> Floats:
        """Up to a roomy pose near the step's share of the way, where another step takes over."""
        along = arc_length(torch.from_numpy(self._object_poses(side, people))).numpy()
        cost = abs(along - self.step.share * along[-1]) - 5 * self._router.gaps(side, people).clip(max=ROUTING.comfort)
        return people[: first + int(cost[first - 1 : len(cost) - last + 1].argmin())]

    def _way(self, exit_: _Exit, people: Floats, person: Tensor | None) -> tuple[Way, Tensor]:
        """With the walk up to it from the person's pose; and the pose in which it leaves them."""
        side, world = exit_.end.footprint, self.request.world
        yaw, people = self._yaws[side], np.c_[people[:, :2], np.unwrap(people[:, 2])]
        poses, shape = world.in_scene(self._object_poses(side, people)), self.request.object.shape.all_sides[yaw]
        poses = from_pose(self.onset.object + torch.tensor([0, 0, yaw]), poses)
        beside = composed(poses[0], stand_by(shape))
        try:
            walked = (
                beside[None]
                if person is None
                else walk(self.request, person, beside[None, :2], beside[2].item(), shape, poses[0])
            )
        except NoPathError as refusal:
            raise _OutOfReach(refusal, people[0]) from refusal
        return Way(yaw, poses, self.top, walked), composed(poses[-1], stand_by(shape))

    def _refusal(self, can_leave: bool, can_arrive: bool, via: Floats) -> NoPathError:
        router, action = self._router, self.step.action
        if not can_leave or self.step.via is None:
            return router.blocked_at(f"There is no room to {action} the object from any side", self._start)
        goal = self._goal
        if not can_arrive:
            return router.blocked_at("There is no room to leave the object", goal)
        depth, width, _ = self.request.object.shape.all_sides[self._yaws[0]].bounds.diff(dim=0)[0].tolist()
        return router.blocked_between(
            f"the object ({depth:.2f} x {width:.2f} m)",
            np.r_[[self._start[:2]], via, [goal[:2]]],
            max(min(depth, width), 2 * ROUTING.half_width),
        )


class _OutOfReach(NoPathError):
    """The person cannot walk to a pose at which they would take the object."""

    def __init__(self, refusal: NoPathError, pose: Floats) -> None:
        super().__init__(str(refusal))
        self.refusal, self._pose = refusal, pose

    def rules_out(self, exit_: _Exit) -> bool:
        stands = [exit_.poses[0], *([exit_.slide.poses[0], exit_.slide.poses[-1]] if exit_.slide else [])]
        return any(math.dist(pose[:2], self._pose[:2]) < 0.01 for pose in stands)
