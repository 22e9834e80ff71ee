"""The body solver, for inverse kinematics: Gauss-Newton on each frame, within the joints' limits.

A frame has 69 unknowns x: the pelvis's position, and a rotation vector a joint (the pelvis's is relative to
the reference motion). The solver minimises the sum of
|(x - reference) / compliance|^2 and the squares of the terms' residuals.
The prior is diagonal and there are fewer residuals than unknowns, so each step is solved in their space.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rog_models.body import limits
from rog_models.body.kinematics import PARENT, place_joints, to_local
from rog_models.body.skeleton import ANCESTRY, BONES, JOINT_NAMES, JOINTS
from rog_models.geometry.vectors import (
    AXES,
    ZERO,
    clamped,
    cross,
    exp_and_jacobian,
    matrix,
    product,
    put,
    put_matrix,
    rotvec_of,
    transposed,
    vector,
)
from rog_models.jit import Array, inner
from rog_models.kernels import array_of, kernel
from rog_models.motion import Motion
from rog_models.signals import smoothed
from rog_models.solve.residuals import MOST_RESIDUALS, Pose, Residuals, Term
from rog_models.solve.tuning import SOLVE

UNKNOWNS = 3 + 3 * BONES
# 1 for the unknowns of the arms and legs, 0 for those of the trunk and head.
LIMBS = torch.tensor(np.repeat([False, *(name.startswith(("left", "right")) for name in JOINT_NAMES[:BONES])], 3))

_WIDTH = 72  # Of a row of the Jacobian: with three zeros, it fills whole vector registers.
_LOWEST, _HIGHEST = np.append([-np.inf] * 3, limits.LOWEST), np.append([np.inf] * 3, limits.HIGHEST)
_COMPLIANCE = torch.cat([torch.tensor(SOLVE.pelvis_compliance), limits.COMPLIANCE.flatten()])
_MOVES = np.ones((BONES, _WIDTH), np.float32)  # [bone, unknown] is 1 where that unknown moves that bone.
_MOVES[:, 3:UNKNOWNS] = ANCESTRY[:BONES, :BONES].repeat(3, 1)


def solve_body(
    reference: Motion, terms: Sequence[Term], iterations: int, blur: float = 0.0, mobility: Tensor | float = 1.0
) -> Motion:
    """The body nearest to the reference that meets the terms.

    Between iterations, the change is blurred over `blur` frames, so that neighbouring frames settle on the
    same side of an obstacle. `mobility`, which broadcasts to (T, 69), scales each unknown's compliance.
    """
    start = _unknowns(reference.pelvis, reference.R_world_bone).numpy()
    compliance = array_of((_COMPLIANCE * mobility).square().expand(start.shape))
    body = array_of(reference.R_world_bone[:, 0]), array_of(reference.offsets)
    x, held, residuals = start.copy(), np.zeros(start.shape, bool), Residuals.none(len(reference))
    for iteration in range(iterations):
        if blur and iteration:
            x = start + smoothed(torch.from_numpy(x - start), blur).numpy()
        R_world_bone, joints, axes = _posed.on_arrays(x, *body)
        pose, residuals.count[:] = Pose(R_world_bone, joints), 0
        for term in terms:
            term(pose, residuals)
        _step.on_arrays(x, held, start, compliance, residuals, joints, axes)
    return replace(reference, pelvis=torch.from_numpy(x[:, :3].copy()), R_world_bone=_posed(x, *body)[0])


@kernel
def _unknowns(pelvis: Array, R_world_bone: Array) -> Array:
    x, local = np.empty((len(pelvis), UNKNOWNS), np.float32), to_local(R_world_bone)
    for t in range(len(x)):
        put(x[t], vector(pelvis[t]))
        for bone in range(BONES):
            put(x[t, 3 + 3 * bone :], rotvec_of(matrix(local[t, bone])) if bone else ZERO)
        for k in range(3, UNKNOWNS):
            x[t, k] = clamped(np.float64(x[t, k]), _LOWEST[k], _HIGHEST[k])
    return x


@kernel
def _posed(x: Array, R_root: Array, offsets: Array) -> tuple[Array, Array, Array]:
    """The bones' rotations, the joints, and (T, 22, 3, 3): the angular motion that each unknown of a joint causes."""
    R_world_bone, axes = np.empty((len(x), BONES, 3, 3), np.float32), np.empty((len(x), BONES, 3, 3), np.float32)
    joints = np.empty((len(x), JOINTS, 3), np.float32)
    for t in range(len(x)):
        for bone in range(BONES):
            local, jacobian = exp_and_jacobian(vector(x[t, 3 + 3 * bone :]))
            R_parent = matrix(R_world_bone[t, PARENT[bone]]) if bone else matrix(R_root[t])
            put_matrix(R_world_bone[t, bone], product(R_parent, local))
            put_matrix(axes[t, bone], transposed(product(R_parent, jacobian)))
        place_joints(joints[t], x[t], R_world_bone[t], offsets)
    return R_world_bone, joints, axes


