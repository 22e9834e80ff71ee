"""A user's mesh, ready for the networks, and the conversions between a `Motion` and an `Interaction`."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from rog_models.body.grasping import Handling, finger_rotations
from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import BONES, FPS, PELVIS, TOES, checked_offsets
from rog_models.contacts import planted_feet
from rog_models.errors import MeshError, SceneError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up
from rog_models.geometry.mesh import MAX_SIZE, ObjectMesh, build_mesh
from rog_models.geometry.reading import load_mesh
from rog_models.geometry.rotations import quaternions
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.geometry.solid import Solid
from rog_models.geometry.standing import UpEvidence
from rog_models.geometry.surface import Surface
from rog_models.geometry.voxels import SILL
from rog_models.interaction import Interaction
from rog_models.motion import Motion
from rog_models.segment import HISTORY
from rog_models.world.part import Part

if TYPE_CHECKING:
    from trimesh import Scene, Trimesh

FASTEST = 5  # m/s, of the person and the object at the end of a clip that another goes on from.
KEPT_SHAPES = 16  # Of about 4 MB each.

_SOLIDS: "weakref.WeakKeyDictionary[Shape, Solid]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class PreparedObject:
    mesh: ObjectMesh
    shape: Shape  # In the object frame: the mesh's axes, with the origin at its anchor.
    stored_solid: Solid | None = None  # For a machine without libigl, which cannot make it.

    @classmethod
    def of(cls, mesh: ObjectMesh) -> "PreparedObject":
        return cls(mesh, Shape.of(mesh.vertices - mesh.anchor, mesh.faces))

    @property
    def solid(self) -> Solid:
        """It is made when it is first needed, and kept with the shape."""
        if (solid := self.stored_solid or _SOLIDS.get(self.shape)) is None:
            surface = Surface(self.mesh.vertices - self.mesh.anchor, self.mesh.faces)
            solid = _SOLIDS[self.shape] = Solid.of(surface)
        return solid

    @classmethod
    def within(cls, clip: Interaction) -> "PreparedObject":
        """The clip's own object."""
        parts = clip.object_vertices, clip.object_faces, clip.units, clip.up, clip.object_glb, clip.object_shift
        return _prepared(ObjectMesh(*parts)) if clip.has_object else NO_OBJECT

    def interaction(self, motion: Motion, key_points: Tensor, **about: Any) -> Interaction:
        """A result, from a motion in the world frame, key points in the object frame, and its other fields."""
        anchor = torch.from_numpy(self.mesh.anchor)
        if self is NO_OBJECT:
            motion = Motion.of_body(motion.offsets, motion.pelvis, motion.R_world_bone, motion.planted)
        return Interaction(
            rest_offsets=motion.offsets.numpy(),
            joint_positions=motion.joints.numpy(),
            joint_rotations=quaternions(to_local(motion.R_world_bone)).numpy(),
            finger_rotations=finger_rotations(Handling.of(motion), self.shape, self.mesh),
            object_position=motion.from_object(-anchor[None])[:, 0].numpy(),
            object_rotation=quaternions(motion.R_world_object).numpy(),
            object_vertices=self.mesh.vertices,
            object_faces=self.mesh.faces,
            object_anchor=self.mesh.anchor,
            key_points=(key_points + anchor).numpy(),
            contacts=(motion.touching > 0.5).numpy(),
            units=self.mesh.units,
            up=self.mesh.up,
            object_glb=self.mesh.glb,
            object_shift=self.mesh.shift,
            **about,
        )

    def last_frames(self, clip: Interaction, may_hold: bool) -> Motion:
        """The `HISTORY` at a clip's end, checked to be one that a request with this object can continue from."""
        if clip.fps != FPS:
            raise SceneError(f"The clip to go on from has {clip.fps} frames a second, not {FPS}.")
        if clip.has_object:
            self._check_same_mesh(clip)
        checked_offsets(clip.rest_offsets)
        frames = self.motion(clip.at_frames(np.arange(clip.frames - HISTORY, clip.frames).clip(0)))
        last = frames[-1:]
        is_up = may_hold and last.anchor[0, 2] > SILL and (last.anchor - frames.anchor[-2]).norm() < 1e-4
        is_resting = (last.anchor[0, 2].abs() <= 0.02 or is_up) and last.R_world_object[0, 2, 2] >= 0.999
        if not is_resting and not (
            may_hold and frames.ends_holding and -0.05 < last.anchor[0, 2] < last.pelvis[0, 2] + 2
        ):
            raise SceneError("The clip to go on from does not end with the object upright on the floor.")
        if not np.allclose(last.joints[0], clip.joint_positions[-1], atol=0.01, rtol=0):
            raise SceneError("The clip to go on from has joint_positions that its joint_rotations do not give.")
        if last.joints[0, TOES, 2].min().abs() > 0.15 or last.R_world_bone[0, PELVIS, 2, 2] < -0.5:
            raise SceneError("The clip to go on from does not end with the person standing on the floor.")
        if max(path.diff(dim=0).norm(dim=-1).max() for path in (frames.pelvis, frames.anchor)) * FPS > FASTEST:
            raise SceneError(f"The clip to go on from ends at over {FASTEST} m/s, or with a jump.")
        return frames

    def is_object_of(self, clip: Interaction) -> bool:
        """Whether it has the same triangles, in whatever order a file has put them."""
        theirs, ours = (
            np.sort(vertices[faces].reshape(-1, 3), axis=0)
            for vertices, faces in ((clip.object_vertices, clip.object_faces), (self.mesh.vertices, self.mesh.faces))
        )
        return theirs.shape == ours.shape and np.allclose(theirs, ours, atol=1e-4)

    def _check_same_mesh(self, clip: Interaction) -> None:
        if not self.is_object_of(clip):
            raise SceneError("The clip to go on from has another mesh than this request; give object_at for this one.")
        if not np.allclose(clip.object_anchor, self.mesh.anchor, atol=1e-3, rtol=0):
            raise SceneError("The clip to go on from has an object_anchor that is not its mesh's.")

    def motion(self, clip: Interaction) -> Motion:
        """The inverse of `interaction`."""
        touching = torch.tensor(clip.contacts, dtype=torch.float32)
        motion = Motion(
            torch.tensor(clip.rest_offsets),
            torch.tensor(clip.joint_positions[:, PELVIS]),
            torch.tensor(clip.world_rotations()[:, :BONES]),
            torch.tensor(clip.anchor_path),
            torch.from_numpy(Rotation.from_quat(clip.object_rotation).as_matrix()).float(),
            touching,
            torch.zeros(clip.frames, 2),
        )
        return replace(motion, planted=planted_feet(motion))


