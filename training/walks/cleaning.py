"""Making a captured body stand on the floor: level it, find its steps, and hold its standing feet still."""

from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from rog_models.body.skeleton import ANKLES, CHEST, FPS, HEEL, TOE_HEIGHT, TOES
from rog_models.contacts import planted_feet
from rog_models.geometry.shape import NO_SHAPE
from rog_models.motion import Motion
from rog_models.signals import debounced, differences, dilated, runs, smoothed
from rog_models.solve import terms
from rog_models.solve.contact import ContactProblem
from rog_models.solve.ik import solve_body

TRACK_BLUR = 9  # Frames. It takes the sway of the steps out of a path.
STANDING_SPEED = 0.22, 0.3  # A foot stands under so many m/s, plus this share of the person's speed.
SHORTEST_STANCE, SHORTEST_SWING = 4, 5  # Frames.
SHORTEST_WALK = 60  # Frames.
MOST_LEAN = 0.85  # The cosine of the chest's tilt, under which a person is not upright.
LOWEST_PELVIS = 0.87  # As a share of its usual height.
WORST_JERK = 0.09  # Metres a frame squared, of any joint. More is a fault of the capture.


def track_of(motion: Motion) -> Tensor:
    """(T, 3): the person's floor pose without the sway of the steps. It runs on straight beyond either end."""
    reach = 3 * TRACK_BLUR
    padded = np.pad(motion.person.numpy(), ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return torch.from_numpy(gaussian_filter1d(padded, TRACK_BLUR, axis=0)[reach:-reach])


def with_feet_at(motion: Motion, toes: Tensor, R_world_foot: Tensor) -> Motion:
    """The nearest motion whose feet have these (T, 2) places and rotations."""
    weight = torch.ones(len(motion), 2)
    return solve_body(
        motion, [terms.joints_at(TOES, toes, 200 * weight), terms.feet_turned(R_world_foot, 20 * weight)], 3
    )


def cleaned(motion: Motion, ankles: Tensor) -> list[Motion]:
    """The stretches in which the person walks or stands upright, with their feet where the (T, 2, 3) ankles were."""
    R_world_foot = motion.R_world_bone[:, ANKLES]
    toes = ankles + (R_world_foot @ motion.offsets[TOES, :, None])[..., 0]
    heels = toes - HEEL * R_world_foot[..., 0]
    soles = torch.minimum(toes[..., 2], heels[..., 2])
    rise = torch.zeros(len(motion), 3)
    rise[:, 2] = TOE_HEIGHT - smoothed(soles.amin(-1), 15)

    motion = replace(motion, pelvis=motion.pelvis + rise)
    motion = with_feet_at(motion, toes + rise[:, None], R_world_foot)
    least, share = STANDING_SPEED
    speed = differences(track_of(motion)[:, :2]).norm(dim=-1, keepdim=True) * FPS
    planted = debounced(planted_feet(motion, least + share * speed) > 0.5, SHORTEST_STANCE, SHORTEST_SWING - 1)
    motion = replace(motion, planted=planted.float())

    jerk = torch.cat([torch.zeros(2), motion.joints.diff(n=2, dim=0).norm(dim=-1).amax(-1)])
    unfit = (jerk > WORST_JERK) | (motion.R_world_bone[:, CHEST, 2, 2] < MOST_LEAN)
    unfit |= motion.pelvis[:, 2] < LOWEST_PELVIS * -motion.offsets[[1, 4, 7, 10], 2].sum()
    unfit |= debounced(~planted.any(-1, keepdim=True), SHORTEST_SWING, 0)[:, 0]  # Running, jumping or gliding.
    stretches = runs(dilated(unfit.float(), 2) == 0, SHORTEST_WALK)
    return [ContactProblem.of(motion[start:stop], NO_SHAPE, trust_steps=True).solve() for start, stop in stretches]
