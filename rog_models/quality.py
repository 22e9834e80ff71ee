"""Measuring a motion: how clean it is, and what it does to the object. docs/quality.md defines each figure."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, ELBOWS, FPS, HEAD, KNEES, PALMS, PARENTS, TOES, WRISTS, body_height
from rog_models.body.spheres import ARMS, LEGS, TRUNK, Spheres
from rog_models.geometry.grid import Grid, field_at
from rog_models.geometry.shape import Shape
from rog_models.geometry.surface import Surface
from rog_models.geometry.vectors import along, boxed, dot, norm, put, squared_distance, sub, unit, vector
from rog_models.interaction import Interaction
from rog_models.jit import Array
from rog_models.kernels import kernel
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.signals import dilated
from rog_models.skills import Outcome, Skill
from rog_models.world.clearance import clearance
from rog_models.world.surroundings import EMPTY_FLOOR, Surroundings
from rog_models.world.world import World

Distance = Callable[[Tensor], Tensor]

CURLING = 12  # Frames before a grasp and after a release.
CARRIED = 0.1  # Metres from the floor.
NO_HOLD = 99.0  # The squeeze that stands for a grip with which no force will do.
BOTH_HANDS = 0.8  # A motion is two-handed if each hand holds on for this share of the other's time.

# The far ends of the bones of the legs, trunk, neck and upper arms.
_BONE_ENDS = np.array([*KNEES, *ANKLES, 3, 6, 9, 12, HEAD, *ELBOWS])
_LIMB_ENDS = np.array(PALMS + ANKLES + TOES)
_FEET, _NEAR_FLOOR = np.array(ANKLES + TOES), (0.08, 0.08, 0.04, 0.04)


def figures(
    motion: Motion, shape: Shape, world: Surroundings = EMPTY_FLOOR, distance: Distance | None = None
) -> dict[str, float]:
    """The quality figures. Distances to the object come from its grid, unless an exact function is given."""
    distance, world = distance or shape.distance, world.bearing(motion)
    joints, height = motion.joints, world.object_height(motion, shape).numpy()
    local = motion.in_object(joints).numpy()
    gaps = abs(distance(torch.from_numpy(local[:, _LIMB_ENDS])).numpy())
    palm_gap, touching = gaps[:, :2], gaps[:, :2] < 0.05
    surface = motion.from_object(shape.points[:: shape.points.shape[0] // 64 + 1])
    active = (_mean_steps(surface).numpy() * FPS > 0.15) | (height > 0.05)
    unheld = active & (palm_gap.min(-1) > 0.08) & (gaps[:, 2:].min(-1) > 0.12)
    slips = np.linalg.norm(np.diff(local[:, PALMS], axis=0), axis=-1)[touching[1:] & touching[:-1]]
    bones, frames = _bone_points(local, shape.bounds, 0.02)
    through = set(frames[distance(bones) < 0.02].tolist()) if len(bones) else set()
    body = Spheres.along(motion.offsets, *LEGS, *TRUNK, *ARMS, "foot", "heel", "toes")
    centres = _with_fingers_curled(motion, body)
    measured = {
        "contact": touching.any(-1).mean(),
        "unheld": unheld.sum() / max(active.sum(), 1),
        "grip_gap": 100 * (palm_gap * (motion.touching.numpy()[:, :2] > 0.5)).max(),
        "slip": 1000 * slips.sum() / max(len(slips), FPS),
        "slide": 100 * foot_sliding(joints),
        "skate": 1000
        * np.linalg.norm(np.diff(joints.numpy()[:, _FEET, :2], axis=0), axis=-1).min(-1).sum()
        / len(motion),
        "through_body": len(through) / len(motion),
        "penetration": 100 * _penetration(motion.in_object(centres), body.radius, shape.distances, shape.bounds),
        "sunk": -100 * height.min().clip(max=0),
        "acceleration": 1000 * _mean_steps(joints.diff(dim=0))[1:].mean(),
    }
    gap = 100 * clearance(motion, shape, centres, body.radius, world)
    return {name: abs(float(value)) for name, value in measured.items()} | {"clearance": gap}


def _with_fingers_curled(motion: Motion, body: Spheres) -> Tensor:
    """(T, N, 3): the spheres' centres. Fingers are solved apart, so round a grasp their spheres are in the palm."""
    centres, is_near = motion.centres(body), dilated(motion.touching[:, :2], CURLING) > 0.5
    for hand, (wrist, palm) in enumerate(zip(WRISTS, PALMS, strict=True)):
        fingers = (body.bone == wrist) & (abs(body.centre[:, 1]) > abs(motion.offsets[palm, 1].item()) + 1e-3)
        centres[:, fingers] = motion.joints[:, palm, None].where(is_near[:, hand, None, None], centres[:, fingers])
    return centres


def measure(clip: Interaction, world: World | None = None) -> dict[str, float]:
    """The figures of any interaction, with exact distances to its mesh and to the world in which it was made."""
    prepared = PreparedObject.within(clip)
    exact = Surface(clip.object_vertices - clip.object_anchor, clip.object_faces).distance if clip.has_object else None
    parts = world.around(clip).parts if world else ()
    motion = prepared.motion(clip)
    return figures(motion, prepared.shape, Surroundings(parts=parts), exact) | {"squeeze": squeeze(motion, prepared)}


