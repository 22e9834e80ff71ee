"""Measures a robot's motion while it is solved, and refuses one that is not the errand."""

from collections.abc import Sequence

import numpy as np

from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats
from rog_tools.robot.feet import spans
from rog_tools.robot.grips import Grip
from rog_tools.robot.ik import FLOOR_BODY, Solver
from rog_tools.robot.mapping import RobotError
from rog_tools.robot.model import SIDES, Robot
from rog_tools.robot.obstacles import Obstacle
from rog_tools.robot.tuning import TUNING


class Judge:
    def __init__(self, clip: Interaction, robot: Robot, obstacles: Sequence[Obstacle], grips: Sequence[Grip]) -> None:
        self._clip, self._robot, self._obstacles, self._grips = clip, robot, obstacles, grips
        self._index = {name: index for index, name in enumerate(robot.markers)}
        self._markers = np.empty((clip.frames, len(robot.markers), 3))
        self._depth = 0.0

    def see(self, frame: int, solver: Solver) -> None:
        """Take in a frame that has just been solved. Raises a `RobotError` if the robot does not fit there."""
        self._markers[frame], contacts = solver.task.markers[:-1], solver.clearance.contacts
        depth = -contacts.gap.min(initial=0)
        self._depth = max(self._depth, depth)
        if depth > TUNING.most_depth - TUNING.uncovered:
            body, other = (each[contacts.gap.argmin()] for each in contacts[:2])
            names = self._robot.model.body
            what = self._obstacles[-1 - other].name if other < 0 else f"its {names(other).name}"
            where = "the floor" if other == FLOOR_BODY else what
            raise self._refusal("does not fit", frame, f"its {names(body).name} is {100 * depth:.1f} cm inside {where}")
        if solver.foot_miss > TUNING.most_foot_miss:
            raise self._refusal("cannot step", frame, f"a foot misses its place by {100 * solver.foot_miss:.1f} cm")

    def verdict(self, qpos: Floats) -> dict[str, float]:
        """The figures of docs/robots.md. Raises a `RobotError` if a hand or a foot does not reach its object."""
        gaps = np.concatenate([np.zeros(0), *map(self._palm_gaps, self._grips)])
        self._check_kicks()
        angles, (low, high) = qpos[:, 7:], self._robot.limits.T
        with np.errstate(invalid="ignore"):  # A joint may have no limits.
            at_limit = np.minimum(angles - low, high - angles) < TUNING.at_limit * (high - low)
        ends = np.stack([self._foot_end(side, end) for side in (0, 1) for end in (0, 1)])
        figures = {
            "palm_gap": 100 * gaps.sum() / max(len(gaps), 1),
            "worst_palm_gap": 100 * gaps.max(initial=0),
            "penetration": 100 * self._depth,
            "at_limit": at_limit.any(axis=1).mean(),
            "skate": 1000 * np.linalg.norm(np.diff(ends[..., :2], axis=1), axis=-1).min(axis=0).sum() / len(qpos),
            "joint_speed": self._clip.fps * abs(np.diff(angles, axis=0)).max(initial=0),
        }
        return {name: float(value) for name, value in figures.items()}

    def _path(self, side: int, marker: str) -> Floats:
        return self._markers[:, self._index[f"{SIDES[side]}_{marker}"]]

    def _foot_end(self, side: int, end: int) -> Floats:
        """(T, 3): the heel, or the toe."""
        return self._path(side, "sole") + self._robot.soles[side, end, 0] * self._path(side, "foot_forward")

    def _palm_gaps(self, grip: Grip) -> Floats:
        palms = self._path(grip.side, "palm")[grip.frames]
        gaps = abs(grip.obstacle.nearest(grip.obstacle.to_own(palms, grip.frames))[0])
        if gaps.max() > TUNING.most_palm_gap:
            frame = grip.frames.start + int(gaps.argmax())
            cause = f"its {SIDES[grip.side]} palm is {100 * gaps.max():.1f} cm from the object"
            raise self._refusal("cannot reach", frame, f"{cause}, at a height of {palms[gaps.argmax(), 2]:.2f} m")
        return gaps

    def _check_kicks(self) -> None:
        for clip, obstacle in zip(self._clip.by_object(), self._obstacles, strict=False):
            for side in 0, 1:
                for frames in spans(clip.contacts[:, 2 + side]):
                    gap = obstacle.nearest(obstacle.to_own(self._foot_end(side, 1)[frames], frames))[0].min()
                    if gap > TUNING.most_kick_gap:
                        cause = f"its {SIDES[side]} foot stays {100 * gap:.1f} cm from the object"
                        raise self._refusal("cannot reach", frames.start, cause)

    def _refusal(self, what: str, frame: int, cause: str) -> RobotError:
        return RobotError(
            f"The robot {what} at {frame / self._clip.fps:.1f} s: {cause}. Try another seed, a smaller object, or a "
            "person nearer to the robot's height."
        )
