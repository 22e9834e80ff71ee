"""A clip made to follow a plan: its reach, hold and rise are kept, and it walks wherever the plan goes."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, FPS, PALMS, SHOULDERS, TOES
from rog_models.geometry.paths import smooth_path
from rog_models.geometry.rotations import about_z, composed, exp, inverted, log, on_floor, turned, yaw_of
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.planning.paths import heading_along, object_poses
from rog_models.planning.timing import Route
from rog_models.planning.tuning import PLANNING
from rog_models.segment import Segment
from rog_models.signals import differences, ease, runs, smoothed
from rog_models.skills import Action
from rog_models.solve.grips import HandPoses
from rog_models.world import EMPTY_FLOOR
from training.augment.posture import facing_angles, posed

_LOWER_BODY = [0, 1, 2, 4, 5, 7, 8, 10, 11]
_Y = torch.tensor([0.0, 1.0, 0.0])


def random_plan(shape: Shape, action: Action, rng: np.random.Generator) -> Segment:
    """A scene such as a user might ask for, short enough to train on."""
    backwards = action.skill.backwards
    headings = np.cumsum([rng.uniform(-0.8, 0.8), *rng.normal(0, 1.0, rng.choice(3, p=(0.5, 0.35, 0.15)))])
    strides = rng.uniform(0.4, 2.4, len(headings)) / math.sqrt(len(headings))
    if action.skill.carries and rng.random() < 0.08:
        headings, strides = np.array([rng.uniform(-math.pi, math.pi)]), rng.uniform(0, 0.3, 1)
    moves = np.stack([np.cos(headings), np.sin(headings)], -1) * strides[:, None] * (-1 if backwards else 1)
    line = smooth_path(torch.tensor(np.cumsum([(0, 0), *moves], 0), dtype=torch.float32))
    goal_yaw = heading_along(line, backwards)[-1].item() + rng.uniform(-2.2, 2.2) if rng.random() < 0.25 else None

    bearing = math.pi + (rng.uniform(-math.pi, math.pi) if rng.random() < 0.45 else rng.normal(0, 0.4))
    outwards = torch.tensor([math.cos(bearing), math.sin(bearing)])
    place = outwards * ((shape.extremes[:, :2] @ outwards).max() + 0.25 + 1.3 * rng.random() ** 2)
    facing = rng.uniform(-math.pi, math.pi) if rng.random() < 0.4 else bearing + math.pi + rng.normal(0, 0.3)
    person = torch.cat([place, torch.tensor([facing])])
    pace = rng.uniform(*PLANNING.paces) if rng.random() < 0.3 else 1.0
    return Route.of(action, shape, object_poses(line, 0.0, goal_yaw, backwards), person).timed(pace)


def redirected(
    motion: Motion, grips: HandPoses, shape: Shape, action: Action, plan: Segment
) -> tuple[Motion, HandPoses]:
    """`motion` holds on once, with both hands."""
    source = motion.at(_source_frames(motion, action, plan))
    frames, (grasp, release) = torch.arange(plan.frames), plan.hold.span(plan.frames)
    holding = ease(1 - torch.maximum(grasp - frames, frames - release) / PLANNING.reach)
    walking = ease(1 - (frames - plan.arrival + 10) / 14)

    # Averaging with the mirror image takes the clip's own steps out, and most of its lean to one side.
    own, other = facing_angles(source), facing_angles(source.mirrored())
    angles = own.lerp(other, 0.35)
    angles[:, _LOWER_BODY] = smoothed((own + other)[:, _LOWER_BODY] / 2, 4)
    angles = smoothed(angles, 2).lerp(_standing(motion), walking[:, None, None])
    angles = _with_gait(angles, plan, 1 - holding)
    body = replace(source, R_world_bone=posed(source, angles, torch.zeros(3)), pelvis=torch.zeros(plan.frames, 3))

    # The feet are where the plan has the person, except that while holding on the hands must reach the grip.
    pelvis = -body.joints[:, TOES].mean(1) * torch.tensor([1, 0, 1]) + torch.tensor([0, 0, 0.015])
    pelvis[:, 0] = (pelvis[:, 0] + 0.06) * (1 - walking)
    grip = grips.palms[0, :, 0].mean() - composed(inverted(plan.track), plan.person)[:, 0]
    furthest = 0.12 + 0.2 * ease(EMPTY_FLOOR.object_height(source, shape) - 0.5)  # Under an object that is held high.
    short = grip - body.joints[:, PALMS, 0].mean(1) - pelvis[:, 0]
    pelvis[:, 0] += smoothed((0.8 * short).clamp_min(-0.12).minimum(furthest) * holding**2, 5)
    pelvis[:, 1] += 0.04 * smoothed(plan.planted[:, 0] - plan.planted[:, 1], 4).roll(-2)
    body = _with_rolling_feet(replace(body, pelvis=pelvis), plan).body_moved(plan.person)

    tilt = log(about_z(-yaw_of(source.R_world_object)) @ source.R_world_object) * _Y
    R_world_object = about_z(plan.track[:, 2]) @ exp(tilt)
    anchor = on_floor(plan.track[:, :2])
    anchor[:, 2] = EMPTY_FLOOR.object_height(source, shape) - shape.underside(R_world_object)
    touching = torch.zeros(plan.frames, 4)
    touching[grasp:release, :2] = 1
    rough = replace(body, anchor=anchor, R_world_object=R_world_object, touching=touching, planted=plan.planted)
    return rough, HandPoses(grips.palms[:1].expand(plan.frames, 2, 3), grips.normals[:1].expand(plan.frames, 2, 3))


def _source_frames(motion: Motion, action: Action, plan: Segment) -> Tensor:
    """The clip's frame for each of the plan's. The middle of the hold is stretched or squeezed to fit."""
    grasp, release = runs(motion.touching.amax(-1) > 0.5)[0]
    first, last = grasp + 8, release - 8
    if action.skill.carries:
        grip = motion.joints[grasp:release, PALMS, 2].mean(1)
        high = (grip > grip[0].lerp(grip.max(), 0.85)).nonzero()[:, 0]
        first, last = grasp + int(high[0]), grasp + int(high[-1])
    start, stop = plan.hold.span(plan.frames)
    pick_up = min(action.pick_up, (stop - start) // 2 - 1)
    planned = [start - PLANNING.reach - 6, start, start + pick_up, stop - pick_up, stop, plan.frames - 1]
    captured = [max(grasp - 30, 0), grasp, first, last, release, min(release + 40, len(motion) - 1)]
    return smoothed(torch.from_numpy(np.interp(np.arange(plan.frames), planned, captured)).float(), 2)


def _standing(motion: Motion) -> Tensor:
    """(22, 3): the clip's most upright pose with its hands free, made symmetrical."""
    free = motion.touching.amax(-1) < 0.5
    score = motion.R_world_bone[:, 9, 2, 2] + motion.pelvis[:, 2] - 0.5 * motion.joints[:, PALMS, 2].amax(-1) + 9 * free
    frame = int(score.argmax())
    upright = motion[frame : frame + 1]
    return (facing_angles(upright) + facing_angles(upright.mirrored()))[0] / 2


