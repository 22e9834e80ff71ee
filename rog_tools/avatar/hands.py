"""An avatar's fingers and forearms: which nodes they are, and how a turn of the wrist is spread along the arm."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from rog_tools.avatar.layout import Layout
from rog_tools.avatar.names import FINGERS
from rog_tools.avatar.palm import LONGEST_PART
from rog_tools.avatar.rig import Array, Rig
from rog_tools.avatar.skin import Skin


@dataclass(frozen=True)
class HandTuning:
    longest_palm: float = 0.35  # Of the way from the wrist to a fingertip. A bone that starts nearer is in the palm.
    longest_thumb: float = 0.85  # Its reach along the hand, as a share of the other fingers'.
    twist_radius: float = 0.3  # Of a twist bone and the middle of its skin from the forearm, as a share of its length.
    twist_overhang: float = 0.1  # Of a twist bone beyond either end of the forearm, in the same shares.


TUNING = HandTuning()
# Which of a hand's `FINGERS` follow the thumb, by how many there are.
_AFTER_THE_THUMB = {0: (), 1: (2,), 2: (1, 3), 3: (1, 2, 3), 4: (1, 2, 3, 4)}


def fingers_by_shape(layout: Layout, wrist: int, side: str) -> dict[str, int]:
    """The finger bones below a wrist, by their VRM names. The layout must face +X."""
    rig, origin = layout.rig, layout.rig.position(wrist)
    is_skinned = not layout.skin.is_rigid[layout.skin.following([wrist])].any()
    chains = [
        chain
        for chain in _finger_chains(layout, wrist)
        if not (is_skinned and layout.skin.is_rigid[layout.skin.following(chain)].any())  # That is something it holds.
    ]
    reaches = [np.linalg.norm(layout.skin.by_owner[chain[-1]] - origin, axis=1).max() for chain in chains]
    chains = [c for c, reach in zip(chains, reaches, strict=True) if reach <= LONGEST_PART * np.median(reaches)]
    if not 2 <= len(chains) <= len(FINGERS[side]):
        return {}  # A lone chain may as well be the hand itself.
    ends = np.array([layout.skin.by_owner[chain[-1]].mean(axis=0) for chain in chains]) - origin
    bases = np.array([rig.position(chain[0]) for chain in chains]) - origin
    thumb = _thumb(ends)
    order = np.argsort(-ends[:, 0] if thumb is None else np.linalg.norm(ends - ends[thumb], axis=1))
    others = [number for number in order.tolist() if number != thumb]
    bones = {} if thumb is None else dict(zip(FINGERS[side][0], chains[thumb], strict=False))
    for finger, number in zip(_AFTER_THE_THUMB[len(others)], others, strict=True):
        starts_in_palm = bases[number] @ ends[number] < TUNING.longest_palm * ends[number] @ ends[number]
        bones |= dict(
            zip(FINGERS[side][finger], chains[number][int(starts_in_palm and len(chains[number]) > 2) :], strict=False)
        )
    return bones


def _finger_chains(layout: Layout, top: int) -> list[list[int]]:
    """The runs of nodes below `top` that end without a fork."""
    chains = []
    for node in layout.branches(top):
        chain = [node]
        while len(branches := layout.branches(chain[-1])) == 1:
            chain += branches
        chains += _finger_chains(layout, chain[-1]) if branches else [chain]
    return chains


def _thumb(ends: Array) -> int | None:
    """Of fingers that end at (N, 3) places from the wrist, the one that reaches least far along the hand."""
    reaches = ends @ ends.mean(axis=0)
    thumb = int(reaches.argmin())
    is_short = reaches[thumb] < TUNING.longest_thumb * np.delete(reaches, thumb).mean()
    return thumb if is_short or len(ends) == 5 else None


def twist_shares(rig: Rig, skin: Skin, elbow: int, wrist: int) -> dict[int, float]:
    """The forearm's bone and its twist bones, each with how far its skin lies along the way from elbow to wrist."""
    start, along = rig.position(elbow), rig.position(wrist) - rig.position(elbow)
    shares = {}
    for node in sorted(set(rig.subtree(elbow)) - set(rig.subtree(wrist))):
        weights = np.where(skin.nodes == node, skin.weights, 0).sum(axis=1) * ~skin.is_rigid
        if not weights.any():
            continue
        points = np.array([rig.position(node), np.average(skin.points, axis=0, weights=weights)]) - start
        places = points @ along / (along @ along)
        aside = np.linalg.norm(points - np.outer(places, along), axis=1).max() / np.linalg.norm(along)
        if node == elbow or (aside < TUNING.twist_radius and abs(places[0] - 0.5) < 0.5 + TUNING.twist_overhang):
            shares[node] = float(places[1].clip(0, 1))
    return shares


def twisted(R_world_bones: Array, axis: Array, share: float) -> Array:
    """The (T, 3, 3) rotation of a bone in the forearm that takes a share of all the twist from upper arm to hand.

    Args:
        R_world_bones: (T, 3, 3, 3), of the upper arm, the forearm and the hand, away from the T-pose.
        axis: From the elbow to the wrist in the T-pose.
    """
    axis = axis / np.linalg.norm(axis)
    at_elbow, at_wrist = (_twist(R_world_bones[:, n].swapaxes(1, 2) @ R_world_bones[:, n + 1], axis) for n in (0, 1))
    angles = share * (at_elbow + at_wrist) - at_elbow
    return R_world_bones[:, 1] @ Rotation.from_rotvec(np.outer(angles, axis)).as_matrix()


def _twist(rotations: Array, axis: Array) -> Array:
    """The (T,) radians by which rotations turn about a unit axis, without jumps, and mostly within half a turn."""
    quaternions = Rotation.from_matrix(rotations).as_quat(canonical=True)
    angles = np.unwrap(2 * np.arctan2(quaternions[:, :3] @ axis, quaternions[:, 3]))
    return angles - 2 * np.pi * np.round(np.median(angles) / (2 * np.pi))
