"""What a request asks for, one action at a time. Words and options both become `Step`s."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor


@dataclass(frozen=True)
class Step:
    """One action, and how it is to be done. Whatever is None is left to the generator.

    Attributes:
        action: The name of one of the weights' actions.
        hands: The hands that must hold the object.
        path: (N, 2) metres in the scene frame: the path of the object's anchor, from its start to its goal.
        goal_yaw: The object's final yaw in the scene frame, in radians.
        frames: The length of the step.
    """

    action: str
    hands: Literal["both"] | None = None
    path: Tensor | None = None
    goal_yaw: float | None = None
    frames: int | None = None
