"""Scoring real and generated motion on the same captured clips, by the paper's measures and the product's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import mean
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from rog_models import InputError, Interaction
from rog_models.body.smplx import SmplxBody
from rog_models.language.clip import ClipText
from rog_models.quality import outcome_of
from training.data import cache_of, read_clips
from training.data.clip import Clip
from training.data.folder import Folder
from training.evaluation.distribution import FEWEST, POOL, set_measures
from training.evaluation.evaluator import Evaluator, features
from training.evaluation.intervals import Estimate
from training.evaluation.matched import as_interaction, prepared_object
from training.evaluation.matching import SelfCheck, fitted_evaluator
from training.evaluation.measures import hand_measures
from training.evaluation.novelty import Neighbours
from training.evaluation.scores import MeshScorer, Score, signature

Part = Literal["test", "validation"]

PAPER_COLUMNS = (*FEWEST, "FS", "contact", "collision", "MDev")
PRODUCT_COLUMNS = ("obeys", "refused", "unheld", "grip_gap", "slip", "through_body", "sunk", "acceleration")
_PAPER_NAMES = {"slide": "FS", "skin_inside": "collision", "contact": "surface_contact"}


@dataclass(frozen=True)
class Results:
    by_clip: list[list[Score]]  # For each seed.
    by_seed: list[Score]  # The measures of the whole set.

    def estimates(self) -> dict[str, Estimate]:
        """A clip's figure is its mean over the seeds. Intervals are over clips, but over seeds for a set's figure."""
        means = [{name: mean(values) for name, values in _columns(scores).items()} for scores in self.by_clip]
        return {name: Estimate.of(values) for name, values in (_columns(self.by_seed) | _columns(means)).items()}

    def less(self, other: "Results") -> "Results":
        """The differences between results of the same clip and seed. Each pair counts as one value."""

        def paired(ours: list[Score], theirs: list[Score]) -> list[Score]:
            return [{name: a[name] - b[name] for name in a if name in b} for a, b in zip(ours, theirs, strict=True)]

        pairs = [[pair] for pairs in map(paired, self.by_clip, other.by_clip) for pair in pairs]
        return Results(pairs, paired(self.by_seed, other.by_seed))


@dataclass(frozen=True)
class ScoredSet:
    """The captured clips that weights are scored on, and what the measures need."""

    clips: list[Clip]
    training: list[Clip]
    seeds: int
    evaluator: Evaluator | None  # Without one, R-precision, FID and diversity are left out.
    smplx: Folder | None  # Without SMPL-X's files, collision is of the mannequin.
    notes: list[str]

    @classmethod
    def of(
        cls, data: Path, part: Part, known: Callable[[Clip], bool], seeds: int, device: torch.device, smplx: Path | None
    ) -> "ScoredSet":
        """On the part's clips whose actions are `known`."""
        training = read_clips(data, "train")
        offered = read_clips(data, "test") if part == "test" else [clip for clip in training if clip.for_validation]
        if not (clips := list(filter(known, offered))):
            raise InputError(f"None of the {len(offered)} {part} clips in {data} has an action that the weights know.")
        if smplx and not all(clip.gender for clip in clips):
            raise InputError(f"{data} does not give its subjects' SMPL-X bodies; leave out --smplx.")
        notes = [f"{len(clips)} of the {len(offered)} {part} clips, with {seeds} seeds each; ± is a 95% interval."]
        notes += [f"Collision is of {'SMPL-X' if smplx else 'the mannequin, not of SMPL-X as in the paper'}."]
        if lacking := [f"{name} needs {fewest}" for name, fewest in FEWEST.items() if len(clips) < fewest]:
            notes += [f"Too few clips for some measures: {', '.join(lacking)}."]
        evaluator = None
        if len(clips) >= POOL:
            if not (path := evaluator_file(data)).exists():
                fitted_evaluator(training, device).save(path)
            evaluator = Evaluator.load(path).to(device)
            check = SelfCheck.of(evaluator, training)
            evaluator, notes = evaluator if check.passed else None, [*notes, str(check)]
        others = [clip for clip in training if part == "test" or not clip.for_validation]
        return cls(clips, others, seeds, evaluator, Folder.of(smplx) if smplx else None, notes)

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours.of(self.training)

    def real(self) -> Results:
        scored = [[self._scored(clip, as_interaction(clip))] * self.seeds for clip in self.clips]
        return self._results(scored, None)

    def generated(self, like: Callable[[Clip, int], Sequence[Interaction | None]], title: str) -> Results:
        bar = tqdm(self.clips, title, unit="clip", mininterval=2)
        scored = [[self._scored(clip, made) for made in like(clip, self.seeds)] for clip in bar]
        return self._results(scored, self._real_embeddings)

    @cached_property
    def _real_embeddings(self) -> Tensor | None:
        if self.evaluator is None:
            return None
        return torch.cat([self.evaluator.motions([features(clip.motion)]).cpu() for clip in self.clips])

    def _scored(self, clip: Clip, made: Interaction | None) -> tuple[Score, Tensor | None]:
        """Its figures, and its embedding. It obeys if it does to the object what the captured clip does."""
        if made is None:
            return {"refused": 1, "obeys": 0}, None
        prepared = prepared_object(clip.upright)
        body = _body(self.smplx.one(f"SMPLX_{clip.gender.upper()}.npz"), clip.betas) if self.smplx else None
        effect = outcome_of(clip.motion, clip.shape).effect
        scored = MeshScorer(prepared).score(made, lambda outcome: outcome.effect == effect, body)
        motion = prepared.motion(made)
        score = {"refused": 0.0} | {_PAPER_NAMES.get(name, name): value for name, value in scored.items()}
        score |= hand_measures(motion, torch.from_numpy(made.object_vertices - made.object_anchor))
        score["novelty"] = self.neighbours.nearest(signature(motion)[None], 3).mean().item()
        return score, None if self.evaluator is None else self.evaluator.motions([features(motion)])[0].cpu()

    def _results(self, scored: list[list[tuple[Score, Tensor | None]]], real: Tensor | None) -> Results:
        by_seed: list[Score] = [{} for _ in range(self.seeds)]
        if self.evaluator is not None:
            texts = self.evaluator.texts(ClipText().embed([clip.caption for clip in self.clips])).cpu()
            for seed in range(self.seeds):
                if made := {row: own for row, seeds in enumerate(scored) if (own := seeds[seed][1]) is not None}:
                    motions = torch.stack(list(made.values()))
                    by_seed[seed] = set_measures(motions, texts[list(made)], real, np.random.default_rng(seed))
        return Results([[score for score, _ in seeds] for seeds in scored], by_seed)


def evaluator_file(data: Path) -> Path:
    """One for each data set, so that all weights are scored on one scale."""
    return cache_of(data) / "evaluator.safetensors"


def _columns(scores: Sequence[Score]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for score in scores for name in score)
    return {name: [score[name] for score in scores if name in score] for name in names}


_body = lru_cache(4)(SmplxBody.load)
