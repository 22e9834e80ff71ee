import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from rog_models import InputError, Synthesizer
from rog_models.prepared import NO_OBJECT
from rog_models.quality import figures
from rog_tools.export import export
from training.dataset import Dataset
from training.trainer import Trainer
from training.walks import walk_set
from training.walks.bvh import read_bvh
from training.walks.cleaning import cleaned
from training.walks.gait import gait
from training.walks.walk_set import bvh_files, read_walks


@pytest.fixture(scope="module")
def walk(rog):
    return rog.generate(None, "walk", seed=0, person_at=(0, 0, 0), via=[(4, 0)], person_goal=(6, 3))


@pytest.fixture
def bvh(walk, tmp_path):
    export(walk, tmp_path / "anna_01.bvh")
    return tmp_path / "anna_01.bvh"


def at_twice_the_rate(text):
    head, frames = text.split("Frame Time:")
    rows = np.array([line.split() for line in frames.splitlines()[1:]], float)
    rows[:, 3:] = np.unwrap(rows[:, 3:], period=360, axis=0)
    rows = np.stack([rows[:-1], (rows[:-1] + rows[1:]) / 2], 1).reshape(-1, rows.shape[1])
    head = re.sub(r"Frames: \d+", f"Frames: {len(rows)}", head)
    return f"{head}Frame Time: 0.0166667\n" + "\n".join(" ".join(map(str, row)) for row in rows) + "\n"


@pytest.mark.parametrize(
    "rewritten",
    [
        str,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: re.sub(r"(ROOT|JOINT) ", r"\1 mixamorig:", text),
        lambda text: text.replace("UpLeg", "UpperLeg").replace("tLeg", "tLowerLeg").replace("ForeArm", "LowerArm"),
        at_twice_the_rate,
    ],
    ids=["plain", "crlf", "prefixed", "mixed names", "60 a second"],
)
def test_a_bvh_gives_the_walk_that_it_holds(bvh, walk, rewritten):
    bvh.write_bytes(rewritten(bvh.read_text()).encode())
    (motion,) = cleaned(*read_bvh(bvh))
    own, found = gait(torch.tensor(walk.joint_positions)), gait(motion.joints)
    assert abs(len(motion) - walk.frames) <= 1 and figures(motion, NO_OBJECT.shape)["skate"] < 0.5
    assert found == pytest.approx(own, rel=0.15, abs=0.05) or found["stance knee"] < own["stance knee"] + 4
    assert found["speed"] == pytest.approx(own["speed"], rel=0.03) and found["foot roll"] > 0.85 * own["foot roll"]


def test_units_do_not_matter(bvh, walk, tmp_path):
    export(walk, tmp_path / "other.metres.bvh")
    torch.testing.assert_close(
        read_bvh(tmp_path / "other.metres.bvh")[0].joints, read_bvh(bvh)[0].joints, atol=2e-3, rtol=0
    )


@pytest.mark.parametrize(
    ("spoilt", "cause"),
    [
        (lambda text: text[: len(text) // 2], "anna_01.bvh"),
        (lambda text: "", "anna_01.bvh"),
        (lambda text: text.replace("LeftFoot", "Paw"), "leftFoot"),
    ],
)
def test_a_bad_file_is_named(bvh, spoilt, cause):
    bvh.write_text(spoilt(bvh.read_text()))
    with pytest.raises(InputError, match=cause):
        read_bvh(bvh)


def test_the_test_split_and_other_kinds_are_left_out(tmp_path):
    for name in "a/one.bvh", "a/sitting.bvh", "test/two.bvh":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "index.tsv").write_text("file\tkind\na/one.bvh\twalk\na/sitting.bvh\tsit_stand\n")
    assert [[path.name for path in bvh_files(tmp_path, split)] for split in ("train", "test")] == [
        ["one.bvh"],
        ["two.bvh"],
    ]


@pytest.mark.parametrize("name", ["accad/Male1_B10_WalkTurnLeft45", "cmu/16_11", "cmu_rotations/91_31"])
def test_captured_walks_keep_their_gait_and_lose_their_skate(omomo, name):
    (walk, *_) = read_walks([omomo.parent / "mocap" / f"{name}.bvh"]).walks
    assert gait(walk.motion.joints)["foot roll"] > 55 and figures(walk.motion, NO_OBJECT.shape)["skate"] < 0.5


def test_without_captured_walks_new_weights_take_generated_legs(own_data, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(walk_set, "GENERATED_WALKS", 2)
    recipe = replace(tiny["walking"], examples=32).lasting(2)
    Trainer(own_data, tmp_path, recipe).run("cpu")
    planned = [each for each in Dataset.load(tmp_path / "run" / "examples", recipe.model).examples if each.planned]
    assert {bool(each.frames[:, 291].max() > 0.5) for each in planned} == {False, True}  # With the object, and without.
    assert max(len(each.frames) for each in planned) <= recipe.model.window
    assert Synthesizer(tmp_path).actions == ("lift", "push", "walk", "stand", "pick up")
