"""From a generated walk to a rough body that handles an object: it bends and reaches as captured people do."""

from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.kinematics import to_local, to_world
from rog_models.body.postures import OVER_ANKLES, Postures
from rog_models.body.skeleton import (
    ANKLES,
    DEFAULT_HEIGHT,
    ELBOWS,
    MIRRORED,
    PALMS,
    SHOULDERS,
    TOES,
    WRISTS,
    body_height,
)
from rog_models.geometry.rotations import about_z, composed, exp, inverted, log, rotate, turned
from rog_models.geometry.voxels import SILL
from rog_models.grasp import Carry, Grasp
from rog_models.motion import Motion
from rog_models.signals import ease, looked_up, smoothed
from rog_models.solve import terms
from rog_models.solve.ik import solve_body
from rog_models.solve.residuals import Term
from rog_models.solve.tuning import SOLVE

_ARMS = [[13 + hand, SHOULDERS[hand], ELBOWS[hand], WRISTS[hand]] for hand in range(2)]
_OTHER_SIDE, _FLIP = list(MIRRORED[:-2]), torch.tensor([-1.0, 1.0, -1.0])
_OVER_EDGE = (0.62, 0), (0.72, 1), (0.95, 1), (1.05, 0)  # For the palms' height, as a share of the body's.
_HANGING = torch.tensor([[-0.25, 0, 0], [-1.1, 0.1, -0.05], [0, 0, -0.35], [0, 0, 0]])  # The left arm's joints.


def handling(walk: Motion, person: Tensor, carry: Carry, grasp: Grasp, postures: Postures) -> Motion:
    """The walk, which follows (T, 3) floor poses, with the object in it and the body bent to that."""
    frames, height, hands = len(walk), body_height(walk.offsets.numpy()), list(grasp.hands)
    touching = torch.zeros(frames, 4)
    touching[:, hands] = carry.held()[:, None]
    sway = walk.pelvis - smoothed(walk.pelvis, SOLVE.stride_blur)
    sway[:, :2] = walk.pelvis[:, :2] - person[:, :2]
    anchor = carry.anchor + SOLVE.load_sway * carry.carried[:, None] * smoothed(sway, 2)
    motion = replace(walk, anchor=anchor, R_world_object=carry.R_world_object, touching=touching)

    held = carry.clock()
    grip = motion.from_object(torch.from_numpy(grasp.palms.mean(axis=0)).float()[None])[held, 0]
    reach, level = composed(inverted(person[held]), grip)[:, 0] / height, grip[:, 2] / height
    engaged, working = carry.engaged(), _working(reach, level)
    wanted = postures.at(level, reach + OVER_ANKLES, carry.squat)

    R_person_world = about_z(-person[:, 2])[:, None]
    angles = log(to_local(R_person_world @ walk.R_world_bone))
    steady = smoothed(angles, SOLVE.stride_blur)
    steady = (steady + steady[:, _OTHER_SIDE] * _FLIP) / 2
    bent = angles + (wanted - steady) * (engaged * working)[:, None, None]
    for hand, arm in enumerate(_ARMS):
        bent[:, arm] = angles[:, arm]
        if hand in hands:
            hanging = steady[:, arm].lerp(wanted[:, arm], working[:, None, None])
            bent[:, arm] = angles[:, arm].lerp(
                hanging if grasp.kind == "hang" else wanted[:, arm], engaged[:, None, None]
            )
    R_world_bone = R_person_world.mT @ to_world(exp(bent))
    for hand in {0, 1} - set(hands):  # It hangs, however the trunk leans.
        arm = _ARMS[hand][1:]
        R_world_bone[:, arm] = _turned_towards(R_world_bone[:, arm], walk.R_world_bone[:, arm], SOLVE.free_arm_share)
    R_world_bone[:, ANKLES + TOES] = walk.R_world_bone[:, ANKLES + TOES]
    motion = replace(motion, R_world_bone=R_world_bone)
    motion = replace(motion, pelvis=motion.pelvis + (walk.joints - motion.joints)[:, TOES].mean(1))
    palms = _reaching(motion, walk, person, carry, grasp)
    reaching = terms.joints_at(
        [PALMS[hand] for hand in hands], palms, SOLVE.reach_weight * ease(4 * engaged)[:, None].expand(-1, len(hands))
    )
    is_over_edge = looked_up(level.numpy(), _OVER_EDGE) * ((reach.numpy() - 0.18) / 0.06).clip(0, 1)
    is_over_edge = smoothed(torch.from_numpy(is_over_edge).float() * (1 - carry.carried) * engaged**2, 3)
    tiptoe = engaged * ease((level - SOLVE.tiptoe[0]) / SOLVE.tiptoe[1])
    return _on_feet(motion, walk, tiptoe, [reaching, _elbows_out(motion, hands, palms, person, is_over_edge)])


