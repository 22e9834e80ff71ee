"""Fingers for a finished motion: they open before a grasp, wrap what is held, and are relaxed otherwise.

The wrists stay as they are. Each digit takes the sequence of poses with the least cost, which draws its tip and its
joints to the surface while the hand holds on, keeps it out of the object and of what that stands on, and charges for
every change, so that a grip is steady.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rog_models.body.finger_lattice import GRASP, Lattice, joint_angles
from rog_models.body.finger_search import HandKeys, cheapest_poses
from rog_models.body.fingers import Floats, rotations_from_angles
from rog_models.body.skeleton import PALMS, WRISTS
from rog_models.geometry.grid import distances_at
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.patches import Patches
from rog_models.geometry.shape import Shape
from rog_models.signals import runs, smoothed

Indices = NDArray[np.int64]


class Handling(NamedTuple):
    """The fields of a `Motion` that fingers depend on, in any frame with Z up and the floor at 0."""

    offsets: Tensor
    joints: Tensor
    R_world_bone: Tensor
    anchor: Tensor
    R_world_object: Tensor
    touching: Tensor

    @classmethod
    def of(cls, motion: object) -> "Handling":
        """Of a `Motion`, which belongs to a layer above this one."""
        return cls(*(getattr(motion, name) for name in cls._fields))


class _Hold(NamedTuple):
    side: int
    start: int
    stop: int


def finger_rotations(motion: Handling, shape: Shape, mesh: ObjectMesh) -> Floats:
    """(T, 30, 4) xyzw. `shape` is that of `mesh`, about its anchor."""
    offsets, joints, R_world_bone, anchor, R_world_object, touching = (each.numpy() for each in motion)
    frames = len(joints)
    keys = np.arange(0, frames - 1 + GRASP.stride, GRASP.stride)
    at = keys.clip(max=frames - 1)
    holds = [_Hold(side, *span) for side in (0, 1) for span in runs(motion.touching[:, side] > 0.5)]
    palms, wrists = np.split((joints[:, PALMS + WRISTS] - anchor[:, None]) @ R_world_object, 2, axis=1)
    grips = np.array([palms[start:stop, side].mean(axis=0) for side, start, stop in holds], np.float32).reshape(-1, 3)
    patches, lattice = Patches.around(grips, shape, mesh), Lattice.of(offsets)
    is_held = np.pad(touching[:, :2].max(axis=1) > 0.5, 1)
    resting, poses = np.flatnonzero(~is_held[1:-1] & (is_held[:-2] | is_held[2:])), []
    for side in (0, 1):
        R_world_wrist, palm = R_world_bone[at, WRISTS[side]], joints[:, PALMS[side]]
        ground = _ground_heights(palm, anchor[:, 2], resting, at)
        patch, waits, openness = _nearest_holds(at, holds, side)
        holding, steps = touching[at, side] > 0.5, np.linalg.norm(np.diff(palms[at, side], axis=0), axis=1)
        passing = GRASP.passing_gap * np.maximum(np.r_[steps, 0], np.r_[0, steps])
        hand = HandKeys(
            wrist=wrists[at, side],
            R_object_wrist=R_world_object[at].swapaxes(1, 2) @ R_world_wrist,
            is_near=distances_at(shape.distances, palms[at, side]).numpy() < GRASP.reach,
            patch=patch,
            ground=np.c_[R_world_wrist[:, 2], joints[at, WRISTS[side], 2] - ground].astype(np.float32),
            is_low=palm[at, 2] - ground < GRASP.reach,
            holding=holding,
            is_closing=waits <= GRASP.closing,
            gap=np.where(holding, -GRASP.flesh, np.minimum(GRASP.free_gap + passing, GRASP.widest_gap)),
            openness=openness,
        )
        poses.append(cheapest_poses(lattice, side, HandKeys(*map(np.ascontiguousarray, hand)), patches).numpy())
    return rotations_from_angles(joint_angles(_between(np.stack(poses, axis=1), frames)))


def _nearest_holds(frames: Indices, holds: list[_Hold], side: int) -> tuple[Indices, Floats, Floats]:
    """For one hand at some frames: the index of its nearest hold or -1, the frames to that, and how open it is."""
    nearest, waits, openness = np.full(len(frames), -1), np.full(len(frames), np.inf, "f4"), np.zeros(len(frames), "f4")
    for index, hold in enumerate(holds):
        if hold.side == side:
            before, after = hold.start - frames, frames - hold.stop + 1
            wait = np.maximum(before, after)
            nearest[wait < waits], waits = index, np.minimum(wait, waits)
            opening = np.interp(before, GRASP.opening[::-1], (1, 0))
            openness = np.maximum(openness, np.minimum(opening, np.interp(after, GRASP.leaving[::-1], (1, 0))))
    return nearest, waits, openness.astype(np.float32)


def _ground_heights(palm: Floats, object_heights: Floats, resting: Indices, frames: Indices) -> Floats:
    """At some frames, the height of what is under a (T, 3) palm: the floor, or the object's support.

    `resting` are the frames just before the object is taken and just after it is left, when it stands on one.
    """
    heights, palms = object_heights[resting], palm[frames, None]
    is_over = np.linalg.norm(palms[..., :2] - palm[resting, :2], axis=-1) < GRASP.support_radius
    return (heights * (is_over & (palms[..., 2] > heights))).max(axis=1, initial=0)


def _between(poses: Floats, frames: int) -> Floats:
    """(K, ...) poses of the keys, at every frame."""
    shares = np.arange(GRASP.stride, dtype=np.float32).reshape(-1, 1, 1, 1) / np.float32(GRASP.stride)
    spread = poses[:, None] + shares * np.diff(poses, axis=0, append=poses[-1:])[:, None]
    return smoothed(torch.from_numpy(spread.reshape(-1, *poses.shape[1:])[:frames]), GRASP.blur).numpy()
