"""The quality gate: which results are good, which will do, and which are broken. docs/quality.md has the figures."""

from typing import NamedTuple

from rog_models.body.weight import MOST_SQUEEZE


class Limit(NamedTuple):
    broken: float  # A result over this is never returned.
    good: float | None = None  # Up to this, no other candidate is tried for this figure's sake.
    sign: int = 1  # -1 for a figure of which less is worse. Both limits are then on its negative.


LIMITS = {
    "unheld": Limit(0.1, good=0.02),
    "grip_gap": Limit(8.0, good=4.5),
    "slip": Limit(6.0, good=2.5),
    "skate": Limit(1.0, good=0.7),
    "through_body": Limit(0.04, good=0.0),
    "penetration": Limit(3.0, good=2.5),
    "sunk": Limit(2.0),
    "acceleration": Limit(7.0),
    "clearance": Limit(1.2, good=0.4, sign=-1),
    "squeeze": Limit(MOST_SQUEEZE),
}


class GateTuning(NamedTuple):
    rounds: int = 3  # Of fresh candidates, before a request is refused.
    carry_rounds: int = 5  # The same for a planned carry, which has one candidate in each.
    solves: int = 3  # Candidates that are solved in a round, at most.
    other_sides: int = 2  # From which the object is then taken in a world, at most.
    retreat: float = 0.04  # Metres further from the object at each try: most faults are of a body that is too close.
    disobeying: float = 1.0  # Metres of correction that a candidate is charged if it does the wrong thing,
    holding_on: float = 0.5  # and if it does not let go by itself.


GATE = GateTuning()


def faults(quality: dict[str, float]) -> list[str]:
    """What makes a result with these figures broken, if anything."""
    found = [
        f"{name} is {quality[name]:.2f}, {'over' if sign > 0 else 'under'} {sign * broken}"
        for name, (broken, _, sign) in LIMITS.items()
        if name in quality and not sign * quality[name] <= broken
    ]
    return found + ["it does not do what was asked"] * (quality.get("obeys", 1) < 1)


def excess(quality: dict[str, float]) -> float:
    """How far a result is from good: zero if it is good, and over 100 if it is broken."""
    over = (max(s * quality[name] - good, 0) / broken for name, (broken, good, s) in LIMITS.items() if good is not None)
    return sum(over) + 100 * len(faults(quality))
