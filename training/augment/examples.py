"""Training examples: clips as they are, or re-solved by the same solver that cleans generated motion."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.postures import Postures
from rog_models.body.skeleton import PALMS, TOES
from rog_models.config import ModelConfig
from rog_models.contacts import FEET, HANDS, Contact, contacts_from
from rog_models.diffusion.conditions import KNOWN_FRAMES, Conditions, encoded_plan
from rog_models.diffusion.features import FULL_WIDTH, Features
from rog_models.geometry.rotations import composed, inverted, on_floor
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.motion import Motion
from rog_models.planning.tuning import PLANNING
from rog_models.quality import figures, obeys
from rog_models.segment import Segment
from rog_models.signals import runs, smoothed
from rog_models.skills import Action
from rog_models.solve.contact import ContactProblem
from rog_models.solve.resting import settle
from training.augment.legs import Piece
from training.augment.objects import varied
from training.augment.redirect import FAR, Legs, random_legs, redirected
from training.augment.retarget import random_offsets, with_another_body, with_another_object
from training.augment.tuning import AUGMENT
from training.data.clip import Clip, hold_of
from training.dataset import Example
from training.walks.walk_set import WalkSet

LONGEST = 480  # Frames.
_MIRROR = torch.tensor([1.0, -1.0, 1.0]).diag()

Drawn = tuple[Motion, Shape, Segment | None]  # Key frames, their object, and the plan that they follow.


def example_of(
    motion: Motion, shape: Shape, text: Tensor, config: ModelConfig, seed: int, plan: Segment | None
) -> Example:
    """From a motion's key frames. Without a plan, one is read off the motion."""
    stride = config.stride
    encoded = encoded_plan(plan or _plan_of(motion, shape, stride), stride)[: len(motion)]
    track = plan.track[::stride] if plan else _track_of(motion, stride) * config.track_frame
    conditions = Conditions.of(text, motion.offsets, shape, seed, encoded)
    features = Features.of(motion, track, conditions.key_points[0], plan.placed[::stride] if plan else None)
    return Example(features.pack(FULL_WIDTH), conditions, plan is not None)


