"""The object's own physics: it stays above the floor, and rests upright on it when nobody touches it."""

from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.geometry.rotations import about_z, exp, log, wrapped
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.quality import heights
from rog_models.timeline import ease, runs, smoothed, steps, tidied, widened

SHORTEST_HOLD = 12  # Frames; and a hand does not let go for less.
SETTLING = 6  # Frames after a grasp, and before a release, in which the object's motion fades.
HOVER = 0.025  # Metres; a height below this is noise, and the object is on the floor.
WOBBLE = 0.03  # Radians; likewise for a tilt.


def settle(motion: Motion, shape: Shape, start: Tensor | None = None, goal: Tensor | None = None) -> Motion:
    """With a clean object track, from exactly `start` to exactly `goal` where these floor poses are given."""
    pose = motion.object
    tilt = smoothed(log(about_z(-pose[:, 2]) @ motion.R_world_object), 1.5)
    height = smoothed(heights(motion, shape), 1.5)
    moves = steps(smoothed(pose, 1.5))
    touching = _touching(motion.touching, (moves[:, :2].norm(dim=-1) * FPS > 0.2) | (height > 0.08))

    frames, handled = torch.arange(len(motion)), torch.zeros(len(motion))
    for first, stop in runs(touching.any(-1)):
        handled += ease(torch.minimum(frames - first, stop - 1 - frames) / SETTLING)
    moves *= handled[:, None]
    pose = (pose[0] if start is None else start) + moves.cumsum(0)
    if goal is not None:
        miss = goal - pose[-1]
        miss[2] = wrapped(miss[2])
        effort = (moves.norm(dim=-1) + 1e-3 * handled + 1e-9).cumsum(0)
        pose += miss * (effort / effort[-1])[:, None]

    tilt *= (handled * ease(tilt.norm(dim=-1) / WOBBLE - 0.5))[:, None]
    R_world_object = about_z(pose[:, 2]) @ exp(tilt)
    height = handled * height.clamp_min(0) * ease(height / HOVER - 0.5)
    anchor = torch.cat([pose[:, :2], (height - shape.underside(R_world_object))[:, None]], -1)
    return replace(motion, anchor=anchor, R_world_object=R_world_object, touching=touching.float())


def _touching(likely: Tensor, moving: Tensor) -> Tensor:
    """Clean contacts, stretched so that the object never moves without one."""
    hands = tidied(likely[:, :2] > 0.5, SHORTEST_HOLD, SHORTEST_HOLD)
    feet = likely[:, 2:] > 0.5
    for start, stop in runs(widened(moving, 3), shortest=SHORTEST_HOLD):
        share = likely[start:stop, :2].mean(0)
        if not (hands.any(-1) | feet.any(-1))[start:stop].all() and not feet[start:stop].any():
            hands[start:stop, share >= 0.7 * share.max()] = True
    return torch.cat([tidied(hands, SHORTEST_HOLD, SHORTEST_HOLD), feet], -1)
