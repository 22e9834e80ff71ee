import numpy as np
import pytest
import torch
from torch.testing import assert_close

from rog_models.body import limits
from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import PALMS, SHOULDERS, TOES, WRISTS
from rog_models.geometry.rotations import log
from rog_models.solve.ik import _fill_jacobian, _posed, _solve_regularised, solve_body
from rog_models.solve.residuals import MOST_RESIDUALS, Pose, Residuals
from rog_models.solve.terms import joints_at, palms_facing


def test_the_analytic_jacobian_matches_finite_differences(motion):
    torch.manual_seed(0)
    body = motion.R_world_bone[40:41, 0], motion.offsets
    x, nudge = 0.4 * torch.randn(1, 69), 2e-3 * torch.randn(1, 69)
    R_world_bone, joints, axes = (part.numpy() for part in _posed(x, *body))
    rows, J = Residuals.none(1), np.zeros((12, 72), np.float32)
    joints_at(PALMS + TOES, torch.zeros(1, 4, 3), torch.ones(1, 4))(Pose(R_world_bone, joints), rows)
    _fill_jacobian(J, np.zeros((6, 72)), rows, 0, joints[0], axes[0])
    moved = (_posed(x + nudge, *body)[1] - _posed(x - nudge, *body)[1]) / 2
    assert_close(torch.from_numpy(J[:, :69]) @ nudge[0], moved[0, PALMS + TOES].flatten(), atol=2e-5, rtol=0)


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (7, 20), (20, 7)])
def test_elimination_agrees_with_numpy(size, rank):
    rng = np.random.default_rng(size)
    J, b = 30 * rng.normal(size=(size, rank)), rng.normal(size=size)
    wanted = np.linalg.solve(np.eye(size) + J @ J.T, b)
    _solve_regularised(np.pad(np.triu(J @ J.T), (0, MOST_RESIDUALS - size)), b, size)
    assert b == pytest.approx(wanted)


def test_near_targets_are_reached_with_the_feet_held(motion):
    torch.manual_seed(0)
    motion = motion[::10]
    places = motion.joints[:, PALMS + TOES] + torch.tensor([[1.0], [1], [0], [0]]) * 0.05 * torch.randn(
        len(motion), 4, 3
    )
    places[:, :2] = places[:, :2].lerp(motion.joints[:, SHOULDERS], 0.2)  # A hanging arm reaches no further.
    solved = solve_body(motion, [joints_at(PALMS + TOES, places, torch.full((len(motion), 4), 500.0))], 10)
    assert (solved.joints[:, PALMS + TOES] - places).norm(dim=-1).max() < 0.005


def test_impossible_targets_leave_the_joints_within_their_limits(motion):
    torch.manual_seed(0)
    motion = motion[::10]
    terms = [joints_at(PALMS + TOES, 3 * torch.randn(len(motion), 4, 3), torch.full((len(motion), 4), 300.0))]
    angles = log(to_local(solve_body(motion, terms, 10).R_world_bone))[:, 1:]
    assert (angles >= limits.LOWEST[1:] - 1e-3).all()
    assert (angles <= limits.HIGHEST[1:] + 1e-3).all()


def test_palms_turn_to_face_a_surface(motion):
    motion = motion[:1]
    up = torch.tensor([0, 0, 1.0]).expand(1, 2, 3)
    solved = solve_body(motion, [palms_facing(up, torch.full((1, 2), 50.0))], 12)
    assert solved.R_world_bone[0, WRISTS, 2, 2].min() > 0.97
