"""Turning the head towards what the plan has the person look at."""

from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.skeleton import CHEST, HEAD, NECK
from rog_models.geometry.rotations import exp, wrapped
from rog_models.motion import Motion
from rog_models.signals import smoothed
from rog_models.solve.tuning import SOLVE


def looking(motion: Motion, gaze: Tensor) -> Motion:
    """The motion with its neck and head turned by `Segment.gaze`. The head keeps the quick part of its own motion."""
    R_world_chest = motion.R_world_bone[:, CHEST]
    own, wanted = (
        _angles(R_world_chest, direction)
        for direction in (motion.R_world_bone[:, HEAD, :, 0], gaze[:, :3] - motion.joints[:, HEAD])
    )
    reach = torch.tensor(SOLVE.head_reach)
    turn = smoothed(wrapped(wanted.clamp(-reach, reach) - own) * gaze[:, 3:], SOLVE.gaze_blur)
    rotvec = (R_world_chest[..., 1:] * turn[:, None]).sum(-1)
    R_world_bone = motion.R_world_bone.clone()
    R_world_bone[:, [NECK, HEAD]] = exp(torch.stack([rotvec / 2, rotvec], 1)) @ R_world_bone[:, [NECK, HEAD]]
    return replace(motion, R_world_bone=R_world_bone)


def _angles(R_world_chest: Tensor, directions: Tensor) -> Tensor:
    """(T, 2): the pitch downwards and the yaw of (T, 3) directions, from the chest."""
    x, y, z = (R_world_chest * directions[..., None]).sum(1).T
    return torch.stack([torch.atan2(-z, torch.hypot(x, y)), torch.atan2(y, x)], -1)
