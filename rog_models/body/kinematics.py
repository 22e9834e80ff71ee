"""From rotations to joints, and between local and world rotations."""

import torch
from torch import Tensor

from rog_models.body.skeleton import ANCESTRY, BONES, PARENTS
from rog_models.geometry.rotations import rotate

_ANCESTRY = torch.from_numpy(ANCESTRY)
_PARENT = torch.tensor(PARENTS).clamp_min(0)


def joint_positions(pelvis: Tensor, R_world_bone: Tensor, offsets: Tensor) -> Tensor:
    """(..., 24, 3) joints, from (..., 3), (..., 22, 3, 3) and offsets that broadcast to (..., 24, 3)."""
    bones = rotate(R_world_bone[..., _PARENT, :, :], offsets)
    return pelvis[..., None, :] + (bones.mT.contiguous() @ _ANCESTRY.to(bones).T).mT


def to_local(R_world_bone: Tensor) -> Tensor:
    """Each rotation relative to its parent. The pelvis keeps its rotation in the world."""
    children = R_world_bone[..., _PARENT[1:BONES], :, :].mT @ R_world_bone[..., 1:, :, :]
    return torch.cat([R_world_bone[..., :1, :, :], children], -3)


def to_world(R_parent_bone: Tensor) -> Tensor:
    """The inverse of `to_local`."""
    world = list(R_parent_bone.unbind(-3))
    for bone in range(1, BONES):
        world[bone] = world[PARENTS[bone]] @ world[bone]
    return torch.stack(world, -3)
