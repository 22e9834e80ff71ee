"""Where the feet go: still and flat while they stand, and clear of the floor while they swing."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.body.skeleton import ANKLES, TOE_HEIGHT, TOES
from rog_models.geometry.rotations import about_z, exp, on_floor, rotate, unwrapped
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.solve.collision import way_out
from rog_models.solve.footsteps import planted_during, stances, swings_of
from rog_models.timeline import ease, smoothed, widened

FOOT_RADIUS = 0.055  # Round the toe joint, for keeping it from under the object.
HEEL = 0.2  # Metres behind the toe joint.
_Y = torch.tensor([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Feet:
    toes: Tensor  # (T, 2, 3)
    R_world_foot: Tensor  # (T, 2, 3, 3)
    planted: Tensor  # (T, 2)


def foot_poses(motion: Motion) -> Tensor:
    """(T, 2, 3): the floor pose of each toe joint."""
    left = motion.R_world_bone[:, ANKLES, :, 1]
    yaw = unwrapped(torch.atan2(-left[..., 0], left[..., 1]))
    return torch.cat([motion.joints[:, TOES, :2], yaw[..., None]], -1)


def plant(motion: Motion, shape: Shape, keep_first: bool) -> Feet:
    """Footprints under the motion's feet. With `keep_first`, the first are exactly where its feet start."""
    given = foot_poses(motion)
    swings = swings_of(given, motion.planted)
    poses = given.clone()
    spans = [(foot, start, stop) for foot in (0, 1) for start, stop in stances(swings, foot, len(motion))]
    for foot, start, stop in spans:
        poses[start:stop, foot] = given[start : 1 if keep_first and not start else stop, foot].mean(0)
    shifts = _clear_of(shape, motion, poses)
    for foot, start, stop in spans:
        if start or not keep_first:
            poses[start:stop, foot] += shifts[start + shifts[start:stop, foot].norm(dim=-1).argmax(), foot]

    given_pitch = smoothed(-motion.R_world_bone[:, ANKLES, 2, 0].clamp(-1, 1).asin(), 1.5)
    given_height = motion.joints[:, TOES, 2] - TOE_HEIGHT
    height, pitch = torch.zeros_like(given_pitch), (given_pitch - 0.04).clamp(0, 0.9)
    for lift, land, foot in swings:
        during = slice(lift, land + 1), foot
        s = torch.linspace(0, 1, land - lift + 1)
        arch = (math.pi * s).sin().clamp_min(0)
        stride = poses[land, foot] - poses[lift, foot]
        length = stride[:2].norm()
        poses[during] = poses[lift, foot] + ease((s - 0.04) / 0.92)[:, None] * stride
        poses[during] += _sidestep(given[during], stride) * arch[:, None].square()
        toes_up = (given_pitch[during] + 0.04).clamp(-0.25, 0) * arch
        pitch[during] += toes_up
        clearance = (0.028 + 0.06 * length).clamp_max(0.055) * arch
        height[during] = torch.maximum(clearance, given_height[during].clamp_max(0.15) * arch) - HEEL * toes_up * arch

    planted = planted_during(swings, len(motion))
    swerve = smoothed(widened(_clear_of(shape, motion, poses).norm(dim=-1), 2), 2) * ease(height / 0.04)
    poses += swerve[..., None] * motion.away[:, None]
    toes = torch.cat([poses[..., :2], TOE_HEIGHT + height[..., None]], -1)
    return Feet(toes, about_z(poses[..., 2]) @ exp(pitch[..., None] * _Y), planted)


def with_toes_bent(motion: Motion) -> Motion:
    """With the toes flat on the floor where the heel is raised."""
    R_world_bone = motion.R_world_bone.clone()
    R_world_foot = R_world_bone[:, ANKLES]
    pitch = (-R_world_foot[..., 2, 0]).clamp(0, 0.84).asin()
    near_floor = 1 - ease((motion.joints[:, TOES, 2] - TOE_HEIGHT) / 0.06)
    R_world_bone[:, TOES] = R_world_foot @ exp(-(pitch * near_floor)[..., None] * _Y)
    return replace(motion, R_world_bone=R_world_bone)


def _clear_of(shape: Shape, motion: Motion, poses: Tensor) -> Tensor:
    """(T, 2, 3): the move that takes each foot's toes, and the shin over its ankle, out of the object."""
    along = torch.tensor([[0.02, 0, 0.03], [-0.13, 0, 0.08], [-0.12, 0, 0.25]])
    points = on_floor(poses[..., None, :2]) + rotate(about_z(poses[..., None, 2]), along)
    moves = way_out(motion, shape, points.flatten(1, 2), FOOT_RADIUS).unflatten(1, (2, 3))
    longest = moves.norm(dim=-1).argmax(-1)[..., None, None].expand(-1, -1, 1, 3)
    return moves.gather(2, longest)[:, :, 0] * (1 - motion.touching[:, 2:, None])


def _sidestep(given: Tensor, stride: Tensor) -> Tensor:
    """How far a swinging foot strays to the side of its straight way, as it must to pass the other foot."""
    side = normalize(torch.stack([-stride[1], stride[0], torch.zeros(())]), dim=0)
    stray = given @ side
    stray = stray - torch.linspace(stray[0], stray[-1], len(stray))
    return stray.clamp(-0.1, 0.1)[:, None] * side
