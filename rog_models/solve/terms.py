"""The body solver's terms for the hands and feet. Each takes a weight for every frame and limb."""

import numpy as np

from rog_models.body.kinematics import PARENT
from rog_models.body.skeleton import ANKLES, WRISTS
from rog_models.body.weight import MASS_SHARES
from rog_models.geometry.vectors import (
    AXES,
    ZERO,
    Vector,
    along,
    cross,
    dot,
    matrix,
    norm,
    product,
    rotvec_of,
    sub,
    transposed,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.solve.residuals import Pose, Residuals, move, term, twist

_ANKLES, _WRISTS = np.array(ANKLES), np.array(WRISTS)
_WAIST = 3  # The joint whose bone moves most like the centre of mass.


@inner
def shift_joint(pose: Pose, residuals: Residuals, t: int, joint: int, by: Vector, weight: float) -> None:
    """Ask for a joint to move by a vector."""
    for axis in range(3):
        move(residuals, t, PARENT[joint], vector(pose.joints[t, joint]), AXES[axis], by[axis], weight)


@term
def joints_at(pose: Pose, residuals: Residuals, joints: Array, places: Array, weight: Array) -> None:
    """Puts N joints at (T, N, 3) places."""
    for t in range(len(places)):
        for index in range(len(joints)):
            miss = sub(vector(places[t, index]), vector(pose.joints[t, joints[index]]))
            shift_joint(pose, residuals, t, joints[index], miss, np.float64(weight[t, index]))


@term
def feet_turned(pose: Pose, residuals: Residuals, R_world_foot: Array, weight: Array) -> None:
    """Gives both feet their (T, 2, 3, 3) rotations."""
    for t in range(len(weight)):
        for foot in range(2):
            bone = _ANKLES[foot]
            error = rotvec_of(product(matrix(R_world_foot[t, foot]), transposed(matrix(pose.R_world_bone[t, bone]))))
            for axis in range(3):
                twist(residuals, t, bone, AXES[axis], error[axis], np.float64(weight[t, foot]))


@term
def palms_facing(pose: Pose, residuals: Residuals, normals: Array, weight: Array) -> None:
    """Lays both palms on surfaces with (T, 2, 3) normals, on which they are free to spin."""
    for t in range(len(weight)):
        for hand in range(2):
            bone = _WRISTS[hand]
            axes = transposed(matrix(pose.R_world_bone[t, bone]))  # The last is out of the back of the hand.
            error = cross(axes[2], vector(normals[t, hand]))
            for axis in range(2):
                twist(residuals, t, bone, axes[axis], dot(axes[axis], error), np.float64(weight[t, hand]))


@term
def thumbs_towards(pose: Pose, residuals: Residuals, thumbs: Array, weight: Array) -> None:
    """Spins both hands, so that their knuckles lie along (T, 2, 3) directions."""
    for t in range(len(weight)):
        for hand in range(2):
            axes = transposed(matrix(pose.R_world_bone[t, _WRISTS[hand]]))
            thumb = vector(thumbs[t, hand])
            error = np.arctan2(dot(axes[1], thumb), dot(axes[0], thumb) + 1e-9)
            twist(residuals, t, _WRISTS[hand], axes[2], error, np.float64(weight[t, hand]))


@term
def balanced(pose: Pose, residuals: Residuals, places: Array, play: float, weight: Array) -> None:
    """Brings the body's centre of mass within `play` metres of (T, 2) places on the floor."""
    for t in range(len(weight)):
        centre = ZERO
        for joint in range(len(MASS_SHARES)):
            centre = along(centre, vector(pose.joints[t, joint]), np.float64(MASS_SHARES[joint]))
        miss = places[t, 0] - centre[0], places[t, 1] - centre[1], 0.0
        share = max(1 - play / max(norm(miss), 1e-6), 0.0)
        for axis in range(2):
            move(residuals, t, _WAIST, centre, AXES[axis], share * miss[axis], np.float64(weight[t]))
