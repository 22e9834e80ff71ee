"""What the caller says of the scene, checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, FPS, checked_offsets, default_offsets
from rog_models.errors import SceneError
from rog_models.geometry.rotations import inverted, turned
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.planning.ways import length

FloorPose = Sequence[float]  # (x, y) or (x, y, yaw)

FARTHEST_GOAL = 6.0  # Metres from the object's start.
LONGEST_WAY = 15.0  # Through the waypoints.
MOST_WAYPOINTS = 32
PERSON_RANGE = 0.2, 1.5  # Metres from the object's footprint.
WORLD_RANGE = 1000.0  # Metres from the origin, beyond which float32 loses a tenth of a millimetre.


@dataclass(frozen=True)
class Scene:
    """Floor poses are relative to `origin`, the object's start, so that precision is the same anywhere."""

    offsets: Tensor
    origin: Tensor  # (3,)
    person: Tensor | None  # (3,)
    before: Motion | None  # The frame to go on from.
    points: Tensor | None  # (K, 2): the start, the waypoints and the goal
    goal_yaw: float | None
    frames: int | None
    both_hands: bool

    @classmethod
    def of(
        cls,
        shape: Shape,
        *,
        object_at: FloorPose | None = None,
        person_at: FloorPose | None = None,
        via: Sequence[FloorPose] | None = None,
        goal: FloorPose | None = None,
        height: float | None = None,
        rest_offsets: ArrayLike | None = None,
        duration: float | None = None,
        before: Motion | None = None,
        both_hands: bool = False,
    ) -> "Scene":
        person = None
        if before is None:
            offsets = _body(height, rest_offsets)
            origin = _pose("object_at", (0, 0) if object_at is None else object_at).nan_to_num()
            if person_at is not None:
                person = _person(_seen_from(origin, _pose("person_at", person_at)), shape)
        else:
            given = {"object_at": object_at, "person_at": person_at, "height": height, "rest_offsets": rest_offsets}
            if names := [name for name, value in given.items() if value is not None]:
                raise SceneError(f"A continuation takes its start and body from the last clip; leave out {names[0]}.")
            offsets, origin = before.offsets, before.object[0]
            before = before.moved(inverted(origin))
            person = before.person[0]
        points, goal_yaw = _way(origin, () if via is None else via, goal)
        return cls(offsets, origin, person, before, points, goal_yaw, _frames(duration), both_hands)


def footprint_gap(point: Tensor, shape: Shape) -> float:
    """Metres from an (x, y) to the convex outline of the object on the floor; zero inside."""
    outline = shape.extremes[:, :2].numpy()
    hull = ConvexHull(outline, qhull_options="QJ")
    if (hull.equations @ [*point.tolist(), 1]).max() <= 0:
        return 0.0
    start, stop = outline[hull.simplices.T]
    edges, to_point = stop - start, point.numpy() - start
    share = ((edges * to_point).sum(-1) / (edges**2).sum(-1).clip(1e-12)).clip(0, 1)
    return float(np.linalg.norm(to_point - share[:, None] * edges, axis=-1).min())


def _body(height: float | None, rest_offsets: ArrayLike | None) -> Tensor:
    if rest_offsets is None:
        return torch.from_numpy(default_offsets(_number("height", DEFAULT_HEIGHT if height is None else height)))
    if height is not None:
        raise SceneError("Give height or rest_offsets, not both.")
    return torch.from_numpy(checked_offsets(rest_offsets))


def _number(name: str, value: float) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise SceneError(f"{name} must be a finite number; got {value!r:.60}.")
    return float(value)


def _pose(name: str, given: FloorPose) -> Tensor:
    """(3,), whose yaw is NaN if none was given."""
    if not isinstance(given, Sequence | np.ndarray) or len(given) not in (2, 3):
        raise SceneError(f"{name} must be (x, y) or (x, y, yaw); got {given!r:.60}.")
    x, y, *yaw = (_number(f"Each part of {name}", part) for part in given)
    if math.hypot(x, y) > WORLD_RANGE:
        raise SceneError(f"{name} is {math.hypot(x, y):.4g} m from the origin; the limit is {WORLD_RANGE:g} m.")
    return torch.tensor([x, y, math.remainder(yaw[0], math.tau) if yaw else math.nan])


def _seen_from(origin: Tensor, pose: Tensor) -> Tensor:
    offset = pose - origin  # First, so that nothing is lost far from zero.
    return torch.cat([turned(offset[:2], -origin[2]), offset[2:]])


def _person(pose: Tensor, shape: Shape) -> Tensor:
    gap, (nearest, farthest) = footprint_gap(pose[:2], shape), PERSON_RANGE
    if not nearest <= gap <= farthest + 1e-3:
        where = f"{gap:.2f} m from" if gap else "inside"
        raise SceneError(f"person_at is {where} the object's footprint; it must be {nearest} to {farthest} m from it.")
    return pose.nan_to_num(math.atan2(-pose[1], -pose[0]))  # Without a heading, the person faces the object.


def _way(origin: Tensor, via: Sequence[FloorPose], goal: FloorPose | None) -> tuple[Tensor | None, float | None]:
    if not isinstance(via, Sequence | np.ndarray) or len(via) > MOST_WAYPOINTS:
        raise SceneError(f"via must be a list of at most {MOST_WAYPOINTS} points (x, y).")
    poses = [_seen_from(origin, _pose("A waypoint", point)) for point in via]
    if any(not pose[2].isnan() for pose in poses):
        raise SceneError("A waypoint is (x, y) only: the object turns with the way. The goal may have a yaw.")
    if goal is not None:
        poses.append(_seen_from(origin, _pose("goal", goal)))
    if not poses:
        return None, None
    points = torch.stack([torch.zeros(3), *poses])[:, :2]
    if (distance := points[-1].norm()) > FARTHEST_GOAL + 1e-3:
        raise SceneError(f"The goal is {distance:.2f} m from the object; the limit is {FARTHEST_GOAL:g} m.")
    if (way := length(points)[-1]) > LONGEST_WAY:
        raise SceneError(f"The way through the waypoints is {way:.1f} m long; the limit is {LONGEST_WAY:g} m.")
    return points, None if poses[-1][2].isnan() else poses[-1][2].item()


def _frames(duration: float | None) -> int | None:
    if duration is None:
        return None
    return round(min(max(_number("duration", duration), 0), 1e6) * FPS) + 1  # Its range depends on the way.
