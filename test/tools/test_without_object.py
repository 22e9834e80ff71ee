"""Every way out takes a person who only walks."""

import json

import numpy as np
import pygltflib
import pytest
from mcap.reader import make_reader
from PIL import Image

from rog_models import Interaction
from rog_tools.cli import main
from rog_tools.export import FORMATS, export, fitted


@pytest.fixture(scope="module")
def folder(rog, tmp_path_factory):
    folder, walk = tmp_path_factory.mktemp("walk"), rog.generate(None, "walk", seed=0, person_goal=(1.5, 0))
    for ending in FORMATS:
        export(walk, folder / f"walk{ending}")
    return folder


def test_the_files_hold_the_person_and_no_object(folder):
    names = {node.name for node in pygltflib.GLTF2().load(folder / "walk.glb").nodes}
    assert "Hips" in names and "Object" not in names
    assert np.load(folder / "walk.smplx.npz")["object_vertices"].shape == (0, 3)
    assert Image.open(folder / "walk.gif").n_frames > 30 and np.ptp(np.array(Image.open(folder / "walk.png"))) > 200
    with (folder / "walk.mcap").open("rb") as file:
        tf = next(message for _, channel, message in make_reader(file).iter_messages() if channel.topic == "/tf")
    assert b"l_ankle_rog" in tf.data and b"object_rog" not in tf.data


def test_a_walk_can_be_solved_again_for_another_body(folder):
    walk = Interaction.load(folder / "walk.npz")
    smaller = fitted(walk, None, 1.65)
    assert smaller.joint_positions[:, 15, 2].mean() < walk.joint_positions[:, 15, 2].mean() - 0.05
    assert smaller.quality["skate"] < 1


def test_the_command_line_walks_along_a_path_and_takes_over_in_mid_stride(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "path.json").write_text(json.dumps([[x / 10, 0] for x in range(50)]))
    main(["generate", "walk", "--path", "path.json", "--pace", "1.2", "-o", "a.npz"])
    main(["generate", "walk", "--after", "a.npz", "--after-time", "2", "--person-goal", "2", "3", "-o", "b.npz"])
    first, second = Interaction.load("a.npz"), Interaction.load("b.npz")
    assert first.joint_positions[-1, 0, :2] == pytest.approx([4.9, 0], abs=0.05)
    assert second.joint_positions[0] == pytest.approx(first.joint_positions[60], abs=1e-3)
    assert second.joint_positions[-1, 0, :2] == pytest.approx([2, 3], abs=0.05)
