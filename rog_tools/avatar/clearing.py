"""Keeps an avatar's own hands out of the object, and its own feet out of the floor.

A clip's fingers and feet suit an ordinary hand and foot. Longer fingers are opened, larger feet are levelled and a
bulky hand is drawn back, each by the least that clears it. No ankle moves, and no wrist of an ordinary hand.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from rog_models.body.fingers import FINGER_JOINTS, rotations_from_angles
from rog_models.body.skeleton import ANKLES, ELBOWS, PALMS, SHOULDERS, TOES, WRISTS
from rog_models.interaction import Interaction
from rog_tools.avatar.names import VRM_FINGERS, VRM_JOINTS
from rog_tools.avatar.palm import hand_nodes
from rog_tools.avatar.reach import reaching
from rog_tools.avatar.rig import Array, Rig
from rog_tools.avatar.skin import Skin


@dataclass(frozen=True)
class ClearingTuning:
    shares: int = 9  # That are tried, of the way to the open or level pose.
    stride: int = 3  # Frames between those that are tried.
    blur: float = 3.5  # Frames.
    widening: float = 1.5  # In those blurs: how long before it is needed a share is reached, and after.
    flesh: float = 0.004  # Metres of overlap that are left alone.
    share_cost: float = 0.008  # The metres of overlap that going the whole way is worth.
    open_finger: tuple[float, ...] = (0, -40, 0, 0)  # Degrees: the spread and the three bends.
    open_thumb: tuple[float, ...] = (-25, -20, 0, 0)
    reach: float = 0.35  # Metres from the palm, beyond which no finger touches the object.
    hand_flesh: float = 0.015  # Metres of overlap up to which the wrist stays where the clip has it.
    hand_points: int = 48  # Spread over a hand's skin, beside its outermost ones.
    sleeve: float = 0.15  # Of a hand's length: what hangs further below its fingers than this is cloth.
    most_retreat: float = 0.12  # Metres that a wrist is drawn back,
    retreat_cost: float = 0.03  # and the metres of overlap that this is worth.


Frames = NDArray[np.integer]
Asked = NDArray[np.bool_] | bool  # The keys that matter. Looking inside an object is slow.
Depths = Callable[[Array, Asked], Array]
TUNING = ClearingTuning()
_OPEN = rotations_from_angles(np.radians([[TUNING.open_finger] * 4 + [TUNING.open_thumb]] * 2))
_DIRECTIONS = np.array([each for each in np.ndindex(3, 3, 3) if each != (1, 1, 1)]) - 1.0
# The ways that a left hand may be drawn back, in its own frame: off its palm, to either edge, or towards the elbow.
_RETREATS = np.array([(0, 0, 1), (0.7, 0, 0.7), (-0.7, 0, 0.7), (0, -0.7, 0.7), (0, -1, 0)])


class Chain(NamedTuple):
    """A finger or a foot in the T-pose."""

    joints: list[int]  # The clip's joints, or finger joints, that its bones follow.
    places: Array  # (bones, 3): from the wrist or the ankle
    outlines: list[Array]  # For each bone, (N, 3): the outermost points of its skin, from its own place

    @classmethod
    def of(cls, rig: Rig, skin: Skin, origin: int, nodes: dict[int, int]) -> "Chain":
        """`nodes` has the node of each joint, outwards."""
        outlines, below = [], [set(rig.subtree(node)) for node in nodes.values()]
        for node, own, later in zip(nodes.values(), below, [*below[1:], set()], strict=True):
            points = skin.points[skin.following(own - later)] - rig.position(node)
            outlines.append(points[np.unique((points @ _DIRECTIONS.T).argmax(axis=0))] if len(points) else points)
        return cls(list(nodes), rig.world[list(nodes.values()), :3, 3] - rig.position(origin), outlines)

    def posed(self, origins: Array, R_world_origin: Array, R_world_bones: Array) -> Array:
        """(T, N, 3): the outlines in the world, from (T, 3), (T, 3, 3) and (T, bones, 3, 3)."""
        points, place = [], origins + R_world_origin @ self.places[0]
        for bone, outline in enumerate(self.outlines):
            if bone:
                place = place + R_world_bones[:, bone - 1] @ (self.places[bone] - self.places[bone - 1])
            points.append(place[:, None] + outline @ R_world_bones[:, bone].swapaxes(1, 2))
        return np.concatenate(points, axis=1)


class Extremities(NamedTuple):
    fingers: Sequence[Chain] = ()
    feet: Sequence[Chain] = ()
    hands: Sequence[Array] = ()  # For each side, (N, 3) from the wrist: the skin that no finger bone moves.

    @classmethod
    def of(cls, rig: Rig, skin: Skin, bones: dict[str, int]) -> "Extremities":
        def chain(origin: int, joints: Sequence[int], names: Sequence[str]) -> list[Chain]:
            nodes = {joint: bones[names[joint]] for joint in joints if names[joint] in bones}
            found = [Chain.of(rig, skin, bones[VRM_JOINTS[origin]], nodes)] if nodes else []
            return [each for each in found if sum(map(len, each.outlines))]

        starts = range(0, FINGER_JOINTS, 3)
        return cls(
            [each for n in starts for each in chain(WRISTS[n // 15], range(n, n + 3), VRM_FINGERS)],
            [
                each
                for ankle, toes in zip(ANKLES, TOES, strict=True)
                for each in chain(ankle, (ankle, toes), VRM_JOINTS)
            ],
            [_hand_points(rig, skin, bones, side) for side in (0, 1)],
        )

    def cleared(self, clip: Interaction) -> tuple[Array, Array]:
        """The clip's rotations in the world, (T, 24, 3, 3) of its joints and (T, 30, 3, 3) of its fingers, mended."""
        joints, fingers = clip.world_rotations().astype(float), clip.finger_poses().rotations.astype(float)
        keys = np.arange(0, clip.frames, TUNING.stride)
        for foot in self.feet:
            joints[:, foot.joints] = _levelled(foot, clip, joints[:, foot.joints])
        depths = _object_depths(clip, keys) if self.hands else []
        for side, (hand, depth) in enumerate(zip(self.hands, depths, strict=True)):
            start, R_world_wrist = clip.joint_positions[:, WRISTS[side]], joints[:, WRISTS[side]]
            skin = [hand @ R_world_wrist.swapaxes(1, 2)]  # From the wrist.
            wrist = start + _retreat(start[:, None] + skin[0], R_world_wrist, side, keys, depth)
            for finger in (each for each in self.fingers if each.joints[0] // 15 == side):
                fingers[:, finger.joints] = _opened(finger, clip, keys, wrist, R_world_wrist, depth)
                skin.append(finger.posed(0 * wrist, R_world_wrist, fingers[:, finger.joints]))
            if len(skin) > 1:
                wrist += _retreat(wrist[:, None] + np.concatenate(skin, axis=1), R_world_wrist, side, keys, depth)
            if (wrist != start).any():
                arm = [SHOULDERS[side], ELBOWS[side]]
                joints[:, arm] = reaching(clip.joint_positions[:, [*arm, WRISTS[side]]], joints[:, arm], wrist)
        return joints, fingers


def _hand_points(rig: Rig, skin: Skin, bones: dict[str, int], side: int) -> Array:
    nodes = hand_nodes(rig, skin, bones, side)
    fingers = {node for name in VRM_FINGERS if name in bones for node in rig.subtree(bones[name])}
    whole, is_finger = skin.following(nodes), np.isin(skin.owners, list(fingers))
    own, digits = whole & ~is_finger, skin.points[whole & is_finger]
    if len(digits):  # Cloth may go into the object, or the hand would never touch it.
        length = np.linalg.norm(digits - rig.position(nodes[0]), axis=1).max()
        own &= skin.points[:, 2] > np.percentile(digits[:, 2], 10) - TUNING.sleeve * length
    points = skin.points[own] - rig.position(nodes[0]) if own.any() else np.zeros((1, 3))
    chosen = np.unique((points @ _DIRECTIONS.T).argmax(axis=0)).tolist()
    gaps = cdist(points, points[chosen]).min(axis=1)
    for _ in range(TUNING.hand_points):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return points[np.unique(chosen)]


def _retreat(skin: Array, R_world_wrist: Array, side: int, keys: Frames, depths: Depths) -> Array:
    """The (T, 3) shift of a hand's (T, N, 3) skin that takes it out of the object, all along the way that is best."""
    if not (is_deep := depths(skin[keys], True) > TUNING.hand_flesh).any():
        return np.zeros((len(skin), 3))

    def along(way: Array) -> tuple[float, Array]:
        whole = R_world_wrist @ (TUNING.most_retreat * way * (1, 1 - 2 * side, 1))

        def depth(share: float | Array, asked: Asked) -> Array:
            moved = skin[keys] + (share * whole[keys])[:, None]
            return depths(moved, is_deep & asked) - TUNING.hand_flesh + TUNING.flesh

        shares = _least_shares(depth, keys, len(skin), TUNING.retreat_cost)[:, None]
        cost = np.maximum(depth(shares[keys], True), TUNING.flesh) + TUNING.retreat_cost * shares[keys, 0]
        return float(cost.sum()), shares * whole

    return min(map(along, _RETREATS), key=lambda tried: tried[0])[1]


def _levelled(foot: Chain, clip: Interaction, R_world_bones: Array) -> Array:
    ankle, left = clip.joint_positions[:, foot.joints[0]], R_world_bones[:, 0, :, 1]
    level = Rotation.from_rotvec(np.outer(np.arctan2(-left[:, 0], left[:, 1]), (0, 0, 1))).as_matrix()
    towards = _blend(R_world_bones, np.broadcast_to(level[:, None], R_world_bones.shape))

    def depth(share: float, _: Asked) -> Array:
        turns = towards(np.full(clip.frames, share), slice(None))
        return -foot.posed(ankle, turns[:, 0], turns)[..., 2].min(axis=1) * (ankle[:, 2] > 0)

    return towards(_least_shares(depth, np.arange(clip.frames), clip.frames), slice(None))


def _opened(
    finger: Chain, clip: Interaction, keys: Frames, wrist: Array, R_world_wrist: Array, depths: Depths
) -> Array:
    first = finger.joints[0] // 3 * 3
    own, wide = (
        Rotation.from_quat(each[..., first : first + 3, :].reshape(-1, 4)).as_matrix().reshape(-1, 3, 3, 3)
        for each in (clip.finger_rotations, _OPEN)
    )
    towards = _blend(own, np.broadcast_to(wide, own.shape))

    def turns(shares: Array, frames: Frames | slice) -> Array:
        world = [R_world_wrist[frames]]
        for local in towards(shares, frames).swapaxes(0, 1):
            world.append(world[-1] @ local)
        return np.stack([world[1 + joint - first] for joint in finger.joints], axis=1)

    def depth(share: float, asked: Asked) -> Array:
        points = finger.posed(wrist[keys], R_world_wrist[keys], turns(np.full(len(keys), share), keys))
        return depths(points, asked)

    return turns(_least_shares(depth, keys, clip.frames), slice(None))


def _blend(start: Array, end: Array) -> Callable[[Array, Frames | slice], Array]:
    """From (T, bones, 3, 3) rotations towards others: gives those of some frames, at a share of the way for each."""
    ways = Rotation.from_matrix((start.swapaxes(2, 3) @ end).reshape(-1, 3, 3)).as_rotvec().reshape(*start.shape[:3])

    def at(shares: Array, frames: Frames | slice) -> Array:
        parts = Rotation.from_rotvec((ways[frames] * shares[:, None, None]).reshape(-1, 3))
        return start[frames] @ parts.as_matrix().reshape(start[frames].shape)

    return at


def _least_shares(
    depth: Callable[[float, Asked], Array], keys: Frames, frames: int, cost: float = TUNING.share_cost
) -> Array:
    """For each frame, a smooth share of the way that is about the least for which `depth` at the keys is small."""
    shares, first = np.linspace(0, 1, TUNING.shares), depth(0.0, True)
    if first.max() <= TUNING.flesh:
        return np.zeros(frames)
    depths = [first]
    for share in shares[1:]:
        depths.append(depth(share, depths[-1] > TUNING.flesh))
    best = shares[(np.maximum(depths, TUNING.flesh) + cost * shares[:, None]).argmin(axis=0)]
    widened = maximum_filter1d(np.interp(np.arange(frames), keys, best), 2 * round(TUNING.widening * TUNING.blur) + 1)
    return gaussian_filter1d(widened, TUNING.blur, mode="nearest")


def _object_depths(clip: Interaction, keys: Frames) -> list[Depths]:
    """For each hand, how deep the deepest of (K, N, 3) points at the keys is in an object or in the floor."""
    import torch

    from rog_models.geometry.surface import Surface

    things = [(each, Surface(each.object_vertices, each.object_faces)) for each in clip.by_object()]

    def for_hand(side: int) -> Depths:
        palms, near = clip.joint_positions[keys, PALMS[side]], []
        for each, surface in things:
            R_world_object = Rotation.from_quat(each.object_rotation[keys]).as_matrix()
            local = (palms - each.object_position[keys])[:, None] @ R_world_object
            if (at := surface.distance(torch.from_numpy(local[:, 0])).numpy() < TUNING.reach).any():
                bounds = each.object_vertices.min(axis=0), each.object_vertices.max(axis=0)
                near.append((surface, bounds, at, each.object_position[keys][at], R_world_object[at]))

        def depths(points: Array, asked: Asked) -> Array:
            found = -points[..., 2].min(axis=1) * (palms[:, 2] > 0)
            for surface, (low, high), at, position, R_world_object in near:
                local = (points[at] - position[:, None]) @ R_world_object
                inside = ((low < local) & (local < high)).all(axis=2) & (at & asked)[at, None]
                deep = np.zeros(inside.shape)
                if inside.any():
                    inside[inside.copy()] = surface.encloses(torch.from_numpy(local[inside])).numpy()
                if inside.any():
                    deep[inside] = surface.distance(torch.from_numpy(local[inside])).numpy()
                found[at] = np.maximum(found[at], deep.max(axis=1))
            return found

        return depths

    return [for_hand(side) for side in (0, 1)]