def squeeze(motion: Motion, prepared: PreparedObject) -> float:
    """The median of `Solid.squeeze` over a few of the frames in which the object is carried; 0 if there are none."""
    height = EMPTY_FLOOR.bearing(motion).object_height(motion, prepared.shape)
    carried = ((height > CARRIED) & (motion.touching[:, :2].amax(-1) > 0.5)).nonzero()[:, 0]
    if len(carried) < 3:
        return 0.0
    palms, found = motion.in_object(motion.joints[:, PALMS]), []
    for t in carried[[len(carried) * quarter // 4 for quarter in (1, 2, 3)]]:
        own = palms[t, motion.touching[t, :2] > 0.5].double().numpy()
        found.append(prepared.solid.squeeze(own, motion.R_world_object[t, 2].double().numpy()))
    return min(float(np.median(found)), NO_HOLD)


def foot_sliding(joints: Tensor) -> float:
    """CHOIS's score, in metres a frame. The floor is the lowest cluster of heights of toes that keep still."""
    toes = joints.numpy()[:, TOES]
    still = np.sort(toes[1:, :, 2][np.linalg.norm(toes[1:] - toes[:-1], axis=-1) < 0.005])
    lowest = np.append(np.diff(still) > 0.005, True).argmax() + 1  # How many are in that cluster.
    return _sliding(joints, float(still[(lowest - 1) // 2] if len(still) else toes[..., 2].min()))


def outcome_of(motion: Motion, shape: Shape, world: Surroundings = EMPTY_FLOOR) -> Outcome:
    """What the motion does to the object."""
    height = world.bearing(motion).object_height(motion, shape).numpy()
    return Outcome(
        peak_height=height.max(),
        final_height=height[-1],
        progress=_progress(motion.from_object(shape.bounds.mean(0, keepdim=True)), motion.pelvis),
        hand_height=motion.joints.numpy()[:, PALMS, 2].mean(-1).max().item() / body_height(motion.offsets.numpy()),
        touched=bool(motion.touching.any()),
        tilt=np.arccos(motion.R_world_object.numpy()[:, 2, 2].min().clip(-1, 1)),
        travel=np.linalg.norm(np.diff(motion.anchor.numpy()[[0, -1], :2], axis=0)).item(),
    )


def obeys(
    motion: Motion, shape: Shape, skill: Skill, hands: str | None = None, world: Surroundings = EMPTY_FLOOR
) -> bool:
    """Whether the motion succeeds at a skill, with the hands that a `Step` asks for."""
    if hands == "both":
        fewer, more = motion.touching[:, :2].sum(0).aminmax()
        if not fewer > BOTH_HANDS * more:
            return False
    return skill.succeeded(outcome_of(motion, shape, world))


@kernel
def _mean_steps(points: Array) -> Array:
    """(T,): the mean distance that (T, N, 3) points have moved since the frame before."""
    means = np.zeros(len(points), np.float32)
    for t in range(1, len(points)):
        total = 0.0
        for index in range(points.shape[1]):
            total += norm(sub(vector(points[t, index]), vector(points[t - 1, index])))
        means[t] = total / points.shape[1]
    return means


@kernel
def _bone_points(joints: Array, box: Array, margin: float) -> tuple[Array, Array]:
    """Of nine points along each bone, those within a margin of a box; and the frame of each."""
    most = 9 * len(_BONE_ENDS) * len(joints)
    points, frames, count = np.empty((most, 3), np.float32), np.empty(most, np.int64), 0
    for t in range(len(joints)):
        for end in _BONE_ENDS:
            start = vector(joints[t, PARENTS[end]])
            for eighths in range(9):
                point = along(start, sub(vector(joints[t, end]), start), eighths / 8)
                if squared_distance(point, boxed(point, box)) < margin * margin:
                    put(points[count], point)
                    frames[count], count = t, count + 1
    return points[:count], frames[:count]


@kernel
def _penetration(centres: Array, radius: Array, grid: Grid, box: Array) -> float:
    """Metres: how far inside the object the surface of any of (T, N) spheres comes."""
    deepest = 0.0
    for t in range(len(centres)):
        for index in range(len(radius)):
            centre = vector(centres[t, index])
            if norm(sub(centre, boxed(centre, box))) < radius[index]:
                outward = field_at(grid, centre)[1]
                deepest = max(deepest, -field_at(grid, along(centre, outward, -np.float64(radius[index])))[0])
    return deepest


@kernel
def _sliding(joints: Array, floor: float) -> float:
    total = 0.0
    for t in range(len(joints) - 1):
        for index in range(len(_FEET)):
            foot = vector(joints[t, _FEET[index]])
            x, y, _ = sub(vector(joints[t + 1, _FEET[index]]), foot)
            total += norm((x, y, 0.0)) * max(2 - 2 ** ((foot[2] - floor) / _NEAR_FLOOR[index]), 0.0)
    return total / len(_FEET) / len(joints)


@kernel
def _progress(centre: Array, pelvis: Array) -> float:
    """Metres that a (T, 1, 3) centre moves away from the pelvis: the sum of its level moves along that direction."""
    total = 0.0
    for t in range(1, len(pelvis)):
        x, y, _ = sub(vector(centre[t, 0]), vector(pelvis[t]))
        total += dot(sub(vector(centre[t, 0]), vector(centre[t - 1, 0])), unit((x, y, 0.0)))
    return total
