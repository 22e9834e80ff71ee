"""Where a robot's palms go on the objects."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rog_models.body.skeleton import PALM_DEPTH, PALMS
from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats
from rog_tools.robot.feet import spans
from rog_tools.robot.obstacles import Obstacle
from rog_tools.robot.tuning import TUNING, Pass


class Grip(NamedTuple):
    """One hand on one object, without a break. The arrays have a row for each of its frames, in the mesh's frame."""

    side: int
    obstacle: Obstacle
    frames: slice
    point: Floats  # On the surface.
    normal: Floats  # Out of it.


class HandPath(NamedTuple):
    palm: Floats  # (T, 3), in the world
    normal: Floats  # (T, 3): the way that the palm faces
    hold: Floats  # (T,): 1 while it holds, easing to 0 where it is free


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def blurred(signal: Floats, fps: float) -> Floats:
    return gaussian_filter1d(signal, TUNING.blur * fps, axis=0, mode="nearest")


def grips_of(clip: Interaction, obstacles: list[Obstacle]) -> list[Grip]:
    """The person's."""
    found = []
    for each, obstacle in zip(clip.by_object(), obstacles, strict=False):
        for side in 0, 1:
            for frames in spans(each.contacts[:, side]):
                palm = obstacle.to_own(clip.joint_positions[frames, PALMS[side]], frames)
                found.append(Grip(side, obstacle, frames, *_on_surface(obstacle, palm, clip.fps)))
    return found


def slid(grip: Grip, persons: Grip, palms: Floats, fps: float) -> Grip:
    """Moved towards where the (T, 3) palms would rather be, by one shift for the whole hold and on the same face."""
    wish = grip.obstacle.to_own(palms[grip.frames], grip.frames) - grip.point
    wish -= grip.normal * (wish * grip.normal).sum(axis=1, keepdims=True)
    shift = np.average(wish, 0, (wish**2).sum(axis=1) + 1e-6)
    shift *= min(1, TUNING.grip_shift / float(np.linalg.norm(shift) + 1e-9))
    for share in 1, 0.75, 0.5, 0.25:
        point, normal = _on_surface(grip.obstacle, grip.point + share * shift + PALM_DEPTH * grip.normal, fps)
        if (normal * persons.normal).sum(axis=1).min() > TUNING.same_face:
            return grip._replace(point=point, normal=normal)
    return grip


def kept(grip: Grip, palm: Floats, fps: float) -> Grip:
    """Moved to where a palm is in the first frame, if it holds from then on."""
    if grip.frames.start:
        return grip
    shift = grip.obstacle.to_own(palm[None], slice(1)) - grip.point[0]
    point, normal = _on_surface(grip.obstacle, grip.point + shift + PALM_DEPTH * grip.normal, fps)
    return grip._replace(point=point, normal=normal)


def hand_path(clip: Interaction, R_world_wrist: Floats, side: int, grips: list[Grip], settings: Pass) -> HandPath:
    """The person's hand, which is drawn to each of its grips as it nears it."""
    palm, normal = clip.joint_positions[:, PALMS[side]].astype(np.float64), -R_world_wrist[..., 2]
    frames, hold = np.arange(clip.frames), np.zeros(clip.frames)
    shift, turn, total = np.zeros_like(palm), np.zeros_like(palm), np.full((clip.frames, 1), 1e-12)
    for grip in (grip for grip in grips if grip.side == side):
        rotation, held = grip.obstacle.rotation[grip.frames], grip.frames
        point = np.einsum("tij,tj->ti", rotation, grip.point) + grip.obstacle.position[held]
        facing = -np.einsum("tij,tj->ti", rotation, grip.normal)
        nearest = frames.clip(held.start, held.stop - 1)
        near = (1 - abs(frames - nearest) / (settings.reaching * clip.fps)).clip(0)
        near = near**2 * (3 - 2 * near)
        say = (near / (1 + 1e-6 - near))[:, None]  # Of two grips that are close in time, the present one wins.
        arc = settings.standoff * (1 - near**3)[:, None]
        shift += say * ((point - palm[held])[nearest - held.start] - arc * facing[nearest - held.start])
        turn += say * near[:, None] * (facing - normal[held])[nearest - held.start]
        total, hold = total + say, np.maximum(hold, near)
    return HandPath(palm + shift / total, unit(normal + turn / total), hold)


def _on_surface(obstacle: Obstacle, points: Floats, fps: float) -> tuple[Floats, Floats]:
    distance, outward = obstacle.nearest(points)
    return blurred(points - distance[:, None] * outward, fps), unit(blurred(outward, fps))
