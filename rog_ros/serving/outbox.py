"""Everything that the generator publishes."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from nav_msgs.msg import Path
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.publisher import Publisher
from trajectory_msgs.msg import MultiDOFJointTrajectory

from rog_models import Interaction
from rog_ros.managed import ManagedNode
from rog_ros.mapping import Message, basics
from rog_ros.mapping.details import result_details
from rog_ros.mapping.planning import object_joint_trajectory, object_path
from rog_ros.mapping.trajectories import human_trajectory, mesh_hash, object_trajectory, triangle_mesh
from rog_ros.msg import HumanTrajectory, ObjectTrajectory, ResultDetails, Status, TriangleMesh
from rog_ros.people import topic_of
from rog_ros.serving.scheduler import Made
from rog_ros.wire import STATUS_DEPTH, latched, make

_PATHS_DELAY = 0.02  # Seconds. Nested poses are slow to build, so the trajectories and the answer go first.


class Outbox:
    """The statuses, which all people share, and each person's `topics`."""

    def __init__(self, node: ManagedNode, people: Sequence[str]) -> None:
        self._node = node
        self._status = node.create_publisher(Status, "rog/status", latched(STATUS_DEPTH))
        self.topics = {person: ResultTopics(node, person) for person in people}

    def status(self, event: int, code: int, message: str, **fields: Any) -> Status:
        """Publish a Status, and return it."""
        header = basics.header(make, self._node.setting("world_frame"), self._node.get_clock().now().nanoseconds)
        status = Status(header=header, event=event, code=code, message=message, **fields)
        self._status.publish(status)
        return status


class ResultTopics:
    def __init__(self, node: ManagedNode, person: str) -> None:
        def publisher(kind: type, name: str, **options: Any) -> Publisher:
            return node.create_publisher(kind, topic_of(person, name), latched(), **options)

        self._node = node
        # The details go first, so that a listener which has found the others knows that it must wait for them.
        self._details = publisher(ResultDetails, "result_details")
        joined = PublisherEventCallbacks(matched=self._on_mesh_subscribers)
        self._mesh = publisher(TriangleMesh, "result_mesh", event_callbacks=joined)
        self._human = publisher(HumanTrajectory, "human_trajectory")
        self._object = publisher(ObjectTrajectory, "object_trajectory")
        self._path = publisher(Path, "object_path")
        self._joints = publisher(MultiDOFJointTrajectory, "object_joint_trajectory")
        self._last_mesh = TriangleMesh()
        self._mesh_lock = threading.Lock()  # Two threads publish the mesh, and the newer must stay latched.
        self._paths_due: deque[tuple[Interaction, Message]] = deque()
        self._paths_timer = node.create_timer(_PATHS_DELAY, self._publish_paths, clock=node.steady_clock)

    def publish(self, made: Made) -> dict[str, Any]:
        """Publish the first variation, and return all of them as the fields of an answer."""
        result, clips, request_id = made.result, made.clips, made.result.request_id
        header, sent = basics.header(make, result.frame, result.start), made.asked.mesh
        name = sent.hash if sent else mesh_hash(clips[0].object_vertices, clips[0].object_faces)
        humans = [human_trajectory(make, clip, header, request_id, n) for n, clip in enumerate(clips)]
        objects = [object_trajectory(make, clip, header, request_id, name, n) for n, clip in enumerate(clips)]
        fields = {"humans": humans, "objects": objects}
        if made.asked.with_paths:
            fields["paths"] = [object_path(make, clip, header) for clip in clips]
            fields["joint_trajectories"] = [object_joint_trajectory(make, clip, header) for clip in clips]
        self._details.publish(result_details(make, clips[0], header, request_id, result.follows, made.continues))
        with self._mesh_lock:
            if name != self._last_mesh.hash:
                self._last_mesh = triangle_mesh(make, clips[0].object_vertices, clips[0].object_faces, name)
            self._mesh.publish(self._last_mesh)
        self._human.publish(humans[0])
        self._object.publish(objects[0])
        self._paths_due.append((clips[0], header))
        if self._paths_timer.is_canceled():
            self._paths_timer.reset()
            self._node.main_executor.wake()
        return fields | {"mesh": self._last_mesh}

    def _on_mesh_subscribers(self, change: Any) -> None:
        """Send the mesh again when a subscriber joins, since a volatile one does not get what is latched."""
        with self._mesh_lock:
            if change.total_count_change and self._last_mesh.hash:
                self._mesh.publish(self._last_mesh)

    def _publish_paths(self) -> None:
        self._paths_timer.cancel()
        while self._paths_due:
            clip, header = self._paths_due.popleft()
            self._path.publish(object_path(make, clip, header))
            self._joints.publish(object_joint_trajectory(make, clip, header))
