"""For each digit of a hand, the sequence of a lattice's poses that costs least over a clip: Viterbi's algorithm."""

from typing import NamedTuple

import numpy as np

from rog_models.body.finger_lattice import GRASP, Lattice
from rog_models.body.fingers import MOST_TURN
from rog_models.geometry.patches import Patches, distance_at, patch_centre
from rog_models.geometry.vectors import add, dot, matrix, squared_distance, times, vector
from rog_models.jit import Array, inner
from rog_models.kernels import kernel

_FAR = 1.0  # Metres.


class HandKeys(NamedTuple):
    """One hand at K key frames."""

    wrist: Array  # (K, 3), in the object's frame
    R_object_wrist: Array  # (K, 3, 3)
    is_near: Array  # (K,): whether the object is within reach
    patch: Array  # (K,): the index of the patch to read, or -1
    ground: Array  # (K, 4): a point p of the wrist's frame is ground[:3] . p + ground[3] over the floor or support
    is_low: Array  # (K,): whether that is within reach
    holding: Array  # (K,)
    is_closing: Array  # (K,): whether it holds, or is about to or just did
    gap: Array  # (K,): the metres that its skin should keep from the object
    openness: Array  # (K,) from 0 to 1


@kernel
def cheapest_poses(lattice: Lattice, side: int, keys: HandKeys, patches: Patches) -> Array:
    """(K, 5, 3): each digit's pose at each key."""
    count, states = len(keys.holding), lattice.poses.shape[1]
    chosen, totals = np.empty((count, 5, 3), np.float32), np.empty((count, states), np.float32)
    gaps, spare = np.empty((states, 3, 2), np.float32), np.empty((2, states), np.float32)
    for digit in range(5):
        measured = -1  # The key at which `gaps` were found.
        for key in range(count):
            own = totals[key]
            if key:
                _arrive(lattice, digit, totals[key - 1], own, spare)
            else:
                own[:] = 0
            _add_pose_costs(lattice, digit, keys, key, own)
            if keys.is_near[key]:
                if measured < 0 or _has_moved(keys, measured, key):
                    _measure(lattice, side, digit, keys, key, patches, gaps)
                    measured = key
                _add_object_costs(gaps, keys.holding[key], keys.gap[key], own)
            if keys.is_low[key]:
                _add_ground_costs(lattice.centres[side, digit], lattice.radii[digit], keys.ground[key], own)
        state = int(np.argmin(totals[-1]))
        for key in range(count - 1, -1, -1):
            if key < count - 1:
                state = _best_before(lattice, digit, totals[key], state)
            for axis in range(3):
                chosen[key, digit, axis] = lattice.poses[digit, state, axis]
    return chosen


@inner
def _change_cost(degrees: float) -> float:
    """Of turning so far about one axis, from a key to the next."""
    return degrees * (GRASP.change_cost[0] + degrees * GRASP.change_cost[1])


@inner
def _most_steps(lattice: Lattice, digit: int, axis: int) -> int:
    return min(int(MOST_TURN * GRASP.stride / lattice.steps[digit, axis]), lattice.counts[digit, axis] - 1)


@inner
def _arrive(lattice: Lattice, digit: int, before: Array, after: Array, spare: Array) -> None:
    """The least cost with which each pose can be reached. That of a change is a sum over the axes, so take each."""
    inner_size = len(before)
    for axis in range(3):
        source = before if axis == 0 else spare[axis - 1]
        target = after if axis == 2 else spare[axis]
        size = inner_size
        inner_size //= lattice.counts[digit, axis]
        for state in range(len(source)):
            target[state] = source[state]
        for steps in range(1, _most_steps(lattice, digit, axis) + 1):
            cost, shift = np.float32(_change_cost(steps * lattice.steps[digit, axis])), steps * inner_size
            for first in range(0, len(source), size):
                for state in range(first, first + size - shift):
                    low, high = np.uint64(state), np.uint64(state + shift)
                    target[low] = min(target[low], source[high] + cost)
                    target[high] = min(target[high], source[low] + cost)


