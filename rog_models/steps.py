"""What a request asks for, one action at a time. Words and options both become `Step`s."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # The command line reads these names before it has loaded torch.
    import numpy as np
    from torch import Tensor

WALK, STAND = LOCOMOTION = "walk", "stand"  # The actions that leave the object alone.
# The parts of a carry that begin or end with the object in the hands. Their motion is planned, and not an action's.
PICK_UP, HOLD, PUT_DOWN, HOLD_OUT, LET_GO = HOLDING = "pick up", "hold", "put down", "hold out", "let go"

Hands = Literal["left", "right", "both"]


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
        action: The name of one of the weights' actions, or one of `LOCOMOTION` or `HOLDING`.
        hands: The hands that must hold the object.
        path: (N, 2) metres in the scene frame: the path of the object's anchor over an empty floor.
        via: (N, 2) metres in the scene frame: what the object or, in a walk, the person passes; last the goal.
        share: Of the way through `via` that this step goes. The next goes on from there.
        way: In a world, what the planner has made of `via`.
        failed_sides: The approach yaws of earlier ways that came out broken.
        spots: (K, 4) in the world frame: x, y, z and yaw at which the anchor may end, the best first. A yaw may be NaN.
        poses: (T, 7) in the world frame: the anchor's position and quaternion in every frame, if the user gave them.
        is_held: Whether the object is in the air, in the person's hands, as the step begins.
        is_carry: Whether the object's poses are planned, and not left to the generator.
        tries: How many plans for it have come out broken.
        may_push: Whether the words only ask for a move, so that what cannot be lifted is pushed.
        goal_yaw: The final yaw of the object or, for a walk, of the person; in the scene frame, in radians.
        frames: The length of the step.
        pace: All its speeds, as a share of the usual ones.
        is_implied: Whether it follows from the scene, and the command did not name it.
    """

    action: str
    hands: Hands | None = None
    path: "Tensor | None" = None
    via: "Tensor | None" = None
    share: float = 1.0
    way: Way | None = None
    failed_sides: tuple[float, ...] = ()
    spots: "np.ndarray | None" = None
    poses: "np.ndarray | None" = None
    is_held: bool = False
    is_carry: bool = False
    tries: int = 0
    may_push: bool = False
    goal_yaw: float | None = None
    frames: int | None = None
    pace: float = 1.0
    is_implied: bool = False
