"""A person is made for an object whose whole motion is given."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rog_models import Interaction, SceneError
from rog_models.gate import faults
from rog_models.geometry.furniture import block
from rog_tools.cli import main


def carried(way=(2.0, 0.5), height=0.8, turn=0.6, tilt=0.3, frames=240):
    """It rests for a second, rises, goes its way while it turns and tilts, and comes down to rest."""

    def ramp(start, stop):
        return (1 - np.cos(np.pi * ((np.linspace(0, 8, frames) - start) / (stop - start)).clip(0, 1))) / 2

    up, along = ramp(1, 2.5) - ramp(5.5, 7), ramp(2.2, 5.8)
    rotations = Rotation.from_euler("ZY", np.c_[turn * along, tilt * np.sin(np.pi * along)])
    return np.c_[along[:, None] * way, height * up, rotations.as_quat()]


@pytest.mark.parametrize("seed", range(4))
def test_the_object_keeps_every_given_pose(rog, parcel, seed):
    rng = np.random.default_rng(seed)
    path = carried(rng.uniform(-1.5, 1.5, 2), rng.uniform(0.6, 1.1), rng.uniform(-1, 1), rng.uniform(-0.4, 0.4))
    clip = rog.generate(parcel, "carry it", object_path=path, seed=seed)
    assert clip.anchor_path == pytest.approx(path[:, :3], abs=1e-3) and not faults(clip.quality)
    assert abs((clip.object_rotation * path[:, 3:]).sum(axis=1)).min() > 0.9999
    assert clip.contacts[path[:, 2] > 0.02, :2].all() and not clip.contacts[[0, -1]].any()


def test_a_sliding_object_is_pushed_from_behind_and_pulled_from_ahead(rog):
    for command, side in ("push it", -1), ("pull it", 1):
        clip = rog.generate(block((0.5, 0.5, 0.8)), command, object_path=carried((2, 0), 0, 0, 0), seed=0)
        assert (side * (clip.joint_positions[:, 0, 0] - clip.anchor_path[:, 0]) > 0.4).all()


def test_a_person_who_starts_far_off_walks_up_first(rog, parcel):
    clip = rog.generate(parcel, "carry it", object_path=carried(), person_at=(-4, 2), seed=0)
    assert clip.joint_positions[0, 0, :2] == pytest.approx([-4, 2], abs=0.02)
    assert clip.frames > 300 and clip.anchor_path[-240:] == pytest.approx(carried()[:, :3], abs=1e-3)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (carried(way=(9, 0)), r"at 3\.\d\d s: the object moves at"),
        (carried(height=2.3), r"at 2\.\d\d s: the hands would be over"),
        (carried(height=-0.3), r"at 1\.\d\d s: the object is .* under the floor"),
        (carried()[:, :6], "rows of x, y, z and an xyzw quaternion"),
        (carried() * (1, 1, 1, 2, 2, 2, 2), "not of unit length"),
        (carried() * np.nan, "finite"),
    ],
)
def test_a_path_that_nobody_could_follow_is_refused_with_the_time_and_the_cause(rog, parcel, path, cause):
    with pytest.raises(SceneError, match=cause):
        rog.generate(parcel, "carry it", object_path=path)


def test_a_path_through_the_furniture_is_refused(rog, parcel, kitchen):
    with pytest.raises(SceneError, match=r"at [\d.]+ s: the object goes through 'tower'"):
        rog.generate(parcel, "carry it", object_path=carried(way=(0, -3.5)), world=kitchen)


def test_the_command_line_reads_the_path_from_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block((0.22, 0.3, 0.2)).export("box.stl")
    (tmp_path / "path.json").write_text(json.dumps(carried().tolist()))
    main(["generate", "box.stl", "carry it", "--object-path", "path.json", "--seed", "0", "-o", "a.npz"])
    assert Interaction.load("a.npz").anchor_path == pytest.approx(carried()[:, :3], abs=1e-3)
