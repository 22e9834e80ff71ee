"""Where and when a person comes too near to other people's planned motion.

Bodies and objects are seen from above, as discs on the floor, so nobody passes under another's arm.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import FPS
from rog_models.errors import SceneError
from rog_models.interaction import Interaction

GAP = 0.2  # Metres between two people, by default.
WIDEST_GAP = 2.0
FARTHEST_START = 86_400  # Seconds, before or after.
_JOINT_RADIUS = 0.13  # Metres. Discs of this size round the joints cover the skin and the fingers.
_OBJECT_CELL, _MOST_CELLS = 0.2, 8  # An object's box is cut into cells of so many metres, at most so many a side.
_ON_THE_FLOOR = 0.1  # Metres, of an anchor.
_SAME_PLACE = 0.07  # Metres, of an anchor.
_STRIDE = 2  # Frames between checks. Two who brush past each other then seem under 1 cm further apart than they are.
_CHUNK = 256  # Pairs of frames whose discs are compared at once.
_SLACK = 0.1  # Metres by which two who start too near may come nearer still, as they part.
_TOUCHING = 0.15  # Metres. The discs are wider than the body, so only a deeper overlap means that two are in one place.

Floats = NDArray[np.floating]
Frames = NDArray[np.integer]


class Planned(NamedTuple):
    """What someone else does. They keep its last pose until their next one starts, and its first until their first."""

    name: str
    clip: Interaction
    start: float = 0.0  # Seconds after the first frame of the clip that is checked; negative if it has begun by then.


class Conflict(NamedTuple):
    """A time in which a clip is too near to someone, or to their object."""

    name: str
    start: float  # Seconds from the clip's start.
    end: float  # Infinite if it never ends.
    place: tuple[float, float]  # Where the other is when it starts.


@dataclass(frozen=True, eq=False)
class Discs:
    """N discs that cover a body or an object, in each of T frames. One that does not count has the radius -inf."""

    centres: Floats  # (T, N, 2)
    radii: Floats  # (T,)

    @classmethod
    def of_body(cls, clip: Interaction, gap: float = 0.0) -> "Discs":
        return cls(clip.joint_positions[..., :2], np.full(clip.frames, _JOINT_RADIUS + gap))

    @classmethod
    def of_object(cls, clip: Interaction, margins: Floats) -> "Discs":
        """Round cells of its bounding box, and wider by (T,) metres."""
        size = clip.object_size.astype(float)
        counts = np.ceil(size / _OBJECT_CELL).clip(1, (_MOST_CELLS, _MOST_CELLS, 1)).astype(int)
        cells = (np.indices(tuple(counts)).reshape(3, -1).T + 0.5) * size / counts + clip.object_vertices.min(axis=0)
        leaning = np.linalg.norm(Rotation.from_quat(clip.object_rotation).apply((0, 0, size[2] / 2))[:, :2], axis=1)
        return cls(clip.object_to_world(cells)[..., :2], math.hypot(*(size / counts)[:2]) / 2 + leaning + margins)

    @cached_property
    def circles(self) -> tuple[Floats, Floats]:
        """The (T, 2) middles and (T,) radii of one disc round all of them."""
        middles = self.centres.mean(axis=1)
        return middles, np.linalg.norm(self.centres - middles[:, None], axis=-1).max(axis=1) + self.radii

    @cached_property
    def first_alike(self) -> Frames:
        """(T,): for each frame, the first of the run of equal frames that it is in."""
        has_changed = (self.centres[1:] != self.centres[:-1]).any(axis=(1, 2)) | (self.radii[1:] != self.radii[:-1])
        return np.maximum.accumulate(np.arange(len(self.radii)) * np.r_[True, has_changed])

    def apart(self, frames: Frames, other: "Discs", theirs: Frames) -> Floats:
        """Metres between these discs and others, in pairs of frames. Exact if negative, else a lower bound."""
        (middles, reach), (their_middles, their_reach) = self.circles, other.circles
        gaps = np.linalg.norm(middles[frames] - their_middles[theirs], axis=1) - reach[frames] - their_reach[theirs]
        near = np.flatnonzero(gaps < 0)
        names = self.first_alike[frames[near]] * len(other.radii) + other.first_alike[theirs[near]]
        names, back = np.unique(names, return_inverse=True)
        exact = np.empty(len(names))
        for first in range(0, len(names), _CHUNK):
            a, b = np.divmod(names[first : first + _CHUNK], len(other.radii))
            squares = np.square(self.centres[a, :, None] - other.centres[b, None]).sum(axis=-1)
            exact[first : first + _CHUNK] = np.sqrt(squares.min(axis=(1, 2))) - self.radii[a] - other.radii[b]
        gaps[near] = exact[back]
        return gaps


class Mover(NamedTuple):
    """Someone's body or object during one of their clips. Times are frames after the checked clip's start."""

    name: str
    discs: Discs  # With the gap in their radii.
    start: int  # Of its clip.
    span: tuple[float, float]  # From when it counts, and until before when.
    object: Interaction | None = None  # The clip, if this is its object.

    def frames(self, times: Frames) -> Frames:
        return (times - self.start).clip(0, len(self.discs.radii) - 1)


class Clash(NamedTuple):
    """A conflict with one mover."""

    mover: Mover
    times: Frames
    is_endless: bool

    @property
    def conflict(self) -> Conflict:
        x, y = self.mover.discs.circles[0][self.mover.frames(self.times)[0]].tolist()
        end = math.inf if self.is_endless else int(self.times[-1]) / FPS
        return Conflict(self.mover.name, int(self.times[0]) / FPS, end, (x, y))


class Traffic:
    """Other people's planned motion, ready to check clips against. Everyone stays `gap` metres from everyone else."""

    def __init__(self, others: Sequence[Planned], gap: float = GAP) -> None:
        if not isinstance(gap, Real) or not 0 <= gap <= WIDEST_GAP:
            raise SceneError(f"gap must be 0 to {WIDEST_GAP:g} m; got {gap!r:.40}.")
        for other in others:
            if not isinstance(other, Planned) or not isinstance(other.clip, Interaction) or other.clip.fps != FPS:
                raise SceneError(f"others must be a list of Planned(name, clip, start), at {FPS} frames a second.")
            if not isinstance(other.start, Real) or not abs(other.start) <= FARTHEST_START:
                raise SceneError(f"{other.name!r:.80} starts at {other.start!r:.40} s; the limit is a day either way.")
        self.gap: float = gap
        self.movers: list[Mover] = list(_movers(others, gap))
        self.end: int = max((each.start + len(each.discs.radii) for each in self.movers), default=0)  # All stand then.

    def clashes(self, clip: Interaction, own: Sequence[Discs], delay: int = 0, stays: bool = True) -> Iterator[Clash]:
        """For a clip with its `own_discs`, begun so many frames late. If the person `stays`, also after its end."""
        times = np.arange(0, max(delay + clip.frames, self.end * stays) + _STRIDE, _STRIDE)
        for mover in self.movers:
            counted = times[slice(*np.searchsorted(times, mover.span))]
            if not len(counted) or _is_taken_over(mover.object, clip):
                continue
            frames = (counted - delay).clip(0, clip.frames - 1)
            gaps = np.min([discs.apart(frames, mover.discs, mover.frames(counted)) for discs in own], axis=0)
            is_near = gaps < 0
            if counted[0] == 0 and gaps[0] > -self.gap - _TOUCHING:  # They may part, if they start too near.
                is_near &= ~np.logical_and.accumulate(is_near & (gaps > gaps[0] - _SLACK))
            for first, stop in np.flatnonzero(np.diff(is_near, prepend=False, append=False)).reshape(-1, 2):
                yield Clash(mover, counted[first:stop], bool(stays and counted[stop - 1] == times[-1]))


