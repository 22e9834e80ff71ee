import torch
from torch.testing import assert_close

from rog_models.body import limits
from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import PALMS, TOES, WRISTS
from rog_models.geometry.rotations import log
from rog_models.solve.ik import _MOVES, _posed, solve_body
from rog_models.solve.terms import Palms, Reach


def test_the_analytic_jacobian_matches_finite_differences(motion):
    torch.manual_seed(0)
    one = motion[40:41]
    x, nudge = 0.4 * torch.randn(1, 69), 2e-3 * torch.randn(1, 69)
    posed, screws = _posed(one, x)
    rows = Reach(PALMS + TOES, torch.zeros(1, 4, 3), torch.ones(1, 4))(posed)
    predicted = (rows.wrench @ screws * _MOVES[rows.bone]) @ nudge[0]
    moved = (_posed(one, x + nudge)[0].joints - _posed(one, x - nudge)[0].joints) / 2
    assert_close(predicted, moved[:, PALMS + TOES].flatten(1), atol=2e-5, rtol=0)


def test_near_targets_are_reached_with_the_feet_held(motion):
    torch.manual_seed(0)
    motion = motion[::10]
    places = motion.joints[:, PALMS + TOES] + torch.tensor([[1.0], [1], [0], [0]]) * 0.05 * torch.randn(
        len(motion), 4, 3
    )
    solved = solve_body(motion, [Reach(PALMS + TOES, places, torch.full((len(motion), 4), 500.0))], 6)
    assert (solved.joints[:, PALMS + TOES] - places).norm(dim=-1).max() < 0.005


def test_impossible_targets_leave_the_joints_within_their_limits(motion):
    torch.manual_seed(0)
    motion = motion[::10]
    terms = [Reach(PALMS + TOES, 3 * torch.randn(len(motion), 4, 3), torch.full((len(motion), 4), 300.0))]
    angles = log(to_local(solve_body(motion, terms, 10).R_world_bone))[:, 1:]
    assert (angles >= limits.LOWEST[1:] - 1e-3).all()
    assert (angles <= limits.HIGHEST[1:] + 1e-3).all()


def test_palms_turn_to_face_a_surface(motion):
    motion = motion[:1]
    up = torch.tensor([0, 0, 1.0]).expand(1, 2, 3)
    solved = solve_body(motion, [Palms(up, torch.full((1, 2), 50.0))], 12)
    assert solved.R_world_bone[0, WRISTS, 2, 2].min() > 0.97
