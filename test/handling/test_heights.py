"""Objects that start and end on tables and shelves."""

import numpy as np
import pytest

from rog_models import Interaction, Place, SceneError
from rog_models.body.skeleton import HEAD, default_offsets
from rog_models.gate import faults
from rog_models.geometry.furniture import block
from rog_models.quality import measure
from rog_models.solve.refit import refit
from rog_tools.cli import main
from training.evaluation.handling import household_things, score_handling


def test_household_things_go_between_random_supports(rog):
    scores = score_handling(rog, household_things(18, seed=7), each=1, seed=7)
    done = [score for score in scores.values() if score["done"]]
    assert len(done) >= 17 and np.mean([score["by the handle"] for score in done if "by the handle" in score]) > 0.8
    assert not any(faults(score) for score in done)
    assert all(score["skin_inside"] <= 0.05 and score["fingertips"] >= 3 for score in done)


@pytest.mark.parametrize("level", [0.15, 0.6, 1.05, 1.5])
def test_it_is_slid_in_under_the_shelf_above(rog, kitchen, parcel, level):
    goal = Place(z=level, on="shelves")
    clip = rog.generate(parcel, "carry it", world=kitchen, object_at=Place(on="table"), goal=goal, seed=0)
    assert clip.anchor_path[[0, -1], 2] == pytest.approx([0.75, level], abs=0.002)
    assert abs(clip.anchor_path[-1, :2] - (0, 2.5)).max() < 0.55 and measure(clip, kitchen)["clearance"] > -1.2
    release = np.flatnonzero(clip.contacts.any(axis=1))[-1]
    assert (clip.joint_positions[release, HEAD, 2] < 1.25) == (level < 1)


def test_a_height_that_is_a_little_off_lands_on_its_support(rog, kitchen, parcel):
    clip = rog.generate(parcel, "carry it", world=kitchen, goal=Place(1.8, 0.2, 0.79, yaw=0.0), seed=0)
    assert clip.anchor_path[-1] == pytest.approx([1.8, 0.2, 0.75], abs=0.002)


def test_a_part_goes_back_to_the_floor_from_where_it_was_left(rog, kitchen):
    world = kitchen.with_part("can", block((0.07, 0.07, 0.15)), Place(0.5, 0))
    first = rog.generate(world["can"], "carry it", world=world, goal=Place(on="table"), seed=0)
    later = world.after(first)
    second = rog.generate(later["can"], "carry it", world=later, after=first, goal=(0, 0), seed=0)
    assert later["can"].place.z == pytest.approx(0.75, abs=0.002)
    assert second.anchor_path[[0, -1]] == pytest.approx(np.array([first.anchor_path[-1], (0, 0, 0)]), abs=0.002)


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("carry it", {"goal": Place(1, 0, 0.75)}, "in mid-air, 0.75 m above the floor"),
        ("carry it", {"goal": Place(2, 0, 1.0)}, "in mid-air, 0.25 m above 'table'"),
        ("carry it", {"object_at": Place(1, 0, 0.5)}, "object_at .* in mid-air"),
        ("carry it", {"goal": Place(on="rail")}, "'rail', which is too narrow"),
        ("carry it", {"goal": Place(on="tower")}, "'tower', which is out of reach"),
        ("carry it", {"goal": Place(on="sofa")}, "'sofa', which is not"),
        ("push it", {"goal": Place(on="table")}, "leaves it on the floor"),
        ("push it", {"object_at": Place(on="table")}, "must stand on the floor"),
    ],
)
def test_a_place_that_will_not_do_is_refused_by_name(rog, kitchen, parcel, command, options, cause):
    with pytest.raises(SceneError, match=cause):
        rog.generate(parcel, command, world=kitchen, **options)


def test_a_support_that_is_taken_is_refused(rog, kitchen, parcel):
    full = kitchen.with_part("books", block((0.75, 1.35, 0.2)), Place(2, 0, 0.75))
    with pytest.raises(SceneError, match="every spot is taken"):
        rog.generate(parcel, "carry it", world=full, goal=Place(on="table"))
    with pytest.raises(SceneError, match="'books'"):
        rog.generate(parcel, "carry it", world=full, goal=Place(2, 0, 0.75))


def test_the_command_line_has_heights_hands_and_mass(kitchen, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    kitchen.save("kitchen.glb")
    block((0.07, 0.07, 0.2)).export("can.stl")
    places = ["--world", "kitchen.glb", "--object-on", "table", "--goal-on", "shelves", "--goal-z", "1.05"]
    main(["generate", "can.stl", "carry it", *places, "--hands", "left", "--mass", "0.8", "--seed", "0", "-o", "a.npz"])
    clip = Interaction.load("a.npz")
    assert clip.anchor_path[[0, -1], 2] == pytest.approx([0.75, 1.05], abs=0.002)
    assert clip.contacts[:, :2].any(axis=0).tolist() == [True, False] and "0.8 kg" in capsys.readouterr().out


def test_a_clip_that_ends_holding_is_solved_again_for_another_body(rog):
    clip = rog.generate(block((0.07, 0.07, 0.2)), "pick it up", seed=0)
    other = refit(clip, default_offsets(1.65))
    assert other.anchor_path == pytest.approx(clip.anchor_path, abs=1e-3) and not faults(measure(other))
    assert other.mass == clip.mass and other.contacts[-1].any()
