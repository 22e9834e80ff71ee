"""Which three nodes of a chain are the joints of an arm or a leg.

A chain may hold a clavicle, twist bones, fingers and toes too, or lack a hand or a foot. Every choice of three is
scored by how far its lengths are from a person's. Telling words in the nodes' names count in a choice's favour.
"""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rog_tools.avatar.layout import Layout
from rog_tools.avatar.rig import Array


class Ratio(NamedTuple):
    usual: float
    spread: float  # Of its logarithm.

    def cost(self, value: float) -> float:
        return float(np.log(max(value, 1e-3) / self.usual) / self.spread) ** 2


class Limb(NamedTuple):
    bones: tuple[str, str, str]  # Their VRM names, after the side.
    words: tuple[str, str, str]  # Patterns that the names of their nodes often match.
    lower: Ratio  # The second bone's length over the first's.
    end: Ratio  # The hand's length, or the ankle's height, over those of the other two.


ARM = Limb(
    ("UpperArm", "LowerArm", "Hand"),
    (r"up(per)?.?arm|arm.?up|shldr|bicep", r"fore.?arm|low(er)?.?arm|arm.?low|elbow", r"hand|wrist"),
    Ratio(0.95, 0.3),
    Ratio(0.4, 0.45),
)
LEG = Limb(
    ("UpperLeg", "LowerLeg", "Foot"),
    (r"thigh|up(per)?.?leg|leg.?up", r"shin|calf|knee|low(er)?.?leg|leg.?low", r"foot|ankle"),
    Ratio(1.0, 0.3),
    Ratio(0.12, 1.2),
)


class LimbTuning(NamedTuple):
    """A length that is one spread from the usual costs 1."""

    word: float = 5.0  # Is taken off for the first node whose name fits a joint.
    missing: float = 8.0  # For each joint that has no node.
    skipped: float = 1.2  # For each node that is passed over, such as a twist bone. One clavicle is free.
    stray: float = 12.0  # For a branch, such as a finger, that hangs from above the wrist but lies in the hand.
    thumb_along: float = 0.75  # A thumb's skin lies beyond this share of the forearm,
    thumb_aside: tuple[float, float] = (0.1, 0.6)  # and this far from its axis. A twist bone's lies round the axis.
    before_fingers: float = 0.9  # A new wrist lies within this share of the way from the elbow to the first finger,
    shortest_forearm: float = 0.5  # unless that starts before this share of the usual forearm.
    shoulder: Ratio = Ratio(0.27, 0.8)  # Its distance from the middle, over the arm's length.
    hip_drop: float = 0.15  # The spread of the hip's depth below the top of its chain, as a share of that height.
    slant: float = 0.35  # The spread of a leg bone's level part, as a share of its length.
    lowest_ankle: float = 0.01  # As a share of the height. Some rigs have it on the floor.
    longest_chain: int = 16  # Nodes. Later ones are not tried.


TUNING = LimbTuning()
_NO_JOINT = re.compile("twist|roll|thumb|index|middle|ring|pinky")


class Joint(NamedTuple):
    node: int | None  # None if the rig lacks it.
    place: Array


