"""A clip with another body and another object: a rough motion, and where its hands should hold on."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.body.postures import Postures
from rog_models.body.skeleton import (
    HEAD,
    MIRRORED,
    PALMS,
    TOES,
    body_height,
    default_offsets,
    rest_positions,
    scaled_to,
)
from rog_models.config import TRAINED_HEIGHTS
from rog_models.geometry.rotations import about_z, exp, log, on_floor, rotate, wrapped, yaw_of
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.planning.tuning import PLANNING
from rog_models.signals import differences, ease, runs, smoothed
from rog_models.skills import Action
from rog_models.solve.grips import HandPoses
from training.augment.posture import adapted
from training.augment.tuning import AUGMENT

_UP = torch.tensor([0.0, 0.0, 1.0])


def random_offsets(own: np.ndarray, rng: np.random.Generator) -> Tensor:
    """The rest offsets of a body of a random height, whose build is between this one and the default."""
    build = own + rng.uniform(*AUGMENT.default_build) * (default_offsets(body_height(own)) - own)
    lengths = rng.uniform(*AUGMENT.bone_scale, len(own))
    height = float(np.clip(rng.normal(*AUGMENT.height), *TRAINED_HEIGHTS))
    return torch.from_numpy(scaled_to(build * np.minimum(lengths, lengths[list(MIRRORED)])[:, None], height))


def with_another_body(motion: Motion, shape: Shape, rng: np.random.Generator) -> tuple[Motion, Shape]:
    """The whole scene at the scale of a body of another height and build."""
    offsets = random_offsets(motion.offsets.numpy(), rng)
    scale = body_height(offsets.numpy()) / body_height(motion.offsets.numpy())
    scaled = replace(motion, offsets=offsets, pelvis=motion.pelvis * scale, anchor=motion.anchor * scale)
    pelvis = scaled.pelvis + (motion.joints * scale - scaled.joints)[:, TOES].mean(1)
    return replace(scaled, pelvis=pelvis), shape.transformed(scale * torch.eye(3))


def with_another_object(
    motion: Motion, old: Shape, new: Shape, action: Action, postures: Postures, rng: np.random.Generator
) -> tuple[Motion, HandPoses]:
    """Both shapes have the person at their -X side. The new one goes where the hands took the old one."""
    touching = _steady_holds(motion.touching)
    hands, held = touching[:, :2].amax(0) > 0, touching.amax(-1) > 0
    palms = motion.in_object(motion.joints[:, PALMS])
    was = torch.stack([palms[touching[:, hand] > 0 if hands[hand] else held, hand].median(0).values for hand in (0, 1)])
    wanted, normals = _wanted_grips(was, hands, old, new, action, body_height(motion.offsets.numpy()), rng)
    old_grip, new_grip = was[hands].mean(0), new.points[torch.cdist(wanted[hands], new.points).argmin(1)].mean(0)

    grip_path = motion.from_object(old_grip[None])[:, 0]
    rise = _rise(grip_path[:, 2], new_grip[2].item(), action, rng)
    share = _engagement(motion, *runs(held, bridge=len(held))[0])
    body = adapted(motion, postures, grip_path[:, 2], new_grip[2] + rise, share)
    followed = smoothed((body.joints - motion.joints)[:, PALMS][:, hands].mean(1) * held[:, None], 8)
    yaw, tilt = _turn(motion, old, new, rng)
    if action.skill.tilts_only_low:  # Only something low is pulled with its near edge raised.
        tilt = tilt * ease((0.75 - new.bounds[1, 2]) / 0.3) * rng.random()
    if not action.skill.carries:  # On the floor, the object keeps one place in front of the body.
        followed = rotate(about_z(yaw), rotate(about_z(-yaw), followed)[held].mean(0))

    R_world_object = about_z(yaw) @ exp(tilt)
    anchor = on_floor((grip_path + _held_constant(followed, held) - rotate(R_world_object, new_grip))[:, :2])
    anchor[:, 2] = rise - new.underside(R_world_object)
    rough = replace(body, anchor=anchor, R_world_object=R_world_object, touching=touching)
    return rough, HandPoses(wanted.expand(len(rough), 2, 3), normals.expand(len(rough), 2, 3))


def _steady_holds(touching: Tensor) -> Tensor:
    """Each hand holds on once; a second hand that helps for most of the time helps for all of it."""
    steady = torch.zeros_like(touching)
    for hand in (0, 1):
        for start, stop in runs(touching[:, hand] > 0.5, bridge=len(touching)):
            steady[start:stop, hand] = 1
    either = steady.amax(-1)
    shares = steady[:, :2].sum(0) / either.sum()
    steady[:, :2] = torch.where(shares > 0.85, steady[:, :2], either[:, None] * (shares > 0.4))
    return steady


def _wanted_grips(
    was: Tensor, hands: Tensor, old: Shape, new: Shape, action: Action, stature: float, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """(2, 3) places and normals: by the sides to lift or pull, from behind and above to push."""
    (near, right, _), (far, left, top) = new.bounds.tolist()
    middle, half_width, sides = (left + right) / 2, (left - right) / 2, torch.tensor([1.0, -1.0])
    by_sides = action.skill.grip == "sides" and bool(hands.all())
    highest = stature * rng.uniform(*(AUGMENT.carrying_grip if action.skill.carries else AUGMENT.sliding_grip))
    if action.skill.overhead:
        highest = 0.15 + 0.25 * top
    z = min(top * rng.uniform(*AUGMENT.side_grip) - 0.02 if by_sides else top, highest)

    if by_sides and half_width < PLANNING.widest_grip:
        lifting, pulling = AUGMENT.side_depths
        depth = min((far - near) / 2, lifting) if action.skill.carries else min((far - near) / 3, pulling)
        x, y, normal = near + depth, sides * (half_width + 0.02), sides[:, None] * torch.tensor([0.0, 1, 0])
    else:
        on_top = z == top
        x = near + on_top * min((far - near) / 4, AUGMENT.top_depth)
        y = sides * min(half_width * rng.uniform(*AUGMENT.spread_share), rng.uniform(*AUGMENT.spread))
        upwards = -0.8 if action.skill.carries else 2.0 if on_top else 0.4
        normal = torch.tensor([-1.0, 0, upwards]).expand(2, 3)
    if not hands.all():
        y = (was[:, 1] - old.bounds[:, 1].mean()).clamp(-0.5 * half_width, 0.5 * half_width)
    # Lower down if need be, where there is something for both hands: a chair's seat, when its back is far.
    drops = torch.linspace(0, 0.7 * z, 15)
    places = torch.stack([torch.full((2,), x), middle + y, torch.full((2,), z)], -1) - drops[:, None, None] * _UP
    gaps = torch.cdist(places, new.points).amin(-1)[:, hands].amax(-1)
    return places[(gaps + AUGMENT.drop_cost * drops).argmin()], normalize(normal, dim=-1)


def _rise(grip_height: Tensor, new_height: float, action: Action, rng: np.random.Generator) -> Tensor:
    """(T,): the new object's height over the floor, so that the hands carry it about where they did."""
    if not action.skill.carries:
        return torch.zeros_like(grip_height)
    rise = (grip_height - grip_height[0].lerp(grip_height[-1], torch.linspace(0, 1, len(grip_height)))).clamp_min(0)
    peak = grip_height.max().item()
    peak = 0.93 * peak if action.skill.overhead else min(peak, rng.uniform(*AUGMENT.carrying_height))
    return rise / rise.max() * max(peak - new_height, rng.uniform(*AUGMENT.least_lift))


