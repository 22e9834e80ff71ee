"""Searching a lattice of floor poses for a footprint's cheapest way. Everything here is in the world frame.

SciPy's Dijkstra finds each node's cost for a disc. That guides A* over nodes and headings, which is written here
because it must be lazy: it visits a few thousand of a house's three million states, and a library wants them all.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rog_models.geometry.voxels import CELL, Cells
from rog_models.jit import Array, Compiled, inner
from rog_models.planning.footprint import Floats, Footprint
from rog_models.planning.tuning import ROUTING
from rog_models.world.floor_plan import REACH, STEP, gap_at

CELLS_A_NODE, HEADINGS = 4, 24
PITCH = CELLS_A_NODE * CELL  # Metres between nodes.
_MOVES = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
_LENGTHS = PITCH * np.linalg.norm(_MOVES, axis=1)
_STARTED, _CLOSED = 10, 16  # In place of the move that led to a state; and a flag on it.


class End(NamedTuple):
    """A pose at which a way may start or end."""

    footprint: int
    pose: Floats  # (3,): the person's
    cost: float = 0.0
    is_yaw_open: bool = False  # Whether the yaw may change, with the footprint's point staying where it is.


class Found(NamedTuple):
    start: End
    goal: End
    poses: Floats  # (N, 3), on the lattice


@dataclass(frozen=True)
class Lattice:
    """The nodes within a rectangle of a floor plan."""

    plan: Cells
    first: NDArray[np.int64]  # (2,): in nodes from the origin
    shape: tuple[int, int]

    @classmethod
    def over(cls, plan: Cells, low: Floats, high: Floats) -> "Lattice":
        first, last = np.floor(low / PITCH).astype(np.int64) - 1, np.ceil(high / PITCH).astype(np.int64) + 1
        return cls(plan, first, tuple((last - first + 1).tolist()))

    @cached_property
    def room(self) -> NDArray[np.float32]:
        """(X, Y): metres from each node to the nearest obstacle."""
        cells = Cells(np.zeros(np.multiply(self.shape, CELLS_A_NODE), np.uint8), self.first * CELLS_A_NODE)
        nearness = cells.overlaid([self.plan], np.maximum).values[::CELLS_A_NODE, ::CELLS_A_NODE]
        return np.float32(REACH - CELL / 2) - np.float32(STEP) * nearness

    def nodes(self, points: Floats) -> NDArray[np.int64]:
        """The flat indices of the nodes that are nearest to (N, 2) points."""
        i, j = (np.rint(points[:, :2] / PITCH).astype(np.int64) - self.first).T
        return i * self.shape[1] + j

    def points(self, nodes: NDArray[np.int64]) -> Floats:
        return PITCH * (np.stack(np.divmod(nodes, self.shape[1]), -1) + self.first)

    def costs_to(self, goals: NDArray[np.int64], effort: NDArray[np.floating]) -> tuple[Floats, NDArray[np.int32]]:
        """Each node's cost to the nearest goal node, and its next node, given the (X, Y) cost of a metre."""
        effort = np.pad(effort[1:-1, 1:-1], 1, constant_values=np.inf).ravel()
        steps = (_MOVES @ (self.shape[1], 1)).astype(np.int32)
        neighbours = (np.arange(len(effort), dtype=np.int32)[:, None] + steps).clip(0, len(effort) - 1)
        starts = np.arange(0, neighbours.size + 1, len(steps), dtype=np.int32)
        graph = csr_array(((effort[neighbours] * _LENGTHS).ravel(), neighbours.ravel(), starts), (len(effort),) * 2)
        return dijkstra(graph, indices=np.unique(goals), min_only=True, return_predecessors=True)[:2]

    def estimates(self, goals: Sequence[End]) -> Floats:
        """(X, Y): about the least cost to a goal, and infinite where not even the narrowest body can get there."""
        effort = 1 + ROUTING.shyness * (1 - (self.room - ROUTING.half_width) / ROUTING.comfort).clip(0, 1) ** 2
        effort[self.room < ROUTING.half_depth] = np.inf
        return self.costs_to(self.nodes(np.array([goal.pose for goal in goals])), effort)[0].reshape(self.shape)

    def cheapest(
        self,
        footprints: Sequence[Footprint],
        starts: Sequence[End],
        goals: Sequence[End],
        estimates: Floats,
        least_gap: float,
    ) -> Found | None:
        """A way that keeps one footprint, on which no gap is under `least_gap` metres."""
        most = max(len(each.discs) for each in footprints)
        discs = np.stack([np.resize(each.discs, (most, 3)) for each in footprints])
        size = len(footprints) * estimates.size * HEADINGS  # Pages of zeros cost nothing until they are written.
        costs, tolls, moves = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.uint8)
        (entries, entry_costs), (exits, exit_costs) = self._states(starts), self._states(goals)
        order = np.lexsort((exit_costs, exits))
        search = _Search(self.plan, self.first, discs, _move_costs(footprints[0]), least_gap, costs, tolls, moves)
        last = _a_star(search, estimates, entries, entry_costs, exits[order], exit_costs[order])
        if last < 0:
            return None
        states = _traced(moves, last, self.shape[1])
        yaws = np.unwrap(states % HEADINGS * math.tau / HEADINGS)
        start, goal = (
            ends[int(np.where(own == state, own_costs, np.inf).argmin()) * len(ends) // len(own)]
            for ends, own, own_costs, state in (
                (starts, entries, entry_costs, states[0]),
                (goals, exits, exit_costs, last),
            )
        )
        return Found(start, goal, np.c_[self.points(states // HEADINGS % estimates.size), yaws])

    def _states(self, ends: Sequence[End]) -> tuple[NDArray[np.int64], Floats]:
        """The nine states round each end, and what each costs."""
        poses = np.array([end.pose for end in ends])
        nodes = self.nodes(poses)[:, None] + np.append(0, _MOVES @ (self.shape[1], 1))
        misses = np.linalg.norm(self.points(nodes) - poses[:, None, :2], axis=-1)
        nodes += np.array([end.footprint for end in ends])[:, None] * math.prod(self.shape)
        states = nodes * HEADINGS + np.rint(poses[:, 2:] * HEADINGS / math.tau).astype(np.int64) % HEADINGS
        return states.ravel(), (ROUTING.miss_cost * misses + [[end.cost] for end in ends]).ravel()


class _Search(NamedTuple):
    plan: Cells
    first: Array
    discs: Array  # (footprints, N, 3)
    move_costs: Array  # (headings, 10): of the eight moves, and of a turn to either side
    least_gap: float
    costs: Array  # For each state, plus one; zero if it has not been reached.
    tolls: Array  # The factor on the moves into it; zero if unknown, and infinite if it is blocked.
    moves: Array  # The one that led to it.


def _move_costs(footprint: Footprint) -> Floats:
    forwards, sideways, backwards, turning = footprint.effort
    angles = np.arctan2(_MOVES[:, 1], _MOVES[:, 0]) - np.arange(HEADINGS)[:, None] * math.tau / HEADINGS
    ahead = np.cos(angles) * np.where(np.cos(angles) > 0, forwards, backwards)
    return np.c_[
        _LENGTHS * np.hypot(ahead, sideways * np.sin(angles)), np.full((HEADINGS, 2), turning * math.tau / HEADINGS)
    ]


@inner
def _toll(search: _Search, state: int, width: int, depth: int) -> float:
    if search.tolls[state] == 0:
        node = state // HEADINGS
        x, y = PITCH * (node // depth % width + search.first[0]), PITCH * (node % depth + search.first[1])
        gap = gap_at(search.plan, search.discs[node // (width * depth)], x, y, state % HEADINGS * math.tau / HEADINGS)
        toll = 1 + ROUTING.shyness * max(1 - gap / ROUTING.comfort, 0.0) ** 2 + ROUTING.squeezing * (gap < 0)
        search.tolls[state] = toll if gap >= search.least_gap else np.inf
    return np.float64(search.tolls[state])


@inner
def _neighbour(state: int, move: int, depth: int, sign: int) -> int:
    if move < 8:
        return state + sign * (_MOVES[move, 0] * depth + _MOVES[move, 1]) * HEADINGS
    return state - state % HEADINGS + (state + sign * (1 if move == 8 else -1)) % HEADINGS


@Compiled
def _a_star(
    search: _Search, estimates: Array, starts: Array, start_costs: Array, goals: Array, goal_costs: Array
) -> int:
    """The state in which the cheapest way ends, or -1. The `goals` are sorted; estimates at the rim are infinite."""
    (width, depth), ahead = estimates.shape, estimates.reshape(-1)
    queue, best, least, spare = [(np.inf, -1)], -1, np.inf, goal_costs.min()
    for index in range(len(starts)):
        state, cost = starts[index], 1 + start_costs[index] - start_costs.min()
        if _toll(search, state, width, depth) < np.inf and not 0 < search.costs[state] < cost:
            search.costs[state], search.moves[state] = cost, _STARTED
            heapq.heappush(queue, (cost + ROUTING.greed * ahead[state // HEADINGS % len(ahead)], state))
    for _ in range(ROUTING.most_states):
        bound, state = heapq.heappop(queue)
        if not bound < least:
            break
        if search.moves[state] & _CLOSED:
            continue
        search.moves[state] |= _CLOSED
        cost, index = np.float64(search.costs[state]), int(np.searchsorted(goals, state))
        if index < len(goals) and goals[index] == state and cost + goal_costs[index] - spare < least:
            best, least = state, cost + goal_costs[index] - spare
        for move in range(10):
            other = _neighbour(state, move, depth, 1)
            estimate = ahead[other // HEADINGS % len(ahead)]
            if estimate < np.inf and not search.moves[other] & _CLOSED:
                total = cost + search.move_costs[state % HEADINGS, move] * _toll(search, other, width, depth)
                if total < np.inf and not 0 < search.costs[other] <= total:
                    search.costs[other], search.moves[other] = total, move
                    heapq.heappush(queue, (total + ROUTING.greed * estimate, other))
    return best


def _traced(moves: NDArray[np.uint8], state: int, depth: int) -> NDArray[np.int64]:
    """The states from a start to this one."""
    states = [state]
    while (move := int(moves[states[-1]]) % _CLOSED) != _STARTED:
        states.append(int(_neighbour(states[-1], move, depth, -1)))
    return np.array(states[::-1])
