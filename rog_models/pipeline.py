"""The way of a request. Its words have become steps, and each goes: plan, sample, guide, solve, gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, cycle, islice
from typing import Any, NamedTuple

import torch
from numpy.random import Generator as Rng
from torch import Tensor

from rog_models.diffusion.conditions import walking_text
from rog_models.diffusion.sample import Sample
from rog_models.diffusion.sampler import Sampler
from rog_models.errors import GripError, QualityError, SceneError
from rog_models.gate import GATE, excess, faults
from rog_models.geometry import keypoints
from rog_models.geometry.rotations import about_z
from rog_models.interaction import Interaction
from rog_models.language.clip import ClipText
from rog_models.load import lifts, pushed_instead
from rog_models.motion import Motion
from rog_models.planning.planner import SLIDING_FRAMES, free_segments, legs, plan
from rog_models.progress import Progress, map_on_threads
from rog_models.quality import figures, obeys, squeeze
from rog_models.request import Request
from rog_models.segment import HISTORY, Segment
from rog_models.solve.field import fitted_to_field
from rog_models.solve.posture import handling
from rog_models.solve.ranking import correction_needed
from rog_models.solve.segments import solve_segment
from rog_models.steps import Step


class Attempt(NamedTuple):
    """One finished sample of one step."""

    motion: Motion  # In the scene frame.
    key_points: Tensor  # (24, 3), in the object frame
    quality: dict[str, float]
    begins: str = ""  # The action of the command that begins with it, if one does.


@dataclass(frozen=True)
class Pipeline:
    sampler: Sampler
    clip: ClipText
    solve: bool  # Whether free requests are solved and gated too. If not, their results are the networks' own.

    def run(self, request: Request, rngs: dict[int, Rng], progress: Progress) -> list[Interaction]:
        """A result for each seed of `rngs`, which depends on that seed's random numbers alone."""
        if request.is_directed and not self.sampler.weights.config.plan_features:
            raise SceneError(
                "These weights, of the paper's preset, take no person_at, goal, via, unusual duration or sequence."
            )
        if len(rngs) == 1 or (self.sampler.threads == 1 and not request.world.parts):
            made = self._steps(request, list(rngs.values()), progress)
        else:
            made = map_on_threads(
                lambda rng: self._steps(request, [rng], Progress())[0], rngs.values(), self.sampler.threads, progress
            )
        return [_result(request, seed, attempts) for seed, attempts in zip(rngs, made, strict=True)]

    @torch.no_grad()
    def _steps(self, request: Request, rngs: list[Rng], progress: Progress) -> list[tuple[Attempt, ...]]:
        """For each variation, an attempt for each step, which continues from the last frames of the one before.

        In a world each variation has legs of its own, so there is only one.
        """
        previous, by_leg = [request.previous] * len(rngs), []
        for index, step in enumerate(request.steps):
            by_leg += self._legs(request, step, previous, rngs, progress.part(index, len(request.steps)))
            previous = [attempt.motion[-HISTORY:] for attempt in by_leg[-1]]
        return list(zip(*by_leg, strict=True))

    def _legs(
        self, request: Request, step: Step, before: Sequence[Motion | None], rngs: list[Rng], progress: Progress
    ) -> list[list[Attempt]]:
        """The attempts for each leg of a step. What need only be moved is pushed, if no grip holds it up."""
        try:
            return self._own_legs(request, step, before, rngs, progress)
        except GripError:
            if (pushed := pushed_instead(step, request.actions)) is None:
                raise
        return self._own_legs(request, pushed, before, rngs, progress)

    def _own_legs(
        self, request: Request, step: Step, before: Sequence[Motion | None], rngs: list[Rng], progress: Progress
    ) -> list[list[Attempt]]:
        """If one that took a side of the object is broken, another is tried; and then, for a lift, a planned carry."""
        is_free = not request.is_directed and not self.solve
        own, previous, frames_left = [step] if is_free else legs(request, step, before[0], rngs[0]), before, step.frames
        by_leg: list[list[Attempt]] = []
        for number, leg in enumerate(own):
            is_timed = frames_left and not all(each.is_implied for each in own[: number + 1])
            frames = (frames_left or 0) - SLIDING_FRAMES * (len(own) - number - 1) if is_timed else leg.frames
            try:
                made = self._step(request, replace(leg, frames=frames), previous, rngs, progress.part(number, len(own)))
            except QualityError:
                if leg.way is not None and len(step.failed_sides) < GATE.other_sides:
                    step = replace(step, failed_sides=(*step.failed_sides, leg.way.approach_yaw))
                elif not leg.is_carry and request.postures and lifts(step, request.actions):
                    step = replace(step, is_carry=True)
                else:
                    raise
                return self._own_legs(request, step, before, rngs, progress)
            by_leg.append([each._replace(begins="" if number or step.is_implied else step.action) for each in made])
            previous = [attempt.motion[-HISTORY:] for attempt in made]
            frames_left = frames_left and frames_left - len(made[0].motion) + 1
        return by_leg

    def _step(
        self, request: Request, step: Step, previous: Sequence[Motion | None], rngs: list[Rng], progress: Progress
    ) -> list[Attempt]:
        """Each variation's best attempt. Those that are broken get fresh candidates, for a few rounds."""
        solve, text = self.solve or request.is_directed, self._text(request, step)
        attempts: list[list[Attempt]] = [[] for _ in rngs]
        waiting = list(range(len(rngs)))
        for round_ in range(GATE.carry_rounds if step.is_carry else GATE.rounds):
            segments = [self._segments(request, replace(step, tries=round_), previous[i], rngs[i]) for i in waiting]
            tick = partial(progress.part(0, 2), "sampling")
            candidates = self.sampler.sample(segments, [rngs[i] for i in waiting], text, request.offsets, tick)
            for done, (i, samples) in enumerate(zip(waiting, candidates, strict=True)):
                ranked = sorted(samples, key=partial(_cost, request, step)) if len(samples) > 1 else samples
                guided = ((sample, self._rough(sample)) for sample in ranked)
                solves = (
                    GATE.solves if step.action in request.actions and not step.is_carry else 1
                )  # Only near an object can a retreat help.
                for tries, (sample, motion) in enumerate(islice(cycle(guided), solves), start=2 * round_):
                    progress.part(1, 2)("solving", done / len(waiting))
                    attempts[i].append(self._attempt(request, step, sample, motion, solve, tries * GATE.retreat))
                    if not solve or not excess(attempts[i][-1].quality):
                        break
            best = [min(own, key=lambda attempt: excess(attempt.quality)) for own in attempts]
            waiting = [i for i in waiting if solve and faults(best[i].quality)]
            if not waiting:
                return best
        raise QualityError(
            f"Every attempt to {step.action}{' this object' * (step.action in request.actions)} came out broken; "
            f"in the best, {'; '.join(faults(best[waiting[0]].quality))}. Try another seed, action or scene."
        )

    def _text(self, request: Request, step: Step) -> Tensor:
        weights = self.sampler.weights
        if weights.config.text == "command":
            return self.clip.embed([request.command])[0]
        is_walk = step.is_carry or step.action not in weights.action_texts
        return walking_text(weights.action_texts) if is_walk else weights.action_texts[step.action]

    def _segments(self, request: Request, step: Step, previous: Motion | None, rng: Rng) -> list[Segment]:
        """The candidates for a step. With weights that can walk, whatever is to be solved is planned."""
        if not request.is_directed and not (request.can_walk and self.solve):
            return free_segments(request, step, self.sampler.candidates, rng)
        return [plan(request, step, previous, rng)] * (1 if request.can_walk else self.sampler.candidates)

    def _attempt(
        self, request: Request, step: Step, sample: Sample, motion: Motion, solve: bool, retreat: float
    ) -> Attempt:
        """Solve a sample's guided motion, and measure it."""
        segment = sample.segment
        if solve:
            motion = solve_segment(motion, segment, request.world, sample.follows_contacts, retreat)
        quality = figures(motion, segment.shape, request.world)
        quality["obeys"] = float(_obeys(request, step, sample, motion))
        if solve and request.postures:
            quality["squeeze"] = squeeze(motion.object_turned(-segment.approach_yaw), request.object)
        key_points = sample.conditions.key_points[0] @ about_z(torch.tensor(segment.approach_yaw)).T / sample.scale
        if segment.handled_shape is not segment.shape:  # The generator was told of no object.
            key_points = keypoints.key_points(request.object.shape, 0)
        return Attempt(motion.object_turned(-segment.approach_yaw), key_points, quality)

    def _rough(self, sample: Sample) -> Motion:
        """Every frame in the scene frame: guided, or bent to an object whose poses are planned."""
        segment, motion, postures = sample.segment, sample.in_scene(self._guided(sample)), self.sampler.weights.postures
        if segment.carry is None or segment.grasp is None or postures is None:
            return motion
        return handling(motion, segment.person[segment.lead :], segment.carry, segment.grasp, postures)

    def _guided(self, sample: Sample) -> Motion:
        """The sample's key frames, fitted to the relation model's field wherever the object may be touched."""
        guide, key_frames = self.sampler.final_guide, sample.key_frames
        if guide is None:
            return key_frames
        parts, done = [], 0
        for start, stop in sample.guided_spans():
            part, conditions = key_frames[start:stop], sample.conditions.window(start, stop, 0)
            parts += [key_frames[done:start], fitted_to_field(part, *guide.propose(part, conditions))]
            done = stop
        return Motion.joined([*parts, key_frames[done:]])


