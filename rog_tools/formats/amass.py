"""SMPL-X parameters in the layout of AMASS, with the object's poses beside them."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body.smplx import BETAS, NEUTRAL_PELVIS, SmplxBody, smplx_poses
from rog_models.interaction import Interaction

_PARTS = {
    "root_orient": (0, 3),
    "pose_body": (3, 66),
    "pose_jaw": (66, 69),
    "pose_eye": (69, 75),
    "pose_hand": (75, 165),
}


def write_amass(clip: Interaction, path: Path, body: SmplxBody | None) -> None:
    """Write the clip for `body`, or else for the neutral model with zero betas. Metres, radians, Z up."""
    poses = smplx_poses(clip).astype(np.float64)
    stored: dict[str, Any] = {name: poses[:, start:stop] for name, (start, stop) in _PARTS.items()} | {
        "poses": poses,
        "trans": (clip.joint_positions[:, 0] - (body.pelvis if body else NEUTRAL_PELVIS)).astype(np.float64),
        "betas": body.betas.astype(np.float64) if body else np.zeros(BETAS),
        "num_betas": BETAS,
        "gender": body.gender if body else "neutral",
        "surface_model_type": "smplx",
        "mocap_frame_rate": float(clip.fps),
        "mocap_time_length": clip.frames / clip.fps,
        "object_trans": clip.object_position,
        "object_orient": Rotation.from_quat(clip.object_rotation).as_rotvec(),
    }
    ours = ("command", "object_vertices", "object_faces", "joint_positions", "rest_offsets", "contacts")
    with path.open("wb") as file:
        np.savez(file, **stored, **{name: getattr(clip, name) for name in ours})
