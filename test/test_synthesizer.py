import subprocess
import sys
from pathlib import Path
from threading import active_count, get_ident

import numpy as np
import pytest
import torch

from benchmarks.stand_ins import demo_chair
from rog_models import InputError, QualityError, SceneError, Synthesizer
from rog_models.body.skeleton import PALMS
from rog_models.gate import LIMITS, Limit, faults
from rog_models.geometry.furniture import KINDS, block, demo_object, lathed, random_furniture
from rog_models.runtime import single_threaded
from rog_models.skills import SKILLS
from training.evaluation.scores import MeshScorer, apart, signature

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("kind", KINDS)
def test_any_furniture_is_lifted_pushed_and_pulled_cleanly(rog, kind):
    scorer = MeshScorer(rog.prepare(random_furniture(kind, np.random.default_rng(77))))
    for verb in ("lift", "push", "pull"):
        score = scorer.score(rog.generate(scorer.prepared, f"{verb} it", seed=0), SKILLS[verb].succeeded)
        assert score["obeys"] == 1
        assert score["unheld"] < 0.05 and score["skate"] < 0.5 and score["through_body"] < 0.02


def test_every_action_of_the_weights_can_be_done(rog, chair):
    assert {"lift", "push", "pull"} <= set(rog.actions)
    for action in rog.actions:
        clip = rog.generate(chair, action, seed=0)
        assert clip.actions == (action,)
        assert not faults(clip.quality)


def test_both_hands_are_used_when_asked_for(rog, chair):
    for clip in rog.variations(chair, "pull the chair with both hands", 8, seed=0):
        assert clip.contacts[:, :2].all(axis=1).mean() > 0.4


def test_a_result_is_one_consistent_pose(clip):
    R, joints = clip.world_rotations(), clip.joint_positions
    for joint, parent in list(enumerate(clip.parents))[1:]:
        assert joints[:, joint] == pytest.approx(joints[:, parent] + R[:, parent] @ clip.rest_offsets[joint], abs=1e-4)
    assert clip.anchor_path[0] == pytest.approx(0, abs=1e-5)
    assert (np.einsum("tjc,tjc->tj", clip.joint_rotations[1:], clip.joint_rotations[:-1]) > 0.9).all()


def test_each_variation_is_what_its_seed_gives_alone(rog, chair):
    clips = rog.variations(chair, "carry the chair", 3, seed=5)
    assert [clip.seed for clip in clips] == [5, 6, 7]
    assert clips[2].joint_positions == pytest.approx(rog.generate(chair, "carry it", seed=7).joint_positions, abs=1e-3)
    signatures = [signature(chair.motion(clip))[None] for clip in clips]
    assert apart(signatures[0], signatures[1]) > 0.05
    with pytest.raises(SceneError, match="count"):
        rog.variations(chair, "carry the chair", 33)


def test_a_drawn_seed_is_reported(rog, chair):
    clip = rog.generate(chair, "push it")
    assert np.array_equal(clip.joint_positions, rog.generate(chair, "push it", seed=clip.seed).joint_positions)


