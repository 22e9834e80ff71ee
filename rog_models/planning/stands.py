"""Where a person stands to take an object or to leave it, and how it goes between there and their carrying pose.

A *spot* is the x, y, z and yaw of the object's anchor: in the world frame, or in the person's own, as it is named.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator as Rng

from rog_models.body.skeleton import CHEST, FPS, HEAD, KNEES, SHOULDERS, TOES, rest_positions
from rog_models.body.weight import HEAVIEST, strength
from rog_models.geometry.shape import Shape
from rog_models.geometry.voxels import LAYER
from rog_models.grasp import Floats, Grasp
from rog_models.planning.footprint import Footprint, object_discs, placed
from rog_models.planning.router import YAWS, Router
from rog_models.planning.tuning import CARRYING, ROUTING
from rog_models.planning.walks import person_router
from rog_models.request import Request
from rog_models.signals import ease, looked_up
from rog_models.world.clearance import object_gaps, sphere_gaps


class Order(NamedTuple):
    """When, in shares of its time, a transfer draws the object in and when it brings it to its carrying height."""

    drawing: tuple[float, float]
    raising: tuple[float, float] | None  # None: only after the person has stepped back.


ORDERS = Order((0.3, 1.0), (0.0, 1.0)), Order((0.12, 0.65), (0.5, 1.0)), Order((0.15, 1.0), None)


class Stand(NamedTuple):
    person: Floats  # (3,): the floor pose, in the world
    spot: Floats  # (4,), in the world
    cost: float = 0.0
    order: Order = ORDERS[0]
    clear: float = 0.0  # Metres by which the object is first lifted.
    back: float = 0.0  # Metres that the person steps back, until the way is free on the floor plan.
    squat: float = 0.0  # As in a `Carry`.

    @property
    def own_spot(self) -> Floats:
        return seen_by(self.person, self.spot)

    @property
    def exit(self) -> Floats:
        """(N, 3): the person's poses while they step back."""
        metres = np.linspace(0, self.back, math.ceil(self.back / ROUTING.exit_spacing) + 1)
        return np.array([placed(self.person, (-each, 0)) for each in metres])


