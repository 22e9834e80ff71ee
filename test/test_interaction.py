import contextlib
from dataclasses import fields, replace

import numpy as np
import pytest

from rog_models import InputError, Interaction
from rog_models.files import written_whole
from rog_models.geometry.furniture import block


def test_saving_keeps_every_field_without_pickle(clip, tmp_path):
    clip = replace(clip, command="carry the Stühl 椅子", seed=2**63 - 1, object_glb=b"glTF\0\1")
    clip.save(tmp_path / "clip.npz")
    again = Interaction.load(tmp_path / "clip.npz")
    for field in fields(clip):
        assert np.array_equal(getattr(again, field.name), getattr(clip, field.name)), field.name
    with np.load(tmp_path / "clip.npz", allow_pickle=False) as stored:
        assert stored["format_version"] == 1
        assert stored["joint_names"].tolist() == list(clip.joint_names)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "version 3"),
        ({"contacts": np.zeros((3, 4))}, "contacts has the shape"),
        ({"rest_offsets": np.full((24, 3), np.inf)}, "not finite"),
        ({"object_faces": [[0, 1, 10**6]]}, "names vertices"),
        ({"joint_names": ["pelvis"]}, "joint_names"),
        ({"quality": "[1]"}, "Cannot read"),
        ({"rest_offsets": np.ones((24, 3))}, "use metres"),
        ({"command": np.array([{}])}, "pickle"),
    ],
)
def test_a_changed_file_is_refused(clip, tmp_path, changes, cause):
    path = tmp_path / "clip.npz"
    clip.save(path)
    np.savez(path, **dict(np.load(path)) | changes)
    with pytest.raises(InputError, match=cause):
        Interaction.load(path)


def test_a_cut_or_damaged_file_is_refused(clip, tmp_path):
    path = tmp_path / "clip.npz"
    clip.save(path)
    whole = path.read_bytes()
    for data in (b"", whole[: len(whole) // 2], whole[:9000] + bytes(100) + whole[9100:]):
        path.write_bytes(data)
        with pytest.raises(InputError, match="Cannot read"):
            Interaction.load(path)


def test_any_damage_to_a_compressed_file_is_refused_or_harmless(clip, tmp_path):
    path, rng = tmp_path / "clip.npz", np.random.default_rng(0)
    clip.save(path)
    np.savez_compressed(path, **np.load(path))
    whole = path.read_bytes()
    for at in [*rng.integers(len(whole), size=40), *range(len(whole) - 600, len(whole), 15)]:
        path.write_bytes(whole[:at] + rng.bytes(8) + whole[at + 8 :])
        with contextlib.suppress(InputError):
            assert np.array_equal(Interaction.load(path).joint_positions, clip.joint_positions)


def test_a_result_places_the_users_own_vertices_of_a_far_mesh(rog, tmp_path):
    box = block((0.4, 0.4, 0.4)).apply_translation((5000, -4e6, 0))
    rog.generate(box, "push it", seed=0).save(tmp_path / "clip.npz")
    clip = Interaction.load(tmp_path / "clip.npz")
    for vertices in box.vertices, clip.object_vertices:
        assert clip.object_to_world(vertices)[0].mean(0) == pytest.approx([0, 0, 0.2], abs=1e-3)


@pytest.mark.parametrize(
    ("field", "change", "cause"),
    [
        ("joint_positions", lambda joints: 1000 * joints, "use metres"),
        ("joint_positions", lambda joints: joints[..., [0, 2, 1]], "joint_rotations do not give"),
        ("joint_positions", lambda joints: np.add(joints, (0, 0, 1)), "standing on the floor"),
        ("object_position", lambda places: places * (1000, 1000, 1), "from the object"),
        ("object_anchor", lambda anchor: np.add(anchor, (1, 0, 0)), "object_anchor"),
    ],
)
def test_an_edited_clip_is_not_continued(rog, chair, clip, field, change, cause):
    with pytest.raises(InputError, match=cause):
        rog.generate(chair, "push it", after=replace(clip, **{field: change(getattr(clip, field))}))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), written_whole(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
