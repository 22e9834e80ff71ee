"""The input of holosoma's own retargeter: the person and the object in InterMimic's layout, and the object's mesh."""

from pathlib import Path

import numpy as np
import torch
import trimesh

from rog_models.body.fingers import FINGER_NAMES
from rog_models.body.skeleton import BONES, JOINT_NAMES
from rog_models.interaction import Interaction
from rog_tools.formats.companions import write_companions

_COLUMNS = 591
_JOINTS, _OBJECT = slice(162, 318), slice(318, 325)


def _limbs(side: str) -> tuple[list[str], list[str]]:
    leg = [f"{side}_{name}" for name in ("hip", "knee", "ankle", "foot")]
    arm = [f"{side}_{name}" for name in ("collar", "shoulder", "elbow", "wrist")]
    return leg, arm + [name for name in FINGER_NAMES if name.startswith(side)]


_LEFT, _RIGHT = _limbs("left"), _limbs("right")
SMPLH_JOINTS = "pelvis", *_LEFT[0], *_RIGHT[0], "spine1", "spine2", "spine3", "neck", "head", *_LEFT[1], *_RIGHT[1]


def write_holosoma(clip: Interaction, draft: Path, path: Path) -> None:
    """Write the tensor to `draft`, which will be renamed to `path`. Columns that holosoma does not read are zero."""
    names = JOINT_NAMES[:BONES] + FINGER_NAMES
    joints = np.concatenate([clip.joint_positions[:, :BONES], clip.finger_poses().joints], axis=1)
    table = np.zeros((clip.frames, _COLUMNS), np.float32)
    table[:, :3] = joints[:, 0]
    table[:, _JOINTS] = joints[:, [names.index(name) for name in SMPLH_JOINTS]].reshape(clip.frames, -1)
    # holosoma scales the mesh about its origin, so that must be in its middle.
    centre = clip.object_anchor + clip.object_size * (0, 0, 0.5)
    table[:, _OBJECT] = np.c_[clip.object_to_world(centre[None])[:, 0], clip.object_rotation]
    with draft.open("wb") as file:
        torch.save(torch.from_numpy(table), file)
    if clip.has_object:
        mesh = trimesh.Trimesh(clip.object_vertices - centre, clip.object_faces, process=False)
        write_companions(path, {"object.obj": trimesh.exchange.obj.export_obj(mesh, header=None).encode()})
