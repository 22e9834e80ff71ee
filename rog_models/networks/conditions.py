"""What the networks are told."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from rog_models.body.skeleton import JOINTS, rest_positions
from rog_models.geometry.keypoints import KEY_POINTS, OUTLINE_POINTS, key_points
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.networks.frames import pace_of
from rog_models.planning.plan import Plan

TEXT_WIDTH = 512
GUIDE_WIDTH = 13


class Conditions(NamedTuple):
    """For a batch of B clips, padded to T key frames."""

    text: Tensor  # (B, 512): CLIP's embedding
    heeds_text: Tensor  # (B,): 0 where the text is dropped
    offsets: Tensor  # (B, 24, 3)
    rest_joints: Tensor  # (B, 24, 3): the paper's Q
    key_points: Tensor  # (B, 24, 3): the paper's P
    outline: Tensor  # (B, 30, 3)
    length: Tensor  # (B,): key frames before the padding
    guide: Tensor  # (B, T, 13): the plan, or zeros where the generator is free

    @classmethod
    def of(cls, text: Tensor, offsets: Tensor, shape: Shape, seed: int, guide: Tensor) -> "Conditions":
        """A batch of one."""
        rest_joints, points = torch.from_numpy(rest_positions(offsets.numpy())), key_points(shape, seed)
        parts = text, torch.ones(()), offsets, rest_joints, points, shape.outline, torch.tensor(len(guide)), guide
        return cls(*(part[None] for part in parts))

    @classmethod
    def blank(cls, batch: int, length: int) -> "Conditions":
        """Zeros of the right shapes, for tracing and warming up."""
        shapes = (TEXT_WIDTH,), (), (JOINTS, 3), (JOINTS, 3), (KEY_POINTS, 3), (OUTLINE_POINTS, 3)
        parts = [torch.zeros(batch, *shape) for shape in shapes]
        return cls(*parts, torch.full((batch,), length), torch.zeros(batch, length, GUIDE_WIDTH))  # type: ignore[call-arg]

    @classmethod
    def joined(cls, batches: Sequence["Conditions"], length: int) -> "Conditions":
        batches = [batch._replace(guide=padded(batch.guide, length)) for batch in batches]
        return cls(*(torch.cat(parts) for parts in zip(*batches, strict=True)))

    def to(self, device: torch.device) -> "Conditions":
        return Conditions(*(part.to(device) for part in self))

    def rows(self, which: slice) -> "Conditions":
        return Conditions(*(part[which] for part in self))

    @property
    def present(self) -> Tensor:
        """(B, T): False on the padding."""
        return torch.arange(self.guide.shape[1], device=self.length.device) < self.length[:, None]


def padded(clips: Tensor, length: int) -> Tensor:
    """(B, T, N) with zeros up to `length` frames."""
    return pad(clips, (0, 0, 0, length - clips.shape[1]))


def free_guide(key_frames: int) -> Tensor:
    return torch.zeros(key_frames, GUIDE_WIDTH)


def guide_of(plan: Plan, stride: int) -> Tensor:
    """(T, 13): a plan's key frames, as numbers of about unit size that do not grow with its length."""
    frame = torch.arange(0, len(plan), stride)[:, None]
    track = plan.track[::stride]
    person = composed(inverted(track), plan.person[::stride])
    walking = torch.cat([torch.ones_like(frame), person[:, :2], person[:, 2:].cos(), person[:, 2:].sin()], -1)
    clocks = torch.cat([frame - plan.grasp, plan.release - frame], -1).div(35).tanh()
    pace, lifted = pace_of(track) * 60 / stride, 2 * (1 - plan.planted[::stride])
    return torch.cat([torch.ones_like(frame), pace, lifted, 2 * clocks, walking * (frame <= plan.arrival)], -1)
