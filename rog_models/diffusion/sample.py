"""One sample of the generator, and its way from key frames in the track frame to a motion in the scene frame."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor

from rog_models.config import ModelConfig
from rog_models.contacts import with_detected_contacts
from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.features import Features
from rog_models.diffusion.tuning import SAMPLING
from rog_models.geometry.rotations import composed, inverted
from rog_models.motion import Motion
from rog_models.segment import Segment
from rog_models.signals import interpolated, smoothed


@dataclass(frozen=True)
class Sample:
    segment: Segment
    conditions: Conditions  # A batch of one.
    features: Features
    config: ModelConfig
    scale: float = 1.0  # By which the conditions, the features and the key frames are larger than the segment.

    @cached_property
    def key_frames(self) -> Motion:
        """In the track frame."""
        return self.features.motion(self.conditions.offsets[0])

    @property
    def follows_contacts(self) -> bool:
        """Whether the generator was trained to keep to the plan's contacts, frame for frame."""
        return self.segment.is_planned and self.config.window > 0

    def guided_spans(self) -> list[tuple[int, int]]:
        """The [start, stop) of the stretches of key frames to guide: all at once, or else the hold, in parts."""
        frames, hold, stride = len(self.key_frames), self.segment.hold, self.config.stride
        if not self.follows_contacts or hold is None:
            return [] if self.follows_contacts else [(0, frames)]
        grasp, release = hold.span(self.segment.frames)
        start, stop = (
            max(grasp // stride - SAMPLING.window_blend, 0),
            min(release // stride + SAMPLING.window_blend, frames),
        )
        count = math.ceil((stop - start) / SAMPLING.longest_guided)
        return list(pairwise(start + part * (stop - start) // count for part in range(count + 1)))

    def preview(self) -> Motion:
        """The key frames laid along their track, which is enough to compare samples."""
        return self.key_frames.scaled(1 / self.scale).moved(self._track[:: self.config.stride])

    def in_scene(self, key_frames: Motion) -> Motion:
        """This sample's key frames, perhaps changed by guidance, as every frame of the segment in the scene frame."""
        config, segment, key_frames = self.config, self.segment, key_frames.scaled(1 / self.scale)
        if config.patch > 1:
            key_frames = key_frames.filtered(lambda signal: smoothed(signal, SAMPLING.seam_blur * config.patch))
        clock = _eased_clock(segment.frames, from_rest=not segment.lead)[segment.lead :]
        seen = key_frames.at(clock / config.stride)
        motion = seen.moved(interpolated(self._track, clock))
        if not segment.is_planned:
            motion = motion.moved(composed(segment.start, inverted(motion.object[0])))
            return motion if config.track_frame else with_detected_contacts(motion, segment.shape)
        seen = replace(seen, anchor=seen.anchor * torch.tensor([0, 0, 1]))  # The plan is exactly under the anchor.
        motion = motion.with_object_of(seen.moved(interpolated(segment.placed, clock)))
        if self.follows_contacts:
            frames = clock.round().long()
            motion = replace(motion, touching=segment.touching[frames], planted=segment.planted[frames])
        return motion

    @cached_property
    def _track(self) -> Tensor:
        """(T, 3) for every frame up to the last key frame: the plan's track, or the generated one from the origin."""
        frames = torch.arange((len(self.key_frames) - 1) * self.config.stride + 1)
        if self.segment.is_planned:
            return self.segment.track[frames.clamp_max(self.segment.frames - 1)]
        return interpolated(
            smoothed(self.features.track() / torch.tensor([self.scale, self.scale, 1]), SAMPLING.free_track_blur),
            frames / self.config.stride,
        )


def _eased_clock(frames: int, from_rest: bool) -> Tensor:
    """(T,): the frames' numbers, warped so that time comes to rest, and perhaps starts from rest."""

    def eased_in(clock: Tensor) -> Tensor:
        s = clock / SAMPLING.easing
        return torch.where(s < 1, SAMPLING.easing * s * s * (2 - s), clock)

    clock = torch.arange(float(frames))
    return frames - 1 - eased_in(frames - 1 - (eased_in(clock) if from_rest else clock))
