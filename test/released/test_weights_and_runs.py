"""Weights, half-finished runs, prepared clips and an evaluator of release 0.1.0."""

import hashlib
import json
import shutil
import tarfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file
from torch.testing import assert_close

from rog_models import Synthesizer, runtime
from rog_models.config import Guidance
from rog_models.diffusion.conditions import plan_width
from rog_models.diffusion.weights import Weights
from rog_models.geometry.furniture import block
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader
from training.data import read_clips
from training.dataset import load_examples
from training.evaluation.ablation_runs import _digest, _of_generator, _settings
from training.evaluation.evaluator import Evaluator, features
from training.evaluation.scored_set import evaluator_file
from training.monitor import Monitor
from training.presets import PRESETS, WITHOUT_WALKING
from training.train import train

NETWORKS = "generator", "relation"
SIZES = {"width": 8, "layers": 1, "heads": 2, "feed_forward": 16}
SIZES |= {"relation_width": 8, "relation_blocks": 1, "relation_heads": 2}
OPTIONS = {
    "starter": {"examples": 3, "ema": 0.5, "learning_rate": 0.1, "precision": "full"},
    "paper": {"learning_rate": 0.003},
}
each_preset = pytest.mark.parametrize("preset", OPTIONS)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The unpacked archive, with its cache under the name that 0.1.0 gives it for the data in that place."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("0.1.0") / "training.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    data = (folder / "data").resolve()
    files = (f"{p.relative_to(data)} {p.stat().st_size} {p.stat().st_mtime_ns}" for p in sorted(data.rglob("*.npz")))
    name = hashlib.sha256(f"1 {data}{''.join(files)}".encode()).hexdigest()[:16]
    shutil.copytree(folder / "cache", folder / "caches" / name)
    return folder


@pytest.fixture(autouse=True)
def as_released(stored, monkeypatch):
    """The stored outputs are those of float32, which every processor has."""
    monkeypatch.setenv("ROG_CACHE", str(stored / "caches"))
    monkeypatch.setattr(runtime, "has_bfloat16", lambda device: False)


@pytest.fixture(scope="module")
def outputs(stored):
    with np.load(stored / "expected" / "outputs.npz") as file:
        return dict(file)


def tensors_in(path):
    return {name: tensor for name, tensor in load_file(path).items() if name != "format_version"}


def assert_holds(loaded, path):
    """Each tensor of the file is among those loaded, under whatever name."""
    for name, tensor in tensors_in(path).items():
        assert any(torch.equal(tensor.to(found.dtype), found) for found in loaded.values()), name


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@each_preset
def test_weights_open_whole(stored, preset):
    folder = stored / preset
    weights, described = Weights.load(folder), json.loads((folder / "config.json").read_text())
    for network in NETWORKS:
        assert_holds(getattr(weights, network).state_dict(), folder / f"{network}.safetensors")
    assert_holds(weights.action_texts, folder / "actions.safetensors")
    assert weights.config == replace((WITHOUT_WALKING if preset == "starter" else PRESETS[preset]).model, **SIZES)
    action = json.loads(json.dumps(asdict(weights.actions["lift"])))
    assert {"effect": action.pop("skill_name")} | action == described["actions"]["lift"]

    reader, described = CommandReader.load(folder, ClipText()), json.loads((folder / "reader.json").read_text())
    assert_holds(reader.tagger.state_dict(), folder / "reader.safetensors")
    assert list(reader.lexicon.items()) == list(described["lexicon"].items())
    assert (list(reader.classes), sorted(reader.safe_words)) == (described["classes"], described["safe_words"])


@each_preset
@pytest.mark.parametrize(("name", "guidance"), [("unguided", Guidance(steps=0)), ("guided", Guidance())])
def test_weights_give_the_motion_that_they_gave(stored, outputs, preset, name, guidance):
    rog = Synthesizer(stored / preset, "cpu", solve=False, guidance=guidance)
    clip = rog.generate(block((0.4, 0.45, 0.5)), "lift the box", seed=1)
    assert rog.actions == clip.actions == ("lift",)
    for array in "joint_positions", "object_position", "object_rotation":
        assert_allclose(getattr(clip, array)[::10], outputs[f"{preset}/{name}/{array}"], atol=1e-3, err_msg=array)


