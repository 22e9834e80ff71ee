"""The person's path to the object and the object's path to its goal, as (N, 3) floor poses without times."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.geometry.paths import SPACING, arc_length, evenly_spaced
from rog_models.geometry.rotations import unwrapped, wrapped
from rog_models.planning.tuning import PLANNING
from rog_models.signals import ease, smoothed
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


def approach_poses(start: Tensor, stop: Tensor, footprint: Tensor) -> Tensor:
    """The person's walk between two floor poses, round the object's (2, 2) bounds; all in its approach frame."""
    path = evenly_spaced(_path_round(start[:2], stop[:2], footprint))
    along = arc_length(path)
    if along[-1] < PLANNING.shuffle:
        share = torch.linspace(0, 1, len(path))
        return torch.cat([path, (start[2] + wrapped(stop[2] - start[2]) * share)[:, None]], -1)
    heading = _heading(torch.gradient(path, dim=0)[0])
    turning_out = wrapped(start[2] - heading[0]) * (1 - ease(along / PLANNING.turning_out))
    turning_in = wrapped(stop[2] - heading[-1]) * ease(1 - (along[-1] - along) / PLANNING.turning_in)
    heading = heading + turning_out + turning_in
    return torch.cat([path, (heading + start[2] - heading[0])[:, None]], -1)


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
