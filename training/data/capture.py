"""What a reader gives: one take as it was captured, in metres with Z up."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import roma
import torch
import trimesh
from numpy.typing import ArrayLike
from torch import Tensor

from rog_models.body.kinematics import to_world
from rog_models.body.skeleton import BONES, JOINTS, PELVIS, body_height
from rog_models.body.smplx import R_SMPLX_BODY
from rog_models.motion import Motion
from training.storage import reading
from training.words import action_of

Split = Literal["train", "test"]

VALIDATION_ONE_IN = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Label:
    name: str
    subject: str
    object_name: str
    caption: str
    stated_action: str = ""
    gender: str = ""  # With `betas`, the subject's SMPL-X body, if the data set has one.
    betas: tuple[float, ...] = ()

    @property
    def action(self) -> str:
        return self.stated_action or action_of(self.caption, self.object_name)

    @property
    def for_validation(self) -> bool:
        """Whether it is in the part of the training split that can be held out."""
        return zlib.crc32(self.name.encode()) % VALIDATION_ONE_IN == 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Capture(Label):
    scan: trimesh.Trimesh  # In any frame of its own. The takes of an object share one instance.
    motion: Motion  # Its `anchor` is the scan's origin.


def captured_motion(offsets: Tensor, pelvis: Tensor, R_world_bone: Tensor, origin: Tensor, R: Tensor) -> Motion:
    """Checked, and without contacts. `origin` and `R` take the scan's vertices to the world."""
    frames, parts = len(pelvis), (offsets, pelvis, R_world_bone, origin, R)
    shapes = [(JOINTS, 3), (frames, 3), (frames, BONES, 3, 3), (frames, 3), (frames, 3, 3)]
    if (found := [tuple(part.shape) for part in parts]) != shapes:
        raise ValueError(f"its arrays have the shapes {found}, not {shapes}")
    if not all(part.isfinite().all() for part in parts):
        raise ValueError("it holds numbers that are not finite")
    if not roma.is_rotation_matrix(R, 0.01):
        raise ValueError("the object's rotations are not rotations")
    if not 1.2 < (height := body_height(offsets.numpy())) < 2.3:
        raise ValueError(f"the person is {height:.3g} m tall")
    return Motion(*parts, torch.zeros(frames, 4), torch.zeros(frames, 2))


def smpl_body(offsets: ArrayLike, poses: ArrayLike) -> tuple[Tensor, Tensor]:
    """Our offsets and world rotations, from SMPL's (24, 3) offsets and (T, 66) rotation vectors."""
    R_smpl_body = torch.from_numpy(R_SMPLX_BODY)
    ours = floats(offsets) @ R_smpl_body
    ours[PELVIS] = 0
    return ours, to_world(roma.rotvec_to_rotmat(floats(poses).unflatten(1, (BONES, 3)))) @ R_smpl_body


def read_scan(path: Path) -> trimesh.Trimesh:
    with reading(path, "a triangle mesh"):
        mesh = trimesh.load_mesh(path)
        if not len(mesh.faces):
            raise ValueError("it has no triangles")
    return mesh


def floats(array: Any) -> Tensor:
    return torch.from_numpy(np.array(array, np.float32))