@each_preset
def test_a_half_finished_run_resumes_to_the_weights_that_it_would_have_had(stored, preset, tmp_path, monkeypatch):
    recipe = WITHOUT_WALKING if preset == "starter" else PRESETS[preset]
    tiny = replace(recipe, model=replace(recipe.model, **SIZES), relation_steps=recipe.steps, reader_examples=12_000)
    monkeypatch.setitem(PRESETS, "paper", tiny)
    monkeypatch.setattr("training.train.WITHOUT_WALKING", tiny)
    monkeypatch.setattr(Monitor, "watch", lambda *arguments: None)  # Its pictures take longer than the steps.
    shutil.copytree(stored / preset / "run", tmp_path / "run")
    examples = files_in(tmp_path / "run" / "examples")
    train(stored / "data", tmp_path, preset, 10, batch=2, relation_batch=2, seed=3, device="cpu", **OPTIONS[preset])
    assert files_in(tmp_path / "run" / "examples") == examples

    shutil.copytree(stored / preset, tmp_path / "expected")
    shutil.copytree(stored / "expected" / preset, tmp_path / "expected", dirs_exist_ok=True)
    for network in NETWORKS:
        earlier, expected, resumed = (
            torch.nn.utils.parameters_to_vector(getattr(Weights.load(folder), network).parameters())
            for folder in (stored / preset, tmp_path / "expected", tmp_path)
        )
        assert (resumed - expected).norm() < 0.05 * (earlier - expected).norm(), network


@each_preset
def test_encoded_examples_open_whole(stored, preset):
    path = stored / preset / "run" / "examples" / "00000000.safetensors"
    examples, expected = load_examples(path), tensors_in(path)
    assert [example.planned for example in examples] == expected.pop("planned").tolist()
    assert_close(torch.cat([example.frames for example in examples]), expected.pop("frames"), atol=0, rtol=0)
    for name, tensor in expected.items():
        name = {"guide": "plan", "heeds_text": "text_mask"}.get(name, name)
        loaded = torch.cat([getattr(example.conditions, name).flatten() for example in examples])
        if name == "plan":  # Features that were added later follow, as zeros.
            tensor = torch.nn.functional.pad(tensor.view(-1, 13), (0, plan_width() - 13))
        assert_close(loaded, tensor.flatten(), atol=0, rtol=0)


def test_prepared_clips_open_whole_and_are_not_made_again(stored):
    cached = files_in(stored / "caches")
    clips = read_clips(stored / "data", "train")
    assert files_in(stored / "caches") == cached

    (rows,) = json.loads((stored / "cache" / "train" / "index.json").read_text())["shards"]
    for clip, row in zip(clips, rows, strict=True):
        for name in row.keys() - {"stance"}:
            assert np.array_equal(getattr(clip, name), row[name]), name
    for key, tensor in tensors_in(stored / "cache" / "train" / "0.safetensors").items():
        number, name = key.split("/")
        assert torch.equal(getattr(clips[int(number)].motion, name), tensor), key
    parts = [vars(part).values() for clip in clips for part in (clip.upright, clip.upright.shape)]
    parts += [map(torch.tensor, (clip.upright.scan.vertices, clip.upright.scan.faces)) for clip in clips]
    loaded = (value for values in parts for value in values if isinstance(value, torch.Tensor))
    assert_holds(dict(enumerate(loaded)), stored / "cache" / "train" / "objects.safetensors")


def test_the_evaluator_opens_whole_and_gives_the_embeddings_that_it_gave(stored, outputs):
    evaluator = Evaluator.load(evaluator_file(stored / "data"))
    assert_holds(evaluator.state_dict(), stored / "cache" / "evaluator.safetensors")
    motions = evaluator.motions([features(clip.motion) for clip in read_clips(stored / "data", "train")])
    assert_allclose(motions, outputs["evaluator/motions"], atol=1e-4)
    assert_allclose(evaluator.texts(torch.eye(2, 512)), outputs["evaluator/texts"], atol=1e-4)


def test_the_ablations_files_keep_their_names_unless_a_later_setting_differs():
    recipe = PRESETS["paper"]
    assert (_digest(_of_generator(recipe)), _digest(_settings(recipe))) == ("18f158da11", "aeaf8062d5")
    assert _of_generator(replace(recipe, warm_up=5)) != _of_generator(recipe)
