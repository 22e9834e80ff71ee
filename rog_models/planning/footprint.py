"""What takes up room on the floor plan: the person, alone or with the object, as discs in the person's frame."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rog_models.body.skeleton import DEFAULT_HEIGHT
from rog_models.config import network_scale
from rog_models.geometry.shape import Shape
from rog_models.planning.timing import stand_by
from rog_models.planning.tuning import ROUTING
from rog_models.skills import Skill

Floats = NDArray[np.float64]


class Footprint(NamedTuple):
    discs: Floats  # (N, 3): x, y and radius
    effort: tuple[float, float, float, float]  # The cost of a metre forwards, sideways and backwards, and of a radian.
    point: tuple[float, float] = (0.0, 0.0)  # That waypoints and goals are for: the object's anchor, if there is one.
    axle: float = 0.0  # The x that, like a cart's axle, does best to go straight ahead by a short way.

    @classmethod
    def of_person(cls, height: float) -> "Footprint":
        return cls(
            np.array(ROUTING.body_discs) * math.sqrt(height / DEFAULT_HEIGHT / network_scale(height)),
            ROUTING.walking_effort,
        )

    @classmethod
    def with_object(cls, height: float, shape: Shape, skill: Skill) -> "Footprint":
        """For a shape in its approach frame."""
        x, y, _ = (-stand_by(shape, height)).tolist()
        discs = np.concatenate(
            [
                cls.of_person(height).discs,
                np.array(ROUTING.arm_discs) / network_scale(height),
                object_discs(shape) + np.array([x, y, 0]),
            ]
        )
        efforts = ROUTING.carrying_effort, ROUTING.pulling_effort, ROUTING.pushing_effort
        return cls(
            discs,
            efforts[0 if skill.carries else 1 if skill.backwards else 2],
            (x, y),
            x * (ROUTING.carrying_axle if skill.carries else 1),
        )


def object_discs(shape: Shape) -> Floats:
    """(N, 3) discs that fill the footprint's rectangle: along its middle, and into those corners that it has."""
    low, high = shape.bounds[:, :2].double().numpy()
    radius, centre = (high - low).min() / 2, (low + high) / 2
    ends = (high - low) / 2 - radius
    shares = np.linspace(-1, 1, 1 + math.ceil(2 * ends.max() / max(radius / 2, ROUTING.least_disc)))
    discs = [(*(centre + share * ends), max(radius, ROUTING.least_disc)) for share in shares]
    outline = shape.extremes[:, :2].numpy() - centre
    for corner in np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
        own, reach = radius, (outline @ corner).max()
        while own > ROUTING.least_disc and (ends + radius - own).sum() + own * math.sqrt(2) < reach - 0.02:
            own *= 0.65
            discs.append((*(centre + corner * (ends + radius - own)), own))
    return np.array(discs)


def placed(poses: Floats, point: tuple[float, float]) -> Floats:
    """(..., 3) floor poses, moved to a point of their own frames."""
    cos, sin = np.cos(poses[..., 2]), np.sin(poses[..., 2])
    return poses + np.stack([cos * point[0] - sin * point[1], sin * point[0] + cos * point[1], 0 * cos], -1)


def standing_for(poses: Floats, footprint: Footprint) -> Floats:
    """The person's floor poses when the footprint's point has these."""
    return placed(poses, (-footprint.point[0], -footprint.point[1]))
