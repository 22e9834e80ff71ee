"""Laying a step out in time: walk up, reach, move the object along its path, let go and stand. Or only walk."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.config import network_scale
from rog_models.contacts import FEET, HANDS, Contact, contacts_from
from rog_models.geometry.paths import resampled
from rog_models.geometry.rotations import composed, inverted, turned, wrapped
from rog_models.geometry.shape import Shape
from rog_models.planning.footfalls import Stepping
from rog_models.planning.onset import Onset
from rog_models.planning.tuning import PLANNING
from rog_models.segment import Segment
from rog_models.signals import differences, smoothed
from rog_models.skills import Action


@dataclass(frozen=True)
class Walker:
    """Who takes a route."""

    can_walk: bool  # Whether the weights were trained on real steps. If not, they know only a slow shuffle.
    height: float
    pace: float  # All speeds, as a share of the usual ones.
    stepping: Stepping
    phase: float = 0.0  # Of the slow wave in their pace, as nobody keeps one exactly.

    def uneven(self, frames: Tensor) -> Tensor:
        """The frames at which they reach what an even pace would at these."""
        (share, period), phase = PLANNING.pace_wave, torch.tensor(self.phase)
        return frames + self.can_walk * share * period / math.tau * (
            (math.tau * frames / period + phase).sin() - phase.sin()
        )

    @property
    def easing(self) -> float:
        return PLANNING.easing if self.can_walk else PLANNING.shuffle_easing

    @property
    def margin(self) -> int:
        """Frames that easing adds at either end of a move."""
        return round(2 * self.easing)

    def times(self, poses: Tensor) -> Tensor:
        """(N,): the frames in which they reach each pose of a walk."""
        return self.uneven(_frames_along(poses, self.speeds, PLANNING.turning) / self.pace)

    @property
    def speeds(self) -> tuple[float, ...]:
        return PLANNING.walking if self.can_walk else (PLANNING.shuffling,) * 3

    def along(self, poses: Tensor, pace: float, times: Tensor | None = None) -> Tensor:
        """The poses frame by frame, from rest to rest. Time is eased, and not position, so that no corner is cut."""
        if not _moves(times := self.times(poses) if times is None else times):
            return poses[-1:]
        total, margin = times[-1].item() / pace, self.margin
        clock = smoothed(torch.arange(-margin, math.ceil(total) + margin + 1.0).clamp(0, total), self.easing)
        clock = (clock - clock[0]) / (clock[-1] - clock[0]) * total
        return resampled(poses, times.numpy() / pace, clock.numpy())

    def segment(self, person: Tensor, shape: Shape, onset: Onset) -> Segment:
        """For a walk through (lead + T, 3) floor poses, with its steps and nothing else."""
        lead, frames, enlarged = onset.lead, len(person), torch.tensor([*[network_scale(self.height)] * 2, 1])
        before = torch.ones(lead + 1, 2) if onset.previous is None or not lead else onset.previous.planted
        planted = torch.cat([before[-lead - 1 : -1], self.stepping.planted(person[lead:] * enlarged, before)])
        parts = person, person, frames, tuple(contacts_from(planted, FEET, "world")), torch.zeros(frames, 3)
        return Segment(frames, shape, torch.zeros(3), 0.0, *parts, previous=onset.previous, lead=lead)


@dataclass(frozen=True)
class Route:
    """The paths of one step, in the scene frame, before they are timed. A pace here is a share of the walker's."""

    walker: Walker
    onset: Onset
    action: Action | None  # None for a person who only walks or stands.
    shape: Shape  # In the approach frame.
    walk: Tensor  # (N, 3): the person's floor poses, with empty hands
    carry: Tensor  # (M, 3): the approach frame's, after that
    hands: tuple[str, ...] = HANDS
    effort: float = 1.0  # The share of its usual speed that the weight leaves to the object.

    def frames_at(self, pace: float) -> float:
        """About how many frames the step takes."""
        return self._fixed_frames + sum(times[-1].item() for times in self._times) / pace

    def pace_for(self, frames: int) -> float:
        """The inverse of `frames_at`."""
        return max((self.frames_at(1) - self._fixed_frames) / max(frames - self._fixed_frames, 1e-6), 1e-6)

    def timed(self, pace: float, frames: int | None = None) -> Segment:
        """The planned segment. The person stands still for whatever is left of `frames`."""
        onset, walker, lead = self.onset, self.walker, self.onset.lead
        walk, carry = walker.along(self.walk, pace, self._times[0]), walker.along(self.carry, pace, self._times[1])
        carry = carry.expand(PLANNING.shortest_hold, 3) if len(carry) == 1 else carry
        arrival = onset.wait + len(walk) - 1
        grasp, sets_off = self._grasp(arrival), self._sets_off(arrival)
        release = max(sets_off + len(carry), onset.frames) + self._pick_up
        end = max(arrival, onset.frames) + PLANNING.rest if self.action is None else release + PLANNING.rise
        frames = frames or 3 * math.ceil((end - 1) / 3) + 1  # It then ends on a key frame.

        clock, remaining = torch.arange(-lead, frames), onset.remaining(frames)
        placed = carry[(clock - sets_off).clamp(0, len(carry) - 1)]
        placed = smoothed(placed, PLANNING.path_blur) - remaining * onset.is_holding
        person = smoothed(walk[(clock - onset.wait).clamp(0, len(walk) - 1)], PLANNING.path_blur)
        contacts, T_object_person = [], torch.zeros(3)
        if self.action is not None:
            T_object_person = stand_by(self.shape, self.walker.height)
            beside = composed(placed, T_object_person)
            person = beside if onset.is_holding else person + beside - beside[0]
            first = None if grasp is None else lead + grasp
            contacts = [Contact(hand, "object", first, lead + release) for hand in self.hands]
        person = person - remaining * (not onset.is_holding)

        walked = walker.segment(person, self.shape, onset)
        return replace(
            walked,
            start=placed[lead],
            track=composed(person, inverted(T_object_person)) if walker.can_walk else placed,
            arrival=lead + frames if walker.can_walk else arrival,
            contacts=(*contacts, *walked.contacts),
            placed=placed,
        )

    def _grasp(self, arrival: int) -> int | None:
        """The frame of the grasp. For an object that is already held, it is as long ago as the lift has come far."""
        if self.action is None:
            return None
        if self.onset.previous is None or not self.onset.is_holding:
            return max(arrival - self.walker.margin, self.onset.wait + PLANNING.rest // 2) + PLANNING.reach
        risen = self.onset.previous.anchor[-1, 2].item() / PLANNING.lifted
        return -round(risen * self.action.pick_up) if self.action.skill.carries and risen < 1 else None

    def _sets_off(self, arrival: int) -> int:
        grasp = self._grasp(arrival)
        return max(0 if grasp is None else grasp + self._pick_up, self.onset.wait)

    @property
    def _pick_up(self) -> int:
        return max(round(PLANNING.pick_up_share * self.action.pick_up - self.walker.easing), 0) if self.action else 0

    @property
    def _fixed_frames(self) -> float:
        """Those that do not depend on the pace."""
        walk, carry = (2 * self.walker.margin + 1 if _moves(times) else 0 for times in self._times)
        if self.action is None:
            return max(self.onset.wait + walk, self.onset.frames) + PLANNING.rest
        return (
            self._sets_off(self.onset.wait + walk) + max(carry, PLANNING.shortest_hold) + self._pick_up + PLANNING.rise
        )

    @cached_property
    def _times(self) -> tuple[Tensor, Tensor]:
        walker, action, pace = self.walker, self.action, self.walker.pace
        speeds, walk = walker.speeds, walker.times(self.walk)
        if action is None:
            return walk, torch.zeros(1)
        is_light_work = walker.can_walk and action.skill.carries and not action.skill.overhead
        speed = max(action.speed, PLANNING.carrying * is_light_work) * self.effort
        circling = PLANNING.sidestepping / -stand_by(self.shape, self.walker.height)[0].item()
        carry = _frames_along(self.carry, (speed,) * 3, circling)
        if walker.can_walk:  # Nor do the legs go sideways or backwards faster than with empty hands.
            legs = _frames_along(
                composed(self.carry, stand_by(self.shape, self.walker.height)), speeds, PLANNING.turning
            )
            carry = differences(torch.stack([carry, legs], -1)).amax(-1).cumsum(0)
        return walk, walker.uneven(carry / pace)


def stand_by(shape: Shape, height: float) -> Tensor:
    """(3,): the floor pose of a person who handles the object, in its approach frame."""
    (near, right, _), (_, left, _) = shape.bounds.tolist()
    return torch.tensor([near - PLANNING.stand_off / network_scale(height), (left + right) / 2, 0])


def _moves(times: Tensor) -> bool:
    return times[-1].item() > 0.1


def _frames_along(poses: Tensor, speeds: tuple[float, ...], turning: float) -> Tensor:
    """(N,): the frame in which each pose is reached, at m/s forwards, sideways and backwards, and at rad/s.

    A sharp bend in the path takes time too.
    """
    moves = differences(poses)
    (ahead, aside), (forwards, sideways, backwards) = turned(moves[:, :2], -poses[:, 2]).T, speeds
    lengths, directions = moves[:, :2].norm(dim=-1), torch.atan2(moves[:, 1], moves[:, 0])
    bends = wrapped(differences(directions)) * (torch.minimum(lengths, lengths.roll(1)) > 1e-4)
    parts = ahead / torch.where(ahead > 0, forwards, backwards), aside / sideways, moves[:, 2] / turning
    seconds = torch.stack([*parts, bends / PLANNING.bending]).norm(dim=0)
    return (seconds * FPS + 1e-4).cumsum(0)
