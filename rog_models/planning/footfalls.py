"""When each foot is lifted along a planned path. Where it goes, and how, is left to the generator."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.geometry.rotations import composed, inverted
from rog_models.planning.tuning import PLANNING
from rog_models.signals import differences, dilated, runs

_AS_METRES = np.array([1.0, 1.0, 0.22])  # A radian of yaw counts as this many metres.


@dataclass(frozen=True)
class Stepping:
    """One person's way of stepping."""

    period: float  # Their steps' length in time, as a share of the usual one.
    first_foot: int  # That they set off with, where either would do.

    def planted(self, person: Tensor, before: Tensor) -> Tensor:
        """(T, 2): 1 where a foot stands, for (T, 3) floor poses. The (N, 2) frames `before` end with the first."""
        moves = composed(inverted(person), person + differences(person)).numpy() * _AS_METRES * FPS
        moves[0] = moves[min(1, len(moves) - 1)]
        speed: Any = np.linalg.norm(moves, axis=-1)
        planted, (free_from, next_foot) = np.ones((len(person), 2), np.float32), (0, None)
        if recent := max(((*run, foot) for foot in (0, 1) for run in runs(before[:, foot] < 0.5)), default=None):
            lift, land = (frame - len(before) + 1 for frame in recent[:2])
            period, share = self._usual(speed[0])
            if land > 0:  # It is still in the air.
                land = max(round(lift + share * period), 2)
                planted[:land, recent[2]] = 0
            if land > -PLANNING.longest_double_stance:
                free_from, next_foot = max(round(lift + period), land + 1, 1), 1 - recent[2]

        least, of_peak, most = PLANNING.stepping_speed
        peak = dilated(torch.from_numpy(speed).float(), FPS).numpy()
        moving = speed > np.clip(of_peak * peak, least, most)
        if next_foot is not None and speed[0] > most:  # A stride that is cut short still needs its closing step.
            moving[: free_from + PLANNING.shortest_step] = True
        for start, stop in runs(torch.from_numpy(moving), bridge=PLANNING.shortest_step):
            follows = next_foot is not None and start <= free_from + PLANNING.longest_double_stance
            start = free_from if follows else max(start, free_from, 1)
            if stop <= start or (not follows and speed[start:stop].sum() / FPS < PLANNING.shortest_shift):
                continue
            stop = min(max(stop, start + (1 if follows else 2) * PLANNING.shortest_step), len(person) - 1)
            sideways = moves[start : start + FPS, 1:].sum() / (speed[start : start + FPS].sum() + 1e-6)
            foot = int(sideways < 0) if abs(sideways) > 0.25 else self.first_foot
            in_pairs = not follows and abs(moves[start:stop, 0]).sum() < 0.8 * speed[start:stop].sum()
            for number, (lift, land) in enumerate(self._swings(speed[start:stop], 1 if follows else 2, in_pairs)):
                planted[start + lift : start + land, ((next_foot or 0 if follows else foot) + number) % 2] = 0
            free_from, next_foot = stop + 2, None
        return torch.from_numpy(planted)

    def _swings(self, speed: np.ndarray, fewest: int, in_pairs: bool) -> list[tuple[int, int]]:
        """The [lift, land) of the steps that fill these frames. Side steps and turns come `in_pairs`."""
        if len(speed) < 2:
            return []
        period, share = self._usual(speed)
        phase, last_share = np.cumsum(1 / period), share[-1]
        steps = phase[-1] + 1 - last_share  # The last one ends as it lands.
        count = max(2 * round(steps / 2) if in_pairs else round(steps), fewest)
        marks = np.interp(np.arange(count + 1) * steps / count, np.append(0, phase), np.arange(len(speed) + 1))
        marks[-1] = marks[-2] + (len(speed) - marks[-2]) / last_share
        shares = np.interp((marks[1:] + marks[:-1]) / 2, np.arange(len(speed)), share)
        return [(round(a), round(a + s * (b - a))) for (a, b), s in zip(pairwise(marks), shares, strict=True)]

    def _usual(self, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames that a step takes at a speed, and the share of them in which its foot is lifted."""
        speeds, periods, shares = zip(*PLANNING.cadence, strict=True)
        return self.period * np.interp(speed, speeds, periods), np.interp(speed, speeds, shares)
