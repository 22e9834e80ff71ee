"""The object's own physics: it stays above the floor, and rests upright on it when nobody touches it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.geometry.rotations import about_z, log, wrapped
from rog_models.geometry.shape import Shape
from rog_models.geometry.vectors import (
    add,
    along,
    norm,
    product,
    put,
    put_matrix,
    scaled,
    sub,
    turn,
    turn_about_z,
    vector,
)
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.quality import heights
from rog_models.timeline import eased, runs, smoothed, steps, tidied, widened

SHORTEST_HOLD = 12  # Frames; and a hand does not let go for less.
SETTLING = 6  # Frames after a grasp, and before a release, in which the object's motion fades.
LETTING_GO = 14  # Frames at the end, in which nothing touches the object.
HOVER = 0.025  # Metres; a height below this is noise, and the object is on the floor.
WOBBLE = 0.03  # Radians; likewise for a tilt.


def settle(motion: Motion, shape: Shape, start: Tensor | None = None, goal: Tensor | None = None) -> Motion:
    """With a clean object track, from exactly `start` to exactly `goal` where these floor poses are given."""
    pose = motion.object
    tilt = smoothed(log(about_z(-pose[:, 2]) @ motion.R_world_object), 1.5)
    height = smoothed(heights(motion, shape), 1.5)
    moves = steps(smoothed(pose, 1.5))
    touching = _touching(motion.touching, (moves[:, :2].norm(dim=-1) * FPS > 0.2) | (height > 0.08))
    handled = _handled(np.array(runs(touching.any(-1)), int).reshape(-1, 2), len(motion))
    track = _track(
        pose[0] if start is None else start, moves, handled, pose[0] if goal is None else goal, goal is not None
    )
    anchor, R_world_object = _placed(track, tilt, height, handled)
    anchor[:, 2] -= shape.underside(R_world_object)
    return replace(motion, anchor=anchor, R_world_object=R_world_object, touching=touching.float())


def _touching(likely: Tensor, moving: Tensor) -> Tensor:
    """Clean contacts, stretched so that the object never moves without one."""
    hands = tidied(likely[:, :2] > 0.5, SHORTEST_HOLD, SHORTEST_HOLD)
    feet = likely[:, 2:] > 0.5
    for start, stop in runs(widened(moving.float(), 3) > 0, shortest=SHORTEST_HOLD):
        share = likely[start:stop, :2].mean(0)
        if not (hands.any(-1) | feet.any(-1))[start:stop].all() and not feet[start:stop].any():
            hands[start:stop, share >= 0.7 * share.max()] = True
    touching = torch.cat([tidied(hands, SHORTEST_HOLD, SHORTEST_HOLD), feet], -1)
    touching[-LETTING_GO:] &= ~touching[-1]
    return touching


@kernel
def _handled(holds: Array, frames: int) -> Array:
    """(T,): from 0 where the object must keep still to 1 where it may move."""
    handled = np.zeros(frames, np.float32)
    for index in range(len(holds)):
        for t in range(holds[index, 0], holds[index, 1]):
            handled[t] = eased(min(t - holds[index, 0], holds[index, 1] - 1 - t) / SETTLING)
    return handled


@kernel
def _track(start: Array, moves: Array, handled: Array, goal: Array, has_goal: bool) -> Array:
    """The moves added up. What they miss the goal by is made up most where the object moves most."""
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
    """The floor point at the height of the underside, and the rotation."""
    places, R_world_object = np.empty(track.shape, np.float32), np.empty((len(track), 3, 3), np.float32)
    for t in range(len(track)):
        (x, y, yaw), tilt = vector(track[t]), vector(tilts[t])
        tilt = scaled(tilt, handled[t] * eased(norm(tilt) / WOBBLE - 0.5))
        put(places[t], (x, y, handled[t] * eased(heights[t] / HOVER - 0.5) * heights[t]))
        put_matrix(R_world_object[t], product(turn_about_z(yaw), turn(tilt)))
    return places, R_world_object
