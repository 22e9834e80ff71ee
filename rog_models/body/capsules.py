"""The body as capsules, in metres, for collision checks here and in planners."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rog_models.body.skeleton import DEFAULT_HEIGHT, JOINT_NAMES, PARENTS, body_height

# (name, the joint at the bone's far end, radius in metres at the default height)
_LIMBS = (
    ("thigh", "knee", 0.07),
    ("shin", "ankle", 0.05),
    ("foot", "foot", 0.035),
    ("shoulder", "shoulder", 0.05),
    ("upper_arm", "elbow", 0.045),
    ("forearm", "wrist", 0.033),
    ("hand", "palm", 0.02),
)
_TRUNK = (("belly", "spine2", 0.11), ("ribs", "spine3", 0.11), ("neck", "head", 0.05))


@dataclass(frozen=True)
class Capsule:
    """All points within `radius` of a segment that is fixed in the frame of joint `bone`."""

    name: str
    bone: int
    start: NDArray[np.float32]
    end: NDArray[np.float32]
    radius: float


def capsules(rest_offsets: NDArray[np.floating]) -> list[Capsule]:
    """The capsules of a body, always the same ones in the same order."""
    scale = body_height(rest_offsets) / DEFAULT_HEIGHT

    def along(name: str, far_joint: str, radius: float) -> Capsule:
        """From a joint's parent to the joint."""
        far = JOINT_NAMES.index(far_joint)
        return Capsule(name, PARENTS[far], np.zeros(3, np.float32), rest_offsets[far].astype("f4"), radius * scale)

    def placed(name: str, joint: str, start: tuple[float, ...], end: tuple[float, ...], radius: float) -> Capsule:
        """Between two points of a joint's frame, given for the default height."""
        ends = np.array([start, end], np.float32) * scale
        return Capsule(name, JOINT_NAMES.index(joint), ends[0], ends[1], radius * scale)

    sides = ("left", "right")
    return [
        placed("hips", "pelvis", (-0.02, 0.055, -0.04), (-0.02, -0.055, -0.04), 0.11),
        *(along(*part) for part in _TRUNK),
        placed("chest", "spine3", (-0.01, 0.05, 0.06), (-0.01, -0.05, 0.06), 0.11),
        placed("head", "head", (0.02, 0, 0.02), (0.01, 0, 0.07), 0.088),
        *(along(f"{side}_{name}", f"{side}_{far}", radius) for side in sides for name, far, radius in _LIMBS),
        *(placed(f"{side}_heel", f"{side}_ankle", (-0.03, 0, -0.04), (0.05, 0, -0.04), 0.035) for side in sides),
        *(
            placed(f"{side}_fingers", f"{side}_wrist", (0, 0.12 * out, -0.007), (0, 0.175 * out, -0.007), 0.018)
            for side, out in zip(sides, (1, -1), strict=True)
        ),
        *(placed(f"{side}_toes", f"{side}_foot", (0, 0, 0.01), (0.04, 0, 0.01), 0.03) for side in sides),
    ]