def test_progress_rises_and_can_cancel(rog, chair, clip):
    fractions = []
    rog.generate(chair, "push it, then pull it", seed=0, progress=lambda _, fraction: fractions.append(fraction))
    assert fractions == sorted(fractions) and 0 < fractions[0] < 0.5 < fractions[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        rog.generate(chair, "push it", progress=lambda *_: 1 / 0)
    assert np.array_equal(rog.generate(chair, clip.command, seed=0).joint_positions, clip.joint_positions)


def test_a_broken_result_is_refused(rog, chair, monkeypatch):
    monkeypatch.setitem(LIMITS, "slide", Limit(1e-9))
    with pytest.raises(QualityError, match="slide is"):
        rog.generate(chair, "push it", seed=0)


def test_a_mesh_is_prepared_once(rog, tmp_path):
    path = tmp_path / "box.stl"
    block((0.3, 0.3, 0.31)).export(path)
    assert rog.prepare(path).shape is rog.prepare(path).shape
    block((0.3, 0.3, 0.5)).export(path)
    assert rog.prepare(path).mesh.size[2] == pytest.approx(0.5)
    assert rog.prepare(demo_object()).shape is rog.prepare(demo_object()).shape


@pytest.mark.parametrize("option", ["sampler", "relation_backend", "device", "weights"])
def test_unknown_options_are_named(option):
    with pytest.raises(InputError, match="nonsense"):
        Synthesizer(**{option: "nonsense"})


def test_variations_on_threads_are_those_made_in_turn(rog, chair, monkeypatch):
    callers = set()
    with single_threaded():
        in_turn = rog.variations(chair, "push it, then lift it", 5, seed=0)
        monkeypatch.setattr(rog._pipeline.sampler, "threads", 3)
        at_once = rog.variations(
            chair, "push it, then lift it", 5, seed=0, progress=lambda *_: callers.add(get_ident())
        )
    assert callers == {get_ident()}
    for one, other in zip(in_turn, at_once, strict=True):
        assert np.array_equal(one.joint_positions, other.joint_positions)
    cores, alive = torch.get_num_threads(), active_count()
    with pytest.raises(ZeroDivisionError):
        rog.variations(chair, "push it", 32, progress=lambda *_: 1 / 0)
    assert (torch.get_num_threads(), active_count()) == (cores, alive)


def printed_by(code):
    return subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


def test_after_warming_up_no_request_waits_for_the_compiler():
    code = """
from numba.core.dispatcher import Dispatcher
from rog_models import Synthesizer
from rog_models.geometry.furniture import block
rog, box = Synthesizer(), block((0.3, 0.4, 0.5))
rog.warm_up()
Dispatcher.compile = None
for action in rog.actions:
    clip = rog.generate(box, action, seed=0, height=1.6)
clip = rog.generate(box, "pull it with both hands, then lift it", after=clip, duration=20, seed=0)
print(len(rog.variations(box, "push it", 2, object_at=(5, 5, 1), via=[(6, 7)], goal=(8, 6, 0), seed=0)))
"""
    assert printed_by(code) == "2\n"


def test_the_networks_need_no_mesh_clip_ros_or_numba_library():
    code = """
import sys
sys.modules.update(dict.fromkeys(["trimesh", "igl", "open_clip", "rclpy", "numba"]))
import torch, rog_models.synthesizer as s
from rog_models.diffusion.conditions import Conditions
sampler = s.FastSampler(s.Weights.load(), torch.device("cpu"), s.Guidance(), False)
(frames,) = sampler.features([clip := Conditions.blank(1, 20)], [0], lambda share: None)
print(frames.distance_field(clip.offsets, clip.key_points).shape)
"""
    assert printed_by(code) == "torch.Size([1, 20, 24, 24])\n"


def test_a_prepared_object_is_solved_without_a_mesh_library_or_clips_checkpoint(tmp_path):
    demo_chair(tmp_path / "chair")
    code = f"""
import sys, pathlib
sys.modules.update(dict.fromkeys(["trimesh", "igl", "huggingface_hub", "torchvision", "roma"]))
from benchmarks.stand_ins import demo_chair, random_clip
from rog_models import Synthesizer
folder = pathlib.Path({str(tmp_path)!r})
with random_clip(folder / "clip"):
    print(Synthesizer().generate(demo_chair(folder / "chair"), "push the chair", seed=0).quality["obeys"])
"""
    assert printed_by(code) == "1.0\n"


@pytest.mark.parametrize(("size", "command"), [(0.8, "lift it"), (1.2, "move it"), (2.4, "push it"), (None, "push it")])
def test_no_skin_comes_deep_inside_the_object(rog, size, command):
    scorer = MeshScorer(rog.prepare(block((size,) * 3) if size else lathed((0.14, 0), (0.17, 0.4))))
    for clip in rog.variations(scorer.prepared, command, 2, seed=0):
        assert scorer.score(clip, SKILLS[clip.actions[0]].succeeded)["skin_inside"] == 0


def test_every_result_ends_with_the_hands_off_the_object(rog, chair):
    for clip in rog.variations(chair, "pull it", 8, seed=0):
        last = chair.motion(clip)[-1:]
        assert not clip.contacts[-10:].any()
        assert chair.shape.distance(last.in_object(last.joints[:, PALMS])).min() > 0.045
