"""Solving a sampled segment: the object is settled, the body starts and ends where it must, and contacts are exact."""

from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.kinematics import rotated_by, rotvecs_between
from rog_models.body.skeleton import body_height
from rog_models.contacts import HANDS
from rog_models.geometry.rotations import about_z, composed, exp, inverted, log, on_floor, wrapped
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.segment import Segment
from rog_models.signals import dilated, ease, looked_up, smoothed
from rog_models.solve.balance import balance_of
from rog_models.solve.contact import ContactProblem
from rog_models.solve.gaze import looking
from rog_models.solve.posture import with_arm_hanging
from rog_models.solve.resting import settle, steadied
from rog_models.solve.room import Room
from rog_models.solve.tuning import SOLVE
from rog_models.world.surroundings import Surroundings


def solve_segment(
    rough: Motion, segment: Segment, world: Surroundings, trust_steps: bool, retreat: float = 0.0
) -> Motion:
    """The clean motion, in the scene frame. While holding on, the person is first moved back by `retreat` metres."""
    shape, before = segment.shape, segment.previous
    room = Room.along(segment.person[segment.lead :], world, segment.top) if world.parts else None
    motion = rough if segment.carry else _settled(rough, segment, world, retreat)
    if segment.gaze is not None:
        motion = looking(motion, segment.gaze[segment.lead :])
    if segment.person_goal is not None:
        motion = _ended_at(segment.person_goal, motion)
    if before is None and segment.person_start is not None:
        first = ContactProblem.of(motion[:2], shape, world=world, room=room).solve()[:1]
        before = first.body_moved(composed(segment.person_start, inverted(first.person[0])))
    if before is not None:
        motion = _continuing(before, motion, shape, world)
    sites = {contact.site for contact in segment.contacts if contact.on == "object"}
    problem = ContactProblem.of(motion, shape, segment.grasp, before is not None, world, sites, trust_steps, room)
    return replace(problem, balance=balance_of(problem, segment) if segment.mass else None).solve()


def _settled(rough: Motion, segment: Segment, world: Surroundings, retreat: float) -> Motion:
    """With the generator's object made to rest where it should, and an arm that is not wanted let down."""
    shape, goal = segment.shape, segment.placed[-1] if segment.is_planned else None
    on_object = [contact for contact in segment.contacts if contact.on == "object"]
    on_object = [contact._replace(start=None) if segment.starts_holding else contact for contact in on_object]
    rough = rough if segment.leeway is None else steadied(rough, shape, segment.leeway[segment.lead :], segment.top)
    if segment.stays_flat:
        rough = replace(rough, anchor=on_floor(rough.anchor[:, :2]), R_world_object=about_z(rough.object[:, 2]))
    motion = settle(rough, shape, segment.start, goal, world, on_object)
    if len(on_object) == 1:
        motion = with_arm_hanging(motion, 1 - HANDS.index(on_object[0].site))
    if segment.grasp is not None and segment.grasp.kind == "clamp":  # To lean on a face, the feet go further back.
        apart = segment.grasp.palms[:, 0].mean() - motion.in_object(motion.pelvis[:, None])[:, 0, 0]
        wanted = looked_up(segment.mass, SOLVE.bracing) * body_height(motion.offsets.numpy())
        retreat += float(wanted - apart[motion.touching.amax(-1) > 0.5].mean().nan_to_num(float(wanted)))
    holding = smoothed(dilated(motion.touching.amax(-1), 12), 6)
    pelvis = motion.pelvis + retreat * holding[:, None] * motion.away
    return replace(motion, pelvis=pelvis, anchor=motion.anchor + torch.tensor([0, 0, segment.level]))


def _ended_at(goal: Tensor, motion: Motion) -> Motion:
    """The motion with the person's miss of a floor pose made up during their last steps."""
    miss = goal - motion.person[-1]
    miss[2] = wrapped(miss[2])
    last_step = max((motion.planted.amin(-1) < 0.5).nonzero()[-1:].flatten().tolist(), default=len(motion) - 1)
    share = ease(1 - (last_step - 12 - torch.arange(len(motion))) / SOLVE.goal_blend)
    return motion.body_moved(composed(motion.person + miss * share[:, None], inverted(motion.person)))


def _continuing(before: Motion, motion: Motion, shape: Shape, world: Surroundings) -> Motion:
    """The motion with the pose and the velocity of the last frame `before` at its start. Both differences fade."""
    clock = torch.arange(len(motion))
    fading = 1 - ease(clock / SOLVE.first_frame_blend)
    last, blend = before[-2:], SOLVE.first_speed_blend
    if abs(last.anchor[-1, 2] - last.anchor[0, 2]) > SOLVE.heaving:  # The generator reverses a lift too abruptly.
        blend, calm = SOLVE.first_frame_blend, 1 - ease(clock / SOLVE.first_frame_blend)
        motion = motion.filtered(
            lambda own: own.lerp(smoothed(own, SOLVE.heave_blur), calm.view(-1, *[1] * (own.ndim - 1)))
        )
        motion = replace(motion, touching=motion.touching.round(), planted=motion.planted.round())
    coasting = clock * (1 - clock / blend).clamp_min(0) ** 2

    def offsets(jump: Tensor, their_step: Tensor, own_step: Tensor) -> Tensor:
        return jump * fading.view(-1, *[1] * jump.ndim) + (their_step - own_step) * coasting.view(-1, *[1] * jump.ndim)

    def moved(theirs: Tensor, own: Tensor) -> Tensor:
        return own + offsets(theirs[-1] - own[0], theirs[-1] - theirs[0], own[1] - own[0])

    theirs, own = last.R_world_bone, motion.R_world_bone
    turns = rotvecs_between(torch.stack([own[0], theirs[0], own[0]]), torch.stack([theirs[-1], theirs[-1], own[1]]))
    motion = replace(motion, pelvis=moved(last.pelvis, motion.pelvis), R_world_bone=rotated_by(own, offsets(*turns)))
    if not last.touching[-1].any():
        return motion
    theirs, own = last.R_world_object, motion.R_world_object
    turns = log(torch.stack([theirs[-1] @ own[0].T, theirs[-1] @ theirs[0].T, own[1] @ own[0].T]))
    anchor, R_world_object = moved(last.anchor, motion.anchor), exp(offsets(*turns)) @ own
    anchor[:, 2] = anchor[:, 2].maximum(world.support_height(anchor) - shape.underside(R_world_object))
    return replace(motion, anchor=anchor, R_world_object=R_world_object)
