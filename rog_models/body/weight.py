"""The body's mass and where it is centred, and what a person of that size can lift."""

import numpy as np
from torch import Tensor

from rog_models.body.skeleton import DEFAULT_HEIGHT, JOINT_NAMES, JOINTS, MIRRORED

DEFAULT_MASS = 72.0  # Kilograms, at the default height.
HEAVIEST = 25.0  # Kilograms that one adult lifts,
HEAVIEST_IN_ONE_HAND = 15.0  # and with one hand.
MOST_SQUEEZE = 7.0  # In the object's weights; see `Solid.squeeze`.

# Each segment's share of the mass, put at its joints. The right side mirrors the left.
_SHARES = {
    "pelvis": 0.1,
    "spine1": 0.09,
    "spine2": 0.1,
    "spine3": 0.1,
    "neck": 0.05,
    "head": 0.06,
    "left_hip": 0.08,
    "left_knee": 0.08,
    "left_ankle": 0.028,
    "left_foot": 0.008,
    "left_shoulder": 0.016,
    "left_elbow": 0.023,
    "left_wrist": 0.011,
    "left_palm": 0.004,
}
MASS_SHARES = np.zeros(JOINTS, np.float32)
for _name, _share in _SHARES.items():
    MASS_SHARES[[JOINT_NAMES.index(_name), MIRRORED[JOINT_NAMES.index(_name)]]] = _share


def body_mass(height: float) -> float:
    """Kilograms, at a constant body mass index."""
    return DEFAULT_MASS * (height / DEFAULT_HEIGHT) ** 2


def strength(height: float) -> float:
    """As a share of an adult's, which every body of 1.5 m or more has."""
    return min(height / 1.5, 1) ** 3


def centre_of_mass(joints: Tensor) -> Tensor:
    """(..., 3), from (..., 24, 3) joints."""
    return joints.new_tensor(MASS_SHARES) @ joints
