import math

import numpy as np
import pytest
import torch

from rog_models import CommandError, Interaction, SceneError
from rog_models.body.skeleton import CHEST, HEAD, PELVIS
from rog_models.diffusion.windows import windows_of
from rog_models.gate import faults
from rog_models.planning.footfalls import Stepping
from rog_models.prepared import PreparedObject
from rog_models.quality import measure
from rog_models.signals import runs, smoothed
from training.evaluation.routes import random_route, scored
from training.evaluation.scores import apart, signature


def motion_of(clip):
    return PreparedObject.within(clip).motion(clip)


def speeds(clip):
    return np.linalg.norm(np.diff(clip.joint_positions[:, PELVIS, :2], axis=0), axis=-1) * clip.fps


def assert_ends_at(clip, x, y, yaw=None):
    last = motion_of(clip).person[-1]
    assert math.dist(last[:2], (x, y)) < 0.05
    assert yaw is None or abs(math.remainder(last[2] - yaw, math.tau)) < math.radians(10)


@pytest.fixture(scope="module")
def walk(rog):
    return rog.generate(None, "walk", seed=0, person_at=(0, 0, 0), via=[(5, 0)], person_goal=(12, 3))


@pytest.fixture(scope="module")
def errand(rog, chair):
    return rog.generate(chair, "carry it", seed=0, person_at=(6, 1), goal=(7, 4), person_goal=(0, 0, 1))


def test_a_walk_is_human(walk):
    score = scored(motion_of(walk))
    assert score["foot roll"] > 60 and 10 < score["arm swing"] < 30 and score["arms against legs"] < -0.7
    assert score["stance knee"] < 26 and 1.0 < score["speed"] < 1.3
    assert score["skate"] < 1 and score["step ratio"] < 1.5 and score["self overlap"] < 0.005
    assert not walk.has_object and walk.actions == ("walk",) and not walk.contacts.any()


def test_an_errand_walks_up_carries_and_walks_on(errand, chair):
    score = scored(chair.motion(errand), chair, carrying=True)
    assert score["foot roll"] > 60 and score["foot roll, carrying"] > 50 and score["stance knee, carrying"] < 26
    assert errand.actions == ("lift",) and errand.anchor_path[-1] == pytest.approx([7, 4, 0], abs=0.02)
    assert_ends_at(errand, 0, 0, 1)
    assert not faults(measure(errand))


@pytest.mark.parametrize("name", ["walk", "errand", "clip"])
def test_a_result_starts_and_ends_at_an_upright_rest(name, request):
    clip = request.getfixturevalue(name)
    assert clip.world_rotations()[[0, -1], CHEST, 2, 2].min() > 0.94
    assert np.linalg.norm(clip.joint_positions[[1, -1]] - clip.joint_positions[[0, -2]], axis=-1).max() < 0.004


@pytest.mark.parametrize("seed", range(8))
def test_random_routes_end_at_the_persons_goal(rog, chair, seed):
    action = ("walk", "lift", "push", "pull")[seed % 4]
    options = random_route(action, np.random.default_rng([7, seed]))
    clip = rog.generate(*((None, "walk") if action == "walk" else (chair, f"{action} it")), seed=seed, **options)
    assert_ends_at(clip, *options["person_goal"])
    passing = clip.anchor_path if clip.has_object else clip.joint_positions[:, PELVIS]
    assert all(np.linalg.norm(passing[:, :2] - point, axis=-1).min() < 0.15 for point in options["via"])
    assert len(runs(torch.from_numpy(clip.contacts[:, 0]))) == clip.has_object


