"""Solving a sampled segment: the object is settled, the body starts where it must, and the contacts are made exact."""

from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.kinematics import rotated_by, rotvecs_between
from rog_models.geometry.rotations import composed, inverted
from rog_models.motion import Motion
from rog_models.segment import Segment
from rog_models.signals import dilated, ease, smoothed
from rog_models.solve.contact import ContactProblem
from rog_models.solve.resting import settle
from rog_models.solve.tuning import SOLVE
from rog_models.world import World


def solve_segment(rough: Motion, segment: Segment, world: World, retreat: float = 0.0) -> Motion:
    """The clean motion, in the scene frame. While holding on, the person is first moved back by `retreat` metres."""
    shape, first, goal = segment.shape, segment.previous, segment.track[-1] if segment.is_planned else None
    on_object = [contact for contact in segment.contacts if contact.on == "object"]
    motion = settle(rough, shape, segment.start, goal, world, on_object)
    holding = smoothed(dilated(motion.touching.amax(-1), 12), 6)
    motion = replace(motion, pelvis=motion.pelvis + retreat * holding[:, None] * motion.away)
    if first is None and segment.person_start is not None:
        first = _placed(ContactProblem.of(motion[:2], shape, world=world).solve()[:1], segment.person_start)
    if first is not None:
        motion = _started_from(first, motion)
    sites = {contact.site for contact in on_object}
    return ContactProblem.of(motion, shape, keep_first=first is not None, world=world, on_object=sites).solve()


def _placed(frame: Motion, person: Tensor) -> Motion:
    """One frame, with its body put exactly at a floor pose."""
    return frame.body_moved(composed(person, inverted(frame.person[0])))


def _started_from(first: Motion, motion: Motion) -> Motion:
    """The motion with the body of a one-frame motion at its start. The difference fades."""
    fading = 1 - ease(torch.arange(len(motion)) / SOLVE.first_frame_blend)
    rotvecs = rotvecs_between(motion.R_world_bone[:1], first.R_world_bone) * fading[:, None, None]
    pelvis = motion.pelvis + (first.pelvis - motion.pelvis[:1]) * fading[:, None]
    return replace(motion, pelvis=pelvis, R_world_bone=rotated_by(motion.R_world_bone, rotvecs))