def window_of(example: Example, longest: int, rng: np.random.Generator) -> Example:
    """A random stretch of up to so many key frames, whose first ones are usually given to the generator."""
    spare = max(len(example.frames) - longest, 0)
    start = int(np.clip(rng.integers(-spare // 4, spare + spare // 4 + 1), 0, spare))
    frames, known = example.frames[start : start + longest].clone(), rng.random() < AUGMENT.known_share
    return Example(frames, example.conditions.window(start, start + len(frames), KNOWN_FRAMES * known), True)


def captured_example(clip: Clip, text: Tensor, config: ModelConfig, seed: int, mirrored: bool = False) -> Example:
    motion, shape = clip.motion[: LONGEST : config.stride], clip.shape
    if mirrored:
        motion, shape = motion.mirrored(), shape.transformed(_MIRROR)
    return example_of(motion, shape, text, config, seed, None)


@dataclass(frozen=True)
class Augmenter:
    """Draws re-solved clips of each action, with every subject about as often as any other."""

    clips: dict[str, list[Clip]]
    actions: dict[str, Action]
    shapes: list[Shape]
    postures: Postures
    stride: int
    walks: WalkSet | None

    def walk(self, name: str | None, frames: int, rng: np.random.Generator) -> Drawn:
        """The key frames of a walk with empty hands: with an action's name, towards an object that is still far."""
        assert self.walks is not None
        subject = self._clip(str(rng.choice(list(self.clips))), rng).motion.offsets.numpy()
        piece, shape = Piece.within(self.walks, round(frames * AUGMENT.walk_tempo[1]), rng), NO_SHAPE
        motion = piece.on_body(random_offsets(subject, rng), rng)
        if name is not None:
            shape = varied(self.shapes[rng.integers(len(self.shapes))], self.actions[name], rng)
        plan = Legs(motion, piece.walk.style, len(motion) + FAR, len(motion) + 2 * FAR).segment(shape)
        solved = ContactProblem.of(motion, NO_SHAPE, trust_steps=True).coarse(self.stride)
        return solved, shape, replace(plan, placed=torch.zeros_like(plan.placed))

    def draw(self, name: str, planned: bool, rng: np.random.Generator) -> Drawn | None:
        """Key frames, on the legs of a walk if `planned`; or None if the solver could not make this draw clean."""
        action, clip = self.actions[name], self._clip(name, rng)
        motion, own, yaw = clip.motion, clip.shape, clip.person_yaw
        if rng.random() < 0.5:
            motion, own, yaw = motion.mirrored(), own.transformed(_MIRROR), -yaw
        motion, own = with_another_body(_retimed(motion, rng), own, rng)
        shape, grips, plan = own, None, None
        by_hand = bool(motion.touching[:, :2].any()) and not motion.touching[:, 2:].any()
        upright = motion.R_world_object[:, 2, 2].min() > 0.4
        if by_hand and (planned or rng.random() > AUGMENT.own_object_share or not upright):
            yaw = yaw + rng.normal(0, 0.1)
            shape = varied(self.shapes[rng.integers(len(self.shapes))], action, rng)
            motion, grips = with_another_object(
                motion.object_turned(yaw), own.seen_from(yaw), shape, action, self.postures, rng
            )
        if planned:
            if self.walks is None or grips is None or not motion.touching[:, :2].amax(0).all():
                return None
            if (legs := random_legs(self.walks, action, motion.offsets, rng)) is None:
                return None
            plan = legs.segment(shape)
            if (
                shape.distance(on_floor(composed(inverted(plan.placed), plan.person)[:, :2])).min()
                < PLANNING.clearance / 2
            ):
                return None  # This walk came through the object.
            motion, grips = redirected(motion, grips, shape, action, legs, plan)
        if len(motion) > LONGEST:
            return None
        if plan is None:
            motion = motion.moved(inverted(motion.object[0]))
        holds = [] if plan is None or plan.hold is None else [_opened(plan.hold, plan.frames)]
        problem = ContactProblem.of(settle(motion, shape, planned=holds), shape, grips, trust_steps=planned)
        solved = problem.coarse(self.stride)
        is_right = planned or obeys(solved, shape, action.skill)
        return (solved, shape, plan) if is_right and _is_clean(solved, problem, self.stride) else None

    def _clip(self, action: str, rng: np.random.Generator) -> Clip:
        clips = self.clips[action]
        takes = Counter((clip.subject, clip.object_name) for clip in clips)
        shares = np.array([takes[clip.subject, clip.object_name] ** -0.5 for clip in clips])
        return clips[rng.choice(len(clips), p=shares / shares.sum())]


def _opened(hold: Contact, frames: int) -> Contact:
    """With the ends that lie outside so many frames open."""
    start, stop = hold.span(frames)
    return hold._replace(start=start if start > 0 else None, stop=stop if stop < frames else None)


def _retimed(motion: Motion, rng: np.random.Generator) -> Motion:
    """A little slower or quicker, and standing for a moment at either end."""
    frames = 3 * round(len(motion) * rng.uniform(*AUGMENT.clip_tempo) / 3) + 1
    grasp, release = runs(motion.touching.amax(-1) > 0.5, bridge=frames)[0]
    before, after = (3 * int(rng.integers(2, 5) * (spare < 30)) for spare in (grasp, len(motion) - release))
    clock = torch.cat(
        [torch.zeros(before), torch.linspace(0, len(motion) - 1, frames), torch.full((after,), len(motion) - 1)]
    )
    return motion.at(smoothed(clock, 5))


def _is_clean(solved: Motion, problem: ContactProblem, stride: int) -> bool:
    holding = solved.touching[:, :2] > 0.5
    palm_miss = (solved.joints[:, PALMS] - problem.hands.palms[::stride]).norm(dim=-1) * holding
    toe_miss = (solved.joints[:, TOES] - problem.feet.toes[::stride]).norm(dim=-1)
    measured = figures(solved, problem.shape)
    return bool(
        measured["acceleration"] < AUGMENT.worst_acceleration * stride**2
        and measured["through_body"] < AUGMENT.worst_through_body
        and max(palm_miss.max(), toe_miss.max()) < AUGMENT.worst_miss
    )


def _track_of(motion: Motion, stride: int) -> Tensor:
    return smoothed(motion.object, 6 / stride)


def _plan_of(motion: Motion, shape: Shape, stride: int) -> Segment:
    """The plan that key frames would have followed."""
    grasp, release = (stride * frame for frame in hold_of(motion))
    track, person, planted = (
        signal.repeat_interleave(stride, 0) for signal in (_track_of(motion, stride), motion.person, motion.planted)
    )
    contacts = (*(Contact(hand, "object", grasp, release) for hand in HANDS), *contacts_from(planted, FEET, "world"))
    return Segment(len(track), shape, track[0], 0.0, track, person, max(grasp - 14, 0), contacts, track)
