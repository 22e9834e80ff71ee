"""One action laid out in time: walk up, reach, take the object along its way, let go and stand."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.config import Habit
from rog_models.geometry.rotations import composed, inverted, wrapped
from rog_models.geometry.shape import Shape
from rog_models.planning.ways import person_way
from rog_models.solve.footsteps import planted_during, swings_of
from rog_models.timeline import smoothed, steps

STANCE = 0.38  # Metres from the object's near face to where the person stands.
WIDEST_GRIP = 0.55  # Half the width of an object that can still be held by its sides.
WALKING = 0.85, 1.9  # m/s and rad/s, without the object.
SIDESTEPPING = 0.36  # m/s, round the object.
BENDING = 4.0  # rad/s, of the direction of travel.
PACES = 0.65, 1.3  # The range of speeds, as shares of the usual ones.
REACH, RISE = 24, 36  # Frames before the grasp, and after the release.
EASING = 5.0  # Frames.
_FEET = torch.tensor([[0.06, 0.11, 0.0], [0.06, -0.11, 0.0]])


@dataclass(frozen=True)
class Plan:
    track: Tensor  # (T, 3): the object's floor pose
    person: Tensor  # (T, 3): the person's, which is binding up to `arrival`
    planted: Tensor  # (T, 2)
    arrival: int
    grasp: int
    release: int

    def __len__(self) -> int:
        return len(self.track)


@dataclass(frozen=True)
class Ways:
    """The ways of one action, before a pace is chosen."""

    habit: Habit
    walk: Tensor  # (N, 3) in the world
    carry: Tensor  # (M, 3)
    stand: Tensor  # (3,) in the object's frame

    @classmethod
    def of(cls, habit: Habit, shape: Shape, carry: Tensor, person: Tensor) -> "Ways":
        """For a shape whose -X side is to be handled."""
        low, high = shape.bounds[:, :2]
        stand = torch.tensor([low[0] - STANCE, (low[1] + high[1]) / 2, 0])
        walk = person_way(composed(inverted(carry[0]), person), stand, shape.bounds[:, :2])
        return cls(habit, composed(carry[0], walk), carry, stand)

    def frames(self, pace: float) -> float:
        """About how many frames `timed` gives."""
        return self._fixed_frames + sum(times[-1].item() for times in self._times) / pace

    def pace_for(self, frames: int) -> float:
        return (self.frames(1) - self._fixed_frames) / max(frames - self._fixed_frames, 1e-6)

    def timed(self, pace: float, frames: int | None = None) -> Plan:
        """At a share of the usual speeds; the person stands still for what is left of `frames`."""
        walk = _followed(self.walk, self._times[0] / pace)
        carry = _followed(self.carry, self._times[1] / pace)
        arrival = len(walk) - 1
        grasp = arrival + REACH - round(2 * EASING)
        sets_off = grasp + self._lead
        release = sets_off + len(carry) + self._lead
        frames = frames or 3 * math.ceil((release + RISE - 1) / 3) + 1
        at = torch.arange(frames)
        track = carry[(at - sets_off).clamp(0, len(carry) - 1)]
        person = composed(track, self.stand)
        person[:, 2] += walk[-1, 2] - person[0, 2]
        person[:arrival] = walk[:arrival]
        swings = swings_of(composed(person[:, None], _FEET), torch.ones(frames, 2))
        return Plan(track, person, planted_during(swings, frames), arrival, grasp, release)

    @property
    def _lead(self) -> int:
        return max(round(0.6 * self.habit.pick_up - EASING), 0)

    @property
    def _fixed_frames(self) -> float:
        return REACH + RISE + 2 * self._lead + 6 * EASING + 2

    @property
    def _times(self) -> tuple[Tensor, Tensor]:
        turning = SIDESTEPPING / -self.stand[0].item()
        return _frames_along(self.walk, *WALKING), _frames_along(self.carry, self.habit.speed, turning)


def _frames_along(way: Tensor, speed: float, turning: float) -> Tensor:
    """(N,): when each pose is reached. Turning takes time, and so does a sharp bend in the way."""
    moves = steps(way)
    lengths, directions = moves[:, :2].norm(dim=-1), torch.atan2(moves[:, 1], moves[:, 0])
    bends = wrapped(steps(directions)) * (torch.minimum(lengths, lengths.roll(1)) > 1e-4)
    seconds = torch.stack([lengths / speed, moves[:, 2] / turning, bends / BENDING]).norm(dim=0)
    return (seconds * FPS + 1e-4).cumsum(0)


def _followed(way: Tensor, times: Tensor) -> Tensor:
    """The way frame by frame, from rest to rest. The easing is of the progress, so no corner is cut."""
    margin, total = round(2 * EASING), times[-1].item()
    clock = smoothed(torch.arange(-margin, math.ceil(total) + margin + 1.0).clamp(0, total), EASING)
    clock = (clock - clock[0]) / (clock[-1] - clock[0]) * total
    return torch.from_numpy(
        np.stack([np.interp(clock.numpy(), times.numpy(), axis) for axis in way.T.numpy()], -1)
    ).float()


def handled_sides(shape: Shape, habit: Habit) -> list[float]:
    """The yaws of the frames whose -X side suits an action.

    A long object is lifted from a long side, near its weight, and pulled by an end, which the hands can clasp.
    """
    yaws = list(shape.sides)
    depth, width = shape.sides[yaws[0]].bounds.diff(dim=0)[0, :2].tolist()
    if habit.effect == "lift" and max(depth, width) > max(0.9, 1.3 * min(depth, width)):
        return yaws[depth > width :: 2]
    if habit.backwards and min(depth, width) < 2 * WIDEST_GRIP < max(depth, width):
        return yaws[depth < width :: 2]
    return yaws
