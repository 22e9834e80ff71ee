"""From which side the object is taken. A side is the yaw of its approach frame, in the object frame."""

import math

from numpy.random import Generator as Rng

from rog_models.geometry.paths import arc_length
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.planning.grasps import cart_sides
from rog_models.planning.onset import Onset
from rog_models.planning.tuning import PLANNING, ROUTING
from rog_models.request import Request
from rog_models.skills import SHORT_MOVE, Skill
from rog_models.steps import Step


def approach_yaws(shape: Shape, skill: Skill) -> list[float]:
    """The sides that suit a skill.

    A long object is lifted from a long side, near its weight, and pulled by an end, which the hands can clasp.
    """
    yaws = list(shape.sides)
    depth, width = shape.sides[yaws[0]].bounds.diff(dim=0)[0, :2].tolist()
    short, long = sorted((depth, width))
    if skill.side == "long" and long > max(PLANNING.long_object, PLANNING.long_aspect * short):
        return yaws[depth > width :: 2]
    if skill.side == "end" and short < 2 * PLANNING.widest_grip < long:
        return yaws[depth < width :: 2]
    return yaws


def held_side(onset: Onset, request: Request) -> float:
    """For a person who already holds the object. In a world, they may have taken it by a corner."""
    assert onset.previous is not None
    shape, facing = request.object.shape, (onset.previous.person - onset.previous.object)[-1, 2].item()
    square = _nearest(list(shape.sides), facing)
    is_askew = request.world.parts and math.cos(square - facing) < math.cos(ROUTING.askew)
    return _nearest(list(shape.all_sides), facing) if is_askew else square


def best_side(step: Step, skill: Skill, onset: Onset, request: Request, rng: Rng) -> float:
    """On an empty floor: the one from which the person faces along the path, or else the one nearest to them."""
    if onset.is_holding:
        return held_side(onset, request)
    yaws = cart_sides(request, step) or approach_yaws(request.object.shape, skill)
    if step.path is not None and arc_length(step.path)[-1] >= SHORT_MOVE:
        facing = (step.path[1] - step.path[0]) * (-1 if skill.backwards else 1)
        return _nearest(yaws, math.atan2(facing[1], facing[0]) - onset.object[2].item())
    if onset.person is not None:
        x, y, _ = composed(inverted(onset.object), onset.person)
        return _nearest(yaws, math.atan2(-y, -x))
    return float(rng.choice(yaws))


def _nearest(yaws: list[float], wanted: float) -> float:
    return max(yaws, key=lambda yaw: math.cos(yaw - wanted))
