"""The mannequin: the skin that the project draws on its skeleton. Each piece follows one joint rigidly."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rog_models.body.fingers import FINGER_PARENTS, rest_joints
from rog_models.body.mannequin_shape import REST, Piece, pieces
from rog_models.body.skeleton import (
    ANKLES,
    CHEST,
    DEFAULT_HEIGHT,
    HIPS,
    JOINT_NAMES,
    JOINTS,
    PARENTS,
    PELVIS,
    SHOULDERS,
    TOES,
    WRISTS,
    body_height,
)
from rog_models.interaction import Floats, Interaction

# The joint that each joint's piece stretches towards: its first child, or for the pelvis the spine.
_TOWARDS = {parent: joint for joint, parent in reversed(list(enumerate(PARENTS)))} | {
    PELVIS: JOINT_NAMES.index("spine1")
}
_WIDENED_BY = {PELVIS: HIPS, CHEST: SHOULDERS}  # These pieces widen with the distance between a pair of joints.
WITHOUT_FINGERS = np.array(
    [*range(JOINTS), *np.repeat(WRISTS, 15)], np.int32
)  # For each joint, the body's that has it.


@dataclass(frozen=True, eq=False)
class Part:
    """The triangles of one colour that follow joint `bone`, in that joint's frame."""

    bone: int
    vertices: Floats
    faces: NDArray[np.int32]
    color: tuple[int, int, int]  # sRGB, 0-255


@dataclass(frozen=True, eq=False)
class Mannequin:
    """A figure standing in the T-pose, in metres, Z up and facing +X, with its pelvis over the origin.

    It has the body's 24 joints, and flat hands that follow the wrists. `with_fingers()` is the same skin on 54 joints:
    those 24, and then the 30 of `body.fingers`. Everything here works alike for both.
    """

    joints: Floats  # (24, 3) or (54, 3)
    vertices: Floats  # (V, 3)
    faces: NDArray[np.int32]  # (F, 3), counter-clockwise from outside
    bones: NDArray[np.int32]  # (V,), the one joint that each vertex follows
    colors: NDArray[np.uint8]  # (V, 3), sRGB
    finger_joints: Floats  # (30, 3)
    bones_with_fingers: NDArray[np.int32]  # (V,)

    def with_fingers(self) -> Self:
        """The figure whose fingers follow a clip's `finger_rotations`."""
        joints = np.concatenate([self.joints[:JOINTS], self.finger_joints])
        return replace(self, joints=joints, bones=self.bones_with_fingers)

    @property
    def parents(self) -> tuple[int, ...]:
        """Of each of `joints`."""
        return (*PARENTS, *FINGER_PARENTS)[: len(self.joints)]

    def joint_poses(self, interaction: Interaction) -> tuple[Floats, Floats]:
        """The (T, J, 3) places and (T, J, 3, 3) rotations of a clip's joints in the world, one for each of `joints`."""
        body = interaction.joint_positions, interaction.world_rotations()
        if len(self.joints) == JOINTS:
            return body
        fingers = interaction.finger_poses()
        return np.concatenate([body[0], fingers.joints], axis=1), np.concatenate([body[1], fingers.rotations], axis=1)

    @cached_property
    def normals(self) -> Floats:
        """(V, 3) unit normals at the vertices, weighted by the areas of the triangles round each."""
        a, b, c = self.vertices[self.faces.T]
        sums = np.zeros_like(self.vertices)
        np.add.at(sums, self.faces, np.cross(b - a, c - a)[:, None])
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-20)

    @cached_property
    def influences(self) -> tuple[NDArray[np.int32], Floats]:
        """The (V, 4) joints and (V, 4) weights that skinning in glTF and on GPUs takes."""
        return np.pad(self.bones[:, None], ((0, 0), (0, 3))), np.tile(np.eye(4, dtype="f4")[0], (len(self.bones), 1))

    def parts(self) -> list[Part]:
        """The figure as rigid meshes, always the same ones in the same order."""
        keys = np.c_[self.bones, self.colors][self.faces[:, 0]]
        found = []
        for key in np.unique(keys, axis=0):
            bone, red, green, blue = key.tolist()
            used, faces = np.unique(self.faces[(keys == key).all(axis=1)], return_inverse=True)
            vertices = self.vertices[used] - self.joints[bone]
            found.append(Part(bone, vertices, faces.reshape(-1, 3).astype(np.int32), (red, green, blue)))
        return found

    def posed(self, interaction: Interaction, frames: Any = slice(None)) -> Floats:
        """(T, V, 3): the skin in the world, at all frames or at a slice or list of them."""
        origins, R_world_joint = (each[frames] for each in self.joint_poses(interaction))
        skin = np.empty((len(origins), *self.vertices.shape), np.float32)
        for bone in np.unique(self.bones):
            own = self.bones == bone
            local = self.vertices[own] - self.joints[bone]
            skin[:, own] = local @ R_world_joint[:, bone].transpose(0, 2, 1) + origins[:, bone, None]
        return skin


def mannequin(rest_offsets: NDArray[np.floating]) -> Mannequin:
    """The figure for a body. Its soles are on the floor and its crown at the body's height."""
    joints = rest_joints(rest_offsets)
    scale = body_height(rest_offsets) / DEFAULT_HEIGHT
    figure = pieces()
    sizes = [len(piece.vertices) for piece in figure]
    firsts = np.cumsum([0, *sizes[:-1]])
    bones = np.repeat([piece.bone for piece in figure], sizes).astype(np.int32)
    return Mannequin(
        joints=joints[:JOINTS].astype(np.float32),
        vertices=np.concatenate([_fitted(piece, joints, scale) for piece in figure]).astype(np.float32),
        faces=np.concatenate([piece.faces + first for piece, first in zip(figure, firsts, strict=True)]).astype("i4"),
        bones=WITHOUT_FINGERS[bones],
        colors=np.repeat([piece.color for piece in figure], sizes, axis=0).astype(np.uint8),
        finger_joints=joints[JOINTS:].astype(np.float32),
        bones_with_fingers=bones,
    )


def _fitted(piece: Piece, joints: NDArray[np.floating], scale: float) -> NDArray[np.floating]:
    """A piece's (V, 3) vertices on a body with these T-pose joints: scaled, then stretched to reach the next joint."""
    bone = piece.bone
    local = (piece.vertices - REST[bone]) * scale
    if bone in _WIDENED_BY:
        pair = _WIDENED_BY[bone]
        local[:, 1] *= np.sqrt(np.ptp(joints[pair, 1]) / (np.ptp(REST[pair, 1]) * scale))
    if bone in _TOWARDS:
        child = _TOWARDS[bone]
        usual = (REST[child] - REST[bone]) * scale
        share = np.clip(local @ usual / (usual @ usual), 0, 1)
        local += np.outer(share, joints[child] - joints[bone] - usual)
    vertices = local + joints[bone]
    if bone in ANKLES + TOES:
        vertices[:, 2] = piece.vertices[:, 2] * joints[bone, 2] / REST[bone, 2]
    return vertices
