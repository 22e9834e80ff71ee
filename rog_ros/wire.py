"""rclpy's side of the messages: building them, their QoS, and shape_msgs/Mesh as raw bytes."""

import struct
from array import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.qos import DurabilityPolicy, QoSProfile

from rog_models import MeshError
from rog_ros.mapping import Message

STATUS_DEPTH = 20
BURST = QoSProfile(depth=4096)  # For requests. DDS silently drops what waits beyond the depth.


def latched(depth: int = 1) -> QoSProfile:
    """Reliable and transient-local: a subscriber that joins late gets the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def make(kind: str, /, **fields: Any) -> Message:
    """Build an rclpy message, as `rog_ros.mapping` asks."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[name] = value.tolist() if value.dtype == bool else array(value.dtype.char, value.tobytes())
    return _message_class(kind)(**fields)


@cache
def _message_class(kind: str) -> type:
    package, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


# rclpy makes a Python object of every triangle and vertex, which takes seconds and gigabytes for a large mesh.
# In CDR, a Mesh is a 4-byte header, a count and uint32 triples, then a count and 8-aligned float64 triples.


def serialized_mesh(vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> bytes:
    """A shape_msgs/Mesh that a publisher can send as it is."""
    head = struct.pack("<I", len(faces)) + faces.astype("<u4").tobytes() + struct.pack("<I", len(vertices))
    return b"\0\1\0\0" + head + bytes(-len(head) % 8) + vertices.astype("<f8").tobytes()


def deserialized_mesh(data: bytes) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
    """The (V, 3) vertices and (F, 3) faces of a raw shape_msgs/Mesh, as views of its bytes."""
    try:
        order = {b"\0\0": ">", b"\0\1": "<"}[data[:2]]
        body = memoryview(data)[4:]
        (triangles,) = struct.unpack_from(f"{order}I", body)
        (points,) = struct.unpack_from(f"{order}I", body, 4 + 12 * triangles)
        end = 8 + 12 * triangles
        vertices = np.frombuffer(body[end + -end % 8 :], f"{order}f8", 3 * points)
        return vertices.reshape(-1, 3), np.frombuffer(body, f"{order}u4", 3 * triangles, 4).reshape(-1, 3)
    except (KeyError, ValueError, struct.error) as error:
        raise MeshError("The message is not a whole shape_msgs/Mesh in plain CDR.") from error
