"""The parts that both networks share: scaling, sinusoids, and one vector for the step and the conditions."""

import math

import torch
from torch import Tensor, nn

from rog_models.body.skeleton import JOINTS
from rog_models.diffusion.conditions import TEXT_WIDTH, Conditions
from rog_models.geometry.keypoints import KEY_POINTS


class Scaler(nn.Module):
    """To zero mean and unit standard deviation, as measured on the training data."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, values: Tensor, least_std: Tensor | float) -> None:
        self.mean.copy_(values.mean(0))
        self.spread.copy_(values.std(0, correction=0).clamp_min(least_std))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.spread

    def inverse(self, scaled: Tensor) -> Tensor:
        return scaled * self.spread + self.mean


def sinusoids(positions: Tensor, width: int) -> Tensor:
    rates = torch.exp(torch.arange(width // 2, device=positions.device) * (-2 * math.log(10_000) / width))
    angles = positions[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], -1)


class ConditionVector(nn.Module):
    """The sum of the diffusion step, the text, the skeleton Q and the key points P, each projected."""

    def __init__(self, width: int, key_points: bool = True) -> None:
        super().__init__()
        self.object_mask = float(key_points)
        self.step = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.text_scaler, self.text = Scaler(TEXT_WIDTH), nn.Linear(TEXT_WIDTH, width)
        self.body_scaler, self.body = Scaler(3 * JOINTS), nn.Linear(3 * JOINTS, width)
        self.object_scaler, self.object = Scaler(3 * KEY_POINTS), nn.Linear(3 * KEY_POINTS, width)

    def fit(self, conditions: Conditions) -> None:
        # CLIP puts "push" close to "pull"; the scaling pulls them apart.
        self.text_scaler.fit(conditions.text, conditions.text.std(0, correction=0).mean() + 1e-3)
        self.body_scaler.fit(conditions.rest_joints.flatten(1), 0.08)
        self.object_scaler.fit(conditions.key_points.flatten(1), 0.15)

    def forward(self, step: Tensor, conditions: Conditions) -> Tensor:
        return (
            self.step(sinusoids(step, self.text.out_features))
            + self.text(self.text_scaler(conditions.text) * conditions.text_mask[:, None])
            + self.body(self.body_scaler(conditions.rest_joints.flatten(1)))
            + self.object(self.object_scaler(conditions.key_points.flatten(1)) * self.object_mask)
        )
