"""What the samplers share: from conditions and seeds to key frames, by denoising."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor

from rog_models.config import Guidance
from rog_models.motion import Motion
from rog_models.networks.conditions import Conditions
from rog_models.networks.frames import FULL_WIDTH, Frames
from rog_models.networks.onnx_relation import OnnxRelation
from rog_models.networks.relation import field_in_metres, scaled_field
from rog_models.networks.weights import Weights
from rog_models.sampling.schedule import LEAST_NOISE, denoised, step_at

Network = Callable[[Tensor, Tensor, Conditions], Tensor]
Noise = Callable[[], Tensor]
Tick = Callable[[float], None]  # Told the share that is done.


class Sampler:
    steps: ClassVar[Sequence[int]]
    fresh_noise: ClassVar[bool]
    candidates: ClassVar[int]  # Drawn for each result, of which the best is kept.
    batch: ClassVar[int]  # The most clips that the generator is given at once.
    threads = 1  # That may each make a result of their own at the same time.

    def __init__(self, weights: Weights, device: torch.device, guidance: Guidance, onnx: bool) -> None:
        self._weights, self._device, self._guidance = weights, device, guidance
        self._generator: Network = weights.generator.to(device)
        self._relation: Network = OnnxRelation(weights.relation, device) if onnx else weights.relation.to(device)
        # Told a step below any that it was trained on, the generator drifts.
        self._lowest_step = int(step_at(torch.tensor(LEAST_NOISE))) if weights.config.additions else 0

    def warm_up(self) -> None:
        """Get ready for clips of every length."""

    def sample(self, clips: Sequence[Conditions], seeds: Sequence[int], tick: Tick) -> list[Frames]:
        """Clips of about the same length run in batches, and never affect each other."""
        lengths, groups = [clip.guide.shape[1] for clip in clips], defaultdict(list)
        for index, length in enumerate(lengths):
            groups[self._padded_length(length)].append(index)
        batches = [
            (length, members[start : start + self.batch])
            for length, members in groups.items()
            for start in range(0, len(members), self.batch)
        ]

        def stepped(batches_done: int, share: float) -> None:
            tick((batches_done + share) / len(batches))

        sampled = {}
        for number, (length, members) in enumerate(batches):
            conditions = Conditions.joined([clips[index] for index in members], length)
            noise = self._noise([seeds[index] for index in members], conditions)
            made = self._batch(noise, conditions, partial(stepped, number)).cpu()
            for index, flat in zip(members, made, strict=True):
                sampled[index] = Frames.unpack(flat[: lengths[index]])
        return [sampled[index] for index in range(len(clips))]

    def guide(self, motion: Motion, clip: Conditions) -> Motion:
        """The guidance that is left until a candidate has been chosen."""
        return motion

    def _guide_estimate(self, clean: Tensor, step: int, conditions: Conditions) -> Tensor:
        return clean

    def _batch(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        return self._denoise(noise, conditions.to(self._device), tick)

    def _denoise(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        """(B, T, 297) frames."""
        x, estimate = noise(), self._estimator(conditions)
        for done, (step, to_step) in enumerate(pairwise([*self.steps, -1]), start=1):
            clean = self._guide_estimate(estimate(x, step), step, conditions)
            x = clean if to_step < 0 else denoised(x, clean, step, to_step, noise() if self.fresh_noise else None)
            tick(done / len(self.steps))
        return self._weights.generator.unpacked(x, conditions.key_points).pack(FULL_WIDTH)

    def _noise(self, seeds: list[int], conditions: Conditions) -> Noise:
        """A clip's noise follows from its seed and its own length."""
        sources = [torch.Generator(self._device).manual_seed(seed) for seed in seeds]
        lengths, shape = conditions.length.tolist(), (*conditions.guide.shape[:2], self._weights.generator.frame_width)

        def noise() -> Tensor:
            drawn = torch.zeros(shape, device=self._device)
            for row, (length, source) in enumerate(zip(lengths, sources, strict=True)):
                drawn[row, :length].normal_(generator=source)
            return drawn

        return noise

    def _estimator(self, conditions: Conditions) -> Callable[[Tensor, int], Tensor]:
        """From noisy frames at a step to clean ones. Classifier-free guidance runs both branches as one batch."""
        scale = self._weights.config.text_scale
        if scale != 1:
            deaf = conditions._replace(heeds_text=torch.zeros_like(conditions.heeds_text))
            conditions = Conditions.joined([deaf, conditions], conditions.guide.shape[1])

        def estimate(x: Tensor, step: int) -> Tensor:
            steps = torch.full_like(conditions.length, max(step, self._lowest_step))
            if scale == 1:
                return self._generator(x, steps, conditions)
            without_text, with_text = self._generator(torch.cat([x, x]), steps, conditions).chunk(2)
            return without_text.lerp(with_text, scale)

        return estimate

    def _proposed_field(self, field: Tensor, step: int, conditions: Conditions) -> Tensor:
        steps = torch.full_like(conditions.length, step)
        return field_in_metres(self._relation(scaled_field(field), steps, conditions))

    def _padded_length(self, length: int) -> int:
        """Libraries keep kernels for each shape of input, so lengths are padded to a few."""
        step = self._weights.config.patch * (16 if self._device.type == "cuda" else 4)
        return step * math.ceil(length / step)
