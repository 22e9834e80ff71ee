"""The contact solve: from a rough motion to one that holds the object, stands on the floor and hits nothing.

What the body is asked for is a list of terms. A new one is a method of `ContactProblem`, and a row of its tables.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rog_models.body.kinematics import rotated_by, rotvecs_between
from rog_models.body.skeleton import PALMS, TOES, WRISTS
from rog_models.body.spheres import ARMS, LEGS, TRUNK, Spheres, arms_and_bulk, both_legs
from rog_models.geometry.shape import Shape
from rog_models.geometry.voxels import SILL
from rog_models.grasp import Grasp
from rog_models.motion import Motion
from rog_models.signals import dilated, ease, interpolated, smoothed
from rog_models.solve import collision, terms
from rog_models.solve.feet import FootTargets, foot_targets, with_toes_bent
from rog_models.solve.grips import HandPoses, HandTargets, hand_targets
from rog_models.solve.ik import LIMBS, solve_body
from rog_models.solve.obstacle import Obstacle, way_out
from rog_models.solve.residuals import Term
from rog_models.solve.room import Room
from rog_models.solve.tuning import SOLVE
from rog_models.world.surroundings import EMPTY_FLOOR, Surroundings


@dataclass(frozen=True)
class ContactProblem:
    """A motion whose object moves as it finally will, and the targets of its hands and feet."""

    motion: Motion
    shape: Shape
    obstacle: Obstacle
    feet: FootTargets
    hands: HandTargets
    mobility: Tensor  # (T,) from 0 to 1: how far each frame's body may change
    bulk: tuple[str, ...]  # The parts of the body that stay outside the object's convex hull.
    room: Room | None = None
    is_planned: bool = False  # Whether the grips are those of a `Grasp`.
    balance: Tensor | None = None  # (T, 3): where over the floor the centre of mass should be, and that term's share

    @classmethod
    def of(
        cls,
        motion: Motion,
        shape: Shape,
        grips: HandPoses | Grasp | None = None,
        keep_first: bool = False,
        world: Surroundings = EMPTY_FLOOR,
        on_object: Collection[str] = (),
        trust_steps: bool = False,
        room: Room | None = None,
    ) -> "ContactProblem":
        """For a motion that has been through `settle`.

        Args:
            grips: Where the hands should hold on; by default about where they are.
            keep_first: Leave the first pose exactly as it is.
            on_object: Sites of the body that are meant to touch the object, and so may enter its hull.
            trust_steps: Take `motion.planted` as it is, because it was planned or captured.
            room: The world's parts, if there are any.
        """
        mobility = ease(torch.arange(len(motion)) / SOLVE.first_frame_hold) if keep_first else torch.ones(len(motion))
        grips, obstacle = grips or HandPoses.of(motion), Obstacle.of(motion, shape, world)
        legs = [part for part in LEGS if part not in on_object]
        motion = replace(motion, pelvis=motion.pelvis + _step_back(motion, obstacle, legs) * mobility[:, None])
        feet = foot_targets(motion, obstacle, keep_first, trust_steps, room)
        hands = hand_targets(motion, shape, grips, keep_first, room)
        bulk = *legs, *(part for part in TRUNK if part not in on_object)
        return cls(
            replace(motion, planted=feet.planted),
            shape,
            obstacle,
            feet,
            hands,
            mobility,
            bulk,
            room,
            isinstance(grips, Grasp),
        )

    def coarse(self, stride: int = SOLVE.stride) -> Motion:
        """Every `stride`th frame, solved for all terms."""
        every = slice(None, None, stride)
        wanted = [made for term in self.COARSE_TERMS if (made := term(self, every, 1.0))]
        blur, mobility = SOLVE.coarse_blur / stride, self.mobility[every, None]
        return solve_body(self.motion[every], wanted, SOLVE.coarse_iterations, blur, mobility)

    def solve(self) -> Motion:
        """Every frame: the coarse pass's change, spread smoothly over time, and then the hands and feet made exact."""
        rough, coarse = self.motion[:: SOLVE.stride], self.coarse()
        rotvecs = rotvecs_between(rough.R_world_bone, coarse.R_world_bone)
        change = torch.cat([(coarse.pelvis - rough.pelvis)[:, None], rotvecs], 1)
        change = smoothed(interpolated(change, torch.arange(len(self.motion)) / SOLVE.stride), SOLVE.upsampling_blur)
        change *= ease(4 * self.mobility)[:, None, None]
        R_world_bone = rotated_by(self.motion.R_world_bone, change[:, 1:])
        motion = replace(self.motion, pelvis=self.motion.pelvis + change[:, 0], R_world_bone=R_world_bone)
        wanted = [made for term in self.FINE_TERMS if (made := term(self, slice(None), SOLVE.fine_gain))]
        mobility = self.mobility[:, None] * torch.where(LIMBS, 1, SOLVE.fine_trunk)
        return with_toes_bent(solve_body(motion, wanted, SOLVE.fine_iterations, mobility=mobility))

    def _palms_on_grips(self, every: slice, gain: float) -> Term:
        (near, on), closeness = SOLVE.palm_weights, self.hands.closeness[every]
        return terms.joints_at(PALMS, self.hands.palms[every], gain * (near * closeness + on * closeness**8))

    def _toes_on_footprints(self, every: slice, gain: float) -> Term:
        always, standing = SOLVE.toe_weights
        return terms.joints_at(TOES, self.feet.toes[every], gain * (always + standing * self.feet.standing[every]))

    def _soles_level(self, every: slice, gain: float) -> Term:
        always, standing = SOLVE.sole_weights
        return terms.feet_turned(self.feet.R_world_foot[every], gain * (always + standing * self.feet.standing[every]))

    def _palms_facing_surface(self, every: slice, gain: float) -> Term:
        weight = gain * SOLVE.palm_facing_weight * self.hands.closeness[every]
        return terms.palms_facing(self.hands.normals[every], weight)

    def _knuckles_along_bars(self, every: slice, gain: float) -> Term | None:
        weight = gain * SOLVE.thumb_weight * self.hands.closeness[every] * self.hands.thumbs[every].norm(dim=-1)
        return terms.thumbs_towards(self.hands.thumbs[every], weight) if self.is_planned else None

    def _balanced(self, every: slice, gain: float) -> Term | None:
        if self.balance is None:
            return None
        places, share = self.balance[every, :2], self.balance[every, 2]
        return terms.balanced(places, SOLVE.balance_play, gain * SOLVE.balance_weight * share)

    def _bulk_outside_hull(self, every: slice, gain: float) -> Term:
        return collision.outside_hull(Spheres.along(self.motion.offsets, *self.bulk), self.obstacle.at(every))

    def _arms_outside_surface(self, every: slice, gain: float) -> Term:
        arms, holding = Spheres.along(self.motion.offsets, *ARMS), self.hands.closeness[every].numpy() ** 2
        gap = np.full((len(holding), len(arms.bone)), SOLVE.gap / 2, np.float32)
        for hand, wrist in enumerate(WRISTS):
            closing = (SOLVE.free_hand_gap - SOLVE.holding_hand_gap) * holding[:, hand, None]
            gap[:, arms.bone == wrist] = SOLVE.free_hand_gap - closing
            if self.hands.thumbs[0, hand].any():  # Its fingers curl, and are not where their spheres are.
                fingers = (arms.bone == wrist) & (abs(arms.centre[:, 1]) > abs(self.motion.offsets[PALMS[0], 1].item()))
                gap[:, fingers] -= SOLVE.deepest * holding[:, hand, None]
        return collision.outside_surface(arms, self.obstacle.at(every), self.shape.distances, gap)

    def _outside_world(self, every: slice, gain: float) -> Term | None:
        spheres = Spheres.along(self.motion.offsets, *LEGS, *TRUNK, *ARMS)
        return self.room and collision.outside_world(spheres, self.room.at(every), ~self._at_support(spheres, every))

    def _above_supports(self, every: slice, gain: float) -> Term:
        spheres = Spheres.along(self.motion.offsets, "thigh", "hand", "fingers")
        return collision.above(spheres, self.motion.anchor[every, 2:].numpy() * self._at_support(spheres, every))

    def _at_support(self, spheres: Spheres, every: slice) -> NDArray[np.bool_]:
        """(T, N): those of a hand on a planned grip. The voxels are too coarse there, so it stays over the base."""
        is_near = (self.hands.closeness[every] > 0.2) & (self.motion.anchor[every, 2:] > SILL) & self.is_planned
        is_near &= self.motion.R_world_object[every, 2, 2:] > 0.99
        return (is_near.numpy()[:, :, None] & (spheres.bone == np.array(WRISTS)[:, None])).any(axis=1)

    def _arms_outside_body(self, every: slice, gain: float) -> Term:
        return collision.outside_body(*arms_and_bulk(self.motion.offsets), 4)

    def _left_leg_clear(self, every: slice, gain: float) -> Term:
        return collision.outside_body(*both_legs(self.motion.offsets), 2)

    def _right_leg_clear(self, every: slice, gain: float) -> Term:
        return collision.outside_body(*reversed(both_legs(self.motion.offsets)), 2)

    FINE_TERMS = _palms_on_grips, _toes_on_footprints, _soles_level, _left_leg_clear, _right_leg_clear, _outside_world
    COARSE_TERMS = (
        *FINE_TERMS,
        *(_palms_facing_surface, _bulk_outside_hull, _arms_outside_surface, _arms_outside_body),
        *(_above_supports, _knuckles_along_bars, _balanced),
    )


def _step_back(motion: Motion, obstacle: Obstacle, parts: list[str]) -> Tensor:
    """(T, 3): a smooth move of the whole body that takes most of these parts' overlap with the object away."""
    legs, every = Spheres.along(motion.offsets, *parts), slice(None, None, SOLVE.stride)
    rough = motion[every]
    distance = way_out(obstacle.at(every), rough.centres(legs), legs.radius - SOLVE.step_back_overlap, rough.away)
    distance = smoothed(dilated(distance.clamp_max(SOLVE.step_back), 3), 3)
    return interpolated(smoothed(rough.away, 2) * distance[:, None], torch.arange(len(motion)) / SOLVE.stride)
