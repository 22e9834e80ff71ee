"""A clip on the legs of a real walk: its reach, hold and rise are kept, and it goes wherever that walk went."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, DEFAULT_HEIGHT, HIPS, KNEES, PALMS, TOES, rest_positions
from rog_models.contacts import FEET, HANDS, Contact, contacts_from
from rog_models.geometry.rotations import about_z, composed, exp, inverted, log, on_floor, orthonormalized, yaw_of
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.motion import Motion
from rog_models.planning.timing import stand_by
from rog_models.planning.tuning import PLANNING
from rog_models.segment import Segment
from rog_models.signals import ease, runs, smoothed
from rog_models.skills import Action
from rog_models.solve.grips import HandPoses
from rog_models.world.surroundings import EMPTY_FLOOR
from training.augment.legs import REST_KEPT, Piece, at_rest, drawn, joined
from training.augment.posture import facing_angles, posed
from training.augment.tuning import AUGMENT
from training.walks.cleaning import track_of, with_feet_at
from training.walks.walk_set import WalkSet

FAR = 300  # Frames: a grasp or a release that is this far off does not show.
_LEGS, _ARMS, _TRUNK = HIPS + KNEES, list(range(12, 22)), [0, 3, 6, 9]  # The neck and head go with the arms.
_Y = torch.tensor([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Legs:
    """A walk, and when in it the object is taken and left. Either frame may lie outside it."""

    motion: Motion
    style: Tensor
    grasp: int
    release: int

    def segment(self, shape: Shape) -> Segment:
        """The plan that it would have followed."""
        frames, person = len(self.motion), track_of(self.motion)
        track = composed(person, inverted(stand_by(shape, DEFAULT_HEIGHT) * (shape is not NO_SHAPE)))
        placed = track[torch.arange(frames).clamp(self.grasp, self.release).clamp(0, frames - 1)]
        contacts = [Contact(hand, "object", self.grasp, self.release) for hand in HANDS if shape is not NO_SHAPE]
        contacts += contacts_from(self.motion.planted, FEET, "world")
        return Segment(frames, shape, placed[0], 0.0, track, person, frames, tuple(contacts), placed, self.style)


def random_legs(walks: WalkSet, action: Action, offsets: Tensor, rng: np.random.Generator) -> Legs | None:
    """Legs that take the object and set off, arrive and leave it, are under way with it, or lift it on the spot."""
    skill, phase = action.skill, rng.choice(4, p=AUGMENT.phase_shares)
    is_light_work = skill.carries and not skill.overhead
    speed = max(action.speed, PLANNING.carrying * is_light_work) * rng.uniform(*AUGMENT.laden_paces)

    def suits(piece: Piece) -> bool:
        ahead, aside = piece.velocity[:, 0] * (-1 if skill.backwards else 1), piece.velocity[:, 1].abs()
        is_moving = ahead.mean() > 0.2 or (aside.mean() > 0.15 and rng.random() < 0.4)
        return bool(is_moving and ahead.min() > -0.25 and ahead.quantile(0.8) * AUGMENT.short_strides[0] < 1.2 * speed)

    def draw() -> Piece:
        return Piece.within(walks, 170, rng) if phase == 2 else Piece.beside_rest(walks, phase != 1, rng)

    if (piece := drawn(draw, suits)) is None:
        return None
    motion, style, grasp, release = piece.on_body(offsets, rng, speed), piece.walk.style.clone(), -FAR, FAR
    pick_up = max(PLANNING.pick_up_share * action.pick_up - PLANNING.easing, 0)
    if phase == 3 and skill.carries:
        still = at_rest(motion[:1])
        motion, piece = joined(still, still, int(rng.integers(25, 60))), replace(piece, to_rest=True)
    if piece.to_rest:
        wait = round(pick_up + rng.uniform(*AUGMENT.step_delay)) - REST_KEPT
        release = len(motion) + wait
        motion = joined(motion, at_rest(motion[-1:]), wait + PLANNING.rise + int(rng.integers(15)))
    if piece.from_rest:
        before, wait = at_rest(motion[:1]), round(rng.uniform(*AUGMENT.grasp_delay)) - REST_KEPT
        if rng.random() > AUGMENT.walking_up_share:
            wait += PLANNING.reach
        elif (approach := drawn(lambda: Piece.beside_rest(walks, False, rng))) is not None:
            before, style[0] = approach.on_body(offsets, rng), approach.walk.style[0]
        stand = wait + round(pick_up + rng.uniform(*AUGMENT.step_delay)) - REST_KEPT
        motion, grasp, release = joined(before, motion, stand), len(before) + wait, release + len(before) + stand
    return Legs(motion[: 3 * ((len(motion) - 1) // 3) + 1], style, grasp, release + len(motion) * (not piece.to_rest))


def redirected(
    motion: Motion, grips: HandPoses, shape: Shape, action: Action, legs: Legs, plan: Segment
) -> tuple[Motion, HandPoses]:
    """The clip, which holds on once with both hands, on the legs and in the times of their plan."""
    source, walk = motion.at(_source_frames(motion, action, legs)), legs.motion
    frames, upright = torch.arange(plan.frames), rest_positions(motion.offsets.numpy())[0, 2]
    outside = torch.maximum(legs.grasp - frames, frames - legs.release)
    holding, engaged = ease(1 - outside / PLANNING.reach), ease((PLANNING.rise - outside) / PLANNING.reach)

    # Averaging with the mirror image takes the clip's own steps out, and most of its lean to one side.
    own, other, angles = facing_angles(source), facing_angles(source.mirrored()), facing_angles(walk)
    level, share, standing = smoothed((own + other) / 2, 4), engaged[:, None, None], _standing(motion)
    angles[:, _ARMS] = angles.lerp(smoothed(other.lerp(own, AUGMENT.own_asymmetry), 2), share)[:, _ARMS]
    angles[:, _TRUNK] = (angles + share * (level - smoothed(angles, 12)))[:, _TRUNK]
    angles[:, _LEGS] += (share * (level - standing))[:, _LEGS]
    R_world_bone = posed(walk, angles, walk.person)
    low, high = AUGMENT.crouch
    crouch = engaged * ease((upright - smoothed(source.pelvis[:, 2], 4) - low) / (high - low))
    bent = walk.R_world_bone.lerp(R_world_bone, crouch[:, None, None, None])
    R_world_bone[:, _LEGS] = orthonormalized(bent[:, _LEGS])
    R_world_bone[:, ANKLES + TOES] = walk.R_world_bone[:, ANKLES + TOES]
    body = replace(walk, R_world_bone=R_world_bone)
    body = replace(body, pelvis=walk.pelvis + smoothed((walk.joints - body.joints)[:, TOES].mean(1), 4))

    # The feet stay those of the walk, and the pelvis moves so that the hands reach their grips.
    height, (least, most, overhead) = EMPTY_FLOOR.object_height(source, shape), AUGMENT.lean_in
    short = grips.palms[0, :, 0].mean() - body.moved(inverted(plan.placed)).joints[:, PALMS, 0].mean(1)
    lean = smoothed((0.8 * short).clamp_min(least).minimum(most + overhead * ease(height - 0.5)) * holding**2, 5)
    body = replace(body, pelvis=body.pelvis + lean[:, None] * about_z(plan.placed[:, 2])[..., 0])
    body = with_feet_at(body, walk.joints[:, TOES], walk.R_world_bone[:, ANKLES])

    tilt = smoothed(log(about_z(-yaw_of(source.R_world_object)) @ source.R_world_object) * _Y, 3)
    R_world_object = about_z(plan.placed[:, 2]) @ exp(tilt)
    bobbing = AUGMENT.bobbing * (walk.pelvis[:, 2] - smoothed(walk.pelvis[:, 2], 8)) * ease(height / PLANNING.lifted)
    anchor = on_floor(plan.placed[:, :2])
    anchor[:, 2] = height + bobbing - shape.underside(R_world_object)
    rough = replace(body, anchor=anchor, R_world_object=R_world_object, touching=plan.touching)
    return rough, HandPoses(grips.palms[:1].expand(plan.frames, 2, 3), grips.normals[:1].expand(plan.frames, 2, 3))


def _source_frames(motion: Motion, action: Action, legs: Legs) -> Tensor:
    """The clip's frame for each of the walk's. The middle of the hold is stretched or squeezed to fit."""
    grasp, release = runs(motion.touching.amax(-1) > 0.5)[0]
    first, last = grasp + 8, release - 8
    if action.skill.carries:
        grip = motion.joints[grasp:release, PALMS, 2].mean(1)
        high = (grip > grip[0].lerp(grip.max(), 0.85)).nonzero()[:, 0]
        first, last = grasp + int(high[0]), grasp + int(high[-1])
    start, stop = legs.grasp, legs.release
    pick_up = min(action.pick_up, (stop - start) // 2 - 1)
    planned = [start - 30, start, start + pick_up, stop - pick_up, stop, stop + 36]
    captured = [max(grasp - 30, 0), grasp, first, last, release, min(release + 40, len(motion) - 1)]
    if stop - start > FAR // 2:  # Most of a long hold is like the clip's middle, not like its ends.
        planned[3:3] = start + pick_up + 30, stop - pick_up - 30
        captured[3:3] = round(0.7 * first + 0.3 * last), round(0.3 * first + 0.7 * last)
    return smoothed(torch.from_numpy(np.interp(np.arange(len(legs.motion)), planned, captured)).float(), 2)


def _standing(motion: Motion) -> Tensor:
    """(22, 3): the clip's most upright pose with its hands free, made symmetrical."""
    free = motion.touching.amax(-1) < 0.5
    score = motion.R_world_bone[:, 9, 2, 2] + motion.pelvis[:, 2] - 0.5 * motion.joints[:, PALMS, 2].amax(-1) + 9 * free
    frame = int(score.argmax())
    upright = motion[frame : frame + 1]
    return (facing_angles(upright) + facing_angles(upright.mirrored()))[0] / 2
