"""The robot node: each result of the generator as a humanoid's joint trajectory, with the path of its base."""

from rog_ros import exits

if __name__ == "__main__":
    exits.exit_at_once_on_signals()
    exits.report_failed_imports()

import threading
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from nav_msgs.msg import Path
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from trajectory_msgs.msg import JointTrajectory

from rog_models import InputError, World
from rog_ros.listener import Listener
from rog_ros.managed import FAILURE, SUCCESS, ManagedNode, run
from rog_ros.mapping import Message, basics
from rog_ros.msg import Status
from rog_ros.settings import GENERATOR, Setting
from rog_ros.timeline import Result
from rog_ros.wire import STATUS_DEPTH, latched, make
from rog_tools.robot.model import Robot
from rog_tools.robot.motion import NOT_CHECKED, RobotMotion
from rog_tools.robot.retarget import retarget

# Read-only, so that no message can choose a file for the node to open.
ROBOT = {
    "autostart": GENERATOR["autostart"],
    "model": Setting("", "The robot's MJCF file.", read_only=True),
    "mapping": Setting("", "The YAML or JSON file that names its bodies; empty for a Unitree G1.", read_only=True),
    "world": GENERATOR["world"],
}
_MOST_WAITING = 8  # Results.
_KEPT = 16  # Motions that a later one may go on from.
_JUMPS = " It goes on from a result for which the robot has no motion, so the robot may jump to its start."


class _Sent(NamedTuple):
    result: Result
    motion: RobotMotion
    start: int  # On the node's clock. It is later than the result's if the motion was not ready by then.
    world: World | None  # As it was at that start.


class RobotNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("rog_robot", ROBOT)
        self._joints = self.create_publisher(JointTrajectory, "rog/robot/joint_trajectory", latched())
        self._base = self.create_publisher(Path, "rog/robot/base_path", latched())
        self._status = self.create_publisher(Status, "rog/robot/status", latched(STATUS_DEPTH))
        self._robot: Robot | None = None
        self._world: World | None = None
        self._sent: deque[_Sent] = deque(maxlen=_KEPT)
        self._warning, self._places = "", threading.Semaphore(_MOST_WAITING)
        Listener(self, self._on_result)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            if not self.setting("model"):
                raise InputError("Set the parameter `model` to the robot's MJCF file.")
            self._robot = Robot.load(self.setting("model"), self.setting("mapping") or None)
            self._world = World.load(self.setting("world")) if self.setting("world") else None
        except InputError as error:
            self.get_logger().error(str(error))
            return FAILURE
        self._sent.clear()
        return SUCCESS

    def health(self) -> tuple[str, dict[str, Any]]:
        return self._warning, {"robot": self._robot.name if self._robot else ""}

    def _on_result(self, result: Result) -> None:
        if self._places.acquire(blocking=False):
            self.in_background(lambda: self._serve(result))  # After any transition that is under way.
        else:
            self._end(result, Status.QUEUE_FULL, f"{_MOST_WAITING} results are waiting already.")

    def _serve(self, result: Result) -> None:
        self._places.release()
        if self._robot is None or self.state != "active":
            self._end(result, Status.NOT_ACTIVE, "The robot node is not active.")
            return
        clip, (earlier, frame), world = result.clip, self._taken_up(result), self._world
        if earlier and earlier.world and frame < earlier.motion.clip.frames - 1:
            world = earlier.world.after(earlier.motion.clip.until(frame / clip.fps))
        self._world = world and world.after(clip)
        try:
            motion = retarget(clip, self._robot, world, earlier.motion if earlier else None)
        except InputError as refusal:
            self._end(result, Status.BAD_SCENE, str(refusal))
            return
        start = self._start(result, earlier, frame)
        self._sent.append(_Sent(result, motion, start, world))
        header = basics.header(make, result.frame, start)
        self._joints.publish(joint_trajectory(motion, header))
        self._base.publish(base_path(motion, header))
        self._end(result, Status.OK, NOT_CHECKED + _JUMPS * bool(result.follows and not earlier), header)

    def _taken_up(self, result: Result) -> tuple[_Sent | None, int]:
        """The motion from which a result goes on, and the frame of it. An old bag's results do not say which."""
        for sent in reversed(self._sent):
            may_follow = sent.result.request_id == result.follows or not result.is_timed
            if may_follow and (frame := sent.motion.frame_of(result.clip)) is not None:
                return sent, frame
        return None, 0

    def _start(self, result: Result, earlier: _Sent | None, frame: int) -> int:
        """A robot that stands starts with the person, or as soon after as it can. One that moves cannot wait."""
        earliest = max(self.get_clock().now().nanoseconds, result.start if result.is_timed else 0)
        if earlier is None:
            return earliest
        takes_over = earlier.start + _nanoseconds(earlier.motion)[frame]
        return takes_over if frame < earlier.motion.clip.frames - 1 else max(takes_over, earliest)

    def _end(self, result: Result, code: int, message: str, header: Message = None) -> None:
        self._warning = message if code else ""
        about = {"event": Status.ENDED, "code": code, "message": message, "request_id": result.request_id}
        header = header or basics.header(make, result.frame, self.get_clock().now().nanoseconds)
        self._status.publish(Status(header=header, progress=1.0, **about))


def joint_trajectory(motion: RobotMotion, header: Message) -> Message:
    points = [
        make(
            "trajectory_msgs/JointTrajectoryPoint",
            positions=positions,
            velocities=velocities,
            time_from_start=basics.time(make, elapsed, "builtin_interfaces/Duration"),
        )
        for elapsed, positions, velocities in zip(
            _nanoseconds(motion), motion.joint_positions, motion.joint_velocities, strict=True
        )
    ]
    return JointTrajectory(header=header, joint_names=list(motion.robot.joint_names), points=points)


def base_path(motion: RobotMotion, header: Message) -> Message:
    """Each pose is stamped with the header's time plus its own time in the clip."""
    start, frame = basics.nanoseconds(header.stamp), header.frame_id
    poses = [
        make("geometry_msgs/PoseStamped", header=basics.header(make, frame, start + at), pose=basics.pose(make, *pose))
        for at, *pose in zip(_nanoseconds(motion), motion.base_position, motion.base_rotation, strict=True)
    ]
    return Path(header=header, poses=poses)


def _nanoseconds(motion: RobotMotion) -> list[int]:
    return np.round(motion.clip.times * 1e9).astype(np.int64).tolist()


if __name__ == "__main__":
    run(RobotNode)
