"""A request, checked: its steps, the object, the body, and where they start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rog_models.body.skeleton import FPS, body_height
from rog_models.errors import NoPathError, SceneError
from rog_models.geometry.paths import arc_length, smooth_path
from rog_models.geometry.rotations import inverted, turned
from rog_models.interaction import Interaction
from rog_models.motion import Motion
from rog_models.options import FloorPose, body_offsets, checked_pace, finite_number, place_of, pose_of, waypoints_of
from rog_models.prepared import NO_OBJECT, PreparedObject
from rog_models.setting import Setting
from rog_models.skills import Action
from rog_models.steps import LOCOMOTION, STAND, WALK, Step
from rog_models.world.floor_plan import rooms
from rog_models.world.part import Part
from rog_models.world.surroundings import EMPTY_FLOOR, Surroundings
from rog_models.world.world import World

NEAREST_PERSON = 0.2  # Metres from the object's footprint.
LONGEST_DURATION = 600  # Seconds.
WALK_ON = 1.0, 4.0  # Of a duration, the seconds a metre and the seconds more that are left for walking to person_goal.
WINDING = 2.0  # In a world, that walk may be so many times as long as the straight line.
ON_THE_FLOOR = 0.02  # Metres, of a held object's anchor.
STANDING_ROOM = 0.1  # Metres from a person's first place to a part, at least.


class Limits(NamedTuple):
    """Metres."""

    farthest_person: float  # From the object's footprint.
    farthest_goal: float  # From the start.
    longest_path: float  # Through the waypoints.


LIMITS = {True: Limits(200, 200, 200), False: Limits(1.5, 6, 15)}  # By whether the weights can walk.


@dataclass(frozen=True)
class Request:
    """All is in the *scene frame*, the object's first floor pose, so that precision is the same anywhere.

    Without an object, it is the person's first floor pose.
    """

    command: str
    steps: tuple[Step, ...]
    actions: Mapping[str, Action]  # What the names of the steps that handle the object mean.
    object: PreparedObject
    offsets: Tensor  # (24, 3): the body's rest offsets
    T_world_scene: Tensor  # (3,): the scene frame's floor pose in the caller's world
    person: Tensor | None = None  # (3,): the person's first floor pose
    previous: Motion | None = None  # The frames to continue from.
    can_walk: bool = False  # Whether the weights were trained on real steps, window by window.
    world: Surroundings = EMPTY_FLOOR
    part: Part | None = None  # The object, if it is a part of the world.
    resting: tuple[Interaction, ...] = ()  # The other objects that earlier clips have left.

    @classmethod
    def of(
        cls,
        command: str,
        steps: Sequence[Step],
        actions: Mapping[str, Action],
        can_walk: bool,
        prepared: PreparedObject,
        *,
        object_at: FloorPose | None = None,
        person_at: FloorPose | None = None,
        via: Sequence[FloorPose] | None = None,
        goal: FloorPose | None = None,
        person_goal: FloorPose | None = None,
        pace: float | None = None,
        height: float | None = None,
        rest_offsets: ArrayLike | None = None,
        duration: float | None = None,
        after: Interaction | None = None,
        world: World | None = None,
        part: Part | None = None,
    ) -> "Request":
        """From the options of docs/python.md, which are in the world frame. `part` is the object, if it is one."""
        for name, value, kind in ("after", after, Interaction), ("world", world, World):
            if not isinstance(value, kind | None):
                raise SceneError(f"{name} must be of the type {kind.__name__}; got {type(value).__name__}.")
        if not can_walk and (person_goal is not None or pace is not None or world is not None):
            raise SceneError("These weights were not trained to walk, and take no person_goal, pace or world.")
        if prepared is NO_OBJECT:
            if handling := [step.action for step in steps if step.action not in LOCOMOTION]:
                raise SceneError(f"To {handling[0]} an object, give its mesh. Without one, a person can walk or stand.")
            if object_at is not None:
                raise SceneError("There is no object; leave out object_at.")
        place = None if object_at is None else place_of("object_at", object_at)
        setting = Setting.of(world or World(), prepared, part, place, after)
        place = place if setting.keeps_object else setting.start(place)
        T_world_scene = pose_of("object_at", place or (0, 0)).nan_to_num()
        if after is None:
            request = cls(
                command, (), actions, prepared, body_offsets(height, rest_offsets), T_world_scene, can_walk=can_walk
            )
            request = request if person_at is None else request._starting_at(pose_of("person_at", person_at))
        else:
            earlier = prepared if setting.keeps_object else PreparedObject.within(after)
            previous = earlier.last_frames(after, may_hold=can_walk)
            if previous.ends_holding and not setting.keeps_object:
                raise SceneError(
                    'The person still holds the earlier object. Continue with "stand", which puts it down.'
                )
            given = {"person_at": person_at, "height": height, "rest_offsets": rest_offsets}
            given |= {"object_at": object_at} if setting.keeps_object else {}
            if names := [name for name, value in given.items() if value is not None]:
                raise SceneError(f"A continuation takes its start and body from the last clip; leave out {names[0]}.")
            request = cls(command, (), actions, prepared, previous.offsets, T_world_scene, can_walk=can_walk)
            request = request._continuing(previous, setting.keeps_object)
        if place is not None and any(step.action not in LOCOMOTION for step in steps):
            setting.check_unladen(prepared, place)
        request = request._among(setting)
        steps = request._with_routes(steps, () if via is None else via, goal, person_goal)
        steps = request._with_duration([replace(step, pace=checked_pace(pace)) for step in steps], duration)
        return replace(request, steps=(*request._putting_down(after, steps[0]), *steps))

    @cached_property
    def height(self) -> float:
        """The body's, in metres."""
        return body_height(self.offsets.numpy())

    @property
    def limits(self) -> Limits:
        return LIMITS[self.can_walk]

    @property
    def is_directed(self) -> bool:
        """Whether it needs a plan, and cannot be left to the generator alone."""
        first, *later = self.steps
        if later or first.action in LOCOMOTION or self.person is not None or first.path is not None or first.pace != 1:
            return True
        if self.world.parts:
            return True
        shortest, longest = self.actions[first.action].frames
        return not shortest <= (first.frames or shortest) <= longest

    def _starting_at(self, pose: Tensor) -> "Request":
        """With the person at a floor pose of the world. Without a heading, they face the object."""
        if self.object is NO_OBJECT:
            return replace(self, T_world_scene=pose.nan_to_num(), person=0 * pose)  # An open yaw stays NaN.
        pose = self._in_scene(pose)
        self._check_gap("person_at", pose, NEAREST_PERSON)
        return replace(self, person=pose.nan_to_num(math.atan2(-pose[1], -pose[0])))

    def _continuing(self, previous: Motion, has_object: bool) -> "Request":
        """After some frames in the world frame. If they had no object, this request's is where its options put it."""
        own = (
            previous.object if has_object else previous.person if self.object is NO_OBJECT else self.T_world_scene[None]
        )
        previous = previous.moved(inverted(own[-1]))
        if not has_object:
            previous = Motion.of_body(previous.offsets, previous.pelvis, previous.R_world_bone, previous.planted)
        if not has_object and self.object is not NO_OBJECT:
            self._check_gap("The person", previous.person[-1], STANDING_ROOM)
        farthest = max(self.limits.farthest_goal, self.limits.farthest_person)
        if self.object is not NO_OBJECT and (apart := previous.person[-1, :2].norm()) > farthest:
            raise SceneError(
                f"The earlier clip leaves the person {apart:.3g} m from the object; the limit is {farthest:g} m."
            )
        return replace(self, T_world_scene=own[-1], person=previous.person[-1], previous=previous)

    def _among(self, setting: Setting) -> "Request":
        """With the world round it, once the scene frame is known."""
        world = Surroundings(parts=setting.obstacles, T_world_scene=self.T_world_scene)
        if world.parts and self.previous is None and (self.person is not None or self.object is NO_OBJECT):
            start = world.in_world(torch.zeros(3) if self.person is None else self.person.nan_to_num())
            if rooms(world.floor_plan(self.height), start) < STANDING_ROOM:
                name = world.nearest_names(start, self.height)[0]
                raise NoPathError(f"person_at is ({start[0]:.2f}, {start[1]:.2f}), where {name!r:.80} is in the way.")
        return replace(self, world=world, part=setting.part, resting=setting.resting)

    def _check_gap(self, name: str, pose: Tensor, nearest: float) -> None:
        gap, farthest = self.object.shape.footprint_distance(pose[:2]), self.limits.farthest_person
        if not nearest <= gap <= farthest + 1e-3:
            where = f"{gap:.2f} m from" if gap else "inside"
            raise SceneError(
                f"{name} is {where} the object's footprint; it must be {nearest} to {farthest:g} m from it."
            )

    def _in_scene(self, poses: Tensor) -> Tensor:
        offset = poses - self.T_world_scene  # First, so that no digits are lost far from the origin.
        return torch.cat([turned(offset[..., :2], -self.T_world_scene[2]), offset[..., 2:]], -1)

    def _with_routes(
        self, steps: Sequence[Step], via: Sequence[FloorPose], goal: FloorPose | None, person_goal: FloorPose | None
    ) -> list[Step]:
        """The waypoints are the object's if it is handled, and else the person's. `person_goal` ends a walk."""
        steps, poses = list(steps), self._in_scene(waypoints_of(via))
        handling = [index for index, step in enumerate(steps) if step.action not in LOCOMOTION]
        if goal is not None and not handling:
            raise SceneError("goal is where the object ends, and this command moves none; give a person_goal instead.")
        if handling:
            poses = poses if goal is None else torch.cat([poses, self._in_scene(pose_of("goal", goal))[None]])
            for index, step in zip(handling, self._moving([steps[index] for index in handling], poses), strict=True):
                steps[index] = step
            start, poses = poses[-1:, :2].sum(0), poses[:0]
        else:
            start = torch.zeros(2) if self.person is None else self.person[:2].nan_to_num()
        if person_goal is not None:
            poses = torch.cat([poses, self._in_scene(pose_of("person_goal", person_goal))[None]])
        if len(poses):
            walks = [i for i, step in enumerate(steps) if step.action == WALK and i > max(handling, default=-1)]
            if not walks and not handling:
                raise SceneError("The command is only to stand; leave out via and person_goal, or ask for a walk.")
            self._check_length("person_goal", torch.cat([start[None], poses[:, :2]]))
            steps += [] if walks else [Step(WALK, is_implied=True)]
            last = walks[-1] if walks else -1
            steps[last] = replace(steps[last], via=poses[:, :2], goal_yaw=_yaw(poses[-1]))
        return steps

    def _moving(self, steps: Sequence[Step], poses: Tensor) -> Sequence[Step]:
        """The steps with equal shares of a smooth path from the object's start through (N, 3) poses."""
        if not len(poses):
            return steps
        points = torch.cat([torch.zeros(1, 2), poses[:, :2]])
        self._check_length("The goal", points)
        path = smooth_path(points, least=8 * len(steps))
        steps = [replace(step, path=path[first : last + 1]) for step, first, last in _shares(steps, len(path))]
        steps = _with_waypoints(steps, points) if self.world.parts else steps
        for step in steps:
            _check_goal(step, self.actions[step.action])
        return [*steps[:-1], replace(steps[-1], goal_yaw=_yaw(poses[-1]))]

    def _check_length(self, name: str, points: Tensor) -> None:
        _, farthest, longest = self.limits
        if (distance := (points[-1] - points[0]).norm()) > farthest + 1e-3:
            raise SceneError(f"{name} is {distance:.2f} m from the start; the limit is {farthest:g} m.")
        if (length := arc_length(points)[-1]) > 1.001 * longest:
            raise SceneError(f"The way through the waypoints is {length:.1f} m long; the limit is {longest:g} m.")

    def _with_duration(self, steps: Sequence[Step], duration: float | None) -> Sequence[Step]:
        """The steps with equal shares of the seconds. The planner checks their range, which depends on the path."""
        if duration is None:
            return steps
        if finite_number("duration", duration) > LONGEST_DURATION:
            raise SceneError(f"The duration is {duration:g} s; the limit is {LONGEST_DURATION} s.")
        frames, implied, last = round(max(duration, 0) * FPS) + 1, [], steps[-1]
        if last.is_implied and last.via is not None:
            ends = [torch.zeros(2), *(step.path[-1] for step in steps if step.path is not None)]
            metres = (last.via[-1] - ends[-1]).norm().item() * (WINDING if self.world.parts else 1)
            seconds = WALK_ON[0] * metres / last.pace + WALK_ON[1]
            steps, implied = steps[:-1], [replace(last, frames=round(seconds * FPS) + 1)]
            frames = max(frames - round(seconds * FPS), 1)
        steps = [replace(step, frames=stop - start + 1) for step, start, stop in _shares(steps, frames)]
        if any(step.action == STAND and (step.frames or 0) <= FPS / 2 for step in steps):
            raise SceneError("The duration leaves under half a second to stand.")
        return [*steps, *implied]

    def _putting_down(self, after: Interaction | None, first: Step) -> list[Step]:
        """If the person holds the object and is now to do something else, the step that ends what they were doing."""
        if after is None or self.previous is None or not self.previous.ends_holding:
            return []
        held = next((action for action in reversed(after.actions) if action in self.actions), None)
        if held is None:
            raise SceneError("The clip to go on from ends in the middle of an action that these weights do not know.")
        if held == first.action:
            return []
        if self.actions[held].skill.carries and self.previous.anchor[-1, 2] < ON_THE_FLOOR:  # It need not be lifted.
            held = next((name for name, action in self.actions.items() if action.skill_name == "pull"), held)
        return [Step(held, path=torch.zeros(2, 2), is_implied=True)]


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
