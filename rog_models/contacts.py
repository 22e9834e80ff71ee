"""Reading contacts off a motion that does not state them."""

from dataclasses import replace

import torch

from rog_models.body.skeleton import FPS, PALMS, TOES
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.timeline import smoothed, steps, tidied


def with_contacts(motion: Motion, shape: Shape) -> Motion:
    """A palm holds on when it is near the surface and keeps its place there. A foot stands when it is slow."""
    limbs = motion.in_object(motion.joints[:, PALMS + TOES])
    distance, drift = shape.distance(limbs), steps(smoothed(limbs, 1.5)).norm(dim=-1) * FPS
    hands = tidied((distance[:, :2] < 0.1) & (drift[:, :2] < 0.3), shortest=15, bridge=20)
    shoved = steps(smoothed(motion.anchor, 1.5)).norm(dim=-1) * FPS > 0.15
    feet = (distance[:, 2:] < 0.1) & (shoved & ~hands.any(-1))[:, None]
    toe_speed = steps(smoothed(motion.joints[:, TOES], 1)).norm(dim=-1) * FPS
    touching = torch.cat([hands, tidied(feet, shortest=4, bridge=4)], -1)
    return replace(motion, touching=touching.float(), planted=(toe_speed < 0.3).float())
