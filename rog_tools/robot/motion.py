"""A robot's motion, and the files that hold it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rog_models.interaction import Interaction
from rog_models.timeline import TOLERANCE

if TYPE_CHECKING:
    from rog_tools.robot.model import Robot

FORMAT_VERSION = 1
NOT_CHECKED = "Dynamics are not checked: the robot may lack the torque, the grip or the balance for this."


@dataclass(frozen=True, eq=False, repr=False)
class RobotMotion:
    """Kinematics only: torques, friction and balance are not checked. The objects move as they do in `clip`."""

    robot: "Robot"
    clip: Interaction
    qpos: NDArray[np.float64]  # (T, 7 + joints), as in MuJoCo: the base's x y z and wxyz, and then the joints.
    standing: NDArray[np.bool_]  # (T, 2): the left and the right foot on the floor.
    quality: dict[str, float]

    def __repr__(self) -> str:
        return f"RobotMotion({self.robot.name!r}, {self.clip.command!r}, {self.clip.frames} frames)"

    def frame_of(self, later: Interaction) -> int | None:
        """The frame from which a later clip goes on: the last, or that of an interruption. None if there is none."""
        jumps = np.linalg.norm(self.clip.joint_positions - later.joint_positions[0], axis=-1).max(axis=1)
        frame = len(jumps) - 1 - int(jumps[::-1].argmin())
        return frame if jumps[frame] <= TOLERANCE else None

    @property
    def base_position(self) -> NDArray[np.float64]:
        """(T, 3), in the world."""
        return self.qpos[:, :3]

    @property
    def base_rotation(self) -> NDArray[np.float64]:
        """(T, 4), xyzw."""
        return self.qpos[:, [4, 5, 6, 3]]

    @property
    def joint_positions(self) -> NDArray[np.float64]:
        """(T, joints) radians, in the order of `robot.joint_names`."""
        return self.qpos[:, 7:]

    @property
    def joint_velocities(self) -> NDArray[np.float64]:
        """(T, joints) radians a second, by central differences."""
        if self.clip.frames == 1:
            return np.zeros_like(self.joint_positions)
        return np.gradient(self.joint_positions, 1 / self.clip.fps, axis=0)


def write_csv(motion: RobotMotion, path: Path) -> None:
    """As mjlab and BeyondMimic read it: no header, and in each row x y z, xyzw and the joints."""
    np.savetxt(path, np.c_[motion.base_position, motion.base_rotation, motion.joint_positions], "%.6f", ",")


def write_npz(motion: RobotMotion, path: Path) -> None:
    """Everything, without pickle. docs/robots.md lists the keys."""
    clip, names = motion.clip, ("base_position", "base_rotation", "joint_positions", "joint_velocities", "standing")
    stored: dict[str, Any] = {name: getattr(motion, name) for name in names} | {
        "robot_format_version": FORMAT_VERSION,
        "robot": motion.robot.name,
        "joint_names": motion.robot.joint_names,
        "command": clip.command,
        "fps": clip.fps,
        "quality": json.dumps(motion.quality),
    }
    of_an_object = "object_position", "object_rotation", "object_vertices", "object_faces", "contacts"
    for prefix, each in [("", clip), *((f"other_{number}_", other) for number, other in enumerate(clip.others))]:
        stored |= {prefix + name: getattr(each, name) for name in of_an_object}
    with path.open("wb") as file:
        np.savez(file, **stored)
