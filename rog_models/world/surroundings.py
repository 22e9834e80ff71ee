"""The world as one request sees it: without the object that is handled, and from the scene frame."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.geometry.voxels import SILL, Cells, layers_between
from rog_models.motion import Motion
from rog_models.signals import runs
from rog_models.world.floor_plan import joined, rooms
from rog_models.world.part import Part

SUPPORT_DEPTH = 0.05  # Metres that an object may be sunk into a support, and still count as on it and not under it.


class Support(NamedTuple):
    """A level rectangle that an object can rest on, such as a table's top."""

    pose: Tensor  # (3,): the floor pose of its centre
    size: Tensor  # (2,) metres, along its own X and Y
    height: float

    @classmethod
    def under(cls, anchor: Tensor) -> "Support":
        """Just enough of one for an object that rests with its anchor at a point."""
        return cls(pad(anchor[:2], (0, 1)), torch.full((2,), 0.004), anchor[2].item())


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The supports are in the frame of the motion that this is used with. Parts and their cells are in the world."""

    supports: tuple[Support, ...] = ()
    parts: tuple[Part, ...] = ()
    T_world_scene: Tensor = field(default_factory=lambda: torch.zeros(3))
    _plans: dict[tuple[tuple[Part, ...], int], Cells] = field(default_factory=dict, repr=False)  # Copies share them.

    def bearing(self, motion: Motion) -> "Surroundings":
        """With a support wherever the motion's object keeps quite still above the floor, with no hand on it."""
        is_left = (motion.touching.amax(-1) < 0.5) & (motion.anchor[:, 2] > SILL)
        rests = [motion.anchor[start:stop] for start, stop in runs(is_left) if stop - start > 2]
        found = (Support.under(rest[0]) for rest in rests if (rest - rest[0]).abs().max() < 1e-3)
        return replace(self, supports=(*self.supports, *found)) if rests else self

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

    def in_world(self, poses: Tensor) -> NDArray[np.float64]:
        """Floor poses of the scene frame."""
        return composed(self.T_world_scene, poses).double().numpy()

    def in_scene(self, poses: NDArray[np.floating]) -> Tensor:
        """Floor poses of the world."""
        return composed(inverted(self.T_world_scene), torch.from_numpy(np.array(poses, np.float32)))

    def floor_plan(self, top: float) -> Cells:
        """Of all that is lower than `top` metres."""
        if (key := (self.parts, layers_between(0, top))) not in self._plans:
            self._plans[key] = joined([plan for part in self.parts if (plan := part.floor_plan(top))])
        return self._plans[key]

    def voxels(self, points: NDArray[np.floating], margin: float) -> Cells:
        """Those within a margin of the box round (N, 2) points of the world."""
        empty = Cells.over(points.min(axis=0) - margin, points.max(axis=0) + margin, np.int64)
        return empty.overlaid([part.voxels for part in self.parts], np.bitwise_or)

    def nearest_names(self, point: NDArray[np.floating], top: float, slack: float = 0.03) -> list[str]:
        """The parts lower than `top` that are nearest to an (x, y) of the world, within a slack in metres."""
        found = [(rooms(plan, point).item(), part.name) for part in self.parts if (plan := part.floor_plan(top))]
        return [name for room, name in sorted(found)[:3] if room <= min(found)[0] + slack]


EMPTY_FLOOR = Surroundings()
