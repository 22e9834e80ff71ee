"""A request, checked: its steps, the object, the body, and where they start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation
from torch import Tensor

from rog_models.body.postures import Postures
from rog_models.body.skeleton import body_height
from rog_models.errors import NoPathError, SceneError
from rog_models.geometry.rotations import inverted, turned, yaw_of
from rog_models.geometry.voxels import SILL
from rog_models.interaction import Interaction
from rog_models.load import grips_on, lifts, mass_of, with_hands, with_holding, within_strength
from rog_models.motion import Motion
from rog_models.options import (
    FloorPose,
    body_offsets,
    checked_pace,
    object_poses_of,
    place_of,
    pose_of,
)
from rog_models.prepared import NO_OBJECT, PreparedObject
from rog_models.setting import Setting
from rog_models.shares import with_duration, with_routes
from rog_models.skills import Action
from rog_models.steps import HOLD, HOLDING, LOCOMOTION, PICK_UP, PUT_DOWN, Step
from rog_models.world.floor_plan import rooms
from rog_models.world.part import Part, Place
from rog_models.world.supports import SNAP
from rog_models.world.surroundings import EMPTY_FLOOR, Surroundings
from rog_models.world.world import World

NEAREST_PERSON = 0.2  # Metres from the object's footprint.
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
    first_spot: NDArray[np.float64] = field(
        default_factory=lambda: np.zeros(4)
    )  # The anchor's x, y, z and yaw in the world.
    mass: float = 0.0  # The object's, in kilograms.
    grips: NDArray[np.float64] | None = None  # (N, 3), in the object frame
    postures: Postures | None = None  # The weights', without which the object stays near the floor, in both hands.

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
        postures: Postures | None = None,
        hands: str | None = None,
        grips: ArrayLike | None = None,
        mass: float | None = None,
        object_path: ArrayLike | None = None,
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
            _leave_out(
                "There is no object", object_at=object_at, hands=hands, grips=grips, mass=mass, object_path=object_path
            )
        via = None if isinstance(via, list | tuple) and not via else via
        place = None if object_at is None else place_of("object_at", object_at)
        poses = None if object_path is None else object_poses_of(object_path)
        if poses is not None:
            others = {"object_at": object_at, "goal": goal, "via": via, "duration": duration}
            _leave_out("object_path says where the object is, and when", **others)
            yaw = yaw_of(torch.from_numpy(Rotation.from_quat(poses[0, 3:]).as_matrix()).float()).item()
            place = replace(Place(*poses[0, :3].tolist()), yaw=yaw)
        setting = Setting.of(world or World(), prepared, part, place, after)
        place = None if setting.keeps_object else setting.start(prepared, place, is_given=poses is not None)
        T_world_scene = pose_of("object_at", place.floor_pose if place else (0, 0)).nan_to_num()
        if after is None:
            request = cls(
                command, (), actions, prepared, body_offsets(height, rest_offsets), T_world_scene, can_walk=can_walk
            )
            request = request if person_at is None else request._starting_at(pose_of("person_at", person_at))
        else:
            earlier = prepared if setting.keeps_object else PreparedObject.within(after)
            previous = earlier.last_frames(after, may_hold=can_walk)
            if previous.ends_holding and not setting.keeps_object:
                raise SceneError('The person still holds the earlier object. Continue with "put it down".')
            given = {"person_at": person_at, "height": height, "rest_offsets": rest_offsets}
            given |= {"object_at": object_at} if setting.keeps_object else {}
            _leave_out("A continuation takes its start and body from the last clip", **given)
            request = cls(command, (), actions, prepared, previous.offsets, T_world_scene, can_walk=can_walk)
            request = request._continuing(previous, setting.keeps_object)
        if place is not None and any(step.action not in LOCOMOTION for step in steps):
            setting.check_unladen(prepared, place)
        request = request._among(setting)
        level = place.z if place else request.previous.anchor[-1, 2].item() if request.previous else 0.0
        request = replace(
            request,
            first_spot=np.insert(request.T_world_scene.double().numpy(), 2, level),
            mass=mass_of(prepared, mass, after.mass if after and setting.keeps_object else 0, request.part),
            grips=None if grips is None else grips_on(prepared, grips, hands),
            postures=postures,
        )
        steps = request._with_load(with_hands(steps, hands), poses, has_goal=goal is not None or via is not None)
        steps = with_holding(steps, actions, after.actions if after and request._is_in_the_air(after) else None)
        steps = with_routes(request, steps, () if via is None else via, goal, person_goal)
        request._check_weights(steps)
        steps = with_duration(request, [replace(step, pace=checked_pace(pace)) for step in steps], duration)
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
        if (
            later
            or first.action not in self.actions
            or self.person is not None
            or first.path is not None
            or first.pace != 1
        ):
            return True
        if self.world.parts or first.poses is not None or first.hands in ("left", "right") or self.grips is not None:
            return True
        shortest, longest = self.actions[first.action].frames
        return not shortest <= (first.frames or shortest) <= longest

    def _starting_at(self, pose: Tensor) -> "Request":
        """With the person at a floor pose of the world. Without a heading, they face the object."""
        if self.object is NO_OBJECT:
            return replace(self, T_world_scene=pose.nan_to_num(), person=0 * pose)  # An open yaw stays NaN.
        pose = self.in_scene(pose)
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

    def in_scene(self, poses: Tensor) -> Tensor:
        offset = poses - self.T_world_scene  # First, so that no digits are lost far from the origin.
        return torch.cat([turned(offset[..., :2], -self.T_world_scene[2]), offset[..., 2:]], -1)

    def _with_load(self, steps: Sequence[Step], poses: NDArray[np.float64] | None, has_goal: bool) -> list[Step]:
        """With what the scene makes of the words: "pick it up" with a goal is a lift, and a heavy thing is pushed."""
        lift = next((name for name, action in self.actions.items() if action.skill_name == "lift"), None)
        steps = list(steps)
        if lift and steps[-1].action == PICK_UP and (has_goal or poses is not None or self.postures is None):
            steps[-1] = replace(steps[-1], action=lift)
        if poses is not None:
            if len(steps) > 1 or steps[0].action not in (*self.actions, HOLD, PUT_DOWN):
                raise SceneError("With object_path, the command is one action on the object.")
            if math.dist(poses[0, :3], self.first_spot[:3]) > SNAP:
                raise SceneError("object_path does not begin where the earlier clip leaves the object.")
            steps = [replace(steps[0], poses=poses)]
        return within_strength(steps, self.actions, self.mass, self.height)

    def _check_weights(self, steps: Sequence[Step]) -> None:
        is_up = self.first_spot[2] > SILL or any(step.spots is not None and step.spots[0, 2] > 0 for step in steps)
        is_special = any(s.action in HOLDING or s.hands in ("left", "right") or s.poses is not None for s in steps)
        if self.postures is None and (is_up or is_special or self.grips is not None):
            raise SceneError(
                "These weights have no postures, so they take no height, grips, object_path or single hand, "
                "and cannot hold the object from one command to the next."
            )

    def _is_in_the_air(self, after: Interaction) -> bool:
        """Whether the earlier clip ends in the middle of a carry."""
        last = next((action for action in reversed(after.actions) if action not in LOCOMOTION), HOLD)
        is_held = self.previous is not None and self.previous.ends_holding and self.postures is not None
        return is_held and lifts(Step(last), self.actions)

    def _putting_down(self, after: Interaction | None, first: Step) -> list[Step]:
        """If the person holds the object and is now to do something else, the step that ends what they were doing."""
        if after is None or self.previous is None or not self.previous.ends_holding or first.is_held:
            return []
        held = next((action for action in reversed(after.actions) if action in self.actions), None)
        if held is None:
            raise SceneError("The clip to go on from ends in the middle of an action that these weights do not know.")
        if held == first.action:
            return []
        return [Step(held, path=torch.zeros(2, 2), is_implied=True)]


def _leave_out(reason: str, **options: object) -> None:
    if names := [name for name, value in options.items() if value is not None]:
        raise SceneError(f"{reason}; leave out {names[0]}.")