def limb_joints(layout: Layout, chain: Sequence[int], limb: Limb, names: Sequence[str]) -> list[Joint]:
    """The three joints of a limb, among a chain of nodes from the trunk outwards."""
    chain, rig = chain[: TUNING.longest_chain], layout.rig
    own = [node for node in rig.subtree(chain[0]) if node in layout.skin.by_owner]
    paired = {node for node in own if layout.has_twin(node)}
    kept = paired if 2 * len(paired) > len(own) else set(own)  # A lopsided pose has few twins.
    skins = {node: layout.skin.points[layout.skin.following(kept.intersection(rig.subtree(node)))] for node in chain}
    chain = [node for node in chain if len(skins[node])] or chain[:1]
    named = [[n for n in chain if re.search(w, names[n]) and not _NO_JOINT.search(names[n])] for w in limb.words]
    strays = [
        (place, layout.skin.by_owner[end].mean(axis=0))
        for place, node in enumerate(chain)
        for branch in layout.branches(node)
        if branch not in chain and (end := [each for each in rig.subtree(branch) if each in layout.skin.by_owner][-1])
    ]

    def choice(places: tuple[int, ...]) -> tuple[float, list[Joint]]:
        nodes = [chain[place] for place in places]
        points = [rig.position(node) for node in nodes]
        skin = skins[nodes[-1]] if len(skins[nodes[-1]]) else layout.below(nodes[-1])
        tip = _far_end(skin, points[-1]) if limb is ARM else points[-1] * (1, 1, 0)
        points = _completed(points, tip, limb)
        cost = _shape_cost(points, tip, limb, max(rig.position(node)[2] for node in chain))
        cost += TUNING.missing * (3 - len(nodes)) + TUNING.skipped * (places[-1] + 1 - len(places) - min(places[0], 1))
        cost -= TUNING.word * sum(node in fitting[:1] for node, fitting in zip(nodes, named, strict=False))
        if len(nodes) == 3:
            cost += TUNING.stray * any(place < places[2] and _is_digit(at, *points[1:]) for place, at in strays)
        return cost, [Joint(node, point) for node, point in zip([*nodes, None, None], points, strict=False)]

    choices = (choice(places) for count in (3, 2, 1) for places in combinations(range(len(chain)), count))
    shoulder, elbow, wrist = min(choices, key=lambda scored: round(scored[0], 2))[1]
    if wrist.node is None and elbow.node is not None:  # Then any fingers hang from the forearm, and start in the hand.
        bone = wrist.place - elbow.place
        starts = [(rig.position(node) - elbow.place) @ bone / (bone @ bone) for node in layout.branches(elbow.node)]
        share = min(
            [1.0, *(TUNING.before_fingers * float(start) for start in starts if start > TUNING.shortest_forearm)]
        )
        wrist = Joint(None, elbow.place + share * bone)
    return [shoulder, elbow, wrist]


def _far_end(skin: Array, start: Array) -> Array:
    """Where (N, 3) skin ends, on the line from a point through its middle."""
    along = (skin.min(axis=0) + skin.max(axis=0)) / 2 - start
    return start + along * ((skin - start) @ along).max() / max(float(along @ along), 1e-12)


def _is_digit(point: Array, elbow: Array, wrist: Array) -> bool:
    """Whether skin at a point belongs to the hand: it lies beyond the wrist, or beside it as a thumb does."""
    bone = wrist - elbow
    along = (point - elbow) @ bone / max(float(bone @ bone), 1e-12)
    aside = np.linalg.norm(point - elbow - along * bone) / max(float(np.linalg.norm(bone)), 1e-6)
    return bool(along > 1 or (along > TUNING.thumb_along and TUNING.thumb_aside[0] < aside < TUNING.thumb_aside[1]))


def _completed(points: list[Array], tip: Array, limb: Limb) -> list[Array]:
    """Three joints. Those that are missing lie at the usual shares of the way from the last to the tip."""
    ends = np.cumsum([0, 1, limb.lower.usual, limb.end.usual * (1 + limb.lower.usual)])[len(points) - 1 :]
    shares = (ends[1:-1] - ends[0]) / (ends[-1] - ends[0])
    return [*points, *(points[-1] + share * (tip - points[-1]) for share in shares)]


def _shape_cost(points: list[Array], tip: Array, limb: Limb, top: float) -> float:
    bones = np.diff([*points, tip], axis=0)
    upper, lower, end = np.maximum(np.linalg.norm(bones, axis=1), (1e-4, 1e-4, TUNING.lowest_ankle))
    cost = limb.lower.cost(lower / upper) + limb.end.cost(end / (upper + lower))
    if limb is ARM:
        return cost + TUNING.shoulder.cost(abs(points[0][1]) / (upper + lower + end))
    slants = np.linalg.norm(bones[:2, :2], axis=1) / (upper, lower) / TUNING.slant
    return cost + float(slants @ slants) + ((1 - points[0][2] / max(top, 1e-3)) / TUNING.hip_drop) ** 2