@kernel
def _step(
    x: Array, held: Array, start: Array, compliance: Array, residuals: Residuals, joints: Array, axes: Array
) -> None:
    """Move x by back + free J' force, where (I + J free J') force = error - J back.

    `back` leads to the start, and `free` is the compliance. Both are zero for an unknown that is `held` at its limit.
    """
    screws, J = np.zeros((6, _WIDTH), np.float32), np.zeros((MOST_RESIDUALS, _WIDTH), np.float32)
    system, force = np.zeros((MOST_RESIDUALS, MOST_RESIDUALS), np.float32), np.zeros(MOST_RESIDUALS, np.float32)
    free, back = np.zeros(_WIDTH, np.float32), np.zeros(_WIDTH, np.float32)
    weighted, pull = np.zeros(_WIDTH, np.float32), np.zeros(_WIDTH, np.float32)
    for t in range(len(x)):
        count = residuals.count[t]
        _fill_jacobian(J, screws, residuals, t, joints[t], axes[t])
        for k in range(UNKNOWNS):
            moves = not held[t, k]
            free[k], back[k] = compliance[t, k] * moves, (start[t, k] - x[t, k]) * moves
        for a in range(count):
            force[a] = residuals.error[t, a] - _dot(J[a], back, _WIDTH)
            for k in range(_WIDTH):
                weighted[k] = free[k] * J[a, k]
            for b in range(MOST_RESIDUALS):
                system[a, b] = 0
            for b in range(a + 1):
                system[b, a] = _dot(weighted, J[b], _WIDTH)
        _solve_regularised(system, force, count)

        for k in range(_WIDTH):
            pull[k] = 0
        for a in range(count):
            for k in range(_WIDTH):
                pull[k] += force[a] * J[a, k]
        longest = SOLVE.longest_step
        for k in range(UNKNOWNS):
            back[k] += free[k] * pull[k]
            longest = max(longest, np.float64(abs(back[k])))
        for k in range(UNKNOWNS):
            low, high, wanted = _LOWEST[k], _HIGHEST[k], start[t, k] + compliance[t, k] * pull[k]
            x[t, k] = value = clamped(x[t, k] + back[k] * (SOLVE.longest_step / longest), low, high)
            at_low, at_high = value <= low + SOLVE.at_limit, value >= high - SOLVE.at_limit
            held[t, k] = (at_low & (wanted < low)) | (at_high & (wanted > high))


@inner
def _fill_jacobian(J: Array, screws: Array, residuals: Residuals, t: int, joints: Array, axes: Array) -> None:
    """A column of `screws` is the angular, then linear, motion that one unknown causes."""
    for k in range(3):
        put(screws[3:, k], AXES[k])
        for bone in range(BONES):
            axis = vector(axes[bone, k])
            put(screws[:3, 3 + 3 * bone + k], axis)
            put(screws[3:, 3 + 3 * bone + k], cross(vector(joints[bone]), axis))
    for a in range(residuals.count[t]):
        w, moves = residuals.wrench[t, a], _MOVES[residuals.bone[t, a]]
        w0, w1, w2, w3, w4, w5 = w[0], w[1], w[2], w[3], w[4], w[5]
        for k in range(_WIDTH):
            turning = w0 * screws[0, k] + w1 * screws[1, k] + w2 * screws[2, k]
            J[a, k] = moves[k] * (turning + w3 * screws[3, k] + w4 * screws[4, k] + w5 * screws[5, k])


@inner
def _solve_regularised(A: Array, b: Array, size: int) -> None:
    """Make b into (I + A)^-1 b, by elimination. A is positive semi-definite; only its upper triangle counts.

    Whole rows are subtracted, which vector instructions do in less time than parts of them.
    """
    for i in range(size):
        pivot = np.float32(1) / (np.float32(1) + abs(A[i, i]))
        for j in range(i + 1, size):
            share = A[i, j] * pivot
            b[j] -= share * b[i]
            for k in range(MOST_RESIDUALS):
                A[j, k] -= share * A[i, k]
        A[i, i] = pivot
    for i in range(size - 1, -1, -1):
        b[i] *= A[i, i]
        for j in range(i):
            b[j] -= A[j, i] * b[i]


@inner
def _dot(a: Array, b: Array, size: int) -> np.float32:
    total = np.float32(0)
    for k in range(size):
        total += a[k] * b[k]
    return total
