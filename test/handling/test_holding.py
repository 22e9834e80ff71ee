"""Picking up, holding, walking on, putting down and handing over."""

import re
from pathlib import Path

import numpy as np
import pytest

from rog_models import CommandError, Interaction, Place, SceneError
from rog_models.gate import faults
from rog_models.geometry.furniture import block
from rog_tools.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def held(rog, parcel):
    return rog.generate(parcel, "pick it up", seed=0)


def goes_on(before, after):
    assert after.joint_positions[0] == pytest.approx(before.joint_positions[-1], abs=1e-3)
    assert after.anchor_path[0] == pytest.approx(before.anchor_path[-1], abs=1e-3)
    assert not faults(after.quality)
    return after


@pytest.mark.parametrize(
    ("command", "actions", "ends_holding"),
    [
        ("pick up the box", ("pick up",), True),
        ("lift the box", ("lift",), False),
        ("pick it up and put it down", ("lift",), False),
        ("pick it up and carry it over there", ("lift",), False),
        ("lift it and hold it", ("pick up", "hold"), True),
        ("pick it up and wait", ("pick up", "stand"), True),
        ("pick it up, wait, then put it down", ("pick up", "stand", "put down"), False),
        ("pick it up and hand it over", ("pick up", "hold out", "let go"), False),
    ],
)
def test_the_words_say_whether_it_ends_in_the_hands(rog, parcel, command, actions, ends_holding):
    clip = rog.generate(parcel, command, seed=0)
    assert (clip.actions, clip.contacts[-1].any()) == (actions, ends_holding)
    assert (clip.anchor_path[-1, 2] > 0.5) == (ends_holding or "let go" in actions)


def test_picking_up_with_a_goal_brings_it_there(rog, parcel):
    assert rog.generate(parcel, "pick it up", via=[], seed=0).actions == ("pick up",)
    clip = rog.generate(parcel, "pick it up", goal=(2, 1), seed=0)
    assert clip.actions == ("lift",) and clip.anchor_path[-1] == pytest.approx([2, 1, 0], abs=0.002)


def test_it_is_held_walked_with_and_put_on_a_table(rog, held, kitchen):
    still = goes_on(held, rog.generate(None, "hold it", after=held, duration=2, seed=0))
    assert still.duration == pytest.approx(2) and np.ptp(still.anchor_path, axis=0).max() < 0.05
    walk = goes_on(still, rog.generate(None, "walk", after=still, person_goal=(-1, 1), world=kitchen, seed=0))
    assert walk.contacts[:, :2].all() and walk.joint_positions[-1, 0, :2] == pytest.approx([-1, 1], abs=0.05)
    left = goes_on(walk, rog.generate(None, "put it down", after=walk, goal=Place(on="table"), world=kitchen, seed=0))
    assert left.anchor_path[-1, 2] == pytest.approx(0.75, abs=0.002) and not left.contacts[-1].any()


def test_a_handover_waits_at_its_pose_until_it_is_let_go(rog, held):
    offered = goes_on(held, rog.generate(None, "hold it out", after=held, goal=Place(2, 1, 1.1), seed=0))
    assert offered.anchor_path[-1] == pytest.approx([2, 1, 1.1], abs=0.02) and offered.contacts[-1, :2].all()
    given = goes_on(offered, rog.generate(None, "let go", after=offered, seed=0))
    assert np.ptp(given.anchor_path, axis=0).max() < 0.02 and not given.contacts[-1].any()


def test_it_is_put_down_before_it_is_pushed(rog, chair):
    held = rog.generate(chair, "pick it up", seed=0)
    pushed = goes_on(held, rog.generate(None, "push it", after=held, seed=0))
    assert pushed.actions == ("push",) and pushed.anchor_path[-1, 2] == pytest.approx(0, abs=0.002)


def test_what_makes_no_sense_for_the_hands_is_refused(rog, parcel, held):
    for command, after, cause in (
        ("put it down", None, "holds nothing"),
        ("let go", None, "holds nothing"),
        ("let go", held, "would drop the object"),
    ):
        with pytest.raises(SceneError, match=cause):
            rog.generate(parcel, command, after=after)
    with pytest.raises(SceneError, match="other hands"):
        rog.generate(parcel, "put it down", after=held, hands="left")
    with pytest.raises(CommandError):
        rog.generate(parcel, "pick up the box and put the chair down")


def test_the_example_in_the_docs_hands_a_can_over():
    (code,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/handling.md").read_text(), re.M | re.S)
    exec(code, names := {})
    assert names["given"].anchor_path[-1] == pytest.approx([0, 1, 1.1], abs=0.02)


def test_the_command_line_goes_on_with_what_is_held(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block((0.07, 0.07, 0.2)).export("can.stl")
    main(["generate", "can.stl", "pick it up", "-o", "held.npz", "--seed", "0"])
    main(["generate", "put it down", "--after", "held.npz", "-o", "down.npz", "--seed", "0"])
    assert Interaction.load("down.npz").anchor_path[[0, -1], 2].round(1).astype(bool).tolist() == [True, False]
