"""How far each joint may turn, and how readily the solver turns it."""

import torch

from rog_models.body.skeleton import BONES, JOINT_NAMES, MIRRORED

# Bounds on the x, y and z of a joint's rotation vector, then its compliance: the radians by which the solver
# moves it at unit cost. The bounds enclose captured motion. The right side mirrors the left.
_JOINTS = {
    "pelvis": ((-3.0, 3.0), (-3.0, 3.0), (-3.0, 3.0), (0.06, 0.12, 0.08)),
    "spine1": ((-0.35, 0.35), (-0.3, 1.4), (-0.3, 0.3), (0.06, 0.12, 0.06)),
    "spine2": ((-0.25, 0.25), (-0.35, 0.55), (-0.3, 0.3), (0.05, 0.07, 0.06)),
    "spine3": ((-0.2, 0.2), (-0.25, 0.25), (-0.25, 0.25), (0.04, 0.05, 0.05)),
    "neck": ((-0.45, 0.45), (-0.65, 0.5), (-0.6, 0.6), (0.1, 0.1, 0.1)),
    "head": ((-0.45, 0.45), (-0.7, 0.4), (-0.5, 0.5), (0.1, 0.1, 0.1)),
    "left_hip": ((-0.35, 0.75), (-2.1, 0.5), (-0.5, 0.7), (0.2, 0.3, 0.2)),
    "left_knee": ((-0.4, 0.15), (0.03, 2.6), (-0.35, 0.5), (0.02, 0.4, 0.06)),
    "left_ankle": ((-0.45, 0.35), (-0.75, 0.7), (-0.3, 0.55), (0.3, 0.3, 0.15)),
    "left_foot": ((-0.1, 0.1), (-1.0, 0.1), (-0.1, 0.1), (0.01, 0.01, 0.01)),
    "left_collar": ((-0.6, 0.7), (-0.5, 0.25), (-0.9, 0.15), (0.08, 0.05, 0.08)),
    "left_shoulder": ((-1.3, 0.7), (-1.1, 0.7), (-1.4, 0.6), (0.3, 0.25, 0.3)),
    "left_elbow": ((-0.3, 0.9), (-1.3, 0.9), (-2.3, -0.1), (0.04, 0.2, 0.4)),
    "left_wrist": ((-0.9, 1.2), (-1.4, 1.42), (-0.55, 0.5), (0.5, 0.5, 0.25)),
}

LOWEST, HIGHEST, COMPLIANCE = torch.zeros(3, BONES, 3)
for _name, (*_bounds, _compliance) in _JOINTS.items():
    _left = JOINT_NAMES.index(_name)
    _range = torch.tensor(_bounds)
    _mirrored = (_range * torch.tensor([[-1], [1], [-1]])).sort().values
    LOWEST[MIRRORED[_left]], HIGHEST[MIRRORED[_left]] = _mirrored.T
    LOWEST[_left], HIGHEST[_left] = _range.T
    COMPLIANCE[[_left, MIRRORED[_left]]] = torch.tensor(_compliance)
