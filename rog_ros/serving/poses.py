"""Stamped poses as the (x, y, yaw) that the model takes. What is not level on the floor is refused."""

import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, Pose, PoseStamped
from nav_msgs.msg import Path

from rog_models import Place, SceneError
from rog_ros.managed import ManagedNode
from rog_ros.mapping import Message
from rog_ros.mapping.basics import nanoseconds
from rog_ros.serving.transforms import Matrix, Transforms, as_matrix

MAX_HEIGHT = 0.02  # Metres from the floor.
MAX_TILT = 2.0  # Degrees.


class PoseReader:
    """Transforms poses into `world_frame`. Each method takes the field's `name`, for its error messages."""

    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._transforms = Transforms(node)

    def pose(self, name: str, stamped: PoseStamped, with_yaw: bool = True) -> tuple[float, ...]:
        """(x, y, yaw), or (x, y), in metres and radians."""
        T_world_pose = self._in_world(name, stamped)
        return (*T_world_pose[:2, 3].tolist(), _yaw(name, T_world_pose))[: 3 if with_yaw else 2]

    def place(self, name: str, frame: str, stamp: Message | None, pose: Pose) -> Place:
        """At any height. Without a stamp, by the latest transform."""
        T_world_pose = self._transformed(name, frame, stamp or Time(), pose)
        x, y, z = T_world_pose[:3, 3].tolist()
        return Place(x, y, z, yaw=_yaw(name, T_world_pose))

    def pose_if_given(self, name: str, stamped: PoseStamped, with_yaw: bool = True) -> tuple[float, ...] | None:
        """As `pose`, but None for a message that was left at its defaults."""
        return self.pose(name, stamped, with_yaw) if stamped.header.frame_id or stamped.pose != Pose() else None

    def point(self, name: str, stamped: PointStamped) -> tuple[float, ...]:
        """(x, y) in metres."""
        as_pose = PoseStamped(header=stamped.header, pose=Pose(position=stamped.point))
        return tuple(self._in_world(name, as_pose)[:2, 3].tolist())

    def path(self, path: Path) -> list[list[float]]:
        """Each pose's (x, y) in metres. All are transformed at the path's own stamp."""
        if not path.poses:
            return []
        frames = {path.header.frame_id, *(stamped.header.frame_id for stamped in path.poses)} - {""}
        if len(frames) != 1:
            raise SceneError(f"path must be in one frame, named in its header; it names {len(frames)}.")
        positions = (stamped.pose.position for stamped in path.poses)
        T_world_frame = self._transform(frames.pop(), path.header.stamp)
        points = np.array([(at.x, at.y, at.z, 1) for at in positions]) @ T_world_frame.T
        if not (z := np.abs(points[:, 2]).max()) <= MAX_HEIGHT:
            raise SceneError(f"path comes {z:.3g} m from the floor; it must be on it within {MAX_HEIGHT} m.")
        return points[:, :2].tolist()

    def _transform(self, frame: str, stamp: Message) -> Matrix:
        world, tolerance = self._node.setting("world_frame"), self._node.setting("transform_tolerance")
        return self._transforms.lookup(world, frame, nanoseconds(stamp), tolerance)

    def _transformed(self, name: str, frame: str, stamp: Message, pose: Pose) -> Matrix:
        T_frame_pose = as_matrix(name, pose.position, pose.orientation)
        if not frame:
            raise SceneError(f"{name} has no frame_id; name its frame, such as {self._node.setting('world_frame')!r}.")
        return self._transform(frame, stamp) @ T_frame_pose

    def _in_world(self, name: str, stamped: PoseStamped) -> Matrix:
        world = self._node.setting("world_frame")
        T_world_pose = self._transformed(name, stamped.header.frame_id, stamped.header.stamp, stamped.pose)
        if abs(z := T_world_pose[2, 3]) > MAX_HEIGHT:
            raise SceneError(f"{name} is at z={z:.3g} m in {world!r}; it must be on the floor within {MAX_HEIGHT} m.")
        return T_world_pose


def _yaw(name: str, T_world_pose: Matrix) -> float:
    if (tilt := math.degrees(math.acos(min(1, max(-1, T_world_pose[2, 2]))))) > MAX_TILT:
        raise SceneError(f"{name} is tilted by {tilt:.1f} degrees; it must be level within {MAX_TILT:g}.")
    return math.atan2(T_world_pose[1, 0], T_world_pose[0, 0])
