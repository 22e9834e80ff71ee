"""The ways in which hands can hold an object, from its geometry: by handles, round a neck, by a rim, or clamped.

Each is found in an approach frame, where the person is at -X and their left is +Y, and returned in the object frame.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from rog_models.body.skeleton import DEFAULT_HEIGHT, PALM_DEPTH, PALMS, WRISTS
from rog_models.body.weight import HEAVIEST_IN_ONE_HAND, MOST_SQUEEZE, strength
from rog_models.errors import GripError
from rog_models.geometry.handles import Bars
from rog_models.geometry.shape import Shape
from rog_models.geometry.solid import Solid
from rog_models.grasp import LEFT, RIGHT, Floats, Grasp, Kind
from rog_models.motion import Motion
from rog_models.planning.tuning import GRASPING
from rog_models.request import Request
from rog_models.signals import looked_up
from rog_models.steps import Step

_X, _Y, _Z = np.eye(3)
_SIDES = {LEFT: 1.0, RIGHT: -1.0}
_HANDS: dict[str, tuple[int, ...]] = {"both": (LEFT, RIGHT), "left": (LEFT,), "right": (RIGHT,)}


@dataclass(frozen=True)
class Grasps:
    """For one object and one person."""

    shape: Shape
    solid: Solid
    mass: float
    height: float  # The person's.
    hands: str | None = None  # As in a `Step`,
    grips: Floats | None = None  # and likewise.

    @property
    def is_clamped(self) -> bool:
        """Whether nothing is better, or asked for, than to take it between the palms."""
        return self.hands in (None, "both") and self.grips is None and not self._natural

    def lifting(self, level: float) -> list[Grasp]:
        """The grasps that can hold it up, best first, for work on supports of about this height."""
        if self.grips is not None:
            found = [grasp for grasp in self.given() if self._holds(grasp)]
        elif self.hands in ("left", "right"):
            found = self._natural or list(self._anywhere())
        else:
            found = [*self._natural, *(grasp for yaw in self.shape.sides for grasp in self._clamps(yaw, level))]
            if self._is_small and not self._natural:  # Where it lies among others, or far off, an edge will do.
                found += [grasp._replace(cost=grasp.cost + GRASPING.edge_cost) for grasp in self._anywhere()]
        return sorted((self._at_level(grasp, level) for grasp in found if self._is_allowed(grasp)), key=_cost)

    def pushing(self, yaw: float) -> Grasp | None:
        """From one side: at the given grips, or on a bar that runs across that side at a good height."""
        if self.grips is not None:
            return max(self.given(), key=lambda grasp: math.cos(grasp.yaw - yaw))
        bars, (near, _, _), (*_, top) = self._bars(yaw), *self.shape.all_sides[yaw].bounds.tolist()
        (x, y, z), (lowest, highest) = bars.centres.T, np.multiply(GRASPING.rail_heights, self.height)
        is_rail = (abs(bars.axes[:, 1]) > 0.9) & (x < near + GRASPING.rail_depth) & (lowest < z) & (z < highest)
        is_rail &= z > min(top, highest) - GRASPING.rail_drop
        if not is_rail.any():
            return None
        rail = bars.where(is_rail & (z > z[is_rail].max() - 0.03))
        if (length := np.ptp(y := rail.centres[:, 1])) < GRASPING.shortest_rail:
            return None
        hands = _HANDS[self.hands or "both"]
        spread = min(length / 2, GRASPING.rail_spread * self._size) * (len(hands) - 0.7) / 1.3
        wanted = [(y.min() + y.max()) / 2 + _SIDES[hand] * spread for hand in hands]
        on = rail.where(np.array([abs(y - each).argmin() for each in wanted]))
        normals, thumbs = [_Z - 0.7 * _X] * len(hands), [-_SIDES[hand] * _Y for hand in hands]
        return _on_bars("wrap", hands, on, normals, thumbs, yaw, -GRASPING.rail_reward)

    def flat(self, yaw: float) -> Grasp | None:
        """To push what is too tall to take by its top: with the palms on a face at that side, and the fingers up."""
        seen, z = self.shape.all_sides[yaw], GRASPING.flat_heights[0] * self.height
        (near, right, _), (_, left, top) = seen.bounds.tolist()
        hands, spread = _HANDS[self.hands or "both"], min(GRASPING.rail_spread * self._size, 0.35 * (left - right))
        if top < GRASPING.flat_heights[1] * self.height or spread < GRASPING.hand_width:
            return None
        wanted = np.array([(near, (left + right) / 2 + _SIDES[hand] * spread, z) for hand in hands])
        palms, normals = _palms_near(seen, [(each, -_X) for each in wanted])
        palms[:, 1:] = wanted[:, 1:]  # On a large face, the surface's points lie far apart.
        is_on = abs(seen.distance(torch.from_numpy(palms).float()).numpy() - PALM_DEPTH).max() < PALM_DEPTH
        if not (is_on and normals[:, 0].max() < -0.9 and palms[:, 0].max() < near + GRASPING.rail_depth):
            return None
        thumbs = _unit(np.array([0.6 * _Z - _SIDES[hand] * _Y for hand in hands]))
        return Grasp("clamp", hands, palms, normals, thumbs, 0.0).turned(-yaw)

    def sliding(self, along: float) -> list[Grasp]:
        """To push or pull it, on a bar or else on the near edge: from each side, and facing `along`, a yaw."""
        found, hands = [], _HANDS[self.hands or "both"]
        for yaw, seen in (self.shape.sides | {along: self.shape.seen_from(along)}).items():
            (near, right, _), (_, left, top) = seen.bounds.tolist()
            spread, z = min(GRASPING.rail_spread, 0.35 * (left - right)), min(top, 0.58 * self.height)
            wanted = [(near + 0.03, (left + right) / 2 + _SIDES[hand] * spread, z) for hand in hands]
            facing = _unit(_Z * (2 if z == top else 0.3) - _X)
            palms, normals = _palms_near(seen, [(each, facing) for each in wanted])
            cost = palms[:, 0].mean() - near + z - palms[:, 2].mean()
            on_edge = Grasp("clamp", hands, palms, normals, 0 * palms, 0.0, cost).turned(-yaw)
            grasp = (yaw in self.shape.sides and self.pushing(yaw)) or on_edge
            askew = abs(math.remainder(yaw - along, math.tau))
            found.append(grasp._replace(cost=grasp.cost + GRASPING.askew_cost * askew))
        return found

    def given(self) -> list[Grasp]:
        """At the user's grips, from each side from which hands could take them."""
        assert self.grips is not None
        nearest = self.solid.tree.query(self.grips)[1]
        points, normals = self.solid.points[nearest], self.solid.normals[nearest]
        options: list[tuple[tuple[int, ...], float]]
        if len(points) == 2:
            across = math.atan2(*(points[0] - points[1])[1::-1])
            options = [((LEFT, RIGHT), across - math.pi / 2), ((RIGHT, LEFT), across + math.pi / 2)]
        else:
            options = [((hand,), yaw) for hand in _SIDES for yaw in self.shape.all_sides]
            if same := [g for g in self._natural if len(g.hands) == 1 and math.dist(g.palms[0], points[0]) < 0.05]:
                return same
        found = []
        for hands, yaw in options:
            grasp = Grasp("clamp", hands, points + PALM_DEPTH * normals, normals, 0 * normals, yaw).turned(yaw)
            outwards = np.array([(-0.7, 0.7 * _SIDES[hand], 0) for hand in hands])
            depth = grasp.palms[:, 0].mean() - self.shape.seen_from(yaw).bounds[0, 0].item()
            cost = 3 * depth - (grasp.normals * outwards).sum() + GRASPING.left_cost * (hands == (LEFT,))
            order = np.argsort(hands)
            palms, backs = grasp.palms[order], grasp.normals[order]
            found.append(Grasp("clamp", tuple(sorted(hands)), palms, backs, 0 * backs, 0.0, cost).turned(-yaw))
        least = min(grasp.cost for grasp in found)
        return [grasp for grasp in found if grasp.cost < least + GRASPING.worst_given and self._is_allowed(grasp)]

    def refusal(self) -> GripError:
        if self.hands in ("left", "right") or (self.grips is not None and len(self.grips) == 1):
            if self.mass > (most := HEAVIEST_IN_ONE_HAND * strength(self.height)):
                return GripError(f"The object weighs {self.mass:.3g} kg, and one hand lifts at most {most:.3g}.")
            return GripError("One hand cannot hold this object up: it has no handle, neck or rim that would bear it.")
        where = "at these grips" if self.grips is not None else "anywhere"
        return GripError(f"No grip holds this object up: hands cannot squeeze it hard enough {where}. Push it.")

    @cached_property
    def _natural(self) -> list[Grasp]:
        """Those that the object is made for, or small enough for."""
        if self._extent.max() > GRASPING.largest_with_handles:
            return []
        yaws, bars = list(self.shape.sides), self.solid.bars
        if len(bars.radii):  # A round thing has no sides, but its handles lie opposite each other.
            offsets = (bars.centres - self.solid.centre)[:, :2]
            x, y = np.linalg.eigh(offsets.T @ offsets)[1][:, 0]
            across = math.atan2(y, x)
            yaws += [across, across + math.pi] * (abs(math.remainder(across - yaws[0], math.pi / 2)) > 0.1)
        found = [*self._hanging(), *(grasp for yaw in yaws if (grasp := self._two_handles(yaw)))]
        if self.mass < GRASPING.light * strength(self.height) and not found:
            found += self._by_side_handle()
            found += [*self._wrapped(), *self._from_above()]
            is_flat = self._extent[2] <= GRASPING.lowest_palm  # No finger gets under it.
            if not found and self._is_small and not is_flat:
                found += self._anywhere()
        return list(filter(self._is_allowed, found))

    @cached_property
    def _extent(self) -> Floats:
        return self.shape.bounds.diff(dim=0)[0].double().numpy()

    @property
    def _is_small(self) -> bool:
        return self._extent.max() < GRASPING.small * self._size and self.mass <= GRASPING.light / 3

    @property
    def _size(self) -> float:
        return self.height / DEFAULT_HEIGHT

    def _at_level(self, grasp: Grasp, level: float) -> Grasp:
        """Dearer if the arm would have to come from above to a place that is high up."""
        from_above = 1.0 if grasp.kind == "hang" else float(grasp.normals[:, 2].mean().clip(0))
        highest = looked_up(from_above, GRASPING.highest_from_above) * self.height
        return grasp._replace(cost=grasp.cost + GRASPING.too_high_cost * max(level + grasp.palms[0, 2] - highest, 0))

    def _is_allowed(self, grasp: Grasp) -> bool:
        is_wanted = self.hands is None or grasp.hands == _HANDS[self.hands]
        return is_wanted and (self._is_strong_enough(grasp) or self.grips is not None)

    def _is_strong_enough(self, grasp: Grasp) -> bool:
        return len(grasp.hands) == 2 or self.mass <= HEAVIEST_IN_ONE_HAND * strength(self.height)

    def _holds(self, grasp: Grasp) -> bool:
        return self._is_strong_enough(grasp) and self.solid.squeeze(grasp.palms) <= MOST_SQUEEZE

    def _bars(self, yaw: float) -> Bars:
        bars = self.solid.bars
        return Bars(_seen(bars.centres, yaw), _seen(bars.axes, yaw), bars.radii)

    def _hanging(self) -> Iterator[Grasp]:
        """By a level bar at the top, over the centre of mass."""
        bars, top = self.solid.bars, self._extent[2]
        offsets = bars.centres - self.solid.centre
        aside = np.linalg.norm(offsets[:, :2], axis=1)
        is_handle = (abs(bars.axes[:, 2]) < 0.4) & (bars.centres[:, 2] > top - GRASPING.rail_drop * min(top, 1))
        is_handle &= aside < GRASPING.hanging_slant * offsets[:, 2] + 0.02
        if is_handle.any() and top < GRASPING.tallest_hanging * self.height:
            best = np.array([np.where(is_handle, aside, np.inf).argmin()])
            along = math.atan2(*bars.axes[best[0], 1::-1])
            for yaw in along, along + math.pi:
                for hand, side in _SIDES.items():
                    bar = self._bars(yaw).where(best)
                    yield _on_bars("hang", (hand,), bar, [side * _Y + 0.45 * _Z], [_X], yaw, GRASPING.handle_cost)
                    across = self._bars(yaw + math.pi / 2).where(best)  # With the forearm level, for high supports.
                    cost = GRASPING.handle_cost + GRASPING.overhand_cost
                    yield _on_bars("wrap", (hand,), across, [_Z - 0.8 * _X], [-side * _Y], yaw + math.pi / 2, cost)

    def _two_handles(self, yaw: float) -> Grasp | None:
        """By a level bar at either side, above the centre of mass."""
        bars, centre = self._bars(yaw), _seen(self.solid.centre, yaw)
        (x, y, z), across = (bars.centres - centre).T, _seen(self.solid.points[::8], yaw)[:, 1] - centre[1]
        low, high = across.min(), across.max()
        if high - low > 2 * GRASPING.widest * self._size or not len(x):
            return None
        is_handle = (abs(bars.axes[:, 0]) > 0.85) & (abs(x) < GRASPING.rail_depth / 2) & (z > -0.01)
        is_handle &= bars.centres[:, 2] < GRASPING.tallest_hanging * self.height
        sides = [is_handle & (y > high - 0.06), is_handle & (y < low + 0.06)]
        if not all(own.any() for own in sides) or high - low < 2 * GRASPING.hand_width:
            return None
        pair = bars.where(np.array([np.where(own, abs(x) - z, np.inf).argmin() for own in sides]))
        normals = [side * _Y + 0.45 * _Z for side in _SIDES.values()]
        return _on_bars("wrap", (LEFT, RIGHT), pair, normals, [_X, _X], yaw, GRASPING.handle_cost + 0.3)

    def _by_side_handle(self) -> Iterator[Grasp]:
        """By a cup's upright handle, or a pan's level one."""
        bars = self.solid.bars
        offsets = (bars.centres - self.solid.centre) * (1, 1, 0)
        aside = np.linalg.norm(offsets, axis=1)
        outwards = offsets / aside.clip(1e-6)[:, None]
        is_upright, is_radial = abs(bars.axes[:, 2]) > 0.8, abs((bars.axes * outwards).sum(axis=1)) > 0.85
        is_handle = (aside > 0.03) & (bars.centres[:, 2] > 0.3 * self._extent[2]) & (is_upright | is_radial)
        if not is_handle.any() or self._extent.max() > GRASPING.largest_cup:
            return
        if np.linalg.norm(outwards[is_handle & is_upright].sum(axis=0)) < 0.5 * (is_handle & is_upright).sum():
            return  # Uprights all round are legs, or a cage.
        if (is_handle & is_upright).any():
            is_handle &= is_upright
            costs = bars.radii - 0.1 * abs(bars.axes[:, 2]) - 0.3 * aside
        else:
            costs = abs(aside - aside[is_handle].min() - GRASPING.hand_width / 2)
        best = np.array([np.where(is_handle, costs, np.inf).argmin()])
        bearing = math.atan2(*offsets[best[0], 1::-1])
        for hand, side in _SIDES.items():
            if is_upright[best[0]]:
                yaw = bearing - side * GRASPING.cup_bearing
                normal, thumb = _seen(outwards[best[0]], yaw), _Z
            else:
                yaw, normal, thumb = bearing - side * GRASPING.pan_bearing, side * _Y + _Z, _X
            yield _on_bars("wrap", (hand,), self._bars(yaw).where(best), [normal], [thumb], yaw, GRASPING.handle_cost)

    def _wrapped(self) -> Iterator[Grasp]:
        """Round a narrow body, a neck or a stem, as near to the centre of mass as it can be."""
        centre, top = self.solid.centre, self._extent[2]
        levels = np.arange(GRASPING.lowest_palm, min(top - 0.02, 0.6 * self.height), 0.02)
        wanted = max(centre[2], min(top / 2 + 0.2, 0.5 * self.height) * (top > 0.5))
        for yaw in self.shape.sides:
            points = _seen(self.solid.points[::4], yaw)
            for z in levels[np.argsort(abs(levels - wanted))]:
                ring = points[abs(points[:, 2] - z) < 0.03, :2]
                if len(ring) and (np.ptp(ring, axis=0) < np.multiply(GRASPING.widest_wrap, self._size**0.5)).all():
                    middle = np.r_[min(ring[:, 0].min() + 0.045, ring[:, 0].mean()), ring[:, 1].mean(), z]
                    for hand, side in _SIDES.items():
                        yield from self._cast("wrap", hand, middle, side * _Y - 0.2 * _X, _Z, yaw, GRASPING.wrap_cost)
                    break

    def _from_above(self) -> Iterator[Grasp]:
        for yaw, seen in self.shape.sides.items():
            depth, width, top = seen.bounds.diff(dim=0)[0].tolist()
            if max(depth, top) < GRASPING.widest_pinch and width < GRASPING.small:
                for hand, side in _SIDES.items():
                    middle, normal = np.r_[_seen(self.solid.centre, yaw)[:2], top / 2], _Z - 0.35 * _X + 0.1 * side * _Y
                    yield from self._cast("pinch", hand, middle, normal, -side * _Y, yaw, GRASPING.wrap_cost + 0.2)

    def _cast(
        self, kind: Kind, hand: int, middle: Floats, normal: Floats, thumb: Floats, yaw: float, cost: float
    ) -> Iterator[Grasp]:
        """The hand where it meets the surface, if it comes along its normal towards a point."""
        normal = _unit(normal)
        outside = _seen(middle + GRASPING.widest_pinch * normal, -yaw)
        hit = self.solid.surface.first_hits(outside[None], _seen(-normal, -yaw))[0]
        if hit < GRASPING.widest_pinch + 0.01:
            palm = middle + (GRASPING.widest_pinch - hit + PALM_DEPTH) * normal
            thumb = _unit(thumb - normal * (thumb @ normal))
            cost += GRASPING.left_cost * (hand == LEFT)
            yield Grasp(kind, (hand,), palm[None], normal[None], thumb[None], 0.0, cost).turned(-yaw)

    def _anywhere(self) -> Iterator[Grasp]:
        """In one hand, by whatever rim, edge or corner near the top will bear it."""
        for yaw, seen in self.shape.sides.items():
            for hand, side in _SIDES.items():
                for x, y in (0, 0.5), (0.5, 0.5 + side / 2), (0, 0.5 + side / 2):
                    wanted = seen.in_box(torch.tensor([x, y, 1.0])).numpy().clip(max=0.5 * self.height)
                    palm, normal = _palm_near(seen, wanted, _unit(np.array([x - 0.5, y - 0.5, 0.2])))
                    grasp = Grasp("pinch", (hand,), palm[None], normal[None], 0 * palm[None], 0.0).turned(-yaw)
                    if (squeeze := self.solid.squeeze(grasp.palms)) < GRASPING.safe_squeeze:
                        cost = GRASPING.squeeze_cost * squeeze + GRASPING.left_cost * (hand == LEFT)
                        cost += GRASPING.bent_wrist_cost * max(-normal[0] - 0.6, 0)
                        yield grasp._replace(cost=cost + GRASPING.wrap_cost)

    def _clamps(self, yaw: float, level: float) -> list[Grasp]:
        """The best two pairs of palms: on the sides or, for something wide, under the near edge."""
        seen, centre = self.shape.sides[yaw], _seen(self.solid.centre, yaw)
        (near, right, _), (_, left, top) = seen.bounds.tolist()
        handy = float(np.clip(GRASPING.handy * self.height - level, min(0.3 * top, 0.1), 0.8 * top))
        handy = min(handy, GRASPING.handy * self.height)
        if level > GRASPING.high_levels[0] * self.height:  # The arms come up over the edge, and need room there.
            handy = max(handy, min(0.7 * top, GRASPING.over_edge, GRASPING.stretched * self.height - level))
        deepest = np.interp(level / self.height, GRASPING.high_levels, (GRASPING.deepest, GRASPING.hand_width / 3))
        depths = dict.fromkeys(min(centre[0], near + share * deepest * self._size) for share in (1, 0.6))
        found, spread = [], GRASPING.rail_spread * self._size
        for z in dict.fromkeys((handy, min(top, GRASPING.handy * self.height), 0.7 * handy, min(centre[2], handy))):
            by_sides = [[((x, y, z), side * _Y) for side, y in ((1, left), (-1, right))] for x in depths]
            by_edge = [((near, centre[1] + side * spread, z), _unit(-_X - _Z + side * _Y / 2)) for side in (1, -1)]
            for wanted in *by_sides, by_edge:
                palms, normals = _palms_near(seen, wanted)
                apart = palms[0] - palms[1]
                too_wide = max(apart[1] / self._size - 2 * GRASPING.easy_width, 0)
                if apart[1] > 0.05 and too_wide < 2 * (GRASPING.widest - GRASPING.easy_width):
                    cost = 2 * abs(palms[:, 2].mean() - handy) + 3 * (too_wide + abs(apart[0]) + abs(apart[2]))
                    cost += 3 * max(palms[:, 0].mean() - near - GRASPING.deepest * self._size / 2, 0)
                    cost += 0.5 * (normals[:, [0, 2]].clip(0).sum() + (normals[:, 1] * (-1, 1)).clip(0).sum())
                    found.append(Grasp("clamp", (LEFT, RIGHT), palms, normals, 0 * palms, 0.0, cost).turned(-yaw))
        tried = [(grasp, self.solid.squeeze(grasp.palms)) for grasp in found]
        held = [g._replace(cost=g.cost + GRASPING.squeeze_cost * s) for g, s in tried if s < GRASPING.safe_squeeze]
        return sorted(held, key=_cost)[:2]


