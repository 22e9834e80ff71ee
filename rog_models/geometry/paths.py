"""Paths over the floor: (N, 2) points or (N, 3) floor poses, in metres and without times."""

import math

import numpy as np
import torch
from scipy.interpolate import CubicHermiteSpline
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.signals import differences, smoothed

SPACING = 0.04  # Metres between the points of a resampled path, at most.
DENSE = 0.25  # Points that are usually nearer to each other than this are a planner's path, and not waypoints.
ROUNDING = 3.0  # The blur of such a path, in points of `SPACING`, which hides the cells of the planner's grid.
LONG_LEG, CORNER = 3.0, 1.0  # A longer leg between waypoints is straight, but for so many metres at either end.


def arc_length(path: Tensor) -> Tensor:
    """(N,): metres along the path to each point."""
    return differences(path[:, :2]).norm(dim=-1).cumsum(0)


def is_dense(points: Tensor) -> bool:
    """Whether (K, 2) points are a planner's path, and not waypoints."""
    return len(points) > 8 and bool(points.diff(dim=0).norm(dim=-1).median() < DENSE)


def smooth_path(points: Tensor, least: int = 8) -> Tensor:
    """At least `least` evenly spaced points on a cubic spline through (K, 2) points, or along a dense path."""
    points = points[torch.cat([torch.tensor([True]), points.diff(dim=0).norm(dim=-1) > 1e-4])]
    if len(points) < 2:
        return points.expand(least, 2)
    legs = points.diff(dim=0)
    lengths = legs.norm(dim=-1, keepdim=True)
    if is_dense(points):
        return evenly_spaced(rounded(evenly_spaced(points)), least)
    if (is_long := lengths > LONG_LEG).any():
        inward = CORNER * legs / lengths
        rows = torch.stack([points[:-1], points[:-1] + inward, points[1:] - inward], 1)
        points = torch.cat([rows[torch.cat([torch.ones_like(is_long), is_long, is_long], 1)], points[-1:]])
    directions = normalize(points.diff(dim=0), dim=-1)
    tangents = (torch.cat([directions[:1], directions]) + torch.cat([directions, directions[-1:]])) / 2
    along = arc_length(points).double().numpy()
    spline = CubicHermiteSpline(along, points.numpy(), tangents.numpy())
    dense = spline(np.linspace(0, along[-1], 2 + int(4 * along[-1] / SPACING)))
    return evenly_spaced(torch.from_numpy(dense).float(), least)


def rounded(path: Tensor) -> Tensor:
    """Evenly spaced points, blurred along the path. Its ends stay where they are."""
    reach = math.ceil(3 * ROUNDING)
    padded = np.pad(path.numpy(), ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return smoothed(torch.from_numpy(padded), ROUNDING)[reach:-reach]


def evenly_spaced(path: Tensor, least: int = 8) -> Tensor:
    """The path resampled at equal distances, with at least `least` points."""
    along = arc_length(path).numpy()
    return resampled(path, along, np.linspace(0, along[-1], max(math.ceil(along[-1] / SPACING) + 1, least)))


def resampled(path: Tensor, known: np.ndarray, wanted: np.ndarray) -> Tensor:
    """The path, whose points lie at `known` distances or times, interpolated linearly at the `wanted` ones."""
    return torch.from_numpy(np.stack([np.interp(wanted, known, axis) for axis in path.T.numpy()], -1)).float()
