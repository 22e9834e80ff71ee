"""Finds a character's bones: by a bone map, a VRM's table or known names, and failing those by its shape."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from rog_models.body.skeleton import CHEST, NECK, PARENTS, PELVIS
from rog_models.errors import InputError
from rog_tools.avatar.bind_pose import BindPose
from rog_tools.avatar.checks import check_bones
from rog_tools.avatar.hands import fingers_by_shape
from rog_tools.avatar.layout import Layout, possible_layouts
from rog_tools.avatar.names import FINGERS, REQUIRED, SIDES, known_bones, mapped_bones, nodes_by_name, vrm_table
from rog_tools.avatar.new_bones import NewBone, add_bone
from rog_tools.avatar.rig import Rig
from rog_tools.avatar.shape import Found, bones_by_shape
from rog_tools.avatar.skin import Skin
from rog_tools.avatar.tpose import joint_nodes, upright
from rog_tools.formats.gltf import Gltf

_TRUNK = PELVIS, PARENTS[PARENTS[CHEST]], PARENTS[CHEST], CHEST, NECK
_MOST_MISSING = 4  # Bones, beyond which other ways of standing are tried too.
_BEFORE_THE_END = 0.75  # The share of a forearm's or a shin's skin that it keeps at most, when a bone is added.


class Humanoid(NamedTuple):
    bones: dict[str, int]  # The node of each bone, by its VRM name.
    links: dict[int, int]  # The bone that each node moves with, where that is not its parent in the file.


def find_humanoid(document: Gltf, bind: BindPose, bone_map: Mapping[str, str]) -> Humanoid:
    """A hand, foot, spine or head that the rig lacks is added to the document."""
    rig = Rig.of(document, bind.held)
    skin, mapped, table = Skin.of(document, rig), mapped_bones(document, bone_map), vrm_table(document)
    named = _overridden(table or known_bones(nodes_by_name(document)), mapped)
    if not (lacking := [bone for bone in REQUIRED if bone not in named]):
        try:
            whole = _completed(rig, skin, bind, named, {})
        except InputError as error:
            if table or mapped:
                raise
            refusal = error
        else:
            kept, missing = _without_bare_ends(rig.relinked(whole.links), skin, whole.bones)
            return _with_new_bones(document, bind, skin, Humanoid(kept, whole.links), missing) if missing else whole
    try:
        found = _by_shape(document, rig, skin, bind)
    except InputError as error:
        if not lacking:
            raise refusal from error
        raise InputError(
            f"by the shape of its skeleton {error}, and these bones have no known name: {', '.join(lacking)}. If it is "
            f'a humanoid, name their nodes in a bone map, such as {{"{lacking[0]}": "the name of its node"}}.'
        ) from error
    bones = _overridden(found.bones, _overridden(table, mapped))
    return _with_new_bones(document, bind, skin, Humanoid(bones, _links(rig, found.layout.rig)), found.missing)


def _without_bare_ends(rig: Rig, skin: Skin, bones: dict[str, int]) -> tuple[dict[str, int], list[NewBone]]:
    """The bones but for hands and feet that move no skin, and new ones for those, inside the skin of their limbs."""
    missing = []
    for side, (end, before) in product(SIDES, (("Hand", "LowerArm"), ("Foot", "LowerLeg"))):
        below, start = rig.subtree(bones[side + end]), rig.position(bones[side + before])
        limb = skin.points[skin.following(rig.subtree(bones[side + before]))]
        if len(limb) and not skin.following(below).any() and (along := rig.position(below[0]) - start).any():
            along *= min(1, _BEFORE_THE_END * ((limb - start) @ along).max() / (along @ along))
            missing.append(NewBone(side + end, side + before, start + along, along))
            bones = {bone: node for bone, node in bones.items() if node not in below}
    return bones, missing


def _with_new_bones(document: Gltf, bind: BindPose, skin: Skin, found: Humanoid, missing: list[NewBone]) -> Humanoid:
    (bones, links), rig = found, Rig.of(document, bind.held)
    for bone in (bone for bone in missing if bone.name not in bones and bone.parent in bones):
        bones[bone.name] = add_bone(document, rig, bones[bone.parent], bone)
        rig = Rig.of(document, bind.held)
        skin = Skin.of(document, rig)
        links |= _taken_along(rig.relinked(links), skin, bones[bone.name], bone)
    if lacking := [bone for bone in REQUIRED if bone not in bones]:
        raise InputError(f"with that bone map, no node is left for {', '.join(lacking)}. Name those too.")
    return _completed(rig, skin, bind, bones, links)


def _overridden(found: dict[str, int], given: dict[str, int]) -> dict[str, int]:
    return {bone: node for bone, node in found.items() if node not in given.values()} | given


def _links(rig: Rig, linked: Rig) -> dict[int, int]:
    return {node: parent for node, parent in linked.parents.items() if parent != rig.parents[node]}


def _by_shape(document: Gltf, rig: Rig, skin: Skin, bind: BindPose) -> Found:
    """As glTF has it stand, or else in the way that lacks the fewest bones. Upside down, arms may pass for legs."""
    names, errors, found = [str(node.get("name", "")).lower() for node in document["nodes"]], [], []
    for layout in possible_layouts(rig, skin, bind.R_file_bind):
        try:
            found.append(bones_by_shape(layout, names))
        except InputError as error:
            errors.append(error)
        if not errors and len(found[0].missing) <= _MOST_MISSING:
            break
    if not found:
        raise errors[0]
    return min(found, key=lambda each: len(each.missing))


def _taken_along(rig: Rig, skin: Skin, node: int, bone: NewBone) -> dict[int, int]:
    """Links to a new bone's node, for those of its siblings that lie beyond it, such as fingers."""
    siblings = [each for each, parent in rig.parents.items() if parent == rig.parents[node] and each != node]
    skins = {each: skin.points[skin.following(rig.subtree(each))] for each in siblings}
    return {each: node for each, points in skins.items() if len(points) and bone.share(points.mean(axis=0)) > 0.5}


def _completed(rig: Rig, skin: Skin, bind: BindPose, bones: dict[str, int], links: dict[int, int]) -> Humanoid:
    """With all of the skin in one tree that has the order of our skeleton, and with fingers if none are named."""
    check_bones(rig, bones)
    _, left, up = upright(rig, bones, bind.R_file_bind)
    middle = np.mean([rig.position(bones[f"{side}UpperLeg"]) for side in SIDES], axis=0)
    layout = Layout.of(rig.relinked(links), skin, up, left, middle)
    layout = layout.relinked(_in_order(layout.rig, bones)).linked(bones["hips"])
    for side in SIDES:
        if not any(bone in bones for finger in FINGERS[side] for bone in finger):
            with suppress(InputError):
                with_fingers = _overridden(fingers_by_shape(layout, bones[f"{side}Hand"], side), bones)
                check_bones(rig, with_fingers)
                bones = with_fingers
    return Humanoid(bones, _links(rig, layout.rig))


def _in_order(rig: Rig, bones: dict[str, int]) -> dict[int, int]:
    """Links for the bones that hang from the wrong part of the trunk, or from none of the body."""
    nodes, names, links = joint_nodes(bones), {node: name for name, node in bones.items()}, {}
    for joint, node in nodes.items():
        above = next((each for each in rig.ancestors(node) if each in nodes.values()), None)
        if joint and (wanted := nodes[PARENTS[joint]]) not in (node, above):
            if above is not None and above not in (nodes[each] for each in _TRUNK):
                raise InputError(f"{names[node]} must hang below {names[wanted]}, with no other bone between.")
            links[node] = wanted
    return links
