"""VRM Animation 1.0: a bare humanoid in VRM's T-pose, whose motion players carry over to any VRM."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rog_tools.avatar.names import SIDES, VRM_FINGERS, VRM_JOINTS, vrm_table
from rog_tools.avatar.rig import Array, Rig, affine, rigid
from rog_tools.avatar.tpose import TUNING as T_POSE
from rog_tools.formats.axes import R_YUP_BODY
from rog_tools.formats.glb import write_animated
from rog_tools.formats.gltf import Gltf
from rog_tools.formats.scene import Scene, Tracks, name_uniquely
from rog_tools.formats.staging import Take

EXTENSION = "VRMC_vrm_animation"


def write_vrma(scene: Scene, takes: Sequence[Take], path: Path, fps: int) -> None:
    """The bones rest unturned and unscaled. Each object is an empty node that moves as it does."""
    rest, document, tracks = _vrm_t_pose(scene), Gltf(), Tracks()
    bones = {scene.bones[name]: name for name in (*VRM_JOINTS, *VRM_FINGERS) if name in scene.bones}
    document.roots.append(top := document.add("nodes", {"name": "Scene", "children": []}))  # UniVRM reads one root.
    nodes, turns = {-1: top}, dict[int, Array]({-1: np.eye(3)})
    for bone in (node for node in scene.t_pose.parents if node in bones):
        parent = next((node for node in scene.t_pose.ancestors(bone) if node in bones), -1)
        offset = rest.position(bone) - (rest.position(parent) if parent >= 0 else 0)
        nodes[bone] = document.add("nodes", {"name": bones[bone], "translation": offset.tolist()})
        document["nodes"][nodes[parent]].setdefault("children", []).append(nodes[bone])
        turns[bone] = rigid(scene.poses[bone] @ np.linalg.inv(rest.world[bone]))[:, :3, :3]
        tracks[nodes[bone], "rotation"] = turns[parent].swapaxes(-1, -2) @ turns[bone]
    tracks[nodes[scene.bones["hips"]], "translation"] = scene.poses[scene.bones["hips"]][:, :3, 3]
    for each in scene.objects:
        document["nodes"][top]["children"].append(node := document.add("nodes", {"name": scene.name(each)}))
        tracks[node, "translation"] = scene.poses[each][:, :3, 3]
        tracks[node, "rotation"] = scene.poses[each][:, :3, :3]
    name_uniquely(document, first=list(nodes.values()))
    humanoid = {"humanBones": {name: {"node": nodes[bone]} for bone, name in bones.items()}}
    content = {EXTENSION: {"specVersion": "1.0", "humanoid": humanoid}}
    document.json |= {"extensionsUsed": [EXTENSION], "extensions": content}
    renamed = {scene.name(bone): name for bone, name in bones.items()}
    write_animated(document, tracks, [_with_bone_names(take, renamed) for take in takes], path, fps)


def _with_bone_names(take: Take, renamed: dict[str, str]) -> Take:
    events = [event | {"bone": renamed[event["bone"]]} for event in take.extras["events"]]
    return take._replace(extras=take.extras | {"events": events})


def _vrm_t_pose(scene: Scene) -> Rig:
    """The body Y up and facing +Z, on the floor, with level arms, upright legs and shoulders at ease.

    A VRM's nodes are in that pose by rule, and players turn its bones from there. One of version 0 faces -Z.
    """
    if vrm_table(scene.document):
        is_backwards = "VRMC_vrm" not in scene.document.json["extensions"]
        return Rig.of(scene.document).moved(affine(np.diag((-1.0, 1, -1) if is_backwards else (1.0, 1, 1))))
    rig, bones = scene.t_pose.moved(np.eye(4)), scene.bones
    for side, sign in zip(SIDES, (1, -1), strict=True):
        arm, leg = (
            [bones[side + name] for name in names]
            for names in (("UpperArm", "LowerArm", "Hand"), ("UpperLeg", "LowerLeg", "Foot"))
        )
        level = [rig.rotation(limb[2]) for limb in (arm, leg)]
        if (collar := bones.get(f"{side}Shoulder")) is not None:
            rig.turn(collar, Rotation.from_rotvec((-sign * T_POSE.shrug, 0, 0)).as_matrix())
        for limb, direction, rotation in zip((arm, leg), np.array([(0, sign, 0), (0, 0, -1)]), level, strict=True):
            for near, far in (0, 1), (1, 2):
                rig.aim(limb[near], rig.position(limb[far]), direction)
            rig.turn(limb[2], rotation @ rig.rotation(limb[2]).T)
    ankles = np.mean([rig.position(bones[f"{side}Foot"]) for side in SIDES], axis=0)
    floor = ankles - (0, 0, scene.ankle_height)
    return rig.moved(affine(R_YUP_BODY, -R_YUP_BODY @ floor))
