"""The feet's targets: still and flat while they stand, and clear of the floor while they swing."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.footsteps import planted_during, stances, swings_of
from rog_models.body.skeleton import ANKLES, TOE_HEIGHT, TOES
from rog_models.geometry.rotations import unwrapped
from rog_models.geometry.vectors import (
    ZERO,
    Y,
    add,
    along,
    clamped,
    dot,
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
    unit,
    vector,
)
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.signals import dilated, eased, smoothed
from rog_models.solve.obstacle import Obstacle, way_out
from rog_models.solve.tuning import SOLVE

HEEL = 0.2  # Metres behind the toe joint.
# Spheres round a foot's toes and the shin over its ankle, from its floor pose, for keeping it from under the object.
_SPHERES, _RADII = ((0.02, 0.0, 0.03), (-0.13, 0.0, 0.08), (-0.12, 0.0, 0.25)), np.full(3, 0.055, np.float32)
_ANKLES, _TOES = np.array(ANKLES), np.array(TOES)


@dataclass(frozen=True)
class FootTargets:
    toes: Tensor  # (T, 2, 3)
    R_world_foot: Tensor  # (T, 2, 3, 3)
    planted: Tensor  # (T, 2): 1 while a foot stands
    standing: Tensor  # (T, 2): the same, blurred


def foot_targets(motion: Motion, obstacle: Obstacle, keep_first: bool) -> FootTargets:
    """Footprints under the motion's feet. With `keep_first`, the first are exactly where its feet start."""
    given, given_pitch, given_height = _read(motion.joints, motion.R_world_bone)
    given[..., 2] = unwrapped(given[..., 2])
    swings = swings_of(given, motion.planted)
    spans = np.array([(foot, start, stop) for foot in (0, 1) for start, stop in stances(swings, foot, len(motion))])
    poses = _footprints(given, spans, keep_first)
    _shift_footprints(poses, spans, keep_first, _clear_of(obstacle, motion, poses), motion.away)
    in_air = np.array(swings, int).reshape(-1, 3)
    pitch, height = _swing(poses, in_air, given, smoothed(given_pitch, 1.5), given_height)
    swerve = smoothed(dilated(_clear_of(obstacle, motion, poses), 2), 2)
    toes, R_world_foot = _placed(poses, pitch, height, swerve, motion.away)
    planted = planted_during(swings, len(motion))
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


@kernel
def _read(joints: Array, R_world_bone: Array) -> tuple[Array, Array, Array]:
    """Each toe joint's floor pose, its foot's pitch, and its height."""
    poses = np.empty((len(joints), 2, 3), np.float32)
    pitch, height = np.empty((len(joints), 2), np.float32), np.empty((len(joints), 2), np.float32)
    for t in range(len(joints)):
        for foot in range(2):
            R, (x, y, z) = matrix(R_world_bone[t, _ANKLES[foot]]), vector(joints[t, _TOES[foot]])
            put(poses[t, foot], (x, y, math.atan2(-R[0][1], R[1][1])))
            pitch[t, foot], height[t, foot] = -math.asin(clamped(R[2][0], -1.0, 1.0)), z - TOE_HEIGHT
    return poses, pitch, height


@kernel
def _footprints(given: Array, spans: Array, keep_first: bool) -> Array:
    """The feet's (T, 2, 3) floor poses, held at their mean through each (foot, start, stop) of `spans`."""
    poses = given.copy()
    for index in range(len(spans)):
        foot, start, stop = spans[index, 0], spans[index, 1], spans[index, 2]
        total, until = ZERO, 1 if keep_first and start == 0 else stop
        for t in range(start, until):
            total = add(total, vector(given[t, foot]))
        for t in range(start, stop):
            put(poses[t, foot], scaled(total, 1 / (until - start)))
    return poses


