"""The ways of handling an object, as data. A new one is a row of `SKILLS`; see docs/architecture.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

SHORT_MOVE = 0.3  # Metres. A shorter move is made without turning to face it, and does not count as a push or a pull.
LEAST_TIP = math.radians(5)


class Outcome(NamedTuple):
    """What a motion does to the object. `quality.outcome_of` measures it."""

    peak_height: float  # Metres from its support to its lowest point, at most.
    final_height: float  # The same, in the last frame.
    progress: float  # Metres that it moves away from the person; negative if it comes towards them.
    hand_height: float  # The palms' highest point, as a share of the body's height.
    touched: bool
    tilt: float  # Radians from upright, at most.
    travel: float  # Metres from where it starts to where it ends.

    @property
    def effect(self) -> Literal["lift", "push", "pull", "other"] | None:
        """The basic kind of the motion, or None if it leaves the object in the air."""
        if abs(self.final_height) > 0.05:
            return None
        if self.peak_height > 0.1:
            return "lift"
        return "push" if self.progress > 0.15 else "pull" if self.progress < -0.15 else "other"


@dataclass(frozen=True)
class Skill:
    """How a kind of action is planned, and how its success is told."""

    succeeded: Callable[[Outcome], bool]
    carries: bool = False  # The object leaves its support.
    overhead: bool = False  # It is carried above the head.
    backwards: bool = False  # The person walks backwards ahead of the object, and does not follow it.
    tips: bool = False  # The object is meant to lean.
    side: Literal["any", "long", "end"] = "any"  # Where the person stands if the object is long.
    grip: Literal["sides", "behind"] = "sides"  # Where two hands hold it in training examples.
    tilts_only_low: bool = False  # In training examples, a tall object is not tilted as the captured one was.
    shortest_move: float = SHORT_MOVE  # Metres. A nearer goal contradicts the command.


_LIFT = Skill(lambda outcome: outcome.effect == "lift", carries=True, side="long", shortest_move=0)
_PULL = Skill(lambda outcome: outcome.effect == "pull", backwards=True, side="end", tilts_only_low=True)


def _is_tipped_and_dragged(outcome: Outcome) -> bool:
    return outcome.effect in ("pull", "other") and outcome.tilt > LEAST_TIP and outcome.travel > SHORT_MOVE / 2


# Training gives each action the first skill that most of its clips succeed at.
SKILLS = {
    "lift overhead": replace(
        _LIFT, succeeded=lambda outcome: outcome.effect == "lift" and outcome.hand_height > 0.9, overhead=True
    ),
    "lift": _LIFT,
    "push": Skill(lambda outcome: outcome.effect == "push", grip="behind"),
    "pull": _PULL,
    "tip and drag": Skill(_is_tipped_and_dragged, backwards=True, tips=True, side="end"),
    "other": Skill(lambda outcome: outcome.effect is not None and outcome.touched, backwards=True, side="end"),
}


@dataclass(frozen=True)
class Action:
    """One thing that a set of weights can do: a skill, and the statistics of the clips that taught it."""

    skill_name: str
    frames: tuple[int, int]  # The usual range of its length.
    speed: float  # m/s, of the object while it moves.
    distance: float  # Metres that the object usually goes.
    pick_up: int  # Frames from the grasp until the object is under way, and from its arrival until the release.
    hand_height: float  # The palms' highest point, as a share of the body's height.
    clips: int

    @property
    def skill(self) -> Skill:
        return SKILLS[self.skill_name]
