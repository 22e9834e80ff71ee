"""What the samplers share: from segments to samples, by denoising."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import ClassVar

import torch
from numpy.random import Generator as Rng
from torch import Tensor

from rog_models.body.skeleton import body_height
from rog_models.config import Guidance, network_scale
from rog_models.diffusion.conditions import Conditions, encoded_plan
from rog_models.diffusion.features import FULL_WIDTH, Features
from rog_models.diffusion.guidance import FinalGuide, Network
from rog_models.diffusion.onnx_relation import OnnxRelation
from rog_models.diffusion.sample import Sample
from rog_models.diffusion.schedule import denoised, step_at
from rog_models.diffusion.weights import Weights
from rog_models.diffusion.windows import sampled_in_windows, windows_of
from rog_models.motion import Motion
from rog_models.segment import Segment

Noise = Callable[[], Tensor]
Tick = Callable[[float], None]  # Told the share that is done.


class Sampler:
    diffusion_steps: ClassVar[Sequence[int]]  # From the noisiest down.
    fresh_noise: ClassVar[bool]  # DDPM if true, else DDIM.
    candidates: ClassVar[int]  # Samples drawn for each result, of which the best is kept.
    batch: ClassVar[int]  # The most clips that the generator is given at once.
    threads = 1  # That may each make a result of their own at the same time.
    final_guide: FinalGuide | None = None  # For a sampler that does not guide while it denoises.

    def __init__(self, weights: Weights, device: torch.device, guidance: Guidance, onnx: bool) -> None:
        self.weights, self._device, self._guidance = weights, device, guidance
        self._generator: Network = weights.generator.to(device)
        self._relation: Network = OnnxRelation(weights.relation, device) if onnx else weights.relation.to(device)
        # Told a step below any that it was trained on, the generator drifts.
        noise_range = weights.config.noise_range
        self._lowest_step = int(step_at(torch.tensor(noise_range[0]))) if noise_range else 0

    def warm_up(self) -> None:
        """Get ready for clips of every length."""

    def sample(
        self, groups: Sequence[Sequence[Segment]], rngs: Sequence[Rng], text: Tensor, offsets: Tensor, tick: Tick
    ) -> list[list[Sample]]:
        """A sample for each segment of each group. A group's noise and key points come from its own `rng`."""
        if (scale := network_scale(body_height(offsets.numpy()))) != 1:
            enlarged = self.sample(
                [[s.scaled(scale) for s in group] for group in groups], rngs, text, scale * offsets, tick
            )
            pairs = (zip(*each, strict=True) for each in zip(groups, enlarged, strict=True))
            return [[replace(sample, segment=segment, scale=scale) for segment, sample in group] for group in pairs]
        config, segments = self.weights.config, [segment for group in groups for segment in group]
        seeds = [int(rng.integers(2**63)) for group, rng in zip(groups, rngs, strict=True) for _ in group]
        plans = {segment: encoded_plan(segment, config.stride) for segment in set(segments)}
        conditions = [
            Conditions.of(text, offsets, segment.handled_shape, seed, plans[segment])
            for segment, seed in zip(segments, seeds, strict=True)
        ]
        if config.window and segments[0].is_planned:
            ticks = (partial(_part, tick, index, len(segments)) for index in range(len(segments)))
            features = list(map(self._in_windows, segments, conditions, seeds, ticks))
        else:
            features = self.features(conditions, seeds, tick)
        samples = map(partial(Sample, config=config), segments, conditions, features)
        return [list(islice(samples, len(group))) for group in groups]

    def features(self, clips: Sequence[Conditions], seeds: Sequence[int], tick: Tick) -> list[Features]:
        """The denoised key frames of each clip. Those of about one length run in batches, and never mix."""
        lengths, groups = [clip.plan.shape[1] for clip in clips], defaultdict(list)
        for index, length in enumerate(lengths):
            groups[self._padded_length(length)].append(index)
        batches = [
            (length, members[start : start + self.batch])
            for length, members in groups.items()
            for start in range(0, len(members), self.batch)
        ]
        sampled = {}
        for number, (length, members) in enumerate(batches):
            conditions = Conditions.joined([clips[index] for index in members], length)
            noise = self._noise([seeds[index] for index in members], conditions)
            made = self._batch(noise, conditions, partial(_part, tick, number, len(batches))).cpu()
            for index, flat in zip(members, made, strict=True):
                sampled[index] = Features.unpack(flat[: lengths[index]])
        return [sampled[index] for index in range(len(clips))]

    def _in_windows(self, segment: Segment, conditions: Conditions, seed: int, tick: Tick) -> Features:
        generator, config, points = self.weights.generator, self.weights.config, conditions.key_points
        count = len(windows_of(conditions.plan.shape[1], config.window))

        def sample(window: Conditions, number: int, known: Tensor) -> Tensor:
            length = window.plan.shape[1]
            window = Conditions.joined([window], self._padded_length(length))
            drawn = self._noise([(seed + number) % 2**63], window)
            given = generator.scaler(generator.packed(Features.unpack(known[None]), points).to(self._device))

            def noise() -> Tensor:
                return torch.cat([given, drawn()[:, len(known) :]], 1)

            return self._window(noise, window, partial(_part, tick, number, count))[0, :length].cpu()

        known = torch.zeros(0, FULL_WIDTH)
        if segment.lead and segment.previous is not None:
            shown = slice(0, segment.lead + 1, config.stride)
            before = segment.previous[-segment.lead - 1 :][shown]
            if segment.hold is None and (segment.carry or segment.level):
                before = Motion.of_body(before.offsets, before.pelvis, before.R_world_bone, before.planted)
                segment = replace(segment, placed=torch.zeros_like(segment.placed))
            known = Features.of(before, segment.track[shown], points[0], segment.placed[shown]).pack(FULL_WIDTH)
        return Features.unpack(sampled_in_windows(sample, conditions, config.window, known))

    def _guide_estimate(self, clean: Tensor, step: int, conditions: Conditions) -> Tensor:
        """The estimate of the clean features at a step, after any guidance."""
        return clean

    def _batch(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        return self._denoise(noise, conditions.to(self._device), tick, self.diffusion_steps)

    def _window(self, noise: Noise, conditions: Conditions, tick: Tick) -> Tensor:
        """The same for one window of a plan."""
        return self._batch(noise, conditions, tick)

    def _denoise(self, noise: Noise, conditions: Conditions, tick: Tick, steps: Sequence[int]) -> Tensor:
        """(B, T, 297) clean features, from noise. On known frames, the noise holds their clean features."""
        x = first = noise()
        estimate, known = self._estimator(conditions), conditions.known
        for done, (step, to_step) in enumerate(pairwise([*steps, -1]), start=1):
            clean = self._guide_estimate(estimate(first.where(known, x), step), step, conditions)
            x = clean if to_step < 0 else denoised(x, clean, step, to_step, noise() if self.fresh_noise else None)
            tick(done / len(steps))
        return self.weights.generator.unpacked(x, conditions.key_points).pack(FULL_WIDTH)

    def _noise(self, seeds: list[int], conditions: Conditions) -> Noise:
        """A source of (B, T, N) noise. Each clip's follows from its seed and its own length."""
        sources = [torch.Generator(self._device).manual_seed(seed) for seed in seeds]
        lengths, shape = conditions.length.tolist(), (*conditions.plan.shape[:2], self.weights.generator.frame_width)

        def noise() -> Tensor:
            drawn = torch.zeros(shape, device=self._device)
            for row, (length, source) in enumerate(zip(lengths, sources, strict=True)):
                drawn[row, :length].normal_(generator=source)
            return drawn

        return noise

    def _estimator(self, conditions: Conditions) -> Callable[[Tensor, int], Tensor]:
        """From noisy frames at a step to clean ones. Classifier-free guidance runs both branches as one batch."""
        scale = self.weights.config.text_scale
        if scale != 1:
            textless = conditions._replace(text_mask=torch.zeros_like(conditions.text_mask))
            conditions = Conditions.joined([textless, conditions], conditions.plan.shape[1])

        def estimate(x: Tensor, step: int) -> Tensor:
            steps = torch.full_like(conditions.length, max(step, self._lowest_step))
            if scale == 1:
                return self._generator(x, steps, conditions)
            without_text, with_text = self._generator(torch.cat([x, x]), steps, conditions).chunk(2)
            return without_text.lerp(with_text, scale)

        return estimate

    def _padded_length(self, length: int) -> int:
        """Libraries keep kernels for each shape of input, so lengths are padded to a few."""
        step = self.weights.config.patch * (16 if self._device.type == "cuda" else 4)
        return step * math.ceil(length / step)


def _part(tick: Tick, index: int, count: int, share: float) -> None:
    tick((index + share) / count)
