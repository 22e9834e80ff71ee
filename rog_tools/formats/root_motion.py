"""Root motion: a bone on the floor that carries a character's travel and heading, so that the hips only sway."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import PELVIS
from rog_models.interaction import Interaction
from rog_tools.avatar.rig import Array, affine, local_matrix, rigid, split_matrix
from rog_tools.avatar.skin import add_joint, inverse_binds
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.scene import Scene

SMOOTHING = 0.2  # Seconds: the width of the Gaussian that takes the sway of each step out of the root's path.
_TRUNCATE = 4  # Of those widths, at which the Gaussian is cut off.


def root_path(clip: Interaction) -> Array:
    """(T, 4, 4) in glTF's axes: on the floor under the pelvis, with +Z the way that the hips face.

    The first and last poses are not smoothed, so the roots of clips that continue each other meet.
    """
    left = clip.world_rotations()[:, PELVIS, :, 1].astype(float)  # This stays level when the person bends over.
    path = np.c_[clip.joint_positions[:, PELVIS, :2], np.unwrap(np.arctan2(left[:, 1], left[:, 0]))]
    width = SMOOTHING * clip.fps
    margin = int(_TRUNCATE * width) + 1
    padded = np.pad(path, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    x, y, yaw = gaussian_filter1d(padded, width, axis=0, truncate=_TRUNCATE)[margin:-margin].T
    return affine(Rotation.from_rotvec(np.outer(yaw, (0, 1, 0))).as_matrix(), np.c_[x, y, 0 * x] @ R_YUP_WORLD.T)


def add_root(scene: Scene, path: Array) -> None:
    """Move the rig's own root bone along a path, or a new one called Root if it has none. No other node moves."""
    rest, hips = scene.at_rest(), scene.bones["hips"]
    joints = {joint for skin in scene.document["skins"] for joint in skin["joints"]}
    top = [hips, *(node for node in rest.ancestors(hips) if node in joints)][-1]
    moving = {each for node in scene.poses for each in (node, *rest.ancestors(node))}
    tops = [node for node, parent in rest.parents.items() if parent == rest.parents[top] and node in moving | joints]
    root = top if moving.intersection(tops) == {top} and top not in scene.poses else _new_root(scene, tops)
    scene.poses[root] = path @ affine(scene.at_rest().world[root, :3, :3])


def _new_root(scene: Scene, children: list[int]) -> int:
    """A joint above some siblings, that rests at the world's origin and along its axes."""
    document, rest = scene.document, scene.at_rest()
    above, parent = rest.above(children[0]), rest.parents[children[0]]
    local = rigid(np.linalg.inv(above))
    root = document.add("nodes", {"name": "Root", "children": children} | split_matrix(local))
    siblings = document["nodes"][parent]["children"] if parent >= 0 else document.roots
    siblings[:] = [root, *(node for node in siblings if node not in children)]
    for child in children:
        item = document["nodes"][child]
        item.update(split_matrix(np.linalg.solve(local, local_matrix(item))))
        item.pop("matrix", None)
        if child in scene.held:
            scene.held[child] = np.linalg.solve(local, scene.held[child])
    below = {node for child in children for node in rest.subtree(child)}
    for skin in document["skins"]:
        if known := [(n, m) for n, m in zip(skin["joints"], inverse_binds(document, skin), strict=True) if n in below]:
            node, inverse_bind = next((pair for pair in known if pair[0] in scene.poses), known[0])
            add_joint(document, skin, root, np.linalg.solve(above @ local, rest.world[node] @ inverse_bind))
            if "skeleton" in skin:
                skin["skeleton"] = root
    return root
