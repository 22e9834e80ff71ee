"""How clean a motion is. docs/quality.md defines each figure."""

from collections.abc import Callable

import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, ELBOWS, FPS, HEAD, KNEES, PALMS, PARENTS, TOES, body_height
from rog_models.config import Effect, Habit
from rog_models.geometry.shape import Shape
from rog_models.geometry.surface import Surface
from rog_models.interaction import Interaction
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.timeline import steps

Distance = Callable[[Tensor], Tensor]

# A result past any of these is plainly broken.
WORST = {
    "unheld": 0.1,
    "grip_gap": 8.0,
    "slip": 6.0,
    "slide": 0.4,
    "through_body": 0.04,
    "sunk": 2.0,
    "acceleration": 6.0,
}

# The far ends of the bones of the legs, trunk, neck and upper arms.
_BONE_ENDS = [*KNEES, *ANKLES, 3, 6, 9, 12, HEAD, *ELBOWS]
_ALONG_BONE = torch.linspace(0, 1, 9)[:, None, None, None]


def figures(motion: Motion, shape: Shape, distance: Distance | None = None) -> dict[str, float]:
    """The figures, with distances from the shape's grid unless an exact function is given."""
    distance = distance or shape.distance
    joints, height = motion.joints, heights(motion, shape)
    local = motion.in_object(joints)
    palm_gap, foot_gap = distance(local[:, PALMS]).abs(), distance(local[:, ANKLES + TOES]).abs()
    surface_speed = steps(motion.from_object(shape.points[:: len(shape.points) // 64 + 1])).norm(dim=-1).mean(-1) * FPS
    active = (surface_speed > 0.15) | (height > 0.05)
    unheld = active & (palm_gap.amin(-1) > 0.08) & (foot_gap.amin(-1) > 0.12)
    touching = palm_gap < 0.05
    slips = local[:, PALMS].diff(dim=0).norm(dim=-1)[touching[1:] & touching[:-1]]
    bones = local[:, [PARENTS[end] for end in _BONE_ENDS]].lerp(local[:, _BONE_ENDS], _ALONG_BONE)
    near = ((bones > shape.bounds[0] - 0.02) & (bones < shape.bounds[1] + 0.02)).all(-1)
    through = torch.zeros_like(near)
    if near.any():
        through[near] = distance(bones[near]) < 0.02
    measured = {
        "contact": touching.any(-1).float().mean(),
        "unheld": unheld.sum() / active.sum().clamp_min(1),
        "grip_gap": 100 * (palm_gap * (motion.touching[:, :2] > 0.5)).max(),
        "slip": 1000 * slips.sum() / max(len(slips), 1),
        "slide": 100 * foot_sliding(joints),
        "through_body": through.any(0).any(-1).float().mean(),
        "sunk": -100 * height.min().clamp_max(0),
        "acceleration": 1000 * joints.diff(n=2, dim=0).norm(dim=-1).mean(),
    }
    return {name: abs(value.item()) for name, value in measured.items()}


def measure(clip: Interaction) -> dict[str, float]:
    """The figures of any interaction, with exact distances to its mesh."""
    prepared = PreparedObject.within(clip)
    surface = Surface(clip.object_vertices - clip.object_anchor, clip.object_faces)
    return figures(prepared.motion(clip), prepared.shape, surface.distance)


def heights(motion: Motion, shape: Shape) -> Tensor:
    """(T,): the object's lowest point."""
    return motion.anchor[:, 2] + shape.underside(motion.R_world_object)


def foot_sliding(joints: Tensor) -> Tensor:
    """CHOIS's score, in metres a frame. The floor is the lowest cluster of heights of toes that keep still."""
    toes = joints[:, TOES]
    still = toes[1:, :, 2][toes.diff(dim=0).norm(dim=-1) < 0.005].sort().values
    floor = toes[..., 2].min()
    if len(still):
        floor = still[(steps(still) > 0.005).cumsum(0) == 0].median()
    feet = joints[:, ANKLES + TOES]
    share = (feet[:-1, :, 2] - floor) / torch.tensor([0.08, 0.08, 0.04, 0.04])
    return (feet[..., :2].diff(dim=0).norm(dim=-1) * (2 - 2**share).clamp_min(0)).sum(0).mean() / len(joints)


def effect_of(motion: Motion, shape: Shape) -> Effect | None:
    """What is done to the object, or None if it is left in the air."""
    height = heights(motion, shape)
    if height[-1].abs() > 0.05:
        return None
    if height.max() > 0.1:
        return "lift"
    centre = motion.from_object(shape.bounds.mean(0)[None])[:, 0, :2]
    outwards = torch.nn.functional.normalize(centre - motion.pelvis[:, :2], dim=-1)
    progress = (steps(centre) * outwards).sum()
    return "push" if progress > 0.15 else "pull" if progress < -0.15 else "other"


def hand_height(motion: Motion) -> float:
    """The palms' highest point, as a share of the body's height."""
    return motion.joints[:, PALMS, 2].mean(-1).max().item() / body_height(motion.offsets.numpy())


def obeys(motion: Motion, shape: Shape, habit: Habit) -> bool:
    """Whether the motion does to the object what the action's clips do, overhead if they go overhead."""
    effect = effect_of(motion, shape)
    if habit.effect == "other":
        return effect is not None and bool(motion.touching.any())
    return effect == habit.effect and (habit.hand_height < 0.95 or hand_height(motion) > 0.9)


def faults(measured: dict[str, float]) -> list[str]:
    """What makes a result plainly broken, if anything."""
    found = [
        f"{name} is {measured[name]:.2f}, over {most}" for name, most in WORST.items() if not measured[name] <= most
    ]
    return found + ["it does not do what was asked"] * (measured.get("obeys", 1) < 1)