@kernel
def _shift_footprints(poses: Array, spans: Array, keep_first: bool, distances: Array, away: Array) -> None:
    """Move each footprint `away` from the object, by the largest of the (T, 2) distances during its stance."""
    for index in range(len(spans)):
        foot, start, stop = spans[index, 0], spans[index, 1], spans[index, 2]
        if start > 0 or not keep_first:
            worst = start
            for t in range(start, stop):
                worst = t if distances[t, foot] > distances[worst, foot] else worst
            direction, distance = vector(away[worst]), np.float64(distances[worst, foot])
            for t in range(start, stop):
                put(poses[t, foot], along(vector(poses[t, foot]), direction, distance))


@kernel
def _swing(poses: Array, swings: Array, given: Array, given_pitch: Array, given_height: Array) -> tuple[Array, Array]:
    """Fill in the poses between footprints. Gives each foot's pitch and height."""
    pitch, height = np.zeros(given_pitch.shape, np.float32), np.zeros(given_pitch.shape, np.float32)
    for t in range(len(pitch)):
        for foot in range(2):
            pitch[t, foot] = clamped(given_pitch[t, foot] - SOLVE.flat_pitch, 0.0, SOLVE.pitch_range[1])
    shortest, longest, highest = SOLVE.swing_heights
    for index in range(len(swings)):
        lift, land, foot = swings[index, 0], swings[index, 1], swings[index, 2]
        start = vector(poses[lift, foot])
        stride = sub(vector(poses[land, foot]), start)
        across = -stride[1], stride[0], 0.0
        side, clearance = unit(across), min(shortest + SOLVE.swing_rise * norm(across), longest)
        first, last = dot(vector(given[lift, foot]), side), dot(vector(given[land, foot]), side)
        for t in range(lift + 1, land):
            s = (t - lift) / (land - lift)
            arch = math.sin(math.pi * s)
            # The foot strays from its straight path as the given one does, for it must pass the other foot.
            stray = dot(vector(given[t, foot]), side) - first - s * (last - first)
            stray = clamped(stray, -SOLVE.swing_stray, SOLVE.swing_stray)
            put(poses[t, foot], along(along(start, stride, eased((s - 0.04) / 0.92)), side, stray * arch * arch))
            toes_up = clamped(given_pitch[t, foot] + SOLVE.flat_pitch, SOLVE.pitch_range[0], 0.0) * arch
            pitch[t, foot] += toes_up
            height[t, foot] = (clamped(np.float64(given_height[t, foot]), clearance, highest) - HEEL * toes_up) * arch
    return pitch, height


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
def _placed(poses: Array, pitch: Array, height: Array, swerve: Array, away: Array) -> tuple[Array, Array]:
    """The toes and the feet's rotations. A foot swerves only once it is off the floor."""
    toes, R_world_foot = np.empty(poses.shape, np.float32), np.empty((len(poses), 2, 3, 3), np.float32)
    for t in range(len(poses)):
        for foot in range(2):
            aside = swerve[t, foot] * eased(height[t, foot] / SOLVE.swerve_height)
            x, y, yaw = along(vector(poses[t, foot]), vector(away[t]), aside)
            put(toes[t, foot], (x, y, TOE_HEIGHT + height[t, foot]))
            put_matrix(R_world_foot[t, foot], product(rotation_z(yaw), exp_map(scaled(Y, np.float64(pitch[t, foot])))))
    return toes, R_world_foot


@kernel
def _bend_toes(R_world_bone: Array, joints: Array) -> None:
    for t in range(len(joints)):
        for foot in range(2):
            R = matrix(R_world_bone[t, _ANKLES[foot]])
            near_floor = 1 - eased((joints[t, _TOES[foot], 2] - TOE_HEIGHT) / SOLVE.toe_bend_height)
            bend = -math.asin(clamped(-R[2][0], 0.0, 0.84)) * near_floor
            put_matrix(R_world_bone[t, _TOES[foot]], product(R, exp_map(scaled(Y, bend))))
