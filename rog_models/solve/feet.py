"""The feet's targets. A standing foot rolls on one footprint, and a swinging one keeps the path that it was given."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.footsteps import planted_during, swings_of
from rog_models.body.skeleton import ANKLES, HEEL, TOE_HEIGHT, TOES
from rog_models.geometry.rotations import unwrapped
from rog_models.geometry.vectors import (
    ZERO,
    Y,
    add,
    along,
    clamped,
    exp_map,
    matrix,
    norm,
    product,
    put,
    put_matrix,
    rotation_z,
    scaled,
    sub,
    times,
    transposed,
    vector,
)
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.signals import dilated, ease, eased, runs, smoothed
from rog_models.solve.obstacle import Obstacle, way_out
from rog_models.solve.room import Room, moves_out
from rog_models.solve.tuning import SOLVE

# Spheres round a foot's toes and the shin over its ankle, from its floor pose, for keeping it from under the object.
_SPHERES, _RADII = ((0.02, 0.0, 0.03), (-0.13, 0.0, 0.08), (-0.12, 0.0, 0.25)), np.full(3, 0.055, np.float32)
_ANKLES, _TOES = np.array(ANKLES), np.array(TOES)


@dataclass(frozen=True)
class FootTargets:
    toes: Tensor  # (T, 2, 3)
    R_world_foot: Tensor  # (T, 2, 3, 3)
    planted: Tensor  # (T, 2): 1 while a foot stands
    standing: Tensor  # (T, 2): the same, blurred


def foot_targets(
    motion: Motion, obstacle: Obstacle, keep_first: bool, trust_steps: bool, room: Room | None
) -> FootTargets:
    """Footprints under the motion's feet. With `keep_first`, the first are exactly where its feet start.

    With `trust_steps` the feet stand when `motion.planted` says so. Otherwise those steps are checked and mended.
    """
    given, pitch, height = _read(motion.joints, motion.R_world_bone)
    given[..., 2] = unwrapped(given[..., 2])
    planted = motion.planted.round() if trust_steps else planted_during(swings_of(given, motion.planted), len(motion))
    stances, swings = _spans(planted > 0.5), _spans(planted < 0.5)
    poses = _footprints(given, stances, keep_first)
    _shift_footprints(poses, stances, keep_first, _clear_of(obstacle, motion, poses)[..., None] * motion.away[:, None])
    both_down = dilated(planted, SOLVE.just_lifted).amin(-1)[:, None, None]
    for _ in range(2):
        _shift_footprints(poses, stances, keep_first, _uncrossing(poses, motion.person) * both_down / 2)
    if room:
        for _ in range(2):  # A corner takes two moves.
            _shift_footprints(poses, stances, keep_first, _out_of(room, poses))
    lift = _swing(poses, swings, given, height - (-pitch).clamp_min(0).sin() * HEEL)
    swerve = smoothed(dilated(_clear_of(obstacle, motion, poses), 2), 2)[..., None] * motion.away[:, None]
    swerve += _spread(_uncrossing(poses, motion.person))
    swerve += _spread(_out_of(room, poses + swerve)) if room else 0
    toes, R_world_foot = _placed(poses, pitch, lift, swerve, keep_first)
    if keep_first:
        fading = 1 - ease(torch.arange(len(motion)) / SOLVE.first_frame_hold)
        toes += (motion.joints[0, TOES] - toes[0]) * fading[:, None, None]
    return FootTargets(toes, R_world_foot, planted, smoothed(planted, 2))


def with_toes_bent(motion: Motion) -> Motion:
    """With the toes flat on the floor where the heel is raised."""
    R_world_bone = motion.R_world_bone.clone()
    _bend_toes(R_world_bone, motion.joints)
    return replace(motion, R_world_bone=R_world_bone)


def _clear_of(obstacle: Obstacle, motion: Motion, poses: Tensor) -> Tensor:
    """(T, 2): how far away from the object each foot must go to be out of it, unless it is meant to touch."""
    ways = [way_out(obstacle, points, _RADII, motion.away) for points in _spheres(poses)]
    return torch.stack(ways, -1) * (1 - motion.touching[:, 2:])


def _out_of(room: Room, poses: Tensor) -> Tensor:
    """(T, 2, 3): the move that takes each foot out of the world."""
    return torch.stack([moves_out(room, points, _RADII) for points in _spheres(poses)], 1)


def _spread(moves: Tensor) -> Tensor:
    """Moves that begin a little sooner and end a little later, smoothly."""
    return smoothed(dilated(moves.clamp_min(0), 1) - dilated((-moves).clamp_min(0), 1), 1.5)


def _spans(mask: Tensor) -> Array:
    """(N, 3): the foot, start and stop of each stretch in a (T, 2) mask."""
    return np.array([(foot, *span) for foot in (0, 1) for span in runs(mask[:, foot])], int).reshape(-1, 3)


@kernel
def _read(joints: Array, R_world_bone: Array) -> tuple[Array, Array, Array]:
    """The floor pose that each toe joint would have if its foot rolled flat, the foot's pitch, and the toe's height."""
    poses = np.empty((len(joints), 2, 3), np.float32)
    pitch, height = np.empty((len(joints), 2), np.float32), np.empty((len(joints), 2), np.float32)
    for t in range(len(joints)):
        for foot in range(2):
            R, (x, y, z) = matrix(R_world_bone[t, _ANKLES[foot]]), vector(joints[t, _TOES[foot]])
            yaw, heel_up = math.atan2(-R[0][1], R[1][1]), math.atan2(-R[2][0], R[2][2])
            ahead = HEEL * (1 - math.cos(min(heel_up, 0.0)))
            put(poses[t, foot], (x + ahead * math.cos(yaw), y + ahead * math.sin(yaw), yaw))
            pitch[t, foot], height[t, foot] = heel_up, z - TOE_HEIGHT
    return poses, pitch, height


@kernel
def _footprints(given: Array, stances: Array, keep_first: bool) -> Array:
    """The feet's (T, 2, 3) floor poses, held at their mean through each stance. A foot may still pivot on its toes."""
    poses = given.copy()
    for index in range(len(stances)):
        foot, start, stop = stances[index, 0], stances[index, 1], stances[index, 2]
        total, until = ZERO, start + 1 if keep_first and start <= SOLVE.committed_step else stop
        for t in range(start, until):
            total = add(total, vector(given[t, foot]))
        x, y, yaw = scaled(total, 1 / (until - start))
        for t in range(start, stop):
            pivot = given[t, foot, 2] - yaw
            put(poses[t, foot], (x, y, yaw + pivot * eased(abs(pivot) / SOLVE.least_pivot - 1)))
    return poses


