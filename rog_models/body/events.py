"""The moments of a clip that a game or a simulator acts on: grasps, releases and footfalls."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.fingers import SIDES
from rog_models.body.skeleton import ANKLES, HEEL, PALMS, TOE_HEIGHT, TOES

if TYPE_CHECKING:
    from rog_models.interaction import Interaction


Numbers = tuple[float, ...]


class Event(NamedTuple):
    """One grasp, release or footfall.

    A grasp's frame is the first in which the hand holds, and a release's the first in which it no longer does. Their
    pose is the palm's in that frame, in the frame of `object_vertices`. A footfall's position is the point of the floor
    under the middle of the sole, and its rotation the foot's, both in the world.
    """

    kind: Literal["grasp", "release", "footfall"]
    time: float  # Seconds from the start.
    frame: int
    side: str  # "left" or "right".
    position: Numbers  # x, y, z
    rotation: Numbers  # xyzw
    part: str = ""  # The object's name, if it is a part of a world.
    object_index: int | None = None  # Which of the clip's `by_object()` it is. A footfall has none.


class Landing(NamedTuple):
    """When a foot has landed: its heel or its toes are low and slow, away from where it stood."""

    height: float = 0.04  # Metres above the floor, at most.
    speed: float = 0.15  # Metres a second, at most.
    travel: float = 0.04  # Metres that the sole has come through the air, at least.


_LANDING = Landing()
_ORDER = ("release", "grasp", "footfall")  # Within one frame, so that a hand lets go before it takes something else.


def events_of(clip: "Interaction") -> tuple[Event, ...]:
    """See `Interaction.events`. None depends on a later frame, so a clip's first part has the first of its events."""
    R_world_joint = clip.world_rotations()
    found = [event for side in (0, 1) for event in _footfalls(clip, side, R_world_joint[:, ANKLES[side]])]
    for index, own in enumerate(clip.by_object()):
        found += [event for side in (0, 1) for event in _grips(own, index, side, R_world_joint[:, PALMS[side]])]
    return tuple(sorted(found, key=lambda event: (event.frame, _ORDER.index(event.kind), event.side)))


def _grips(clip: "Interaction", index: int, side: int, R_world_palm: NDArray[np.floating]) -> Iterator[Event]:
    holding = clip.contacts[:, side]
    for frame in np.flatnonzero(np.diff(holding, prepend=False)).tolist():
        R_object_world = Rotation.from_quat(clip.object_rotation[frame]).as_matrix().T
        position = R_object_world @ (clip.joint_positions[frame, PALMS[side]] - clip.object_position[frame])
        pose = _pose(position, R_object_world @ R_world_palm[frame])
        yield Event(
            "grasp" if holding[frame] else "release", frame / clip.fps, frame, SIDES[side], *pose, clip.part, index
        )


def _footfalls(clip: "Interaction", side: int, R_world_ankle: NDArray[np.floating]) -> Iterator[Event]:
    toes = clip.joint_positions[:, TOES[side]]
    ends = np.stack([toes, toes - HEEL * R_world_ankle[..., 0]], axis=1)
    speeds = np.linalg.norm(np.diff(ends, axis=0, prepend=ends[:1]), axis=-1) * clip.fps
    is_down = ((ends[..., 2] < TOE_HEIGHT + _LANDING.height) & (speeds < _LANDING.speed)).any(axis=1)
    is_down[0] = True  # The first frame has no speed.
    soles, standing = ends.mean(axis=1), np.flatnonzero(is_down).tolist()
    for lift, land in pairwise(standing):
        if land - lift > 1 and math.dist(soles[lift], soles[land]) >= _LANDING.travel:
            pose = _pose(np.append(soles[land, :2], 0), R_world_ankle[land])
            yield Event("footfall", land / clip.fps, land, SIDES[side], *pose)


def _pose(position: NDArray[np.floating], rotation: NDArray[np.floating]) -> tuple[Numbers, Numbers]:
    return tuple(position.tolist()), tuple(Rotation.from_matrix(rotation).as_quat(canonical=True).tolist())
