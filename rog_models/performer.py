"""Making one action well: draw candidates, solve the most promising, and keep the best that is not broken."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rog_models.candidate import Candidate
from rog_models.errors import QualityError
from rog_models.geometry.rotations import about_z
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.networks.conditions import Conditions, free_guide, guide_of
from rog_models.networks.weights import Weights
from rog_models.planning.staging import Leg, Staging, stagings
from rog_models.quality import WORST, faults, figures
from rog_models.runtime import single_threaded
from rog_models.sampling.sampler import Sampler

Progress = Callable[[str, float], None]

ROUNDS = 3  # Of fresh candidates, before a request is refused.
STANDOFF = 0.04  # Metres further from the object for each try: most faults are of a body that is too close.
SOLVES = 3  # Candidates solved in a round, at most.
GOOD = {
    "unheld": 0.02,
    "grip_gap": 4.5,
    "slip": 2.5,
    "slide": 0.15,
    "through_body": 0.0,
    "penetration": 2.5,
}  # No need to try another.


@dataclass(frozen=True)
class Job:
    """One action of one variation."""

    leg: Leg
    text: Tensor
    offsets: Tensor
    rng: np.random.Generator


@dataclass(frozen=True)
class Performance:
    motion: Motion  # For the shape as it was given.
    key_points: Tensor
    quality: dict[str, float]

    @property
    def excess(self) -> float:
        """Zero if it is good, and over 100 if it is broken."""
        over = sum(max(self.quality[name] - most, 0) / WORST[name] for name, most in GOOD.items())
        return over + 100 * len(faults(self.quality))


@dataclass(frozen=True)
class Performer:
    weights: Weights
    sampler: Sampler
    solve: bool  # Without the solve there is no gate either: results are the networks' own.

    def perform(self, jobs: Sequence[Job], shape: Shape, progress: Progress) -> list[Performance]:
        """Each job's result depends on its own `rng` alone. `progress` is called from this thread."""
        if self.sampler.threads == 1 or len(jobs) == 1:
            return self._perform_together(jobs, shape, progress)
        made: list[Performance] = []
        with single_threaded(), ThreadPoolExecutor(self.sampler.threads) as pool:
            futures = [pool.submit(self._perform_together, [job], shape, lambda stage, share: None) for job in jobs]
            try:
                for future in futures:
                    progress("solving", len(made) / len(jobs))
                    made += future.result()
            finally:
                pool.shutdown(cancel_futures=True)
        return made

    @torch.no_grad()
    def _perform_together(self, jobs: Sequence[Job], shape: Shape, progress: Progress) -> list[Performance]:
        best: dict[int, Performance] = {}
        waiting = list(range(len(jobs)))
        for round_ in range(ROUNDS):
            drawn = self._draw([jobs[index] for index in waiting], shape, progress)
            for done, (index, candidates) in enumerate(zip(waiting, drawn, strict=True)):
                ranked = sorted(candidates, key=lambda candidate: candidate.roughness)[:SOLVES]
                for tries, candidate in enumerate(ranked, start=2 * round_):
                    progress("solving", 0.5 + 0.5 * done / len(waiting))
                    made = self._finish(candidate, tries * STANDOFF)
                    best[index] = min(best.get(index, made), made, key=lambda performance: performance.excess)
                    if not self.solve or not made.excess:
                        break
            waiting = [index for index in waiting if self.solve and faults(best[index].quality)]
            if not waiting:
                return [best[index] for index in range(len(jobs))]
        raise QualityError(
            f"Every attempt to {jobs[waiting[0]].leg.action} this object came out broken; in the best, "
            f"{'; '.join(faults(best[waiting[0]].quality))}. Try another seed, action or scene."
        )

    def _draw(self, jobs: list[Job], shape: Shape, progress: Progress) -> list[list[Candidate]]:
        count = self.sampler.candidates
        staged = [(job, staging) for job in jobs for staging in stagings(job.leg, shape, count, job.rng)]
        seeds = [int(job.rng.integers(2**63)) for job, _ in staged]
        guides = {staging: self._guide(staging) for staging in {staging for _, staging in staged}}
        conditions = [
            Conditions.of(job.text, job.offsets, staging.shape, seed, guides[staging])
            for (job, staging), seed in zip(staged, seeds, strict=True)
        ]
        sampled = self.sampler.sample(conditions, seeds, lambda share: progress("sampling", 0.5 * share))
        candidates = [
            Candidate(job.leg, staging, clip, frames, self.weights.config)
            for (job, staging), clip, frames in zip(staged, conditions, sampled, strict=True)
        ]
        return [candidates[start : start + count] for start in range(0, len(candidates), count)]

    def _guide(self, staging: Staging) -> Tensor:
        stride = self.weights.config.stride
        key_frames = math.ceil((staging.frames - 1) / stride) + 1
        if staging.plan is None:
            return free_guide(key_frames)
        planned = guide_of(staging.plan, stride)
        return planned[torch.arange(key_frames).clamp_max(len(planned) - 1)]

    def _finish(self, candidate: Candidate, standoff: float) -> Performance:
        motion = candidate.rough(self.sampler.guide(candidate.key_frames, candidate.conditions))
        if self.solve:
            motion = candidate.solved(motion, standoff)
        shape, side = candidate.staging.shape, candidate.staging.side
        quality = figures(motion, shape) | {"obeys": float(candidate.obeys(motion))}
        key_points = candidate.conditions.key_points[0] @ about_z(torch.tensor(side)).T
        return Performance(motion.object_turned(-side), key_points, quality)