@dataclass(frozen=True)
class Carrier:
    """A person with one grasp of the object."""

    request: Request
    grasp: Grasp
    overhead: bool = False
    kept: Floats | None = None  # A spot of the person's frame at which they go on holding it.

    @cached_property
    def burden(self) -> float:
        """From 0 for a light object to 1 for the heaviest."""
        return min(self.request.mass / (HEAVIEST * strength(self.request.height)) * (1 + abs(self.grasp.side) / 2), 1)

    @cached_property
    def pose(self) -> Floats:
        """The spot at which the object is carried, in the person's frame."""
        if self.kept is not None:
            return self.kept
        height, (x, y, z), top = self.request.height, self._grip, self._seen.bounds[1, 2].item()
        reach, level = (a + self.burden * (b - a) for a, b in (CARRYING.palm_reaches, CARRYING.palm_heights))
        if self.overhead or self.grasp.kind == "hang":
            reach, level = CARRYING.overhead if self.overhead else CARRYING.hanging
        lifts = (level + np.linspace(0, CARRYING.bulky_raise, 8)) * height - z
        lifts = lifts if self.overhead else lifts.clip(max=0.85 * height - top)
        lifts = lifts.clip(CARRYING.least_lift * min(height / 1.5, 1) ** 0.5)
        ahead = np.maximum(reach * height - x, self._nearest(lifts))
        # What is bulky goes higher, over the knees and nearer to the shoulders, until the back need not bend.
        stretch = np.hypot(ahead + x, lifts + z - CARRYING.shoulders * height).clip(CARRYING.arms * height)
        costs = stretch + self.burden * ahead + CARRYING.raising_cost * lifts  # What is heavy goes against the belly.
        best = 0 if self.overhead or self.grasp.kind == "hang" else costs.argmin()
        return np.array([ahead[best], self.aside - y, lifts[best], -self.grasp.yaw])

    @cached_property
    def router(self) -> Router:
        height, (x, y, lift, _) = self.request.height, self.pose
        discs = [Footprint.of_person(height).discs, object_discs(self._seen) + np.array([x, y, 0])]
        discs += [[(x + palm[0], y + palm[1], 0.06), (0.1, 0.2 * np.sign(y + palm[1]), 0.07)] for palm in self._palms]
        top = max(height, lift + self._seen.bounds[1, 2].item()) + ROUTING.headroom
        effort = ROUTING.walking_effort if self.grasp.side else ROUTING.carrying_effort
        return Router(self.request.world, top, [Footprint(np.concatenate(discs), effort, (x, y))])

    def candidates(self, spots: Floats, near: Floats | None, noise: float, rng: Rng) -> list[Stand]:
        """For (K, 4) spots, whose yaws may be NaN: the poses from which the hands reach one, cheapest first."""
        height, most = self.request.height, CARRYING.twists[len(self.grasp.hands) - 1]
        found = []
        for number, spot in enumerate(spots):
            if math.isnan(spot[3]):
                twists, facing = np.zeros(len(YAWS)), YAWS + self._squared
            else:
                twists = most * np.array([0, 0.25, -0.25, 0.5, -0.5, 0.75, -0.75, 1, -1])
                facing = spot[3] + self.grasp.yaw + twists
            nearest, longest = self._easy_reach(spot[2]), reaches_at(self.palm_height(spot), height)[1]
            grips = placed(np.c_[np.tile(spot[:2], (len(facing), 1)), facing - twists], tuple(self._grip[:2]))
            grips[:, 2] = facing
            free = np.ones(len(facing), bool)
            for reach in np.arange(min(nearest, longest), longest + 1e-3, 0.04) if longest > 0 else ():
                people = placed(grips, (-reach, -self.aside))
                fits = free & (self._alone.gaps(0, people) > -ROUTING.graze if self.request.world.parts else True)
                for i in np.flatnonzero(fits):
                    cost = (1 + 2 * noise) * CARRYING.reach_cost * (reach - nearest)
                    cost += CARRYING.straining_cost * (reach - nearest) ** 2 + CARRYING.twist_cost * abs(twists[i])
                    cost += CARRYING.spot_cost * number + rng.uniform(0, 0.1 + noise)
                    cost += 0 if near is None else math.dist(people[i, :2], near[:2])
                    own = np.r_[spot[:3], facing[i] - twists[i] - self.grasp.yaw]
                    found.append(Stand(people[i], own, cost, squat=self.squat))
                free &= ~fits if reach > nearest + 0.2 or spot[2] > 0.45 * height else True  # Stooping takes room.
        return sorted(found, key=lambda stand: stand.cost)

    def checked(self, candidates: list[Stand], rests: bool, steps_back: bool) -> Iterator[Stand]:
        """Those at which the body fits, each with a way for the object that touches nothing."""
        postures = ([stand, stand._replace(squat=1.0)][: 1 + int(stand.spot[2] < 1)] for stand in candidates)
        fitting = filter(None, (next(filter(self._body_fits, own), None) for own in postures))
        for stand in islice(fitting, CARRYING.stands_tried):
            if found := self.with_transfer(stand, rests, steps_back):
                yield found

    def with_transfer(self, stand: Stand, rests: bool, steps_back: bool) -> Stand | None:
        """The simplest way between the stand's spot and the carrying pose. It `rests` there, or is in the air."""
        orders = ORDERS[int(stand.spot[2] > self.pose[2]) :]
        if not self.request.world.parts:
            return stand._replace(order=orders[0], clear=CARRYING.clears[0] * rests)
        line = stand._replace(back=ROUTING.longest_exit).exit
        line = line[: np.append(self._alone.gaps(0, line) < -ROUTING.overlap / 2, True).argmax() or 1]
        is_free = self.router.gaps(0, line) >= ROUTING.graze
        if steps_back and not is_free.any():
            return None
        back = math.dist(line[is_free.argmax(), :2], line[0, :2])
        allowed = -np.inf if np.allclose(stand.spot[:3], self.request.first_spot[:3], atol=1e-3) else -ROUTING.graze
        for order, clear in product(orders, CARRYING.clears if rests else (0.0,)):
            tried = stand._replace(order=order, clear=clear, back=back if steps_back or not order.raising else 0.0)
            own = self.transfer(tried, np.linspace(0, 1, 17), np.zeros(17))
            people = np.r_[np.tile(stand.person, (len(own), 1)), tried.exit[2::3]]
            own = np.r_[own, np.tile(own[-1], (len(people) - len(own), 1))]
            spots = spots_of(people, own)
            gaps = object_gaps(self.request.object.shape, spots[:, [0, 1, 3]], spots[:, 2], people, self.request.world)
            if (
                gaps[1:].min() > min(gaps[0], 0) - ROUTING.graze / 3
                and gaps[0] > allowed
                and self._hands_pass(people[8:], spots[8:])
            ):
                return tried if order.raising or is_free.any() else None
        return None

    def transfer(self, stand: Stand, shares: Floats, late: Floats) -> Floats:
        """(N, 4) spots of the person's frame, at shares of the way to the carrying pose.

        `late` is how far the object has come to its carrying height, for an order that leaves that until afterwards.
        """
        first, last = stand.own_spot, self.pose.copy()
        last[3] = first[3] + math.remainder(last[3] - first[3], math.tau)
        drawn = _ramp(shares, *stand.order.drawing)
        raised = _ramp(shares, *stand.order.raising) if stand.order.raising else late
        spots = first + drawn[:, None] * (last - first)
        cleared = first[2] + stand.clear * _ramp(shares, 0, 0.3)
        spots[:, 2] = cleared + raised * (last[2] - cleared)
        room = np.minimum(self._nearest(spots[:, 2]), first[0])
        spots[:, 0] = spots[:, 0] if self.kept is not None else np.maximum(spots[:, 0], room)
        return spots

    def frames(self, stand: Stand) -> int:
        """That its transfer takes at the usual pace."""
        spots = self.transfer(stand, np.linspace(0, 1, 9), np.zeros(9))
        metres = np.linalg.norm(np.diff(spots * (1, 1, 1, 0.25), axis=0), axis=1).sum()
        return round((CARRYING.least_frames / 2 + metres / CARRYING.moving_speed * FPS) / self.briskness) + 8

    @property
    def squat(self) -> float:
        return float(np.interp(self.burden, (0, 1), CARRYING.squats))

    @property
    def briskness(self) -> float:
        return 1 - CARRYING.slowing * self.burden

    def keeping(self, spot: Floats) -> "Carrier":
        return replace(self, kept=spot)

    def held_out(self) -> Floats:
        """The spot at which it is offered, in the person's frame."""
        reach, level = np.multiply(CARRYING.offered, self.request.height)
        x, y, z = self._grip
        return np.array([max(reach - x, self.pose[0]), self.aside / 2 - y, max(level - z, self.pose[2]), self.pose[3]])

    @property
    def floor_place(self) -> tuple[float, float]:
        """Where, in the person's frame, they can set it on the floor without a step."""
        return self._easy_reach(0.0) - self._grip[0], self.aside - self._grip[1]

    def palm_height(self, spot: Floats) -> float:
        return float(spot[2] + self._grip[2])

    @cached_property
    def _seen(self) -> Shape:
        return self.request.object.shape.seen_from(self.grasp.yaw)

    @cached_property
    def _palms(self) -> Floats:
        return self.grasp.turned(self.grasp.yaw).palms

    @cached_property
    def _grip(self) -> Floats:
        """Between the palms, in the approach frame."""
        return self._palms.mean(axis=0)

    @cached_property
    def aside(self) -> float:
        """Metres to the left of the person's middle, at which the grip is."""
        height, side = self.request.height, self.grasp.side
        if self.grasp.kind != "hang":
            return side * CARRYING.aside * height
        inwards = (side * (self._grip[1] - self._seen.bounds[:, 1].numpy())).max()
        return float(side * (CARRYING.hips * height + inwards + 0.02))

    @cached_property
    def _squared(self) -> float:
        return float(self.request.world.T_world_scene[2]) % (math.tau / len(YAWS)) * (not self.request.world.parts)

    @cached_property
    def _alone(self) -> Router:
        return person_router(self.request)

    def _easy_reach(self, level: float) -> float:
        """Metres ahead at which the palms take it from a support at this height."""
        easy = reaches_at(level + self._grip[2], self.request.height)[0]
        if self.grasp.kind == "hang":  # Low down, it stands beside the person.
            return easy * float(np.interp((level + self._grip[2]) / self.request.height, (0.4, 0.6), (0.45, 1.15)))
        return max(easy, float(self._nearest(np.array(level))) + self._grip[0])

    def _nearest(self, lifts: Floats) -> Floats:
        """How far ahead the anchor must be, at these heights, for the legs and the belly to have room."""
        if self.grasp.kind == "hang":
            return np.full_like(lifts, -np.inf)
        height = self.request.height
        front = looked_up(lifts / height, CARRYING.fronts) - CARRYING.closer * self.burden
        toes = rest_positions(self.request.offsets.numpy())[TOES, 0].max() + CARRYING.toe_room  # Boots may be large.
        return np.maximum(front * height, toes * (lifts < CARRYING.least_lift)) - self._seen.bounds[0, 0].item()

    def _hands_pass(self, people: Floats, spots: Floats) -> bool:
        """Whether they have room, with the object at (N, 4) spots that are well on their way."""
        palms = [
            spots_of(spots[:, [0, 1, 3]], np.tile([*palm, 0], (len(spots), 1)))[:, :3] for palm in self.grasp.palms
        ]
        points = np.stack(palms, 1) + spots[:, None, 2:3] * (0, 0, 1)
        hips = np.c_[people[:, :2], np.ones(len(people))]
        return bool(sphere_gaps(points, np.full(len(palms), CARRYING.hand_room), hips, self.request.world).min() > 0)

    def _body_fits(self, stand: Stand) -> bool:
        """Whether the head, chest, knees and straight arms keep out of the world, in the posture of such a reach."""
        request, own = self.request, stand.own_spot
        if not request.world.parts:
            return True
        assert request.postures is not None
        turned = self.grasp.turned(-own[3])
        palms = turned.palms + own[:3]
        middle = torch.from_numpy(palms.mean(axis=0))[None].float()
        joints = request.postures.bodies(middle, request.offsets, stand.squat)[0][0].numpy()
        rising = np.array([(1 - share**2, 1, 1) for share in (0.25, 0.5)]) * joints[HEAD]
        rising[:, 2] += np.array([0.25, 0.5]) * (0.91 * request.height - joints[HEAD, 2])
        body = np.r_[rising, joints[[HEAD, CHEST, *KNEES]]] - (CARRYING.give, 0, 0)
        shoulders = joints[SHOULDERS][list(self.grasp.hands)]
        shoulders[:, 2] = shoulders[:, 2].clip(palms[:, 2] - 0.17 * request.height)  # Stretching, and on tiptoe.
        arms = [palms + share * (shoulders - palms) for share in (0.2, 0.4, 0.6)]
        hands = palms + 0.01 * turned.normals
        points = np.concatenate([body, hands, *arms])
        radii = np.r_[0.1, 0.1, 0.1, 0.1, 0.05, 0.05, np.full(len(hands), 0.012), np.full(3 * len(hands), LAYER / 4)]
        in_world = spots_of(np.tile(stand.person, (len(points), 1)), np.c_[points, radii])[:, :3]
        return bool(sphere_gaps(in_world[None], radii, np.r_[stand.person[:2], 1.0][None], request.world)[0] > 0)


