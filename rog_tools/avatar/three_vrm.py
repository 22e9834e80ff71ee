"""Tracks for three-vrm, the VRM library of three.js.

It gives each humanoid bone a twin called `Normalized_<name>`, whose axes at rest are the world's, and on every
`vrm.update()` it overwrites the bone's pose with its twin's. three.js binds tracks to objects by name, so tracks on
nodes of those names, which are in no scene, move the twins. Other players have nothing for them to move.
"""

import numpy as np

from rog_tools.avatar.names import vrm_table
from rog_tools.avatar.rig import Rig, local_matrix, rotation_of
from rog_tools.formats.glb import Tracks, name_uniquely
from rog_tools.formats.gltf import Gltf


def twin_tracks(document: Gltf, tracks: Tracks) -> Tracks:
    """Add a node for the twin of each animated humanoid bone, and return their tracks. A plain glTF gets none."""
    table, rest, twins = vrm_table(document), Rig.of(document), Tracks()
    name_uniquely(document, first=list(table.values()))
    for bone, node in table.items():
        if (node, "rotation") not in tracks:
            continue
        twin = document.add("nodes", {"name": f"Normalized_{document['nodes'][node]['name']}"})
        T_world_parent = rest.world[node] @ np.linalg.inv(local_matrix(document["nodes"][node]))
        twins[twin, "rotation"] = rotation_of(T_world_parent) @ tracks[node, "rotation"] @ rest.rotation(node).T
        if bone == "hips" and (node, "translation") in tracks:
            twins[twin, "translation"] = tracks[node, "translation"] @ T_world_parent[:3, :3].T + T_world_parent[:3, 3]
        elif above := [each for each in rest.ancestors(node) if each in table.values()]:
            document["nodes"][twin]["translation"] = (rest.position(node) - rest.position(above[0])).tolist()
    return twins
