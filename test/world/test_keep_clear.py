"""People who keep clear of each other. Distances are measured apart from the discs, between capsules and meshes."""

import math
from pathlib import Path

import numpy as np
import pytest

from benchmarks.ros_keep_clear import nearest
from rog_models import NoPathError, Place, SceneError, World
from rog_models.geometry.furniture import block
from rog_models.world.keep_clear import Planned, conflicts, keep_clear

GAP = 0.2


def walk(rog, start, goal, **options):
    return rog.generate(None, "walk", person_at=start, person_goal=goal, seed=0, **options)


def wait_of(clip):
    return clip.action_starts[0] / clip.fps


@pytest.fixture(scope="module")
def anna(rog):
    return Planned("anna", walk(rog, (0, 0), (6, 0)))


def test_whatever_is_found_clear_is_clear_and_every_collision_is_found(rog, anna):
    crossing, seen = walk(rog, (3, -3), (3, 3)), set()
    for start in np.random.default_rng(0).uniform(-2.5, 2.5, 12):
        other = anna._replace(start=start)
        found, metres = conflicts(crossing, [other]), nearest(crossing, other)
        assert metres < GAP + 0.35 if found else metres >= GAP
        assert all(each.name == "anna" and abs(each.place[0] - 3) < 1.2 for each in found)
        seen.add(bool(found))
    assert seen == {True, False}


def test_a_person_waits_for_one_who_crosses_their_way(rog, anna):
    clip = keep_clear(rog, None, "walk", [anna], person_at=(3, -3), person_goal=(3, 3), seed=0)
    assert 0 < wait_of(clip) <= 3 and nearest(clip, anna) >= GAP and clip.quality
    assert np.abs(clip.joint_positions[:, 0, 0] - 3).max() < 0.15


def test_nobody_in_the_way_changes_nothing(rog, anna):
    clip = keep_clear(rog, None, "walk", [anna], person_at=(0, 3), person_goal=(2, 3), seed=0)
    np.testing.assert_array_equal(clip.joint_positions, walk(rog, (0, 3), (2, 3)).joint_positions)


def test_a_person_with_a_load_goes_round_one_who_comes_towards_them(rog, anna):
    scene = {"person_at": (6.3, 0), "object_at": (5.5, 0), "goal": (-1, 0), "seed": 0}
    late = anna._replace(start=2.0)
    clip = keep_clear(rog, block((0.4, 0.4, 0.4)), "carry it", [late], **scene)
    assert nearest(clip, late) >= GAP and clip.anchor_path[-1] == pytest.approx([-1, 0, 0], abs=0.02)


def test_a_person_in_mid_stride_stops_for_one_in_a_doorway(rog):
    wall = block((0.1, 30, 2))
    world = World.of({"left": (wall, Place(4, 15.5)), "right": (wall, Place(4, -15.5))})
    ben = Planned("ben", walk(rog, (4, 0, math.pi), (3, 2.5), world=world), start=5)
    under_way = walk(rog, (-1, 0), (3, 0)).until(2)
    clip = keep_clear(rog, None, "walk", [ben], after=under_way, person_goal=(6, 0), world=world, seed=0)
    assert clip.joint_positions[0] == pytest.approx(under_way.joint_positions[-1], abs=1e-3)
    steps = np.linalg.norm(np.diff(clip.joint_positions[:, 0], axis=0), axis=1)
    assert steps[0] > 0.02 and np.abs(np.diff(steps)).max() < 0.01 and nearest(clip, ben) >= GAP
    assert clip.joint_positions[-1, 0, :2] == pytest.approx([6, 0], abs=0.05)


def test_two_who_stand_close_may_part(rog):
    ben = Planned("ben", rog.generate(None, "stand", person_at=(0, 0.65, 0), seed=0))
    assert not conflicts(walk(rog, (0, 0, 0), (2, -1)), [ben])
    assert conflicts(walk(rog, (0, 0.6, 0), (2, -1)), [ben])[0].start == 0


def test_a_later_clip_takes_the_place_of_an_earlier_one(rog, anna):
    there = rog.generate(None, "stand", person_at=(6, 0, 0), seed=0)
    assert conflicts(there, [anna])[0].end == math.inf
    turns_off = rog.generate(None, "walk", after=anna.clip.until(2), person_goal=(3, 3), seed=0)
    assert not conflicts(there, [anna, Planned("anna", turns_off, 2)])


def test_a_goal_where_another_stays_is_refused_by_name(rog, anna):
    with pytest.raises(NoPathError, match=r"'anna'.*near \(5\.\d\d, .* stays there"):
        keep_clear(rog, None, "walk", [anna], person_at=(6, 3), person_goal=(6, 0.2), seed=0)


@pytest.mark.parametrize("wrong", [{"gap": -1}, {"gap": math.nan}, {"longest_wait": 1e9}, {"others": ["anna"]}])
def test_bad_options_are_refused(rog, anna, wrong):
    with pytest.raises(SceneError, match=next(iter(wrong))):
        keep_clear(rog, None, "walk", **{"others": [anna]} | wrong)


def test_the_program_in_the_docs(rog, monkeypatch):
    monkeypatch.setattr("rog_models.Synthesizer", lambda: rog)
    page = (Path(__file__).parents[2] / "docs/planners.md").read_text()
    exec(page.split("```python\n")[1].split("```")[0], names := {})
    assert wait_of(names["ben"]) > 0


def test_a_person_who_stops_for_another_keeps_hold_of_their_load(rog):
    wall, box = block((0.1, 30, 2)), block((0.3, 0.3, 0.3))
    world = World.of({"left": (wall, Place(4, 15.5)), "right": (wall, Place(4, -15.5))})
    ben = Planned("ben", walk(rog, (4, 0, math.pi), (3, 2.5), world=world), start=6)
    carry = rog.generate(box, "carry it", object_at=(-3, 0), goal=(3, 0), seed=0)
    under_way = carry.until(carry.times[np.argmax(carry.anchor_path[:, 0] > 0)])
    clip = keep_clear(rog, box, "carry it", [ben], after=under_way, goal=(6, 0), world=world, seed=0)
    assert clip.anchor_path[clip.anchor_path[:, 0] < 5, 2].min() > 0.3 and nearest(clip, ben) >= GAP
    assert clip.anchor_path[-1] == pytest.approx([6, 0, 0], abs=0.02)
