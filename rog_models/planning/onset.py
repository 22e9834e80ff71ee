"""The state in which a step begins: at rest, or in the middle of an earlier motion whose speed it takes over."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from rog_models.body.skeleton import ANKLES, CHEST, HEAD, rest_positions
from rog_models.geometry.rotations import composed, inverted, unwrapped, wrapped
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.planning.tuning import PLANNING
from rog_models.segment import LEAD


@dataclass(frozen=True)
class Onset:
    """A new route starts from rest where the earlier motion would stop, and the two moves are added."""

    object: Tensor  # (3,): the floor pose at which the object stops, in the scene frame
    person: Tensor | None  # (3,): likewise, if it is known
    previous: Motion | None = None
    is_holding: bool = False
    velocity: Tensor = field(default_factory=lambda: torch.zeros(3))  # A frame: the held object's, else the person's.
    braking: float = 2 * PLANNING.easing  # Frames until half of that is left.
    wait: int = 0  # Frames before the new route begins, in which the person straightens up or slows down.
    lead: int = 0  # See `Segment.lead`.

    @classmethod
    def after(cls, previous: Motion, shape: Shape, can_walk: bool) -> "Onset":
        """With weights that cannot walk, a continuation starts from rest."""
        onset = cls(previous.object[-1], previous.person[-1], previous)
        if not can_walk:
            return onset
        if previous.ends_holding:
            onset = replace(onset, is_holding=True, velocity=_velocity(previous.object, 3), lead=LEAD)
            return replace(onset, object=onset.object + onset.remaining(1)[-1])
        return cls.of_person(previous, shape)

    @classmethod
    def of_person(cls, previous: Motion, shape: Shape) -> "Onset":
        """With the person as what moves, whatever they hold."""
        onset = cls(previous.object[-1], previous.person[-1], previous)
        upright = rest_positions(previous.offsets.numpy())[HEAD, 2]
        if (stoop := (upright - previous.joints[-1, HEAD, 2]).item()) > PLANNING.stoop:
            feet = previous.joints[-1, ANKLES, :2].mean(0)
            over_feet = composed(torch.cat([feet, previous.person[-1, 2:]]), torch.tensor([PLANNING.over_ankles, 0, 0]))
            return replace(onset, person=over_feet, wait=round(PLANNING.rise * min(0.3 + stoop, 0.8)))

        # The hips and the chest turn against each other with every step, so their mean is the steadier heading.
        left, poses = previous.R_world_bone[:, CHEST, :, 1], previous.person.clone()
        poses[:, 2] = unwrapped(poses[:, 2] + wrapped(torch.atan2(-left[:, 0], left[:, 1]) - poses[:, 2]) / 2)
        is_stepping = bool(previous.planted[-LEAD:].min() < 0.5)
        onset = replace(onset, velocity=_velocity(poses, LEAD) * is_stepping, lead=LEAD)
        onset = replace(onset, person=poses[-1] + onset.remaining(1)[-1])
        for tried in map(onset.sharper, PLANNING.sharper_stops):  # As sharp as is needed to keep off the object.
            if shape.footprint_distance(composed(inverted(onset.object), tried.stop)[:2]) > PLANNING.clearance:
                break
        return tried

    @property
    def stop(self) -> Tensor:
        """(3,): the floor pose at which what moves will stop."""
        return self.object if self.is_holding or self.person is None else self.person

    def sharper(self, share: float) -> "Onset":
        """With a share of the braking time, and so of the distance."""
        sharper = replace(self, braking=share * self.braking)
        stop = self.stop - self.remaining(1)[-1] + sharper.remaining(1)[-1]
        return replace(sharper, object=stop) if self.is_holding else replace(sharper, person=stop)

    @property
    def frames(self) -> int:
        """Until the earlier motion has died down."""
        return round(2.5 * self.braking) if self.velocity.any() else self.wait

    def remaining(self, frames: int) -> Tensor:
        """(lead + frames, 3): how far the earlier motion has yet to go. Its speed falls along a logistic curve."""
        softness = 0.3 * self.braking
        left = softness * softplus((self.braking - torch.arange(-self.lead, frames)) / softness)
        return (left - 0.05).clamp_min(0)[:, None] * self.velocity


def _velocity(poses: Tensor, frames: int) -> Tensor:
    """(3,): the mean change a frame over the last frames."""
    recent = poses[-frames - 1 :]
    return (recent[-1] - recent[0]) / max(len(recent) - 1, 1)
