"""Drawing a chunk of re-solved examples. The result depends on its numbers alone, not on other chunks."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from tqdm import tqdm

from rog_models.config import ModelConfig
from training.action_set import ActionSet
from training.augment.examples import Augmenter, Example
from training.augment.objects import random_shape
from training.augment.posture import Postures
from training.data.clip import Clip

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

    @classmethod
    def of(cls, numbers: range, action_set: ActionSet, config: ModelConfig, seed: int) -> "Chunk":
        rng = np.random.default_rng([seed, numbers.start, 1])
        clips = {action: _some(group, rng) for action, group in action_set.clips.items()}
        return cls(numbers, replace(action_set, clips=clips), config, seed)

    @torch.no_grad()
    def examples(self) -> list[Example]:
        """Once an action has defeated the solver, its clips are taken as they are, or mirrored."""
        rng, known = np.random.default_rng([self.seed, self.numbers.start]), self.action_set.actions
        augmenter = self._augmenter(rng)
        shares = np.array([min(each.clips, ENOUGH_CLIPS) ** 2 for each in known.values()])
        actions = rng.choice(list(known), len(self.numbers), p=shares / shares.sum()).tolist()
        examples, tries = [], dict.fromkeys(known, TRIES)
        for number, action in zip(self.numbers, actions, strict=True):
            text, clips = self.action_set.texts[action], self.action_set.clips[action]
            if drawn := next(filter(None, (augmenter.draw(action, rng) for _ in range(tries[action]))), None):
                motion, shape, plan = drawn
                examples.append(Example.of(motion, shape, text, self.config, number, plan))
                continue
            if tries[action]:
                tqdm.write(f"The clips of {action!r} could not be re-solved in {TRIES} tries; taking them as they are.")
            clip, tries[action] = clips[rng.integers(len(clips))], 0
            examples.append(Example.as_captured(clip, text, self.config, number, mirrored=rng.random() < 0.5))
        return examples

    def _augmenter(self, rng: np.random.Generator) -> Augmenter:
        clips = self.action_set.every_clip
        scans = [clip.mesh for clip in {clip.object_name: clip for clip in clips}.values()]
        shapes = [random_shape(scans, rng) for _ in self.numbers[::EXAMPLES_A_SHAPE]]
        return Augmenter(self.action_set.clips, self.action_set.actions, shapes, Postures.of(clips), self.config.stride)


def _some(clips: list[Clip], rng: np.random.Generator) -> list[Clip]:
    return [clips[index] for index in sorted(rng.permutation(len(clips))[:CLIPS_A_CHUNK])]
