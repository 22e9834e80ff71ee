"""Tracks for three-vrm, the VRM library of three.js.

It gives each humanoid bone a twin called `Normalized_<name>`, whose axes at rest are the world's, below a node called
`VRMHumanoidRig`. On every `vrm.update()` it overwrites the bone's pose with its twin's. three.js binds tracks to
objects by name, so tracks on nodes of those names, which are in no scene, move the twins. Other players have nothing
for them to move.
"""

import numpy as np

from rog_tools.avatar.names import vrm_table
from rog_tools.avatar.rig import Rig, rigid, rotation_of
from rog_tools.formats.scene import Scene, Tracks


def twin_tracks(scene: Scene, tracks: Tracks) -> Tracks:
    """Add a node for the twin of each animated humanoid bone, and return their tracks. A plain glTF gets none."""
    document, twins = scene.document, Tracks()
    table, rest = vrm_table(document), Rig.of(document)
    for bone, node in table.items():
        if (node, "rotation") not in tracks:
            continue
        twin = document.add("nodes", {"name": f"Normalized_{scene.name(node)}"})
        R_world_parent = rotation_of(rest.above(node))
        twins[twin, "rotation"] = R_world_parent @ tracks[node, "rotation"] @ rest.rotation(node).T
        if bone == "hips":
            root = rigid(scene.above(node, scene.at_rest()))
            root[:, :3, :3] = root[:, :3, :3] @ R_world_parent.T
            twins[twin, "translation"] = np.linalg.solve(root, scene.poses[node])[:, :3, 3]
            top = document.add("nodes", {"name": "VRMHumanoidRig"})
            twins[top, "translation"], twins[top, "rotation"] = root[:, :3, 3], root[:, :3, :3]
        elif above := [each for each in rest.ancestors(node) if each in table.values()]:
            offset = rest.position(node) - rest.position(above[0])
            twins[twin, "translation"] = np.tile(offset, (scene.frames, 1))
    return twins
