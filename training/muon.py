"""Muon, for any processor."""

import math
from typing import Any

import torch
from torch import Tensor

from rog_models.runtime import has_bfloat16


class Muon(torch.optim.Muon):
    """Torch's always orthogonalises in bfloat16, which takes 10 s a step of the starter on a CPU that only emulates it.

    There this takes the same step in float32.
    """

    def __init__(self, parameters: list[tuple[str, torch.nn.Parameter]]) -> None:
        super().__init__(parameters, weight_decay=0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw")

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        if has_bfloat16(group["params"][0].device):
            super().step()
            return
        for matrix in (each for each in group["params"] if each.grad is not None):
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - group["momentum"])
            update = _orthogonalised(matrix.grad.lerp(momentum, group["momentum"]), group)
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(update, alpha=0.2 * group["lr"] * math.sqrt(max(matrix.shape)))  # As large as AdamW's.


def _orthogonalised(matrix: Tensor, group: dict[str, Any]) -> Tensor:
    """With all singular values near 1, by Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T, group).T
    (a, b, c), matrix = group["ns_coefficients"], matrix / matrix.norm().clamp_min(group["eps"])
    for _ in range(group["ns_steps"]):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
