"""Making a motion start from a given pose, and start and end at rest, so that motions join without a jump."""

from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.kinematics import turned_by, turns_between
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.solve.contact import Contacts
from rog_models.timeline import ease

EASING = 12  # Frames.
BLENDING = 24


def eased_clock(frames: int) -> Tensor:
    """(T,): the frame numbers, but setting off from rest and coming to rest."""

    def early(clock: Tensor) -> Tensor:
        s = clock / EASING
        return torch.where(s < 1, EASING * s * s * (2 - s), clock)

    return frames - 1 - early(frames - 1 - early(torch.arange(float(frames))))


def standing_at(person: Tensor, motion: Motion, shape: Shape) -> Motion:
    """One frame: the motion's first pose with its feet on the floor, put exactly at a floor pose."""
    first = Contacts.of(motion[:2], shape).solve()[:1]
    return first.body_moved(composed(person, inverted(first.person[0])))


def started_from(first: Motion, motion: Motion) -> Motion:
    """The motion with the body of a one-frame motion at its start; the difference fades."""
    fading = 1 - ease(torch.arange(len(motion)) / BLENDING)
    turns = turns_between(motion.R_world_bone[:1], first.R_world_bone)
    pelvis = motion.pelvis + (first.pelvis - motion.pelvis[:1]) * fading[:, None]
    return replace(motion, pelvis=pelvis, R_world_bone=turned_by(motion.R_world_bone, turns * fading[:, None, None]))
