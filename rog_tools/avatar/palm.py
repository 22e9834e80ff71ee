"""Where a T-posed hand meets what it holds."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from rog_models.body.skeleton import PALM_DEPTH
from rog_tools.avatar.names import SIDES
from rog_tools.avatar.rig import Array, Rig
from rog_tools.avatar.skin import Skin
from rog_tools.formats.gltf import Gltf
from rog_tools.formats.surfaces import surfaces


@dataclass(frozen=True)
class PalmTuning:
    share: float = 0.55  # Of the way from the wrist to the fingertips, for a hand with no finger bones.
    radius: float = 0.1  # Round the palm joint, as a share of the hand's length, where its surface is looked for.
    thickest: float = 0.5  # From the joint to that surface, in the same shares. A wide sleeve hangs further off.
    twin: float = 0.2  # Between a node and the mirror image of its twin, as a share of the forearm.
    vertices: int = 12  # The nearest that are used instead, if no triangle lies under it.


TUNING = PalmTuning()
LONGEST_PART = 2.0  # What reaches this many times as far from the wrist as a hand does is a thing that it holds.
_PROBES = np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])


def hand_nodes(rig: Rig, skin: Skin, bones: dict[str, int], side: int) -> list[int]:
    """A T-posed wrist and the nodes below it, without those that the other hand lacks: they are what this one holds."""
    wrist, other_wrist = (bones[f"{SIDES[each]}Hand"] for each in (side, 1 - side))
    forearm = np.linalg.norm(rig.position(wrist) - rig.position(bones[f"{SIDES[side]}LowerArm"]))
    own, others = rig.subtree(wrist), rig.world[rig.subtree(other_wrist), :3, 3] - rig.position(other_wrist)
    gaps = KDTree(others * (1, -1, 1)).query(rig.world[own, :3, 3] - rig.position(wrist))[0]
    twins = [node for node, gap in zip(own, gaps, strict=True) if gap <= TUNING.twin * forearm]

    def reach(node: int, origin: int) -> float:
        return float(
            np.linalg.norm(skin.by_owner.get(node, rig.position(origin)) - rig.position(origin), axis=-1).max()
        )

    longest = LONGEST_PART * max(reach(node, other_wrist) for node in rig.subtree(other_wrist))
    return [node for node in twins if node == wrist or not longest or reach(node, wrist) <= longest]


def palm_joint(document: Gltf, rig: Rig, hand: Array, nodes: list[int], knuckle: int | None) -> Array:
    """The generator's palm joint: at the middle knuckle, just inside the underside of the (N, 3) skin of `nodes`."""
    origin = rig.position(nodes[0])
    reach = (hand[:, 1] - origin[1])[np.abs(hand[:, 1] - origin[1]).argmax()]
    if knuckle is None:
        beyond = hand[(hand[:, 1] - origin[1]) / reach >= TUNING.share]
        place = (beyond.min(axis=0) + beyond.max(axis=0)) / 2
        place[1] = origin[1] + TUNING.share * reach
    else:
        place = rig.position(knuckle)
    triangles = _triangles(document, rig, nodes)
    hits = [
        _underside(triangles, place + probe, TUNING.thickest * abs(reach))
        for probe in TUNING.radius * abs(reach) * _PROBES
    ]
    nearest = np.argsort(np.linalg.norm((hand - place)[:, :2], axis=1))[: TUNING.vertices]
    lowest = min((hit for hit in hits if hit is not None), default=hand[nearest, 2].min())
    return np.array([*place[:2], lowest + PALM_DEPTH])


def _triangles(document: Gltf, rig: Rig, nodes: list[int]) -> Array:
    """(F, 3, 3): those with a corner that follows one of the nodes. If any are skinned, they are the only ones."""
    found: dict[bool, list[Array]] = {False: [], True: []}
    for surface in surfaces(document, rig):
        if len(faces := surface.faces[np.isin(surface.skin.owners, nodes)[surface.faces].any(axis=1)]):
            found[bool(surface.skin.is_rigid[0])].append(surface.skin.points[faces])
    return np.concatenate([np.empty((0, 3, 3)), *(found[False] or found[True])])


def _underside(triangles: Array, point: Array, reach: float) -> float | None:
    """The height of the lowest surface that faces down, within reach straight below or above a point."""
    flat = triangles[..., :2] - point[:2]
    after, last = np.roll(flat, -1, axis=1), np.roll(flat, -2, axis=1)
    areas = (
        after[..., 0] * last[..., 1] - after[..., 1] * last[..., 0]
    )  # Opposite each corner; negative if facing down.
    is_hit = (areas <= 0).all(axis=1) & (areas.sum(axis=1) < 0)
    heights = (areas * triangles[..., 2])[is_hit].sum(axis=1) / areas[is_hit].sum(axis=1)
    return min(heights[np.abs(heights - point[2]) < reach].tolist(), default=None)