@kernel
def _shift_footprints(poses: Array, spans: Array, keep_first: bool, moves: Array) -> None:
    """Move each footprint by the longest of the (T, 2, 3) moves during its stance."""
    for index in range(len(spans)):
        foot, start, stop = spans[index, 0], spans[index, 1], spans[index, 2]
        if start > SOLVE.committed_step or not keep_first:
            longest = ZERO
            for t in range(start, stop):
                longest = vector(moves[t, foot]) if norm(vector(moves[t, foot])) > norm(longest) else longest
            for t in range(start, stop):
                put(poses[t, foot], add(vector(poses[t, foot]), longest))


@kernel
def _swing(poses: Array, swings: Array, given: Array, given_lift: Array) -> Array:
    """Bend each swing's given path so that it leaves and reaches its footprints at rest. Gives the soles' heights.

    A swing that is under way in the first or the last frame is not corrected there.
    """
    lift, last = np.zeros(given_lift.shape, np.float32), len(poses) - 1
    for index in range(len(swings)):
        foot, off, on = swings[index, 0], max(swings[index, 1] - 1, 0), min(swings[index, 2], last)
        leaves, lands = 1.0 * (swings[index, 1] > 0), 1.0 * (swings[index, 2] <= last)
        from_miss = sub(vector(poses[off, foot]), vector(given[off, foot]))
        to_miss = sub(vector(poses[on, foot]), vector(given[on, foot]))
        from_speed = scaled(sub(vector(given[min(off + 1, last), foot]), vector(given[off, foot])), leaves * (on - off))
        to_speed = scaled(sub(vector(given[on, foot]), vector(given[max(on - 1, 0), foot])), lands * (on - off))
        for t in range(swings[index, 1], swings[index, 2]):
            s = (t - off) / max(on - off, 1)
            share = eased(s)
            pose = along(along(vector(given[t, foot]), from_miss, 1 - share), to_miss, share)
            put(poses[t, foot], along(along(pose, from_speed, -s * (1 - s) ** 4), to_speed, s**4 * (1 - s)))
            own = given_lift[t, foot] - leaves * (1 - share) * given_lift[off, foot]
            own -= lands * share * given_lift[on, foot]
            least = leaves * lands * SOLVE.swing_clearance * math.sin(math.pi * s)
            lift[t, foot] = clamped(own, least, SOLVE.highest_swing)
    return lift


