"""Where a frame is, from /tf and /tf_static. The embedded ROS has no tf2_ros."""

import time
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from rog_models import SceneError
from rog_ros.mapping import Message
from rog_ros.mapping.basics import nanoseconds
from rog_ros.msg import Status
from rog_ros.serving.codes import Refusal
from rog_ros.wire import latched

HISTORY = 10.0  # Seconds, as in tf2.
_MAX_MESSAGES = 10_000  # Kept from /tf.
_MAX_LINKS = 100  # From a frame to the root, so that a loop in TF ends.

Matrix = NDArray[np.float64]  # (4, 4)


def as_matrix(name: str, position: Message, orientation: Message) -> Matrix:
    """A position and a quaternion as a homogeneous matrix. `name` is for the error message."""
    xyz, xyzw = [position.x, position.y, position.z], [orientation.x, orientation.y, orientation.z, orientation.w]
    if not np.all(np.abs(xyz) < 1e9):
        raise SceneError(f"{name} has the position {xyz}; it must be finite, and in metres.")
    if not abs(np.hypot.reduce(xyzw) - 1) < 0.01:
        raise SceneError(f"{name} has the quaternion {xyzw}; it must be of unit length.")
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(xyzw).as_matrix(), xyz
    return matrix


class Transforms:
    """/tf is busy and seldom needed, so its messages are kept as bytes and read only by a look-up."""

    def __init__(self, node: Node) -> None:
        self._static: dict[str, Message] = {}
        self._moving: deque[tuple[float, bytes]] = deque(maxlen=_MAX_MESSAGES)
        node.create_subscription(TFMessage, "/tf", self._on_moving, 100, raw=True)
        node.create_subscription(TFMessage, "/tf_static", self._on_static, latched(100))

    def lookup(self, target: str, source: str, stamp: int, tolerance: float) -> Matrix:
        """T_target_source at `stamp` (nanoseconds; 0 for the latest), up to `tolerance` seconds past TF's data."""
        self._forget()
        above_source = {}
        for frame, T_frame_source in self._ancestors(source, stamp, tolerance):
            if frame == target:
                return T_frame_source
            above_source[frame] = T_frame_source
        for frame, T_frame_target in self._ancestors(target, stamp, tolerance):
            if frame in above_source:
                return np.linalg.inv(T_frame_target) @ above_source[frame]
        when = f"at {stamp / 1e9:.3f} s" if stamp else f"in the last {HISTORY:g} s"
        raise Refusal(
            Status.NO_TRANSFORM,
            f"TF has no transform from {source[:80]!r} to {target!r} {when}. Publish one, or use the frame {target!r}.",
        )

    def _on_moving(self, data: bytes) -> None:
        self._moving.append((time.monotonic(), data))
        self._forget()

    def _on_static(self, message: TFMessage) -> None:
        self._static.update({link.child_frame_id: link for link in message.transforms})

    def _forget(self) -> None:
        while self._moving and self._moving[0][0] < time.monotonic() - HISTORY:
            self._moving.popleft()

    def _ancestors(self, frame: str, stamp: int, tolerance: float) -> Iterator[tuple[str, Matrix]]:
        """The frame and each one above it, with the pose of the first in each."""
        T_frame_start = np.eye(4)
        for _ in range(_MAX_LINKS):
            yield frame, T_frame_start
            links = [self._static[frame]] if frame in self._static else _around(self._history(frame), stamp, tolerance)
            if not links:
                return
            frame, T_frame_start = links[0].header.frame_id, _interpolated(links, stamp) @ T_frame_start

    def _history(self, child: str) -> Iterator[Message]:
        """The transforms of one frame, newest first."""
        name = child.encode() + b"\0"
        for _, data in reversed(self._moving):
            if name in data:
                yield from (t for t in deserialize_message(data, TFMessage).transforms if t.child_frame_id == child)


def _around(history: Iterable[Message], stamp: int, tolerance: float) -> list[Message]:
    """The transforms before and after a time; failing that, the nearest, if it is near enough."""
    found: list[Message] = []
    for link in history:
        if not stamp:
            return [link]
        if nanoseconds(link.header.stamp) <= stamp:
            found.insert(0, link)
            break
        found = [link]
    if len(found) == 2 and found[0].header.frame_id == found[1].header.frame_id:
        return found
    return [link for link in found[:1] if abs(nanoseconds(link.header.stamp) - stamp) <= tolerance * 1e9]


def _interpolated(links: list[Message], stamp: int) -> Matrix:
    name = f"The transform of {links[0].child_frame_id[:80]!r}"
    first, *rest = (as_matrix(name, link.transform.translation, link.transform.rotation) for link in links)
    for last in rest:
        start, end = (nanoseconds(link.header.stamp) for link in links)
        share = (stamp - start) / (end - start)
        turn = Rotation.from_matrix(last[:3, :3] @ first[:3, :3].T) ** share
        first[:3, :3] = turn.as_matrix() @ first[:3, :3]
        first[:3, 3] += share * (last[:3, 3] - first[:3, 3])
    return first
