"""Setting up one action: which side of the object is handled, and for how long or along which plan."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import FPS
from rog_models.config import Habit
from rog_models.errors import SceneError
from rog_models.geometry.rotations import composed, inverted
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.planning.plan import PACES, STANCE, Plan, Ways, handled_sides
from rog_models.planning.scene import FARTHEST_GOAL, Scene
from rog_models.planning.ways import SHORT_MOVE, curve, length, object_way

_SHORTEST_DRAWN = 0.4  # Metres, of a way that the caller left open.


@dataclass(frozen=True)
class Leg:
    """One action of a request, in the scene's frame."""

    action: str
    habit: Habit
    start: Tensor  # (3,): the object's floor pose
    person: Tensor | None  # (3,)
    before: Motion | None  # The frame to go on from.
    line: Tensor | None  # (N, 2): the anchor's way
    goal_yaw: float | None
    frames: int | None
    both_hands: bool = False

    @classmethod
    def of(cls, scene: Scene, actions: list[str], habit: Habit, index: int, before: Motion | None) -> "Leg":
        """The actions of a request take equal shares of its way and of its duration."""

        def share(count: int) -> tuple[int, int]:
            return index * (count - 1) // len(actions), (index + 1) * (count - 1) // len(actions)

        before = before or scene.before
        start, person = (torch.zeros(3), scene.person) if before is None else (before.object[0], before.person[0])
        line, frames = None, None
        if scene.points is not None:
            whole = curve(scene.points, least=8 * len(actions))
            first, last = share(len(whole))
            line = whole[first : last + 1]
            if habit.effect != "lift" and (way := length(line)[-1]) < SHORT_MOVE:
                raise SceneError(
                    f"The goal contradicts the command: to {actions[index]} the object is to move it at least "
                    f"{SHORT_MOVE} m, and its way is {way:.2f} m."
                )
        if scene.frames is not None:
            first, last = share(scene.frames)
            frames = last - first + 1
        goal_yaw = scene.goal_yaw if index == len(actions) - 1 else None
        return cls(actions[index], habit, start, person, before, line, goal_yaw, frames, scene.both_hands)

    @property
    def directed(self) -> bool:
        shortest, longest = self.habit.frames
        return self.person is not None or self.line is not None or not shortest <= (self.frames or shortest) <= longest


@dataclass(frozen=True, eq=False)
class Staging:
    side: float  # The yaw, in the mesh's frame, of the frame whose -X side is handled.
    shape: Shape  # In that frame.
    start: Tensor  # (3,): that frame's floor pose
    frames: int
    plan: Plan | None


def stagings(leg: Leg, shape: Shape, count: int, rng: np.random.Generator) -> list[Staging]:
    """For `count` candidates of one length. Left free, they take different sides."""
    sides = handled_sides(shape, leg.habit)
    if leg.directed:
        return [_planned(leg, shape, sides, rng)] * count
    shortest, longest = leg.habit.frames
    frames = leg.frames or round(shortest + (longest - shortest) * rng.random() ** 2)  # Most captures are short.
    drawn = np.resize(rng.permutation(sides), count).tolist()
    return [Staging(side, shape.sides[side], _side_pose(leg, side), frames, None) for side in drawn]


def _side_pose(leg: Leg, side: float) -> Tensor:
    return leg.start + torch.tensor([0, 0, side])


def _planned(leg: Leg, shape: Shape, sides: list[float], rng: np.random.Generator) -> Staging:
    side = _best_side(leg, sides, rng)
    shape, start, habit = shape.sides[side], _side_pose(leg, side), leg.habit
    behind, aside, bend, reach = rng.uniform((0.05, -0.25, -0.25, 0.5), (0.5, 0.25, 0.25, 0.9)).tolist()
    if leg.frames:
        behind, aside = behind / 4, aside / 4
    near_object = torch.tensor([shape.bounds[0, 0] - STANCE - behind, aside, -aside])
    person = composed(start, near_object) if leg.person is None else leg.person
    goal_yaw = None if leg.goal_yaw is None else leg.goal_yaw + side

    def ways(distance: float) -> Ways:
        line = leg.line
        if line is None:
            ahead = torch.tensor([[0, 0, 0], [0.5, 0, 0], [1, bend / 2, 0]]) * (
                -distance if habit.backwards else distance
            )
            line = curve(composed(start, ahead)[:, :2])
        return Ways.of(habit, shape, object_way(line, start[2].item(), goal_yaw, habit.backwards), person)

    if leg.frames is None:
        plan = ways(max(reach * habit.distance, _SHORTEST_DRAWN)).timed(1.0)
        return Staging(side, shape, start, len(plan), plan)
    near, far = ways(_SHORTEST_DRAWN), ways(FARTHEST_GOAL)
    fewest, most = math.ceil(near.frames(PACES[1])), math.floor(far.frames(PACES[0]))
    if not fewest <= leg.frames <= most:
        raise SceneError(
            f"The duration leaves {(leg.frames - 1) / FPS:.1f} s to {leg.action} the object; here that takes "
            f"{math.ceil(fewest / 3) / 10} to {(most - 1) // 3 / 10} s."
        )
    fitted = ways(np.interp(leg.frames, [near.frames(1), far.frames(1)], [_SHORTEST_DRAWN, FARTHEST_GOAL]).item())
    return Staging(side, shape, start, leg.frames, fitted.timed(fitted.pace_for(leg.frames), leg.frames))


def _best_side(leg: Leg, sides: list[float], rng: np.random.Generator) -> float:
    """The side from which the person faces along the way, or else the one nearest to the person."""
    if leg.line is not None and length(leg.line)[-1] >= SHORT_MOVE:
        facing = (leg.line[1] - leg.line[0]) * (-1 if leg.habit.backwards else 1)
        yaw = math.atan2(facing[1], facing[0]) - leg.start[2].item()
    elif leg.person is not None:
        x, y, _ = composed(inverted(leg.start), leg.person)
        yaw = math.atan2(-y, -x)
    else:
        return float(rng.choice(sides))
    return max(sides, key=lambda side: math.cos(side - yaw))
