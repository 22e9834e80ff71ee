import math

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

from rog_models.geometry import rotations as r
from rog_models.geometry.vectors import exp_and_jacobian, exp_map, rotvec_of


@pytest.fixture
def rotvecs():
    torch.manual_seed(0)
    angles = torch.cat([torch.tensor([0, 1e-6, 1e-3]), 3 * torch.rand(197)])
    return torch.nn.functional.normalize(torch.randn(200, 3), dim=-1) * angles[:, None]


def test_exp_agrees_with_scipy_and_log_undoes_it(rotvecs):
    assert_close(r.exp(rotvecs), torch.tensor(Rotation.from_rotvec(rotvecs.numpy()).as_matrix()).float())
    assert_close(r.log(r.exp(rotvecs)), rotvecs, atol=1e-4, rtol=0)


def test_the_jacobian_matches_finite_differences(rotvecs):
    for rotvec, nudge in zip(rotvecs.double().numpy(), 1e-6 * torch.randn(200, 3).double().numpy(), strict=True):
        R, J = map(np.array, exp_and_jacobian(rotvec))
        assert rotvec_of(exp_map(rotvec + nudge) @ R.T) == pytest.approx(J @ nudge, abs=1e-9)


def test_any_six_numbers_give_a_rotation_and_a_rotation_its_own(rotvecs):
    rows = torch.randn(50, 6)
    R = r.from_6d(rows)
    assert_close(r.orthonormalized(rows.view(50, 2, 3)), R)
    assert_close(R @ R.mT, torch.eye(3).expand_as(R))
    assert_close(R.det(), torch.ones(50))
    assert_close(r.from_6d(r.to_6d(r.exp(rotvecs))), r.exp(rotvecs))


def test_quaternions_agree_with_scipy_and_never_jump(rotvecs):
    half_turns = math.pi * torch.eye(3)
    R = r.exp(torch.cat([rotvecs, half_turns]))
    xyzw = r.quaternions(R)
    assert_close(torch.tensor(Rotation.from_quat(xyzw.numpy()).as_matrix()).float(), R)
    assert_close(xyzw.norm(dim=-1), torch.ones(203))
    assert ((xyzw[1:] * xyzw[:-1]).sum(-1) >= 0).all()


def test_a_tilt_leaves_the_yaw(rotvecs):
    yaw = torch.linspace(-3, 3, 200)
    assert_close(r.yaw_of(r.about_z(yaw) @ r.exp(0.5 * rotvecs * torch.tensor([1, 1, 0]))), yaw)


def test_floor_poses_form_a_group():
    torch.manual_seed(0)
    a, b, c = torch.randn(3, 50, 3)
    assert_close(r.composed(r.composed(a, b), c), r.composed(a, r.composed(b, c)))
    assert_close(r.composed(a, r.inverted(a)), torch.zeros(50, 3))


def test_unwrapping_restores_several_turns():
    angles = torch.linspace(0, 3 * math.tau, 100)
    assert_close(r.unwrapped(r.wrapped(angles)), angles)