def reaches_at(palm_height: float, height: float) -> tuple[float, float]:
    """The easy and the longest metres ahead for a palm at a height; negative if it is too high."""
    levels, easy, longest = (np.array(column) * height for column in zip(*CARRYING.reaches, strict=True))
    return float(np.interp(palm_height, levels, easy)), float(np.interp(palm_height, levels, longest, right=-1))


def spots_of(people: Floats, own: Floats) -> Floats:
    """(N, 4) in the frame of (N, 3) floor poses, from spots in each person's own."""
    cos, sin = np.cos(people[:, 2]), np.sin(people[:, 2])
    x, y, z, yaw = own.T
    return np.c_[people[:, 0] + cos * x - sin * y, people[:, 1] + sin * x + cos * y, z, people[:, 2] + yaw]


def seen_by(person: Floats, spot: Floats) -> Floats:
    """The inverse of `spots_of`, for one."""
    cos, sin, (x, y) = math.cos(person[2]), math.sin(person[2]), spot[:2] - person[:2]
    return np.array([cos * x + sin * y, cos * y - sin * x, spot[2], spot[3] - person[2]])


def _ramp(shares: Floats, start: float, stop: float) -> Floats:
    return ease(torch.from_numpy((shares - start) / (stop - start)).float()).double().numpy()
