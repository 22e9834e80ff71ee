import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rog_models import InputError, Synthesizer
from rog_models.config import ModelConfig
from rog_models.diffusion.features import Features
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.paper import PaperSampler
from rog_models.diffusion.relation import scaled_field
from rog_models.diffusion.weights import Weights
from training import loop, step, trainer
from training.evaluate import evaluate
from training.loop import Run
from training.muon import Muon
from training.networks import PARTS, Networks
from training.presets import PRESETS
from training.process_group import ProcessGroup
from training.state import TrainState
from training.train import train

ALONE = ProcessGroup(torch.device("cpu"))


def fit(dataset, recipe, folder, watch=None):
    networks = Networks.new(dataset, recipe, 0)
    for part in PARTS:
        networks.train(part, Run(folder / f"{part}.safetensors", dataset, ALONE, 0), watch)
    return networks


@pytest.fixture
def same_reader(trained, monkeypatch):
    """Spares a test the training of another command reader."""
    reader = Synthesizer(trained.out)._reader
    monkeypatch.setattr(trainer, "train_reader", lambda *arguments, **options: reader)


def test_a_run_that_is_killed_again_and_again_ends_the_same(dataset, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 2)
    recipe = replace(tiny["starter"], ema=0.9, model=replace(tiny["starter"].model, dropout=0.1))
    whole, calls, learn = fit(dataset, recipe, tmp_path / "whole"), [], TrainState.apply_gradients

    def dying(self, step):
        calls.append(step)
        if len(calls) % 4 == 0:
            raise KeyboardInterrupt
        learn(self, step)

    monkeypatch.setattr(TrainState, "apply_gradients", dying)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            fit(dataset, recipe, tmp_path / "killed")
    monkeypatch.setattr(TrainState, "apply_gradients", learn)
    resumed = fit(dataset, recipe, tmp_path / "killed")
    assert calls[:8] == [0, 1, 2, 3, 2, 3, 4, 5]
    for part in PARTS:
        torch.testing.assert_close(
            getattr(resumed, part).state_dict(), getattr(whole, part).state_dict(), atol=0, rtol=0
        )


def test_the_moving_average_is_what_is_kept(dataset, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 1)
    recipe, seen = replace(tiny["starter"], steps=3, relation_steps=1, learning_rate=0.5), []
    fit(dataset, recipe, tmp_path / "plain", lambda step, network, _: seen.append(network.write.bias.detach().clone()))
    averaged = fit(dataset, replace(recipe, ema=0.5), tmp_path / "averaged").generator.write.bias
    torch.testing.assert_close(averaged, seen[0] / 4 + seen[1] / 4 + seen[2] / 2)
    assert not torch.allclose(averaged, seen[2])


@pytest.mark.parametrize("mixed", [False, True])
def test_training_lowers_the_loss(dataset, tiny, tmp_path, mixed):
    recipe = replace(tiny["starter"], steps=40, relation_steps=1, learning_rate=0.03, mixed_precision=mixed)

    def loss(networks):
        torch.manual_seed(0)
        return sum(networks.losses(networks.generator, dataset.batch(16, np.random.default_rng(0))).values())

    assert loss(fit(dataset, recipe, tmp_path)) < 0.5 * loss(Networks.new(dataset, recipe, 0))


def test_a_run_that_diverges_stops_and_saves_nothing(dataset, tiny, tmp_path):
    networks = Networks.new(dataset, tiny["starter"], 0)
    networks.generator.scaler.spread.zero_()
    with pytest.raises(InputError, match="no longer finite"):
        networks.train("generator", Run(tmp_path / "generator.safetensors", dataset, ALONE, 0))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("part", PARTS)
def test_the_papers_compiled_step_is_one_graph_that_learns_as_the_eager_one(dataset, tiny, part, monkeypatch):
    """Traced, but without the minutes that generating code takes."""
    monkeypatch.setattr(torch, "compile", lambda f, mode, real=torch.compile: real(f, backend="eager", fullgraph=True))
    monkeypatch.setattr(step, "COMPILED_TOKENS", 1)
    recipe, dataset = replace(tiny["paper"], mixed_precision=True), replace(dataset, config=tiny["paper"].model)
    learned = []
    for compiled in False, True:
        networks = Networks.new(dataset, recipe, 0)
        step.TrainStep(getattr(networks, part), networks.losses, recipe, dataset, ALONE, compiled).step(0, 0)
        learned.append(getattr(networks, part).state_dict())
    torch.testing.assert_close(*learned)


@pytest.mark.parametrize("kind", ["noise", "estimates", "drift"])
def test_a_relation_model_is_given_a_spoilt_field_and_scored_against_the_true_one(dataset, tiny, kind):
    networks = Networks.new(dataset, replace(tiny["starter"], relation_input=kind), 0)
    frames, conditions = batch = dataset.batch(4, np.random.default_rng(0))
    assert networks.losses(networks.relation, batch)["idf"] > 1e-4  # A new one gives back what it is given.
    truth = scaled_field(Features.unpack(frames).distance_field(conditions.offsets, conditions.key_points))
    networks.relation.forward = lambda *inputs: truth
    assert networks.losses(networks.relation, batch)["idf"] < 1e-8


