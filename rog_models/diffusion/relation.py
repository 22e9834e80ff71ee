"""The relation model R: a video transformer over the IDF, which gives back a more plausible IDF."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from rog_models.attention import attended
from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.embedding import ConditionVector, sinusoids

GRID, PATCH = 4, 6  # The 24 x 24 field is read as 4 x 4 patches of 6 x 6.
_MEAN, _STD = 1.0, 0.4  # Metres, of the distances in a field.


def scaled_field(metres: Tensor) -> Tensor:
    return (metres - _MEAN) / _STD


def field_in_metres(scaled: Tensor) -> Tensor:
    return scaled * _STD + _MEAN


class RelationModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.relation_width
        self.by_centroid = config.relation_field == "centroid"
        self.grid, self.patch = (GRID, PATCH) if config.relation_kind == "vdt" else (1, GRID * PATCH)
        self.residual = config.relation_residual
        self.conditions = ConditionVector(width)
        self.read = nn.Linear(self.patch**2 * (3 if self.residual else 1), width)
        self.places = nn.Parameter(0.2 * torch.randn(self.grid**2, width))
        self.blocks = nn.ModuleList(
            _Block(width, config.relation_heads, self.grid > 1) for _ in range(config.relation_blocks)
        )
        self.modulation = _zeroed(nn.Linear(width, 2 * width))
        self.write = _zeroed(nn.Linear(width, self.patch**2))

    def points(self, key_points: Tensor) -> Tensor:
        """The (..., 24, 3) points that this model's fields measure to."""
        return key_points.mean(-2, keepdim=True).expand_as(key_points) if self.by_centroid else key_points

    def forward(self, field: Tensor, step: Tensor, conditions: Conditions) -> Tensor:
        """(B, T, 24, 24) scaled fields at (B,) diffusion steps, to clean ones."""
        (batch, frames), grid, patch = field.shape[:2], self.grid, self.patch
        patches = field.reshape(batch, frames, grid, patch, grid, patch).transpose(3, 4).flatten(4).flatten(2, 3)
        present = conditions.present
        if self.residual:
            change = 8 * patches.diff(dim=1) * present[:, 1:, None, None]
            still = torch.zeros_like(patches[:, :1])
            patches = torch.cat([patches, torch.cat([still, change], 1), torch.cat([change, still], 1)], -1)
        tokens = self.read(patches) + self.places
        tokens = tokens + sinusoids(torch.arange(frames, device=field.device), tokens.shape[-1])[:, None]
        summary = nn.functional.silu(self.conditions(step, conditions))[:, None, None]
        for block in self.blocks:
            tokens = block(tokens, summary, present)
        patches = self.write(_modulated(tokens, *self.modulation(summary).chunk(2, -1))).float()
        clean = patches.view(batch, frames, grid, grid, patch, patch).transpose(3, 4).reshape(field.shape)
        return field + 0.2 * clean if self.residual else clean


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor, present: Tensor | None = None) -> Tensor:
        """Among the N of (B, M, N, width) tokens; `present` is (B, N)."""
        present = None if present is None else present[:, None].expand(tokens.shape[:3]).flatten(0, 1)
        return self.merge(attended(self.project(tokens).flatten(0, 1), self.heads, present).view(tokens.shape))


class _Block(nn.Module):
    """Attention over time, then over the grid, then an MLP; the last two under adaLN-Zero."""

    def __init__(self, width: int, heads: int, spatial: bool) -> None:
        super().__init__()
        self.temporal_norm = nn.LayerNorm(width)
        self.temporal, self.after_temporal = _Attention(width, heads), _zeroed(nn.Linear(width, width))
        self.spatial = _Attention(width, heads) if spatial else None
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.modulation = _zeroed(nn.Linear(width, 6 * width))

    def forward(self, tokens: Tensor, summary: Tensor, present: Tensor) -> Tensor:
        shift, scale, gate, mlp_shift, mlp_scale, mlp_gate = self.modulation(summary).chunk(6, -1)
        over_time = self.temporal(self.temporal_norm(tokens).transpose(1, 2), present).transpose(1, 2)
        tokens = tokens + self.after_temporal(over_time)
        if self.spatial is not None:
            tokens = tokens + gate * self.spatial(_modulated(tokens, shift, scale))
        return tokens + mlp_gate * self.mlp(_modulated(tokens, mlp_shift, mlp_scale))


def _modulated(tokens: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, layer_norm(tokens, tokens.shape[-1:]), 1 + scale)


def _zeroed(linear: nn.Linear) -> nn.Linear:
    nn.init.zeros_(linear.weight)
    nn.init.zeros_(linear.bias)
    return linear
