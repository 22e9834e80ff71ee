"""Rotations as (..., 3, 3) matrices, and floor poses as (..., 3) tensors of x, y and yaw."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from rog_models.geometry.vectors import (
    add,
    along,
    cross,
    dot,
    exp_map,
    matrix,
    put,
    put_matrix,
    rotation_z,
    rotvec_of,
    scaled,
    times,
    unit,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.kernels import kernel


def rotate(R: Tensor, vectors: Tensor) -> Tensor:
    return (R * vectors[..., None, :]).sum(-1)


def exp(rotvec: Tensor) -> Tensor:
    """The rotation about `rotvec` by its length."""
    return _exp(rotvec.reshape(-1, 3)).view(*rotvec.shape, 3)


def log(R: Tensor) -> Tensor:
    """The rotation vector of R, for angles short of a half turn."""
    return _log(R.reshape(-1, 3, 3)).view(R.shape[:-1])


def to_6d(R: Tensor) -> Tensor:
    """The first two rows."""
    return R[..., :2, :].flatten(-2)


def from_6d(rows: Tensor) -> Tensor:
    """The rotation whose first two rows are nearest to these, by Gram-Schmidt."""
    x = normalize(rows[..., :3], dim=-1)
    y = normalize(rows[..., 3:] - (x * rows[..., 3:]).sum(-1, keepdim=True) * x, dim=-1)
    return torch.stack([x, y, torch.linalg.cross(x, y)], -2)


def orthonormalized(rows: Tensor) -> Tensor:
    """`from_6d` of (..., 2, 3) or (..., 3, 3) rows, compiled: many times quicker on a CPU, but with no gradient."""
    return _orthonormalized(rows.reshape(-1, *rows.shape[-2:])).view(*rows.shape[:-2], 3, 3)


def about_z(yaw: Tensor) -> Tensor:
    return _about_z(yaw.flatten()).view(*yaw.shape, 3, 3)


def yaw_of(R: Tensor) -> Tensor:
    """The twist about Z: R is `about_z(yaw)` times a tilt about a level axis."""
    return torch.atan2(R[..., 1, 0] - R[..., 0, 1], R[..., 0, 0] + R[..., 1, 1])


@inner
def wrapped(angle: Array) -> Array:
    return (angle + math.pi) % math.tau - math.pi


def unwrapped(angles: Tensor) -> Tensor:
    """Angles over time, without jumps of a full turn."""
    return _unwrapped(angles.reshape(len(angles), -1)).view(angles.shape)


def turned(xy: Tensor, yaw: Tensor) -> Tensor:
    """(..., 2) vectors, rotated about Z."""
    return rotate(about_z(yaw)[..., :2, :2], xy)


def composed(outer: Tensor, inner: Tensor) -> Tensor:
    """T_a_c, for floor poses T_a_b and T_b_c."""
    outer, inner = torch.broadcast_tensors(outer, inner)
    return _composed(outer.reshape(-1, 3), inner.reshape(-1, 3)).view(outer.shape)


def inverted(pose: Tensor) -> Tensor:
    """T_b_a, for floor poses T_a_b."""
    return _inverted(pose.reshape(-1, 3)).view(pose.shape)


def quaternions(R: Tensor) -> Tensor:
    """(T, ..., 4) in xyzw order, each on the same side as in the frame before, so that they can be interpolated."""
    return _quaternions(R.reshape(R.shape[0], -1, 3, 3)).view(*R.shape[:-2], 4)


def on_floor(xy: Tensor) -> Tensor:
    """(..., 2) as (..., 3), with zero last."""
    return pad(xy, (0, 1))


@kernel
def _exp(rotvecs: Array) -> Array:
    R = np.empty((len(rotvecs), 3, 3), np.float32)
    for index in range(len(R)):
        put_matrix(R[index], exp_map(vector(rotvecs[index])))
    return R


@kernel
def _log(R: Array) -> Array:
    rotvecs = np.empty((len(R), 3), np.float32)
    for index in range(len(R)):
        put(rotvecs[index], rotvec_of(matrix(R[index])))
    return rotvecs


@kernel
def _orthonormalized(rows: Array) -> Array:
    R = np.empty((len(rows), 3, 3), np.float32)
    for index in range(len(R)):
        x, second = unit(vector(rows[index, 0])), vector(rows[index, 1])
        y = unit(along(second, x, -dot(x, second)))
        put_matrix(R[index], (x, y, cross(x, y)))
    return R


@kernel
def _about_z(yaws: Array) -> Array:
    R = np.empty((len(yaws), 3, 3), np.float32)
    for index in range(len(R)):
        put_matrix(R[index], rotation_z(np.float64(yaws[index])))
    return R


@kernel
def _unwrapped(angles: Array) -> Array:
    smooth = np.empty(angles.shape, np.float32)
    for column in range(angles.shape[1]):
        last = np.float64(angles[0, column])
        for t in range(len(angles)):
            last += wrapped(angles[t, column] - last)
            smooth[t, column] = last
    return smooth


@kernel
def _composed(outer: Array, inner: Array) -> Array:
    poses = np.empty(outer.shape, np.float32)
    for index in range(len(poses)):
        frame = vector(outer[index])
        put(poses[index], add(frame, times(rotation_z(frame[2]), vector(inner[index]))))
    return poses


@kernel
def _inverted(poses: Array) -> Array:
    inverses = np.empty(poses.shape, np.float32)
    for index in range(len(poses)):
        back = scaled(vector(poses[index]), -1.0)
        put(inverses[index], times(rotation_z(back[2]), back))
    return inverses


@kernel
def _quaternions(rotations: Array) -> Array:
    q = np.empty((len(rotations), rotations.shape[1], 4), np.float32)
    for t in range(len(q)):
        for index in range(q.shape[1]):
            (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix(rotations[t, index])
            # Each of these is the quaternion times one of its own parts. The largest part gives the most digits.
            if xx + yy + zz >= max(xx, yy, zz):
                v, w = (zy - yz, xz - zx, yx - xy), 1 + xx + yy + zz
            elif xx >= max(yy, zz):
                v, w = (1 + xx - yy - zz, xy + yx, xz + zx), zy - yz
            elif yy >= zz:
                v, w = (xy + yx, 1 - xx + yy - zz, yz + zy), xz - zx
            else:
                v, w = (xz + zx, yz + zy, 1 - xx - yy + zz), yx - xy
            flipped = t > 0 and dot(v, vector(q[t - 1, index])) + w * q[t - 1, index, 3] < 0
            scale = (-1 if flipped else 1) / math.sqrt(dot(v, v) + w * w)
            put(q[t, index], scaled(v, scale))
            q[t, index, 3] = w * scale
    return q
