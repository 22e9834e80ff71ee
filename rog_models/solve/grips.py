"""The hands' targets: one grip, a spot of the surface, for each time that a hand holds on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import PALM_DEPTH, PALMS, SHOULDERS, WRISTS
from rog_models.contacts import HANDS, contacts_from
from rog_models.geometry.grid import Grid, field_at
from rog_models.geometry.shape import Shape
from rog_models.geometry.vectors import ZERO, Vector, add, along, dot, norm, put, scaled, sub, unit, vector
from rog_models.grasp import Grasp
from rog_models.jit import Array, inner
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.signals import eased, runs, smoothed
from rog_models.solve.room import Room, depths_in, moves_out
from rog_models.solve.tuning import SOLVE


@dataclass(frozen=True)
class HandTargets:
    """Where the palms should be in every frame, and the normals of the surfaces that they should lie on."""

    palms: Tensor  # (T, 2, 3)
    normals: Tensor  # (T, 2, 3)
    closeness: Tensor  # (T, 2): 1 while holding, and falling to 0 before and after
    thumbs: Tensor  # (T, 2, 3): the directions of the knuckles; zero for a hand that is free to spin


@dataclass(frozen=True)
class HandPoses:
    """The palms and the directions of the backs of the hands, in the object's frame."""

    palms: Tensor  # (T, 2, 3)
    normals: Tensor  # (T, 2, 3)

    @classmethod
    def of(cls, motion: Motion) -> "HandPoses":
        backs_of_hands = motion.R_world_bone[:, WRISTS, :, 2] @ motion.R_world_object
        return cls(motion.in_object(motion.joints[:, PALMS]), backs_of_hands)


def hand_targets(
    motion: Motion, shape: Shape, wanted: HandPoses | Grasp, keep_first: bool = False, room: Room | None = None
) -> HandTargets:
    """A grip near the `wanted` pose for each hand contact of the motion, and the hands' paths to and from them.

    With `keep_first`, a hand that holds on in the first frame keeps that grip. A `Grasp` is taken as it is.
    """
    free, thumbs = HandPoses.of(motion), torch.zeros(2, 3)
    if isinstance(wanted, Grasp):
        points, normals = (torch.from_numpy(each).float() for each in (wanted.palms, wanted.normals))
        points, thumbs[list(wanted.hands)] = points - PALM_DEPTH * normals, torch.from_numpy(wanted.thumbs).float()
        spans = ((hand, row, runs(motion.touching[:, hand] > 0.5)) for row, hand in enumerate(wanted.hands))
        holds = [(hand, *span, row) for hand, row, own in spans for span in own]
    else:
        points, normals, holds = shape.points, shape.normals, _holds(motion, shape, free, wanted, keep_first, room)
    palms, normals, closeness = _closed_in(
        free.palms, free.normals, points, normals, np.array(holds, int).reshape(-1, 4)
    )
    palms += smoothed(_way_out(shape.distances, palms, closeness), 1.5) * (1 - closeness[..., None] ** 4)
    palms = motion.from_object(palms)
    for hand in range(2) if room and not isinstance(wanted, Grasp) else ():
        assert room is not None
        moves = moves_out(room, palms[:, hand, None], np.full(1, 2 * SOLVE.hand_room, np.float32))
        palms[:, hand] += smoothed(moves, 1.5) * (1 - closeness[:, hand, None] ** 4)
    return HandTargets(palms, normals @ motion.R_world_object.mT, closeness, thumbs @ motion.R_world_object.mT)


