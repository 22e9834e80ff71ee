"""The surroundings of the person and the object."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion

SUPPORT_DEPTH = 0.05  # Metres that an object may be sunk into a support, and still count as on it and not under it.


class Support(NamedTuple):
    """A level rectangle that an object can rest on, such as a table's top."""

    pose: Tensor  # (3,): the floor pose of its centre
    size: Tensor  # (2,) metres, along its own X and Y
    height: float


@dataclass(frozen=True)
class World:
    """A level floor at z = 0, and the supports above it. It is in the frame of the motion that it is used with."""

    supports: tuple[Support, ...] = ()

    def support_height(self, points: Tensor) -> Tensor:
        """(T,): the height of what lies under each of (T, 3) points."""
        heights = torch.zeros(len(points))
        for pose, size, height in self.supports:
            over = (composed(inverted(pose), pad(points[:, :2], (0, 1)))[:, :2].abs() <= size / 2).all(-1)
            heights = heights.maximum(height * (over & (points[:, 2] > height - SUPPORT_DEPTH)))
        return heights

    def object_height(self, motion: Motion, shape: Shape) -> Tensor:
        """(T,): metres from whatever lies under the object up to the object's lowest point."""
        lowest = motion.anchor[:, 2] + shape.underside(motion.R_world_object)
        return lowest - self.support_height(motion.anchor) if self.supports else lowest


EMPTY_FLOOR = World()
