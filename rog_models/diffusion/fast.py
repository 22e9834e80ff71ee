"""The default sampler."""

import gc
import os
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from rog_models.config import Guidance
from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.guidance import FinalGuide
from rog_models.diffusion.sampler import Noise, Sampler, Tick
from rog_models.diffusion.tuning import SAMPLING
from rog_models.diffusion.weights import Weights
from rog_models.graphs import Graphed
from rog_models.runtime import in_reduced_precision


class FastSampler(Sampler):
    """A few DDIM steps in reduced precision. Guidance is left until a candidate has been chosen.

    A batch is one result's candidates, so that a variation is exactly what its seed gives alone, and a GPU needs
    only one graph for each length. The sampler takes the weights over: their matrices are rounded in place.
    """

    diffusion_steps, fresh_noise = SAMPLING.fast_steps, False
    candidates = batch = SAMPLING.fast_candidates

    def __init__(self, weights: Weights, device: torch.device, guidance: Guidance, onnx: bool) -> None:
        super().__init__(weights, device, guidance, onnx)
        self._onnx, self._generator = onnx, in_reduced_precision(weights.generator)
        self._all_steps = Graphed(partial(self._run, self.diffusion_steps), device)
        self._planned_steps = Graphed(partial(self._run, SAMPLING.planned_steps), device)
        if guidance.steps:
            relation = self._relation if onnx else in_reduced_precision(weights.relation)
            self.final_guide = FinalGuide(relation, weights.relation.points, self._padded_length, device)
        if device.type == "cuda":  # On a CPU, the networks take all cores.
            self.threads = min(SAMPLING.gpu_threads, os.cpu_count() or 1)

    def warm_up(self) -> None:
        if self._device.type != "cuda":
            return
        gc.collect()  # Freeing an earlier sampler's graphs during a capture would spoil it.
        config, width = self.weights.config, self.weights.generator.frame_width
        usual = max(action.frames[1] for action in self.weights.actions.values()) // config.stride + 2
        wanted = range(1, SAMPLING.graph_lengths[-1] if config.plan_features and not config.window else usual + 1)
        for length in sorted(set(map(self._padded_length, wanted)), reverse=True):  # The short reuse the long's memory.
            self._all_steps.capture(torch.zeros(self.batch, length, width), *Conditions.blank(self.batch, length))
            if self.final_guide and not self._onnx:
                self.final_guide.capture(length)
        for length in set(map(self._padded_length, range(1, config.window + 1))):
            self._planned_steps.capture(torch.zeros(1, length, width), *Conditions.blank(1, length))

    def _batch(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        features = self._all_steps(noise(), *conditions)
        tick(1)
        return features

    def _window(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        features = self._planned_steps(noise(), *conditions)
        tick(1)
        return features

    def _run(self, steps: Sequence[int], noise: Tensor, *conditions: Tensor) -> Tensor:
        return self._denoise(lambda: noise, Conditions(*conditions), lambda share: None, steps)

    def _padded_length(self, length: int) -> int:
        if self._device.type == "cuda":
            length = next((graphed for graphed in SAMPLING.graph_lengths if graphed >= length), length)
        return super()._padded_length(length)
