"""The one body solver: Gauss-Newton on every frame at once, within the joints' limits.

A frame has 69 unknowns x: the pelvis's position, and a rotation vector a joint (the pelvis's is relative to
the reference motion). The solver minimises |(x - reference) / give|^2 plus the squares of the terms' errors.
The prior is diagonal and there are fewer errors than unknowns, so each step is solved in the errors' space.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from rog_models.body import limits
from rog_models.body.kinematics import to_local, to_world
from rog_models.body.skeleton import ANCESTRY, BONES, JOINT_NAMES, PARENTS
from rog_models.geometry.rotations import exp_and_jacobian, log
from rog_models.motion import Motion
from rog_models.timeline import smoothed

PELVIS_GIVE = torch.tensor([0.035, 0.035, 0.05])  # Metres.
LONGEST_STEP = 0.5  # Radians in one iteration.

_UNBOUNDED = torch.full((3,), torch.inf)
_LOWEST = torch.cat([-_UNBOUNDED, limits.LOWEST.flatten()])
_HIGHEST = torch.cat([_UNBOUNDED, limits.HIGHEST.flatten()])
_GIVE = torch.cat([PELVIS_GIVE, limits.GIVE.flatten()])
# _MOVES[bone, unknown] is 1 where that unknown moves that bone.
_MOVES = torch.cat([torch.ones(BONES, 3), torch.from_numpy(ANCESTRY[:BONES, :BONES]).repeat_interleave(3, 1)], 1)
# 1 for the unknowns of the arms and legs, 0 for those of the trunk and head.
LIMBS = torch.tensor([False, *(name.startswith(("left", "right")) for name in JOINT_NAMES[:BONES])]).repeat_interleave(
    3
)
_PARENT = torch.tensor(PARENTS[1:BONES])


@dataclass(frozen=True)
class Rows:
    """M weighted errors a frame, each to be removed by turning or moving one bone."""

    bone: Tensor  # (M,) or (T, M)
    wrench: Tensor  # (T, M, 6): how much the bone's angular, then linear, motion removes of the error
    error: Tensor  # (T, M)

    @classmethod
    def moving(cls, bone: Tensor, point: Tensor, direction: Tensor, error: Tensor, weight: Tensor) -> "Rows":
        """Move a point of the bone by `error` metres along a direction."""
        direction = direction * weight[..., None]
        return cls(bone, torch.cat([torch.linalg.cross(point, direction), direction], -1), error * weight)

    @classmethod
    def turning(cls, bone: Tensor, axis: Tensor, error: Tensor, weight: Tensor) -> "Rows":
        """Turn the bone by `error` radians about an axis."""
        axis = axis * weight[..., None]
        return cls(bone, torch.cat([axis, torch.zeros_like(axis)], -1), error * weight)


Term = Callable[[Motion], Rows]


def solve_body(
    reference: Motion, terms: Sequence[Term], iterations: int, blur: float = 0.0, freedom: Tensor | float = 1.0
) -> Motion:
    """The body nearest to the reference that meets the terms.

    Between iterations, the change is blurred over `blur` frames, so that neighbouring frames settle on the
    same side of an obstacle. `freedom`, which broadcasts to (T, 69), scales each unknown's give.
    """
    frames = len(reference)
    angles = log(to_local(reference.R_world_bone)[:, 1:]).flatten(1)
    start = torch.cat([reference.pelvis, torch.zeros(frames, 3), angles], 1).clamp(_LOWEST, _HIGHEST)
    give = (_GIVE * freedom).square().expand_as(start)
    x, held = start, torch.zeros_like(start, dtype=torch.bool)
    for _ in range(iterations):
        if blur and x is not start:
            x = start + smoothed(x - start, blur)
        motion, screws = _posed(reference, x)
        rows = [term(motion) for term in terms]
        J = torch.cat([row.wrench for row in rows], 1) @ screws
        J *= _MOVES[torch.cat([row.bone.expand(frames, -1) for row in rows], 1)]
        error = torch.cat([row.error for row in rows], 1)[..., None]

        # An unknown that is pressed against its limit stays there for this step.
        back = torch.where(held, 0, start - x)[..., None]
        GJ = J * torch.where(held, 0, give)[:, None]
        system = torch.baddbmm(torch.eye(J.shape[1]), GJ, J.mT)
        force = torch.linalg.solve_ex(system, error - J @ back).result
        step = (back + GJ.mT @ force)[..., 0]
        step *= (LONGEST_STEP / step.abs().amax(1, keepdim=True)).clamp_max(1)
        wanted = start + give * (force.mT @ J)[:, 0]
        x = (x + step).clamp(_LOWEST, _HIGHEST)
        held = ((x <= _LOWEST + 0.02) & (wanted < _LOWEST)) | ((x >= _HIGHEST - 0.02) & (wanted > _HIGHEST))
    return _posed(reference, x)[0]


def _posed(reference: Motion, x: Tensor) -> tuple[Motion, Tensor]:
    """The motion at x, and (T, 6, 69): the angular and linear motion that each unknown causes."""
    R_root = reference.R_world_bone[:, :1]
    local, jacobian = exp_and_jacobian(x[:, 3:].unflatten(1, (BONES, 3)))
    local[:, :1] = R_root @ local[:, :1]
    motion = replace(reference, pelvis=x[:, :3], R_world_bone=to_world(local))
    axes = (torch.cat([R_root, motion.R_world_bone[:, _PARENT]], 1) @ jacobian).mT
    turns = torch.cat([axes, torch.linalg.cross(motion.joints[:, :BONES, None], axes)], -1).flatten(1, 2)
    slides = torch.eye(6)[3:].expand(len(x), 3, 6)
    return motion, torch.cat([slides, turns], 1).mT
