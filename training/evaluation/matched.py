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
from rog_models.diffusion.paper import PaperSampler
from rog_models.diffusion.weights import Weights
from rog_models.geometry.keypoints import key_points
from rog_models.geometry.mesh import ObjectMesh
from rog_models.language.clip import ClipText
from rog_models.pipeline import Pipeline
from rog_models.prepared import PreparedObject
from rog_models.progress import Progress
from rog_models.request import Request
from rog_models.steps import Step
from rog_models.synthesizer import SAMPLERS
from training.augment.examples import LONGEST
from training.data.clip import Clip
from training.data.upright import UprightScan


class _ShortSampler(PaperSampler):
    """The paper's guidance at a fraction of its cost: a few DDIM steps, and then the last ten."""

    diffusion_steps = 994, 975, 925, 800, 500, 150, 50, *range(9, -1, -1)  # type: ignore[assignment]
    fresh_noise = False


@dataclass(frozen=True)
class Method:
    sampler: Literal["fast", "paper", "short"]
    solve: bool = False
    guidance: Guidance = field(default_factory=Guidance)


class MatchedGenerator:
    """Generates motion under the same conditions as a captured clip."""

    def __init__(self, weights: Weights, method: Method, device: torch.device) -> None:
        sampler = (SAMPLERS | {"short": _ShortSampler})[method.sampler]
        self._weights = weights = deepcopy(weights)  # The fast sampler rounds the networks that it is given.
        self._pipeline = Pipeline(sampler(weights, device, method.guidance, False), ClipText(), method.solve)

    def like(self, clip: Clip, count: int) -> list[Interaction | None]:
        """For the seeds from 0, with None for a refusal. A clip and a seed give every method the same noise."""
        rngs = {seed: np.random.default_rng([zlib.crc32(clip.name.encode()), seed]) for seed in range(count)}
        batches = [{seed: rngs[seed]} for seed in rngs] if self._pipeline.solve else [rngs]  # A refusal ends a batch.
        made: list[Interaction | None] = []
        for batch in batches:
            try:
                made += self._pipeline.run(self._request(clip), batch, Progress())
            except QualityError:
                made += [None] * len(batch)
        return made

    def _request(self, clip: Clip) -> Request:
        """Networks that know actions take their usual lengths; the paper's take any length, and any caption."""
        known, frames = self._weights.actions, min(len(clip.motion), LONGEST)
        action = known.get(clip.action) or next(iter(known.values()))
        if self._weights.config.text == "action":
            frames = int(np.clip(frames, *action.frames))
        else:
            action = replace(action, skill_name="other", frames=(frames, frames))
        steps, prepared = (Step(clip.action, frames=frames),), prepared_object(clip.upright)
        return Request(clip.caption, steps, {clip.action: action}, prepared, clip.motion.offsets, torch.zeros(3))


def can_match(weights: Weights, clip: Clip) -> bool:
    return weights.config.text == "command" or clip.action in weights.actions


def as_interaction(clip: Clip) -> Interaction:
    """The captured motion itself."""
    prepared = prepared_object(clip.upright)
    motion = clip.motion.object_turned(-clip.yaw)
    return prepared.interaction(motion, key_points(prepared.shape, 0), command=clip.caption, seed=0)


@lru_cache(32)
def prepared_object(upright: UprightScan) -> PreparedObject:
    mesh = upright.mesh
    return PreparedObject.of(ObjectMesh(mesh.vertices.astype(np.float32), mesh.faces.astype(np.int32)))
