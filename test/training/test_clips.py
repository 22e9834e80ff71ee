"""Preparing clips, caching them, and making examples of them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from rog_models import InputError
from rog_models.body.skeleton import PALMS
from rog_models.diffusion.features import Features
from rog_models.geometry.rotations import exp
from rog_models.world.surroundings import EMPTY_FLOOR
from training import preparation
from training.action_set import ActionSet, by_action
from training.augment import drawing
from training.augment.drawing import Chunk
from training.augment.examples import Augmenter
from training.data import cache_of, interactions, read_clips, upright
from training.data.clip import Clip
from training.data.folder import Folder
from training.data.upright import UprightScans


@pytest.fixture(scope="module")
def capture(own_data):
    return next(interactions.READER.captures(Folder.of(own_data), "train"))


def test_a_clip_is_the_same_wherever_it_was_captured_and_however_its_scan_lies(capture, clips):
    rng = np.random.default_rng(0)
    pose, R = torch.tensor(rng.uniform(-3, 3, 3)).float(), exp(torch.tensor(rng.normal(size=3)).float())
    motion, up = capture.motion.moved(pose), torch.tensor([0, 0, 1.0])
    off = {"pelvis": motion.pelvis + 0.05 * up, "anchor": motion.anchor - 0.03 * up}
    motion = replace(motion, R_world_object=motion.R_world_object @ R.T, **off)
    scan = capture.scan.copy()
    scan.vertices = scan.vertices @ R.T.numpy()
    clip = Clip.of(replace(capture, scan=scan, motion=motion), UprightScans())
    assert clip.sound and abs(clip.person_yaw) < np.pi / 4
    torch.testing.assert_close(clip.motion.joints, clips[0].motion.joints, atol=0.02, rtol=0)


def test_an_object_that_starts_in_the_air_stays_in_the_hands(capture):
    held = capture.motion[int(capture.motion.anchor[:, 2].argmax()) :]
    clip = Clip.of(replace(capture, motion=held), UprightScans())
    assert not clip.sound and EMPTY_FLOOR.object_height(clip.motion, clip.shape)[0] > 0.12
    assert clip.shape.distance(clip.motion.in_object(clip.motion.joints[:, PALMS]))[0].min() < 0.05


def test_later_clips_share_a_stance_unless_the_object_lies_otherwise(capture, monkeypatch):
    monkeypatch.setattr(upright, "EXACT_POSES", 1)
    pool = UprightScans()
    first = Clip.of(capture, pool)
    turned = Clip.of(replace(capture, motion=capture.motion.moved(torch.tensor([1, 2, 2.0]))), pool)
    assert turned.upright is first.upright
    torch.testing.assert_close(turned.motion.joints, first.motion.joints, atol=1e-4, rtol=0)
    assert pool.like(capture.scan, exp(torch.tensor([0.2, 0, 0]))) is not first.upright


def test_the_cache_serves_until_the_data_changes(own_data, made, tmp_path, monkeypatch):
    shutil.copytree(own_data / "test", tmp_path / "data")
    first = read_clips(tmp_path, "train")
    with monkeypatch.context() as patch:
        patch.delattr(Clip, "of")
        assert torch.equal(read_clips(tmp_path, "train")[1].motion.joints, first[1].motion.joints)
    (cache_of(tmp_path) / "train" / "0.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"0\.safetensors.*delete it"):
        read_clips(tmp_path, "train")
    made["lift0"].save(tmp_path / "new.npz")
    assert len(read_clips(tmp_path, "train")) == len(first) + 1


def test_only_our_recipe_leaves_out_unsound_clips(clips):
    spoilt = [replace(clip, sound=clip.action == "push") for clip in clips]
    assert (list(by_action(spoilt)), list(by_action(spoilt, sound_only=False))) == (["push"], ["lift", "push"])
    with pytest.raises(InputError, match="No action has 3 sound clips"):
        by_action(clips[:2])


def test_an_action_says_what_its_clips_do(action_set):
    for name, action in action_set.actions.items():
        typical = 1.1 * np.median([len(clip.motion) for clip in action_set.clips[name]]) + 6
        assert action.skill_name == name
        assert action.frames[0] < typical < action.frames[1]


def test_resolved_examples_hold_other_objects_and_resume_alike(action_set, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "CHUNK", 3)
    recipe = replace(tiny["starter"], examples=6)
    with monkeypatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        examples = preparation.prepared(tmp_path, action_set, recipe, 0).examples
    before = (second := tmp_path / "00000003.safetensors").read_bytes()
    second.unlink()
    preparation.prepared(tmp_path, action_set, recipe, 0)
    assert second.read_bytes() == before
    assert len({example.conditions.key_points.sum().item() for example in examples}) == 6
    for example in examples:
        frames = Features.unpack(example.frames)
        motion = frames.motion(example.conditions.offsets[0])
        holding = (motion.touching[1:, :2] * motion.touching[:-1, :2]) > 0.5
        slips = motion.in_object(motion.joints[:, PALMS]).diff(dim=0).norm(dim=-1)[holding]
        assert len(slips) > 10 and slips.median() < 0.01
        torch.testing.assert_close(motion.joints, frames.joints, atol=1e-4, rtol=0)


def test_an_action_that_cannot_be_resolved_is_taken_as_it_is(action_set, tiny, monkeypatch, capsys):
    tries = []
    monkeypatch.setattr(Augmenter, "draw", lambda self, action, planned, rng: tries.append(action))
    examples = Chunk.of(range(8), action_set, tiny["starter"].model, 0, None).examples()
    assert len(examples) == 8 and tries.count("lift") == drawing.TRIES
    assert {len(example.frames) for example in examples} <= {len(clip.motion[::3]) for clip in action_set.every_clip}
    assert "'lift' could not be re-solved" in capsys.readouterr().out


def test_kicks_turns_and_clips_that_end_in_the_air_make_examples(sample, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "TRIES", 3)
    odd = [clip for clip in sample["train"] if clip.action not in ("lift", "push", "pull") or not clip.sound]
    rare = ActionSet.of([clip for clip in odd if "kick" in clip.action or "turn" in clip.action], sound_only=False)
    assert "kick then lift" in rare.actions
    examples = preparation.prepared(tmp_path, ActionSet.of(odd, sound_only=False), tiny["paper"], 0).examples
    assert len(examples) == len(odd)
    for action, group in rare.clips.items():
        alone = replace(rare, clips={action: group}, actions={action: rare.actions[action]})
        examples += Chunk.of(range(2), alone, tiny["starter"].model, 0, None).examples()
    assert all(example.frames.isfinite().all() for example in examples)


def test_batches_reach_every_example_and_pad_with_zeros(dataset):
    batches = [dataset.batch(4, np.random.default_rng(seed)) for seed in range(30)]
    drawn = {length for _, conditions in batches for length in conditions.length.tolist()}
    assert drawn == {len(example.frames) for example in dataset.examples}
    for frames, conditions in batches:
        assert frames.shape[1] % dataset.config.patch == 0 and not frames[~conditions.present].any()