def _holds(
    motion: Motion, shape: Shape, free: HandPoses, wanted: HandPoses, keep_first: bool, room: Room | None
) -> list[tuple[int, int, int, int]]:
    """For each contact: the hand, its start and stop, and the surface point that it is on."""
    shoulders = motion.in_object(motion.joints[:, SHOULDERS])
    holds: list[tuple[int, int, int, int]] = []
    for contact in contacts_from(motion.touching[:, :2], HANDS, "object"):
        hand, (start, stop) = HANDS.index(contact.site), contact.span(len(motion))
        if keep_first and start == 0:
            misses = shape.points + PALM_DEPTH * shape.normals - free.palms[0, hand]
            holds.append((hand, start, stop, int(misses.norm(dim=-1).argmin())))
            continue
        during = slice(start, stop), hand
        carried = bool(motion.anchor[start:stop, 2].max() > SOLVE.carried_height)
        others = np.array([point for _, begin, end, point in holds if begin < stop and start < end], int)
        costs = _costs(shape.points, shape.normals, wanted.palms[during], wanted.normals[during], others, carried)
        if room is not None:  # Where it is taken and where it is left, the world may stand close by.
            ends, spots = motion[start : stop : max(stop - 1 - start, 1)], shape.points + PALM_DEPTH * shape.normals
            depths = depths_in(room.at([start, stop - 1]), ends.from_object(spots), SOLVE.hand_room)
            costs += SOLVE.cramped_cost * depths.amax(0).clamp_max(SOLVE.hand_room)
        costs, best = costs.topk(min(SOLVE.grip_candidates, len(costs)), largest=False)
        seen_from = shoulders[start : stop : max((stop - start) // 4, 1), hand]
        holds.append(
            (hand, start, stop, _most_open(shape.points, shape.normals, shape.distances, best, costs, seen_from))
        )
    return holds


@inner
def _spot(points: Array, normals: Array, index: int) -> Vector:
    """Where the palm's joint is, when it rests on a point of the surface."""
    return along(vector(points[index]), vector(normals[index]), PALM_DEPTH)


@kernel
def _costs(points: Array, normals: Array, palms: Array, facings: Array, others: Array, carried: bool) -> Array:
    """Each surface point's cost as a grip: low near the mean wanted pose, and clear of the floor and the `others`."""
    palm, facing = ZERO, ZERO
    for t in range(len(palms)):
        palm, facing = along(palm, vector(palms[t]), 1 / len(palms)), add(facing, vector(facings[t]))
    costs, facing = np.empty(len(points), np.float32), unit(facing)
    for index in range(len(points)):
        spot, normal = _spot(points, normals, index), vector(normals[index])
        cost = (
            norm(sub(spot, palm))
            - SOLVE.facing_reward * dot(normal, facing)
            + SOLVE.low_cost * max(SOLVE.lowest_grip - spot[2], 0.0)
        )
        cost += carried * SOLVE.on_top_cost * max(normal[2], 0.0)
        for other in others:
            cost += SOLVE.crowding_cost * max(SOLVE.hand_width - norm(sub(spot, _spot(points, normals, other))), 0.0)
        costs[index] = cost
    return costs


@kernel
def _most_open(points: Array, normals: Array, grid: Grid, candidates: Array, costs: Array, shoulders: Array) -> int:
    """The cheapest candidate, once overreaching from (N, 3) shoulders and a blocked forearm are charged too."""
    best, least = candidates[0], np.inf
    for rank in range(len(candidates)):
        spot, hindrance = _spot(points, normals, candidates[rank]), 0.0
        wrist = along(spot, vector(normals[candidates[rank]]), PALM_DEPTH)
        for t in range(len(shoulders)):
            arm = sub(vector(shoulders[t]), spot)
            hindrance += max(norm(arm) - SOLVE.arm_length, 0.0)
            for metres in SOLVE.forearm_points:
                room = field_at(grid, along(wrist, unit(arm), metres))[0]
                hindrance += SOLVE.blocked_cost * max(SOLVE.forearm_radius - room, 0.0)
        cost = costs[rank] + hindrance / len(shoulders)
        if cost < least:
            best, least = candidates[rank], cost
    return best


@kernel
def _closed_in(palms: Array, facings: Array, points: Array, normals: Array, holds: Array) -> tuple[Array, Array, Array]:
    """The free hands' places and normals blended into those of their grips, and the grips' share in the blend."""
    palms, facings, closeness = palms.copy(), facings.copy(), np.zeros((len(palms), 2), np.float32)
    for index in range(len(holds)):
        hand, start, stop, point = holds[index, 0], holds[index, 1], holds[index, 2], holds[index, 3]
        spot, normal = _spot(points, normals, point), vector(normals[point])
        for t in range(len(palms)):
            near = eased(1 - max(start - t, t - stop + 1) / SOLVE.reaching)
            palm = along(scaled(vector(palms[t, hand]), 1 - near), spot, near)
            put(palms[t, hand], along(palm, normal, 4 * SOLVE.reaching_arc * near * (1 - near)))
            put(facings[t, hand], unit(along(scaled(vector(facings[t, hand]), 1 - near), normal, near)))
            closeness[t, hand] = max(np.float64(closeness[t, hand]), near)
    return palms, facings, closeness


@kernel
def _way_out(grid: Grid, palms: Array, closeness: Array) -> Array:
    """(T, 2, 3): the move that takes each palm clear of the object, since the straight way to a grip may cross it."""
    moves = np.empty(palms.shape, np.float32)
    for t in range(len(palms)):
        for hand in range(2):
            distance, outward = field_at(grid, vector(palms[t, hand]))
            wanted = PALM_DEPTH + SOLVE.reaching_gap * (1 - closeness[t, hand])
            put(moves[t, hand], scaled(outward, max(wanted - distance, 0.0)))
    return moves
