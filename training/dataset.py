"""The examples that a recipe trains on, kept in one file so that a run can resume, and drawn in batches."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from rog_models.errors import InputError
from rog_models.files import written_whole
from rog_models.networks.conditions import Conditions, padded
from training.augment.examples import Example

FORMAT_VERSION = 1
OWN_GUIDE_SHARE = 0.15  # Of the unplanned examples, which then show how captured steps follow a plan.


@dataclass(frozen=True)
class Dataset:
    """Sorted by length, so that a batch needs little padding."""

    examples: list[Example]
    patch: int

    @classmethod
    def of(cls, examples: list[Example], patch: int) -> "Dataset":
        return cls(sorted(examples, key=lambda example: len(example.frames)), patch)

    def batch(self, size: int, rng: np.random.Generator) -> tuple[Tensor, Conditions]:
        """(B, T, 297) frames and their conditions."""
        count = len(self.examples)
        places = rng.integers(count) + rng.uniform(-0.5, 0.5, size) * max(count / 10, min(count, 4 * size))
        places = np.minimum(np.abs(places), 2 * count - 1 - places).astype(int)  # Reflected at the ends.
        drawn = [self.examples[place] for place in places]
        frames, conditions = self.stacked(drawn)
        guided = [example.planned or rng.random() < OWN_GUIDE_SHARE for example in drawn]
        return frames, conditions._replace(guide=conditions.guide * torch.tensor(guided)[:, None, None])

    def stacked(self, examples: list[Example]) -> tuple[Tensor, Conditions]:
        length = self.patch * math.ceil(max(len(example.frames) for example in examples) / self.patch)
        frames = torch.cat([padded(example.frames[None].float(), length) for example in examples])
        return frames, Conditions.joined([example.conditions for example in examples], length)

    def save(self, path: Path) -> None:
        columns = zip(
            *(example.conditions._replace(guide=example.conditions.guide[0]) for example in self.examples), strict=True
        )
        stored = {name: torch.cat(column) for name, column in zip(Conditions._fields, columns, strict=True)}
        stored["frames"] = torch.cat([example.frames for example in self.examples])
        stored["planned"] = torch.tensor([example.planned for example in self.examples])
        with written_whole(path) as draft:
            save_file(stored | {"format_version": torch.tensor(FORMAT_VERSION)}, draft)

    @classmethod
    def load(cls, path: Path, patch: int) -> "Dataset":
        stored = load_file(path)
        if (version := int(stored["format_version"])) != FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}; this rog_ros reads {FORMAT_VERSION}.")
        lengths = stored["length"].tolist()
        guides = [guide[None] for guide in stored["guide"].split(lengths)]
        columns = [guides if name == "guide" else stored[name].split(1) for name in Conditions._fields]
        rows = zip(stored["frames"].split(lengths), stored["planned"].tolist(), *columns, strict=True)
        return cls([Example(frames, Conditions(*parts), planned) for frames, planned, *parts in rows], patch)
