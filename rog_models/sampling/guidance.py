"""IDF guidance: moving a motion towards the field that the relation model proposes (the paper's Eq. 11)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, ELBOWS, HEAD, KNEES, PALMS, PELVIS
from rog_models.geometry.keypoints import distance_field
from rog_models.motion import Motion
from rog_models.solve.ik import Rows, solve_body
from rog_models.solve.terms import Reach

_LED = [PELVIS, HEAD, *KNEES, *ANKLES, *ELBOWS, *PALMS]  # The other joints follow from these.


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
    return solve_body(motion, [_Field(motion.from_object(key_points), target[:, _LED])], 2)


@dataclass(frozen=True)
class _Field:
    points: Tensor  # (T, 24, 3)
    target: Tensor  # (T, N, 24)

    def __call__(self, motion: Motion) -> Rows:
        joints = motion.joints[:, _LED]
        distances = distance_field(joints, self.points)
        outward = (joints[:, :, None] - self.points[:, None]) / distances[..., None]
        # Each joint's least-squares move, damped across the directions that distances tell little about.
        normal = outward.mT @ outward + 2 * torch.eye(3)
        move = torch.linalg.solve_ex(normal, outward.mT @ (self.target - distances)[..., None]).result[..., 0]
        return Reach(_LED, joints + move, torch.full(joints.shape[:2], 60.0))(motion)
