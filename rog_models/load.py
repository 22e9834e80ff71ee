"""What the hands are to do with the object: its mass, the grips, and which of a request's steps hold it in the air."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rog_models.body.weight import HEAVIEST, strength
from rog_models.errors import SceneError
from rog_models.options import finite_array, finite_number
from rog_models.prepared import NO_OBJECT, PreparedObject
from rog_models.skills import Action
from rog_models.steps import HOLD, HOLD_OUT, HOLDING, LET_GO, LOCOMOTION, PICK_UP, PUT_DOWN, STAND, Step
from rog_models.world.part import Part

MOST_MASS = 2000.0  # Kilograms.
HEAVIEST_SLID = 200.0  # Kilograms that one adult pushes or pulls.
GRIP_MISS = 0.05  # Metres from a given grip to the surface, at most.


def mass_of(prepared: PreparedObject, given: float | None, earlier: float, part: Part | None) -> float:
    """Kilograms: as given, or as an earlier clip or the world has it. An estimate is never too heavy to slide."""
    if given is not None and not 0 < finite_number("mass", given) <= MOST_MASS:
        raise SceneError(f"mass is {given:g} kg; it must be over 0 and at most {MOST_MASS:g}.")
    if prepared is NO_OBJECT:
        return 0.0
    return float(given or earlier or (part and part.mass) or min(prepared.solid.usual_mass, HEAVIEST_SLID))


def grips_on(prepared: PreparedObject, grips: ArrayLike, hands: str | None) -> NDArray[np.float64]:
    """(N, 3) in the object frame, from one or two points of the mesh's."""
    points = np.atleast_2d(finite_array("grips", grips))
    if points.shape not in ((1, 3), (2, 3)):
        raise SceneError(f"grips must be one or two points (x, y, z) of the mesh; got the shape {points.shape}.")
    if hands is not None and (hands == "both") != (len(points) == 2):
        raise SceneError(f"hands is {hands!r}, which takes {'two grips' if hands == 'both' else 'one grip'}.")
    mesh, tree = prepared.mesh, prepared.solid.tree
    points = min((points - mesh.anchor, points - mesh.shift - mesh.anchor), key=lambda own: tree.query(own)[0].max())
    if (miss := tree.query(points)[0].max()) > GRIP_MISS:
        raise SceneError(f"A grip is {miss:.2f} m from the object. Give it in metres, in the upright mesh's frame.")
    return points


def with_hands(steps: Sequence[Step], hands: str | None) -> list[Step]:
    if hands not in (None, "left", "right", "both"):
        raise SceneError(f"hands must be 'left', 'right' or 'both'; got {hands!r:.40}.")
    if hands is not None and any(step.hands not in (None, hands) for step in steps):
        raise SceneError(f"The command asks for both hands, and hands is {hands!r}.")
    return [replace(step, hands=hands or step.hands) for step in steps]  # type: ignore[arg-type]


def within_strength(steps: Sequence[Step], actions: Mapping[str, Action], mass: float, height: float) -> list[Step]:
    """The steps, with a push for any mere move of what is too heavy to lift. Other such lifts are refused."""
    heaviest, slid, checked = HEAVIEST * strength(height), HEAVIEST_SLID * strength(height), []
    who = "one person" if strength(height) == 1 else f"a person of {height:.2f} m"
    for step in steps:
        step = (mass > heaviest and pushed_instead(step, actions)) or step
        if mass > heaviest and lifts(step, actions):
            raise SceneError(
                f"The object weighs {mass:.3g} kg, and {who} lifts at most {heaviest:.3g}. "
                "Push or pull it, or give its true mass."
            )
        if mass > slid and step.action in actions:
            raise SceneError(
                f"The object weighs {mass:.4g} kg, and {who} slides at most {slid:.3g}. Give its true mass."
            )
        checked.append(step)
    return checked


def pushed_instead(step: Step, actions: Mapping[str, Action]) -> Step | None:
    push = next((name for name, action in actions.items() if action.skill_name == "push"), None)
    return replace(step, action=push, may_push=False) if push and step.may_push else None


def lifts(step: Step, actions: Mapping[str, Action]) -> bool:
    return step.action in HOLDING or (step.action in actions and actions[step.action].skill.carries)


def with_holding(steps: Sequence[Step], actions: Mapping[str, Action], earlier: Sequence[str] | None) -> list[Step]:
    """Each step told whether the object is in the air as it begins; and a step to put it down, where one is needed.

    `earlier` are the actions of a clip that ends with the object in the air, if there is one.
    """
    is_held, told = earlier is not None, []
    is_offered = HOLD_OUT in [action for action in earlier or () if action not in (HOLD, STAND)][-1:]
    for step in steps:
        if step.action == LET_GO and not is_offered:
            raise SceneError(
                'To let go now would drop the object. Say "put it down", or first "hold it out".'
                if is_held
                else "The person holds nothing to let go of."
            )
        if step.action == PUT_DOWN and not is_held:
            raise SceneError('The person holds nothing to put down. Say "carry it", or go on after "pick it up".')
        if is_held and step.action in actions and not lifts(step, actions):
            told.append(Step(PUT_DOWN, pace=step.pace, is_held=True, is_implied=True))
            is_held = False
        told.append(replace(step, is_held=is_held))
        is_offered = step.action == HOLD_OUT or (is_offered and step.action in (HOLD, STAND))
        is_held = step.action in (PICK_UP, HOLD, HOLD_OUT) or (is_held and step.action in LOCOMOTION)
    return told
