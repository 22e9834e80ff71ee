"""What the networks are conditioned on. A new thing to tell the generator of a plan is a row of `PLAN_FEATURES`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rog_models.body.skeleton import JOINTS, rest_positions
from rog_models.diffusion.features import track_velocity
from rog_models.geometry.keypoints import KEY_POINTS, OUTLINE_POINTS, key_points
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.segment import Segment

TEXT_WIDTH = 512
CLOCK_FRAMES = 35  # The time scale on which the clocks of the grasp and the release level off,
FOOT_CLOCK_FRAMES = 10  # and those of a foot's lifting and landing.
KNOWN_FRAMES = 4  # The key frames at the start of a window that may be given, and not generated.


class PlanFeature(NamedTuple):
    width: int
    # From a planned segment, its (T, 1) key frames' numbers and their stride, to (T, width) numbers of about unit size.
    encode: Callable[[Segment, Tensor, int], Tensor]


def _hold_clocks(segment: Segment, frame: Tensor, stride: int) -> Tensor:
    """The time since the grasp and until the release. An open end is infinitely far off."""
    grasp, release = (math.inf, math.inf) if segment.hold is None else segment.hold[2:]
    since, until = frame - (-math.inf if grasp is None else grasp), (math.inf if release is None else release) - frame
    return 2 * torch.cat([since, until], -1).div(CLOCK_FRAMES).tanh()


def _approach(segment: Segment, frame: Tensor, stride: int) -> Tensor:
    """While the person is told where to be: a flag, and their place and heading in the track frame."""
    place, yaw = composed(inverted(segment.track[::stride]), segment.person[::stride]).split(2, -1)
    return torch.cat([torch.ones_like(frame), place, yaw.cos(), yaw.sin()], -1) * (frame <= segment.arrival)


def _foot_clocks(segment: Segment, frame: Tensor, stride: int) -> Tensor:
    """For each foot: the time since and until it is lifted or set down, signed by its state, and its swing's phase."""
    lifted, frames = 1 - segment.planted.numpy(), np.arange(0, segment.frames, stride)
    columns = []
    for own in lifted.T:
        changes = np.concatenate([[-1e3], np.flatnonzero(np.diff(own)) + 0.5, [segment.frames + 1e3]])
        following = np.searchsorted(changes, frames)
        since, until, is_up = frames - changes[following - 1], changes[following] - frames, own[frames]
        phase = math.pi * since / (since + until)
        columns += [(2 * is_up - 1) * np.tanh(time / FOOT_CLOCK_FRAMES) for time in (since, until)]
        columns += [is_up * np.sin(phase), is_up * np.cos(phase)]
    return 1.5 * torch.from_numpy(np.stack(columns, -1)).float()


def _velocity(poses: Tensor, stride: int) -> Tensor:
    return track_velocity(poses[::stride]) * 60 / stride


# Stored examples hold these columns in this order, so new rows go last. Zeros must mean "not told".
PLAN_FEATURES = {
    "planned": PlanFeature(1, lambda segment, frame, stride: torch.ones_like(frame)),
    "track_velocity": PlanFeature(3, lambda segment, _, stride: _velocity(segment.track, stride)),
    "feet_lifted": PlanFeature(2, lambda segment, _, stride: 2 * (1 - segment.planted[::stride])),
    "hold_clocks": PlanFeature(2, _hold_clocks),
    "approach": PlanFeature(5, _approach),
    "person_velocity": PlanFeature(3, lambda segment, _, stride: _velocity(segment.person, stride)),
    "foot_clocks": PlanFeature(8, _foot_clocks),
    "style": PlanFeature(3, lambda segment, frame, _: segment.style.expand(len(frame), 3)),
    "known": PlanFeature(1, lambda segment, frame, _: 0 * frame),  # `Conditions.window` sets it.
}


def plan_width() -> int:
    return sum(feature.width for feature in PLAN_FEATURES.values())