def grasps_for(request: Request, step: Step) -> Grasps:
    action = request.actions.get(step.action)
    hands = step.hands or ("both" if action and action.skill.overhead and request.grips is None else None)
    return Grasps(request.object.shape, request.object.solid, request.mass, request.height, hands, request.grips)


def cart_sides(request: Request, step: Step) -> list[float]:
    """Those from which the object is pushed or pulled: that of the given grips, or of a cart's bar. Often none."""
    if not request.can_walk or request.actions[step.action].skill.carries:
        return []
    grasps, sides = grasps_for(request, step), request.object.shape.sides
    if request.grips is not None:
        return [
            max(sides, key=lambda yaw: math.cos(yaw - grasp.yaw)) for grasp in sorted(grasps.given(), key=_cost)[:1]
        ]
    is_cart = {yaw: (seen.bounds.diff(dim=0)[0, ::2].numpy() > GRASPING.cart).any() for yaw, seen in sides.items()}
    return [yaw for yaw in sides if is_cart[yaw] and grasps.pushing(yaw)]


def _cost(grasp: Grasp) -> float:
    return grasp.cost


def held_grasp(motion: Motion, shape: Shape) -> Grasp:
    """The one that the hands have in a motion's last frame."""
    last = motion[-1:]
    hands = [hand for hand in _SIDES if last.touching[0, hand] > 0.5]
    palms = last.in_object(last.joints[:, PALMS])[0, hands].double().numpy()
    axes = (last.R_world_object[0].T @ last.R_world_bone[0, WRISTS])[hands].double().numpy()
    fingers_down = -_SIDES[hands[0]] * axes[0, 2, 1]
    is_on_top = palms[0, 2] > shape.bounds[1, 2].item() - 0.05 > GRASPING.widest_pinch
    kind: Kind = "clamp" if len(hands) == 2 else "hang" if is_on_top and fingers_down > 0.5 else "wrap"
    facing = math.atan2(axes[0, 1, 0], axes[0, 0, 0]) if kind == "hang" else (last.person - last.object)[0, 2].item()
    return Grasp(kind, tuple(hands), palms, axes[..., 2], axes[..., 0], facing)


