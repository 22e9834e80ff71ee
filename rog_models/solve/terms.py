"""What the body solver can be asked for. A weight is one over the error that costs one unit."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, PARENTS, WRISTS
from rog_models.geometry.rotations import log
from rog_models.motion import Motion
from rog_models.solve.ik import Rows


def _thrice(bones: list[int]) -> Tensor:
    return torch.tensor(bones).repeat_interleave(3)


@dataclass(frozen=True)
class Reach:
    """Joints at places."""

    joints: list[int]
    places: Tensor  # (T, N, 3)
    weight: Tensor  # (T, N)

    def __call__(self, motion: Motion) -> Rows:
        points = motion.joints[:, self.joints]
        return Rows.moving(
            _thrice([max(PARENTS[joint], 0) for joint in self.joints]),
            points.repeat_interleave(3, 1),
            torch.eye(3).repeat(len(self.joints), 1),
            (self.places - points).flatten(1),
            self.weight.repeat_interleave(3, 1),
        )


@dataclass(frozen=True)
class Soles:
    """Both feet at rotations."""

    R_world_foot: Tensor  # (T, 2, 3, 3)
    weight: Tensor  # (T, 2)

    def __call__(self, motion: Motion) -> Rows:
        error = log(self.R_world_foot @ motion.R_world_bone[:, ANKLES].mT).flatten(1)
        return Rows.turning(_thrice(ANKLES), torch.eye(3).repeat(2, 1), error, self.weight.repeat_interleave(3, 1))


@dataclass(frozen=True)
class Palms:
    """Both palms facing a surface, free to spin on it."""

    normals: Tensor  # (T, 2, 3) of the surface
    weight: Tensor  # (T, 2)

    def __call__(self, motion: Motion) -> Rows:
        R = motion.R_world_bone[:, WRISTS]
        axes, back_of_hand = R.mT[..., :2, :], R[..., 2]
        error = (axes * torch.linalg.cross(back_of_hand, self.normals)[..., None, :]).sum(-1)
        bones = torch.tensor(WRISTS).repeat_interleave(2)
        return Rows.turning(bones, axes.flatten(1, 2), error.flatten(1), self.weight.repeat_interleave(2, 1))
