"""How people stand, bend and reach when their hands work at a given place, as the mean of captured frames."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from rog_models.body.kinematics import joints_of, to_world
from rog_models.body.skeleton import ANKLES, BONES, KNEES, TOE_HEIGHT, TOES, body_height
from rog_models.geometry.rotations import exp

# Where a palm is, from the point between the ankles, as shares of the body's height.
HEIGHTS, REACHES = torch.linspace(0.0, 1.2, 25), torch.linspace(0.0, 0.4, 9)
SHAPE = 2, len(HEIGHTS), len(REACHES), BONES, 3
SQUATTING = 4.5  # For that posture, the logarithm of the weight of a frame grows by this for each radian of the knees.
LOW = 0.3, 0.48  # Between these heights, squatting fades out.
SPREAD = 0.05, 0.06  # Of the frames that count for a place, in the same shares.
OVER_ANKLES = 0.025  # A standing person's floor pose is so far ahead of their ankles, as a share of their height.


@dataclass(frozen=True, eq=False)
class Postures:
    angles: Tensor  # (2, heights, reaches, 22, 3): the joints' rotation vectors, as usual and then squatting

    @classmethod
    def fitted(cls, places: Tensor, angles: Tensor) -> "Postures":
        """From N frames: the (N, 2) height and reach of a palm, and the body's (N, 22, 3) angles from its heading."""
        apart = (torch.cartesian_prod(HEIGHTS, REACHES)[:, None] - places) / torch.tensor(SPREAD)
        nearness, knees = -apart.square().sum(-1) / 2, angles[:, KNEES, 1].amin(-1)
        weights = torch.stack([nearness, nearness + SQUATTING * knees]).softmax(-1)
        return cls((weights @ angles.flatten(1)).view(SHAPE))

    def at(self, heights: Tensor, reaches: Tensor, squat: Tensor | float = 0.0) -> Tensor:
        """(N, 22, 3) for (N,) places, in shares of the body's height. `squat` is from 0 to 1."""
        places = torch.stack([reaches / REACHES[-1], heights / HEIGHTS[-1]], -1).float() * 2 - 1
        found = grid_sample(self._image, places[None, None], padding_mode="border", align_corners=True)
        usual, squatting = found[0, :, 0].T.reshape(-1, 2, BONES, 3).unbind(1)
        share = squat * ((LOW[1] - heights.float()) / (LOW[1] - LOW[0])).clamp(0, 1)
        return usual.lerp(squatting, share[:, None, None])

    def bodies(self, palms: Tensor, offsets: Tensor, squat: float) -> tuple[Tensor, Tensor]:
        """The (N, 24, 3) joints and the bones' rotations of a person at the origin, for (N, 3) palms in metres."""
        height = body_height(offsets.numpy())
        R_bone = to_world(exp(self.at(palms[:, 2] / height, palms[:, 0] / height + OVER_ANKLES, squat)))
        joints = joints_of(torch.zeros(len(palms), 3), R_bone, offsets)
        feet = joints[:, ANKLES].mean(1)
        feet[:, 0] += OVER_ANKLES * height
        feet[:, 2] = joints[:, TOES, 2].mean(1) - TOE_HEIGHT
        return joints - feet[:, None], R_bone

    @cached_property
    def _image(self) -> Tensor:
        return self.angles.permute(0, 3, 4, 1, 2).flatten(0, 2)[None].contiguous()
