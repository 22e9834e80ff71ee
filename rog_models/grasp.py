"""How the hands hold an object, and the plan for an object whose every pose is decided ahead of the body."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rog_models.geometry.rotations import about_z
from rog_models.signals import ease

LEFT, RIGHT = 0, 1
Floats = NDArray[np.float64]
# Pressed between the palms; closed round a bar or a narrow body; hanging from a handle; taken from above or by a rim.
Kind = Literal["clamp", "wrap", "hang", "pinch"]


class Grasp(NamedTuple):
    """In the object frame, with a row for each of the `hands`."""

    kind: Kind
    hands: tuple[int, ...]
    palms: Floats  # (N, 3): the palm joints
    normals: Floats  # (N, 3): out of the backs of the hands
    thumbs: Floats  # (N, 3): along the knuckles towards the thumbs; zero where a hand is free to spin
    yaw: float  # Of the approach frame, from which it is taken without twisting.
    cost: float = 0.0  # As against other grasps, in metres of walking.

    @property
    def side(self) -> float:
        """1 for the left hand alone, -1 for the right, and 0 for both."""
        return float(sum(1 - 2 * hand for hand in self.hands))

    def turned(self, yaw: float) -> "Grasp":
        """In a frame that is turned by `yaw`, as in `Shape.seen_from`."""
        R = about_z(torch.tensor(float(yaw))).double().numpy()
        return self._replace(palms=self.palms @ R, normals=self.normals @ R, thumbs=self.thumbs @ R, yaw=self.yaw - yaw)


@dataclass(frozen=True, eq=False)
class Carry:
    """In the scene frame, for a segment's frames without its lead. The body is made to follow it."""

    anchor: Tensor  # (T, 3)
    R_world_object: Tensor  # (T, 3, 3)
    start: int | None  # The frames of the grasp and the release, as in a `Contact`,
    stop: int | None
    reaching: tuple[int, int]  # and the frames that the body takes before the one and after the other.
    carried: Tensor  # (T,) from 0 to 1: the share by which the object sways with the body
    borne: Tensor  # (T,): the share of its weight that the hands bear
    squat: Tensor  # (T,) from 0 to 1: how much a low reach is made with the knees, and not with the back

    def held(self) -> Tensor:
        """(T,): 1 from the grasp to the release."""
        held = torch.zeros(len(self.anchor))
        held[self.start : self.stop] = 1
        return held

    def clock(self) -> Tensor:
        """(T,): for each frame, the nearest one in which the object is held."""
        return torch.arange(len(self.anchor)).clamp(self.start or 0, (self.stop or len(self.anchor)) - 1)

    def progress(self) -> Tensor:
        """(T,): 1 while it is held, and falling evenly to 0 over the frames of reaching and of straightening up."""
        apart = torch.arange(len(self.anchor)) - self.clock()
        return (1 - apart.abs() / torch.where(apart < 0, *self.reaching)).clamp_min(0)

    def engaged(self) -> Tensor:
        return ease(self.progress())
