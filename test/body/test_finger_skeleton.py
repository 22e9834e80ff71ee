import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rog_models.body.fingers import (
    BEND_AXES,
    FINGER_NAMES,
    FINGER_PARENTS,
    SPREAD_AXES,
    Hands,
    rotations_from_angles,
)
from rog_models.body.skeleton import JOINTS, PALMS, default_offsets

AT_ORIGIN = np.zeros((1, 2, 3)), np.tile(np.eye(3), (1, 2, 1, 1))


def test_the_order_is_smplxs():
    names = pytest.importorskip("smplx.joint_names").JOINT_NAMES
    assert list(FINGER_NAMES) == names[25:55]


def test_forward_kinematics_follows_the_parents_and_the_offsets(clip):
    poses, offsets = clip.finger_poses(), Hands.of(clip.rest_offsets).offsets
    joints = np.concatenate([clip.joint_positions, poses.joints], axis=1)
    rotations = np.concatenate([clip.world_rotations(), poses.rotations], axis=1)
    parents = list(FINGER_PARENTS)
    expected = joints[:, parents] + np.einsum("tjab,jb->tja", rotations[:, parents], offsets)
    assert joints[:, JOINTS:] == pytest.approx(expected, abs=1e-5)
    local = Rotation.from_quat(clip.finger_rotations.reshape(-1, 4)).as_matrix().reshape(-1, 30, 3, 3)
    assert poses.rotations == pytest.approx(rotations[:, parents] @ local, abs=1e-5)
    assert poses.joints[:, [3, 18]] == pytest.approx(clip.joint_positions[:, PALMS], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_angles_bend_both_hands_alike_and_towards_the_palm(seed):
    rng = np.random.default_rng(seed)
    angles, hands = rng.uniform(0.2, 0.7, (5, 4)), Hands.of(default_offsets(rng.uniform(1.5, 2)))
    rotations = rotations_from_angles([[angles, angles]])
    left, right = hands.posed(*AT_ORIGIN, rotations).tips.reshape(2, 5, 3)
    assert left == pytest.approx(right * (1, -1, 1), abs=1e-6) and (left[:, 2] < -0.03).all()
    spread, bend = (Rotation.from_rotvec(axes[0] * angles[:, [n]]) for n, axes in enumerate((SPREAD_AXES, BEND_AXES)))
    assert rotations[0, :15:3] == pytest.approx((spread * bend).as_quat(), abs=1e-6)
