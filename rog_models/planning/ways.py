"""Ways over the floor, as (N, 3) floor poses without times: the person's to the object, and the object's."""

import math

import numpy as np
import torch
from scipy.interpolate import CubicHermiteSpline
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.geometry.rotations import unwrapped, wrapped
from rog_models.timeline import ease, smoothed, steps

SPACING = 0.04  # Metres between poses.
ROOM = 0.36  # Between the pelvis and the object's footprint, on the way round it.
SHORT_MOVE = 0.3  # A move of less is made without turning to face it.
TRAIL = 0.7  # How far the person trails the object, or leads it, through a bend.


def length(way: Tensor) -> Tensor:
    """(N,): metres gone."""
    return steps(way[:, :2]).norm(dim=-1).cumsum(0)


def curve(points: Tensor, least: int = 8) -> Tensor:
    """(N, 2): at least `least` evenly spaced points on a smooth line through (K, 2) points."""
    points = points[torch.cat([torch.tensor([True]), points.diff(dim=0).norm(dim=-1) > 1e-4])]
    if len(points) < 2:
        return points.expand(least, 2)
    legs = normalize(points.diff(dim=0), dim=-1)
    tangents = (torch.cat([legs[:1], legs]) + torch.cat([legs, legs[-1:]])) / 2
    gone = length(points).double().numpy()
    spline = CubicHermiteSpline(gone, points.numpy(), tangents.numpy())
    return _evenly(torch.from_numpy(spline(np.linspace(0, gone[-1], 2 + int(4 * gone[-1] / SPACING)))).float(), least)


def heading_along(line: Tensor, backwards: bool) -> Tensor:
    """(N,): which way a person faces who moves the object along a line, from behind it or leading it."""
    lag = round(TRAIL / SPACING)
    if backwards:
        return heading_along(line.flip(0), False).flip(0)
    before = line[0] - torch.arange(lag, 0, -1)[:, None] * SPACING * normalize(line[1] - line[0], dim=0)
    chords = line - torch.cat([before, line])[: len(line)]
    return smoothed(unwrapped(torch.atan2(chords[:, 1], chords[:, 0])), 2)


def object_way(line: Tensor, start_yaw: float, goal_yaw: float | None, backwards: bool) -> Tensor:
    """The line with the object's yaw. The person is at the object's -X, and both turn with the bends."""
    gone = length(line)
    if gone[-1] < SHORT_MOVE:
        yaw = torch.full_like(gone, start_yaw)
    else:
        heading = heading_along(line, backwards)
        askew = wrapped(start_yaw - heading[0])
        yaw = start_yaw + heading - heading[0] - askew * ease(gone / 1.0)
    way = torch.cat([line, yaw[:, None]], -1)
    if goal_yaw is None:
        return way
    left = wrapped(goal_yaw - yaw[-1])
    on_the_way = left.clamp(-0.4, 0.4) * gone[-1].clamp_max(1)
    way[:, 2] += on_the_way * ease(1 - (gone[-1] - gone) / gone[-1].clamp(1e-6, 1))
    return torch.cat([way, _turn_on_spot(way[-1], left - on_the_way)])


def person_way(start: Tensor, stand: Tensor, footprint: Tensor) -> Tensor:
    """From a floor pose to the one at the object's -X side, round its (2, 2) footprint; all in its frame."""
    line = _evenly(_round_object(start[:2], stand[:2], footprint))
    gone = length(line)
    if gone[-1] < 0.55:  # A shuffle.
        share = torch.linspace(0, 1, len(line))
        return torch.cat([line, (start[2] + wrapped(stand[2] - start[2]) * share)[:, None]], -1)
    ahead = torch.gradient(line, dim=0)[0]
    heading = smoothed(unwrapped(torch.atan2(ahead[:, 1], ahead[:, 0])), 2)
    first, last = wrapped(start[2] - heading[0]), wrapped(stand[2] - heading[-1])
    heading = heading + first * (1 - ease(gone / 0.45)) + last * ease(1 - (gone[-1] - gone) / 0.5)
    return torch.cat([line, (heading + start[2] - heading[0])[:, None]], -1)


def _round_object(start: Tensor, stop: Tensor, footprint: Tensor) -> Tensor:
    """A band laid round the footprint and pulled tight."""
    centre, half = footprint.mean(0), (footprint[1] - footprint[0]) / 2 + ROOM
    ends = (torch.stack([start, stop]) - centre) / half
    angles = unwrapped(torch.atan2(ends[:, 1], ends[:, 0]))
    share = torch.linspace(0, 1, 24)
    angle = angles[0].lerp(angles[1], share)
    band = torch.stack([angle.cos(), angle.sin()], -1) * ends[0].norm().lerp(ends[1].norm(), share)[:, None]
    inside = 1 - ends.norm(p=4, dim=-1).clamp_max(1)  # Either end may be closer than ROOM.
    nearest = 1 - inside[0] * (1 - ease(3 * share)) - inside[1] * ease(3 * share - 2)
    for _ in range(40):
        band = smoothed(band, 1.5)
        band *= (nearest / band.norm(p=4, dim=-1).clamp_min(1e-6)).clamp_min(1)[:, None]
        band[[0, -1]] = ends
    return band * half + centre


def _evenly(line: Tensor, least: int = 8) -> Tensor:
    gone = length(line).numpy()
    wanted = np.linspace(0, gone[-1], max(math.ceil(gone[-1] / SPACING) + 1, least))
    return torch.from_numpy(np.stack([np.interp(wanted, gone, axis) for axis in line.T.numpy()], -1)).float()


def _turn_on_spot(pose: Tensor, angle: Tensor) -> Tensor:
    poses = pose.repeat(16, 1)
    poses[:, 2] += angle * torch.linspace(0, 1, 17)[1:]
    return poses
