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
    lead: Floats  # (T,): the same, from earlier on, for how far `palm` counts


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def blurred(signal: Floats, fps: float) -> Floats:
    return gaussian_filter1d(signal, TUNING.blur * fps, axis=0, mode="nearest")


def grips_of(clip: Interaction, obstacles: list[Obstacle], exposure: float) -> list[Grip]:
    """The person's; or the points that are nearest to somewhere `exposure` metres out and up from those."""
    found = []
    for each, obstacle in zip(clip.by_object(), obstacles, strict=False):
        for side in 0, 1:
            for frames in spans(each.contacts[:, side]):
                palm = obstacle.to_own(clip.joint_positions[frames, PALMS[side]], frames)
                point, normal = _on_surface(obstacle, palm, clip.fps)
                if exposure:
                    out = unit(normal + obstacle.rotation[frames.start, 2])
                    point, normal = _on_surface(obstacle, palm + exposure * out, clip.fps)
                found.append(Grip(side, obstacle, frames, point, normal))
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
    """The person's hand, which is drawn to each of its grips as it nears it.

    A short robot's hand hangs under a table that the person's is over. So for a raised object it rises, then reaches.
    """
    palm, normal = clip.joint_positions[:, PALMS[side]].astype(np.float64), -R_world_wrist[..., 2]
    frames, hold, lead = np.arange(clip.frames), np.zeros(clip.frames), np.zeros(clip.frames)
    shift, turn, total = np.zeros_like(palm), np.zeros_like(palm), np.full((clip.frames, 1), 1e-12)
    for grip in (grip for grip in grips if grip.side == side):
        rotation, held = grip.obstacle.rotation[grip.frames], grip.frames
        nearest = frames.clip(held.start, held.stop - 1)
        point = (np.einsum("tij,tj->ti", rotation, grip.point) + grip.obstacle.position[held])[nearest - held.start]
        facing = -np.einsum("tij,tj->ti", rotation, grip.normal)[nearest - held.start]
        away = abs(frames - nearest) / clip.fps
        rises = grip.obstacle.height[nearest] > settings.support
        near = _eased(1 - away / settings.reaching)
        early = np.where(rises, _eased((settings.rising - away) / settings.reaching), near)
        standoff = settings.standoff * (1 - near**3)[:, None]
        wanted = palm + near[:, None] * (point - palm[nearest] - standoff * facing)
        wanted[rises, 2] = np.maximum(wanted, point + standoff * (0.5 - facing))[rises, 2]
        say = (early / (1 + 1e-6 - near))[:, None]  # Of two grips that are close in time, the present one wins.
        shift += say * (wanted - palm)
        turn += say * near[:, None] * (facing - normal[nearest])
        total, hold, lead = total + say, np.maximum(hold, near), np.maximum(lead, early)
    palm += shift / total
    palm += (1 - hold[:, None] ** 4) * (gaussian_filter1d(palm, TUNING.reach_blur * clip.fps, 0, mode="nearest") - palm)
    return HandPath(palm, unit(normal + turn / total), hold, lead)


def _eased(share: Floats) -> Floats:
    share = share.clip(0, 1)
    return share**2 * (3 - 2 * share)


def _on_surface(obstacle: Obstacle, points: Floats, fps: float) -> tuple[Floats, Floats]:
    distance, outward = obstacle.nearest(points)
    return blurred(points - distance[:, None] * outward, fps), unit(blurred(outward, fps))
