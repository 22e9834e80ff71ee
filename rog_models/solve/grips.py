"""Where the hands go: one spot of the surface for each time that a hand holds on."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from rog_models.body.skeleton import PALM_DEPTH, PALMS, SHOULDERS, WRISTS
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.timeline import ease, runs

REACHING = 11  # Frames in which a hand closes in on its grip, or leaves it.
CANDIDATES = 96
HAND_WIDTH = 0.11


@dataclass(frozen=True)
class Grips:
    palms: Tensor  # (T, 2, 3)
    normals: Tensor  # (T, 2, 3)
    closeness: Tensor  # (T, 2): 1 while holding, and falling to 0 before and after


@dataclass(frozen=True)
class Wish:
    """Where each hand should hold on, in the object's frame, and which way the surface should face there."""

    palms: Tensor  # (T, 2, 3)
    normals: Tensor  # (T, 2, 3)

    @classmethod
    def of(cls, motion: Motion) -> "Wish":
        backs_of_hands = motion.R_world_bone[:, WRISTS, :, 2] @ motion.R_world_object
        return cls(motion.in_object(motion.joints[:, PALMS]), backs_of_hands)


def grip(motion: Motion, shape: Shape, wish: Wish) -> Grips:
    frames = torch.arange(len(motion))
    free = Wish.of(motion)
    shoulders = motion.in_object(motion.joints[:, SHOULDERS])
    palms, normals, closeness = free.palms.clone(), free.normals.clone(), torch.zeros(len(motion), 2)
    taken: list[tuple[int, int, Tensor]] = []
    for hand in (0, 1):
        for start, stop in runs(motion.touching[:, hand] > 0.5):
            during = slice(start, stop), hand
            carried = bool(motion.anchor[start:stop, 2].max() > 0.15)
            others = [spot for begin, end, spot in taken if begin < stop and start < end]
            spot, normal = _best_spot(
                shape, wish.palms[during], wish.normals[during], shoulders[during], others, carried
            )
            taken.append((start, stop, spot))
            near = ease(1 - torch.maximum(start - frames, frames - stop + 1) / REACHING)[:, None]
            hover = 0.2 * near * (1 - near) * normal  # The hand comes in, and leaves, from off the surface.
            palms[:, hand] = palms[:, hand].lerp(spot, near) + hover
            normals[:, hand] = normals[:, hand].lerp(normal, near)
            closeness[:, hand] = torch.maximum(closeness[:, hand], near[:, 0])
    return Grips(motion.from_object(palms), normalize(normals, dim=-1) @ motion.R_world_object.mT, closeness)


def _best_spot(
    shape: Shape, palms: Tensor, normals: Tensor, shoulders: Tensor, others: list[Tensor], carried: bool
) -> tuple[Tensor, Tensor]:
    """The palm's place and the normal there: near the wish, facing its way, and open to the arm."""
    spots = shape.points + PALM_DEPTH * shape.normals
    cost = (spots - palms.mean(0)).norm(dim=-1) - 0.07 * shape.normals @ normalize(normals.mean(0), dim=0)
    cost += 2 * (0.035 - spots[:, 2]).clamp_min(0)
    cost += carried * 0.15 * shape.normals[:, 2].clamp_min(0)  # Nothing is lifted by palms laid on top of it.
    for other in others:
        cost += 1.5 * (HAND_WIDTH - (spots - other).norm(dim=-1)).clamp_min(0)
    cost, best = cost.topk(min(CANDIDATES, len(cost)), largest=False)
    spots, facing = spots[best], shape.normals[best]

    arms = shoulders[:: max(len(shoulders) // 4, 1), None] - spots
    cost += 1.0 * (arms.norm(dim=-1) - 0.62).clamp_min(0).mean(0)
    along_arm = normalize(arms, dim=-1) * torch.tensor([0.1, 0.18, 0.26])[:, None, None, None]
    cost += 1.5 * (0.03 - shape.distance(spots + 0.02 * facing + along_arm)).clamp_min(0).mean((0, 1))
    return spots[cost.argmin()], facing[cost.argmin()]
