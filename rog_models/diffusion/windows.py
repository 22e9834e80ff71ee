"""Sampling a long segment window by window. Each window is shown the first key frames that it shares with the last."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor

from rog_models.diffusion.conditions import KNOWN_FRAMES, Conditions
from rog_models.diffusion.tuning import SAMPLING

# From a window's conditions, its number, and the (N, 297) features that it starts with, to all its (T, 297) features.
WindowSampler = Callable[[Conditions, int, Tensor], Tensor]


def windows_of(frames: int, longest: int) -> list[tuple[int, int]]:
    """The [start, stop) of the fewest windows of about equal length that cover so many key frames."""
    overlap = KNOWN_FRAMES + SAMPLING.window_blend
    count = max(math.ceil((frames - overlap) / (longest - overlap)), 1)
    starts = (index * (frames - overlap) // count for index in range(count + 1))
    return [(start, stop + overlap) for start, stop in pairwise(starts)]


def sampled_in_windows(sample: WindowSampler, conditions: Conditions, longest: int, known: Tensor) -> Tensor:
    """(T, 297) features for a batch of one, which starts with the `known` ones. Time and memory grow as T."""
    frames = conditions.plan.shape[1]
    features = torch.empty(frames, known.shape[1])
    fading_in = torch.linspace(0, 1, SAMPLING.window_blend + 2)[1:-1, None]
    for number, (start, stop) in enumerate(windows_of(frames, longest)):
        known = features[start : start + KNOWN_FRAMES] if number else known
        made = sample(conditions.window(start, stop, len(known)), number, known)
        made[: len(known)] = known
        if number:
            blended = slice(KNOWN_FRAMES, KNOWN_FRAMES + len(fading_in))
            made[blended] = features[start:][blended].lerp(made[blended], fading_in)
        features[start:stop] = made
    return features
