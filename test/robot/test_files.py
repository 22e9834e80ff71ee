import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from rog_tools.cli import main
from rog_tools.export import export
from rog_tools.robot.export import export_robot
from training.data.intermimic import _SLOTS


@pytest.fixture
def options(robot_files, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip.until(0.4).save("clip.npz")
    model, mapping = robot_files()
    return ["--robot", str(model), "--robot-map", str(mapping)]


def test_the_csv_and_the_npz_hold_the_motion(carried, tmp_path):
    for name in "a.csv", "a.npz":
        export_robot(carried, tmp_path / name)
    rows, stored = np.loadtxt(tmp_path / "a.csv", delimiter=","), np.load(tmp_path / "a.npz", allow_pickle=False)
    np.testing.assert_allclose(rows[:, [0, 1, 2, 6, 3, 4, 5, *range(7, 36)]], carried.qpos, atol=1e-6)
    assert ((rows[1:, 3:7] * rows[:-1, 3:7]).sum(axis=1) > 0.9).all()
    np.testing.assert_allclose(np.c_[stored["base_position"], stored["base_rotation"]], rows[:, :7], atol=1e-6)
    for name in "object_position", "object_rotation", "object_vertices", "object_faces", "contacts":
        np.testing.assert_array_equal(stored[name], getattr(carried.clip, name))
    assert tuple(stored["joint_names"]) == carried.robot.joint_names and stored["robot_format_version"] == 1
    assert json.loads(str(stored["quality"])) == carried.quality


def test_export_writes_the_robots_files_and_says_what_is_not_checked(options, capsys):
    main(["export", "clip.npz", *options, "-o", "a.csv", "-o", "a.gif", "-o", "a.pt"])
    assert "Dynamics are not checked" in capsys.readouterr().out
    assert np.loadtxt("a.csv", delimiter=",").shape == (13, 36) and len(torch.load("a.pt", weights_only=True)) == 13
    red, green, blue = np.moveaxis(np.array(Image.open("a.gif").convert("RGB"), int), -1, 0)
    assert ((red > 120) & (green < 40) & (blue < 40)).sum() > 100  # Its head,
    assert not (blue > red + 60).any()  # and not the mannequin's shirt.


def test_generate_does_the_same_for_a_list_of_jobs(options, capsys):
    Path("jobs.json").write_text(json.dumps([{"output": "b.csv", "robot": options[1], "robot-map": options[3]}]))
    main(["generate", "walk", "--person-goal", "1", "0", "--seed", "0", "--count", "2", "--jobs", "jobs.json"])
    assert "Dynamics are not checked" in capsys.readouterr().out
    assert all(abs(np.loadtxt(f"b-{number}.csv", delimiter=",")[-1, 0] - 1) < 0.2 for number in (1, 2))


@pytest.mark.parametrize(
    ("used", "output", "message"),
    [
        (slice(4), "a.glb", "without --robot"),
        (slice(4), "clip.npz", "overwrite"),
        (slice(2, 4), "a.glb", "needs --robot"),
    ],
)
def test_bad_commands_write_nothing(options, used, output, message):
    with pytest.raises(SystemExit, match=message):
        main(["export", "clip.npz", *options[used], "-o", output])
    assert [path.name for path in Path().iterdir()] == ["clip.npz"]


def test_without_the_extra_the_command_names_it(options):
    code = "import sys; sys.modules['mujoco'] = None; from rog_tools.cli import main; main()"
    command = [sys.executable, "-c", code, "export", "clip.npz", *options, "-o", "a.csv"]
    assert "rog_ros[robot]" in subprocess.run(command, capture_output=True, text=True).stderr


def test_holosomas_input_has_the_joints_and_a_centred_object(clip, tmp_path):
    export(clip, tmp_path / "sub1_chair.pt")
    table = torch.load(tmp_path / "sub1_chair.pt", weights_only=True).numpy()
    joints = table[:, 162:318].reshape(-1, 52, 3)
    np.testing.assert_allclose(joints[:, [*_SLOTS, 21, 40]], clip.joint_positions, atol=1e-4)
    mesh = trimesh.load_mesh(tmp_path / "sub1_chair_files/object.obj", process=False)
    np.testing.assert_allclose(mesh.bounds.sum(axis=0), 0, atol=1e-5)
    placed = Rotation.from_quat(table[90, 321:325]).apply(np.array(mesh.vertices)) + table[90, 318:321]
    np.testing.assert_allclose(placed, clip.object_to_world(clip.object_vertices)[90], atol=1e-4)
