"""The stretch of motion that one sample makes. The planner writes it; the generator and the solve read it."""

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from rog_models.contacts import FEET, Contact, mask_of
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion


def _no_poses() -> Tensor:
    return torch.zeros(0, 3)


@dataclass(frozen=True, eq=False)
class Segment:
    """Floor poses are in the scene frame. A free segment has no track or contacts: the generator invents them.

    The object is given in its *approach frame*: its own frame, turned so that the person takes it from -X.
    """

    frames: int
    shape: Shape  # In the approach frame.
    start: Tensor  # (3,): the approach frame's first floor pose
    approach_yaw: float = 0.0  # Of the approach frame, in the object frame.
    track: Tensor = field(default_factory=_no_poses)  # (T, 3): the approach frame's floor poses
    person: Tensor = field(default_factory=_no_poses)  # (T, 3): the person's, which bind up to `arrival`
    arrival: int = 0  # The frame in which the person has walked up to the object.
    contacts: tuple[Contact, ...] = ()
    person_start: Tensor | None = None  # (3,): a floor pose at which the person must start exactly
    previous: Motion | None = None  # The one frame to continue from.

    @property
    def is_planned(self) -> bool:
        return len(self.track) > 0

    @cached_property
    def planted(self) -> Tensor:
        """(T, 2): 1 where the left or the right foot stands."""
        return mask_of(self.contacts, FEET, "world", self.frames)

    @cached_property
    def hold(self) -> Contact:
        """The planned segment's first contact with the object, whose ends are the grasp and the release."""
        return next(contact for contact in self.contacts if contact.on == "object")
