from dataclasses import fields, replace

import numpy as np
import pytest

from rog_models import InputError, Interaction
from rog_models.files import written_whole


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
        ({"format_version": 2}, "version 2"),
        ({"contacts": np.zeros((3, 4))}, "contacts has the shape"),
        ({"rest_offsets": np.full((24, 3), np.inf)}, "not finite"),
        ({"object_faces": [[0, 1, 10**6]]}, "names vertices"),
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


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), written_whole(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
