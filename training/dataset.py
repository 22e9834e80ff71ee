"""The examples that a recipe trains on, mapped from their files and drawn in batches."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import Conditions, plan_width
from rog_models.diffusion.features import FULL_WIDTH
from training.storage import load_tensors, save_tensors

FORMAT_VERSION = 2
OWN_PLAN_SHARE = 0.15  # Of the unplanned examples, which are how weights that do not walk learn to follow a plan.

Batch = tuple[Tensor, Conditions]  # (B, T, 297) frames and their conditions.


@dataclass(frozen=True)
class Example:
    frames: Tensor  # (T, 297) key frames
    conditions: Conditions  # A batch of one.
    planned: bool  # Whether it makes sense only with its plan.


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]  # Sorted by length.
    config: ModelConfig

    @classmethod
    def load(cls, folder: Path, config: ModelConfig) -> "Dataset":
        examples = [example for path in sorted(folder.glob("[0-9]*.safetensors")) for example in load_examples(path)]
        return cls(sorted(examples, key=lambda example: len(example.frames)), config)

    def batch(self, size: int, rng: np.random.Generator, tokens: int = 1, by_length: bool = False) -> Batch:
        """Padded to a multiple of `tokens`. With `by_length`, of examples of about one length."""
        count = len(self.examples)
        if by_length:
            near = rng.integers(count) + rng.uniform(-0.5, 0.5, size) * max(count / 10, min(count, 4 * size))
            places = np.minimum(np.abs(near), 2 * count - 1 - near).astype(int)  # Reflected at the ends.
        else:
            places = rng.integers(count, size=size)
        drawn = [self.examples[place] for place in places]
        frames, conditions = stacked(drawn, tokens * self.config.patch)
        told = [example.planned or rng.random() < OWN_PLAN_SHARE * (not self.config.window) for example in drawn]
        return frames, conditions._replace(plan=conditions.plan * torch.tensor(told)[:, None, None])


def stacked(examples: list[Example], patch: int) -> Batch:
    length = patch * math.ceil(max(len(example.frames) for example in examples) / patch)
    frames = torch.zeros(len(examples), length, FULL_WIDTH)
    for row, example in zip(frames, examples, strict=True):
        row[: len(example.frames)] = example.frames
    return frames, Conditions.joined([example.conditions for example in examples], length)


def save_examples(path: Path, examples: list[Example]) -> None:
    rows = (example.conditions._replace(plan=example.conditions.plan[0]) for example in examples)
    stored = {name: torch.cat(column) for name, column in zip(Conditions._fields, zip(*rows, strict=True), strict=True)}
    stored["frames"] = torch.cat([example.frames for example in examples])
    stored["planned"] = torch.tensor([example.planned for example in examples])
    save_tensors(path, stored, FORMAT_VERSION)


def load_examples(path: Path) -> list[Example]:
    stored = load_tensors(path, FORMAT_VERSION)
    if "guide" in stored:  # Version 1's names.
        stored |= {"plan": stored["guide"], "text_mask": stored["heeds_text"]}
    if lacking := plan_width() - stored["plan"].shape[1]:  # Features that are newer than the file are not told.
        stored["plan"] = pad(stored["plan"], (0, lacking))
    lengths = stored["length"].tolist()
    plans = [plan[None] for plan in stored["plan"].split(lengths)]
    columns = [plans if name == "plan" else stored[name].split(1) for name in Conditions._fields]
    rows = zip(stored["frames"].split(lengths), stored["planned"].tolist(), *columns, strict=True)
    return [Example(frames, Conditions(*parts), planned) for frames, planned, *parts in rows]
