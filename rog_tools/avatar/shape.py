"""Finds a humanoid's bones from the shape of its skeleton and skin, whatever their names.

The legs end in the lowest skin, and the arms in the skin that reaches furthest to the sides. The trunk runs from where
the legs meet to where the arms meet, and the head is the bulk above that.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from rog_models.errors import InputError
from rog_tools.avatar.layout import Layout
from rog_tools.avatar.limbs import ARM, LEG, Joint, Limb, limb_joints
from rog_tools.avatar.names import SIDES
from rog_tools.avatar.new_bones import NewBone
from rog_tools.avatar.rig import Array, transformed


@dataclass(frozen=True)
class ShapeTuning:
    """Lengths are shares of the character's height."""

    most_lean: float = 0.8  # Radians from upright, of a leg or the trunk.
    foot: float = 0.05  # Above the sole, up to which skin is the foot's even if the ankle is lower.
    twin_bonus: float = 0.3  # The reach that a twin is worth in the search for a hand. A weapon has none.
    hand_bonus: float = 0.3  # The same for fingers or a hand's name, which wings and hair lack.
    foot_bonus: float = 0.03  # The depth that a foot's name is worth in the search for a foot.
    pelvis: float = 0.15  # From where the legs meet, within which a bone above that is the hips.
    head_bulk: float = 0.3  # Of the bulkiest bone above the shoulders, which may be hair, that the head has at least.
    least_head: float = 0.08  # Above the shoulders.
    neck: float = 0.15  # Where a head that has no bone starts, as a share of the way from the shoulders to the crown.
    spine: tuple[float, float, float] = (0.25, 0.5, 0.7)  # Its bones, as shares of the way from hips to shoulders.
    clear_toes: float = 0.01  # The middle of a foot before its ankle, that shows which way the character faces.
    toes: float = 0.3  # The least share of the way from the ankle to the front of the foot, of a toe bone.


TUNING = ShapeTuning()
_LEFT, _RIGHT = (re.compile(rf"{word}|(^|[^a-z]){word[0]}([^a-z]|$)") for word in SIDES)


@dataclass
class Found:
    """The node of each bone, and the bones that the rig lacks, parents first."""

    layout: Layout
    bones: dict[str, int] = field(default_factory=dict)
    missing: list[NewBone] = field(default_factory=list)

    def add(self, name: str, joint: Joint, parent: str, direction: Array) -> None:
        if joint.node is not None:
            self.bones[name] = joint.node
            return
        ends = transformed(np.linalg.inv(self.layout.T_layout_file), np.array([joint.place, joint.place + direction]))
        self.missing.append(NewBone(name, parent, ends[0], ends[1] - ends[0]))


def bones_by_shape(layout: Layout, names: Sequence[str]) -> Found:
    """Raises an `InputError` unless the layout shows a person. `names` are those of all nodes, in lower case."""
    rig, found = layout.rig, Found(layout)
    crotch, leg_chains = _chains(layout, [_foot(layout, side, names) for side in (1, -1)], "legs")
    legs = [limb_joints(layout, chain, LEG, names) for chain in leg_chains]
    taken = {node for leg in legs for node in rig.subtree(leg[0].node or 0)}
    chest, arm_chains = _chains(layout, [_hand(layout, side, taken, names) for side in (1, -1)], "arms")
    taken |= {node for chain in arm_chains for node in rig.subtree(chain[0])}
    arms = [limb_joints(layout, chain, ARM, names) for chain in arm_chains]
    hips, shoulders = (np.mean([limb[0].place for limb in pair], axis=0) for pair in (legs, arms))
    for upwards in shoulders - hips, *(leg[0].place - leg[2].place for leg in legs):
        if not upwards[2] > np.cos(TUNING.most_lean) * np.linalg.norm(upwards):
            raise InputError("it does not stand upright on two legs")
    _add_trunk(found, rig.fork(crotch, chest), chest, hips, shoulders)
    _add_head(found, chest, taken, shoulders, names)
    forward = _facing(layout, legs, arms, names)
    for side, leg, arm, chain in zip(SIDES[::forward], legs, arms, arm_chains, strict=True):
        _add_limb(found, side, LEG, leg)
        _add_limb(found, side, ARM, arm)
        waist = (hips[2] + shoulders[2]) / 2
        if clavicles := [node for node in chain[: chain.index(arm[0].node or 0)] if rig.position(node)[2] > waist]:
            found.bones[f"{side}Shoulder"] = clavicles[0]
        if leg[2].node is not None and (toes := _toes(layout, leg[2].node, forward)) is not None:
            found.bones[f"{side}Toes"] = toes
    return found


def _chains(layout: Layout, ends: list[int | None], what: str) -> tuple[int, list[list[int]]]:
    """The node at which two limbs meet, and the nodes from there to the end of each."""
    left, right = ends
    if left is None or right is None or (fork := layout.rig.fork(left, right)) in (left, right, -1):
        raise InputError(f"it has no bones for two {what}")
    return fork, [layout.rig.path(fork, end) for end in (left, right)]


