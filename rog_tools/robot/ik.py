"""Differential inverse kinematics for one frame at a time, as mink tasks and limits.

All the markers are one task and all the contacts one limit, since a Python call for each would take most of the time.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import daqp
import mink
import mujoco
import numpy as np
from numpy.typing import NDArray

from rog_tools.robot.bodies import Floats, within
from rog_tools.robot.model import Robot
from rog_tools.robot.obstacles import Obstacle, Proximity
from rog_tools.robot.targets import Targets
from rog_tools.robot.tuning import TUNING, Pass

# Row i of (r @ _TORQUES + _FORCES).reshape(3, 6) is the torque and the force of a unit push along axis i, at r.
_TORQUES = np.pad(np.cross(np.eye(3)[:, None], np.eye(3)), ((0, 0), (0, 0), (0, 3))).reshape(3, 18)
_FORCES = np.eye(3, 6, 3).ravel()
FLOOR_BODY = 0


def _jacobians(data: Any, vectors: Floats, is_point: Any) -> Floats:
    """(N, 3, nv): how (N, 3) points or directions would move if each degree of freedom carried them."""
    wrenches = (vectors - is_point * data.subtree_com[1]) @ _TORQUES + is_point * _FORCES
    return (wrenches.reshape(-1, 6) @ data.cdof.T).reshape(len(vectors), 3, -1)


def _carried(data: Any, bodies: NDArray[np.intp], local: Floats) -> Floats:
    """(N, 3) vectors of the bodies' frames, turned into the world."""
    return np.einsum("nij,nj->ni", data.xmat.take(bodies, axis=0).reshape(-1, 3, 3), local)


class Following(mink.Task):
    """The markers follow their targets. The joints keep from their limits, and near the angles that are expected."""

    def __init__(self, robot: Robot, targets: Targets, settings: Pass) -> None:
        super().__init__(cost=np.ones(3 * len(targets.factors) + len(robot.joint_names)))
        self._robot, self._targets, self._settings = robot, targets, settings
        self._bodies, self._local, is_point = map(np.array, zip(*robot.markers.values(), strict=True))
        self._is_point, self._moved_by = is_point[:, None].astype(float), robot.moved_by[self._bodies, None]
        self._zone = np.minimum(TUNING.limit_zone, TUNING.limit_share * np.ptp(robot.limits, axis=1))
        self._free = robot.limits[:, 0] + self._zone, robot.limits[:, 1] - self._zone
        self._joints = np.eye(robot.model.nv)[6:]
        self.markers = np.zeros((len(self._bodies) + 1, 3))  # In the world. The last is the centre of mass.
        self.frame, self.expected, self.inertia = 0, np.zeros(len(robot.joint_names)), 0.0

    def observe(self, data: Any) -> float:
        """Find the markers. Returns the metres by which a standing foot misses its place."""
        self.markers[:-1] = _carried(data, self._bodies, self._local) + self._is_point * data.xpos[self._bodies]
        self.markers[-1] = data.subtree_com[1]
        self._miss = self._targets.factors @ self.markers - self._targets.values[self.frame]
        return float(abs(self._miss[self._targets.soles][self._targets.standing[self.frame]]).max(initial=0))

    def compute_error(self, configuration: mink.Configuration) -> Floats:
        # The three costs of each joint are quadratics of one variable, and so add up to one row.
        angles, w = configuration.data.qpos[7:], self._settings
        into = (angles - np.minimum(np.maximum(angles, self._free[0]), self._free[1])) / self._zone
        slope = 2 * w.joint_limit * abs(into) / self._zone
        gradient = slope * w.joint_limit * into * abs(into) + w.rest**2 * angles
        gradient += self.inertia**2 * (angles - self.expected)
        self._stiffness = np.sqrt(1.5 * slope**2 + w.rest**2 + self.inertia**2)
        return np.concatenate([self._weighted(self._miss[..., None]).ravel(), gradient / self._stiffness])

    def compute_jacobian(self, configuration: mink.Configuration) -> Floats:
        """mink asks for it after the error."""
        model, data = self._robot.model, configuration.data
        markers = np.empty((len(self.markers), 3, model.nv))
        markers[:-1] = _jacobians(data, self.markers[:-1], self._is_point) * self._moved_by
        mujoco.mj_jacSubtreeCom(model, data, markers[-1], 1)
        rows = (self._targets.factors @ markers.reshape(len(markers), -1)).reshape(-1, 3, model.nv)
        return np.concatenate([self._weighted(rows).reshape(-1, model.nv), self._stiffness[:, None] * self._joints])

    def _weighted(self, rows: Floats) -> Floats:
        if self._settings.stance_shift < 1:
            level = (self._targets.drift @ rows[:, :2].reshape(len(rows), -1)).reshape(len(rows), 2, -1)
            rows = np.concatenate([level, rows[:, 2:]], axis=1)
        return self._targets.weights[self.frame] @ rows


class Contacts(NamedTuple):
    """Places where a body is near another, near the floor or near an obstacle."""

    body: NDArray[np.intp]
    other: NDArray[np.intp]  # A body, `FLOOR_BODY`, or -1 less the number of an obstacle.
    point: Floats
    normal: Floats  # The way in which `body` gets clear.
    gap: Floats
    clearance: Floats  # The gap that should be kept.


