"""One draw of one action, from the generator's numbers to a finished motion."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from rog_models.body.skeleton import PALM_DEPTH, PALMS, TOES
from rog_models.body.spheres import Spheres
from rog_models.config import ModelConfig
from rog_models.contacts import with_contacts
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.vectors import norm, sub, vector
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.networks.conditions import Conditions
from rog_models.networks.frames import Frames
from rog_models.planning.staging import Leg, Staging
from rog_models.quality import obeys
from rog_models.solve.contact import Contacts
from rog_models.solve.joining import eased_clock, standing_at, started_from
from rog_models.solve.obstacle import Obstacle, overlaps
from rog_models.solve.resting import settle
from rog_models.timeline import sampled, smoothed, widened

_BULK = "thigh", "shin", "chest", "head"
_TOES = tuple(TOES)


@dataclass(frozen=True)
class Candidate:
    leg: Leg
    staging: Staging
    conditions: Conditions
    frames: Frames
    config: ModelConfig

    @cached_property
    def key_frames(self) -> Motion:
        """In the frame of the track."""
        return self.frames.motion(self.conditions.offsets[0])

    @cached_property
    def roughness(self) -> float:
        """How much the solve would have to change, in about centimetres; the smoothest candidate is tried first."""
        shape = self.staging.shape
        motion = self.key_frames.moved(self._track[:: self.config.stride])
        gaps, body = shape.distance(motion.in_object(motion.joints[:, PALMS])), Spheres.along(motion.offsets, *_BULK)
        overlap = overlaps(Obstacle.of(motion, shape), motion.centres(body), body.radius)
        metres = _roughness(motion.joints, motion.touching, motion.planted, gaps, overlap)
        return 100 * metres + 100 * (not self.obeys(motion)) + 50 * bool(motion.touching[-1].max() > 0.5)

    def obeys(self, motion: Motion) -> bool:
        if self.leg.both_hands:
            fewer, more = motion.touching[:, :2].sum(0).aminmax()
            if not fewer > 0.8 * more:
                return False
        return obeys(motion, self.staging.shape, self.leg.habit)

    def rough(self, key_frames: Motion) -> Motion:
        """Every frame, in the scene's frame and for the staging's shape, as the networks made it."""
        if self.config.patch > 1:  # The seams between tokens would show as a tremor.
            key_frames = key_frames.filtered(lambda signal: smoothed(signal, 0.28 * self.config.patch))
        if self.staging.plan is not None:  # The plan's track is the anchor's own.
            key_frames = replace(key_frames, anchor=key_frames.anchor * torch.tensor([0, 0, 1]))
        clock = eased_clock(self.staging.frames)
        motion = key_frames.at(clock / self.config.stride).moved(sampled(self._track, clock))
        if self.staging.plan is None:
            motion = motion.moved(composed(self.staging.start, inverted(motion.object[0])))
        return motion if self.config.additions else with_contacts(motion, self.staging.shape)

    def solved(self, rough: Motion, standoff: float) -> Motion:
        """`standoff` moves the person, and so the grips, that many metres back from the object while holding it."""
        shape, plan, first = self.staging.shape, self.staging.plan, self.leg.before
        motion = settle(rough, shape, self.staging.start, None if plan is None else plan.track[-1])
        holding = smoothed(widened(motion.touching.amax(-1), 12), 6)
        motion = replace(motion, pelvis=motion.pelvis + standoff * holding[:, None] * motion.away)
        if first is None and self.leg.person is not None:
            first = standing_at(self.leg.person, motion, shape)
        if first is not None:
            motion = started_from(first, motion)
        return Contacts.of(motion, shape, keep_first=first is not None).solve()

    @cached_property
    def _track(self) -> Tensor:
        """For every frame up to the last key frame."""
        stride, plan = self.config.stride, self.staging.plan
        frames = torch.arange((len(self.frames.pace) - 1) * stride + 1)
        if plan is not None:
            return smoothed(plan.track[frames.clamp_max(len(plan) - 1)], 3)
        return sampled(smoothed(self.frames.track(), 0.7), frames / stride)


@kernel
def _roughness(joints: Array, touching: Array, planted: Array, palm_gaps: Array, overlap: Array) -> float:
    """Metres: of holding palms from the surface, of standing feet's glide, of overlap, and for doubtful contacts."""
    reach, holding, glide, standing, rest = 0.0, 1e-6, 0.0, 1e-6, 0.0
    for t in range(len(joints)):
        rest += overlap[t]
        for side in range(2):
            hand, foot, toe = touching[t, side], planted[t, side], _TOES[side]
            reach, holding = reach + hand * abs(palm_gaps[t, side] - PALM_DEPTH), holding + hand
            rest += 0.05 * (hand * (1 - hand) + foot * (1 - foot))
            if t > 0:
                stands = foot * planted[t - 1, side]
                glide += stands * norm(sub(vector(joints[t, toe]), vector(joints[t - 1, toe])))
                standing += stands
    return reach / holding + 2 * glide / standing + rest / len(joints)
