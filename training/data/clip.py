"""A captured clip, in the one form that training takes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from trimesh import Trimesh

from rog_models.body.skeleton import TOE_HEIGHT, TOES
from rog_models.contacts import with_contacts
from rog_models.geometry.rotations import about_z, inverted, rotate
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.quality import effect_of, figures, heights
from rog_models.timeline import runs, smoothed

COARSE_GRID = 20_000  # Cells; training prepares hundreds of shapes.


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    subject: str
    object_name: str
    caption: str
    mesh: Trimesh  # Upright, with its anchor at the origin.
    shape: Shape
    motion: Motion

    @classmethod
    def of(cls, name: str, caption: str, scan: Trimesh, raw: Motion) -> "Clip":
        """From a capture as it comes, named `subject_object_take`, with the mesh in any frame of its own.

        The object is stood up as it is at the start, both it and the body are put on the floor, and the object's
        frame is squared, with the person at its -X side.
        """
        vertices = torch.tensor(scan.vertices, dtype=torch.float32) @ raw.R_world_object[0].T
        low, high = vertices.aminmax(dim=0)
        anchor = torch.cat([(low[:2] + high[:2]) / 2, low[2:]])
        R_world_object = raw.R_world_object @ raw.R_world_object[0].T
        motion = replace(raw, anchor=raw.anchor + rotate(R_world_object, anchor), R_world_object=R_world_object)
        mesh = Trimesh((vertices - anchor).numpy(), scan.faces, process=False)
        shape = Shape.of(mesh.vertices, mesh.faces, COARSE_GRID)
        motion = with_contacts(_levelled(motion, shape), shape)

        subject, object_name, _ = name.split("_")
        clip = cls(name, subject, object_name, caption, mesh, shape, motion)
        quarters = round((clip.person_yaw - shape.square_yaw) / (np.pi / 2))
        return clip.seen_from(shape.square_yaw + quarters * np.pi / 2)

    def seen_from(self, yaw: float) -> "Clip":
        """With the object's frame turned by `yaw`, and the world's put where that frame starts."""
        motion = self.motion.object_turned(yaw)
        motion = motion.moved(inverted(motion.object[0]))
        mesh = Trimesh(self.mesh.vertices @ about_z(torch.tensor(yaw)).numpy(), self.mesh.faces, process=False)
        return replace(self, mesh=mesh, shape=self.shape.seen_from(yaw), motion=motion)

    @cached_property
    def hold(self) -> tuple[int, int]:
        """The first frame in which the object is touched, and the one after the last."""
        held = runs(self.motion.touching.amax(-1) > 0.5) or [(0, len(self.motion))]
        return held[0][0], held[-1][1]

    @cached_property
    def person_yaw(self) -> float:
        """The direction, in the object's frame, in which the person has the object while handling it."""
        early = self.motion[self.hold[0] : (self.hold[0] + self.hold[1]) // 2]
        R_floor = about_z(early.object[:, 2])
        upright = early.R_world_object[:, 2, 2].clamp_min(0.01)[:, None] ** 4
        x, y, _ = (rotate(R_floor.mT, early.anchor - early.pelvis) * upright).sum(0)
        return torch.atan2(y, x).item()

    @cached_property
    def sound(self) -> bool:
        """Whether it goes from rest to rest on the floor, and the object is seen to be handled."""
        whole = self.hold[0] > 2 and effect_of(self.motion, self.shape) is not None
        measured = figures(self.motion, self.shape)
        handled = measured["contact"] > 0.2 or bool(self.motion.touching[:, 2:].any())
        return whole and handled and measured["unheld"] < 0.25


def _levelled(motion: Motion, shape: Shape) -> Motion:
    """The floor of a capture is a few centimetres off, differently for the body and the object."""
    pelvis, anchor = motion.pelvis.clone(), motion.anchor.clone()
    pelvis[:, 2] += TOE_HEIGHT - smoothed(motion.joints[:, TOES, 2].amin(-1), 12)
    anchor[:, 2] -= heights(motion, shape)[0]
    return replace(motion, pelvis=pelvis, anchor=anchor)
