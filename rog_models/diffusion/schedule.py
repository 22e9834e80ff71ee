"""The cosine noise schedule: x_t = signal[t] x_0 + noise[t] e, for t from 0 to 999."""

import math

import torch
from torch import Tensor

from rog_models.runtime import Constant

STEPS = 1000

_curve = ((torch.arange(STEPS + 1, dtype=torch.float64) / STEPS + 0.008) / 1.008 * math.pi / 2).cos().square()
_KEPT = (_curve[1:] / _curve[:-1]).clamp_min(0.001).cumprod(0)
_KEPT_SHARES = _KEPT.tolist()
SIGNAL, NOISE = _KEPT.sqrt().float(), (1 - _KEPT).sqrt().float()
_SHARES, _RATIOS = Constant(torch.stack([SIGNAL, NOISE])), Constant(NOISE / SIGNAL)


def noised(clean: Tensor, step: Tensor, noise: Tensor) -> Tensor:
    """q(x_t | x_0), for (B,) steps."""
    signal, spread = _SHARES.on(clean.device)[:, step].view(2, -1, *[1] * (clean.ndim - 1))
    return signal * clean + spread * noise


def step_at(ratio: Tensor) -> Tensor:
    """The step at which the noise is `ratio` times the signal."""
    return torch.searchsorted(_RATIOS.on(ratio.device), ratio).clamp_max(STEPS - 1)


def denoised(noisy: Tensor, clean: Tensor, step: int, to_step: int, noise: Tensor | None = None) -> Tensor:
    """x at an earlier step, given an estimate of x_0: DDPM's posterior with fresh `noise`, DDIM without."""
    now, then = _KEPT_SHARES[step], _KEPT_SHARES[to_step]
    fresh = 0.0 if noise is None else (1 - then) / (1 - now) * (1 - now / then)
    carried = math.sqrt((1 - then - fresh) / (1 - now))
    earlier = carried * noisy + (math.sqrt(then) - carried * math.sqrt(now)) * clean
    return earlier if noise is None else earlier + math.sqrt(fresh) * noise
