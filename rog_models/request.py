"""A request, checked: its steps, the object, the body, and where they start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, FPS, checked_offsets, default_offsets
from rog_models.errors import SceneError
from rog_models.geometry.paths import arc_length, smooth_path
from rog_models.geometry.rotations import inverted, turned
from rog_models.geometry.shape import Shape
from rog_models.interaction import Interaction
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.skills import Action
from rog_models.steps import Step
from rog_models.world import EMPTY_FLOOR, World

FloorPose = Sequence[float]  # (x, y) or (x, y, yaw)

FARTHEST_GOAL = 6.0  # Metres from the object's start.
LONGEST_PATH = 15.0  # Metres through the waypoints.
MOST_WAYPOINTS = 32
PERSON_RANGE = 0.2, 1.5  # Metres from the object's footprint.
WORLD_RANGE = 1000.0  # Metres from the origin, beyond which float32 loses a tenth of a millimetre.


@dataclass(frozen=True)
class Request:
    """All is in the *scene frame*, the object's first floor pose, so that precision is the same anywhere."""

    command: str
    steps: tuple[Step, ...]
    actions: Mapping[str, Action]  # What the steps' names mean.
    object: PreparedObject
    offsets: Tensor  # (24, 3): the body's rest offsets
    T_world_scene: Tensor  # (3,): the scene frame's floor pose in the caller's world
    person: Tensor | None = None  # (3,): the person's first floor pose
    previous: Motion | None = None  # The one frame to continue from.
    world: World = EMPTY_FLOOR

    @classmethod
    def of(
        cls,
        command: str,
        steps: Sequence[Step],
        actions: Mapping[str, Action],
        prepared: PreparedObject,
        *,
        object_at: FloorPose | None = None,
        person_at: FloorPose | None = None,
        via: Sequence[FloorPose] | None = None,
        goal: FloorPose | None = None,
        height: float | None = None,
        rest_offsets: ArrayLike | None = None,
        duration: float | None = None,
        after: Interaction | None = None,
    ) -> "Request":
        """From the options of docs/python.md, which are in the world frame."""
        person = previous = None
        if after is None:
            offsets = _body(height, rest_offsets)
            T_world_scene = _pose("object_at", (0, 0) if object_at is None else object_at).nan_to_num()
            if person_at is not None:
                person = _person(_in_scene(T_world_scene, _pose("person_at", person_at)), prepared.shape)
        else:
            previous = prepared.last_frame(after)
            given = {"object_at": object_at, "person_at": person_at, "height": height, "rest_offsets": rest_offsets}
            if names := [name for name, value in given.items() if value is not None]:
                raise SceneError(f"A continuation takes its start and body from the last clip; leave out {names[0]}.")
            offsets, T_world_scene = previous.offsets, previous.object[0]
            previous = previous.moved(inverted(T_world_scene))
            person = previous.person[0]
        steps = _with_duration(_with_route(steps, T_world_scene, () if via is None else via, goal), duration)
        for step in steps:
            _check_goal(step, actions[step.action])
        return cls(command, tuple(steps), actions, prepared, offsets, T_world_scene, person, previous)

    @property
    def is_directed(self) -> bool:
        """Whether it needs a plan, and is not left to the generator alone."""
        return len(self.steps) > 1 or self.directs(self.steps[0])

    def directs(self, step: Step) -> bool:
        """Whether the step has a start, a goal or an unusual length."""
        shortest, longest = self.actions[step.action].frames
        return self.person is not None or step.path is not None or not shortest <= (step.frames or shortest) <= longest


def _body(height: float | None, rest_offsets: ArrayLike | None) -> Tensor:
    if rest_offsets is None:
        return torch.from_numpy(default_offsets(_number("height", DEFAULT_HEIGHT if height is None else height)))
    if height is not None:
        raise SceneError("Give height or rest_offsets, not both.")
    return torch.from_numpy(checked_offsets(rest_offsets))


def _number(name: str, value: float) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise SceneError(f"{name} must be a finite number; got {value!r:.60}.")
    return float(value)


