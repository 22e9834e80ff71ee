"""Keeping the body out of the object and the floor.

The legs, trunk and head stay outside the object's convex hull: its distance has no pockets, so a knee is never
caught on both sides of a table top. The arms, which must reach into it, stay outside the surface itself.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from rog_models.body.capsules import capsules
from rog_models.geometry.rotations import rotate
from rog_models.geometry.shape import HULL_NORMALS, Shape
from rog_models.motion import Motion
from rog_models.quality import heights
from rog_models.solve.ik import Rows

WEIGHT = 1 / 0.008
SKIN = 0.01  # The gap to leave.
FREE_HAND_GAP = 0.045  # More for a hand that holds nothing, so that it does not seem to brush the object.


@dataclass(frozen=True)
class Spheres:
    """Spheres along some of the body's capsules."""

    bone: Tensor  # (N,)
    centre: Tensor  # (N, 3) in the bone's frame
    radius: Tensor  # (N,)

    @classmethod
    def along(cls, offsets: Tensor, *parts: str) -> "Spheres":
        table = _sphere_table(tuple(offsets.flatten().tolist()), parts)
        return cls(table[:, 0].long(), table[:, 1:4], table[:, 4])

    def placed(self, motion: Motion) -> Tensor:
        """(T, N, 3)."""
        return motion.joints[:, self.bone] + rotate(motion.R_world_bone[:, self.bone], self.centre)


@lru_cache(maxsize=16)
def _sphere_table(offsets: tuple[float, ...], parts: tuple[str, ...]) -> Tensor:
    rows = []
    for capsule in capsules(np.reshape(offsets, (-1, 3))):
        if capsule.name.removeprefix("left_").removeprefix("right_") in parts:
            count = 2 + int(np.linalg.norm(capsule.end - capsule.start) / (2.2 * capsule.radius + 0.02))
            rows += [[capsule.bone, *at, capsule.radius] for at in np.linspace(capsule.start, capsule.end, count)]
    return torch.tensor(rows, dtype=torch.float32)


def hull_gaps(motion: Motion, shape: Shape, points: Tensor) -> tuple[Tensor, Tensor]:
    """(T, N, K): how far each point is outside each face of the hull; and (T, K, 3), the faces' normals."""
    normals = HULL_NORMALS @ motion.R_world_object.mT
    grounded = heights(motion, shape) < 0.12
    closed = grounded[:, None] & (normals[..., 2] < -0.8)  # There is no way out through the floor.
    reach = shape.hull + closed * 10.0 + (normals * motion.anchor[:, None]).sum(-1)
    return torch.baddbmm(-reach[:, None], points, normals.mT), normals


def way_out(motion: Motion, shape: Shape, points: Tensor, radius: Tensor | float) -> Tensor:
    """(T, N, 3): the level move, from the object towards the person, that takes each sphere out of the hull."""
    gaps, normals = hull_gaps(motion, shape, points)
    depths = torch.as_tensor(radius)[..., None] + SKIN - gaps
    progress = (normals * motion.away[:, None]).sum(-1).clamp_min(1e-3)[:, None]
    return (depths / progress).amin(-1).clamp(0, 0.5)[..., None] * motion.away[:, None]


@dataclass(frozen=True)
class OutsideHull:
    shape: Shape
    spheres: Spheres

    def __call__(self, motion: Motion) -> Rows:
        points = self.spheres.placed(motion)
        gaps, normals = hull_gaps(motion, self.shape, points)
        gap, face = gaps.max(-1)
        outward = normals.gather(1, face[..., None].expand(-1, -1, 3))
        return _push(self.spheres.bone, points, outward, self.spheres.radius + SKIN - gap)


@dataclass(frozen=True)
class OutsideSurface:
    shape: Shape
    spheres: Spheres
    gap: Tensor  # (T, N): the gap to leave round each sphere

    def __call__(self, motion: Motion) -> Rows:
        points = self.spheres.placed(motion)
        distance, outward = self.shape.field(motion.in_object(points))
        depth = self.spheres.radius + self.gap - distance
        return _push(self.spheres.bone, points, outward @ motion.R_world_object.mT, depth)


@dataclass(frozen=True)
class AboveFloor:
    spheres: Spheres

    def __call__(self, motion: Motion) -> Rows:
        points = self.spheres.placed(motion)
        up = torch.tensor([0.0, 0.0, 1.0]).expand_as(points)
        return _push(self.spheres.bone, points, up, self.spheres.radius - points[..., 2], deepest=2)


def _push(bone: Tensor, points: Tensor, outward: Tensor, depth: Tensor, deepest: int = 5) -> Rows:
    """Errors for the few deepest spheres of each frame."""
    depth, which = depth.topk(deepest)
    pick = which[..., None].expand(-1, -1, 3)
    weight = WEIGHT * (1 + depth / 0.015).clamp(0, 1)  # A sphere that has only just come out is held there.
    return Rows.moving(bone[which], points.gather(1, pick), outward.gather(1, pick), depth.clamp(0, 0.1), weight)
