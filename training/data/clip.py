"""A captured clip, in the one form that training takes."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import torch
from trimesh import Trimesh

from rog_models.body.skeleton import TOE_HEIGHT, TOES
from rog_models.contacts import with_detected_contacts
from rog_models.geometry.rotations import about_z, inverted, rotate
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.quality import figures, outcome_of
from rog_models.signals import runs, smoothed
from rog_models.world.surroundings import EMPTY_FLOOR
from training.data.capture import Capture, Label
from training.data.upright import UprightScan, UprightScans

FLOOR_ERROR = 0.12  # Metres by which a capture's floor may be off. Anything higher up is really in the air.


@dataclass(frozen=True, eq=False, kw_only=True)
class Clip(Label):
    """The object starts over the origin, with the person at its -X side."""

    upright: UprightScan
    yaw: float  # Of the object's frame, in the upright scan's.
    motion: Motion
    sound: bool  # Whether it goes from rest to rest on the floor, and the object is seen to be handled.

    @classmethod
    def of(cls, capture: Capture, uprights: UprightScans) -> "Clip":
        """The object is stood up as it is at the start, both it and the body are put on the floor, and the
        object's frame is squared."""
        raw = capture.motion
        upright = uprights.like(capture.scan, raw.R_world_object[0])
        R_world_object, shape = raw.R_world_object @ upright.R_upright_scan.T, upright.shape
        motion = replace(raw, anchor=raw.anchor + rotate(R_world_object, upright.anchor), R_world_object=R_world_object)
        motion, on_floor = _levelled(motion, shape)
        motion = with_detected_contacts(motion, shape)

        quarters = round((_person_yaw(motion) - shape.square_yaw) / (math.pi / 2))
        yaw = shape.square_yaw + quarters * math.pi / 2
        motion = motion.object_turned(yaw)
        motion = motion.moved(inverted(motion.object[0]))
        sound = on_floor and _is_sound(motion, shape.seen_from(yaw))
        return cls(**label_of(capture), upright=upright, yaw=yaw, motion=motion, sound=sound)

    @property
    def shape(self) -> Shape:
        return self.upright.shape.seen_from(self.yaw)

    @property
    def mesh(self) -> Trimesh:
        mesh = self.upright.mesh
        return Trimesh(mesh.vertices @ about_z(torch.tensor(self.yaw)).numpy(), mesh.faces, process=False)

    @cached_property
    def hold(self) -> tuple[int, int]:
        return hold_of(self.motion)

    @cached_property
    def person_yaw(self) -> float:
        return _person_yaw(self.motion)


def label_of(labelled: Label) -> dict[str, Any]:
    return {field.name: getattr(labelled, field.name) for field in fields(Label)}


def hold_of(motion: Motion) -> tuple[int, int]:
    """The first frame in which the object is touched, and the one after the last; without a touch, all frames."""
    held = runs(motion.touching.amax(-1) > 0.5) or [(0, len(motion))]
    return held[0][0], held[-1][1]


def _person_yaw(motion: Motion) -> float:
    """The direction, in the object's frame, in which the person has the object while handling it."""
    grasp, release = hold_of(motion)
    early = motion[grasp : (grasp + release) // 2]
    R_floor = about_z(early.object[:, 2])
    upright = early.R_world_object[:, 2, 2].clamp_min(0.01)[:, None] ** 4
    x, y, _ = (rotate(R_floor.mT, early.anchor - early.pelvis) * upright).sum(0)
    return torch.atan2(y, x).item()


def _is_sound(motion: Motion, shape: Shape) -> bool:
    whole = hold_of(motion)[0] > 2 and outcome_of(motion, shape).effect is not None
    measured = figures(motion, shape)
    handled = measured["contact"] > 0.2 or bool(motion.touching[:, 2:].any())
    return whole and handled and measured["unheld"] < 0.25


def _levelled(motion: Motion, shape: Shape) -> tuple[Motion, bool]:
    """The floor of a capture is a few centimetres off, differently for the body and the object.

    That can be mended only if the feet stay on the floor and the object starts there, which the flag tells.
    Otherwise both move as one.
    """
    body_rise = TOE_HEIGHT - smoothed(motion.joints[:, TOES, 2].amin(-1), 12)
    object_rise, usual = -EMPTY_FLOOR.object_height(motion, shape)[0], body_rise.median()
    on_floor = bool(max((body_rise - usual).abs().max(), (object_rise - usual).abs()) < FLOOR_ERROR)
    pelvis, anchor = motion.pelvis.clone(), motion.anchor.clone()
    pelvis[:, 2] += body_rise if on_floor else usual
    anchor[:, 2] += object_rise if on_floor else usual
    return replace(motion, pelvis=pelvis, anchor=anchor), on_floor
