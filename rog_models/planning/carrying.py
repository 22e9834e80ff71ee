"""Planning a carry in which the object's every pose is decided first: the grasp, where to stand, and the way between.

That is done wherever the generator's own lift will not do: at a height, in one hand, by handles, with a heavy object,
and when the object is held as a step begins or ends. Poses are in the world frame.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator as Rng

from rog_models.body.skeleton import FPS
from rog_models.body.weight import strength
from rog_models.config import network_scale
from rog_models.errors import NoPathError, SceneError
from rog_models.geometry.paths import is_dense
from rog_models.geometry.rotations import on_floor
from rog_models.geometry.shape import NO_SHAPE
from rog_models.geometry.voxels import SILL
from rog_models.grasp import Floats
from rog_models.motion import Motion
from rog_models.planning.carry_timing import CarryRoute
from rog_models.planning.footprint import placed
from rog_models.planning.grasps import grasps_for, held_grasp
from rog_models.planning.lattice import End
from rog_models.planning.onset import Onset
from rog_models.planning.paths import walking_poses
from rog_models.planning.router import Router
from rog_models.planning.stands import Carrier, Stand, reaches_at, seen_by, spots_of
from rog_models.planning.tuning import CARRYING, PLANNING, ROUTING
from rog_models.planning.walks import braked, from_pose, halting_if_tight, open_goals, person_router, walk, waypoints
from rog_models.request import Request
from rog_models.steps import HOLD_OUT, HOLDING, LET_GO, PICK_UP, PUT_DOWN, WALK, Step
from rog_models.world.supports import Supports

_ROUND = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(12) * math.tau / 12])


def is_planned_carry(request: Request, step: Step, previous: Motion | None) -> bool:
    action = request.actions.get(step.action)
    if step.action in HOLDING or step.is_held or step.poses is not None:
        return True
    if action is None or not action.skill.carries or request.postures is None:
        return False
    heights = [request.first_spot[2] if previous is None else previous.anchor[-1, 2].item()]
    heights += [] if step.spots is None else step.spots[:, 2].tolist()
    is_usual = network_scale(request.height) == 1
    is_light = request.mass < CARRYING.heavy * strength(request.height)
    return max(heights) > SILL or not (is_usual and is_light and grasps_for(request, step).is_clamped)


def person_onset(request: Request, step: Step, previous: Motion | None) -> Onset:
    """How the person moves as a step begins. A held object moves with them, and is not in their way."""
    if previous is None:
        return Onset(torch.zeros(3), request.person)
    return Onset.of_person(previous, NO_SHAPE if step.is_held else request.object.shape)


@dataclass(frozen=True)
class CarryPlanner:
    request: Request
    step: Step
    previous: Motion | None
    rng: Rng

    def route(self) -> CarryRoute:
        """With the best grasp for which everything fits."""
        refusals = []
        for carrier, starts, goals in islice(self._options(), CARRYING.grasps_tried):
            try:
                return self._route(carrier, starts, goals)
            except NoPathError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    @cached_property
    def onset(self) -> Onset:
        """Of the person, with whom a held object moves."""
        onset = person_onset(self.request, self.step, self.previous)
        if self.previous is None:
            return onset
        router = self._holder.router if self.step.is_held else person_router(self.request)
        return braked(onset, router, torch.zeros(3)) if self.request.world.parts else onset

    @cached_property
    def _person(self) -> Floats | None:
        return None if self.onset.person is None else self.request.world.in_world(self.onset.person)

    @cached_property
    def _spot(self) -> Floats:
        """Where the object is."""
        if self.previous is None:
            return self.request.first_spot
        x, y, yaw = self.request.world.in_world(self.previous.object[-1])
        return np.array([x, y, self.previous.anchor[-1, 2].item(), yaw])

    @property
    def _overhead(self) -> bool:
        action = self.request.actions.get(self.step.action)
        return action is not None and action.skill.overhead

    @cached_property
    def _holder(self) -> Carrier:
        assert self.previous is not None
        grasp = held_grasp(self.previous, self.request.object.shape)
        if self.step.hands not in (None, ("right", "both", "left")[round(grasp.side) + 1]):
            raise SceneError("The object is held in other hands than those asked for. Put it down first.")
        return Carrier(self.request, grasp, self._overhead)

    def _options(self) -> Iterator[tuple[Carrier, list[Stand], list[Stand]]]:
        """Each grasp with its candidates for the first stand and the last, in the order of their best costs."""
        noise, spots = CARRYING.retry_noise * self.step.tries, self._goal_spots
        if self.step.is_held:
            carriers = [self._holder]
        else:
            grasps = grasps_for(self.request, self.step)
            level = max(self._spot[2], 0 if spots is None else spots[0, 2])
            carriers = [Carrier(self.request, grasp, self._overhead) for grasp in grasps.lifting(level)]
            if not carriers:
                raise grasps.refusal()
        options = []
        for carrier in carriers:
            person = self._person
            starts = [] if self.step.is_held else carrier.candidates(self._spot[None], person, noise, self.rng)
            if person is None and spots is not None:  # They had best begin by facing where they will go.
                (x, y), turn = np.r_[self._via, spots[:1, :2]][0] - self._spot[:2], CARRYING.turn_cost
                off = [abs(math.remainder(each.person[2] - math.atan2(y, x), math.tau)) for each in starts]
                starts = [each._replace(cost=each.cost + turn * own) for each, own in zip(starts, off, strict=True)]
                starts.sort(key=lambda stand: stand.cost)
            before = self._via[-1] if len(self._via) else starts[0].person if starts else person
            goals = [] if spots is None else carrier.candidates(spots, before, noise, self.rng)
            cost = carrier.grasp.cost * CARRYING.retry_fading[self.step.tries] + self.rng.uniform(0, noise)
            cost += (starts[0].cost if starts else 1e3) + (goals[0].cost if goals else 1e3)
            options.append((cost, carrier, starts, goals))
        return (option[1:] for option in sorted(options, key=lambda option: option[0]))

    @cached_property
    def _via(self) -> Floats:
        """(K, 2): the waypoints before the goal."""
        via = self.step.via
        if via is None or self.step.share < 1:
            return np.zeros((0, 2))
        if self.request.world.parts:
            return waypoints(person_router(self.request), via)
        return self.request.world.in_world(on_floor(via[:-1]))[:, :2]

    @cached_property
    def _goal_spots(self) -> Floats | None:
        """Where the object may end, if it is to be brought anywhere; the best first."""
        step, supports = self.step, Supports(self.request.object.mesh, self.request.world)
        if step.spots is not None or not (step.action == PUT_DOWN or step.action in self.request.actions):
            return step.spots
        radii: tuple[float, ...]
        if step.path is not None:  # Another step takes over there.
            middle, radii, below = self.request.world.in_world(on_floor(step.path[-1]))[:2], (0, 0.5, 1.0, 2.0), SILL
        elif step.action == PUT_DOWN:
            assert self._person is not None
            middle, radii = placed(self._person, self._holder.floor_place)[:2], (0, 0.15, 0.3, 0.6, 1.0)
            below = CARRYING.palm_heights[0] * self.request.height
        elif self._spot[2] > SILL and not step.is_held:
            return self._spot[None]
        else:
            middle, radii, below = self._spot[:2], (CARRYING.usual_way, CARRYING.usual_way / 2, 0), SILL
        yaw = self._spot[3] if self._person is None else self._person[2]
        ring = np.roll(_ROUND, -round(yaw / math.tau * len(_ROUND)), axis=0)
        ring = ring[np.argsort(abs(np.arange(len(ring)) - len(ring) / 2), kind="stable")[::-1]]
        points = np.concatenate([middle + radius * ring[: 1 if radius == 0 else None] for radius in radii])
        spots = supports.under(points, below, self._spot[3])
        spots = spots[np.argsort(np.arange(len(spots)) - 30 * (spots[:, 2] > SILL), kind="stable")]
        if not len(spots):
            raise person_router(self.request).blocked_at("There is no room to leave the object", middle)
        spots = spots[:: max(len(spots) // 8, 1)] if self.request.world.parts else spots[:1]
        return spots * (1, 1, 1, np.nan)

    def _route(self, carrier: Carrier, starts: list[Stand], goals: list[Stand]) -> CarryRoute:
        step, spots = self.step, self._goal_spots
        stays = step.action != WALK and (spots is None or (not len(self._via) and np.allclose(spots[0], self._spot)))
        if step.is_held:
            carrier, first = self._holding(carrier, stays, goals)
            approach = None
        else:
            first, approach = self._first_stand(carrier, starts, steps_back=not stays or step.action == PICK_UP)
        if step.action == HOLD_OUT and spots is None:
            offered = spots_of(first.person[None], carrier.held_out()[None])[0]
            goals = [Stand(first.person, offered)]
        elif stays and spots is not None:
            goals = [first]
            lifted = first.own_spot + np.array([0, 0, CARRYING.least_lift, 0])
            carrier = carrier if first.order.raising else carrier.keeping(lifted)
            first = carrier.with_transfer(first, True, False) or first
        last: Stand | None = None
        if goals or spots is not None:
            way, last = self._way_to(carrier, first, goals)
        else:
            way = self._walk(carrier, first) if step.action == WALK else first.exit
        onset, world = self.onset, self.request.world
        poses = from_pose(world.in_scene(first.person) if approach is None else approach[-1], world.in_scene(way))
        if approach is None:
            assert onset.person is not None
            poses = from_pose(onset.person, poses[::2])
        if world.parts:
            router = carrier.router if approach is None else person_router(self.request)
            onset = halting_if_tight(onset, router, poses if approach is None else approach, torch.zeros(3))
        return CarryRoute(carrier, step, onset, approach, first, poses, last)

    def _holding(self, carrier: Carrier, stays: bool, goals: list[Stand]) -> tuple[Carrier, Stand]:
        """The stand of a person who holds the object already. One who holds it still, and stays, keeps it there."""
        assert self.previous is not None and self._person is not None
        moving = self.request.world.in_world(self.onset.stop - self.onset.remaining(1)[-1])
        own = seen_by(moving, self._spot)
        stand = Stand(self._person, spots_of(self._person[None], own[None])[0])
        is_still = (self.previous.anchor[-1] - self.previous.anchor[-2:][0]).norm() < 1e-3
        is_upright = carrier.palm_height(own) > CARRYING.hanging[1] * self.request.height - 0.05
        if self.step.action == LET_GO or (stays and is_still and is_upright and self.step.action != HOLD_OUT):
            return carrier.keeping(own), stand
        is_near = bool(goals) and math.dist(goals[0].person[:2], self._person[:2]) < PLANNING.sidestep / 2
        for steps_back in (not stays and not is_near, False):
            if found := carrier.with_transfer(stand, self._spot[2] > SILL and not is_upright, steps_back):
                return carrier, found
        return carrier.keeping(own), stand

    def _first_stand(self, carrier: Carrier, starts: list[Stand], steps_back: bool) -> tuple[Stand, torch.Tensor]:
        """With the person's poses up to it, in the scene frame."""
        request, world, refusal = self.request, self.request.world, None
        object_at = world.in_scene(self._spot[[0, 1, 3]])
        shape = request.object.shape if self._spot[2] < request.height / 4 else NO_SHAPE
        for stand in islice(carrier.checked(starts, True, steps_back), CARRYING.stands_kept):
            at, person = world.in_scene(stand.person), self.onset.person
            if person is None:
                behind = stand._replace(back=self.rng.uniform(*PLANNING.start_behind)).exit
                room = person_router(request).gaps(0, behind) if world.parts else np.zeros(len(behind))
                behind = behind[: np.append(room < min(room[0], 0) - ROUTING.graze, True).argmax()]
                is_brief = self.step.frames and self.step.frames < PLANNING.time_to_walk_up * FPS
                return stand, from_pose(at, world.in_scene(behind[: 1 if is_brief else None].repeat(2, 0)[::-1]))
            try:
                return stand, walk(request, person, at[None, :2], at[2].item(), shape, object_at)
            except NoPathError as error:
                refusal = refusal or error
        raise refusal or self._out_of_reach(carrier, "take the object", self._spot, starts)

    def _way_to(self, carrier: Carrier, first: Stand, goals: list[Stand]) -> tuple[Floats, Stand]:
        """The person's poses from the first stand to one of the last, and that one."""
        rests, router = self.step.action != HOLD_OUT, carrier.router
        here = [goal for goal in goals[:6] if math.dist(goal.person[:2], first.person[:2]) < PLANNING.sidestep]
        for last in carrier.checked(here, rests, False) if not len(self._via) and not first.back else ():
            way = self._direct(first.person, last.person[None, :2], last.person[2])
            is_free = router.gaps(0, way).min() > -ROUTING.graze or np.allclose(way, way[0])
            if last.order.raising and (not self.request.world.parts or is_free):
                return way, last
        if goals and goals[0] is first:
            return first.exit[:1].repeat(2, 0), first._replace(back=0.0)
        lasts = list(islice(carrier.checked(goals, rests, True), CARRYING.stands_kept if router.world.parts else 1))
        if not lasts:
            assert self._goal_spots is not None or goals
            spot = goals[0].spot if self._goal_spots is None else self._goal_spots[0]
            raise self._out_of_reach(carrier, f"{'leave' if rests else 'hold out'} the object", spot, goals)
        if not router.world.parts:
            return self._through_waypoints(carrier, first.person, lasts[0].person), lasts[0]
        ends = [End(0, last.exit[-1], last.cost + 2 * last.back) for last in lasts]
        way, end = self._routed(carrier, first, ends)
        last = next(last for last, own in zip(lasts, ends, strict=True) if own is end)
        return _joined(way, last.exit[-2::-1]), last

    def _walk(self, carrier: Carrier, first: Stand) -> Floats:
        """The poses of a person who walks on with the object."""
        step, world, start = self.step, self.request.world, first.exit[-1]
        distance = self.rng.uniform(*PLANNING.walk_distance)
        if step.via is None and world.parts:
            return self._routed(carrier, first, open_goals(carrier.router, start, distance, [0], self.rng))[0]
        goal = placed(start, (distance, 0)) if step.via is None else world.in_world(on_floor(step.via[-1]))
        yaw = None if step.goal_yaw is None else step.goal_yaw + world.T_world_scene[2].item()
        if not world.parts:
            return self._direct(start, np.r_[self._via, goal[None, :2]], yaw)
        router = replace(carrier.router, footprints=[carrier.router.footprints[0]._replace(point=(0.0, 0.0))])
        ends = router.ends_at(goal, 0) if yaw is None else [End(0, np.r_[goal[:2], yaw])]
        if not ends or router.gaps(0, ends[0].pose) < -ROUTING.graze:
            raise router.blocked_at("The person cannot stand with the object", goal)
        return self._routed(carrier, first, ends, router)[0]

    def _routed(
        self, carrier: Carrier, first: Stand, ends: list[End], router: Router | None = None
    ) -> tuple[Floats, End]:
        router = router or carrier.router
        if (found := router.way([End(0, first.exit[-1])], self._via, ends)) is None:
            points = np.r_[first.person[None, :2], self._via, (ends[0].pose if ends else first.person)[None, :2]]
            raise router.blocked_between("the person with the object", points, 2 * ROUTING.half_width)
        return _joined(first.exit[:-1], found.poses), found.goal

    def _direct(self, start: Floats, points: Floats, yaw: float | None) -> Floats:
        """As on an empty floor."""
        origin = np.r_[start[:2], 0]
        own = (torch.from_numpy(each).float() for each in (start - origin, points - origin[:2]))
        return walking_poses(next(own), next(own), yaw, NO_SHAPE).double().numpy() + origin

    def _through_waypoints(self, carrier: Carrier, start: Floats, stop: Floats) -> Floats:
        """The person's poses on an empty floor, such that the object passes the waypoints."""
        via, (ahead, aside) = self._via, carrier.pose[:2]
        if not len(via) or is_dense(torch.from_numpy(via).float()):
            is_clear = np.linalg.norm(via[:, None] - [start[:2], stop[:2]], axis=-1).min(axis=1) > 2 * ahead + 0.3
            return self._direct(start, np.r_[via[is_clear], stop[None, :2]], stop[2])
        points = np.r_[start[None, :2], via, stop[None, :2]]
        along = points[2:] - points[:-2]
        points[1:-1] = placed(np.c_[via, np.arctan2(along[:, 1], along[:, 0])], (-ahead, -aside))[:, :2]
        tried = []
        for _ in range(CARRYING.waypoint_rounds):  # The heading at a point is known only once the way is.
            way = self._direct(start, points[1:], stop[2])
            misses = via[:, None] - placed(way, (ahead, aside))[:, :2]
            misses = misses[np.arange(len(via)), np.linalg.norm(misses, axis=-1).argmin(axis=1)]
            tried.append((np.linalg.norm(misses, axis=1).max(), way))
            points[1:-1] += misses
        return min(tried, key=lambda each: each[0])[1]

    def _out_of_reach(self, carrier: Carrier, what: str, spot: Floats, candidates: list[Stand]) -> NoPathError:
        where = f"({spot[0]:.2f}, {spot[1]:.2f}, {spot[2]:.2f})"
        if reaches_at(carrier.palm_height(spot), self.request.height)[1] < 0 or not self.request.world.parts:
            return NoPathError(f"A person of {self.request.height:.2f} m cannot {what} at {where}: it is out of reach.")
        cause = f"There is no room to {what}" if candidates else f"The place to {what} is out of reach"
        return carrier.router.blocked_at(f"{cause}, {spot[2]:.2f} m up", spot)


def _joined(first: Floats, second: Floats) -> Floats:
    poses = np.concatenate([first, second])
    return np.c_[poses[:, :2], np.unwrap(poses[:, 2])]
