"""What a request asks for, one action at a time. Words and options both become `Step`s."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # The command line reads these names before it has loaded torch.
    from torch import Tensor

WALK, STAND = LOCOMOTION = "walk", "stand"  # The actions that leave the object alone.


@dataclass(frozen=True)
class Step:
    """One action, and how it is to be done. Whatever is None is left to the generator.

    Attributes:
        action: The name of one of the weights' actions, or one of `LOCOMOTION`.
        hands: The hands that must hold the object.
        path: (N, 2) metres in the scene frame: the path of the object's anchor, from its start to its goal.
        via: (N, 2) metres in the scene frame: for a walk, the points that the person passes, and last their goal.
        goal_yaw: The final yaw of the object or, for a walk, of the person; in the scene frame, in radians.
        frames: The length of the step.
        pace: All its speeds, as a share of the usual ones.
        is_implied: Whether it follows from the scene, and the command did not name it.
    """

    action: str
    hands: Literal["both"] | None = None
    path: "Tensor | None" = None
    via: "Tensor | None" = None
    goal_yaw: float | None = None
    frames: int | None = None
    pace: float = 1.0
    is_implied: bool = False