def encoded_plan(segment: Segment, stride: int) -> Tensor:
    """(T, plan_width()) for the key frames, the last of which is at or past the segment's end. Zeros if it is free."""
    key_frames = math.ceil((segment.frames - 1) / stride) + 1
    if not segment.is_planned:
        return torch.zeros(key_frames, plan_width())
    frame = torch.arange(0, segment.frames, stride)[:, None]
    columns = torch.cat([feature.encode(segment, frame, stride) for feature in PLAN_FEATURES.values()], -1)
    return columns[torch.arange(key_frames).clamp_max(len(columns) - 1)]


def walking_text(action_texts: Mapping[str, Tensor]) -> Tensor:
    """The text embedding for a person who only walks or stands: the mean of the actions', which asks for none."""
    return torch.stack(list(action_texts.values())).mean(0)


class Conditions(NamedTuple):
    """For a batch of B clips, padded to T key frames. The object's points are in its approach frame, in metres."""

    text: Tensor  # (B, 512): CLIP's embedding
    text_mask: Tensor  # (B,): 0 where the text is dropped
    offsets: Tensor  # (B, 24, 3): the body's rest offsets
    rest_joints: Tensor  # (B, 24, 3): the paper's Q
    key_points: Tensor  # (B, 24, 3): the paper's P
    outline: Tensor  # (B, 30, 3): more points, on the side that faces the person
    length: Tensor  # (B,): key frames before the padding
    plan: Tensor  # (B, T, N): see `encoded_plan`

    @classmethod
    def of(cls, text: Tensor, offsets: Tensor, shape: Shape, seed: int, plan: Tensor) -> "Conditions":
        """A batch of one, whose key points are drawn with the seed."""
        rest_joints, points = torch.from_numpy(rest_positions(offsets.numpy())), key_points(shape, seed)
        parts = text, torch.ones(()), offsets, rest_joints, points, shape.outline, torch.tensor(len(plan)), plan
        return cls(*(part[None] for part in parts))

    @classmethod
    def blank(cls, batch: int, length: int) -> "Conditions":
        """Zeros of the right shapes, for tracing and warming up."""
        shapes = (TEXT_WIDTH,), (), (JOINTS, 3), (JOINTS, 3), (KEY_POINTS, 3), (OUTLINE_POINTS, 3)
        parts = [torch.zeros(batch, *shape) for shape in shapes]
        return cls(*parts, torch.full((batch,), length), torch.zeros(batch, length, plan_width()))  # type: ignore[call-arg]

    @classmethod
    def joined(cls, batches: Sequence["Conditions"], length: int) -> "Conditions":
        """One batch of all, padded to `length` key frames."""
        batches = [batch._replace(plan=padded(batch.plan, length)) for batch in batches]
        return cls(*(torch.cat(parts) for parts in zip(*batches, strict=True)))

    def to(self, device: torch.device) -> "Conditions":
        return Conditions(*(part.to(device) for part in self))

    def rows(self, which: slice) -> "Conditions":
        return Conditions(*(part[which] for part in self))

    def window(self, start: int, stop: int, known: int) -> "Conditions":
        """For some key frames of a batch of one, of which the first few may be `known`."""
        window = self._replace(plan=self.plan[:, start:stop].clone(), length=torch.tensor([stop - start]))
        window.plan_feature("known")[:, :known] = 2
        return window

    def plan_feature(self, name: str) -> Tensor:
        """(B, T, width): the plan's columns for one row of `PLAN_FEATURES`."""
        widths = [feature.width for feature in PLAN_FEATURES.values()]
        return self.plan.split(widths, -1)[list(PLAN_FEATURES).index(name)]

    @property
    def known(self) -> Tensor:
        """(B, T, 1): True where the generator is given clean features in place of noisy ones."""
        return self.plan_feature("known") > 0

    @property
    def present(self) -> Tensor:
        """(B, T): False on the padding."""
        return torch.arange(self.plan.shape[1], device=self.length.device) < self.length[:, None]


def padded(clips: Tensor, length: int) -> Tensor:
    """(B, T, N) with zeros up to `length` frames."""
    return pad(clips, (0, 0, 0, length - clips.shape[1]))
