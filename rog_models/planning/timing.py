"""Laying a step out in time: walk up, reach, move the object along its path, let go and stand."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from rog_models.body.footsteps import planted_during, swings_of
from rog_models.body.skeleton import FPS
from rog_models.contacts import FEET, HANDS, Contact, contacts_from
from rog_models.geometry.paths import resampled
from rog_models.geometry.rotations import composed, inverted, wrapped
from rog_models.geometry.shape import Shape
from rog_models.planning.paths import approach_poses
from rog_models.planning.tuning import PLANNING
from rog_models.segment import Segment
from rog_models.signals import differences, smoothed
from rog_models.skills import Action

_T_PERSON_FEET = torch.tensor([[0.06, 0.11, 0.0], [0.06, -0.11, 0.0]])
_MARGIN = round(2 * PLANNING.easing)  # Frames that easing adds at either end of a move.


@dataclass(frozen=True)
class Route:
    """The paths of one step, before a pace is chosen. A pace is a share of the usual speeds."""

    action: Action
    shape: Shape  # In the approach frame.
    walk: Tensor  # (N, 3): the person's floor poses on the way to the object, in the scene frame
    carry: Tensor  # (M, 3): the object's, after that
    T_object_person: Tensor  # (3,): where the person stands while handling it

    @classmethod
    def of(cls, action: Action, shape: Shape, carry: Tensor, person: Tensor) -> "Route":
        """For a person who starts at a floor pose of the scene frame."""
        low, high = footprint = shape.bounds[:, :2]
        T_object_person = torch.tensor([low[0] - PLANNING.stand_off, (low[1] + high[1]) / 2, 0])
        walk = approach_poses(composed(inverted(carry[0]), person), T_object_person, footprint)
        return cls(action, shape, composed(carry[0], walk), carry, T_object_person)

    def frames_at(self, pace: float) -> float:
        """About how many frames the step takes."""
        return self._fixed_frames + sum(times[-1].item() for times in self._times) / pace

    def pace_for(self, frames: int) -> float:
        """The inverse of `frames_at`."""
        return (self.frames_at(1) - self._fixed_frames) / max(frames - self._fixed_frames, 1e-6)

    def timed(self, pace: float, frames: int | None = None) -> Segment:
        """The planned segment. The person stands still for whatever is left of `frames`."""
        walk = _traversed(self.walk, self._times[0] / pace)
        carry = _traversed(self.carry, self._times[1] / pace)
        arrival = len(walk) - 1
        grasp = arrival + PLANNING.reach - _MARGIN
        sets_off = grasp + self._pick_up
        release = sets_off + len(carry) + self._pick_up
        frames = frames or 3 * math.ceil((release + PLANNING.rise - 1) / 3) + 1  # It then ends on a key frame.
        track = carry[(torch.arange(frames) - sets_off).clamp(0, len(carry) - 1)]
        person = composed(track, self.T_object_person)
        person[:, 2] += walk[-1, 2] - person[0, 2]
        person[:arrival] = walk[:arrival]
        swings = swings_of(composed(person[:, None], _T_PERSON_FEET), torch.ones(frames, 2))
        contacts = [Contact(hand, "object", grasp, release) for hand in HANDS]
        contacts += contacts_from(planted_during(swings, frames), FEET, "world")
        return Segment(frames, self.shape, track[0], 0.0, track, person, arrival, tuple(contacts))

    @property
    def _pick_up(self) -> int:
        return max(round(PLANNING.pick_up_share * self.action.pick_up - PLANNING.easing), 0)

    @property
    def _fixed_frames(self) -> float:
        """Those that do not depend on the pace."""
        return PLANNING.reach + PLANNING.rise + 2 * self._pick_up + 3 * _MARGIN + 2

    @cached_property
    def _times(self) -> tuple[Tensor, Tensor]:
        circling = PLANNING.sidestepping / -self.T_object_person[0].item()
        walk = _frames_along(self.walk, PLANNING.walking, PLANNING.turning)
        return walk, _frames_along(self.carry, self.action.speed, circling)


def _frames_along(poses: Tensor, speed: float, turning: float) -> Tensor:
    """(N,): the frame in which each pose is reached, at m/s and rad/s. A sharp bend in the path takes time too."""
    moves = differences(poses)
    lengths, directions = moves[:, :2].norm(dim=-1), torch.atan2(moves[:, 1], moves[:, 0])
    bends = wrapped(differences(directions)) * (torch.minimum(lengths, lengths.roll(1)) > 1e-4)
    seconds = torch.stack([lengths / speed, moves[:, 2] / turning, bends / PLANNING.bending]).norm(dim=0)
    return (seconds * FPS + 1e-4).cumsum(0)


def _traversed(poses: Tensor, times: Tensor) -> Tensor:
    """The poses frame by frame, from rest to rest. Time is eased, and not position, so that no corner is cut."""
    total = times[-1].item()
    clock = smoothed(torch.arange(-_MARGIN, math.ceil(total) + _MARGIN + 1.0).clamp(0, total), PLANNING.easing)
    clock = (clock - clock[0]) / (clock[-1] - clock[0]) * total
    return resampled(poses, times.numpy(), clock.numpy())
