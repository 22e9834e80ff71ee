"""Procedural fingers: each closes from the knuckle outwards until it meets the object."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import WRISTS
from rog_models.geometry.surface import Surface
from rog_models.interaction import Interaction
from rog_tools.avatar.names import FINGERS, SIDES
from rog_tools.avatar.rig import Array, Rig

# Radians at the three joints from the knuckle outwards: relaxed, then closed.
_FINGER = np.array([(0.25, 0.35, 0.2), (1.3, 1.5, 0.9)])
_THUMB = np.array([(0.35, 0.15, 0.15), (0.7, 0.5, 0.6)])
_RADIUS = 0.11  # As a share of the finger's length.
_STEPS = 14  # So that a fingertip moves less than its own width in a step, and cannot pass through a surface.
_REACH = 0.35  # From the wrist; further away, no finger can touch.


@dataclass(frozen=True)
class Finger:
    nodes: list[int]
    knuckle: Array  # From the wrist, in the T-pose.
    along: Array  # The level direction of the finger.
    lengths: Array
    droop: Array  # How far below level each bone points as rigged.

    @classmethod
    def of(cls, rig: Rig, nodes: list[int], wrist: Array) -> "Finger":
        points = np.array([rig.position(node) for node in nodes])
        bones = np.diff(points, axis=0)
        bones = np.r_[bones, 0.85 * bones[-1:]]  # Few rigs mark the tip.
        along = (points[-1] - points[0]) * (1, 1, 0)
        along /= max(float(np.linalg.norm(along)), 1e-9)
        return cls(
            nodes, points[0] - wrist, along, np.linalg.norm(bones, axis=1), np.arctan2(-bones[:, 2], bones @ along)
        )

    def points(self, bends: Array) -> Array:
        """(..., bones, 2, 3): each bone's middle and end, for (..., bones) angles at the joints."""
        pitch = np.cumsum(bends, axis=-1)[..., None]
        bones = self.lengths[:, None] * (np.cos(pitch) * self.along - np.sin(pitch) * (0, 0, 1))
        ends = self.knuckle + np.cumsum(bones, axis=-2)
        return np.stack([ends - bones / 2, ends], axis=-2)

    def turns(self, bends: Array) -> Array:
        """(bones, T, 3, 3): each bone's rotation from the T-pose, in the hand's frame."""
        pitch = (np.cumsum(bends, axis=1) - self.droop).T
        return np.array([Rotation.from_rotvec(np.outer(p, np.cross((0, 0, 1), self.along))).as_matrix() for p in pitch])


def finger_rotations(rig: Rig, bones: dict[str, int], clip: Interaction) -> dict[int, Array]:
    """For each finger's node, its (T, 3, 3) rotation in the world away from the T-pose."""
    chains = [
        (side, index, nodes)
        for side in (0, 1)
        for index, names in enumerate(FINGERS[SIDES[side]])
        if len(nodes := [bones[name] for name in names if name in bones]) >= 2
    ]
    if not chains:
        return {}
    surface, R_world_hand = Surface(clip.object_vertices, clip.object_faces), clip.world_rotations()[:, WRISTS]
    R_object_world = Rotation.from_quat(clip.object_rotation).as_matrix().swapaxes(1, 2)
    R_object_hand = R_object_world[:, None] @ R_world_hand
    wrists = (clip.joint_positions[:, WRISTS] - clip.object_position[:, None]) @ R_object_world.swapaxes(1, 2)
    gripping = gaussian_filter1d(clip.contacts[:, :2].astype(float), clip.fps / 12, axis=0, mode="nearest")
    near = surface.distance(torch.from_numpy(wrists)).numpy() < _REACH
    rotations: dict[int, Array] = {}
    for side, index, nodes in chains:
        finger = Finger.of(rig, nodes, rig.position(bones[f"{SIDES[side]}Hand"]))
        relaxed, closed = (_FINGER if index else _THUMB)[:, : len(nodes)]
        bends, at = relaxed + gripping[:, side, None] * (closed - relaxed), near[:, side]
        if at.any():
            bends[at] = _closed_onto(surface, finger, bends[at], R_object_hand[at, side], wrists[at, side])
        # The minimum first, so that smoothing does not push a finger back into the object.
        bends = gaussian_filter1d(minimum_filter1d(bends, 5, axis=0), 1.2, axis=0, mode="nearest")
        rotations |= dict(zip(nodes, R_world_hand[:, side] @ finger.turns(bends), strict=True))
    return rotations


def _closed_onto(surface: Surface, finger: Finger, wish: Array, R_object_hand: Array, wrist: Array) -> Array:
    """(T, bones) angles: each joint bends towards its wish until the bones beyond it would touch."""
    bends, shares = np.zeros_like(wish), np.linspace(0, 1, _STEPS + 1)
    for joint in range(wish.shape[1]):
        trials = np.repeat(bends[:, None], _STEPS, axis=1)
        trials[..., joint] = np.outer(wish[:, joint], shares[1:])
        in_hand = finger.points(trials)[:, :, joint:].reshape(len(wish), -1, 3)
        gaps = surface.distance(torch.from_numpy(in_hand @ R_object_hand.swapaxes(1, 2) + wrist[:, None])).numpy()
        free = gaps.reshape(len(wish), _STEPS, -1).min(axis=2) > _RADIUS * finger.lengths.sum()
        bends[:, joint] = wish[:, joint] * shares[np.cumprod(free, axis=1).sum(axis=1)]
    return bends
