"""Finding a way over a floor plan, through waypoints, or else saying what blocks it. It works in the world frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rog_models.errors import NoPathError
from rog_models.geometry.mesh import MAX_SIZE
from rog_models.geometry.voxels import Cells
from rog_models.planning.band import relaxed
from rog_models.planning.footprint import Floats, Footprint, placed, standing_for
from rog_models.planning.lattice import HEADINGS, End, Found, Lattice
from rog_models.planning.tuning import ROUTING
from rog_models.world.floor_plan import gaps, rooms
from rog_models.world.surroundings import Surroundings

YAWS = np.arange(HEADINGS) * math.tau / HEADINGS


@dataclass(frozen=True)
class Router:
    world: Surroundings
    top: float  # Metres. What is higher is not in the way.
    footprints: Sequence[Footprint]

    @property
    def plan(self) -> Cells:
        return self.world.floor_plan(self.top)

    def gaps(self, footprint: int, poses: Floats) -> Floats:
        return gaps(self.plan, self.footprints[footprint].discs, poses)

    def ends_at(self, point: Floats, footprint: int, least_gap: float = 0.0) -> list[End]:
        """The free poses, at any yaw, that put a footprint's point at an (x, y)."""
        poses = standing_for(np.c_[np.tile(point[:2], (HEADINGS, 1)), YAWS], self.footprints[footprint])
        return [End(footprint, pose, 0.0, True) for pose in poses[self.gaps(footprint, poses) >= least_gap]]

    def way(self, starts: Sequence[End], via: Floats, goals: Sequence[End]) -> Found | None:
        """Smooth poses from exactly one start to exactly one goal, past (K, 2) waypoints."""
        for least_gap in ROUTING.lattice_gaps:  # The lattice is coarse, so at first it may hope for the band's help.
            if (legs := self._legs(starts, via, goals, least_gap)) is None:
                return None
            found = self._smoothed(legs, via)
            own = self.gaps(found.start.footprint, found.poses)
            fading = 1 - np.arange(len(own)) / ROUTING.end_poses  # An end may be nearer than a way should be.
            allowed = np.minimum(min(own[0], 0) * fading.clip(0), min(own[-1], 0) * fading.clip(0)[::-1])
            if (own > allowed - ROUTING.graze).all():
                return found
        return None

    def blocked_at(self, what: str, point: Floats) -> NoPathError:
        return NoPathError(f"{what} at {_shown(point)}: {self._named(point)} in the way.")

    def blocked_between(self, what: str, points: Floats, width: float) -> NoPathError:
        """Names the narrowest place on the most open way through (K, 2) points; furniture sooner than a wall.

        If that is wider than the `width` that is needed, the trouble is at an end.
        """
        lattice = Lattice.over(self.plan, *self._box(points, math.inf))
        walls = replace(self.world, parts=tuple(part for part in self.world.parts if part.mesh.size.max() > MAX_SIZE))
        effort = 1 + ROUTING.blocked_cost * (1 - lattice.room / ROUTING.wide_room).clip(0) ** 3
        effort *= np.where(replace(lattice, plan=walls.floor_plan(self.top)).room < ROUTING.half_depth, 10, 1)
        ends, path = lattice.nodes(points[_few(len(points))]), []
        for node, goal in pairwise(ends):
            following = lattice.costs_to(np.array([goal]), effort)[1]
            while node >= 0:
                path.append(node)
                node = following[node]
        nodes = lattice.points(np.array(path))
        is_end = np.linalg.norm(nodes[:, None] - points[[0, -1]], axis=-1).min(axis=1) < ROUTING.wide_room
        room = lattice.room.ravel()[path]
        narrow = np.flatnonzero(~is_end & (2 * room < width + ROUTING.wide_room / 4))
        narrowest = nodes[narrow[room[narrow].argmin()] if len(narrow) else room.argmin()]
        left = 2 * rooms(self.plan, narrowest).item()
        gap = f", with a gap of about {left:.2f} m" if len(narrow) and left > 0.15 else ""
        return NoPathError(
            f"There is no way for {what} from {_shown(points[0])} to {_shown(points[-1])}: "
            f"near {_shown(narrowest)}, {self._named(narrowest)} in the way{gap}."
        )

    def _named(self, point: Floats) -> str:
        names = [f"{name!r:.80}" for name in self.world.nearest_names(point, self.top, ROUTING.name_slack)]
        return " and ".join(names) + (" are" if len(names) > 1 else " is")

    def _legs(self, starts: Sequence[End], via: Floats, goals: Sequence[End], least_gap: float) -> list[Found] | None:
        """From waypoint to waypoint. A footprint that gets stuck on a later leg is given up for the others."""
        while usable := {end.footprint for end in starts} & {end.footprint for end in goals}:
            legs: list[Found] = []
            for point in [*via, None]:
                own = {legs[0].start.footprint} if legs else usable
                ends = goals if point is None else [end for each in own for end in self.ends_at(point, each, least_gap)]
                beginnings = [legs[-1].goal._replace(pose=legs[-1].poses[-1])] if legs else starts
                beginnings, ends = ([end for end in each if end.footprint in own] for each in (beginnings, ends))
                if (leg := self._leg(beginnings, ends, least_gap)) is None:
                    break
                legs.append(leg)
            else:
                return legs
            starts = [end for end in starts if legs and end.footprint != legs[0].start.footprint]
        return None

    def _leg(self, starts: Sequence[End], goals: Sequence[End], least_gap: float) -> Found | None:
        """Searched in ever wider rectangles, until no shorter way can lie outside."""
        if not goals:
            return None
        points = np.array([end.pose[:2] for end in (*starts, *goals)])
        distance, whole = np.linalg.norm(np.ptp(points, axis=0)), self._box(points, math.inf)
        margin = max(ROUTING.least_margin, distance / 3)
        while True:
            box = self._box(points, margin)
            lattice, is_whole = Lattice.over(self.plan, *box), np.array_equal(box, whole)
            estimates = lattice.estimates(goals)
            least = estimates.ravel()[lattice.nodes(points[: len(starts)])].min()
            is_closed = is_whole or (np.isinf(estimates[[1, -2]]).all() and np.isinf(estimates[:, [1, -2]]).all())
            is_worth_it = least < (math.inf if is_closed else ROUTING.detour * math.hypot(distance, 2 * margin))
            found = lattice.cheapest(self.footprints, starts, goals, estimates, least_gap) if is_worth_it else None
            if found or is_closed:
                return found
            margin *= 3

    def _box(self, points: Floats, margin: float) -> Floats:
        """(2, 2): round the points by a margin, but not far beyond the plan."""
        corners = np.concatenate([points, self.plan.bounds]) if self.plan.values.size else points
        low, high = corners.min(axis=0) - ROUTING.least_margin, corners.max(axis=0) + ROUTING.least_margin
        return np.stack([points.min(axis=0) - margin, points.max(axis=0) + margin]).clip(low, high)

    def _smoothed(self, legs: Sequence[Found], via: Floats) -> Found:
        start, goal, footprint = legs[0].start, legs[-1].goal, self.footprints[legs[0].start.footprint]
        poses = np.concatenate([[start.pose], *(leg.poses for leg in legs), [goal.pose]])
        poses[:, 2] = np.unwrap(poses[:, 2])
        ends = placed(poses[[0, -1]], footprint.point)
        ends[[start.is_yaw_open, goal.is_yaw_open], 2] = np.nan
        passed = np.c_[np.cumsum([len(leg.poses) for leg in legs[:-1]]), via, np.full(len(via), np.nan)]
        poses = relaxed(self.plan, footprint, poses, np.r_[np.c_[(0, len(poses) - 1), ends], passed])
        ends[:, 2] = np.where(np.isnan(ends[:, 2]), poses[[0, -1], 2], ends[:, 2])
        poses[[0, -1]] = standing_for(ends, footprint)
        return Found(start, goal, poses)


def _few(count: int) -> list[int]:
    """The indices of at most five of so many points, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, 5)).round().astype(int).tolist()


def _shown(point: Floats) -> str:
    return f"({point[0]:.2f}, {point[1]:.2f})"
