"""The contact solve: from a rough motion to one that holds the object, stands on the floor and hits nothing."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body.kinematics import turned_by, turns_between
from rog_models.body.skeleton import PALMS, TOES, WRISTS
from rog_models.body.spheres import ARMS, LEGS, TRUNK, Spheres
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.solve.collision import FREE_HAND_GAP, above_floor, outside_hull, outside_surface
from rog_models.solve.feet import Feet, plant, with_toes_bent
from rog_models.solve.grips import Grips, Wish, grip
from rog_models.solve.ik import LIMBS, solve_body
from rog_models.solve.obstacle import SKIN, Obstacle, way_out
from rog_models.solve.rows import Term
from rog_models.solve.terms import palms, reach, soles
from rog_models.timeline import ease, sampled, smoothed, widened

STRIDE = 3  # Most of the work is done on every third frame.


@dataclass(frozen=True)
class Contacts:
    """A motion whose object track is final, and what its hands and feet must do."""

    motion: Motion
    shape: Shape
    feet: Feet
    grips: Grips
    freedom: Tensor  # (T,): how far each frame's body may change

    @classmethod
    def of(cls, motion: Motion, shape: Shape, wish: Wish | None = None, keep_first: bool = False) -> "Contacts":
        """`motion` has been settled. With `keep_first`, its first pose stays exactly as it is."""
        freedom = ease(torch.arange(len(motion)) / 12) if keep_first else torch.ones(len(motion))
        wish = wish or Wish.of(motion)
        motion = replace(motion, pelvis=motion.pelvis + _step_back(motion, shape) * freedom[:, None])
        feet = plant(motion, Obstacle.of(motion, shape), keep_first)
        return cls(replace(motion, planted=feet.planted), shape, feet, grip(motion, shape, wish), freedom)

    def sketch(self, stride: int = STRIDE) -> Motion:
        """Every `stride`th frame, solved for all terms."""
        every = slice(None, None, stride)
        terms = self._holding_and_standing(every, 1.0) + self._clear_of_object(every)
        return solve_body(self.motion[every], terms, 8, blur=2.4 / stride, freedom=self.freedom[every, None])

    def solve(self) -> Motion:
        """Every frame: the sketch's changes, spread smoothly over time, and then the hands and feet made exact."""
        rough, sketch = self.motion[::STRIDE], self.sketch()
        turns = turns_between(rough.R_world_bone, sketch.R_world_bone)
        change = torch.cat([(sketch.pelvis - rough.pelvis)[:, None], turns], 1)
        change = smoothed(sampled(change, torch.arange(len(self.motion)) / STRIDE), 2.2)
        change *= ease(4 * self.freedom)[:, None, None]
        R_world_bone = turned_by(self.motion.R_world_bone, change[:, 1:])
        motion = replace(self.motion, pelvis=self.motion.pelvis + change[:, 0], R_world_bone=R_world_bone)
        terms = self._holding_and_standing(slice(None), 1.5, turn_palms=False)
        freedom = self.freedom[:, None] * torch.where(LIMBS, 1, 0.15)  # The trunk stays smooth.
        return with_toes_bent(solve_body(motion, terms, 3, freedom=freedom))

    def _holding_and_standing(self, every: slice, firmness: float, turn_palms: bool = True) -> list[Term]:
        closeness, standing = self.grips.closeness[every], smoothed(self.feet.planted, 2)[every]
        terms = [
            reach(PALMS, self.grips.palms[every], firmness * (60 * closeness + 190 * closeness**8)),
            reach(TOES, self.feet.toes[every], firmness * (100 + 200 * standing)),
            soles(self.feet.R_world_foot[every], firmness * (6 + 24 * standing)),
        ]
        return terms + [palms(self.grips.normals[every], 7 * closeness)] * turn_palms

    def _clear_of_object(self, every: slice) -> list[Term]:
        arms, obstacle = Spheres.along(self.motion.offsets, *ARMS), Obstacle.of(self.motion[every], self.shape)
        closeness = self.grips.closeness[every].numpy()
        gap = np.full((len(closeness), len(arms.bone)), SKIN / 2, np.float32)
        for hand, wrist in enumerate(WRISTS):
            gap[:, arms.bone == wrist] = FREE_HAND_GAP - (FREE_HAND_GAP + 0.02) * closeness[:, hand, None] ** 2
        return [
            outside_hull(Spheres.along(self.motion.offsets, *LEGS, *TRUNK), obstacle),
            outside_surface(arms, obstacle, self.shape.distances, gap),
            above_floor(Spheres.along(self.motion.offsets, "thigh", "fingers")),
        ]


def _step_back(motion: Motion, shape: Shape) -> Tensor:
    """(T, 3): a smooth move of the whole body that takes most of the legs' overlap with the object away."""
    legs, rough = Spheres.along(motion.offsets, *LEGS), motion[::STRIDE]
    distance = way_out(Obstacle.of(rough, shape), rough.centres(legs), legs.radius - 0.02, rough.away)
    distance = smoothed(widened(distance.clamp_max(0.3), 3), 3)
    return sampled(smoothed(rough.away, 2) * distance[:, None], torch.arange(len(motion)) / STRIDE)
