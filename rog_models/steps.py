"""What a request asks for, one action at a time. Words and options both become `Step`s."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # The command line reads these names before it has loaded torch.
    from torch import Tensor

WALK, STAND = LOCOMOTION = "walk", "stand"  # The actions that leave the object alone.


class Way(NamedTuple):
    """How the object goes among the parts of a world. Poses are in the scene frame."""

    approach_yaw: float
    poses: "Tensor"  # (N, 3): the approach frame's
    top: float  # Metres. The way is free up to this height.
    walk: "Tensor | None" = None  # (M, 3): the person's poses before that, if they are known


@dataclass(frozen=True)
class Step:
    """One action, and how it is to be done. Whatever is None is left to the generator.

    Attributes:
        action: The name of one of the weights' actions, or one of `LOCOMOTION`.
        hands: The hands that must hold the object.
        path: (N, 2) metres in the scene frame: the path of the object's anchor over an empty floor.
        via: (N, 2) metres in the scene frame: what the object or, in a walk, the person passes; last the goal.
        share: Of the way through `via` that this step goes. The next goes on from there.
        way: In a world, what the planner has made of `via`.
        failed_sides: The approach yaws of earlier ways that came out broken.
        goal_yaw: The final yaw of the object or, for a walk, of the person; in the scene frame, in radians.
        frames: The length of the step.
        pace: All its speeds, as a share of the usual ones.
        is_implied: Whether it follows from the scene, and the command did not name it.
    """

    action: str
    hands: Literal["both"] | None = None
    path: "Tensor | None" = None
    via: "Tensor | None" = None
    share: float = 1.0
    way: Way | None = None
    failed_sides: tuple[float, ...] = ()
    goal_yaw: float | None = None
    frames: int | None = None
    pace: float = 1.0
    is_implied: bool = False