def with_arm_hanging(motion: Motion, hand: int) -> Motion:
    """With one arm let down, where the generator has put both on the object."""
    arm, R_world_bone = _ARMS[hand], motion.R_world_bone.clone()
    R = about_z(motion.person[:, 2])
    hanging = []
    for local in exp(_HANGING * (_FLIP if hand else 1)):
        hanging.append(R := R @ local)
    share = smoothed(motion.touching[:, 1 - hand, None, None], SOLVE.stride_blur).mul(2).clamp_max(1)
    R_world_bone[:, arm[1:]] = _turned_towards(R_world_bone[:, arm[1:]], torch.stack(hanging[1:], 1), share)
    return replace(motion, R_world_bone=R_world_bone)


def _reaching(motion: Motion, walk: Motion, person: Tensor, carry: Carry, grasp: Grasp) -> Tensor:
    """(T, N, 3): the palms' ways. To a support, a hand first comes to its height near the body, and then goes in."""
    T_person_world, joints = inverted(person)[:, None], [PALMS[hand] for hand in grasp.hands]
    grips = motion.from_object(torch.from_numpy(grasp.palms).float())
    bent, hanging, wanted = (
        _moved(T_person_world, each) for each in (motion.joints[:, joints], walk.joints[:, joints], grips)
    )
    share, size = carry.progress()[:, None], body_height(walk.offsets.numpy()) / DEFAULT_HEIGHT
    at_grip = wanted[carry.clock()]
    free = bent + (at_grip - bent[carry.clock()]) * ease(share)[..., None]
    near = (at_grip[..., 0] - SOLVE.going_in * size).clamp_min(SOLVE.beside_body * size).minimum(at_grip[..., 0])
    going_in, rising = ease(2.2 * share - 1.2), ease(share / 0.68)
    own = free.clone()
    own[..., 0] = free[..., 0].minimum(near).lerp(at_grip[..., 0], going_in)
    above = at_grip[..., 2] + SOLVE.over_support * (1 - going_in)
    own[..., 2] = (
        hanging[..., 2]
        .lerp(above, rising)
        .where(above > hanging[..., 2], free[..., 2].maximum(above.minimum(hanging[..., 2])))
    )
    own = free.lerp(own, (motion.anchor[carry.clock(), 2] > SILL).float()[:, None, None])
    own = wanted.where(carry.held()[:, None, None] > 0.5, own)
    return _moved(person[:, None], smoothed(own - wanted, 1.5) + wanted)


def _elbows_out(motion: Motion, hands: list[int], palms: Tensor, person: Tensor, share: Tensor) -> Term:
    """At about the shoulders' height, an elbow that hung as usual would be under the shelf that its hand is on."""
    elbows = motion.joints[:, [SHOULDERS[hand] for hand in hands]].lerp(palms, 0.45)
    elbows += 0.12 * about_z(person[:, 2])[:, None, :, 1] * (1 - 2 * torch.tensor(hands))[:, None]
    elbows[..., 2] = elbows[..., 2].maximum(palms[..., 2])
    weight = SOLVE.reach_weight / 2 * share[:, None].expand(-1, len(hands))
    return terms.joints_at([ELBOWS[hand] for hand in hands], elbows, weight)


def _moved(poses: Tensor, points: Tensor) -> Tensor:
    """(T, N, 3) points, carried along by (T, 1, 3) floor poses."""
    return torch.cat([turned(points[..., :2], poses[..., 2]) + poses[..., :2], points[..., 2:]], -1)


def _working(reach: Tensor, level: Tensor) -> Tensor:
    """(T,): from 0 where the hands can be without bending or stretching, to 1 well beyond that."""
    (lowest, highest), farthest = SOLVE.easy_levels, SOLVE.easy_reach
    easy = (0.03 + 1.3 * (level - lowest)).clamp(0.03, farthest)
    beyond = torch.stack([lowest - level, level - highest, reach - easy]).clamp_min(0).norm(dim=0)
    return smoothed(ease(beyond / SOLVE.easy_margin), 2)


def _turned_towards(R: Tensor, other: Tensor, share: Tensor | float) -> Tensor:
    return exp(share * log(other @ R.mT)) @ R


def _on_feet(motion: Motion, walk: Motion, tiptoe: Tensor, arms: list[Term]) -> Motion:
    """With the feet where the walk has them, and the heels raised by a (T,) share."""
    pitch = SOLVE.tiptoe_pitch * tiptoe * smoothed(walk.planted.amin(-1), 4) ** 2
    R_world_foot = walk.R_world_bone[:, ANKLES]
    raised = R_world_foot @ exp(pitch[:, None, None] * torch.tensor([0, 1.0, 0]))
    lift = rotate(R_world_foot - raised, walk.offsets[TOES]).mean(1)
    weight = torch.ones(len(motion), 2)
    toes = terms.joints_at(TOES, walk.joints[:, TOES], SOLVE.toe_weights[1] * weight)
    soles = terms.feet_turned(raised, SOLVE.sole_weights[1] * weight)
    return solve_body(replace(motion, pelvis=motion.pelvis + lift), [toes, soles, *arms], 4, blur=1.0)