@inner
def _best_before(lattice: Lattice, digit: int, totals: Array, state: int) -> int:
    """The pose at a key from which `state` at the next one was reached."""
    best, least, longest = state, np.float64(totals[state]), MOST_TURN * GRASP.stride
    for other in range(len(totals)):
        if totals[other] < least:
            total = np.float64(totals[other])
            for axis in range(3):
                degrees = abs(lattice.poses[digit, other, axis] - lattice.poses[digit, state, axis])
                total += _change_cost(degrees) if degrees <= longest else np.inf
            if total < least:
                best, least = other, total
    return best


@inner
def _add_pose_costs(lattice: Lattice, digit: int, keys: HandKeys, key: int, costs: Array) -> None:
    habit, share = vector(lattice.habits[digit, int(keys.holding[key])]), keys.openness[key]
    wanted = habit[0] * share, habit[1] * share, habit[2] * share
    weight = GRASP.holding_pose_cost if keys.is_closing[key] else GRASP.pose_cost
    poses, strain = lattice.poses[digit], lattice.strain[digit]
    for state in range(len(costs)):
        costs[state] += weight * squared_distance(vector(poses[state]), wanted) + strain[state]


@inner
def _has_moved(keys: HandKeys, then: int, now: int) -> bool:
    """Whether some point within reach may have gone further than `unmoved` on the object."""
    moved = squared_distance(vector(keys.wrist[then]), vector(keys.wrist[now]))
    for row in range(3):
        turned = squared_distance(vector(keys.R_object_wrist[then, row]), vector(keys.R_object_wrist[now, row]))
        moved += GRASP.reach**2 * turned
    return moved > GRASP.unmoved**2 or keys.patch[then] != keys.patch[now]


@inner
def _measure(lattice: Lattice, side: int, digit: int, keys: HandKeys, key: int, patches: Patches, gaps: Array) -> None:
    """Fill in (S, 3, 2): for each pose and bone, the least gap between its skin and the object, and that at its end."""
    R, wrist, patch = matrix(keys.R_object_wrist[key]), vector(keys.wrist[key]), keys.patch[key]
    middle = patch_centre(patches, patch)
    centres, radii, curls = lattice.centres[side, digit], lattice.radii[digit], lattice.counts[digit, 2]
    for state in range(len(gaps)):
        gap = least = before = 0.0
        for bone in range(3):
            if bone == 0 and state % curls:  # Only the curl differs from the pose before.
                least, gap = np.float64(gaps[state - 1, 0, 0]), np.float64(gaps[state - 1, 0, 1])
            else:
                least = _FAR
                for sphere in range(3 * bone, 3 * bone + 3):
                    before = gap
                    if gap > -GRASP.buried:
                        centre = add(wrist, times(R, vector(centres[state, sphere])))
                        gap = distance_at(patches, patch, middle, centre) - radii[sphere]
                    least = min(least, gap)
                if bone == 2:  # A finger holds with its pad, and not with its nail or its very end alone.
                    gap = max(gap, before)
            gaps[state, bone, 0], gaps[state, bone, 1] = least, gap


@inner
def _add_object_costs(gaps: Array, holding: bool, allowed: float, costs: Array) -> None:
    for state in range(len(costs)):
        cost = 0.0
        for bone in range(3):
            cost += GRASP.overlap_cost * max(allowed - gaps[state, bone, 0], 0.0) ** 2
            pull = GRASP.tip_cost if bone == 2 else GRASP.wrap_cost
            cost += holding * pull * min(max(gaps[state, bone, 1], GRASP.pulled[0]), GRASP.pulled[1])
        costs[state] += cost


@inner
def _add_ground_costs(centres: Array, radii: Array, ground: Array, costs: Array) -> None:
    for state in range(len(costs)):
        for sphere in (2, 5, 6, 7):  # A plane meets a straight bone at an end.
            gap = dot(vector(ground), vector(centres[state, sphere])) + ground[3] - radii[sphere]
            costs[state] += GRASP.overlap_cost * max(GRASP.free_gap - gap, 0.0) ** 2
