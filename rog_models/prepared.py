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

from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import BONES, PELVIS, TOES, checked_offsets
from rog_models.contacts import with_detected_contacts
from rog_models.errors import SceneError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.reading import load_mesh
from rog_models.geometry.rotations import quaternions
from rog_models.geometry.shape import Shape
from rog_models.interaction import Interaction
from rog_models.motion import Motion

if TYPE_CHECKING:
    from trimesh import Scene, Trimesh

FARTHEST_PERSON = 6.0  # Metres from the object, at the end of a clip that another goes on from.
KEPT_SHAPES = 16  # Of about 2 MB each.


@dataclass(frozen=True, eq=False)
class PreparedObject:
    mesh: ObjectMesh
    shape: Shape  # In the object frame: the mesh's axes, with the origin at its anchor.

    @classmethod
    def of(cls, mesh: ObjectMesh) -> "PreparedObject":
        return cls(mesh, Shape.of(mesh.vertices - mesh.anchor, mesh.faces))

    @classmethod
    def within(cls, clip: Interaction) -> "PreparedObject":
        return cls.of(
            ObjectMesh(clip.object_vertices, clip.object_faces, clip.units, clip.up, clip.object_glb, clip.object_shift)
        )

    def interaction(self, motion: Motion, key_points: Tensor, **about: Any) -> Interaction:
        """A result, from a motion in the world frame, key points in the object frame, and its other fields."""
        anchor = torch.from_numpy(self.mesh.anchor)
        return Interaction(
            rest_offsets=motion.offsets.numpy(),
            joint_positions=motion.joints.numpy(),
            joint_rotations=quaternions(to_local(motion.R_world_bone)).numpy(),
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

    def last_frame(self, clip: Interaction) -> Motion:
        """A clip's last frame, checked to be one that a request can continue from."""
        if not isinstance(clip, Interaction):
            raise SceneError(f"after must be an Interaction; got {type(clip).__name__}.")
        theirs, ours = (  # The same triangles, in whatever order a file has put them.
            np.sort(vertices[faces].reshape(-1, 3), axis=0)
            for vertices, faces in ((clip.object_vertices, clip.object_faces), (self.mesh.vertices, self.mesh.faces))
        )
        if theirs.shape != ours.shape or not np.allclose(theirs, ours, atol=1e-4):
            raise SceneError("The clip to go on from has another mesh than this request.")
        checked_offsets(clip.rest_offsets)
        if not np.allclose(clip.object_anchor, self.mesh.anchor, atol=1e-3, rtol=0):
            raise SceneError("The clip to go on from has an object_anchor that is not its mesh's.")
        last = self.motion(clip)[-1:]
        if last.anchor[0, 2].abs() > 0.02 or last.R_world_object[0, 2, 2] < 0.999:
            raise SceneError("The clip to go on from does not end with the object upright on the floor.")
        if not np.allclose(last.joints[0], clip.joint_positions[-1], atol=0.01, rtol=0):
            raise SceneError("The clip to go on from has joint_positions that its joint_rotations do not give.")
        if last.joints[0, TOES, 2].min().abs() > 0.1 or last.R_world_bone[0, PELVIS, 2, 2] < -0.5:
            raise SceneError("The clip to go on from does not end with the person standing on the floor.")
        if (apart := (last.pelvis - last.anchor).norm()) > FARTHEST_PERSON:
            raise SceneError(
                f"The clip to go on from ends with the person {apart:.3g} m from the object; "
                f"the limit is {FARTHEST_PERSON:g} m."
            )
        return last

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
        return replace(motion, planted=with_detected_contacts(motion, self.shape).planted)


MeshSource: TypeAlias = "StrPath | Trimesh | Scene | ObjectMesh | PreparedObject"


def prepare(source: MeshSource, units: Units | None = None, up: Up | None = None) -> PreparedObject:
    """Read a mesh and prepare it. The last few shapes are kept, and found again by their geometry."""
    mesh = load_mesh(source.mesh if isinstance(source, PreparedObject) else source, units=units, up=up)
    if isinstance(source, PreparedObject) and mesh is source.mesh:
        return source
    return PreparedObject(mesh, _shape_of(_ByDigest(mesh.digest, weakref.ref(mesh))))


@dataclass(frozen=True)
class _ByDigest:
    """A cache key that does not keep its mesh, which may be large, in memory."""

    digest: str
    mesh: Callable[[], Any] = field(compare=False)


@lru_cache(KEPT_SHAPES)
def _shape_of(key: _ByDigest) -> Shape:
    return PreparedObject.of(key.mesh()).shape
