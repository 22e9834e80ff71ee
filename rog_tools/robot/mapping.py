"""Which of a robot's bodies play which part of a person."""

from pathlib import Path

import msgspec
import numpy as np

from rog_models.datafile import read_data
from rog_models.errors import InputError

VERSION = 1

Pair = tuple[str, str]  # Left, then right.
Vector = tuple[float, float, float]


class RobotError(InputError):
    """The robot's model or mapping is unusable, or the robot cannot reach or fit where the clip needs it."""


class Mapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Names of bodies in the model. The right hand is taken to mirror the left."""

    pelvis: str  # Carries the legs.
    chest: str  # Carries the arms. Without a waist, it is the pelvis.
    knees: Pair  # The body that each knee turns.
    feet: Pair
    elbows: Pair
    hands: Pair
    palm: Vector  # A point in the middle of the left hand, in that body's frame.
    palm_normal: Vector  # The way that the left palm faces, in the same frame.
    version: int = VERSION

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise ValueError(f"its format is version {self.version}; this rog_ros reads version {VERSION}")
        if {"", "world"} & set(self.bodies) or len(set(self.bodies[1:])) < len(self.bodies) - 1:
            raise ValueError("each part must name a body of its own, except that the chest may be the pelvis")
        if not np.isfinite([self.palm, self.palm_normal]).all() or np.linalg.norm(self.palm_normal) < 1e-6:
            raise ValueError("palm and palm_normal must be finite, and palm_normal must not be zero")

    @classmethod
    def load(cls, path: Path) -> "Mapping":
        return read_data(path, cls)

    @property
    def bodies(self) -> list[str]:
        return [self.pelvis, self.chest, *self.knees, *self.feet, *self.elbows, *self.hands]


UNITREE_G1 = Mapping(
    pelvis="pelvis",
    chest="torso_link",
    knees=("left_knee_link", "right_knee_link"),
    feet=("left_ankle_roll_link", "right_ankle_roll_link"),
    elbows=("left_elbow_link", "right_elbow_link"),
    hands=("left_wrist_yaw_link", "right_wrist_yaw_link"),
    palm=(0.11, -0.01, 0.0),
    palm_normal=(-0.24, -0.97, 0.0),
)
