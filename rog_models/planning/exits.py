"""Getting the object away from where it stands, or into its place. Poses are the person's, in the world frame.

A floor plan knows no heights, so it cannot take the object from under a table or from against a wall. A straight *exit*
that is checked on the meshes joins the exact pose to one that is free on the plan. Where an object cannot be lifted,
a *slide* comes before that: a pull or a push of its own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rog_models.geometry.voxels import CEILING
from rog_models.planning.footprint import Floats, Footprint, placed, standing_for
from rog_models.planning.lattice import End
from rog_models.planning.router import Router
from rog_models.planning.tuning import ROUTING
from rog_models.planning.walks import person_router
from rog_models.request import Request
from rog_models.skills import Skill
from rog_models.world.clearance import object_gaps

SQUARE_SIDES, ALL_SIDES = range(4), range(8)  # A side is its index in `Shape.all_sides`.
_BACK, _AHEAD = math.pi, 0.0
_DIRECTIONS = _BACK, _AHEAD, *(math.pi / 4 * eighths for eighths in (3, 5, 1, 7, 2, 6))  # In the person's frame.


class Exit(NamedTuple):
    """From the object's exact start or goal outwards."""

    end: End  # The last of the poses.
    poses: Floats  # (N, 3)
    slide: "Exit | None" = None  # Comes before these, perhaps from another side.

    @classmethod
    def at(cls, end: End) -> "Exit":
        """For a pose that is free already."""
        return cls(end, end.pose[None])


@dataclass(frozen=True)
class Exits:
    """For one object that is handled with one skill."""

    request: Request
    skill: Skill
    top: float  # Metres. The object and the person stay lower.
    given: Floats | None  # (2,): where the world has the object, perhaps inside a part.
    _known: dict[tuple[bytes, int], Exit | None] = field(default_factory=dict)

    @cached_property
    def yaws(self) -> list[float]:
        """Of each side's approach frame."""
        return list(self.request.object.shape.all_sides)

    @cached_property
    def router(self) -> Router:
        """With a footprint for each side."""
        request, sides = self.request, self.request.object.shape.all_sides.values()
        return Router(request.world, self.top, [Footprint.with_object(request.height, s, self.skill) for s in sides])

    @cached_property
    def sliding_actions(self) -> dict[bool, str]:
        """By whether it goes backwards, an action of these weights that slides the object."""
        actions = self.request.actions.items()
        return {each.skill.backwards: name for name, each in actions if each.skill_name in ("push", "pull")}

    def object_poses(self, side: int, people: Floats) -> Floats:
        """The approach frame's, for the person's."""
        return placed(people, self.router.footprints[side].point)

    def of(self, pose: Floats, sides: Sequence[int], sliding: bool, leaving: bool) -> list[Exit]:
        """From some sides of the object at a floor pose; with `sliding`, also from where it can be slid."""
        exits = self._direct(pose, sides)
        for side in sides if sliding else ():
            for slide in self._slides(pose, side, leaving):
                there = self.object_poses(side, slide.poses[-1]) - (0, 0, self.yaws[side])
                for each in self._direct(there, SQUARE_SIDES):
                    cost = slide.end.cost + each.end.cost + ROUTING.other_side_cost * (each.end.footprint != side)
                    exits.append(Exit(each.end._replace(cost=cost), each.poses, slide))
        return exits

    @cached_property
    def _alone(self) -> Router:
        return person_router(self.request)

    def _direct(self, pose: Floats, sides: Sequence[int]) -> list[Exit]:
        for side in sides:
            if (pose.tobytes(), side) not in self._known:
                self._known[pose.tobytes(), side] = self._shortest(self._person(pose, side), side)
        return [each for side in sides if (each := self._known[pose.tobytes(), side])]

    def _person(self, pose: Floats, side: int) -> Floats:
        return standing_for(pose + np.array([0, 0, self.yaws[side]]), self.router.footprints[side])

    def _shortest(self, person: Floats, side: int) -> Exit | None:
        """With the object held as the skill holds it."""
        cramped = ROUTING.cramped_cost * max(ROUTING.comfort - self._alone.gaps(0, person).item(), 0)
        if self.router.gaps(side, person) >= 0:
            return Exit.at(End(side, person, cramped))
        lines = (self._line(side, person, direction) for direction in _DIRECTIONS)
        for poses in sorted((line[: free + 1] for line, free in lines if free), key=len):
            if self._fits(side, poses, self.skill.carries):
                return Exit(End(side, poses[-1], cramped + 2 * ROUTING.exit_spacing * len(poses)), poses)
        return None

    def _slides(self, pose: Floats, side: int, leaving: bool) -> Iterator[Exit]:
        """Straight back or ahead: just far enough to be free, and further, which may free another side."""
        for direction in (each for each in (_BACK, _AHEAD) if ((each == _BACK) == leaving) in self.sliding_actions):
            line, free = self._line(side, self._person(pose, side), direction, ROUTING.shortest_slide)
            for last in {min(free + more, len(line) - 1) for more in ROUTING.slide_extras} if free else ():
                if self._fits(side, poses := line[: last + 1], lifted=False):
                    yield Exit(End(side, poses[-1], ROUTING.slide_cost + ROUTING.exit_spacing * last), poses)

    def _line(self, side: int, person: Floats, direction: float, shortest: float = 0.0) -> tuple[Floats, int]:
        """Poses in a direction for as long as the person has room, and the first that is free on the plan, or 0."""
        along = np.arange(0, ROUTING.longest_exit, ROUTING.exit_spacing)
        heading = person[2] + direction
        poses = person + along[:, None] * (math.cos(heading), math.sin(heading), 0)
        poses = poses[: np.append(self._alone.gaps(0, poses) < -ROUTING.overlap / 2, True).argmax()]
        is_free = (self.router.gaps(side, poses) >= ROUTING.graze) & (along[: len(poses)] >= shortest)
        return poses, int(is_free.argmax()) if len(poses) else 0

    def _fits(self, side: int, poses: Floats, lifted: bool) -> bool:
        """Whether the object stays out of the meshes. One that is given inside a part may be slid out of it."""
        shape, start = self.request.object.shape.all_sides[self.yaws[side]], self.object_poses(side, poses[0])
        headroom = math.inf if self.top >= CEILING else self.top - shape.bounds[1, 2].item()
        heights = np.linspace(0, min(headroom, ROUTING.highest_lift), 5) if lifted else np.zeros(1)

        def gaps(people: Floats) -> Floats:
            people = np.repeat(people, len(heights), axis=0)
            own = self.object_poses(side, people)
            return object_gaps(shape, own, np.resize(heights, len(own)), people, self.request.world)

        at_start = gaps(poses[:1])  # Most that fail do so here.
        is_excused = not lifted and self.given is not None and math.dist(start[:2], self.given) < 1e-3
        allowed = min(at_start[0], 0) * is_excused - ROUTING.graze
        return bool(at_start.min() >= allowed and gaps(poses[: 0 : -3 if lifted else -1]).min() >= allowed)
