"""Filters and intervals for signals over frames. Time is always the first axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rog_models.geometry.vectors import clamped
from rog_models.jit import Array, inner
from rog_models.kernels import kernel


def smoothed(signal: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of `sigma` frames. The signal keeps its first and last values beyond its ends."""
    return _smoothed(_columns(signal), float(sigma)).view(signal.shape)


def dilated(signal: Tensor, frames: int) -> Tensor:
    """The largest value within `frames` on either side."""
    return _dilated(_columns(signal), frames).view(signal.shape)


def interpolated(signal: Tensor, at: Tensor) -> Tensor:
    """The signal at fractional frames, on a Catmull-Rom spline."""
    return _interpolated(_columns(signal), at).view(-1, *signal.shape[1:])


def differences(signal: Tensor) -> Tensor:
    """Each frame less the one before it; zero for the first."""
    return signal.diff(dim=0, prepend=signal[:1])


@inner
def eased(s: float) -> float:
    """From 0 at s <= 0 to 1 at s >= 1, with no jump in speed."""
    s = clamped(s, 0.0, 1.0)
    return s * s * (3 - 2 * s)


def ease(s: Tensor) -> Tensor:
    """Each number, `eased`."""
    return _ease(s.flatten()).view(s.shape)


def runs(mask: Tensor, shortest: int = 1, bridge: int = 0) -> list[tuple[int, int]]:
    """The [start, stop) of each stretch of True, after gaps of up to `bridge` frames are filled."""
    return [(start, stop) for start, stop in _runs(mask, bridge).tolist() if stop - start >= shortest]


def debounced(masks: Tensor, shortest: int, bridge: int) -> Tensor:
    """(T, N) masks without their short gaps and short stretches."""
    tidy = np.zeros(masks.shape, bool)
    for column, mask in enumerate(masks.unbind(1)):
        for start, stop in runs(mask, shortest, bridge):
            tidy[start:stop, column] = True
    return torch.from_numpy(tidy)


def _columns(signal: Tensor) -> Array:
    return np.ascontiguousarray(signal.numpy()).reshape(signal.shape[0], -1)


@inner
def _nearest(frame: int, frames: int) -> int:
    return min(max(frame, 0), frames - 1)


@kernel
def _smoothed(signal: Array, sigma: float) -> Array:
    (frames, width), radius = signal.shape, int(3 * sigma + 0.5)
    padded, sums, total = np.empty((frames + 2 * radius) * width, np.float32), np.zeros(frames * width), 0.0
    for t in range(frames + 2 * radius):
        source, target = signal[_nearest(t - radius, frames)], padded[t * width :]
        for column in range(width):
            target[column] = source[column]
    for shift in range(-radius, radius + 1):
        weight, shifted = math.exp(-0.5 * shift * shift / (sigma * sigma)), padded[(radius + shift) * width :]
        total += weight
        for index in range(len(sums)):
            sums[index] += weight * shifted[index]
    for index in range(len(sums)):
        padded[index] = sums[index] / total
    return padded[: len(sums)]


@kernel
def _dilated(signal: Array, frames: int) -> Array:
    wide = np.empty(signal.shape, np.float32)
    for t in range(len(signal)):
        for column in range(signal.shape[1]):
            most = signal[t, column]
            for near in range(max(t - frames, 0), min(t + frames + 1, len(signal))):
                most = max(most, signal[near, column])
            wide[t, column] = most
    return wide


@kernel
def _interpolated(signal: Array, at: Array) -> Array:
    values = np.empty((len(at), signal.shape[1]), np.float32)
    for t in range(len(at)):
        left, frames = math.floor(at[t]), len(signal)
        a, b = signal[_nearest(left - 1, frames)], signal[_nearest(left, frames)]
        c, d = signal[_nearest(left + 1, frames)], signal[_nearest(left + 2, frames)]
        s = at[t] - left
        early, middle, late = s * (s - 1) * (1 - s) / 2, s * (1 + s * (4 - 3 * s)) / 2, s * s * (s - 1) / 2
        for i in range(len(b)):
            values[t, i] = b[i] + early * (a[i] - b[i]) + middle * (c[i] - b[i]) + late * (d[i] - b[i])
    return values


@kernel
def _ease(s: Array) -> Array:
    values = np.empty(len(s), np.float32)
    for index in range(len(s)):
        values[index] = eased(np.float64(s[index]))
    return values


@kernel
def _runs(mask: Array, bridge: int) -> Array:
    found, count = np.empty((len(mask), 2), np.int64), 0
    for t in range(len(mask)):
        if mask[t]:
            if count == 0 or t - found[count - 1, 1] > bridge:
                found[count, 0] = t
                count += 1
            found[count - 1, 1] = t + 1
    return found[:count]


def looked_up(x: Any, table: Sequence[tuple[float, float]]) -> Any:
    """For a number or an array, the values on straight lines through a table's (x, y) rows, and level beyond them."""
    xs, ys = np.transpose(table)
    return np.interp(x, xs, ys)
