"""Train the generator, the relation model and the command reader. The output folder goes to `weights=`."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it runs from a checkout that is not installed.

import numpy as np
import torch
import tyro
from torch import Tensor

from rog_models.config import Habit
from rog_models.errors import InputError
from rog_models.files import written_whole
from rog_models.networks.conditions import Conditions
from rog_models.networks.frames import Frames
from rog_models.networks.generator import Generator
from rog_models.networks.relation import RelationModel
from rog_models.networks.weights import Weights
from rog_models.runtime import chosen_device
from rog_models.text.clip import ClipText
from training.augment.drawing import Augmentation
from training.augment.examples import Example
from training.data.clip import Clip
from training.data.intermimic import read_clips
from training.dataset import Dataset
from training.loop import Run
from training.losses import generator_losses, relation_losses
from training.presets import PRESETS, Recipe
from training.repertoire import by_action, habit_of
from training.words import train_reader


def train(
    data: Path,
    out: Path,
    preset: Literal["starter", "paper"] = "starter",
    steps: int | None = None,
    examples: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> None:
    """Train both networks on a data set's training split. Run it again to resume.

    Args:
        data: The folder of clips, objects and captions.
        out: Where the weights go, with the examples and checkpoints in `run/`.
        preset: `paper` has the paper's sizes and settings; `starter` is small, with our additions.
        steps: The generator's steps, in place of the preset's; the relation model's keep in proportion.
        examples: How many re-solved clips to make, in place of the preset's number.
        seed: For the examples and the training.
        device: `cpu` or `cuda`; by default the GPU if there is one.
    """
    recipe, where = _recipe(preset, steps, examples), chosen_device(device)
    clips = by_action(read_clips(data, "train"))
    _claim(out / "run", recipe, seed, clips)
    habits = {action: habit_of(clips[action]) for action in clips}
    print("Actions:", ", ".join(f"{action} ({habit.clips} clips)" for action, habit in habits.items()))
    clip_text = ClipText()
    captions = {action: [clip.caption for clip in clips[action]] for action in clips}
    texts = {action: clip_text.embed(captions[action]).mean(0) for action in clips}

    prepared = out / "run" / "examples.safetensors"
    if not prepared.exists():
        Dataset.of(_examples(clips, habits, texts, clip_text, recipe, seed), recipe.model.patch).save(prepared)
    dataset = Dataset.load(prepared, recipe.model.patch)
    generator, relation = (network.to(where) for network in _networks(dataset, recipe, seed))

    def batch(size: int, rng: np.random.Generator) -> tuple[Tensor, Conditions]:
        frames, conditions = dataset.batch(size, rng)
        return frames.to(where), conditions.to(where)

    Run("Generator", generator, recipe, out / "run" / "generator.safetensors", seed).train(
        lambda rng: generator_losses(generator, *batch(recipe.batch, rng), recipe), recipe.steps
    )
    Run("Relation model", relation, recipe, out / "run" / "relation.safetensors", seed).train(
        lambda rng: relation_losses(relation, generator, *batch(recipe.relation_batch, rng), recipe),
        recipe.relation_steps,
    )
    train_reader(captions, clip_text).save(out)
    Weights(recipe.model, habits, texts, generator, relation).save(out)
    print(f"The weights are in {out}.")


def _recipe(preset: str, steps: int | None, examples: int | None) -> Recipe:
    recipe = PRESETS[preset]
    if (steps is not None and steps < 1) or (examples is not None and examples < 0):
        raise InputError(f"steps must be at least 1 and examples at least 0; got {steps} and {examples}.")
    if steps:
        recipe = replace(recipe, steps=steps, relation_steps=max(steps * recipe.relation_steps // recipe.steps, 1))
    return recipe if examples is None else replace(recipe, examples=examples)


def _claim(folder: Path, recipe: Recipe, seed: int, clips: dict[str, list[Clip]]) -> None:
    """Refuse to resume a run that was made with other data or settings. Only its length may change."""
    names = sorted(clip.name for group in clips.values() for clip in group)
    settings = {"recipe": asdict(replace(recipe, steps=0, relation_steps=0)), "seed": seed, "clips": names}
    path = folder / "settings.json"
    if path.exists() and json.loads(path.read_bytes()) != settings:
        raise InputError(f"{folder} holds a run with other data or settings; choose another --out.")
    with written_whole(path) as draft:
        draft.write_text(json.dumps(settings, indent=2))


def _examples(
    clips: dict[str, list[Clip]],
    habits: dict[str, Habit],
    texts: dict[str, Tensor],
    clip_text: ClipText,
    recipe: Recipe,
    seed: int,
) -> list[Example]:
    if recipe.examples:
        return Augmentation(clips, habits, texts, recipe.model, seed).examples(recipe.examples)
    return [
        Example.of(clip.motion[:: recipe.model.stride], clip.shape, text, recipe.model, seed, None)
        for action, group in clips.items()
        for clip in group
        for text in [texts[action] if recipe.model.additions else clip_text.embed([clip.caption])[0]]
    ]


def _networks(dataset: Dataset, recipe: Recipe, seed: int) -> tuple[Generator, RelationModel]:
    """New networks, with their inputs scaled to the examples."""
    torch.manual_seed(seed)
    generator, relation = Generator(recipe.model), RelationModel(recipe.model)
    flat, conditions = dataset.stacked(dataset.examples[:: len(dataset.examples) // 500 + 1])
    least = Frames.unpack(torch.full_like(flat[0, 0], 0.12))._replace(pace=torch.full((3,), 0.02))
    values = generator.packed(Frames.unpack(flat), conditions.key_points)[conditions.present]
    generator.scaler.fit(values, least.pack(generator.frame_width))
    generator.conditions.fit(conditions)
    relation.conditions.fit(conditions)
    return generator, relation


if __name__ == "__main__":
    try:
        tyro.cli(train)
    except InputError as error:
        sys.exit(str(error))