NO_OBJECT = PreparedObject(ObjectMesh(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32)), NO_SHAPE)


MeshSource: TypeAlias = "StrPath | Trimesh | Scene | ObjectMesh | PreparedObject | Part"


def prepare(source: MeshSource, units: Units | None = None, up: Up | None = None) -> PreparedObject:
    """Read a mesh and prepare it. The last few shapes are kept, and found again by their geometry."""
    if isinstance(source, Part):
        source = _checked(source)
    mesh = load_mesh(source.mesh if isinstance(source, PreparedObject) else source, units=units, up=up)
    if isinstance(source, PreparedObject) and mesh is source.mesh:
        return source
    return _prepared(mesh)


def _checked(part: Part) -> ObjectMesh:
    """A part's mesh, tidied, if a person can handle it."""
    if part.mesh.size.max() > MAX_SIZE or part.is_wall:
        raise MeshError(f"{part.name!r} is {part.mesh.size.max():.3g} m long; the longest object is {MAX_SIZE} m.")
    return replace(build_mesh(part.mesh.vertices, part.mesh.faces, "m", UpEvidence(None, "z")), glb=part.mesh.glb)


def _prepared(mesh: ObjectMesh) -> PreparedObject:
    return PreparedObject(mesh, _shape_of(_ByDigest(mesh.digest, weakref.ref(mesh))))


@dataclass(frozen=True)
class _ByDigest:
    """A cache key that does not keep its mesh, which may be large, in memory."""

    digest: str
    mesh: Callable[[], Any] = field(compare=False)


@lru_cache(KEPT_SHAPES)
def _shape_of(key: _ByDigest) -> Shape:
    return PreparedObject.of(key.mesh()).shape
