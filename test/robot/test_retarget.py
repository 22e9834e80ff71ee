from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.robot_measures import Measures
from rog_models import Place, World
from rog_models.geometry.furniture import block, random_furniture
from rog_tools.robot.mapping import RobotError
from rog_tools.robot.retarget import retarget


def assert_clean(motion, world=None):
    found = Measures(motion.robot).of(motion.qpos, motion.clip, world)
    assert len(found["palm"]) == sum(each.contacts[:, :2].sum() for each in motion.clip.by_object())
    assert found["palm"].max(initial=0) < 0.04 and found["palm"].sum() <= 0.025 * len(found["palm"])
    assert found["depth"].max() < 0.01 and found["skate"].mean() < 0.001 and found["speed"].max() < 15
    assert found["room"].min() >= 0 and (found["room"] < 0.01).mean() <= 0.1
    assert motion.quality["worst_palm_gap"] == pytest.approx(100 * found["palm"].max(initial=0), abs=0.01)


def test_it_carries_the_chair_on_standing_feet(carried):
    assert carried.clip.contacts[:, :2].any()
    assert_clean(carried)
    assert carried.standing.any(axis=1).mean() > 0.9 and not carried.standing.all()
    for side, name in enumerate(("left_sole", "right_sole")):
        assert carried.robot.marker_path(name, carried.qpos)[carried.standing[:, side], 2].max() < 0.1
    assert carried.robot.marker_path("chest_up", carried.qpos)[0, 2] > 0.9


def test_the_measures_notice_a_robot_in_the_floor_or_in_the_object(carried):
    clip, sunk, inside = carried.clip.until(0.1), carried.qpos[:4].copy(), carried.qpos[:4].copy()
    sunk[:, 2] -= 0.03
    inside[:, :2] = clip.anchor_path[:, :2]
    measures = Measures(carried.robot)
    assert measures.depth(sunk, clip).max() == pytest.approx(0.03, abs=0.004)
    assert measures.depth(inside, clip).max() > 0.02


def test_a_real_g1_carries_it_too(g1, clip):
    assert g1.joint_names[0] == "left_hip_pitch_joint" and len(g1.joint_names) == 29
    assert_clean(retarget(clip, g1))


@pytest.mark.parametrize(("seed", "kind", "command"), [(1, "box", "carry it"), (2, "table", "push it")])
def test_random_errands_come_out_clean(rog, robot, seed, kind, command):
    rng = np.random.default_rng(seed)
    options = {"goal": rng.uniform(1, 2, 2), "height": rng.uniform(1.55, 1.9), "seed": seed}
    assert_clean(retarget(rog.generate(random_furniture(kind, rng), command, **options), robot))


def test_it_does_the_same_anywhere_and_at_any_heading(carried):
    clip, turn, shift = carried.clip.until(2), Rotation.from_euler("z", 2.9), (300, -120, 0)
    rotations = clip.joint_rotations.copy()
    rotations[:, 0] = (turn * Rotation.from_quat(rotations[:, 0])).as_quat()
    moved = replace(
        clip,
        joint_positions=clip.joint_positions @ turn.as_matrix().T + shift,
        joint_rotations=rotations,
        object_position=turn.apply(clip.object_position) + shift,
        object_rotation=(turn * Rotation.from_quat(clip.object_rotation)).as_quat(),
    )
    here, there = retarget(clip, carried.robot), retarget(moved, carried.robot)
    np.testing.assert_allclose(there.base_position, turn.apply(here.base_position) + shift, atol=0.01)
    assert abs(there.joint_positions - here.joint_positions).mean() < 0.01


def test_a_clip_may_be_one_frame_or_start_and_end_holding_with_one_hand(clip, robot):
    held = np.flatnonzero(clip.contacts[:, :2].all(axis=1))
    assert retarget(clip.until(0), robot).joint_velocities.shape == (1, 29)
    part = clip.at_frames(held[10:50])
    assert_clean(retarget(replace(part, contacts=part.contacts & [True, False, False, False]), robot))


def test_it_goes_on_from_an_earlier_motion_without_a_jump(rog, carried):
    clip, robot = carried.clip, carried.robot
    walk = rog.generate(None, "walk", after=clip, person_goal=(-2, 1), seed=0)
    later = retarget(walk, robot, after=carried)
    np.testing.assert_allclose(later.qpos[0], carried.qpos[-1], atol=1e-9)
    assert_clean(later)
    middle = np.flatnonzero(clip.contacts[:, 0]).mean().astype(int)
    rest = retarget(clip.at_frames(np.arange(middle, middle + 30)), robot, after=carried)
    np.testing.assert_allclose(rest.qpos[0], carried.qpos[middle], atol=1e-9)
    assert_clean(rest)
    with pytest.raises(RobotError, match="continues"):
        retarget(clip, robot, after=later)


def test_it_keeps_clear_of_a_world_or_is_refused(carried):
    clip, robot = carried.clip.until(0.5), carried.robot
    x, y, z = robot.marker_path("left_elbow", carried.qpos[:1])[0]
    post = World.of({"post": (block((0.04, 0.04, 0.04)), Place(x, y, z - 0.02))})
    assert Measures(robot).depth(retarget(clip, robot).qpos, clip, post).max() > 0.01
    assert_clean(retarget(clip, robot, post), post)
    x, y, _ = clip.joint_positions[0, 0].tolist()
    with pytest.raises(RobotError, match=r"at 0\.\d s: "):
        retarget(clip, robot, World.of({"slab": (block((3, 3, 2), bottom=0), Place(x, y, 0.2))}))


def test_a_grip_out_of_reach_is_refused(clip, robot):
    part = clip.at_frames(np.flatnonzero(clip.contacts[:, :2].all(axis=1))[:8])
    with pytest.raises(RobotError, match=r"cannot (reach|step) at \d"):
        retarget(replace(part, object_position=part.object_position + np.array((0, 0, 2.5))), robot)


def test_a_kick_that_the_foot_misses_is_refused(clip, robot):
    part = clip.until(0.2)
    far = replace(
        part, object_position=part.object_position + np.array((3, 3, 0)), contacts=part.contacts | [0, 0, 1, 0]
    )
    with pytest.raises(RobotError, match="left foot stays"):
        retarget(far, robot)