@kernel
def _uncrossing(poses: Array, person: Array) -> Array:
    """(T, 2, 3): for each foot, the move to its own side that would take its shin clear of the other."""
    moves = np.zeros(poses.shape, np.float32)
    for t in range(len(poses)):
        left = add(vector(poses[t, 0]), times(rotation_z(np.float64(poses[t, 0, 2])), _SPHERES[1]))
        x, y, _ = sub(left, add(vector(poses[t, 1]), times(rotation_z(np.float64(poses[t, 1, 2])), _SPHERES[1])))
        R = rotation_z(np.float64(person[t, 2]))
        ahead, aside, _ = times(transposed(R), (x, y, 0.0))
        lack = max(SOLVE.feet_apart - aside, 0.0) * (1 - eased(abs(ahead) / SOLVE.passing - 1))
        put(moves[t, 0], times(R, (0.0, lack, 0.0)))
        put(moves[t, 1], times(R, (0.0, -lack, 0.0)))
    return moves


@kernel
def _spheres(poses: Array) -> Array:
    """(2, T, 3, 3): the centres of each foot's `_SPHERES`."""
    centres = np.empty((2, len(poses), len(_SPHERES), 3), np.float32)
    for t in range(len(poses)):
        for foot in range(2):
            x, y, yaw = vector(poses[t, foot])
            R = rotation_z(yaw)
            for index in range(len(_SPHERES)):
                put(centres[foot, t, index], add((x, y, 0.0), times(R, _SPHERES[index])))
    return centres


@kernel
def _placed(poses: Array, pitch: Array, lift: Array, swerve: Array, keep_first: bool) -> tuple[Array, Array]:
    """The toes and the feet's rotations. A foot rolls on its heel or its toes, and swerves only once it is lifted."""
    toes, R_world_foot = np.empty(poses.shape, np.float32), np.empty((len(poses), 2, 3, 3), np.float32)
    for t in range(len(poses)):
        for foot in range(2):
            heel_up = clamped(np.float64(pitch[t, foot]), SOLVE.pitch_range[0], SOLVE.pitch_range[1])
            heel_up *= max(eased(abs(heel_up) / SOLVE.flat_pitch - 0.5), keep_first * (1 - eased(t / 6)))
            aside = eased(lift[t, foot] / SOLVE.swerve_height)
            x, y, yaw = along(vector(poses[t, foot]), vector(swerve[t, foot]), aside)
            toes_up = max(-heel_up, 0.0)
            back, up = HEEL * (1 - math.cos(toes_up)), HEEL * math.sin(toes_up)
            put(toes[t, foot], (x - back * math.cos(yaw), y - back * math.sin(yaw), TOE_HEIGHT + lift[t, foot] + up))
            put_matrix(R_world_foot[t, foot], product(rotation_z(yaw), exp_map(scaled(Y, heel_up))))
    return toes, R_world_foot


@kernel
def _bend_toes(R_world_bone: Array, joints: Array) -> None:
    for t in range(len(joints)):
        for foot in range(2):
            R = matrix(R_world_bone[t, _ANKLES[foot]])
            near_floor = 1 - eased((joints[t, _TOES[foot], 2] - TOE_HEIGHT) / SOLVE.toe_bend_height)
            bend = -math.asin(clamped(-R[2][0], 0.0, 0.84)) * near_floor
            put_matrix(R_world_bone[t, _TOES[foot]], product(R, exp_map(scaled(Y, bend))))
