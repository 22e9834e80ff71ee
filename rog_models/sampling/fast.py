"""The default sampler."""

import gc
import os

import torch
from torch import Tensor

from rog_models.body.skeleton import JOINTS
from rog_models.config import Guidance
from rog_models.geometry.keypoints import KEY_POINTS, distance_field
from rog_models.graphs import Graphed
from rog_models.motion import Motion
from rog_models.networks.conditions import Conditions, padded
from rog_models.networks.weights import Weights
from rog_models.runtime import in_reduced_precision
from rog_models.sampling.guidance import guided_by_solver
from rog_models.sampling.sampler import Noise, Sampler, Tick

GRAPH_LENGTHS = (*range(32, 384, 32), 384, 448, 512, 768, 1024)  # Key frames. On a GPU, clips are padded to one.
GPU_THREADS = 4  # That solve variations while the GPU samples others. More would only queue for the interpreter.


class FastSampler(Sampler):
    """A few DDIM steps in reduced precision, most of them where the noise is high, then guidance at no noise.

    A batch is one result's candidates, so that a variation is exactly what its seed gives alone, and a GPU needs
    only one graph for each length. It takes the weights over: their matrices are rounded in place.
    """

    steps, fresh_noise, candidates, batch = (992, 960, 870, 650, 200), False, 4, 4

    def __init__(self, weights: Weights, device: torch.device, guidance: Guidance, onnx: bool) -> None:
        super().__init__(weights, device, guidance, onnx)
        self._onnx, self._generator = onnx, in_reduced_precision(weights.generator)
        if not onnx:
            self._relation = in_reduced_precision(weights.relation)
        self._all_steps, self._proposal = Graphed(self._run_all_steps, device), Graphed(self._run_proposal, device)
        if device.type == "cuda":  # On a CPU, the networks take all cores.
            self.threads = min(GPU_THREADS, os.cpu_count() or 1)

    def warm_up(self) -> None:
        if self._device.type != "cuda":
            return
        gc.collect()  # Freeing an earlier sampler's graphs during a capture would spoil it.
        config, width = self._weights.config, self._weights.generator.frame_width
        longest = max(habit.frames[1] for habit in self._weights.habits.values()) // config.stride + 2
        wanted = range(1, GRAPH_LENGTHS[-1] if config.additions else longest + 1)  # A plan may be of any length.
        for length in sorted(set(map(self._padded_length, wanted)), reverse=True):  # The short reuse the long's memory.
            self._all_steps.capture(torch.zeros(self.batch, length, width), *Conditions.blank(self.batch, length))
            if not self._onnx:
                self._proposal.capture(torch.zeros(1, length, 3 * (JOINTS + KEY_POINTS)), *Conditions.blank(1, length))

    def guide(self, motion: Motion, clip: Conditions) -> Motion:
        if not self._guidance.steps:
            return motion
        length, key_points = self._padded_length(len(motion)), self._weights.relation.points(clip.key_points[0])
        points = torch.cat([motion.joints, motion.from_object(key_points)], 1).flatten(1)[None]
        target = self._proposal(padded(points, length), *clip._replace(guide=padded(clip.guide, length)))
        return guided_by_solver(motion, key_points, target[0, : len(motion)].cpu())

    def _batch(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        frames = self._all_steps(noise(), *conditions)
        tick(1)
        return frames

    def _run_all_steps(self, noise: Tensor, *conditions: Tensor) -> Tensor:
        return self._denoise(lambda: noise, Conditions(*conditions), lambda share: None)

    def _run_proposal(self, points: Tensor, *conditions: Tensor) -> Tensor:
        field = distance_field(*points.unflatten(-1, (-1, 3)).split([JOINTS, KEY_POINTS], -2))
        return self._proposed_field(field, 0, Conditions(*conditions))

    def _padded_length(self, length: int) -> int:
        if self._device.type == "cuda":
            length = next((graphed for graphed in GRAPH_LENGTHS if graphed >= length), length)
        return super()._padded_length(length)
