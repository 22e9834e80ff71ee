"""Generating as the paper does for its tables: with a captured clip's object, caption, body and length."""

import zlib
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import numpy as np
import torch

from rog_models import Interaction, QualityError
from rog_models.config import Guidance
from rog_models.geometry.keypoints import key_points
from rog_models.geometry.mesh import ObjectMesh
from rog_models.networks.weights import Weights
from rog_models.performer import Job, Performer
from rog_models.planning.staging import Leg
from rog_models.prepared import PreparedObject
from rog_models.sampling.paper import PaperSampler
from rog_models.synthesizer import SAMPLERS
from training.augment.examples import LONGEST
from training.data.clip import Clip
from training.data.stance import Stance
from training.repertoire import texts_of


class _ShortSampler(PaperSampler):
    """The paper's guidance at a fraction of its cost: a few DDIM steps, and then the last ten."""

    steps, fresh_noise = (994, 975, 925, 800, 500, 150, 50, *range(9, -1, -1)), False  # type: ignore[assignment]


@dataclass(frozen=True)
class Method:
    sampler: Literal["fast", "paper", "short"]
    solve: bool = False
    guidance: Guidance = field(default_factory=Guidance)


class Imitator:
    def __init__(self, weights: Weights, method: Method, device: torch.device) -> None:
        sampler = (SAMPLERS | {"short": _ShortSampler})[method.sampler]
        self._weights = weights = deepcopy(weights)  # The fast sampler rounds the networks that it is given.
        self._performer = Performer(weights, sampler(weights, device, method.guidance, False), method.solve)

    @torch.no_grad()
    def like(self, clip: Clip, count: int) -> list[Interaction | None]:
        """For the seeds from 0, with None for a refusal. A clip and a seed give every method the same noise."""
        text = texts_of([clip], self._weights.action_texts, self._weights.config)[0]
        rngs = [np.random.default_rng([zlib.crc32(clip.name.encode()), seed]) for seed in range(count)]
        jobs = [Job(self._leg(clip), text, clip.motion.offsets, rng) for rng in rngs]
        batches = [[job] for job in jobs] if self._performer.solve else [jobs]  # One refusal ends a whole batch.
        return [made for number, batch in enumerate(batches) for made in self._perform(clip, batch, number)]

    def _leg(self, clip: Clip) -> Leg:
        """Our networks take lengths that are usual for the action; the paper's take any, and any caption."""
        habits, frames = self._weights.habits, min(len(clip.motion), LONGEST)
        habit = habits.get(clip.action) or next(iter(habits.values()))
        if self._weights.config.additions:
            frames = int(np.clip(frames, *habit.frames))
        else:
            habit = replace(habit, effect="other", frames=(frames, frames))
        return Leg(clip.action, habit, torch.zeros(3), None, None, None, None, frames)

    def _perform(self, clip: Clip, jobs: list[Job], first_seed: int) -> list[Interaction | None]:
        prepared = prepared_object(clip.stance)
        try:
            performances = self._performer.perform(jobs, prepared.shape, lambda stage, fraction: None)
        except QualityError:
            return [None] * len(jobs)
        return [
            prepared.interaction(made.motion, made.key_points, command=clip.caption, seed=seed)
            for seed, made in enumerate(performances, first_seed)
        ]


def can_imitate(weights: Weights, clip: Clip) -> bool:
    return not weights.config.additions or clip.action in weights.habits


def as_interaction(clip: Clip) -> Interaction:
    """The captured motion itself."""
    prepared = prepared_object(clip.stance)
    motion = clip.motion.object_turned(-clip.yaw)
    return prepared.interaction(motion, key_points(prepared.shape, 0), command=clip.caption, seed=0)


@lru_cache(32)
def prepared_object(stance: Stance) -> PreparedObject:
    mesh = stance.mesh
    return PreparedObject.of(ObjectMesh(mesh.vertices.astype(np.float32), mesh.faces.astype(np.int32)))
