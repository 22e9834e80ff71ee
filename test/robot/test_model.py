import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rog_models import InputError
from rog_tools.robot.bodies import colliding
from rog_tools.robot.mapping import UNITREE_G1, Mapping
from rog_tools.robot.model import Robot
from rog_tools.robot.shapes import geom_mesh


def test_only_the_robot_is_kept_and_its_parts_are_found(robot):
    assert len(robot.joint_names) == 29 and robot.model.nq == 36 and "finger_l" not in robot.joint_names
    expected = {"left_hip": (0, 0.1, 0.75), "right_shoulder": (0, -0.21, 1.23), "right_sole": (0.04, -0.1, 0)}
    expected |= {"left_palm": (0, 0.185, 0.67), "right_palm": (0, -0.185, 0.67), "right_palm_normal": (0, 1, 0)}
    for marker, place in expected.items():
        np.testing.assert_allclose(robot.at_rest(marker), place, atol=1e-3, err_msg=marker)


def test_the_spheres_cover_every_shape(robot):
    for geom in colliding(robot.model):
        own = robot.spheres.body == robot.model.geom_bodyid[geom]
        mesh = geom_mesh(robot.model, geom)
        gaps = cdist(np.r_[mesh.vertices, mesh.sample(500, seed=9)], robot.spheres.centre[own])
        assert np.quantile((gaps - robot.spheres.radius[own]).min(axis=1), 0.99) < 0.005


def test_a_robot_with_the_g1s_names_needs_no_mapping(robot_files):
    names = zip(Mapping.load(robot_files()[1]).bodies, UNITREE_G1.bodies, strict=True)
    hands = 'fromto="0 0 -0.04 0 0 -0.11"', 'fromto="0.07 0 0 0.15 0 0"'
    model, _ = robot_files(hands, *((f'"{own}"', f'"{theirs}"') for own, theirs in names))
    assert Robot.load(model).mapping == UNITREE_G1


def test_drawn_shapes_stand_in_for_missing_ones_and_a_fixed_base_is_freed(robot_files, robot):
    drawn = '<geom type="capsule"/>', '<geom type="capsule" contype="0" conaffinity="0"/>'
    other = Robot.load(*robot_files(drawn, ('0.85"><freejoint/>', '0.85">')))
    assert other.model.nq == 36 and len(other.spheres.radius) == len(robot.spheres.radius)


@pytest.mark.parametrize(
    ("edits", "entries", "message"),
    [
        ([("</mujoco>", "")], {}, "Cannot use"),
        ([('name="waist_yaw"', 'name="waist_yaw" type="slide"')], {}, "hinges"),
        ([("<actuator>", '<equality><joint joint1="waist_yaw"/></equality><actuator>')], {}, "closed chains"),
        ([('pos="0 0 0.85"', 'pos="0 0 0.85" euler="0 0 1.57"')], {}, r"face \+X"),
        ([], {"chest": "torso"}, "no body 'torso'"),
        ([], {"knees": ["shin_r", "shin_l"]}, "one limb"),
        ([], {"elbows": ["hand_l", "hand_l"]}, "of its own"),
        ([], {"pelvis": "world"}, "of its own"),
        ([], {"chest": ""}, "of its own"),
        ([], {"elbows": ["arm_l", "arm_r"]}, "one limb"),
        ([], {"palm": [0.5, 0, 0]}, "not in the shape"),
        ([], {"palm": [0, 9, -0.08]}, "not in the shape"),
        ([], {"palm_normal": [0, 0, 0]}, "must not be zero"),
        ([], {"palm": [0, 0, "nan"]}, "finite"),
        ([], {"feet": "foot_l"}, "feet"),
        ([], {"toes": ["a", "b"]}, "toes"),
        ([], {"version": 2}, "version 2"),
    ],
)
def test_bad_files_are_refused(robot_files, edits, entries, message):
    with pytest.raises(InputError, match=message):
        Robot.load(*robot_files(*edits, **entries))


def test_an_unknown_robot_is_told_of_mappings(robot_files, tmp_path):
    with pytest.raises(InputError, match="--robot-map"):
        Robot.load(robot_files()[0])
    with pytest.raises(InputError, match="MJCF"):
        Robot.load(tmp_path / "missing.xml")
