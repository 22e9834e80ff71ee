"""Real legs for examples: pieces of walks on another body, joined where the person stands still."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.kinematics import to_local, to_world
from rog_models.body.skeleton import ANKLES, HEEL, HIPS, KNEES, TOES
from rog_models.geometry.rotations import composed, exp, inverted, log
from rog_models.motion import Motion
from rog_models.signals import ease, smoothed
from training.augment.posture import facing_angles, posed
from training.augment.tuning import AUGMENT
from training.walks.cleaning import track_of
from training.walks.walk_set import Walk, WalkSet

REST_KEPT = 6  # Frames of a rest that a piece keeps.
SHORTEST_PIECE = 30  # Frames.
TRIES = 60
_STANDING_PITCH = torch.tensor([0.0, 0.0, 0.12, 0.12, -0.07, -0.07])  # Of the hips, knees and ankles.


@dataclass(frozen=True)
class Piece:
    """Some frames of a walk."""

    walk: Walk
    start: int
    stop: int
    from_rest: bool = False
    to_rest: bool = False

    @classmethod
    def within(cls, walks: WalkSet, frames: int, rng: np.random.Generator) -> "Piece":
        """Up to so many frames from anywhere."""
        walk = walks.any_walk(rng)
        start = int(rng.integers(max(len(walk.motion) - frames, 0) + 1))
        return cls(walk, start, min(start + frames, len(walk.motion)))

    @classmethod
    def beside_rest(cls, walks: WalkSet, leaves: bool, rng: np.random.Generator) -> "Piece":
        """The frames that leave a rest, or else lead to one. They may reach to the next."""
        (walk, number), frames = walks.any_rest(rng), round(rng.uniform(*AUGMENT.piece_frames))
        rests = [(0, 0), *walk.rests, (len(walk.motion), len(walk.motion))]
        (_, moves), (halts, _) = rests[number + leaves : number + leaves + 2]
        from_rest = moves > 0 and (leaves or halts - moves <= frames)
        to_rest = halts < len(walk.motion) and (not leaves or halts - moves <= frames)
        start = moves - REST_KEPT if from_rest else max(halts - frames, moves)
        return cls(walk, start, halts + REST_KEPT if to_rest else min(moves + frames, halts), from_rest, to_rest)

    @property
    def velocity(self) -> Tensor:
        return self.walk.velocity[self.start : self.stop]

    def on_body(self, offsets: Tensor, rng: np.random.Generator, speed: float | None = None) -> Motion:
        """Perhaps mirrored, at another tempo and with other strides: those that keep it under `speed` m/s, if given."""
        tempo = rng.uniform(*AUGMENT.walk_tempo)
        stride = rng.uniform(*(AUGMENT.short_strides if rng.random() < AUGMENT.short_share else AUGMENT.long_strides))
        if speed is not None:
            wanted = speed / (tempo * self.velocity[:, :2].norm(dim=-1).quantile(0.8).item() + 1e-6)
            stride = float(np.clip(wanted, AUGMENT.short_strides[0], AUGMENT.long_strides[1]))
        motion = self.walk.motion[self.start : self.stop]
        motion = motion.mirrored() if rng.random() < 0.5 else motion
        motion = motion.at(torch.arange(0, len(motion) - 1, tempo))
        return _restrided(replace(motion, planted=motion.planted.round()), offsets, stride)


def drawn(draw: Callable[[], Piece], suits: Callable[[Piece], bool] = lambda piece: True) -> Piece | None:
    """The first of some pieces that is long enough, and suits."""
    pieces = (draw() for _ in range(TRIES))
    return next((piece for piece in pieces if piece.stop - piece.start >= SHORTEST_PIECE and suits(piece)), None)


def joined(first: Motion, second: Motion, frames: int) -> Motion:
    """One motion after the other, on the same spot, with a stand of so many frames in which the pose changes."""
    second = second.body_moved(composed(_between_feet(first[-1:]), inverted(_between_feet(second[:1]))))
    share = ease(torch.arange(1, frames + 1) / (frames + 1))
    ends = first[-1:].followed_by(second[:1])
    stand = ends.filtered(lambda signal: signal[0].lerp(signal[1], share.view(-1, *[1] * (signal.ndim - 1))))
    return first.followed_by(replace(stand, planted=torch.ones(frames, 2))).followed_by(second)


def at_rest(frame: Motion) -> Motion:
    """One frame of a standing person, made symmetrical."""
    angles = (facing_angles(frame) + facing_angles(frame.mirrored())) / 2
    level = replace(frame, R_world_bone=posed(frame, angles, frame.person), planted=torch.ones(1, 2))
    return replace(level, pelvis=level.pelvis + (_soles(frame) - _soles(level))[:, None] * torch.tensor([0, 0, 1]))


def _restrided(motion: Motion, offsets: Tensor, stride: float) -> Motion:
    """On a body with these offsets, with the path and the joints' swings scaled by `stride`."""
    track, legs = track_of(motion), KNEES + ANKLES
    size = offsets[legs].norm(dim=-1).sum() / motion.offsets[legs].norm(dim=-1).sum()
    seen = motion.body_moved(inverted(track))
    angles = log(to_local(seen.R_world_bone))
    middle = smoothed(angles, 15)
    middle[:, HIPS + legs, 1] = _STANDING_PITCH
    swing = torch.full((angles.shape[1], 1), stride)
    swing[KNEES] = min(stride, 1) ** 0.5  # A short step needs nearly as much room under the foot.
    R_world_bone = to_world(exp(middle.lerp(angles, swing)))
    scaled = replace(seen, offsets=offsets, pelvis=seen.pelvis * size, R_world_bone=R_world_bone)
    rise = smoothed(_soles(motion) - _soles(scaled), 1.5)[:, None] * torch.tensor([0, 0, 1])
    track[:, :2] *= size * stride
    return replace(scaled, pelvis=scaled.pelvis + rise).body_moved(track)


def _soles(motion: Motion) -> Tensor:
    """(T,): the height of the lowest heel or toe."""
    toes = motion.joints[:, TOES, 2]
    return toes.minimum(toes - HEEL * motion.R_world_bone[:, ANKLES, 2, 0]).amin(-1)


def _between_feet(frame: Motion) -> Tensor:
    """(3,): the floor pose midway between the feet."""
    x, y, _ = frame.R_world_bone[0, ANKLES, :, 0].sum(0)
    return torch.cat([frame.joints[0, TOES, :2].mean(0), torch.atan2(y, x)[None]])
