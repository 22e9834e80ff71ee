"""Procedural fingers.

A finger's pose is two numbers: the angle at its knuckle, and the curl of the joints beyond. Over the whole clip, each
finger takes the sequence of poses with the least cost. The cost draws it closed while its hand holds on and relaxed
otherwise, keeps it out of the object and the floor, and charges for every change, so that a grip is steady.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, gaussian_filter1d, maximum_filter1d
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import WRISTS
from rog_models.geometry.surface import Surface
from rog_models.interaction import Interaction
from rog_tools.avatar.names import FINGERS, SIDES
from rog_tools.avatar.rig import Array, Rig


@dataclass(frozen=True)
class FingerTuning:
    """Angles are in radians, and positive towards the palm. A pose that is one radian from the wanted one costs 1."""

    finger_relaxed: tuple[float, float] = (0.25, 0.25)  # The knuckle's angle, and the curl.
    finger_closed: tuple[float, float] = (1.3, 1.5)
    thumb_relaxed: tuple[float, float] = (0.35, 0.15)
    thumb_closed: tuple[float, float] = (0.7, 0.6)
    most_bent_back: float = -0.8  # At the knuckle.
    last_joint_share: float = 0.65  # Of the curl.
    grid: tuple[int, int] = (17, 7)  # The knuckle angles and the curls that are tried.
    frames_per_key: int = 4
    most_speed: float = 2.8  # Radians a second, at any joint.
    radius_share: float = 0.1  # A finger's radius, over its length.
    tip_share: float = 0.85  # The last bone's length over that of the one before. Few rigs mark the tip.
    reach: float = 0.3  # Metres from the wrist, beyond which no finger touches.
    most_depth: float = 0.025  # Metres from the surface, within which inside is told from outside. That is slow.
    knuckle_height: float = 0.018  # The least metres above the floor.
    most_tilt: float = 0.4  # Of the hand, to keep that height.
    curl_weight: float = 0.5  # Under 1, so that a finger lies flat on a surface and does not claw it.
    bent_back_weight: float = 2.0  # For each radian.
    object_weight: float = 2.0  # For each radius of depth, squared.
    floor_weight: float = 30.0  # The same.
    change_weight: float = 4.0  # For each radian from one key to the next.


TUNING = FingerTuning()


@dataclass(frozen=True)
class Finger:
    """Two or three bones that bend in one upright plane of the T-pose. Metres, in the hand's frame."""

    nodes: list[int]
    knuckle: Array  # (3,), from the wrist
    along: Array  # (3,): the finger's level direction
    lengths: Array  # (bones,)
    droop: Array  # (bones,): the radians below level at which each bone is rigged

    @classmethod
    def of(cls, rig: Rig, nodes: list[int], wrist: Array) -> "Finger":
        points = np.array([rig.position(node) for node in nodes])
        bones = np.diff(points, axis=0)
        bones = np.r_[bones, TUNING.tip_share * bones[-1:]]
        along = (points[-1] - points[0]) * (1, 1, 0)
        along /= max(float(np.linalg.norm(along)), 1e-9)
        droop = np.arctan2(-bones[:, 2], bones @ along)
        return cls(nodes, points[0] - wrist, along, np.linalg.norm(bones, axis=1), droop)

    @property
    def radius(self) -> float:
        return max(TUNING.radius_share * self.lengths.sum(), 1e-3)

    def pitches(self, poses: Array) -> Array:
        """(N, bones): each bone's angle below level, for (N, 2) poses."""
        return np.cumsum(np.c_[poses, TUNING.last_joint_share * poses[:, 1]], axis=1)[:, : len(self.nodes)]

    def points(self, poses: Array) -> Array:
        """(N, 2 * bones, 3): the middle and the end of each bone, for (N, 2) poses."""
        pitch = self.pitches(poses)[..., None]
        bones = self.lengths[:, None] * (np.cos(pitch) * self.along - np.sin(pitch) * (0, 0, 1))
        ends = self.knuckle + np.cumsum(bones, axis=1)
        return np.concatenate([ends - bones / 2, ends], axis=1)

    def rotations(self, poses: Array) -> Array:
        """(bones, N, 3, 3): each bone's rotation away from the T-pose, for (N, 2) poses."""
        vectors = (self.pitches(poses) - self.droop).T[..., None] * np.cross((0, 0, 1), self.along)
        return np.array([Rotation.from_rotvec(bone).as_matrix() for bone in vectors])


def finger_rotations(rig: Rig, bones: dict[str, int], clip: Interaction) -> dict[int, Array]:
    """The (T, 3, 3) rotations in the world, away from the T-pose, of the fingers' nodes and of their hands'."""
    if clip.others:  # Each frame follows the object whose touch is nearest in time.
        clips = clip.by_object()
        waits = [
            distance_transform_edt(~each.contacts.any(axis=1)) if each.contacts.any() else np.full(clip.frames, np.inf)
            for each in clips
        ]
        chosen, own = np.argmin(waits, axis=0), [finger_rotations(rig, bones, each) for each in clips]
        return {node: np.stack([each[node] for each in own])[chosen, np.arange(clip.frames)] for node in own[0]}
    surface = Surface(clip.object_vertices, clip.object_faces) if clip.has_object else None
    rotations = dict[int, Array]()
    for hand, side in enumerate(SIDES):
        wrist = bones[f"{side}Hand"]
        chains = ([bones[name] for name in names if name in bones] for names in FINGERS[side])
        fingers = {n: Finger.of(rig, nodes, rig.position(wrist)) for n, nodes in enumerate(chains) if len(nodes) >= 2}
        if not fingers:
            continue
        R_world_hand = rotations[wrist] = _raised_off_floor(clip, hand, np.array([f.knuckle for f in fingers.values()]))
        for number, finger in fingers.items():
            path = _poses(finger, number == 0, clip, hand, R_world_hand, surface)
            rotations |= dict(zip(finger.nodes, R_world_hand @ finger.rotations(path), strict=True))
    return rotations


