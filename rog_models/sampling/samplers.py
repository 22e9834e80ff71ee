"""The two samplers. Both turn conditions and seeds into key frames, and differ in steps, precision and guidance."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count, pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn

from rog_models.config import Guidance
from rog_models.geometry.keypoints import distance_field
from rog_models.motion import Motion
from rog_models.networks.conditions import Conditions, padded
from rog_models.networks.frames import Frames
from rog_models.networks.onnx_relation import OnnxRelation
from rog_models.networks.relation import field_in_metres, scaled_field
from rog_models.networks.weights import Weights
from rog_models.sampling.graphs import Accelerated
from rog_models.sampling.guidance import guided_by_lbfgs, guided_by_solver
from rog_models.sampling.schedule import LEAST_NOISE, STEPS, denoised, step_at

Network = Callable[[Tensor, Tensor, Conditions], Tensor]
Tick = Callable[[float], None]  # Told the share that is done, after each step.


class Sampler:
    steps: ClassVar[Sequence[int]]
    fresh_noise: ClassVar[bool]
    candidates: ClassVar[int]  # Drawn for each result, of which the best is kept.

    def __init__(self, weights: Weights, device: torch.device, guidance: Guidance, onnx: bool) -> None:
        self._weights, self._device, self._guidance = weights, device, guidance
        self._generator = self._runner(weights.generator.to(device))
        self._relation = OnnxRelation(weights.relation, device) if onnx else self._runner(weights.relation.to(device))
        # Told a step below any that it was trained on, the generator drifts.
        self._lowest_step = int(step_at(torch.tensor(LEAST_NOISE))) if weights.config.additions else 0
        # Each shape of batch keeps a CUDA graph or CPU kernels of its own, so lengths are padded to a few.
        # A CPU gains nothing from large batches.
        tokens, self._batch = (16, 128) if device.type == "cuda" else (4, 4)
        self._length_step = tokens * weights.config.patch

    def sample(self, clips: Sequence[Conditions], seeds: Sequence[int], tick: Tick) -> list[Frames]:
        """Clips of about the same length run in batches, and never affect each other."""
        groups = defaultdict(list)
        for index, clip in enumerate(clips):
            groups[self._padded_length(clip)].append(index)
        batches = [
            (length, members[start : start + self._batch])
            for length, members in groups.items()
            for start in range(0, len(members), self._batch)
        ]
        ticks = count(1)
        sampled = {}
        for length, members in batches:
            conditions = Conditions.joined([clips[index] for index in members], length).to(self._device)
            sources = [torch.Generator().manual_seed(seeds[index]) for index in members]
            clean = self._denoise(conditions, sources, lambda: tick(next(ticks) / len(batches) / len(self.steps)))
            frames = self._weights.generator.unpacked(clean, conditions.key_points)
            for row, index in enumerate(members):
                sampled[index] = Frames(*(part[row, : int(clips[index].length)].cpu() for part in frames))
        return [sampled[index] for index in range(len(clips))]

    def guide(self, motion: Motion, clip: Conditions) -> Motion:
        """The guidance that is left until a candidate has been chosen."""
        return motion

    def _runner(self, network: nn.Module) -> Network:
        return network

    def _guide_estimate(self, clean: Tensor, step: int, conditions: Conditions) -> Tensor:
        return clean

    def _denoise(self, conditions: Conditions, sources: list[torch.Generator], stepped: Callable[[], None]) -> Tensor:
        def noise() -> Tensor:
            width, length = self._weights.generator.frame_width, conditions.guide.shape[1]
            drawn = [torch.randn(1, n, width, generator=source) for n, source in zip(lengths, sources, strict=True)]
            return torch.cat([padded(clip, length) for clip in drawn]).to(self._device)

        lengths = conditions.length.tolist()
        x = noise()
        for step, to_step in pairwise([*self.steps, -1]):
            clean = self._guide_estimate(self._estimate(x, step, conditions), step, conditions)
            x = clean if to_step < 0 else denoised(x, clean, step, to_step, noise() if self.fresh_noise else None)
            stepped()
        return x

    def _estimate(self, x: Tensor, step: int, conditions: Conditions) -> Tensor:
        scale = self._weights.config.text_scale
        steps = torch.full((len(x),), max(step, self._lowest_step), device=self._device)
        if scale == 1:
            return self._generator(x, steps, conditions)
        deaf = conditions._replace(heeds_text=torch.zeros_like(conditions.heeds_text))
        both = Conditions.joined([deaf, conditions], x.shape[1])
        without_text, with_text = self._generator(x.repeat(2, 1, 1), steps.repeat(2), both).chunk(2)
        return without_text.lerp(with_text, scale)

    def _proposed_field(self, field: Tensor, step: int, conditions: Conditions) -> Tensor:
        steps = torch.full((len(field),), step, device=self._device)
        return field_in_metres(self._relation(scaled_field(field), steps, conditions))

    def _padded_length(self, clip: Conditions) -> int:
        return self._length_step * math.ceil(int(clip.length) / self._length_step)


class PaperSampler(Sampler):
    """1,000 DDPM steps in fp32, with L-BFGS guidance in the last ten."""

    steps, fresh_noise, candidates = range(STEPS - 1, -1, -1), True, 1

    def _guide_estimate(self, clean: Tensor, step: int, conditions: Conditions) -> Tensor:
        if step >= self._guidance.steps:
            return clean
        rows = [slice(row, row + 1) for row in range(len(clean))]
        return torch.cat([self._guide_one(clean[row], step, conditions.rows(row)) for row in rows])

    def _guide_one(self, clean: Tensor, step: int, clip: Conditions) -> Tensor:
        def field_of(scaled: Tensor) -> Tensor:
            frames = self._weights.generator.unpacked(scaled, clip.key_points)
            return frames.distance_field(clip.offsets, self._weights.relation.points(clip.key_points))

        length = int(clip.length)
        target = self._proposed_field(field_of(clean), step, clip)[:, :length]
        return padded(guided_by_lbfgs(clean[:, :length], field_of, target, self._guidance.iterations), clean.shape[1])


class FastSampler(Sampler):
    """A few DDIM steps in reduced precision, most of them where the noise is high, then guidance at no noise."""

    steps, fresh_noise, candidates = (992, 960, 870, 650, 200), False, 4

    def _runner(self, network: nn.Module) -> Network:
        return Accelerated(network)

    def guide(self, motion: Motion, clip: Conditions) -> Motion:
        if not self._guidance.steps:
            return motion
        length, key_points = self._padded_length(clip), self._weights.relation.points(clip.key_points[0])
        field = distance_field(motion.joints, motion.from_object(key_points))
        field = padded(field.flatten(1)[None], length).view(1, length, *field.shape[1:])
        target = self._proposed_field(field.to(self._device), 0, Conditions.joined([clip], length).to(self._device))
        return guided_by_solver(motion, key_points, target[0, : len(motion)].cpu())


SAMPLERS: dict[str, type[Sampler]] = {"fast": FastSampler, "paper": PaperSampler}
