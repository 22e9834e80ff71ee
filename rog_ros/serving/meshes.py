"""Meshes as they arrive, and which of those from the topic is the present object."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from rclpy.qos import QoSProfile
from shape_msgs.msg import Mesh

from rog_models import MeshError
from rog_models.geometry.mesh import MAX_TRIANGLES, check_triangle_count
from rog_ros.mapping.trajectories import mesh_hash
from rog_ros.msg import Status, TriangleMesh
from rog_ros.serving.codes import Refusal
from rog_ros.serving.inbox import Inbox, SendTime
from rog_ros.wire import deserialized_mesh, latched

MAX_VERTICES = 3 * MAX_TRIANGLES
_DEPTH = 64  # Meshes that may wait in DDS.


@dataclass(eq=False)
class ReceivedMesh:
    """A mesh as it arrived, with only its size checked. A refused one has a `problem` and no `arrays`."""

    hash: str
    arrays: tuple[NDArray[np.floating], NDArray[np.integer]] | None = None
    problem: str = ""
    sent: int = 0  # Nanoseconds, by the sender's system clock.

    @classmethod
    def of(cls, vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> "ReceivedMesh":
        mesh = cls(mesh_hash(vertices, faces))
        try:
            if vertices.size % 3 or faces.size % 3:
                raise MeshError(
                    f"The mesh has {vertices.size} coordinates and {faces.size} indices; both go in threes."
                )
            check_triangle_count(faces.size // 3)
            if vertices.size > 3 * MAX_VERTICES:
                raise MeshError(f"The mesh has {vertices.size // 3:,} vertices and the limit is {MAX_VERTICES:,}.")
            mesh.arrays = vertices.reshape(-1, 3), faces.reshape(-1, 3)
        except MeshError as error:
            mesh.problem = str(error)
        return mesh


class MeshSelector:
    """Keeps the `present` mesh: the latest that a user published or, until there is one, the demo's.

    It calls `on_mesh` once for each mesh on the topics, with the reason if that mesh does not become the present one.
    """

    def __init__(self, inbox: Inbox, on_mesh: Callable[[ReceivedMesh, str], None]) -> None:
        self.present: ReceivedMesh | None = None
        self.changed = 0  # When a user's mesh that differs from the one before it was last sent; see SendTime.
        self._on_mesh = on_mesh
        self._user_sent: int | None = None
        self._seen: deque[int] = deque(maxlen=4 * _DEPTH)
        self._started = time.time_ns()
        # A latched subscription is deaf to volatile publishers, and a volatile one misses what was latched.
        for topic, qos in ("demo", latched()), ("object", latched(_DEPTH)), ("object", QoSProfile(depth=_DEPTH)):
            is_demo = topic == "demo"
            receive = partial(self._receive, is_demo)
            inbox.subscribe(Mesh, f"rog/{topic}_mesh", receive, qos, raw=True, may_be_latched=True, first=is_demo)

    def for_request(self, given: TriangleMesh) -> ReceivedMesh:
        """The mesh that a request carries or, failing that, the present one."""
        if given.vertices or given.faces:
            mesh = ReceivedMesh.of(np.asarray(given.vertices), np.asarray(given.faces))
        elif self.present is None:
            raise Refusal(Status.NO_MESH, "No mesh has been received. Publish one on rog/object_mesh first.")
        elif given.hash not in ("", self.present.hash):
            raise Refusal(Status.NO_MESH, f"Mesh {given.hash[:32]!r} is not here; the mesh is {self.present.hash}.")
        else:
            mesh = self.present
        if mesh.problem:
            raise MeshError(mesh.problem)
        return mesh

    def _receive(self, is_demo: bool, data: bytes, send_time: SendTime) -> None:
        if (sent := send_time.stated) in self._seen:  # A latched publisher reaches both subscriptions.
            return
        self._seen.append(sent)
        try:
            mesh = ReceivedMesh.of(*deserialized_mesh(data))
        except MeshError as error:
            mesh = ReceivedMesh("", problem=str(error))
        mesh.sent = sent
        # What was latched before this node started arrives in any order.
        if self._user_sent is not None and (is_demo or sent < min(self._user_sent, self._started)):
            self._on_mesh(mesh, "A mesh that takes precedence has already been received.")
            return
        if not is_demo and (self.present is None or self.present.hash != mesh.hash):
            self.changed = send_time.estimated
        self.present, self._user_sent = mesh, None if is_demo else sent
        self._on_mesh(mesh, "")
