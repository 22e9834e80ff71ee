"""Paths over the floor: (N, 2) points or (N, 3) floor poses, in metres and without times."""

import math

import numpy as np
import torch
from scipy.interpolate import CubicHermiteSpline
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.signals import differences

SPACING = 0.04  # Metres between the points of a resampled path, at most.


def arc_length(path: Tensor) -> Tensor:
    """(N,): metres along the path to each point."""
    return differences(path[:, :2]).norm(dim=-1).cumsum(0)


def smooth_path(points: Tensor, least: int = 8) -> Tensor:
    """At least `least` evenly spaced points on a cubic spline through (K, 2) points."""
    points = points[torch.cat([torch.tensor([True]), points.diff(dim=0).norm(dim=-1) > 1e-4])]
    if len(points) < 2:
        return points.expand(least, 2)
    directions = normalize(points.diff(dim=0), dim=-1)
    tangents = (torch.cat([directions[:1], directions]) + torch.cat([directions, directions[-1:]])) / 2
    along = arc_length(points).double().numpy()
    spline = CubicHermiteSpline(along, points.numpy(), tangents.numpy())
    dense = spline(np.linspace(0, along[-1], 2 + int(4 * along[-1] / SPACING)))
    return evenly_spaced(torch.from_numpy(dense).float(), least)


def evenly_spaced(path: Tensor, least: int = 8) -> Tensor:
    """The path resampled at equal distances, with at least `least` points."""
    along = arc_length(path).numpy()
    return resampled(path, along, np.linspace(0, along[-1], max(math.ceil(along[-1] / SPACING) + 1, least)))


def resampled(path: Tensor, known: np.ndarray, wanted: np.ndarray) -> Tensor:
    """The path, whose points lie at `known` distances or times, interpolated linearly at the `wanted` ones."""
    return torch.from_numpy(np.stack([np.interp(wanted, known, axis) for axis in path.T.numpy()], -1)).float()
