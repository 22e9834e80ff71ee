"""Training examples: clips as they are, or re-solved by the same solver that cleans generated motion."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import PALMS, TOES
from rog_models.config import Habit, ModelConfig
from rog_models.geometry.rotations import inverted
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.networks.conditions import Conditions, guide_of
from rog_models.networks.frames import FULL_WIDTH, Frames
from rog_models.planning.plan import Plan
from rog_models.quality import figures, obeys
from rog_models.solve.contact import Contacts
from rog_models.solve.resting import settle
from rog_models.timeline import runs, smoothed
from training.augment.objects import varied
from training.augment.posture import Postures
from training.augment.redirect import random_plan, redirected
from training.augment.retarget import with_another_body, with_another_object
from training.data.clip import Clip, hold_of

PLANNED_SHARE = 0.35
OWN_OBJECT_SHARE = 0.06
LONGEST = 480  # Frames.
_MIRROR = torch.tensor([1.0, -1.0, 1.0]).diag()


@dataclass(frozen=True)
class Example:
    frames: Tensor  # (T, 297) key frames
    conditions: Conditions  # A batch of one.
    planned: bool  # Whether it makes sense only with its guide.

    @classmethod
    def of(
        cls, motion: Motion, shape: Shape, text: Tensor, config: ModelConfig, seed: int, plan: Plan | None
    ) -> "Example":
        """From a motion's key frames. Without a plan, the guide is read off the motion."""
        stride = config.stride
        guide = guide_of(plan or _plan_of(motion, stride), stride)
        track = plan.track[::stride] if plan else _track_of(motion, stride) * config.additions
        conditions = Conditions.of(text, motion.offsets, shape, seed, guide)
        return cls(Frames.of(motion, track, conditions.key_points[0]).pack(FULL_WIDTH), conditions, plan is not None)

    @classmethod
    def as_captured(cls, clip: Clip, text: Tensor, config: ModelConfig, seed: int, mirrored: bool = False) -> "Example":
        motion, shape = clip.motion[: LONGEST : config.stride], clip.shape
        if mirrored:
            motion, shape = motion.mirrored(), shape.transformed(_MIRROR)
        return cls.of(motion, shape, text, config, seed, None)


@dataclass(frozen=True)
class Resolver:
    """Draws re-solved clips of each action, with every subject about as often as any other."""

    clips: dict[str, list[Clip]]
    habits: dict[str, Habit]
    shapes: list[Shape]
    postures: Postures
    stride: int

    def draw(self, action: str, rng: np.random.Generator) -> tuple[Motion, Shape, Plan | None] | None:
        """Key frames, or None if the solver could not make this draw clean."""
        habit, planned = self.habits[action], rng.random() < PLANNED_SHARE
        clip = self._clip(action, rng)
        motion, own, yaw = clip.motion, clip.shape, clip.person_yaw
        if rng.random() < 0.5:
            motion, own, yaw = motion.mirrored(), own.transformed(_MIRROR), -yaw
        motion, own = with_another_body(_retimed(motion, rng), own, rng)
        shape, wish, plan = own, None, None
        by_hand = bool(motion.touching[:, :2].any()) and not motion.touching[:, 2:].any()
        upright = motion.R_world_object[:, 2, 2].min() > 0.4
        if by_hand and (rng.random() > OWN_OBJECT_SHARE or not upright):
            yaw = yaw + rng.normal(0, 0.1)
            shape = varied(self.shapes[rng.integers(len(self.shapes))], habit, rng)
            motion, wish = with_another_object(
                motion.object_turned(yaw), own.seen_from(yaw), shape, habit, self.postures, rng
            )
            if planned and motion.touching[:, :2].amax(0).all():
                plan = random_plan(shape, habit, rng)
                motion, wish = redirected(motion, wish, shape, habit, plan)
        if len(motion) > LONGEST:
            return None
        if plan is None:
            motion = motion.moved(inverted(motion.object[0]))
        contacts = Contacts.of(settle(motion, shape), shape, wish)
        solved = contacts.sketch(self.stride)
        return (solved, shape, plan) if _is_clean(solved, contacts, habit, self.stride) else None

    def _clip(self, action: str, rng: np.random.Generator) -> Clip:
        clips = self.clips[action]
        takes = Counter((clip.subject, clip.object_name) for clip in clips)
        shares = np.array([takes[clip.subject, clip.object_name] ** -0.5 for clip in clips])
        return clips[rng.choice(len(clips), p=shares / shares.sum())]


def _retimed(motion: Motion, rng: np.random.Generator) -> Motion:
    """A little slower or quicker, and standing for a moment at either end."""
    frames = 3 * round(len(motion) * rng.uniform(0.95, 1.25) / 3) + 1
    grasp, release = runs(motion.touching.amax(-1) > 0.5, bridge=frames)[0]
    before, after = (3 * int(rng.integers(2, 5) * (spare < 30)) for spare in (grasp, len(motion) - release))
    clock = torch.cat(
        [torch.zeros(before), torch.linspace(0, len(motion) - 1, frames), torch.full((after,), len(motion) - 1)]
    )
    return motion.at(smoothed(clock, 5))


def _is_clean(solved: Motion, contacts: Contacts, habit: Habit, stride: int) -> bool:
    holding = solved.touching[:, :2] > 0.5
    palm_miss = (solved.joints[:, PALMS] - contacts.grips.palms[::stride]).norm(dim=-1) * holding
    toe_miss = (solved.joints[:, TOES] - contacts.feet.toes[::stride]).norm(dim=-1)
    measured = figures(solved, contacts.shape)
    steady = measured["acceleration"] < 4.5 * stride**2 and measured["through_body"] < 0.02
    return steady and palm_miss.max() < 0.04 and toe_miss.max() < 0.04 and obeys(solved, contacts.shape, habit)


def _track_of(motion: Motion, stride: int) -> Tensor:
    return smoothed(motion.object, 6 / stride)


def _plan_of(motion: Motion, stride: int) -> Plan:
    grasp, release = hold_of(motion)
    track, person, planted = (
        signal.repeat_interleave(stride, 0) for signal in (_track_of(motion, stride), motion.person, motion.planted)
    )
    return Plan(track, person, planted, max(grasp * stride - 14, 0), grasp * stride, release * stride)
