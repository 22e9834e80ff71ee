"""From a person's clip to a robot's, with the objects at their true sizes and on their true paths.

A *survey* solves every few frames with the feet and the grips free to drift, and so finds where a smaller body with
other joints had better stand and hold. Each footprint and each grip is then fixed there, and every frame is solved.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import ANKLES, PELVIS, WRISTS
from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats
from rog_tools.robot.feet import FootPath, foot_path, shifted, starting_at
from rog_tools.robot.grips import Grip, HandPath, blurred, grips_of, hand_path, kept, slid
from rog_tools.robot.ik import Solver
from rog_tools.robot.judge import Judge
from rog_tools.robot.mapping import RobotError
from rog_tools.robot.model import SIDES, Robot
from rog_tools.robot.motion import RobotMotion
from rog_tools.robot.obstacles import Obstacle, obstacles_of
from rog_tools.robot.targets import targets_of
from rog_tools.robot.trunk import size_ratio
from rog_tools.robot.tuning import ATTEMPTS, TUNING, Pass

if TYPE_CHECKING:
    from rog_models.world.world import World


class Plan(NamedTuple):
    """Where the robot stands and holds."""

    feet: Sequence[FootPath]
    grips: list[Grip]
    first_grips: list[Grip]  # As they were before any survey moved them.
    shift: Floats  # (T, 3): the robot's place less the person's.


def retarget(
    clip: Interaction, robot: Robot, world: "World | None" = None, after: RobotMotion | None = None
) -> RobotMotion:
    """The robot does what the person does, or a `RobotError` says when it cannot reach or fit.

    It stands nearer to things than the person did, so pass the `world` that the clip was made in. If the clip
    continues or interrupts another, `after` is the robot's motion for that one, and it goes on from there.
    """
    start = None
    if after is not None:
        if after.robot.joint_names != robot.joint_names or (frame := after.frame_of(clip)) is None:
            raise RobotError("`after` must be this robot's motion for a clip that this one continues.")
        start = after.qpos[frame]
    job = _Retargeting(clip, robot, obstacles_of(clip, world.around(clip).parts if world else ()), start)
    plan, refusals = None, []
    for survey, final in ATTEMPTS:
        plan = job.surveyed(plan if plan and survey.is_review else job.first_plan(survey), survey)
        try:
            return job.solved(plan, final)
        except RobotError as refusal:
            refusals.append(refusal)
    raise refusals[0]


class _Retargeting:
    def __init__(self, clip: Interaction, robot: Robot, obstacles: list[Obstacle], start: Floats | None) -> None:
        self.clip, self.robot, self.obstacles, self.start = clip, robot, obstacles, start
        self.R_world_joint = clip.world_rotations().astype(np.float64)
        self.scale = size_ratio(robot, clip)
        self.feet = [
            foot_path(clip, self.R_world_joint[:, ankle], side, robot.soles[side, 1, 0], self.scale)
            for side, ankle in enumerate(ANKLES)
        ]

    def first_plan(self, settings: Pass) -> Plan:
        """The person's."""
        grips = grips_of(self.clip, self.obstacles, settings.exposure)
        return Plan(self.feet, grips, grips, np.zeros((self.clip.frames, 3)))

    def surveyed(self, plan: Plan, settings: Pass) -> Plan:
        clip, solver = self.clip, self._solver(plan, settings)
        frames = np.unique(np.r_[0 : clip.frames : max(round(settings.stride * clip.fps), 1), clip.frames - 1])
        bases, qpos, markers = self._bases(plan), list[Floats](), []
        for index, frame in enumerate(frames):
            if index:
                guess = _carried_on(qpos[-1], bases[frames[index - 1]], bases[frame], qpos[-1][7:])
                dt = (frame - frames[index - 1]) / clip.fps
                qpos.append(solver.solve(frame, guess, TUNING.survey_iterations, qpos[-1], dt))
            else:
                qpos.append(self._first(solver, bases[0]))
            markers.append(solver.task.markers.copy())

        def spread(values: Floats) -> Floats:
            return np.stack([np.interp(np.arange(clip.frames), frames, column) for column in values.T], axis=1)

        found = dict(zip(self.robot.markers, np.swapaxes(markers, 0, 1), strict=False))
        feet, shifts = [], []
        for own, foot, persons in zip(SIDES, plan.feet, self.feet, strict=True):
            wish = spread(found[f"{own}_sole"] - foot.position[frames])[:, :2]
            feet.append(shifted(foot, wish, (wish**2).sum(axis=1) + 1e-6))
            if self.start is not None:
                feet[-1] = starting_at(feet[-1], found[f"{own}_sole"][0, :2])
            shifts.append(feet[-1].position - persons.position)
        hands = self._hands(plan, settings)
        palms = [
            hand.palm + spread(found[f"{own}_palm"] - hand.palm[frames]) for own, hand in zip(SIDES, hands, strict=True)
        ]
        grips = [
            slid(grip, persons, palms[grip.side], clip.fps)
            for grip, persons in zip(plan.grips, plan.first_grips, strict=True)
        ]
        if self.start is not None:
            grips = [kept(grip, found[f"{SIDES[grip.side]}_palm"][0], clip.fps) for grip in grips]
        return Plan(feet, grips, plan.first_grips, blurred(np.mean(shifts, axis=0), clip.fps))

    def solved(self, plan: Plan, settings: Pass) -> RobotMotion:
        clip, solver, bases = self.clip, self._solver(plan, settings), self._bases(plan)
        judge = Judge(clip, self.robot, self.obstacles, plan.grips)
        qpos = np.empty((clip.frames, self.robot.model.nq))
        for frame in range(clip.frames):
            if frame:
                last = qpos[frame - 1]
                angles = last[7:] + TUNING.momentum * (last[7:] - qpos[max(frame - 2, 0), 7:])
                guess = _carried_on(last, bases[frame - 1], bases[frame], angles)
                qpos[frame] = solver.solve(frame, guess, TUNING.iterations, last, 1 / clip.fps)
            else:
                qpos[frame] = self._first(solver, bases[0])
            judge.see(frame, solver)
        standing = np.stack([foot.standing for foot in plan.feet], axis=1)
        return RobotMotion(self.robot, clip, qpos, standing, judge.verdict(qpos))

    def _hands(self, plan: Plan, settings: Pass) -> list[HandPath]:
        return [
            hand_path(self.clip, self.R_world_joint[:, wrist], side, plan.grips, settings)
            for side, wrist in enumerate(WRISTS)
        ]

    def _solver(self, plan: Plan, settings: Pass) -> Solver:
        targets = targets_of(self.robot, self.clip, plan.feet, self._hands(plan, settings), plan.shift, settings)
        return Solver(self.robot, targets, self.obstacles, settings)

    def _bases(self, plan: Plan) -> Floats:
        """(T, 4): a guess at the x, y, z and yaw of the robot's hips."""
        left = self.R_world_joint[:, PELVIS, :, 1]
        position = self.clip.joint_positions[:, PELVIS] * (1, 1, self.scale) + plan.shift
        return np.c_[position, np.arctan2(-left[:, 0], left[:, 1])]

    def _first(self, solver: Solver, base: Floats) -> Floats:
        if self.start is not None:
            return solver.solve(0, self.start, steps=0)
        rest = self.robot.model.qpos0.copy()
        rest[:3] -= (self.robot.at_rest("left_hip") + self.robot.at_rest("right_hip")) / 2
        rest[:2] = rest[:2] @ Rotation.from_euler("z", base[3]).as_matrix()[:2, :2].T
        qpos = _carried_on(rest, np.zeros(4), base, rest[7:])
        for _ in range(TUNING.first_rounds):
            qpos = solver.solve(0, qpos, TUNING.iterations)
        return qpos


def _carried_on(qpos: Floats, start: Floats, end: Floats, angles: Floats) -> Floats:
    """A configuration with new joint angles, and its base moved as from one (x, y, z, yaw) to another."""
    c, s = np.cos((end[3] - start[3]) / 2), np.sin((end[3] - start[3]) / 2)
    w, x, y, z = qpos[3:7] * np.copysign(1, c)
    turned = c * w - s * z, c * x - s * y, c * y + s * x, c * z + s * w
    return np.concatenate([qpos[:3] + end[:3] - start[:3], turned, angles])
