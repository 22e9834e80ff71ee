"""The person's and the object's paths, as (N, 3) floor poses without times."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.geometry.paths import SPACING, arc_length, evenly_spaced, rounded, smooth_path
from rog_models.geometry.rotations import unwrapped, wrapped
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.planning.tuning import PLANNING
from rog_models.signals import ease, runs, smoothed
from rog_models.skills import SHORT_MOVE


def heading_along(path: Tensor, backwards: bool) -> Tensor:
    """(N,): the yaw of a person who moves the object along (N, 2) points, from behind it or walking backwards."""
    if backwards:
        return heading_along(path.flip(0), False).flip(0)
    lag = round(PLANNING.trail / SPACING)
    before = path[0] - torch.arange(lag, 0, -1)[:, None] * SPACING * normalize(path[1] - path[0], dim=0)
    return _heading(path - torch.cat([before, path])[: len(path)])


def object_poses(path: Tensor, start_yaw: float, goal_yaw: float | None, backwards: bool) -> Tensor:
    """(N, 2) points with the yaw of the object's approach frame, which turns with the bends like a cart."""
    along = arc_length(path)
    if along[-1] < SHORT_MOVE:
        yaw = torch.full_like(along, start_yaw)
    else:
        heading = heading_along(path, backwards)
        yaw = start_yaw + heading - heading[0] - wrapped(start_yaw - heading[0]) * ease(along / PLANNING.aligning)
    poses = torch.cat([path, yaw[:, None]], -1)
    if goal_yaw is None:
        return poses
    left, stretch = wrapped(goal_yaw - yaw[-1]), along[-1].clamp_max(PLANNING.aligning)
    while_moving = left.clamp(-PLANNING.most_turn_moving, PLANNING.most_turn_moving) * stretch / PLANNING.aligning
    poses[:, 2] += while_moving * ease(1 - (along[-1] - along) / stretch.clamp_min(1e-6))
    on_the_spot = poses[-1].repeat(16, 1)
    on_the_spot[:, 2] += (left - while_moving) * torch.linspace(0, 1, 17)[1:]
    return torch.cat([poses, on_the_spot])


def walking_poses(start: Tensor, via: Tensor, yaw: float | None, shape: Shape) -> Tensor:
    """A walk from a floor pose through (K, 2) points, round the object, all in its approach frame.

    The person ends facing `yaw` if it is given, and otherwise the way that they came.
    """
    path = smooth_path(torch.cat([start[None, :2], via]))
    path = path if shape is NO_SHAPE else _led_round(path, shape.bounds[:, :2])
    along = arc_length(path)
    turn = wrapped((start[2] if yaw is None else yaw) - start[2])
    keeps_facing = yaw is not None and abs(turn) < PLANNING.most_turn_moving
    if along[-1] < (PLANNING.long_sidestep if keeps_facing else PLANNING.sidestep):
        return torch.cat([path, (start[2] + turn * torch.linspace(0, 1, len(path)))[:, None]], -1)
    heading = _heading(torch.gradient(path, dim=0)[0])
    turning_out = wrapped(start[2] - heading[0]) * (1 - ease(along / PLANNING.turning_out))
    turning_in = 0.0 if yaw is None else wrapped(yaw - heading[-1])
    heading = heading + turning_out + turning_in * ease(1 - (along[-1] - along) / PLANNING.turning_in)
    return torch.cat([path, (heading + start[2] - heading[0])[:, None]], -1)


def _led_round(path: Tensor, footprint: Tensor) -> Tensor:
    """(N, 2) points, with a detour in place of each stretch that comes too near to the object's (2, 2) bounds."""
    centre, half = footprint.mean(0), (footprint[1] - footprint[0]) / 2 + PLANNING.clearance
    nearness = ((path - centre) / half).norm(p=4, dim=-1)
    stretches = runs(((path - centre) / (half + PLANNING.detour)).norm(p=4, dim=-1) < 1)
    blocked = [(a, b) for a, b in stretches if nearness[a:b].min() < 0.98 * min(1, nearness[a], nearness[b - 1])]
    for first, stop in reversed(blocked):
        path = torch.cat([path[:first], _path_round(path[first], path[stop - 1], footprint), path[stop:]])
    return rounded(evenly_spaced(path)) if blocked else path


def _heading(directions: Tensor) -> Tensor:
    return smoothed(unwrapped(torch.atan2(directions[:, 1], directions[:, 0])), 2)


def _path_round(start: Tensor, stop: Tensor, footprint: Tensor) -> Tensor:
    """An elastic band between two points: smoothed and pushed out of the widened footprint, in turns."""
    centre, half = footprint.mean(0), (footprint[1] - footprint[0]) / 2 + PLANNING.clearance
    ends = (torch.stack([start, stop]) - centre) / half  # In these units, the footprint is the 4-norm's unit ball.
    angles = unwrapped(torch.atan2(ends[:, 1], ends[:, 0]))
    share = torch.linspace(0, 1, 24)
    angle = angles[0].lerp(angles[1], share)
    band = torch.stack([angle.cos(), angle.sin()], -1) * ends[0].norm().lerp(ends[1].norm(), share)[:, None]
    inside = 1 - ends.norm(p=4, dim=-1).clamp_max(1)  # Either end may be closer than the clearance.
    nearest = 1 - inside[0] * (1 - ease(3 * share)) - inside[1] * ease(3 * share - 2)
    for _ in range(40):
        band = smoothed(band, 1.5)
        band *= (nearest / band.norm(p=4, dim=-1).clamp_min(1e-6)).clamp_min(1)[:, None]
        band[[0, -1]] = ends
    return band * half + centre