@pytest.mark.parametrize("goal", [(0, 0, 3.0), (0, 1, 0), (-1, 0, 0)], ids=["turn", "side step", "backwards"])
def test_a_near_goal_takes_a_turn_or_a_few_steps(rog, goal):
    clip = rog.generate(None, "walk", seed=0, person_at=(0, 0, 0), person_goal=goal)
    motion = motion_of(clip)
    assert_ends_at(clip, *goal)
    assert all(runs(motion.planted[:, foot] < 0.5, 4) for foot in (0, 1))
    assert motion.person[:, :2].norm(dim=-1).max() < 0.2 if goal[2] else motion.person[:, 2].abs().max() < 0.5


@pytest.mark.parametrize("pace", [0.5, 1.5])
def test_the_pace_scales_the_speed(rog, walk, pace):
    clip = rog.generate(None, "walk", seed=0, person_at=(0, 0, 0), via=[(5, 0)], person_goal=(12, 3), pace=pace)
    assert np.median(speeds(clip)) / np.median(speeds(walk)) == pytest.approx(pace, rel=0.1)


def test_a_long_carry_along_a_planners_path_has_one_hold_and_no_seams(rog, chair):
    along = np.arange(0, 60, 0.05)
    cells = np.round(np.stack([along, 3 * np.sin(along / 4)], -1) / 0.05) * 0.05
    clip = rog.generate(chair, "carry it", seed=0, via=cells)
    assert len(runs(torch.from_numpy(clip.contacts[:, 0]))) == 1 and clip.anchor_path[300:-300, 2].min() > 0.1
    assert torch.cdist(torch.tensor(cells).float(), torch.tensor(clip.anchor_path[:, :2])).amin(1).max() < 0.1
    jolts = np.linalg.norm(np.diff(clip.joint_positions, 2, axis=0), axis=-1).mean(-1)
    is_seam = np.zeros(len(jolts), bool)
    for start, _ in windows_of(clip.frames // 3 + 1, 56)[1:]:
        is_seam[3 * start + 9 : 3 * start + 27] = True
    at_seams, between = (np.percentile(jolts[300:-300][own[300:-300]], (50, 95, 100)) for own in (is_seam, ~is_seam))
    assert (at_seams < 1.2 * between).all()


def test_standing_is_alive_and_keeps_its_feet(rog):
    clip = rog.generate(None, "wait", seed=0, duration=12, person_at=(3, 4, 1))
    travel = np.linalg.norm(np.ptp(clip.joint_positions, axis=0), axis=-1)
    assert clip.duration == 12 and clip.actions == ("stand",)
    assert 0.02 < travel[HEAD] < 0.25 and travel[[10, 11]].max() < 0.005


def test_the_head_turns_to_the_object_before_it_is_taken(errand):
    frame = errand.contacts[:, 0].argmax() - 40
    towards = errand.anchor_path[frame] + (0, 0, 0.6) - errand.joint_positions[frame, HEAD]
    facing = errand.world_rotations()[frame, :, :, 0] @ towards / np.linalg.norm(towards)
    assert facing[HEAD] > 0.85 and facing[HEAD] > facing[CHEST]


def test_seeds_of_one_directed_request_differ(rog):
    clips = rog.variations(None, "walk", 4, seed=0, person_at=(0, 0, 0), person_goal=(10, 0))
    signatures = torch.stack([signature(motion_of(clip)) for clip in clips])
    assert apart(signatures, signatures).sum() / 12 > 0.06


@pytest.mark.parametrize("share", np.linspace(0, 1, 14).tolist())
@pytest.mark.parametrize("command", ["carry it", "walk"])
def test_an_interruption_keeps_position_and_speed(rog, errand, share, command):
    before = errand.until(share * errand.duration)
    goals = {"person_goal": (-2, 6)} if command == "walk" else {"goal": (3, -3)}
    after = rog.generate(None, command, seed=1, after=before, **goals)
    assert after.joint_positions[0] == pytest.approx(before.joint_positions[-1], abs=1e-3)
    assert after.object_position[0] == pytest.approx(before.object_position[-1], abs=1e-3)
    joined = np.concatenate([before.joint_positions[-3:], after.joint_positions[1:12]])
    jolts = np.linalg.norm(np.diff(joined, 2, axis=0), axis=-1).mean(-1)
    assert jolts.max() < 0.014 and not faults(after.quality)
    keeps_holding = command == "walk" and before.contacts[-1].any()
    assert after.contacts[-1].any() == keeps_holding == (after.anchor_path[-1, 2] > 1e-3)


def test_a_walk_that_goes_on_does_not_slow_down(rog, walk):
    after = rog.generate(None, "walk", seed=1, after=walk.until(3), person_goal=(15, 0))
    assert smoothed(torch.tensor(speeds(after)[:90]), 5).min() > 0.9


def test_a_part_of_a_clip_knows_its_actions_and_can_be_saved(rog, chair, walk, tmp_path):
    clip = rog.generate(chair, "push it, then wait, then pull it", seed=0)
    assert clip.actions == ("push", "stand", "pull")
    clip.until(clip.action_starts[1] / clip.fps + 1).save(tmp_path / "part.npz")
    assert Interaction.load(tmp_path / "part.npz").actions == ("push", "stand")
    walk.save(tmp_path / "walk.npz")
    assert np.array_equal(Interaction.load(tmp_path / "walk.npz").joint_positions, walk.joint_positions)
    with pytest.raises(SceneError, match="duration"):
        walk.until(99)


@pytest.mark.parametrize(
    ("command", "actions"),
    [
        ("Please walk to the goal.", ("walk",)),
        ("a person walks forward and then stops", ("walk", "stand")),
        ("push the box and walk away", ("push", "walk")),
        ("walk over, then lift it", ("lift",)),
        ("lift it and put it down, then wait a moment", ("lift", "stand")),
        (["lift it", "walk"], ("lift", "walk")),
    ],
)
def test_words_ask_to_walk_and_stand(rog, chair, command, actions):
    assert rog.generate(chair, command, seed=0).actions == actions


@pytest.mark.parametrize("command", ["push it and wait", "walk slowly", "walk to the door", "run"])
def test_words_that_a_walk_would_drop_are_refused(rog, chair, command):
    with pytest.raises(CommandError):
        rog.generate(chair, command)


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("lift it", {}, "give its mesh"),
        ("walk", {"goal": (1, 0)}, "person_goal instead"),
        ("walk", {"object_at": (1, 0)}, "no object"),
        ("stand", {"person_goal": (1, 0)}, "only to stand"),
        ("walk", {"person_goal": (20, 0), "duration": 5}, r"takes at least [\d.]+ s"),
    ],
)
def test_requests_that_do_not_fit_a_person_alone_are_refused(rog, command, options, cause):
    with pytest.raises(SceneError, match=cause):
        rog.generate(None, command, **options)


@pytest.mark.parametrize("seed", range(30))
def test_planned_steps_alternate_and_leave_a_foot_down(seed):
    rng = np.random.default_rng(seed)
    moves = smoothed(
        torch.tensor(rng.normal(0, 0.03, (8, 3)) * (rng.random((8, 1)) < 0.7)).float().repeat_interleave(50, 0), 10
    )
    planted = Stepping(rng.uniform(0.9, 1.1), seed % 2).planted(moves.cumsum(0), torch.ones(1, 2))
    assert planted.sum(-1).min() >= 1 and planted[0].all() and planted[-1].all()
    assert all(5 <= land - lift <= 24 for foot in (0, 1) for lift, land in runs(planted[:, foot] < 0.5))


@pytest.mark.parametrize("frames", [5, 56, 57, 104, 105, 6001])
def test_windows_cover_every_frame(frames):
    windows = windows_of(frames, 56)
    assert (windows[0][0], windows[-1][1]) == (0, frames) and max(stop - start for start, stop in windows) <= 56
    assert all(windows[index][1] - windows[index + 1][0] == 8 for index in range(len(windows) - 1))
