from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction
from rog_models.body.fingers import RELAXED, rotations_from_angles
from rog_models.body.skeleton import PALMS, TOES


@pytest.fixture(scope="module")
def waving(clip):
    angles = np.random.default_rng(0).uniform(0, 1, (clip.frames, 2, 5, 4))
    return replace(clip, finger_rotations=rotations_from_angles(angles), mass=4.5, part="chair_2")


def test_grasps_and_releases_are_the_ends_of_the_contacts_with_the_palm_in_the_meshs_frame(waving):
    grips = [event for event in waving.events if event.kind != "footfall"]
    assert sorted(event.kind for event in grips) == ["grasp", "grasp", "release", "release"]
    for event in grips:
        hand, frame = ("left", "right").index(event.side), event.frame
        assert waving.contacts[frame - 1 : frame + 1, hand].tolist() == [event.kind != "grasp", event.kind == "grasp"]
        assert (event.part, event.object_index, event.time) == ("chair_2", 0, waving.times[frame])
        palm = waving.object_to_world(np.array([event.position]))[frame, 0]
        assert palm == pytest.approx(waving.joint_positions[frame, PALMS[hand]], abs=1e-5)
        turned = Rotation.from_quat(waving.object_rotation[frame]) * Rotation.from_quat(event.rotation)
        assert turned.as_matrix() == pytest.approx(waving.world_rotations()[frame, PALMS[hand]], abs=1e-5)


def test_a_walks_footfalls_alternate_at_a_walking_cadence(rog):
    walk = rog.generate(None, "walk", person_at=(0, 0, 0), person_goal=(6, 0), seed=0)
    sides, times = [event.side for event in walk.events], [event.time for event in walk.events]
    assert {event.kind for event in walk.events} == {"footfall"} and 8 <= len(sides) <= 16
    assert all(np.array(sides[1:]) != sides[:-1]) and 0.4 < np.median(np.diff(times)) < 0.8
    for event in walk.events:
        toe = walk.joint_positions[event.frame, TOES[event.side == "right"]]
        assert event.position[2] == 0 and np.linalg.norm(toe[:2] - event.position[:2]) < 0.1


def test_a_clip_cut_anywhere_and_joined_again_keeps_its_fingers_mass_and_events(waving):
    for frame in np.random.default_rng(1).integers(1, waving.frames - 1, 6):
        first, rest = waving.until(frame / waving.fps), waving.at_frames(np.arange(frame, waving.frames))
        assert first.events == tuple(event for event in waving.events if event.frame <= frame)
        assert sum(event.frame == 0 for event in rest.events) == waving.contacts[frame, :2].sum()
        whole = Interaction.join([first, rest])
        assert np.array_equal(whole.finger_rotations, waving.finger_rotations) and whole.mass == 4.5
        assert [event[:4] for event in whole.events] == [event[:4] for event in waving.events]


def test_each_object_keeps_its_mass_and_its_events_in_a_file(waving, tmp_path):
    other = replace(waving, mass=2, part="stool", object_position=waving.object_position + 5)
    waving.among([other]).save(tmp_path / "clip.npz")
    again = Interaction.load(tmp_path / "clip.npz")
    assert [each.mass for each in again.by_object()] == [2, 4.5]
    assert np.array_equal(again.others[0].finger_rotations, waving.finger_rotations)
    assert {(event.part, event.object_index) for event in again.events} == {("", None), ("chair_2", 1)}


def test_a_file_without_fingers_has_relaxed_hands_and_one_with_too_few_is_refused(waving, tmp_path):
    path = tmp_path / "clip.npz"
    waving.save(path)
    stored = dict(np.load(path))
    np.savez(path, **{name: stored[name] for name in stored.keys() - {"finger_rotations", "mass"}})
    old = Interaction.load(path)
    assert old.mass == 0 and old.finger_rotations.shape == (old.frames, 30, 4)
    assert (old.finger_rotations == RELAXED).all()
    np.savez(path, **stored | {"finger_rotations": waving.finger_rotations[:3]})
    with pytest.raises(InputError, match="finger_rotations"):
        Interaction.load(path)


@pytest.mark.parametrize("change", [{"mass": -1}, {"mass": np.nan}, {"mass": "3"}, {"finger_rotations": RELAXED}])
def test_a_bad_mass_or_bad_fingers_are_refused(clip, change):
    with pytest.raises(InputError, match=next(iter(change))):
        replace(clip, **change)
