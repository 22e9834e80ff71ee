"""One sample of the generator, and its way from key frames in the track frame to a motion in the scene frame."""

from dataclasses import dataclass, replace
from functools import cached_property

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

    @cached_property
    def key_frames(self) -> Motion:
        """In the track frame."""
        return self.features.motion(self.conditions.offsets[0])

    def preview(self) -> Motion:
        """The key frames laid along their track, which is enough to compare samples."""
        return self.key_frames.moved(self._track[:: self.config.stride])

    def in_scene(self, key_frames: Motion) -> Motion:
        """This sample's key frames, perhaps changed by guidance, as every frame of the segment in the scene frame."""
        config, segment = self.config, self.segment
        if config.patch > 1:
            key_frames = key_frames.filtered(lambda signal: smoothed(signal, SAMPLING.seam_blur * config.patch))
        if segment.is_planned:  # The plan's track is exactly under the anchor.
            key_frames = replace(key_frames, anchor=key_frames.anchor * torch.tensor([0, 0, 1]))
        clock = _eased_clock(segment.frames)
        motion = key_frames.at(clock / config.stride).moved(interpolated(self._track, clock))
        if not segment.is_planned:
            motion = motion.moved(composed(segment.start, inverted(motion.object[0])))
        return motion if config.track_frame else with_detected_contacts(motion, segment.shape)

    @cached_property
    def _track(self) -> Tensor:
        """(T, 3) for every frame up to the last key frame: the plan's track, or the generated one from the origin."""
        frames = torch.arange((len(self.key_frames) - 1) * self.config.stride + 1)
        if self.segment.is_planned:
            return smoothed(self.segment.track[frames.clamp_max(self.segment.frames - 1)], SAMPLING.planned_track_blur)
        return interpolated(smoothed(self.features.track(), SAMPLING.free_track_blur), frames / self.config.stride)


def _eased_clock(frames: int) -> Tensor:
    """(T,): the frames' numbers, warped so that time starts from rest and comes to rest."""

    def eased_in(clock: Tensor) -> Tensor:
        s = clock / SAMPLING.easing
        return torch.where(s < 1, SAMPLING.easing * s * s * (2 - s), clock)

    return frames - 1 - eased_in(frames - 1 - eased_in(torch.arange(float(frames))))
