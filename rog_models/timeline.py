"""Signals over frames. Time is always the first axis."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor


def smoothed(signal: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of `sigma` frames."""
    return torch.from_numpy(ndimage.gaussian_filter1d(signal.numpy(), sigma, axis=0, mode="nearest", truncate=3))


def widened(signal: Tensor, frames: int) -> Tensor:
    """The largest value within `frames` on either side."""
    return torch.from_numpy(ndimage.maximum_filter1d(signal.numpy(), 2 * frames + 1, axis=0, mode="nearest"))


def sampled(signal: Tensor, at: Tensor) -> Tensor:
    """The signal at fractional frames, on a Catmull-Rom spline."""
    left = at.floor()
    s = (at - left).to(signal.dtype).view(-1, *[1] * (signal.ndim - 1))
    a, b, c, d = (signal[(left.long() + shift).clamp(0, len(signal) - 1)] for shift in (-1, 0, 1, 2))
    return b + 0.5 * s * (c - a + s * (2 * a - 5 * b + 4 * c - d + s * (3 * (b - c) + d - a)))


def steps(signal: Tensor) -> Tensor:
    """Each frame less the one before it; zero for the first."""
    return signal.diff(dim=0, prepend=signal[:1])


def ease(s: Tensor) -> Tensor:
    """From 0 at s <= 0 to 1 at s >= 1, with no jump in speed."""
    s = s.clamp(0, 1)
    return s * s * (3 - 2 * s)


def runs(mask: Tensor, shortest: int = 1, bridge: int = 0) -> list[tuple[int, int]]:
    """The [start, stop) of each stretch of True, after gaps of up to `bridge` frames are filled."""
    edges = np.flatnonzero(np.diff(mask.numpy(), prepend=False, append=False)).reshape(-1, 2).tolist()
    joined: list[tuple[int, int]] = []
    for start, stop in edges:
        if joined and start - joined[-1][1] <= bridge:
            start = joined.pop()[0]
        joined.append((start, stop))
    return [(start, stop) for start, stop in joined if stop - start >= shortest]


def tidied(masks: Tensor, shortest: int, bridge: int) -> Tensor:
    """(T, N) masks without their short gaps and short stretches."""
    tidy = torch.zeros_like(masks)
    for column in range(masks.shape[1]):
        for start, stop in runs(masks[:, column], shortest, bridge):
            tidy[start:stop, column] = True
    return tidy