def test_the_output_is_a_weights_folder_with_curves_and_pictures(trained):
    assert Synthesizer(trained.out).actions == ("lift", "push")
    for part, loss in ("generator", "rec"), ("relation", "idf"):
        events = EventAccumulator(str(trained.out / "run" / "tensorboard" / part)).Reload()
        assert events.Scalars(f"training/{loss}")[0].value > 0 and events.Scalars(f"validation/{loss}")[0].value > 0
        assert events.Images("samples")[0].width > 500


def test_watching_a_run_does_not_change_it(trained, tmp_path):
    dataset = trainer.Dataset.load(trained.out / "run" / "examples", trained.recipe.model)
    fit(dataset, trained.recipe, tmp_path)
    for name in (f"{part}.safetensors" for part in PARTS):
        torch.testing.assert_close(load_file(tmp_path / name), load_file(trained.out / "run" / name), atol=0, rtol=0)


def test_a_folder_is_not_resumed_with_other_settings(trained):
    with pytest.raises(InputError, match="differs in its recipe and seed"):
        replace(trained, seed=1, recipe=replace(trained.recipe, batch=2)).run("cpu")


def test_fine_tuning_starts_from_the_given_weights(trained, tmp_path, same_reader):
    train(trained.data, tmp_path, steps=1, examples=0, batch=2, start_from=trained.out, seed=1, device="cpu")
    before, after = (Weights.load(folder).generator for folder in (trained.out, tmp_path))
    assert 0 < (after.write.bias - before.write.bias).abs().max() < 1e-3
    assert torch.equal(after.scaler.mean, before.scaler.mean)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps is 0"),
        ({"ema": 1.0}, "ema and learning_rate"),
        ({"preset": "paper", "examples": 5}, "use starter"),
        ({"seed": -1}, "seed is -1"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, tmp_path, **options)


def test_the_papers_preset_is_the_papers_recipe():
    recipe = PRESETS["paper"]
    assert recipe.model == ModelConfig() and recipe.optimizer == "adamw" and not recipe.warm_up
    assert (recipe.steps, recipe.batch, recipe.relation_batch, recipe.learning_rate) == (300_000, 64, 8, 1e-4)
    assert not any([recipe.examples, recipe.ema, recipe.mixed_precision, recipe.relation_input != "noise"])
    with torch.device("meta"):
        assert sum(weights.numel() for weights in Generator(recipe.model).parameters()) == 17_980_704


def test_the_papers_preset_goes_from_clips_to_the_table(own_data, tiny, tmp_path, same_reader, capsys, monkeypatch):
    trainer.Trainer(own_data, tmp_path, tiny["paper"].lasting(2), hold_out=True).run("cpu")
    events = EventAccumulator(str(tmp_path / "run" / "tensorboard" / "generator")).Reload()
    assert {tag.split("/")[1] for tag in events.Tags()["scalars"]} == {"rec", "idf"}
    monkeypatch.setattr(PaperSampler, "diffusion_steps", (999, 500, 100, 1, 0))
    evaluate(tmp_path, own_data, only="paper", seeds=1, json_file=tmp_path / "figures.json")
    report = json.loads((tmp_path / "figures.json").read_text())
    assert (report["method"]["sampler"], report["method"]["solve"]) == ("paper", False)
    real, generated = report["paper"]["real"], report["paper"]["generated"]
    assert (
        real["obeys"] == {"mean": 1, "margin": 0, "count": 2}
        and real["surface_contact"]["mean"] > 0.3
        and generated["FS"]["count"] == 2
    )
    assert "FID" not in generated and "FID needs 300" in capsys.readouterr().out


def test_two_processes_under_torchrun_train_as_one(own_data, clips, tiny, tmp_path):
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(*listener.getsockname(), None, True, master_listen_fd=listener.detach())
    meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{store.port}", "--rdzv-conf=is_host=0"]
    script = [Path(__file__).with_name("two_processes.py"), str(port), own_data, tmp_path]
    subprocess.run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--local-addr=127.0.0.1",
            *meeting,
            *script,
            msgspec.json.encode(tiny["starter"]),
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
        check=True,
    )
    first, second = (load_file(tmp_path / f"rank{rank}.safetensors") for rank in (0, 1))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert Weights.load(tmp_path).relation.write.weight.any()
    together, alone = (load_file(tmp_path / f"{name}.checkpoint") for name in ("together", "alone0"))
    gradients = [name for name in alone if name.endswith("exp_avg")]
    assert gradients
    for name in gradients:
        torch.testing.assert_close(together[name], alone[name], atol=0, rtol=1e-4)


def test_a_batch_must_divide_among_the_processes():
    with pytest.raises(InputError, match="batch of 8 cannot be shared equally among 3"):
        replace(ALONE, size=3).check(24, 8)


def test_muon_in_float32_takes_torchs_steps(monkeypatch):
    moves = []
    for is_native in True, False:
        monkeypatch.setattr("training.muon.has_bfloat16", lambda device, answer=is_native: answer)
        torch.manual_seed(0)
        matrices = [torch.nn.Parameter(torch.zeros(shape)) for shape in ((24, 8), (8, 24))]
        optimizer = Muon(list(zip("ab", matrices, strict=True)))
        for _ in range(3):
            for matrix in matrices:
                matrix.grad = torch.randn_like(matrix)
            optimizer.step()
        moves.append(torch.cat([matrix.detach().flatten() for matrix in matrices]))
    assert (moves[0] - moves[1]).norm() < 0.05 * moves[0].norm()
