"""Stamped poses as the floor poses, places and paths that the model takes."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, Pose, PoseStamped
from nav_msgs.msg import Path
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from rog_models import Place, SceneError
from rog_models.body.skeleton import FPS
from rog_models.options import LONGEST_DURATION
from rog_ros.managed import ManagedNode
from rog_ros.mapping import Message
from rog_ros.mapping.basics import nanoseconds
from rog_ros.serving.transforms import Matrix, Transforms, as_matrix

MAX_HEIGHT = 0.02  # Metres from the floor.
MAX_TILT = 2.0  # Degrees.
MOST_POSES = 25_000  # Of an object's path.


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
        return self.pose(name, stamped, with_yaw) if _is_given(stamped) else None

    def object_place(
        self, name: str, stamped: PoseStamped, with_yaw: bool = True, on: str = ""
    ) -> tuple[float, ...] | Place | None:
        """A floor pose, or a place at a height or `on` a part. On a part, z = 0 leaves the height open."""
        fields: dict[str, Any] = {"on": on} if on else {}
        if _is_given(stamped):
            place = self.place(name, stamped.header.frame_id, stamped.header.stamp, stamped.pose)
            place, is_raised = place if with_yaw else replace(place, yaw=None), abs(place.z or 0) > MAX_HEIGHT
            if not (on or is_raised):
                return place.floor_pose
            fields |= {"x": place.x, "y": place.y, "z": place.z if is_raised else None, "yaw": place.yaw}
        return Place(**fields) if fields else None

    def point(self, name: str, stamped: PointStamped) -> tuple[float, ...]:
        """(x, y) in metres."""
        as_pose = PoseStamped(header=stamped.header, pose=Pose(position=stamped.point))
        return tuple(self._in_world(name, as_pose)[:2, 3].tolist())

    def path(self, path: Path) -> list[list[float]]:
        """Each pose's (x, y) in metres. All are transformed at the path's own stamp."""
        if not path.poses:
            return []
        positions, T_world_frame = (stamped.pose.position for stamped in path.poses), self._frame_of("path", path)
        points = np.array([(at.x, at.y, at.z, 1) for at in positions]) @ T_world_frame.T
        if not (z := np.abs(points[:, 2]).max()) <= MAX_HEIGHT:
            raise SceneError(f"path comes {z:.3g} m from the floor; it must be on it within {MAX_HEIGHT} m.")
        return points[:, :2].tolist()

    def object_path(self, path: Path) -> NDArray[np.float64] | None:
        """(T, 7): x y z and xyzw, 30 a second. All are transformed at the path's own stamp."""
        if not path.poses:
            return None
        if not 2 <= len(path.poses) <= MOST_POSES:
            raise SceneError(f"object_path has {len(path.poses):,} poses; it must have 2 to {MOST_POSES:,}.")
        poses = ((stamped.pose.position, stamped.pose.orientation) for stamped in path.poses)
        rows = np.array([(at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w) for at, turn in poses])
        is_sound = (np.abs(rows) < 1e9).all(axis=1) & (np.abs(np.hypot.reduce(rows[:, 3:], axis=1) - 1) < 0.01)
        if not is_sound.all():
            raise SceneError(f"object_path.poses[{is_sound.argmin()}] needs a finite position and a unit quaternion.")
        times, T_world_frame = _times_of(path), self._frame_of("object_path", path)
        frames = np.minimum(np.arange(round(times[-1] * FPS) + 1) / FPS, times[-1])
        positions = make_interp_spline(times, rows[:, :3], k=1)(frames) @ T_world_frame[:3, :3].T + T_world_frame[:3, 3]
        rotations = Rotation.from_matrix(T_world_frame[:3, :3]) * Slerp(times, Rotation.from_quat(rows[:, 3:]))(frames)
        return np.c_[positions, rotations.as_quat()]

    def _frame_of(self, name: str, path: Path) -> Matrix:
        frames = {path.header.frame_id, *(stamped.header.frame_id for stamped in path.poses)} - {""}
        if len(frames) != 1:
            raise SceneError(f"{name} must be in one frame, named in its header; it names {len(frames)}.")
        return self._transform(frames.pop(), path.header.stamp)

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


def _is_given(stamped: PoseStamped) -> bool:
    return bool(stamped.header.frame_id) or stamped.pose != Pose()


def _times_of(path: Path) -> NDArray[np.floating]:
    """Each pose's seconds from the first: by their stamps or, if those are all the same, at 30 a second."""
    stamps = np.array([nanoseconds(stamped.header.stamp) for stamped in path.poses])
    times = (stamps - stamps[0]) / 1e9 if np.ptp(stamps) else np.arange(len(stamps)) / FPS
    if not (is_later := np.diff(times) > 0).all():
        raise SceneError(f"object_path.poses[{is_later.argmin() + 1}] is not stamped later than the pose before it.")
    if times[-1] > LONGEST_DURATION:
        raise SceneError(f"object_path lasts {times[-1]:.4g} s; the limit is {LONGEST_DURATION} s.")
    return times


def _yaw(name: str, T_world_pose: Matrix) -> float:
    if (tilt := math.degrees(math.acos(min(1, max(-1, T_world_pose[2, 2]))))) > MAX_TILT:
        raise SceneError(f"{name} is tilted by {tilt:.1f} degrees; it must be level within {MAX_TILT:g}.")
    return math.atan2(T_world_pose[1, 0], T_world_pose[0, 0])
