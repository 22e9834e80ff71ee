"""Rotations as (..., 3, 3) matrices, and floor poses as (..., 3) tensors of x, y and yaw."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from rog_models.timeline import steps

_CROSS = torch.linalg.cross(torch.eye(3)[:, None], torch.eye(3)[None]).mT.reshape(3, 9)


def rotate(R: Tensor, vectors: Tensor) -> Tensor:
    return (R * vectors[..., None, :]).sum(-1)


def exp(rotvec: Tensor) -> Tensor:
    """The rotation about `rotvec` by its length."""
    return exp_and_jacobian(rotvec)[0]


def exp_and_jacobian(rotvec: Tensor) -> tuple[Tensor, Tensor]:
    """exp(r), and the J for which exp(r + d) = exp(J d) exp(r) to first order."""
    square = rotvec.square().sum(-1)[..., None, None]
    angle = square.clamp_min(1e-4).sqrt()
    K = (rotvec @ _CROSS.to(rotvec)).unflatten(-1, (3, 3))
    eye = torch.eye(3, dtype=rotvec.dtype, device=rotvec.device)
    KK = rotvec[..., None] * rotvec[..., None, :] - square * eye
    a = angle.sin() / angle
    b = 2 * ((angle / 2).sin() / angle).square()
    return eye + a * K + b * KK, eye + b * K + (1 - a) / angle.square() * KK


def log(R: Tensor) -> Tensor:
    """The rotation vector of R, for angles short of a half turn."""
    sine = R.flatten(-2) @ _CROSS.to(R).T / 2
    length = sine.norm(dim=-1, keepdim=True).clamp_min(1e-9)
    cosine = (R.diagonal(dim1=-2, dim2=-1).sum(-1, keepdim=True) - 1) / 2
    return sine * torch.atan2(length, cosine) / length


def to_6d(R: Tensor) -> Tensor:
    """The first two rows."""
    return R[..., :2, :].flatten(-2)


def from_6d(rows: Tensor) -> Tensor:
    """The rotation whose first two rows are nearest to these, by Gram-Schmidt."""
    x = normalize(rows[..., :3], dim=-1)
    y = normalize(rows[..., 3:] - (x * rows[..., 3:]).sum(-1, keepdim=True) * x, dim=-1)
    return torch.stack([x, y, torch.linalg.cross(x, y)], -2)


def about_z(yaw: Tensor) -> Tensor:
    cos, sin, zero = yaw.cos(), yaw.sin(), torch.zeros_like(yaw)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], -1).unflatten(-1, (3, 3))


def yaw_of(R: Tensor) -> Tensor:
    """The twist about Z: R is `about_z(yaw)` times a tilt about a level axis."""
    return torch.atan2(R[..., 1, 0] - R[..., 0, 1], R[..., 0, 0] + R[..., 1, 1])


def wrapped(angle: Tensor) -> Tensor:
    return (angle + math.pi) % math.tau - math.pi


def unwrapped(angles: Tensor) -> Tensor:
    """Angles over time, without jumps of a full turn."""
    return angles[:1] + wrapped(steps(angles)).cumsum(0)


def turned(xy: Tensor, yaw: Tensor) -> Tensor:
    return rotate(about_z(yaw)[..., :2, :2], xy)


def composed(outer: Tensor, inner: Tensor) -> Tensor:
    """The floor pose `inner`, given in the frame `outer`, in the frame that `outer` is given in."""
    xy = outer[..., :2] + turned(inner[..., :2], outer[..., 2])
    return torch.cat([xy, outer[..., 2:] + inner[..., 2:]], -1)


def inverted(pose: Tensor) -> Tensor:
    return torch.cat([turned(-pose[..., :2], -pose[..., 2]), -pose[..., 2:]], -1)


def on_floor(xy: Tensor) -> Tensor:
    """(..., 2) as (..., 3), with zero last."""
    return pad(xy, (0, 1))
