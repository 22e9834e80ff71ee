"""Drawing a chunk of re-solved examples. The result depends on its numbers alone, not on other chunks."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from tqdm import tqdm

from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import walking_text
from training.action_set import ActionSet
from training.augment.examples import Augmenter, Drawn, captured_example, example_of, window_of
from training.augment.objects import random_shape
from training.augment.posture import postures_of
from training.augment.tuning import AUGMENT
from training.data.clip import Clip
from training.dataset import Example
from training.walks.walk_set import WalkSet

EXAMPLES_A_SHAPE = 10
TRIES = 200
ENOUGH_CLIPS = 6  # An action with fewer gets fewer examples.
CLIPS_A_CHUNK = 64  # Of each action, at most, so that a worker never holds a large data set.


@dataclass(frozen=True)
class Chunk:
    """Examples that share a pool of clips and of shapes."""

    numbers: range
    action_set: ActionSet
    config: ModelConfig
    seed: int
    walks: WalkSet | None  # For weights that walk.

    @classmethod
    def of(
        cls, numbers: range, action_set: ActionSet, config: ModelConfig, seed: int, walks: WalkSet | None
    ) -> "Chunk":
        rng = np.random.default_rng([seed, numbers.start, 1])
        clips = {action: _some(group, rng) for action, group in action_set.clips.items()}
        return cls(numbers, replace(action_set, clips=clips), config, seed, walks)

    @torch.no_grad()
    def examples(self) -> list[Example]:
        """Once an action has defeated the solver, its clips are taken as they are, or mirrored."""
        rng, known = np.random.default_rng([self.seed, self.numbers.start]), self.action_set.actions
        augmenter = self._augmenter(rng)
        shares = np.array([min(each.clips, ENOUGH_CLIPS) ** 2 for each in known.values()])
        actions = rng.choice(list(known), len(self.numbers), p=shares / shares.sum()).tolist()
        examples, tries = [], dict.fromkeys(product(known, (False, True)), TRIES)
        kinds = AUGMENT.walk_share, AUGMENT.walk_share + AUGMENT.planned_share
        for number, action in zip(self.numbers, actions, strict=True):
            text, clips, config = self.action_set.texts[action], self.action_set.clips[action], self.config
            is_walk, planned = (self.walks is not None and kind < share for kind in [rng.random()] for share in kinds)
            if is_walk:
                is_bound = rng.random() < AUGMENT.bound_share
                text = text if is_bound else walking_text(self.action_set.texts)
                drawn: Drawn | None = augmenter.walk(action if is_bound else None, config.window * config.stride, rng)
            else:
                draws = (augmenter.draw(action, planned, rng) for _ in range(tries[action, planned]))
                drawn = next(filter(None, draws), None)
            if drawn:
                example = example_of(drawn[0], drawn[1], text, config, number, drawn[2])
                examples.append(window_of(example, config.window, rng) if planned else example)
                continue
            if tries[action, planned]:
                tqdm.write(f"The clips of {action!r} could not be re-solved in {TRIES} tries; taking them as they are.")
            clip, tries[action, planned] = clips[rng.integers(len(clips))], 0
            examples.append(captured_example(clip, text, config, number, mirrored=rng.random() < 0.5))
        return examples

    def _augmenter(self, rng: np.random.Generator) -> Augmenter:
        clips = self.action_set.every_clip
        scans = [clip.mesh for clip in {clip.object_name: clip for clip in clips}.values()]
        shapes = [random_shape(scans, rng) for _ in self.numbers[::EXAMPLES_A_SHAPE]]
        return Augmenter(
            self.action_set.clips, self.action_set.actions, shapes, postures_of(clips), self.config.stride, self.walks
        )


def _some(clips: list[Clip], rng: np.random.Generator) -> list[Clip]:
    return [clips[index] for index in sorted(rng.permutation(len(clips))[:CLIPS_A_CHUNK])]