def _cost(request: Request, step: Step, sample: Sample) -> float:
    """Metres by which the solve would have to correct a sample. The cheapest is tried first."""
    motion = sample.preview()
    cost = correction_needed(motion, sample.segment.shape, request.world)
    cost += GATE.disobeying * (not _obeys(request, step, sample, motion))
    return cost + GATE.holding_on * bool(motion.touching[-1].max() > 0.5)


def _obeys(request: Request, step: Step, sample: Sample, motion: Motion) -> bool:
    if step.action not in request.actions or step.is_implied or step.is_carry or sample.segment.starts_holding:
        return True  # The plan alone decides these, and a part of an action need not look like all of it.
    return obeys(motion, sample.segment.shape, request.actions[step.action].skill, step.hands, request.world)


def _result(request: Request, seed: int, attempts: Sequence[Attempt]) -> Interaction:
    """The steps on one timeline, in the world frame. Each starts with the frame that the one before ended on."""
    (motion, key_points, quality, _), *later = attempts
    if later:
        motion = Motion.joined([motion, *(attempt.motion[1:] for attempt in later)])
        quality = figures(motion, request.object.shape, request.world)
        quality["obeys"] = min(attempt.quality["obeys"] for attempt in attempts)
        if "squeeze" in attempts[0].quality:
            quality["squeeze"] = max(attempt.quality["squeeze"] for attempt in attempts)
    starts = accumulate((len(attempt.motion) - 1 for attempt in attempts), initial=0)
    named = [(each.begins, start) for each, start in zip(attempts, starts, strict=False) if each.begins]
    actions, action_starts = zip(*named, strict=True)
    about: dict[str, Any] = {
        "command": request.command,
        "seed": seed,
        "mass": request.mass,
        "actions": actions,
        "action_starts": action_starts,
    }
    about |= {"part": request.part.name, "part_origin": request.part.first_place} if request.part else {}
    result = request.object.interaction(motion.moved(request.T_world_scene), key_points, quality=quality, **about)
    return result.among(request.resting)
