"""Training the evaluator to match captions and motions, and checking that it has learned to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from tqdm import trange

from rog_models.errors import InputError
from rog_models.language.clip import ClipText
from training.data.clip import Clip
from training.evaluation.distribution import POOL
from training.evaluation.evaluator import Evaluator, features

WIDTH = 1024
EPOCHS = 100
MARGIN = 10.0  # Between a motion and a caption that is not its own.
BATCH = 32


def fitted_evaluator(
    clips: Sequence[Clip], device: torch.device, width: int = WIDTH, epochs: int = EPOCHS
) -> Evaluator:
    """Trained on the clips that are not for validation."""
    clips = [clip for clip in clips if not clip.for_validation]
    captions, numbers = np.unique([clip.caption for clip in clips], return_inverse=True)
    if len(captions) < 2 or width < 2 or epochs < 1:
        raise InputError(
            f"The evaluator needs 2 captions, width 2 and 1 epoch; got {len(captions)}, {width}, {epochs}."
        )
    texts, motions = ClipText().embed(captions.tolist()), [features(clip.motion) for clip in clips]
    torch.manual_seed(0)
    evaluator = Evaluator(width)
    evaluator.scaler.fit(torch.cat([motion[::8] for motion in motions]), 0.05)
    evaluator.text_scaler.fit(texts, texts.std(0).mean())
    optimizer = torch.optim.Adam(evaluator.to(device).parameters(), 0.1 / width)
    for _ in trange(epochs * math.ceil(len(clips) / BATCH), desc="Training the evaluator", mininterval=2):
        rows = torch.randperm(len(clips))[:BATCH]
        own = torch.from_numpy(numbers)[rows]
        distances = torch.cdist(evaluator.motions([motions[row] for row in rows]), evaluator.texts(texts[own]))
        optimizer.zero_grad()
        _contrastive(distances, (own[:, None] == own).to(device)).backward()
        torch.nn.utils.clip_grad_norm_(evaluator.parameters(), 0.5, error_if_nonfinite=True)
        optimizer.step()
    return evaluator.eval().requires_grad_(False)


def _contrastive(distances: Tensor, matching: Tensor) -> Tensor:
    too_near = (MARGIN - distances[~matching]).clamp_min(0).square()
    return distances[matching].square().mean() + too_near.sum() / max(len(too_near), 1)


@dataclass(frozen=True)
class SelfCheck:
    """How often a real clip that the evaluator has not seen is nearest to its own caption, of `captions`."""

    clips: int
    captions: int
    right: int

    @classmethod
    def of(cls, evaluator: Evaluator, clips: Sequence[Clip]) -> "SelfCheck":
        captions, rng = sorted({clip.caption for clip in clips}), np.random.default_rng(0)
        texts = evaluator.texts(ClipText().embed(captions))
        held_out, right = [clip for clip in clips if clip.for_validation], 0
        for clip in held_out:
            own = captions.index(clip.caption)
            others = rng.permutation(np.delete(np.arange(len(captions)), own))[: POOL - 1]
            distances = (texts - evaluator.motions([features(clip.motion)])).norm(dim=-1)
            right += bool((distances[own] < distances[others]).all())
        return cls(len(held_out), min(len(captions), POOL), right)

    @property
    def passed(self) -> bool:
        """Whether that is no luck, and three times chance or else halfway from chance to certainty."""
        chance = 1 / self.captions
        enough = self.right >= self.clips * min(3 * chance, (1 + chance) / 2)
        return bool(enough and stats.binom.sf(self.right - 1, self.clips, chance) < 0.01)

    def __str__(self) -> str:
        return (
            f"The evaluator {'passes' if self.passed else 'FAILS'} its self-check: {self.right} of {self.clips} real "
            f"clips that it was not trained on are nearest to their own caption, of {self.captions}."
        )
