"""Training examples: clips as they are, or re-solved by the same solver that cleans generated motion."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import PALMS, TOES
from rog_models.config import ModelConfig
from rog_models.contacts import FEET, HANDS, Contact, contacts_from
from rog_models.diffusion.conditions import Conditions, encoded_plan
from rog_models.diffusion.features import FULL_WIDTH, Features
from rog_models.geometry.rotations import inverted
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.quality import figures, obeys
from rog_models.segment import Segment
from rog_models.signals import runs, smoothed
from rog_models.skills import Action
from rog_models.solve.contact import ContactProblem
from rog_models.solve.resting import settle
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
    planned: bool  # Whether it makes sense only with its plan.

    @classmethod
    def of(
        cls, motion: Motion, shape: Shape, text: Tensor, config: ModelConfig, seed: int, plan: Segment | None
    ) -> "Example":
        """From a motion's key frames. Without a plan, one is read off the motion."""
        stride = config.stride
        encoded = encoded_plan(plan or _plan_of(motion, shape, stride), stride)[: len(motion)]
        track = plan.track[::stride] if plan else _track_of(motion, stride) * config.track_frame
        conditions = Conditions.of(text, motion.offsets, shape, seed, encoded)
        return cls(Features.of(motion, track, conditions.key_points[0]).pack(FULL_WIDTH), conditions, plan is not None)

    @classmethod
    def as_captured(cls, clip: Clip, text: Tensor, config: ModelConfig, seed: int, mirrored: bool = False) -> "Example":
        motion, shape = clip.motion[: LONGEST : config.stride], clip.shape
        if mirrored:
            motion, shape = motion.mirrored(), shape.transformed(_MIRROR)
        return cls.of(motion, shape, text, config, seed, None)


@dataclass(frozen=True)
class Augmenter:
    """Draws re-solved clips of each action, with every subject about as often as any other."""

    clips: dict[str, list[Clip]]
    actions: dict[str, Action]
    shapes: list[Shape]
    postures: Postures
    stride: int

    def draw(self, name: str, rng: np.random.Generator) -> tuple[Motion, Shape, Segment | None] | None:
        """Key frames, or None if the solver could not make this draw clean."""
        action, planned = self.actions[name], rng.random() < PLANNED_SHARE
        clip = self._clip(name, rng)
        motion, own, yaw = clip.motion, clip.shape, clip.person_yaw
        if rng.random() < 0.5:
            motion, own, yaw = motion.mirrored(), own.transformed(_MIRROR), -yaw
        motion, own = with_another_body(_retimed(motion, rng), own, rng)
        shape, grips, plan = own, None, None
        by_hand = bool(motion.touching[:, :2].any()) and not motion.touching[:, 2:].any()
        upright = motion.R_world_object[:, 2, 2].min() > 0.4
        if by_hand and (rng.random() > OWN_OBJECT_SHARE or not upright):
            yaw = yaw + rng.normal(0, 0.1)
            shape = varied(self.shapes[rng.integers(len(self.shapes))], action, rng)
            motion, grips = with_another_object(
                motion.object_turned(yaw), own.seen_from(yaw), shape, action, self.postures, rng
            )
            if planned and motion.touching[:, :2].amax(0).all():
                plan = random_plan(shape, action, rng)
                motion, grips = redirected(motion, grips, shape, action, plan)
        if len(motion) > LONGEST:
            return None
        if plan is None:
            motion = motion.moved(inverted(motion.object[0]))
        problem = ContactProblem.of(settle(motion, shape), shape, grips)
        solved = problem.coarse(self.stride)
        return (solved, shape, plan) if _is_clean(solved, problem, action, self.stride) else None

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


def _is_clean(solved: Motion, problem: ContactProblem, action: Action, stride: int) -> bool:
    holding = solved.touching[:, :2] > 0.5
    palm_miss = (solved.joints[:, PALMS] - problem.hands.palms[::stride]).norm(dim=-1) * holding
    toe_miss = (solved.joints[:, TOES] - problem.feet.toes[::stride]).norm(dim=-1)
    measured = figures(solved, problem.shape)
    steady = measured["acceleration"] < 4.5 * stride**2 and measured["through_body"] < 0.02
    return steady and palm_miss.max() < 0.04 and toe_miss.max() < 0.04 and obeys(solved, problem.shape, action.skill)


def _track_of(motion: Motion, stride: int) -> Tensor:
    return smoothed(motion.object, 6 / stride)


def _plan_of(motion: Motion, shape: Shape, stride: int) -> Segment:
    """The plan that key frames would have followed."""
    grasp, release = (stride * frame for frame in hold_of(motion))
    track, person, planted = (
        signal.repeat_interleave(stride, 0) for signal in (_track_of(motion, stride), motion.person, motion.planted)
    )
    contacts = (*(Contact(hand, "object", grasp, release) for hand in HANDS), *contacts_from(planted, FEET, "world"))
    return Segment(len(track), shape, track[0], 0.0, track, person, max(grasp - 14, 0), contacts)
