"""Which of a rig's nodes is which bone. Bones go by their VRM 1.0 names."""

import difflib
import re
from collections.abc import Mapping
from itertools import product

from rog_models.body.fingers import DIGITS, SIDES
from rog_models.body.skeleton import JOINT_NAMES
from rog_models.errors import InputError
from rog_tools.formats.gltf import Gltf

# For each of the generator's joints, its VRM, Mixamo and Unreal names.
_MIDDLE = {
    "pelvis": ("hips", "Hips", "pelvis"),
    "spine1": ("spine", "Spine", "spine_01"),
    "spine2": ("chest", "Spine1", "spine_02"),
    "spine3": ("upperChest", "Spine2", "spine_03"),
    "neck": ("neck", "Neck", "neck_01"),
    "head": ("head", "Head", "head"),
}
_SIDED = {
    "hip": ("UpperLeg", "UpLeg", "thigh"),
    "knee": ("LowerLeg", "Leg", "calf"),
    "ankle": ("Foot", "Foot", "foot"),
    "foot": ("Toes", "ToeBase", "ball"),
    "collar": ("Shoulder", "Shoulder", "clavicle"),
    "shoulder": ("UpperArm", "Arm", "upperarm"),
    "elbow": ("LowerArm", "ForeArm", "lowerarm"),
    "wrist": ("Hand", "Hand", "hand"),
    "palm": ("MiddleProximal", "HandMiddle1", "middle_01"),
}
_FINGERS = {"Thumb": "Thumb", "Index": "Index", "Middle": "Middle", "Ring": "Ring", "Little": "Pinky"}


def _sided(side: str, vrm: str, mixamo: str, unreal: str) -> tuple[str, str, str]:
    return side + vrm, side.title() + mixamo, f"{unreal}_{side[0]}"


def _phalanges(finger: str) -> list[tuple[str, str, str]]:
    parts = ("Metacarpal", "Proximal", "Distal") if finger == "Thumb" else ("Proximal", "Intermediate", "Distal")
    other = _FINGERS[finger]
    return [(finger + part, f"Hand{other}{n}", f"{other.lower()}_0{n}") for n, part in enumerate(parts, 1)]


_JOINTS = _MIDDLE | {f"{side}_{joint}": _sided(side, *names) for side in SIDES for joint, names in _SIDED.items()}
_ALL = [*_JOINTS.values(), *(_sided(side, *names) for side in SIDES for f in _FINGERS for names in _phalanges(f))]

VRM_JOINTS = tuple(_JOINTS[joint][0] for joint in JOINT_NAMES)
MIXAMO_JOINTS = tuple(_JOINTS[joint][1] for joint in JOINT_NAMES)
FINGERS = {side: [[side + names[0] for names in _phalanges(finger)] for finger in _FINGERS] for side in SIDES}
# In the order of the generator's 30 finger joints.
_DIGITS = [{other.lower(): finger for finger, other in _FINGERS.items()}[digit] for digit in DIGITS]
VRM_FINGERS, MIXAMO_FINGERS, _ = zip(
    *(_sided(side, *names) for side in SIDES for finger in _DIGITS for names in _phalanges(finger)), strict=True
)
REQUIRED = [
    bone for bone in VRM_JOINTS if re.fullmatch("hips|spine|head|(left|right)(Upper...|Lower...|Foot|Hand)", bone)
]

_NAMINGS = {naming: {row[0]: row[column] for row in _ALL} for column, naming in enumerate(("VRM", "Mixamo", "Unreal"))}
# Of Unreal 5's five spine bones, these lie where ours do. It comes first so that it wins a tie.
_NAMINGS = {
    "Unreal 5": _NAMINGS["Unreal"] | {"spine": "spine_02", "chest": "spine_03", "upperChest": "spine_04"}
} | _NAMINGS
_VRM0_THUMB = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


def mapped_bones(document: Gltf, bone_map: Mapping[str, str]) -> dict[str, int]:
    """The node of each bone that a user's bone map names."""
    nodes = nodes_by_name(document)
    return {_pick(bone, _NAMINGS["VRM"], "bone"): nodes[_pick(name, nodes, "node")] for bone, name in bone_map.items()}


def nodes_by_name(document: Gltf) -> dict[str, int]:
    """Of nodes that share a name, such as a mesh and a bone called Head, a bone wins, and the outermost of those."""
    joints, nodes = {joint for skin in document["skins"] for joint in skin["joints"]}, document["nodes"]
    doubles = {
        child for node in nodes for child in node.get("children", ()) if nodes[child].get("name") == node.get("name")
    }
    ranked = sorted(range(len(nodes)), key=lambda n: (n in joints, "mesh" not in nodes[n], n not in doubles, -n))
    return {nodes[index].get("name", ""): index for index in ranked}


def known_bones(nodes: Mapping[str, int]) -> dict[str, int]:
    """Each bone's node, among named nodes, by the known namings."""
    plain = {_plain(name): index for name, index in nodes.items()}
    return _merged(
        [{bone: plain[_plain(n)] for bone, n in each.items() if _plain(n) in plain} for each in _NAMINGS.values()]
    )


def _merged(guesses: list[dict[str, int]]) -> dict[str, int]:
    """The most bones that one naming finds, with its gaps filled from the others. Rigs often mix namings."""
    guesses = sorted(guesses, key=len, reverse=True)
    filled = [first.copy() for first in guesses]
    for bones, guess in product(filled, guesses):
        bones |= {bone: node for bone, node in guess.items() if bone not in bones and node not in bones.values()}
    return max(filled, key=len)


def _plain(name: str) -> str:
    """A node's name without case, punctuation, or a prefix such as `mixamorig:`."""
    return re.sub(r"^.*[:|]|^mixamorig\d*|[^a-z0-9]", "", name.lower())


def _pick(name: str, choices: Mapping[str, object], kind: str) -> str:
    if name not in choices:
        nearest = ", ".join(map(repr, difflib.get_close_matches(name, list(choices), cutoff=0)))
        raise InputError(f"the bone map names the {kind} {name!r}, which does not exist. The nearest are {nearest}.")
    return name


def vrm_table(document: Gltf) -> dict[str, int]:
    """The node of each humanoid bone, as a VRM 0.x or 1.0 file states it. Other files have none."""
    extensions = document.json.get("extensions", {})
    if "VRMC_vrm" in extensions:
        return {bone: entry["node"] for bone, entry in extensions["VRMC_vrm"]["humanoid"]["humanBones"].items()}
    entries = extensions["VRM"]["humanoid"]["humanBones"] if "VRM" in extensions else []
    renamed = {side + old: side + new for side in SIDES for old, new in _VRM0_THUMB.items()}
    return {renamed.get(each["bone"], each["bone"]): each["node"] for each in entries if each.get("node", -1) >= 0}