def _with_gait(angles: Tensor, plan: Segment, hands_free: Tensor) -> Tensor:
    """The hips turn with the leading leg, the chest against them, and free arms swing against the legs."""
    forward = turned(differences(plan.person[:, :2]), -plan.person[:, 2])[:, 0] * FPS
    swinging = (plan.planted[:, 1] - plan.planted[:, 0]).cumsum(0)
    left_ahead = smoothed(swinging - smoothed(swinging, 14), 2) / 6 * smoothed(forward, 5)
    angles = angles.clone()
    angles[:, 0, 2] -= 0.08 * left_ahead
    angles[:, 6, 2] += 0.12 * left_ahead
    angles[:, SHOULDERS, 1] += 0.3 * (left_ahead * hands_free)[:, None] * torch.tensor([1, -1])
    return angles


def _with_rolling_feet(body: Motion, plan: Segment) -> Motion:
    """Flat feet, whose heels rise before a step forward and land first after it."""
    forward = turned(differences(plan.person[:, :2]), -plan.person[:, 2])[:, :1] * FPS
    pitch = -6 * differences(smoothed(plan.planted, 4)) * smoothed(forward, 5)
    R_world_bone = body.R_world_bone.clone()
    R_world_bone[:, ANKLES] = about_z(torch.tensor([0.08, -0.08])) @ exp(pitch[..., None] * _Y)
    return replace(body, R_world_bone=R_world_bone)