def _floor_distances(clip: Interaction, hand: int, R_world_hand: Array, points: Array) -> Array:
    """(T, ...) heights of (..., 3) points of the hand's frame. They are infinite while the wrist is under the floor."""
    wrist = clip.joint_positions[:, WRISTS[hand], 2]
    return (np.inner(R_world_hand[:, 2], points).T + np.where(wrist > 0, wrist, np.inf)).T


def _raised_off_floor(clip: Interaction, hand: int, knuckles: Array) -> Array:
    """The hand's (T, 3, 3) rotation in the world, tilted up at the wrist where a knuckle would touch the floor.

    The solver's hand is narrower than a real one, so its edge can be in the floor when it takes something flat.
    """
    R_world_hand = clip.world_rotations()[:, WRISTS[hand]].astype(float)
    lack = np.maximum(TUNING.knuckle_height - _floor_distances(clip, hand, R_world_hand, knuckles), 0)
    tilt = np.minimum((lack / np.linalg.norm(knuckles, axis=1).clip(1e-3)).max(axis=1), TUNING.most_tilt)
    tilt = gaussian_filter1d(maximum_filter1d(tilt, 2 * TUNING.frames_per_key + 1), 2, mode="nearest")
    axes = np.cross(R_world_hand @ knuckles.mean(axis=0), (0, 0, 1))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-9)
    return Rotation.from_rotvec(axes * tilt[:, None]).as_matrix() @ R_world_hand


def _poses(
    finger: Finger, thumb: bool, clip: Interaction, hand: int, R_world_hand: Array, surface: Surface | None
) -> Array:
    """A finger's (T, 2) poses: chosen at every few frames, the keys, and blended between them."""
    frames = np.arange(clip.frames)
    keys = frames[:: TUNING.frames_per_key]
    poses, costs = _candidates(clip.contacts[keys, hand], thumb)
    points, wrist = finger.points(poses), clip.joint_positions[keys, WRISTS[hand]]
    if surface is not None:
        gaps = _object_distances(surface, clip, keys, R_world_hand[keys], wrist, points)
        costs += TUNING.object_weight * _overlap(gaps, finger.radius)
    in_floor = _overlap(_floor_distances(clip, hand, R_world_hand, points), finger.radius)
    in_floor = maximum_filter1d(in_floor, TUNING.frames_per_key + 1, axis=0)[keys]
    costs += TUNING.floor_weight * in_floor
    path = poses[_cheapest_path(costs, poses, TUNING.most_speed * TUNING.frames_per_key / clip.fps)]
    return gaussian_filter1d([np.interp(frames, keys, angle) for angle in path.T], 1, mode="nearest").T


def _candidates(holding: NDArray[np.bool_], thumb: bool) -> tuple[Array, Array]:
    """A grid of (N, 2) poses, and what each costs at each of K keys, (K, N), with nothing in the way."""
    relaxed = TUNING.thumb_relaxed if thumb else TUNING.finger_relaxed
    closed = TUNING.thumb_closed if thumb else TUNING.finger_closed
    axes = np.linspace(TUNING.most_bent_back, closed[0], TUNING.grid[0]), np.linspace(0, closed[1], TUNING.grid[1])
    poses = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    wanted = np.where(holding[:, None], closed, relaxed)
    costs = np.abs(poses - wanted[:, None]) @ (1, TUNING.curl_weight)
    return poses, costs + TUNING.bent_back_weight * np.maximum(-poses[:, 0], 0)


def _object_distances(
    surface: Surface, clip: Interaction, keys: NDArray[np.integer], R_world_hand: Array, wrist: Array, points: Array
) -> Array:
    """(K, N, P) signed metres to the object at K frames, from (N, P, 3) points of the hand's frame."""
    R_object_world = Rotation.from_quat(clip.object_rotation[keys]).as_matrix().swapaxes(1, 2)
    origins = np.einsum("kij,kj->ki", R_object_world, wrist - clip.object_position[keys])
    near = surface.distance(torch.from_numpy(origins)).numpy() < TUNING.reach
    gaps = np.full((len(keys), *points.shape[:2]), np.inf)
    if near.any():
        turned = np.einsum("kij,npj->knpi", (R_object_world @ R_world_hand)[near], points)
        placed = torch.from_numpy(turned + origins[near, None, None])
        distances = surface.distance(placed)
        if (shallow := distances < TUNING.most_depth).any():
            distances[shallow] *= torch.where(surface.encloses(placed[shallow]), -1, 1)
        gaps[near] = distances.numpy()
    return gaps


def _overlap(gaps: Array, radius: float) -> Array:
    """The square of how deep a finger is in a surface, in radii, from the distances of its points on the last axis."""
    return np.maximum(1 - gaps.min(axis=-1) / radius, 0) ** 2


def _cheapest_path(costs: Array, poses: Array, most_change: float) -> list[int]:
    """Viterbi's algorithm: the pose at each key that makes the sum of the (K, N) costs and those of changes least."""
    changes = np.abs(poses[:, None] - poses)
    steps = np.where(changes.max(axis=2) <= most_change, TUNING.change_weight * changes.sum(axis=2), np.inf)
    totals = [costs[0]]
    for cost in costs[1:]:
        totals.append(cost + (steps + totals[-1]).min(axis=1))
    path = [int(totals[-1].argmin())]
    for total in totals[-2::-1]:
        path.append(int((steps[path[-1]] + total).argmin()))
    return path[::-1]
