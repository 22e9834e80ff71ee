"""An SMPL-X body, from a model file that the user has a licence for."""

import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.fingers import FINGER_JOINTS
from rog_models.body.mannequin import WITHOUT_FINGERS, Mannequin
from rog_models.body.skeleton import BONES, HEAD, JOINTS, PARENTS, TOE_HEIGHT, TOES, checked_offsets
from rog_models.errors import InputError
from rog_models.files import StrPath
from rog_models.interaction import Floats, Interaction

BETAS = 16  # As in AMASS.
SMPLX_JOINTS = 55
R_SMPLX_BODY = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0)], np.float32)  # It rests Y up, facing +Z.
NEUTRAL_PELVIS = np.array((0.0031, -0.3514, 0.012), np.float32)  # Of the neutral model with all betas at zero.

_SMPLX_JOINT_OF = [*range(BONES), 28, 43]  # For each of our joints. The palms are the middle fingers' bases.
_FINGERS = slice(25, SMPLX_JOINTS)  # Among SMPL-X's joints.
# For each of SMPL-X's joints, ours that moves it. The head moves the jaw and the eyes.
_OUR_JOINT_OF = np.array([*range(BONES), *[HEAD] * 3, *range(JOINTS, JOINTS + FINGER_JOINTS)], np.int32)
_SKIN_BATCH = 64  # Frames that are skinned at once.
_COLOR = (176, 196, 222)


@dataclass(frozen=True, eq=False, repr=False)
class SmplxBody(Mannequin):
    """An SMPL-X model in one shape. Give `rest_offsets` to the generator, and the body itself to `export`."""

    gender: str
    betas: Floats  # (16,)
    rest_offsets: Floats
    pelvis: Floats  # In the model's own frame, where `trans` is zero.
    model: dict[str, NDArray[Any]]

    @classmethod
    def load(cls, path: StrPath, betas: ArrayLike = ()) -> "SmplxBody":
        """`path` is SMPLX_NEUTRAL.npz, SMPLX_MALE.npz or SMPLX_FEMALE.npz. Betas left out are zero."""
        shape = np.array(betas, np.float32).ravel()
        if len(shape) > BETAS or not np.isfinite(shape).all():
            raise InputError(f"betas must be at most {BETAS} finite numbers; got {shape.tolist()}.")
        model = _read(Path(path), shape)
        own_joints = model["J_regressor"] @ model["shaped"]
        vertices, joints = model["shaped"] @ R_SMPLX_BODY, own_joints[_SMPLX_JOINT_OF] @ R_SMPLX_BODY
        under_pelvis = np.array([*joints[0, :2], vertices[:, 2].min()])
        vertices, joints = vertices - under_pelvis, joints - under_pelvis
        joints[TOES, 2] = TOE_HEIGHT
        bones = _OUR_JOINT_OF[model["weights"].argmax(axis=1)]
        return cls(
            joints=joints,
            vertices=vertices,
            faces=model["f"].astype(np.int32),
            bones=WITHOUT_FINGERS[bones],
            colors=np.full(vertices.shape, _COLOR, np.uint8),
            finger_joints=own_joints[_FINGERS] @ R_SMPLX_BODY - under_pelvis,
            bones_with_fingers=bones,
            gender=next((name for name in ("female", "male") if name in Path(path).name.lower()), "neutral"),
            betas=np.pad(shape, (0, BETAS - len(shape))),
            rest_offsets=checked_offsets(joints - joints[[0, *PARENTS[1:]]]),
            pelvis=own_joints[0],
            model=model,
        )

    @cached_property
    def influences(self) -> tuple[NDArray[np.int32], Floats]:
        ours = _OUR_JOINT_OF if len(self.joints) > JOINTS else WITHOUT_FINGERS[_OUR_JOINT_OF]
        weights = self.model["weights"] @ np.eye(len(self.joints), dtype=np.float32)[ours]
        bones = np.argsort(-weights, axis=1)[:, :4]
        strongest = np.take_along_axis(weights, bones, axis=1)
        return bones.astype(np.int32), strongest / strongest.sum(axis=1, keepdims=True)

    def posed(self, interaction: Interaction, frames: Any = slice(None)) -> Floats:
        """(T, V, 3): the model's skin in the world, with its pose correctives."""
        import torch

        try:
            from smplx.lbs import lbs
        except ImportError as error:
            raise InputError("The SMPL-X skin needs the package smplx, which the extra `smplx` installs.") from error
        shaped, regressor, weights, parents = (
            torch.from_numpy(self.model[name]) for name in ("shaped", "J_regressor", "weights", "kintree_table")
        )
        correctives = torch.from_numpy(self.model["posedirs"].reshape(shaped.numel(), -1).T)
        no_shape = torch.zeros(*shaped.shape, 1)
        model = shaped, no_shape, correctives, regressor, parents[0].long(), weights
        all_poses = smplx_poses(interaction)[frames]
        all_poses[:, 3 * _FINGERS.start :] *= len(self.joints) > JOINTS
        batches = torch.from_numpy(all_poses).split(_SKIN_BATCH)
        skins = [lbs(torch.zeros(len(poses), 1), poses, *model)[0] for poses in batches]
        return torch.cat(skins).numpy() + (interaction.joint_positions[frames, :1] - self.pelvis)


def smplx_poses(interaction: Interaction) -> Floats:
    """(T, 165) rotation vectors in a world with Z up, as in AMASS. The face stays at zero, and zero is a flat hand."""
    ours = Rotation.from_quat(interaction.joint_rotations.reshape(-1, 4)).as_rotvec().reshape(-1, BONES, 3)
    poses = np.zeros((interaction.frames, SMPLX_JOINTS, 3), np.float32)
    poses[:, :BONES] = ours @ R_SMPLX_BODY.T
    fingers = Rotation.from_quat(interaction.finger_rotations.reshape(-1, 4)).as_rotvec()
    poses[:, _FINGERS] = fingers.reshape(-1, FINGER_JOINTS, 3) @ R_SMPLX_BODY.T
    poses[:, 0] = (Rotation.from_rotvec(ours[:, 0]) * Rotation.from_matrix(R_SMPLX_BODY.T)).as_rotvec()
    return poses.reshape(interaction.frames, -1)


def _read(path: Path, betas: Floats) -> dict[str, NDArray[Any]]:
    """The model's arrays, and as `shaped` its vertices for these betas. The file's pickled tables are never opened."""
    if path.suffix.lower() != ".npz":
        raise InputError(f"The SMPL-X model must be an .npz file such as SMPLX_NEUTRAL.npz, not {path}.")
    try:
        with np.load(path, allow_pickle=False) as stored:
            model = {name: stored[name].astype(np.float32) for name in ("J_regressor", "weights", "posedirs")}
            model |= {name: stored[name].astype(np.int64) for name in ("f", "kintree_table")}
            template, directions = stored["v_template"], stored["shapedirs"]
        if len(model["J_regressor"]) != SMPLX_JOINTS:
            raise InputError(f"it has {len(model['J_regressor'])} joints, not {SMPLX_JOINTS}.")
        if directions.shape[2] < 300 and betas[10:].any():  # Version 1.0 goes on with expressions there.
            raise InputError("it has only 10 betas. Use version 1.1.")
        return model | {"shaped": (template + directions[..., : len(betas)] @ betas).astype(np.float32)}
    except (OSError, LookupError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as an SMPL-X model: {error}") from error