def conflicts(clip: Interaction, others: Sequence[Planned], gap: float = GAP) -> list[Conflict]:
    """The times at which a clip's person or object is under `gap` metres from the others or theirs, earliest first.

    The person keeps their last pose for ever. Two who are that near at the start may part.
    """
    found = (clash.conflict for clash in Traffic(others, gap).clashes(clip, own_discs(clip)))
    return sorted(found, key=lambda conflict: conflict.start)


def own_discs(clip: Interaction) -> list[Discs]:
    """The body, and the object from when it is first handled: until then, it is not this person who puts it there."""
    if not clip.has_object:
        return [Discs.of_body(clip)]
    return [Discs.of_body(clip), Discs.of_object(clip, np.where(np.cumsum(_is_handled(clip)) > 0, 0, -np.inf))]


def _movers(others: Sequence[Planned], gap: float) -> Iterator[Mover]:
    """An object at rest needs no gap, and is in nobody's way if it is off the floor."""
    for name in dict.fromkeys(other.name for other in others):
        own = sorted((other for other in others if other.name == name), key=lambda other: other.start)
        starts = [round(other.start * FPS) for other in own]
        for other, start, span in zip(
            own, starts, zip([-math.inf, *starts[1:]], [*starts[1:], math.inf], strict=True), strict=True
        ):
            yield Mover(name, Discs.of_body(other.clip, gap), start, span)
            for clip in other.clip.by_object():
                at_rest = np.where(clip.anchor_path[:, 2] < _ON_THE_FLOOR, 0, -np.inf)
                yield Mover(name, Discs.of_object(clip, np.where(_is_handled(clip), gap, at_rest)), start, span, clip)


def _is_handled(clip: Interaction) -> NDArray[np.bool_]:
    return clip.contacts.any(axis=1) | np.r_[False, (np.diff(clip.object_position, axis=0) != 0).any(axis=1)]


def _is_taken_over(theirs: Interaction | None, own: Interaction) -> bool:
    """Whether another's object is this clip's own, which starts where they leave it."""
    if theirs is None or theirs.object_vertices.shape != own.object_vertices.shape:
        return False
    return math.dist(theirs.object_position[-1], own.object_position[0]) < _SAME_PLACE
