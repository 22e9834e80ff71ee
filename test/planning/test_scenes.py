import math

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from rog_models import SceneError
from rog_models.body.skeleton import TOES, body_height, default_offsets
from rog_models.gate import faults
from rog_models.geometry.furniture import block, demo_object
from rog_models.planning.paths import walking_poses
from rog_models.quality import measure
from rog_models.signals import runs
from training.evaluation.scenes import misses, random_scene

LIMITS = {"object_start_cm": 0.01, "person_start_cm": 2, "goal_cm": 2, "waypoint_cm": 10, "goal_degrees": 5}


@pytest.mark.parametrize("seed", range(9))
def test_random_scenes_are_met(rog, chair, seed):
    scene = random_scene(chair.shape, np.random.default_rng(seed))
    clip = rog.generate(chair, f"{('carry', 'push', 'pull')[seed % 3]} the chair", seed=seed, **scene)
    assert all(miss <= LIMITS[name] for name, miss in misses(clip, scene).items())
    assert abs(math.remainder(chair.motion(clip).person[0, 2] - scene["person_at"][2], math.tau)) < 0.02
    assert body_height(clip.rest_offsets) == pytest.approx(scene["height"], abs=1e-3)
    assert not faults(measure(clip))


def test_poses_are_of_the_anchor_wherever_the_origin_is(rog):
    box = block((0.3, 0.4, 0.3)).apply_translation((20, -7, 3))
    clip = rog.generate(box, "push the box", seed=0, object_at=(500, 2, 1.0), goal=(501, 3))
    assert clip.anchor_path[[0, -1]] == pytest.approx(np.array([[500, 2, 0], [501, 3, 0]]), abs=1e-3)
    assert Rotation.from_quat(clip.object_rotation[0]).as_rotvec() == pytest.approx([0, 0, 1], abs=1e-5)


def test_a_longer_way_takes_more_steps_and_not_longer_ones(rog, chair):
    def strides(metres):
        motion = chair.motion(rog.generate(chair, "carry the chair", seed=0, goal=(metres, 0)))
        toe = motion.joints[:, TOES[0]]
        return [(toe[stop - 1] - toe[start]).norm() for start, stop in runs(motion.planted[:, 0] < 0.5)]

    near, far = strides(3), strides(6)
    assert len(far) >= len(near) + 3
    assert max(far) < 1.2 * max(near)  # The pace swings by a twelfth.


@pytest.mark.parametrize("seed", range(20))
def test_the_way_to_the_object_goes_round_it(chair, seed):
    start = torch.tensor(random_scene(chair.shape, np.random.default_rng(seed))["person_at"]).float()
    start[:2] *= (0.6 + 0.02 * seed**2) / start[:2].norm()
    stand = torch.tensor([-0.6, 0, 0])
    way = walking_poses(start, stand[None, :2], 0.0, chair.shape)
    assert torch.allclose(way[0], start, atol=1e-4) and torch.allclose(way[-1, :2], stand[:2], atol=1e-4)
    assert min(chair.shape.footprint_distance(pose[:2]) for pose in way) > 0.25


@pytest.mark.parametrize(("command", "duration"), [("push it", 4.5), ("lift it", 8), ("pull it", 14.1)])
def test_a_duration_is_met(rog, chair, command, duration):
    assert rog.generate(chair, command, seed=0, duration=duration).duration == pytest.approx(duration, abs=1 / 60)


def test_time_that_is_left_over_is_spent_standing(rog, chair):
    clip = rog.generate(chair, "carry it", seed=0, goal=(1, 0), duration=30)
    assert clip.duration == 30 and not clip.contacts[-300:].any()


def test_actions_in_a_row_are_one_motion(rog, chair):
    commands = ["push the chair, then lift it and carry it", "pull it", "carry it", "push it"]
    clip = rog.generate(chair, commands, seed=0, goal=(4, 3, 1))
    assert clip.actions == ("push", "lift", "pull", "lift", "push")
    assert clip.duration > 30
    assert clip.anchor_path[-1] == pytest.approx([4, 3, 0], abs=0.02)
    assert np.linalg.norm(np.diff(clip.joint_positions, 2, axis=0), axis=-1).mean(-1).max() < 0.02
    assert not faults(clip.quality)


def test_a_request_goes_on_from_the_last(rog, chair, clip, tmp_path):
    demo_object().export(tmp_path / "reordered.stl")
    next_clip = rog.generate(tmp_path / "reordered.stl", "push it", seed=0, after=clip)
    assert next_clip.joint_positions[0] == pytest.approx(clip.joint_positions[-1], abs=1e-3)
    assert next_clip.object_position[0] == pytest.approx(clip.object_position[-1], abs=1e-4)
    across = np.concatenate([clip.joint_positions[-2:], next_clip.joint_positions[1:2]])
    assert np.linalg.norm(np.diff(across, 2, axis=0), axis=-1).max() < 0.012
    with pytest.raises(SceneError, match="another mesh"):
        rog.generate(block((0.3, 0.3, 0.3)), "push it", after=clip)
    with pytest.raises(SceneError, match="leave out person_at"):
        rog.generate(chair, "push it", after=clip, person_at=(1, 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"goal": (201, 0)}, "201.00 m .* limit is 200 m"),
        ({"goal": (0.1, 0)}, "contradicts the command"),
        ({"goal": (1, math.nan)}, "finite"),
        ({"goal": "there"}, r"\(x, y\) or \(x, y, yaw\)"),
        ({"object_at": (1e9, 0)}, "from the origin"),
        ({"person_at": (300, 0)}, "299.78 m from .* 200 m"),
        ({"person_at": (0, 0)}, "inside"),
        ({"via": [(90, 5), (-90, 5)], "goal": (0, 1)}, "limit is 200 m"),
        ({"via": [(1, 1)] * 25_001}, "at most 25,000"),
        ({"pace": 1.6}, "0.5 to 1.5"),
        ({"duration": 601}, "limit is 600 s"),
        ({"goal": (199, 0), "pace": 0.5, "person_at": (-150, 0)}, "limit is 600 s"),
        ({"goal": (2, 0), "person_goal": (2, 0)}, "person_goal is inside"),
        ({"via": (1, 1)}, "waypoint"),
        ({"height": 2.5}, "0.8 to 2.3"),
        ({"height": 1.7, "rest_offsets": default_offsets()}, "not both"),
        ({"duration": 1}, r"takes at least [\d.]+ s"),
        ({"duration": 5, "goal": (6, 0)}, r"takes at least [\d.]+ s"),
        ({"seed": -1}, "seed"),
        ({"seed": 0.5}, "seed"),
    ],
)
def test_impossible_scenes_are_refused_with_the_reason(rog, chair, options, cause):
    with pytest.raises(SceneError, match=cause):
        rog.generate(chair, "push the chair", **options)
