"""The motion generator G: MDM, a transformer encoder that predicts the clean motion from a noisy one."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from rog_models.config import ModelConfig
from rog_models.geometry.keypoints import OUTLINE_POINTS
from rog_models.networks.attention import PreNormLayer
from rog_models.networks.conditions import GUIDE_WIDTH, Conditions
from rog_models.networks.embedding import ConditionVector, Scaler, sinusoids
from rog_models.networks.frames import FULL_WIDTH, PAPER_WIDTH, Frames

_WAVES = 12


class Generator(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.patch, self.has_key_points = config.patch, config.key_points
        self.frame_width = FULL_WIDTH if config.additions else PAPER_WIDTH
        self.scaler = Scaler(self.frame_width)
        self.conditions = ConditionVector(config.width, config.key_points)
        self.read = nn.Linear(config.patch * self.frame_width, config.width)
        self.layers = nn.ModuleList(
            (PreNormLayer if config.additions else nn.TransformerEncoderLayer)(
                config.width,
                config.heads,
                config.feed_forward,
                config.dropout,
                activation="gelu",
                batch_first=True,
                norm_first=config.additions,
            )
            for _ in range(config.layers)
        )
        self.scene = _Scene(config) if config.additions else None
        self.write = nn.Linear(config.width, config.patch * self.frame_width)

    def forward(self, noisy: Tensor, step: Tensor, conditions: Conditions) -> Tensor:
        """(B, T, N) scaled frames at (B,) diffusion steps, to the clean ones. T is a multiple of the patch."""
        present = conditions.present
        summary = self.conditions(step, conditions)
        tokens = self.read(_patches(noisy * present[..., None], self.patch))
        real = pad(present[:, :: self.patch], (1, 0), value=True)
        if self.scene is None:
            tokens = torch.cat([summary[:, None], tokens], 1)
            tokens = tokens + sinusoids(torch.arange(tokens.shape[1], device=tokens.device), tokens.shape[2])
            for layer in self.layers:
                tokens = layer(tokens, src_key_padding_mask=~real)
        else:
            tokens = self.scene(tokens, summary, conditions, self.layers, real)
        return self.write(tokens[:, 1:]).float().view(noisy.shape)

    def packed(self, frames: Frames, key_points: Tensor) -> Tensor:
        """The numbers that are scaled. With our additions, key points count from where they rest."""
        if not self.has_key_points:
            frames = frames._replace(key_points=torch.zeros_like(frames.key_points))
        elif self.scene is not None:
            frames = frames._replace(key_points=frames.key_points - key_points[:, None])
        return frames.pack(self.frame_width)

    def unpacked(self, scaled: Tensor, key_points: Tensor) -> Frames:
        frames = Frames.unpack(self.scaler.inverse(scaled))
        return frames if self.scene is None else frames._replace(key_points=frames.key_points + key_points[:, None])


class _Scene(nn.Module):
    """Our additions, which make a small network learn quickly and hold for clips longer than it has seen.

    Every token is told the conditions at every layer, and mixes with its two neighbours. It knows its place
    as a share of the clip, and from the plan, but not as a count.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.patch, self.outline_scale, width = config.patch, 4 * config.key_points, config.width
        self.outline = nn.Linear(3 * OUTLINE_POINTS + 1, width)
        self.summary = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.reminders = nn.Linear(width, config.layers * width)
        self.place = nn.Linear(config.patch * (GUIDE_WIDTH + 2 * _WAVES + 2), width)
        self.neighbours = nn.Parameter(0.1 * torch.randn(config.layers, 2, width))
        self.norm = nn.LayerNorm(width)

    def forward(
        self, tokens: Tensor, summary: Tensor, conditions: Conditions, layers: nn.ModuleList, real: Tensor
    ) -> Tensor:
        free = 1 - conditions.guide[:, :1, 0]
        length = conditions.length[:, None]
        outline = torch.cat([self.outline_scale * conditions.outline.flatten(1), free * (length - 60) / 15], -1)
        summary = summary + self.outline(outline)

        frame = torch.arange(conditions.guide.shape[1], device=tokens.device)
        waves = (frame / length)[..., None] * math.pi * torch.arange(1, _WAVES + 1, device=tokens.device)
        waves = torch.cat([waves.sin(), waves.cos()], -1) * free[..., None]
        ends = torch.stack([frame.expand(len(length), -1), length - frame], -1).div(8).tanh()
        place = torch.cat([conditions.guide, waves, ends], -1) * conditions.present[..., None]
        tokens = torch.cat([summary[:, None], tokens + 2 * self.place(_patches(place, self.patch))], 1)

        reminders = self.reminders(self.summary(summary)).unflatten(-1, (len(layers), 1, -1)).unbind(1)
        tokens = tokens.to(self.norm.weight.dtype)
        for layer, reminder, (before, after) in zip(layers, reminders, self.neighbours, strict=True):
            around = pad(tokens * real[..., None], (0, 0, 1, 1))
            tokens = torch.addcmul(torch.addcmul(tokens + reminder, around[:, :-2], before), around[:, 2:], after)
            tokens = layer(tokens, real)
        return self.norm(tokens)


def _patches(frames: Tensor, patch: int) -> Tensor:
    return frames.unflatten(1, (-1, patch)).flatten(2)
