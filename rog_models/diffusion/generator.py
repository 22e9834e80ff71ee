"""The motion generator G: MDM, a transformer encoder that predicts the clean motion from a noisy one."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from rog_models.attention import PreNormLayer
from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import PLAN_FEATURES, Conditions
from rog_models.diffusion.embedding import ConditionVector, Scaler, sinusoids
from rog_models.diffusion.features import FULL_WIDTH, PAPER_WIDTH, Features
from rog_models.geometry.keypoints import OUTLINE_POINTS

_WAVES = 12  # Sines and cosines of a frame's share of its clip.
_SHARING = 5  # So many of the plan's features share one projection. Each later one has its own.


class Generator(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, self.patch, takes_plans = config, config.patch, bool(config.plan_features)
        self.frame_width = FULL_WIDTH if config.track_frame else PAPER_WIDTH
        self.scaler = Scaler(self.frame_width)
        self.conditions = ConditionVector(config.width, config.key_points)
        self.read = nn.Linear(config.patch * self.frame_width, config.width)
        self.layers = nn.ModuleList(
            (PreNormLayer if takes_plans else nn.TransformerEncoderLayer)(
                config.width,
                config.heads,
                config.feed_forward,
                config.dropout,
                activation="gelu",
                batch_first=True,
                norm_first=takes_plans,
            )
            for _ in range(config.layers)
        )
        self.scene = _PlanConditioning(config) if takes_plans else None
        self.write = nn.Linear(config.width, config.patch * self.frame_width)

    def forward(self, noisy: Tensor, step: Tensor, conditions: Conditions) -> Tensor:
        """(B, T, N) scaled features at (B,) diffusion steps, to the clean ones. T is a multiple of the patch."""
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

    def grown(self, config: ModelConfig) -> "Generator":
        """A copy that takes more of the plan's features, and as yet ignores them."""
        grown = Generator(config)
        zeros = {name: torch.zeros_like(tensor) for name, tensor in grown.state_dict().items()}
        grown.load_state_dict(zeros | self.state_dict())
        return grown

    def packed(self, features: Features, key_points: Tensor) -> Tensor:
        """(B, T, N) features before scaling. In the track frame, key points count from where they rest."""
        if not self.config.key_points:
            features = features._replace(key_points=torch.zeros_like(features.key_points))
        elif self.config.track_frame:
            features = features._replace(key_points=features.key_points - key_points[:, None])
        return features.pack(self.frame_width)

    def unpacked(self, scaled: Tensor, key_points: Tensor) -> Features:
        """The inverse of `packed` and the scaling."""
        features = Features.unpack(self.scaler.inverse(scaled))
        if self.config.track_frame:
            features = features._replace(key_points=features.key_points + key_points[:, None])
        return features


class _PlanConditioning(nn.Module):
    """Runs the layers with a plan, in a way that a small network learns quickly and that holds for longer clips.

    Before each layer, every token gets the conditions again (`reminders`) and mixes with its two neighbours. Its
    position (`place`) comes from the plan, or as a share of the clip, and never as a count.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.patch, self.outline_scale, width = config.patch, 4 * config.key_points, config.width
        self.plan_features, later = config.plan_features[:_SHARING], config.plan_features[_SHARING:]
        plan_width = sum(PLAN_FEATURES[name].width for name in self.plan_features)
        self.outline = nn.Linear(3 * OUTLINE_POINTS + 1, width)
        self.summary = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.reminders = nn.Linear(width, config.layers * width)
        self.place = nn.Linear(config.patch * (plan_width + 2 * _WAVES + 2), width)
        self.neighbours = nn.Parameter(0.1 * torch.randn(config.layers, 2, width))
        self.norm = nn.LayerNorm(width)
        self.later = nn.ModuleDict(
            {name: nn.Linear(self.patch * PLAN_FEATURES[name].width, width, False) for name in later}
        )

    def forward(
        self, tokens: Tensor, summary: Tensor, conditions: Conditions, layers: nn.ModuleList, real: Tensor
    ) -> Tensor:
        free = 1 - conditions.plan_feature("planned")[:, 0]
        length = conditions.length[:, None]
        outline = torch.cat([self.outline_scale * conditions.outline.flatten(1), free * (length - 60) / 15], -1)
        summary = summary + self.outline(outline)

        frame = torch.arange(conditions.plan.shape[1], device=tokens.device)
        waves = (frame / length)[..., None] * math.pi * torch.arange(1, _WAVES + 1, device=tokens.device)
        waves = torch.cat([waves.sin(), waves.cos()], -1) * free[..., None]
        ends = torch.stack([frame.expand(len(length), -1), length - frame], -1).div(8).tanh()
        place = (
            torch.cat([*map(conditions.plan_feature, self.plan_features), waves, ends], -1)
            * conditions.present[..., None]
        )
        for name, projection in self.later.items():
            tokens = tokens + projection(_patches(conditions.plan_feature(name), self.patch))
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
