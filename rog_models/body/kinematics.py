"""From rotations to joints, and between local and world rotations."""

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import ANCESTRY, BONES, JOINTS, PARENTS
from rog_models.geometry.rotations import rotate
from rog_models.geometry.vectors import (
    add,
    exp_map,
    matrix,
    product,
    put,
    put_matrix,
    rotvec_of,
    times,
    transposed,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.kernels import kernel
from rog_models.runtime import Constant

PARENT = np.maximum(PARENTS, 0)  # For indexing: the pelvis is its own.
_ANCESTRY, _PARENT = Constant(torch.from_numpy(ANCESTRY)), Constant(torch.from_numpy(PARENT))


def joint_positions(pelvis: Tensor, R_world_bone: Tensor, offsets: Tensor) -> Tensor:
    """(..., 24, 3) joints, from (..., 3), (..., 22, 3, 3) and offsets that broadcast to (..., 24, 3).

    For gradients, on any device. `joints_of` gives the same many times quicker on a CPU.
    """
    bones = rotate(R_world_bone[..., _PARENT.on(pelvis.device), :, :], offsets)
    return pelvis[..., None, :] + (bones.mT.contiguous() @ _ANCESTRY.on(pelvis.device).T).mT


@inner
def place_joints(joints: Array, pelvis: Array, R_world_bone: Array, offsets: Array) -> None:
    """Fill in one frame's (24, 3) joints."""
    put(joints[0], vector(pelvis))
    for joint in range(1, JOINTS):
        parent = PARENT[joint]
        put(joints[joint], add(vector(joints[parent]), times(matrix(R_world_bone[parent]), vector(offsets[joint]))))


@kernel
def joints_of(pelvis: Array, R_world_bone: Array, offsets: Array) -> Array:
    """(T, 24, 3)."""
    joints = np.empty((len(pelvis), JOINTS, 3), np.float32)
    for t in range(len(joints)):
        place_joints(joints[t], pelvis[t], R_world_bone[t], offsets)
    return joints


@kernel
def to_local(R_world_bone: Array) -> Array:
    """Each of (T, 22) rotations relative to its parent. The pelvis keeps its rotation in the world."""
    local = np.empty(R_world_bone.shape, np.float32)
    for t in range(len(local)):
        world = R_world_bone[t]
        put_matrix(local[t, 0], matrix(world[0]))
        for bone in range(1, BONES):
            put_matrix(local[t, bone], product(transposed(matrix(world[PARENT[bone]])), matrix(world[bone])))
    return local


@kernel
def to_world(R_parent_bone: Array) -> Array:
    """The inverse of `to_local`."""
    world = np.empty(R_parent_bone.shape, np.float32)
    for t in range(len(world)):
        local = R_parent_bone[t]
        put_matrix(world[t, 0], matrix(local[0]))
        for bone in range(1, BONES):
            put_matrix(world[t, bone], product(matrix(world[t, PARENT[bone]]), matrix(local[bone])))
    return world


@kernel
def rotvecs_between(R_world_bone: Array, other: Array) -> Array:
    """(T, 22, 3): the rotation vector by which each joint turns from the one pose to the other."""
    before, after = to_local(R_world_bone), to_local(other)
    turns = np.empty((len(before), BONES, 3), np.float32)
    for t in range(len(turns)):
        for bone in range(BONES):
            put(turns[t, bone], rotvec_of(product(transposed(matrix(before[t, bone])), matrix(after[t, bone]))))
    return turns


@kernel
def rotated_by(R_world_bone: Array, turns: Array) -> Array:
    """The inverse of `rotvecs_between`."""
    local = to_local(R_world_bone)
    for t in range(len(local)):
        for bone in range(BONES):
            put_matrix(local[t, bone], product(matrix(local[t, bone]), exp_map(vector(turns[t, bone]))))
    return to_world(local)
