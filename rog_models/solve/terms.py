"""What the body solver can be asked of the hands and feet."""

import numpy as np

from rog_models.body.kinematics import PARENT
from rog_models.body.skeleton import ANKLES, WRISTS
from rog_models.geometry.vectors import AXES, Vector, cross, dot, matrix, product, rotvec_of, sub, transposed, vector
from rog_models.jit import Array, inner
from rog_models.solve.rows import Pose, Rows, move, term, twist

_ANKLES, _WRISTS = np.array(ANKLES), np.array(WRISTS)


@inner
def shift_joint(pose: Pose, rows: Rows, t: int, joint: int, by: Vector, weight: float) -> None:
    for axis in range(3):
        move(rows, t, PARENT[joint], vector(pose.joints[t, joint]), AXES[axis], by[axis], weight)


@term
def reach(pose: Pose, rows: Rows, joints: Array, places: Array, weight: Array) -> None:
    """(N,) joints at (T, N, 3) places."""
    for t in range(len(places)):
        for index in range(len(joints)):
            miss = sub(vector(places[t, index]), vector(pose.joints[t, joints[index]]))
            shift_joint(pose, rows, t, joints[index], miss, np.float64(weight[t, index]))


@term
def soles(pose: Pose, rows: Rows, R_world_foot: Array, weight: Array) -> None:
    """Both feet at (T, 2) rotations."""
    for t in range(len(weight)):
        for foot in range(2):
            bone = _ANKLES[foot]
            error = rotvec_of(product(matrix(R_world_foot[t, foot]), transposed(matrix(pose.R_world_bone[t, bone]))))
            for axis in range(3):
                twist(rows, t, bone, AXES[axis], error[axis], np.float64(weight[t, foot]))


@term
def palms(pose: Pose, rows: Rows, normals: Array, weight: Array) -> None:
    """Both palms facing a surface with (T, 2, 3) normals, free to spin on it."""
    for t in range(len(weight)):
        for hand in range(2):
            bone = _WRISTS[hand]
            axes = transposed(matrix(pose.R_world_bone[t, bone]))  # The last is out of the back of the hand.
            error = cross(axes[2], vector(normals[t, hand]))
            for axis in range(2):
                twist(rows, t, bone, axes[axis], dot(axes[axis], error), np.float64(weight[t, hand]))
