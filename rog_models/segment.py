"""The stretch of motion that one step makes. The planner writes it; the generator and the solve read it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from rog_models.contacts import FEET, HANDS, Contact, mask_of
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.grasp import Carry, Grasp
from rog_models.motion import Motion

LEAD = 9  # Frames before a continuation, which the generator is shown.
HISTORY = 30  # Frames before a continuation, which the planner reads.


def _no_poses() -> Tensor:
    return torch.zeros(0, 3)


@dataclass(frozen=True, eq=False)
class Segment:
    """Floor poses are in the scene frame. A free segment has no track or contacts: the generator invents them.

    The object is given in its *approach frame*: its own frame, turned so that the person takes it from -X. The
    *track* is the frame of the generator's features. While the object is held, it is the approach frame's floor pose.
    At other times it is where that would be if the person held it, or with weights that cannot walk, where it is.
    """

    frames: int
    shape: Shape  # In the approach frame.
    start: Tensor  # (3,): the approach frame's first floor pose
    approach_yaw: float = 0.0  # Of the approach frame, in the object frame.
    track: Tensor = field(default_factory=_no_poses)  # (T, 3)
    person: Tensor = field(default_factory=_no_poses)  # (T, 3): the person's floor poses, which bind up to `arrival`
    arrival: int = 0
    contacts: tuple[Contact, ...] = ()
    placed: Tensor = field(default_factory=_no_poses)  # (T, 3): the approach frame's floor poses
    style: Tensor = field(default_factory=lambda: torch.zeros(3))  # See `style_of`.
    gaze: Tensor | None = None  # (T, 4): a point to look at, and the share from 0 to 1 by which the head turns to it
    leeway: Tensor | None = None  # (T,): metres by which the object may lean out of its footprint, in a world
    stays_flat: bool = False  # The object neither leans nor leaves the floor, as with a cart or a heavy thing.
    top: float = math.inf  # Metres. The plan is free of the world up to this height.
    person_start: Tensor | None = None  # (3,): a floor pose at which the person must start exactly,
    person_goal: Tensor | None = None  # and one at which they must end.
    grasp: Grasp | None = None  # In the frame of `shape`. Without one, the hands hold on where the generator has them.
    carry: Carry | None = None  # The object's poses, if planned. The generator then makes only the walk.
    mass: float = 0.0  # The object's, in kilograms,
    centre: Tensor = field(default_factory=lambda: torch.zeros(3))  # and its centre of mass, in the frame of `shape`.
    level: float = 0.0  # The height of the support, for an object that is left alone.
    previous: Motion | None = None  # What it continues. Its last frame is this segment's frame `lead`.
    lead: int = 0  # Frames that only show the generator the end of `previous`, and are not part of the result.

    @property
    def is_planned(self) -> bool:
        return len(self.track) > 0

    @cached_property
    def planted(self) -> Tensor:
        """(T, 2): 1 where the left or the right foot stands."""
        return mask_of(self.contacts, FEET, "world", self.frames)

    @cached_property
    def touching(self) -> Tensor:
        """(T, 4), as in a `Motion`."""
        return mask_of(self.contacts, HANDS + FEET, "object", self.frames)

    @cached_property
    def hold(self) -> Contact | None:
        """The planned segment's first contact with the object, whose ends are the grasp and the release."""
        return next((contact for contact in self.contacts if contact.on == "object"), None)

    @property
    def starts_holding(self) -> bool:
        return self.hold is not None and (self.hold.start or 0) <= self.lead

    def scaled(self, factor: float) -> "Segment":
        """All that the generator is told of it, enlarged."""
        floor, shape = torch.tensor([factor, factor, 1]), self.handled_shape
        poses = {name: getattr(self, name) * floor for name in ("track", "person", "placed")}
        shape = shape if shape is NO_SHAPE else shape.transformed(factor * torch.eye(3))
        return replace(self, shape=shape, previous=self.previous and self.previous.scaled(factor), **poses)

    @property
    def handled_shape(self) -> Shape:
        """What the generator is told of the object: nothing, if the person only walks or stands."""
        return NO_SHAPE if self.is_planned and self.hold is None else self.shape


def style_of(arm_swing: float, foot_roll: float, stance_knee: float) -> Tensor:
    """(3,): a way of walking, from its figures in docs/quality.md, scaled so that zeros are an average walk."""
    return torch.tensor([(arm_swing - 18) / 8, (foot_roll - 70) / 10, (stance_knee - 22) / 5])
