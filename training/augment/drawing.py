"""Drawing many re-solved examples, on every core. The result does not depend on how many there are."""

from dataclasses import dataclass

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor
from tqdm import tqdm

from rog_models.config import Habit, ModelConfig
from rog_models.errors import InputError
from training.augment.examples import Example, Resolver
from training.augment.objects import random_shape
from training.augment.posture import Postures
from training.data.clip import Clip

CHUNK = 500  # Examples that share a pool of shapes.
EXAMPLES_A_SHAPE = 10
TRIES = 200
ENOUGH_CLIPS = 6  # An action with fewer gets fewer examples.


@dataclass(frozen=True)
class Augmentation:
    clips: dict[str, list[Clip]]
    habits: dict[str, Habit]
    texts: dict[str, Tensor]
    config: ModelConfig
    seed: int

    def examples(self, count: int) -> list[Example]:
        postures = Postures.of([clip for clips in self.clips.values() for clip in clips])
        chunks = [range(count)[start : start + CHUNK] for start in range(0, count, CHUNK)]
        workers = Parallel(n_jobs=-1 if len(chunks) > 1 else 1, return_as="generator", max_nbytes=None)
        examples: list[Example] = []
        with tqdm(total=count, desc="Re-solving clips", unit="clip", smoothing=0) as bar:
            for made in workers(delayed(self._chunk)(chunk, postures) for chunk in chunks):
                examples += made
                bar.update(len(made))
        return examples

    @torch.no_grad()
    def _chunk(self, numbers: range, postures: Postures) -> list[Example]:
        rng = np.random.default_rng([self.seed, numbers.start])
        scans = list({clip.object_name: clip.mesh for clips in self.clips.values() for clip in clips}.values())
        shapes = [random_shape(scans, rng) for _ in numbers[::EXAMPLES_A_SHAPE]]
        resolver = Resolver(self.clips, self.habits, shapes, postures, self.config.stride)
        shares = np.array([min(habit.clips, ENOUGH_CLIPS) ** 2 for habit in self.habits.values()])
        actions = rng.choice(list(self.habits), len(numbers), p=shares / shares.sum())
        return [self._example(resolver, action, rng, number) for number, action in zip(numbers, actions, strict=True)]

    def _example(self, resolver: Resolver, action: str, rng: np.random.Generator, seed: int) -> Example:
        for _ in range(TRIES):
            if drawn := resolver.draw(action, rng):
                motion, shape, plan = drawn
                return Example.of(motion, shape, self.texts[action], self.config, seed, plan)
        raise InputError(f"The clips of {action!r} could not be re-solved cleanly in {TRIES} tries.")
