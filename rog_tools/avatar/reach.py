"""Bends an arm so that its wrist is somewhere else."""

import numpy as np
from scipy.spatial.transform import Rotation

from rog_tools.avatar.rig import Array

_BEND = 1e-4  # Metres by which an elbow is taken to lie further back, so that a straight arm bends the right way.


def reaching(joints: Array, R_world_bones: Array, target: Array) -> Array:
    """The (T, 2, 3, 3) rotations of the upper arm and the forearm that put the wrist nearest a (T, 3) target.

    `joints` are the (T, 3, 3) shoulder, elbow and wrist. The elbow stays on its side.
    """
    bones = np.diff(joints.astype(float), axis=1)
    upper, lower = np.linalg.norm(bones, axis=2).T[..., None]
    way = target - joints[:, 0]
    span = np.linalg.norm(way, axis=1, keepdims=True).clip(np.abs(upper - lower) + 1e-6, upper + lower)
    before, line = _unit(bones.sum(axis=1)), _unit(way)
    aside = _across(_across(bones[:, 0] - _BEND * R_world_bones[:, 0, :, 0], before), line)
    along = (span**2 + upper**2 - lower**2) / (2 * span)
    elbow = along * line + np.sqrt(np.maximum(upper**2 - along**2, 0)) * aside
    turns = _turn(bones[:, 0], elbow), _turn(bones[:, 1], span * line - elbow)
    return np.stack(turns, axis=1) @ R_world_bones


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _across(vectors: Array, axes: Array) -> Array:
    """The unit vectors nearest to some that are square to unit axes."""
    return _unit(vectors - axes * (vectors * axes).sum(axis=1, keepdims=True))


def _turn(start: Array, end: Array) -> Array:
    """The least (T, 3, 3) rotations from some directions to others."""
    start, end = _unit(start), _unit(end)
    return Rotation.from_quat(np.c_[np.cross(start, end), 1 + (start * end).sum(axis=1)]).as_matrix()
