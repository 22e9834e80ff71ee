"""What a GPU needs. Without one, the meta device stands in for it: it has no values, so reading one is an error."""

import contextlib
import gc
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rog_models import Synthesizer, runtime
from rog_models.config import Guidance
from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.fast import FastSampler
from rog_models.diffusion.features import FULL_WIDTH
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.relation import RelationModel
from rog_models.diffusion.weights import Weights
from rog_models.language.clip import ClipText
from rog_models.language.tower import SHAPES, WIDTH, Tower
from training.networks import PARTS, Networks
from training.presets import PRESETS

META = torch.device("meta")
DEVICE = os.environ.get("ROG_TEST_DEVICE", "cuda")  # `cpu` tries the tests themselves out.
on_a_gpu = pytest.mark.skipif(DEVICE != "cpu" and not torch.cuda.is_available(), reason="no GPU")


class OffTheHost(TorchDispatchMode):
    """A CUDA graph can hold no operation on a CPU tensor, not even a copy."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        assert not any(getattr(part, "is_cpu", False) for part in tree_leaves((args, kwargs, result))), operation
        return result


def networks_of(preset):
    recipe = replace(PRESETS[preset], model=replace(PRESETS[preset].model, layers=1, relation_blocks=1))
    with META:
        return Networks(Generator(recipe.model), RelationModel(recipe.model), recipe)


@pytest.mark.parametrize("preset", PRESETS)
def test_sampling_and_the_relation_model_can_be_graphs(preset, monkeypatch):
    monkeypatch.setattr(runtime, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(runtime, "autocast", contextlib.nullcontext)
    made = networks_of(preset)
    weights = Weights(made.recipe.model, {}, {}, made.generator.eval(), made.relation.eval())
    sampler, conditions = FastSampler(weights, META, Guidance(), False), Conditions.blank(4, 32).to(META)
    noise, points = (torch.empty(4, 32, width, device=META) for width in (made.generator.frame_width, 144))
    with OffTheHost():
        assert sampler._all_steps(noise, *conditions).shape == (4, 32, FULL_WIDTH)
        assert sampler.final_guide._graphed(points, *conditions).shape == (4, 32, 24, 24)


def test_the_text_tower_can_be_a_graph():
    tower = Tower({name: torch.empty(shape, device=META) for name, shape in SHAPES.items()}, META)
    states, ends = torch.empty(2, 5, WIDTH, device=META), torch.empty(2, dtype=torch.int64, device=META)
    with OffTheHost():
        assert tower._graphed(states, ends).shape == (2, WIDTH)


@pytest.mark.parametrize("part", PARTS)
def test_the_papers_losses_and_their_gradients_can_be_graphs(part):
    networks = networks_of("paper")
    network, batch = (
        getattr(networks, part),
        (torch.empty(2, 8, FULL_WIDTH, device=META), Conditions.blank(2, 8).to(META)),
    )
    networks.losses(network, batch)  # Copies the constants.
    with OffTheHost():
        torch.stack(list(networks.losses(network, batch).values())).sum().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


@on_a_gpu
def test_graphs_give_what_eager_calls_do():
    sampler = FastSampler(Weights.load(), runtime.chosen_device(DEVICE), Guidance(), False)
    clips = [Conditions.blank(1, length) for length in (50, 90, 50) for _ in range(4)]
    eager = [sampler.features(clips[start : start + 4], range(start, start + 4), float) for start in (0, 4, 8)]
    sampler.warm_up()
    assert sampler._all_steps._captures or DEVICE == "cpu"
    replayed = [sampler.features(clips[start : start + 4], range(start, start + 4), float) for start in (0, 4, 8)]
    assert_close(replayed, eager, atol=0.02, rtol=0)


@on_a_gpu
def test_the_text_towers_graph_gives_what_the_cpu_does():
    (clip := ClipText(runtime.chosen_device(DEVICE))).warm_up()
    for texts in ["push", "the armchair"], ["lift it " * 30]:
        assert_close(clip.embed(texts), ClipText().embed(texts), atol=1e-3, rtol=0)


@on_a_gpu
def test_graphs_outlive_those_of_another_synthesizer(chair):
    first, second = Synthesizer(device=DEVICE), Synthesizer(device=DEVICE)
    for rog in first, second:
        rog.warm_up(chair)
    before = second.variations(chair, "lift the chair", 6, seed=0)
    del first
    gc.collect()
    torch.cuda.empty_cache()
    assert np.array_equal(second.generate(chair, "lift the stool", seed=5).joint_positions, before[5].joint_positions)