def _turn(motion: Motion, old: Shape, new: Shape, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """The object's yaw and tilt. A larger object tilts less, and one that was turned over stays upright."""
    R = motion.R_world_object
    yaw = yaw_of(R)
    tilt = log(about_z(-yaw) @ R)
    most = tilt.norm(dim=-1).max().item()
    if most > AUGMENT.turned_over:
        return yaw[0] + motion.person[:, 2] - motion.person[0, 2], torch.zeros_like(tilt)
    larger = max((new.bounds.diff(dim=0).norm() / old.bounds.diff(dim=0).norm()).item(), 1)
    share = min(rng.uniform(*AUGMENT.tilt_share), AUGMENT.most_tilt / (most + 1e-6)) / larger
    return yaw[0] + wrapped(differences(yaw)).cumsum(0), tilt * share


def _engagement(motion: Motion, grasp: int, release: int) -> Tensor:
    """(T,): from 0 when standing to 1 while holding on, in step with the bending where there is some."""
    frames = torch.arange(len(motion))
    share = ease(1 - torch.maximum(grasp - frames, frames - release + 1) / 28)
    bend = (0.985 * rest_positions(motion.offsets.numpy())[HEAD, 2] - motion.joints[:, HEAD, 2]).clamp_min(0)
    for outside, edge in ((slice(0, grasp), grasp), (slice(release, None), release - 1)):
        if bend[edge] > 0.2:
            share[outside] = (bend[outside] / bend[edge]).clamp_max(1)
    return smoothed(share, 2)


def _held_constant(signal: Tensor, held: Tensor) -> Tensor:
    """The signal, changing only in the middle of the hold."""
    frames = held.nonzero()[:, 0]
    margin = min(15, len(frames) // 3)
    return smoothed(signal[torch.arange(len(signal)).clamp(frames[0] + margin, frames[-1] - margin)], 5)
