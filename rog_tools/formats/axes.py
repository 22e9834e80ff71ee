"""The frames of the Y-up formats.

Their world is the Z-up one turned about X, as Blender's importers expect. Their bodies rest facing +Z
with the left hand towards +X, as glTF, VRM and SMPL-X have it.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.smplx import R_SMPLX_BODY
from rog_models.interaction import Interaction

R_YUP_WORLD = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)], dtype=float)  # (x, y, z) -> (x, z, -y)
R_YUP_BODY = R_SMPLX_BODY.astype(float)  # (x, y, z) -> (y, z, x)


def body_rotations(clip: Interaction) -> NDArray[np.float64]:
    """(T, 22, 3, 3): the rotations of a body that rests Y up and facing +Z, each relative to its parent."""
    ours = Rotation.from_quat(clip.joint_rotations.reshape(-1, 4)).as_matrix().reshape(clip.frames, -1, 3, 3)
    theirs = R_YUP_BODY @ ours @ R_YUP_BODY.T
    theirs[:, 0] = R_YUP_WORLD @ ours[:, 0] @ R_YUP_BODY.T
    return theirs


def continuous_quaternions(matrices: NDArray[np.floating]) -> NDArray[np.float32]:
    """(T, 3, 3) rotations as xyzw whose sign never flips between frames, which some players would spin through."""
    quaternions = Rotation.from_matrix(matrices).as_quat()
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1)
    quaternions[1:] *= np.cumprod(flips)[:, None]
    return quaternions.astype(np.float32)