def _pose(name: str, given: FloorPose) -> Tensor:
    """(3,), whose yaw is NaN if none was given."""
    if not isinstance(given, Sequence | np.ndarray) or len(given) not in (2, 3):
        raise SceneError(f"{name} must be (x, y) or (x, y, yaw); got {given!r:.60}.")
    x, y, *yaw = (_number(f"Each part of {name}", part) for part in given)
    if math.hypot(x, y) > WORLD_RANGE:
        raise SceneError(f"{name} is {math.hypot(x, y):.4g} m from the origin; the limit is {WORLD_RANGE:g} m.")
    return torch.tensor([x, y, math.remainder(yaw[0], math.tau) if yaw else math.nan])


def _in_scene(T_world_scene: Tensor, pose: Tensor) -> Tensor:
    offset = pose - T_world_scene  # First, so that no digits are lost far from the origin.
    return torch.cat([turned(offset[:2], -T_world_scene[2]), offset[2:]])


def _person(pose: Tensor, shape: Shape) -> Tensor:
    gap, (nearest, farthest) = shape.footprint_distance(pose[:2]), PERSON_RANGE
    if not nearest <= gap <= farthest + 1e-3:
        where = f"{gap:.2f} m from" if gap else "inside"
        raise SceneError(f"person_at is {where} the object's footprint; it must be {nearest} to {farthest} m from it.")
    return pose.nan_to_num(math.atan2(-pose[1], -pose[0]))  # Without a heading, the person faces the object.


def _with_route(
    steps: Sequence[Step], T_world_scene: Tensor, via: Sequence[FloorPose], goal: FloorPose | None
) -> Sequence[Step]:
    """The steps with equal shares of a smooth path through the waypoints to the goal."""
    if not isinstance(via, Sequence | np.ndarray) or len(via) > MOST_WAYPOINTS:
        raise SceneError(f"via must be a list of at most {MOST_WAYPOINTS} points (x, y).")
    poses = [_in_scene(T_world_scene, _pose("A waypoint", point)) for point in via]
    if any(not pose[2].isnan() for pose in poses):
        raise SceneError("A waypoint is (x, y) only: the object turns with the way. The goal may have a yaw.")
    if goal is not None:
        poses.append(_in_scene(T_world_scene, _pose("goal", goal)))
    if not poses:
        return steps
    points = torch.stack([torch.zeros(3), *poses])[:, :2]
    if (distance := points[-1].norm()) > FARTHEST_GOAL + 1e-3:
        raise SceneError(f"The goal is {distance:.2f} m from the object; the limit is {FARTHEST_GOAL:g} m.")
    if (length := arc_length(points)[-1]) > LONGEST_PATH:
        raise SceneError(f"The way through the waypoints is {length:.1f} m long; the limit is {LONGEST_PATH:g} m.")
    path = smooth_path(points, least=8 * len(steps))
    *earlier, final = (replace(step, path=path[first : last + 1]) for step, first, last in _shares(steps, len(path)))
    return [*earlier, replace(final, goal_yaw=None if poses[-1][2].isnan() else poses[-1][2].item())]


def _with_duration(steps: Sequence[Step], duration: float | None) -> Sequence[Step]:
    """The steps with equal shares of the seconds. The planner checks their range, which depends on the path."""
    if duration is None:
        return steps
    frames = round(min(max(_number("duration", duration), 0), 1e6) * FPS) + 1
    return [replace(step, frames=last - first + 1) for step, first, last in _shares(steps, frames)]


def _shares(steps: Sequence[Step], count: int) -> list[tuple[Step, int, int]]:
    """Each step with its first and last of `count` indices. Neighbours share one."""
    ends = pairwise(index * (count - 1) // len(steps) for index in range(len(steps) + 1))
    return [(step, first, last) for step, (first, last) in zip(steps, ends, strict=True)]


def _check_goal(step: Step, action: Action) -> None:
    if step.path is not None and (length := arc_length(step.path)[-1]) < action.skill.shortest_move:
        raise SceneError(
            f"The goal contradicts the command: to {step.action} the object is to move it at least "
            f"{action.skill.shortest_move} m, and its way is {length:.2f} m."
        )
