"""The paper's measures of a whole set of motions, from the evaluator's embeddings, by T2M's protocol."""

import numpy as np
import torch
from torch import Tensor

POOL = 32
PAIRS = 300
FEWEST = {"top-1": POOL, "top-2": POOL, "top-3": POOL, "FID": 300, "diversity": PAIRS}  # Clips that each needs.


def set_measures(motions: Tensor, texts: Tensor, real: Tensor | None, rng: np.random.Generator) -> dict[str, float]:
    """Those that there are enough clips for. Row i of `texts` is the caption of row i of `motions`."""
    measured: dict[str, float] = {}
    if len(motions) >= POOL:
        measured |= {f"top-{top}": share for top, share in enumerate(r_precision(motions, texts, rng), start=1)}
    if len(motions) >= FEWEST["FID"] and real is not None:
        measured["FID"] = frechet_distance(motions, real)
    if len(motions) >= PAIRS:
        measured["diversity"] = diversity(motions, rng)
    return measured


def r_precision(motions: Tensor, texts: Tensor, rng: np.random.Generator) -> list[float]:
    """How often a caption finds its own motion among the nearest 1, 2 and 3 of a pool of 32.

    Clips with one caption compete in a pool, so real motion too scores under 1.
    """
    pools = torch.from_numpy(rng.permutation(len(motions))[: len(motions) // POOL * POOL]).view(-1, POOL)
    distances = torch.cdist(texts[pools], motions[pools])
    own = distances.diagonal(dim1=1, dim2=2)[..., None]
    nearer, tied = (distances < own).sum(-1), (distances == own).sum(-1)
    return [((top - nearer) / tied).clamp(0, 1).mean().item() for top in (1, 2, 3)]


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """|m1 - m2|^2 + tr(C1 + C2 - 2 (C1 C2)^(1/2)). The root's trace comes from singular values, at any rank."""
    a, b = ((rows - rows.mean(0)).double() / (len(rows) - 1) ** 0.5 for rows in (first, second))
    spread = a.square().sum() + b.square().sum() - 2 * torch.linalg.matrix_norm(a @ b.T, "nuc")
    return ((first.mean(0) - second.mean(0)).square().sum() + spread).item()


def diversity(motions: Tensor, rng: np.random.Generator) -> float:
    """The mean distance within 300 random pairs."""
    first, second = (motions[rng.choice(len(motions), PAIRS, replace=False)] for _ in range(2))
    return (first - second).norm(dim=-1).mean().item()