def _foot(layout: Layout, side: int, names: Sequence[str]) -> int | None:
    def height(node: int) -> float:
        own = layout.skin.by_owner[node][:, 2].min() + layout.rig.position(node)[2] / 4
        return own - TUNING.foot_bonus * bool(re.search(f"{LEG.words[2]}|toe", names[node]))

    return min((node for node in layout.bones if layout.side(node) == side), key=height, default=None)


def _hand(layout: Layout, side: int, legs: set[int], names: Sequence[str]) -> int | None:
    rig = layout.rig
    own = [node for node in layout.bones if layout.side(node) == side and node not in legs]
    hands = {node for node in own if re.search(ARM.words[2], names[node]) or len(layout.branches(node)) >= 3}

    def reach(node: int) -> float:
        in_hand = not hands.isdisjoint((node, *rig.ancestors(node)))
        furthest = (side * layout.skin.by_owner[node][:, 1]).max()
        return furthest + TUNING.twin_bonus * layout.has_twin(node) + TUNING.hand_bonus * in_hand

    return max(own, key=reach, default=None)


def _add_limb(found: Found, side: str, limb: Limb, joints: list[Joint]) -> None:
    for number, (bone, joint) in enumerate(zip(limb.bones, joints, strict=True)):
        found.add(side + bone, joint, side + limb.bones[number - 1], joint.place - joints[number - 1].place)


def _add_trunk(found: Found, fork: int, chest: int, hips: Array, shoulders: Array) -> None:
    rig, bones = found.layout.rig, found.layout.bones
    near = (n for n in rig.ancestors(fork) if n in bones and np.linalg.norm(rig.position(n) - hips) < TUNING.pelvis)
    found.bones["hips"] = [fork, *near][-1]
    if not (chain := rig.path(fork, chest)):
        found.add("spine", Joint(None, hips + TUNING.spine[0] * (shoulders - hips)), "hips", shoulders - hips)

    def miss(nodes: tuple[int, ...]) -> float:
        shares = (rig.world[list(nodes), 2, 3] - hips[2]) / (shoulders[2] - hips[2])
        return float(np.abs(shares - TUNING.spine[: len(nodes)]).sum())

    chosen = min(combinations(chain[-20:], min(len(chain), 3)), key=miss)
    found.bones |= dict(zip(("spine", "chest", "upperChest"), chosen, strict=False))


def _add_head(found: Found, chest: int, limbs: set[int], shoulders: Array, names: Sequence[str]) -> None:
    layout, rig = found.layout, found.layout.rig
    trunk = {chest, *rig.ancestors(chest)}

    def bulk(node: int) -> float:
        own = layout.skin.by_owner.get(node, np.empty((0, 3)))
        above = own[own[:, 2] > shoulders[2]]  # The higher the skin, the more it counts. A collar is bulky too.
        return float(np.ptp(above, axis=0).prod() * (above[:, 2].mean() - shoulders[2])) if len(above) else 0.0

    others = [node for node in layout.bones if node not in limbs and node not in trunk and bulk(node)]
    if (largest := max(others, key=lambda node: (not layout.side(node), bulk(node)), default=None)) is None:
        if 1 - shoulders[2] < TUNING.least_head:
            raise InputError("it has no head")
        upwards = np.array((0, 0, 1 - shoulders[2]))
        parent = next((name for name in ("upperChest", "chest") if name in found.bones), "spine")
        return found.add("head", Joint(None, shoulders + TUNING.neck * upwards), parent, TUNING.neck * upwards)
    chain = rig.path(rig.fork(chest, largest), largest)
    named = [node for node in chain if "head" in names[node]]
    found.bones["head"] = (named or [node for node in chain if bulk(node) >= TUNING.head_bulk * bulk(largest)])[0]
    if chain[0] != found.bones["head"]:
        found.bones["neck"] = chain[0]


def _facing(layout: Layout, legs: list[list[Joint]], arms: list[list[Joint]], names: Sequence[str]) -> int:
    """1 if the character faces +X, and -1 if not: by its feet, or else by its names, or else as glTF has it."""
    ahead = 0.0
    for leg in legs:
        skin = layout.below(next(joint.node for joint in leg[::-1] if joint.node is not None))
        if len(foot := skin[skin[:, 2] <= max(leg[2].place[2], skin[:, 2].min() + TUNING.foot), 0]):
            ahead += ((foot.min() + foot.max()) / 2 - leg[2].place[0]) / len(legs)
    at_plus_y = [names[joint.node] for joint in legs[0] + arms[0] if joint.node is not None]
    votes = sum(bool(_LEFT.search(name)) - bool(_RIGHT.search(name)) for name in at_plus_y)
    return -1 if (ahead if abs(ahead) > TUNING.clear_toes else votes or layout.T_layout_file[0, 2]) < 0 else 1


def _toes(layout: Layout, ankle: int, forward: int) -> int | None:
    start, front = forward * layout.rig.position(ankle)[0], (forward * layout.below(ankle)[:, 0]).max()
    ahead = [
        node
        for node in layout.branches(ankle)
        if forward * layout.rig.position(node)[0] - start > TUNING.toes * (front - start)
    ]
    return ahead[0] if len(ahead) == 1 else None
