"""When each foot is in the air.

The steps of the given motion are kept where they are sound. Where both feet glide, steps are put in.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.geometry.rotations import turned
from rog_models.signals import differences, runs, smoothed

SHORTEST_SWING = 9  # Frames.
SWING_SHARE = 0.76  # Of a step that is put in.
WORST_DRIFT = 0.3  # Metres that a foot may glide in one stance before the steps round it are replaced.
_AS_METRES = torch.tensor([1.0, 1.0, 0.22])  # A radian of yaw counts as this many metres.


class Swing(NamedTuple):
    lift: int  # The last frame on the floor.
    land: int  # The first frame on it again.
    foot: int


def swings_of(feet: Tensor, planted: Tensor) -> list[Swing]:
    """The swings, in order and never two at once, for the feet's (T, 2, 3) floor poses and (T, 2) floor contacts."""
    frames, places = len(feet), (feet * _AS_METRES).numpy()
    swings = sorted(
        _lengthened(Swing(start - 1, stop, foot), travel, frames)
        for foot in (0, 1)
        for start, stop in runs(planted[:, foot] < 0.5, shortest=2, bridge=2)
        for travel in [_travel(places[:, foot], max(start - 1, 0), min(stop, frames - 1))]
        if travel > 0.04
    )
    swings = _one_at_a_time(swings)
    for foot in (0, 1):
        for start, stop in stances(swings, foot, frames):
            if _travel(places[:, foot], start, stop - 1) > WORST_DRIFT:
                swings = [swing for swing in swings if not start <= swing.lift < stop - 1]
    ends = [Swing(0, 0, -1), *swings, Swing(frames - 1, frames - 1, -1)]
    added = [swing for before, after in pairwise(ends) for swing in _steps_between(feet, before, after)]
    return sorted(swings + added)


def stances(swings: list[Swing], foot: int, frames: int) -> list[tuple[int, int]]:
    """The [start, stop) of each time that a foot stands."""
    own = [swing for swing in swings if swing.foot == foot]
    return list(zip([0, *(swing.land for swing in own)], [*(swing.lift + 1 for swing in own), frames], strict=True))


def planted_during(swings: list[Swing], frames: int) -> Tensor:
    planted = np.ones((frames, 2), np.float32)
    for lift, land, foot in swings:
        planted[lift + 1 : land, foot] = 0
    return torch.from_numpy(planted)


def _travel(foot: NDArray[np.float32], start: int, stop: int) -> float:
    return math.dist(foot[start].tolist(), foot[stop].tolist())


def _lengthened(swing: Swing, travel: float, frames: int) -> Swing:
    more = max(1, (SHORTEST_SWING + round(6 * travel) - (swing.land - swing.lift) + 1) // 2)
    return Swing(max(swing.lift - more, 0), min(swing.land + more, frames - 1), swing.foot)


def _one_at_a_time(swings: list[Swing]) -> list[Swing]:
    kept: list[Swing] = []
    for swing in swings:
        if kept and swing.lift < kept[-1].land:
            last = kept.pop()
            if last.foot == swing.foot:
                swing = last._replace(land=max(last.land, swing.land))
            else:
                handover = (swing.lift + min(last.land, swing.land)) // 2
                kept.append(last._replace(land=handover))
                swing = swing._replace(lift=handover)
        kept.append(swing)
    return [swing for swing in kept if swing.land - swing.lift >= SHORTEST_SWING - 3]


def _steps_between(feet: Tensor, before: Swing, after: Swing) -> list[Swing]:
    """Steps for the frames between two swings, quicker the faster the feet glide."""
    if after.lift - before.land < SHORTEST_SWING + 2:
        return []
    gliding = smoothed(feet[before.land : after.lift + 1], 3)
    speed = (differences(gliding) * _AS_METRES).norm(dim=-1).mean(-1) * FPS
    added: list[Swing] = []
    for start, stop in runs(speed > 0.07, bridge=12):
        if speed[start:stop].sum() / FPS < 0.12:
            continue
        if stop - start < 2 * SHORTEST_SWING + 6:
            start, stop = max(start - 6, 0), min(stop + 6, len(speed))
        start = max(start, added[-1].land - before.land) if added else start
        phase = ((1.35 + 0.8 * speed[start:stop]).clamp_max(2.2) / FPS).cumsum(0).numpy()
        count = max(round(phase[-1]), min(2, (stop - start) // (SHORTEST_SWING + 2)))
        heading_left = turned(gliding[stop - 1, 0, :2] - gliding[start, 0, :2], -gliding[start, :, 2].mean())[1] > 0
        first = 1 - before.foot if before.foot >= 0 and start < 10 else int(not heading_left)
        marks = before.land + start + np.searchsorted(phase, np.linspace(0, phase[-1], count + 1)[1:-1])
        for step, (begin, end) in enumerate(pairwise([before.land + start, *marks.tolist(), before.land + stop - 1])):
            rest = round((end - begin) * (1 - SWING_SHARE) / 2)
            added.append(Swing(begin + rest, end - rest, (first + step) % 2))
    return [swing for swing in added if swing.land - swing.lift >= SHORTEST_SWING - 3]
