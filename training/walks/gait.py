"""How human a walk looks. docs/quality.md defines each figure."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from rog_models.body.skeleton import ANKLES, FPS, HIPS, KNEES, NECK, PELVIS, TOES, WRISTS
from rog_models.body.spheres import Spheres, arms_and_bulk, both_legs
from rog_models.motion import Motion
from rog_models.signals import differences, runs, smoothed

WALKING_SPEED = 0.5  # m/s, over which a person counts as walking,
UPRIGHT = 0.906  # if the cosine of their trunk's tilt is over this.
FEWEST_FRAMES = 30
SHORTEST_SWING, HALT = 5, 12  # Frames.
OVERLAP = 0.03  # Metres.


def gait(joints: Tensor, counted: Tensor | None = None) -> dict[str, float]:
    """The figures of (T, 24, 3) joints, over those of the `counted` frames in which they walk. Empty if too few do."""
    velocity = differences(smoothed(joints[:, PELVIS, :2], 8)) * FPS
    trunk = normalize(joints[:, NECK] - joints[:, PELVIS], dim=-1)
    walking = (velocity.norm(dim=-1) > WALKING_SPEED) & (trunk[:, 2] > UPRIGHT)
    walking &= True if counted is None else counted
    if walking.sum() < FEWEST_FRAMES:
        return {}
    joints, velocity = joints[walking], velocity[walking]

    def lead(pair: list[int]) -> Tensor:
        return ((joints[:, pair[0], :2] - joints[:, pair[1], :2]) * normalize(velocity, dim=-1)).sum(-1)

    feet = joints[:, TOES] - joints[:, ANKLES]
    pitch = torch.atan2(feet[..., 2], feet[..., :2].norm(dim=-1)).rad2deg()
    bend = cosine_similarity(joints[:, KNEES] - joints[:, HIPS], joints[:, ANKLES] - joints[:, KNEES], dim=-1)
    measured = {
        "foot roll": pitch.quantile(0.95) - pitch.quantile(0.05),
        "arm swing": 100 * lead(WRISTS).std(),
        "arms against legs": torch.corrcoef(torch.stack([lead(WRISTS), lead(ANKLES)]))[0, 1],
        "stance knee": bend.amax(-1).clamp_max(1).acos().rad2deg().median(),
        "speed": velocity.norm(dim=-1).median(),
    }
    return {name: value.item() for name, value in measured.items()}


def self_overlap(motion: Motion) -> float:
    """The share of frames with a forearm or a hand over 3 cm inside a leg or the trunk, or one leg inside the other."""

    def deepest(first: Spheres, second: Spheres) -> Tensor:
        reach = torch.from_numpy(first.radius[:, None] + second.radius)
        return (reach - torch.cdist(motion.centres(first), motion.centres(second))).amax((1, 2))

    depth = torch.maximum(deepest(*arms_and_bulk(motion.offsets)), deepest(*both_legs(motion.offsets)))
    return (depth > OVERLAP).float().mean().item()


def step_ratio(motion: Motion) -> float:
    """The most that any step is longer than the longer of its two neighbours, as a factor; 1 with too few steps.

    A step's length is how far its foot goes. Steps with a halt between are not neighbours.
    """
    toes = motion.joints[:, TOES, :2]
    steps = sorted(
        (lift, land, (toes[land, foot] - toes[lift - 1, foot]).norm().item())
        for foot in (0, 1)
        for lift, land in runs(motion.planted[:, foot] < 0.5, SHORTEST_SWING)
        if lift > 0 and land < len(motion)
    )
    ratios = [
        own / max(first, last)
        for (_, landed, first), (lift, land, own), (lifted, _, last) in zip(steps, steps[1:], steps[2:], strict=False)
        if max(lift - landed, lifted - land) < HALT
    ]
    return max(ratios, default=1.0)
