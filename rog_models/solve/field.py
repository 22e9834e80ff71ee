"""The fast sampler's half of IDF guidance: fitting the body to a field of distances."""

import numpy as np
from torch import Tensor

from rog_models.body.skeleton import ANKLES, ELBOWS, HEAD, KNEES, PALMS, PELVIS
from rog_models.geometry.vectors import ZERO, X, Y, Z, along, cross, dot, norm, scaled, sub, times, vector
from rog_models.jit import Array
from rog_models.motion import Motion
from rog_models.solve.ik import solve_body
from rog_models.solve.residuals import Pose, Residuals, term
from rog_models.solve.terms import shift_joint
from rog_models.solve.tuning import SOLVE

_FITTED = np.array([PELVIS, HEAD, *KNEES, *ANKLES, *ELBOWS, *PALMS])  # The other joints follow from these.


def fitted_to_field(motion: Motion, key_points: Tensor, field: Tensor) -> Motion:
    """The motion with its joints nearer to (T, 24, 24) metres from the object's (24, 3) points. The object stays."""
    return solve_body(motion, [_at_distances(motion.from_object(key_points), field)], SOLVE.field_iterations)


@term
def _at_distances(pose: Pose, residuals: Residuals, points: Array, field: Array) -> None:
    """Asks each joint for the damped least-squares move that would give it its row of the field."""
    damping = SOLVE.field_damping
    for t in range(len(points)):
        for joint in _FITTED:
            a, b, c, pull = scaled(X, damping), scaled(Y, damping), scaled(Z, damping), ZERO  # The normal equations.
            for index in range(points.shape[1]):
                offset = sub(vector(pose.joints[t, joint]), vector(points[t, index]))
                distance = max(norm(offset), 1e-3)
                outward = scaled(offset, 1 / distance)
                a, b, c = along(a, outward, outward[0]), along(b, outward, outward[1]), along(c, outward, outward[2])
                pull = along(pull, outward, field[t, joint, index] - distance)
            adjugate = cross(b, c), cross(c, a), cross(a, b)
            move = scaled(times(adjugate, pull), 1 / dot(a, adjugate[0]))
            shift_joint(pose, residuals, t, joint, move, SOLVE.field_weight)
