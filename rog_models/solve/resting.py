"""Settling the object: it stays above its support, and rests upright on it when nobody touches it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.contacts import Contact
from rog_models.geometry.rotations import about_z, exp, log, wrapped
from rog_models.geometry.shape import Shape
from rog_models.geometry.vectors import (
    add,
    along,
    exp_map,
    norm,
    product,
    put,
    put_matrix,
    rotation_z,
    scaled,
    sub,
    vector,
)
from rog_models.geometry.voxels import CEILING
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.signals import debounced, differences, dilated, eased, runs, smoothed
from rog_models.solve.tuning import SOLVE
from rog_models.world.surroundings import EMPTY_FLOOR, Surroundings


def settle(
    motion: Motion,
    shape: Shape,
    start: Tensor | None = None,
    goal: Tensor | None = None,
    world: Surroundings = EMPTY_FLOOR,
    planned: Sequence[Contact] = (),
) -> Motion:
    """The motion with clean contacts, and an object that moves only while it is touched.

    The object goes from exactly `start` to exactly `goal`, where these floor poses are given. It rests at either
    end, unless one of the `planned` contacts with it is open there.
    """
    pose, blur = motion.object, SOLVE.object_blur
    tilt = smoothed(log(about_z(-pose[:, 2]) @ motion.R_world_object), blur)
    height = smoothed(world.object_height(motion, shape), blur)
    moves = differences(smoothed(pose, blur))
    moving = (moves[:, :2].norm(dim=-1) * FPS > SOLVE.moving_speed) | (height > SOLVE.moving_height)
    touching = _touching(motion.touching, moving)
    starts_held, ends_held = (any(getattr(contact, end) is None for contact in planned) for end in ("start", "stop"))
    if not ends_held:
        touching[-SOLVE.letting_go :] &= ~touching[-1]
    holds = np.array(runs(touching.any(-1)), int).reshape(-1, 2)
    holds += ((holds == (0, len(motion))) & (starts_held, ends_held)) * (-SOLVE.settling, SOLVE.settling)
    handled = _handled(holds, len(motion))
    track = _track(
        pose[0] if start is None else start, moves, handled, pose[0] if goal is None else goal, goal is not None
    )
    anchor, R_world_object = _placed(track, tilt, height, handled)
    anchor[:, 2] += world.support_height(motion.anchor) - shape.underside(R_world_object)
    return replace(motion, anchor=anchor, R_world_object=R_world_object, touching=touching.float())


def steadied(motion: Motion, shape: Shape, leeway: Tensor, top: float) -> Motion:
    """With the object leaning out of its footprint by at most (T,) metres, and staying lower than `top`."""
    size, R_world_level = shape.bounds[1, 2].item(), about_z(motion.object[:, 2])
    tilt = log(R_world_level.mT @ motion.R_world_object)
    tilt *= (leeway / (size * tilt.norm(dim=-1)).clamp_min(1e-6)).clamp_max(1)[:, None]
    R_world_object, height = R_world_level @ exp(tilt), motion.anchor[:, 2] + shape.underside(motion.R_world_object)
    headroom = max(top - size, SOLVE.carried_height) if top < CEILING else torch.inf
    height *= min(headroom / max(height.max().item(), 1e-6), 1)
    anchor = torch.cat([motion.anchor[:, :2], (height - shape.underside(R_world_object))[:, None]], -1)
    return replace(motion, anchor=anchor, R_world_object=R_world_object)


def _touching(likely: Tensor, moving: Tensor) -> Tensor:
    """(T, 4) flags from the contacts' likelihoods, stretched so that the object never moves without a contact."""
    shortest = SOLVE.shortest_hold
    hands, feet = debounced(likely[:, :2] > 0.5, shortest, shortest), likely[:, 2:] > 0.5
    for start, stop in runs(dilated(moving.float(), 3) > 0, shortest):
        share = likely[start:stop, :2].mean(0)
        if not (hands.any(-1) | feet.any(-1))[start:stop].all() and not feet[start:stop].any():
            hands[start:stop, share >= SOLVE.helping_hand * share.max()] = True
    return torch.cat([debounced(hands, shortest, shortest), feet], -1)


@kernel
def _handled(holds: Array, frames: int) -> Array:
    """(T,): from 0 where the object must keep still to 1 where it may move."""
    handled = np.zeros(frames, np.float32)
    for index in range(len(holds)):
        for t in range(max(holds[index, 0], 0), min(holds[index, 1], frames)):
            handled[t] = eased(min(t - holds[index, 0], holds[index, 1] - 1 - t) / SOLVE.settling)
    return handled


@kernel
def _track(start: Array, moves: Array, handled: Array, goal: Array, has_goal: bool) -> Array:
    """(T, 3) floor poses: the handled moves, added up. Their miss of the goal is spread in proportion to the motion."""
    track, effort = np.empty(moves.shape, np.float32), np.empty(len(moves))
    pose, total = vector(start), 0.0
    for t in range(len(moves)):
        move = scaled(vector(moves[t]), np.float64(handled[t]))
        pose, total = add(pose, move), total + norm(move) + 1e-3 * handled[t] + 1e-9
        put(track[t], pose)
        effort[t] = total
    if has_goal:
        x, y, yaw = sub(vector(goal), pose)
        for t in range(len(moves)):
            put(track[t], along(vector(track[t]), (x, y, wrapped(yaw)), effort[t] / total))
    return track


@kernel
def _placed(track: Array, tilts: Array, heights: Array, handled: Array) -> tuple[Array, Array]:
    """The object's (x, y, height over its support) and its rotation. Slight heights and tilts become zero."""
    places, R_world_object = np.empty(track.shape, np.float32), np.empty((len(track), 3, 3), np.float32)
    for t in range(len(track)):
        (x, y, yaw), tilt = vector(track[t]), vector(tilts[t])
        tilt = scaled(tilt, handled[t] * eased(norm(tilt) / SOLVE.wobble - 0.5))
        put(places[t], (x, y, handled[t] * eased(heights[t] / SOLVE.hover - 0.5) * heights[t]))
        put_matrix(R_world_object[t], product(rotation_z(yaw), exp_map(tilt)))
    return places, R_world_object