def _on_bars(
    kind: Kind, hands: tuple[int, ...], bars: Bars, normals: list[Floats], thumbs: list[Floats], yaw: float, cost: float
) -> Grasp:
    """With each bar across a hand, which is turned as nearly as it can be to its normal and its thumb."""
    axes = bars.axes * np.sign((bars.axes * thumbs).sum(axis=1, keepdims=True) + 1e-9)
    own = _unit(normals - axes * (axes * normals).sum(axis=1, keepdims=True))
    palms = bars.centres + (bars.radii[:, None] + PALM_DEPTH) * own
    return Grasp(kind, hands, palms, own, axes, 0.0, cost + GRASPING.left_cost * (hands == (LEFT,))).turned(-yaw)


def _palm_near(shape: Shape, wanted: Floats | tuple[float, ...], facing: Floats) -> tuple[Floats, Floats]:
    """A palm on the surface near a place, and its normal. On a flat thing it comes from above, over the edge."""
    points, normals = shape.points.double().numpy(), shape.normals.double().numpy()
    wanted = np.maximum(wanted, (-np.inf, -np.inf, GRASPING.lowest_palm))
    best = (np.linalg.norm(points - wanted, axis=1) - GRASPING.facing_reward * normals @ facing).argmin()
    lack = max(GRASPING.lowest_palm - points[best, 2], 0)
    normal = normals[best] + _Z * lack / PALM_DEPTH
    normal[2] = max(normal[2], -np.interp(points[best, 2], GRASPING.room_beneath, (0, 1)))
    normal = _unit(normal)
    return points[best] + PALM_DEPTH * normal, normal


def _palms_near(shape: Shape, wanted: Sequence[tuple[Floats | tuple[float, ...], Floats]]) -> tuple[Floats, Floats]:
    """(N, 3) palms and normals, for the places and directions of `_palm_near`."""
    palms, normals = zip(*(_palm_near(shape, *each) for each in wanted), strict=True)
    return np.array(palms), np.array(normals)


def _seen(points: Floats, yaw: float) -> Floats:
    """Points or directions, in a frame that is turned by `yaw`."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return points @ np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