class Clearance(mink.Limit):
    """A step must leave the robot clear of itself, of the floor and of the obstacles."""

    def __init__(self, robot: Robot, obstacles: Sequence[Obstacle], settings: Pass) -> None:
        self._robot, self._nearby = (
            robot,
            [Proximity(each, robot.spheres.radius, settings.stance_shift == 1) for each in obstacles],
        )
        hands, feet, arms = (
            within(robot.model, left) | within(robot.model, right)
            for left, right in (robot.mapping.hands, robot.mapping.feet, robot.mapping.elbows)
        )
        self._from_obstacles = np.where(hands, TUNING.touch, TUNING.clearance + settings.clearance * ~arms)
        self._from_obstacles[robot.markers["chest_up"].body] += settings.clearance
        left, right = (within(robot.model, knee) for knee in robot.mapping.knees)
        self._from_bodies = TUNING.clearance + settings.clearance * (np.outer(left, right) | np.outer(right, left))
        self._from_bodies[FLOOR_BODY] = np.where(feet, TUNING.touch, TUNING.clearance)
        self.limited = np.zeros(0, np.intp)  # The body of each row of the last inequalities.

    def observe(self, data: Any, frame: int) -> float:
        """Find the contacts. Returns the metres by which the worst is short of its clearance."""
        model, spheres = self._robot.model, self._robot.spheres
        mujoco.mj_collision(model, data)
        found = data.contact
        other, body = model.geom_bodyid[found.geom].T
        groups = [(body, other, found.pos, found.frame[:, :3], found.dist, self._from_bodies[other, body])]
        if self._nearby:
            centres = _carried(data, spheres.body, spheres.centre) + data.xpos.take(spheres.body, axis=0)
        for number, proximity in enumerate(self._nearby):
            near, gap, normal = proximity.near(centres, frame, TUNING.lookout)
            if not len(near):
                continue
            body = spheres.body[near]
            groups.append(
                (body, np.full(len(near), -1 - number), centres[near], normal, gap, self._from_obstacles[body])
            )
        self.contacts = Contacts(*map(np.concatenate, zip(*groups, strict=True)))
        return float((self.contacts.clearance - self.contacts.gap).max(initial=0))

    def compute_qp_inequalities(self, configuration: mink.Configuration, dt: float) -> mink.Constraint:
        room = self.contacts.gap - self.contacts.clearance
        nearest = room.argsort()[: min(TUNING.most_contacts, np.count_nonzero(room < TUNING.lookout))]
        body, other, point, normal, _, _ = Contacts._make(each[nearest] for each in self.contacts)
        self.limited = body
        if not len(body):
            return mink.Constraint()
        apart = (normal[:, None] @ _jacobians(configuration.data, point, 1.0))[:, 0]
        apart *= self._robot.moved_by[body] - self._robot.moved_by[np.maximum(other, FLOOR_BODY)]
        return mink.Constraint(G=-apart, h=np.maximum(room[nearest], -TUNING.longest_recovery))


class Solver:
    """Solves frames in order. After each, `task` has its markers and `clearance` its contacts."""

    def __init__(self, robot: Robot, targets: Targets, obstacles: Sequence[Obstacle], settings: Pass) -> None:
        self.task, self.clearance = Following(robot, targets, settings), Clearance(robot, obstacles, settings)
        self._robot, self._settings = robot, settings
        self._configuration = mink.Configuration(robot.model)
        self.foot_miss = 0.0

    def solve(self, frame: int, guess: Floats, steps: int, before: Floats | None = None, dt: float = 0) -> Floats:
        """The configuration for a frame, from a guess. `before` is that of `dt` seconds earlier, if there is one."""
        low, high = self._robot.limits.T
        if before is not None:
            reach = TUNING.joint_speed * dt
            low, high = np.maximum(low, before[7:] - reach), np.minimum(high, before[7:] + reach)
        self._low, self._high = low, high
        self.task.frame, self.task.expected = frame, guess[7:].clip(low, high)
        self.task.inertia = 0 if before is None else self._settings.inertia
        self._configuration.update(np.concatenate([guess[:7], self.task.expected]))
        self._observe()
        for number in range(steps):
            step = self._step(TUNING.longest_step * TUNING.shortening ** max(number - 2, 0))
            self._configuration.integrate_inplace(step, 1)
            if self._observe() < TUNING.settled and abs(step).max() < TUNING.settled_turn:
                break
        solved = self._configuration.q
        solved[7:] = solved[7:].clip(low, high)  # The solver meets its bounds only to a tolerance.
        return solved

    def _observe(self) -> float:
        data = self._configuration.data
        self.foot_miss = self.task.observe(data)
        return max(self.clearance.observe(data, self.task.frame), self.foot_miss * (self._settings.stance_shift == 1))

    def _step(self, longest: float) -> Floats:
        """Each body's contacts may give way, at a steep cost, so that there is always a step."""
        problem = mink.build_ik(self._configuration, [self.task], 1, TUNING.damping, [self.clearance])
        bodies = np.bincount(self.clearance.limited).nonzero()[0]
        slack = bodies.searchsorted(self.clearance.limited)
        free, angles = self._robot.model.nv, self._configuration.data.qpos[7:]
        size = free + len(bodies)
        hessian, gradient = self._settings.contact**2 * np.eye(size), np.zeros(size)
        hessian[:free, :free], gradient[:free] = problem.P, problem.q
        # DAQP takes the bounds of the variables ahead of those of the rows.
        rows, upper = np.zeros((len(slack), size)), np.full(free + len(slack), longest)
        lower = -upper
        upper[6:free] = np.minimum(self._high - angles, longest)
        lower[6:free] = np.maximum(self._low - angles, -longest)
        if len(slack):
            rows[:, :free], rows[np.arange(len(slack)), free + slack] = problem.G, -1
            upper[free:], lower[free:] = problem.h, -np.inf
        step, _, outcome, _ = daqp.solve(hessian, gradient, rows, upper, lower)
        return step[:free] if outcome > 0 else np.zeros(free)
