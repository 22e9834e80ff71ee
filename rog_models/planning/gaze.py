"""Where the person looks, and how they shift their weight while they only stand."""

import math

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.geometry.rotations import composed
from rog_models.planning.tuning import PLANNING
from rog_models.segment import Segment
from rog_models.signals import dilated, ease, smoothed


def gaze_of(segment: Segment, height: float, rng: np.random.Generator) -> Tensor:
    """(T, 4), as in `Segment.gaze`: along the path while walking, at the object before taking it, and else about."""
    frames = torch.arange(segment.frames)
    ahead = segment.person[(frames + PLANNING.look_ahead).clamp_max(segment.frames - 1)]
    walking = smoothed(dilated(1 - segment.planted.amin(-1), 8), 8)
    hold = segment.hold
    if hold is None and segment.carry is None:
        ahead[:, 2] += (1 - walking) * PLANNING.glance * wandering(segment.frames, 1, rng)[:, 0]
    target = composed(ahead, torch.tensor([PLANNING.look_distance, 0, 0]))
    target[:, 2] = PLANNING.look_height * height
    share = PLANNING.look_share * (torch.ones(segment.frames) if hold is None else walking)
    if hold is not None and hold.start is not None and hold.start > segment.lead:
        noticed = ease((frames - hold.start + PLANNING.look_before) / 20) * (1 - ease((frames - hold.start) / 15))
        centre = composed(segment.placed[0], segment.shape.bounds.mean(0))
        centre[2] = segment.shape.in_box(torch.tensor([0.5, 0.5, 0.75]))[2]
        target, share = target.lerp(centre, noticed[:, None]), share.lerp(torch.tensor(PLANNING.stare_share), noticed)
    if (carry := segment.carry) is not None:  # At the place where it is taken, and at the one where it is left.
        for frame, fading in (carry.start, 20), (carry.stop, 10):
            if frame is not None:
                clock, centre = (
                    frames - segment.lead - frame,
                    carry.anchor[frame] + carry.R_world_object[frame] @ segment.centre,
                )
                noticed = ease((clock + PLANNING.look_before) / 20) * (1 - ease(clock / fading))
                target, share = (
                    target.lerp(centre, noticed[:, None]),
                    share.lerp(torch.tensor(PLANNING.stare_share), noticed),
                )
    return torch.cat([target, share[:, None]], -1)


def sway(frames: int, rng: np.random.Generator) -> Tensor:
    """(T, 3): slow shifts of a standing person's floor pose, in their own frame. They are zero at both ends."""
    clock = torch.arange(frames)
    return wandering(frames, 3, rng) * torch.tensor(PLANNING.sway) * ease(clock.minimum(clock.flip(0)) / FPS)[:, None]


def wandering(frames: int, width: int, rng: np.random.Generator) -> Tensor:
    """(T, width): smooth random signals within ±1, each the mean of three slow waves."""
    periods, phases = FPS * rng.uniform(*PLANNING.sway_periods, (3, width)), rng.uniform(0, math.tau, (3, width))
    return torch.from_numpy(np.sin(math.tau * np.arange(frames)[:, None, None] / periods + phases).mean(1)).float()
