"""IDF guidance: moving a motion towards the field that the relation model proposes (the paper's Eq. 11)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, ELBOWS, HEAD, KNEES, PALMS, PELVIS
from rog_models.geometry.vectors import ZERO, X, Y, Z, along, cross, dot, norm, scaled, sub, times, vector
from rog_models.jit import Array
from rog_models.motion import Motion
from rog_models.solve.ik import solve_body
from rog_models.solve.rows import Pose, Rows, term
from rog_models.solve.terms import shift_joint

_LED = np.array([PELVIS, HEAD, *KNEES, *ANKLES, *ELBOWS, *PALMS])  # The other joints follow from these.


def guided_by_lbfgs(estimate: Tensor, field_of: Callable[[Tensor], Tensor], target: Tensor, iterations: int) -> Tensor:
    """The paper's way, for one clip: L-BFGS on the generator's numbers, through the kinematics."""
    estimate = estimate.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([estimate], max_iter=iterations, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        value = (field_of(estimate) - target).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return estimate.detach()


def guided_by_solver(motion: Motion, key_points: Tensor, target: Tensor) -> Motion:
    """The fast way: two Gauss-Newton steps of the body solver on the same loss, with the object held."""
    return solve_body(motion, [_field(motion.from_object(key_points), target)], 2)


@term
def _field(pose: Pose, rows: Rows, points: Array, target: Array) -> None:
    """Each joint's least-squares move, damped across the directions that distances tell little about."""
    for t in range(len(points)):
        for joint in _LED:
            a, b, c, pull = scaled(X, 2.0), scaled(Y, 2.0), scaled(Z, 2.0), ZERO  # The normal equations' rows.
            for index in range(points.shape[1]):
                offset = sub(vector(pose.joints[t, joint]), vector(points[t, index]))
                distance = max(norm(offset), 1e-3)
                outward = scaled(offset, 1 / distance)
                a, b, c = along(a, outward, outward[0]), along(b, outward, outward[1]), along(c, outward, outward[2])
                pull = along(pull, outward, target[t, joint, index] - distance)
            adjugate = cross(b, c), cross(c, a), cross(a, b)
            shift_joint(pose, rows, t, joint, scaled(times(adjugate, pull), 1 / dot(a, adjugate[0])), 60.0)
