"""The small standard messages. Numbers go in as Python floats, since rclpy misreads all others."""

import numpy as np
from numpy.typing import ArrayLike

from rog_ros.mapping import Make, Message


def point(make: Make, xyz: ArrayLike, kind: str = "geometry_msgs/Point") -> Message:
    x, y, z = np.asarray(xyz, dtype=float).tolist()
    return make(kind, x=x, y=y, z=z)


def vector(make: Make, xyz: ArrayLike) -> Message:
    return point(make, xyz, "geometry_msgs/Vector3")


def quaternion(make: Make, xyzw: ArrayLike) -> Message:
    x, y, z, w = np.asarray(xyzw, dtype=float).tolist()
    return make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)


def pose(make: Make, xyz: ArrayLike, xyzw: ArrayLike = (0, 0, 0, 1)) -> Message:
    return make("geometry_msgs/Pose", position=point(make, xyz), orientation=quaternion(make, xyzw))


def transform(make: Make, xyz: ArrayLike, xyzw: ArrayLike) -> Message:
    return make("geometry_msgs/Transform", translation=vector(make, xyz), rotation=quaternion(make, xyzw))


def time(make: Make, nanoseconds: int, kind: str = "builtin_interfaces/Time") -> Message:
    sec, nanosec = divmod(nanoseconds, 10**9)
    return make(kind, sec=sec, nanosec=nanosec)


def nanoseconds(stamp: Message) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def header(make: Make, frame: str, nanoseconds: int = 0) -> Message:
    return make("std_msgs/Header", frame_id=frame, stamp=time(make, nanoseconds))
