import numpy as np
import pytest
import torch
from torch.testing import assert_close

from rog_models import SceneError
from rog_models.body.kinematics import joint_positions, joints_of, rotated_by, rotvecs_between, to_local, to_world
from rog_models.body.skeleton import (
    MIRRORED,
    PALMS,
    PARENTS,
    TOE_HEIGHT,
    TOES,
    body_height,
    checked_offsets,
    default_offsets,
    rest_positions,
)
from rog_models.geometry.rotations import exp


@pytest.mark.parametrize("height", [1.5, 1.75, 2.0])
def test_the_default_body_stands_in_a_t_pose(height):
    offsets = checked_offsets(default_offsets(height))
    joints = rest_positions(offsets)
    assert body_height(offsets) == pytest.approx(height, abs=1e-5)
    assert joints[TOES, 2] == pytest.approx(TOE_HEIGHT, abs=1e-6)
    assert joints[PALMS[0], 1] > 0.4 * height
    assert joints[list(MIRRORED)] * (1, -1, 1) == pytest.approx(joints)


@pytest.mark.parametrize(
    ("offsets", "cause"),
    [
        (default_offsets()[:22], "24 rows"),
        (default_offsets() * np.nan, "finite"),
        (default_offsets() * 100, "usual place|height"),
        (default_offsets()[:, [1, 2, 0]], "Z up"),
        ("tall", "24 rows"),
    ],
)
def test_odd_bodies_are_refused(offsets, cause):
    with pytest.raises(SceneError, match=cause):
        checked_offsets(offsets)


def test_joints_follow_their_parents():
    torch.manual_seed(0)
    local, pelvis, offsets = exp(torch.randn(4, 22, 3)), torch.randn(4, 3), torch.from_numpy(default_offsets())
    world = to_world(local)
    joints = joint_positions(pelvis, world, offsets)
    assert_close(to_local(world), local)
    assert_close(joints[:, 0], pelvis)
    assert_close(joints_of(pelvis, world, offsets), joints)
    for joint, parent in list(enumerate(PARENTS))[1:]:
        assert_close(joints[:, joint], joints[:, parent] + world[:, parent] @ offsets[joint])


def test_the_turns_between_two_poses_lead_from_one_to_the_other():
    torch.manual_seed(0)
    one, other = exp(0.3 * torch.randn(2, 4, 22, 3))
    assert_close(rotated_by(one, rotvecs_between(one, other)), other)


def test_a_mirrored_motion_has_mirrored_joints(motion):
    assert_close(motion.mirrored().joints, motion.joints[:, list(MIRRORED)] * torch.tensor([1, -1, 1]))
