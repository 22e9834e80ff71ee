"""Following a generator's results from another process."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import rclpy
from cachetools import LRUCache
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rog_models import Interaction
from rog_ros.mapping import Message
from rog_ros.mapping.basics import nanoseconds
from rog_ros.mapping.trajectories import interaction_from
from rog_ros.msg import HumanTrajectory, ObjectTrajectory, ResultDetails, TriangleMesh
from rog_ros.timeline import Result
from rog_ros.wire import latched

_KEPT = 8  # The topics are not ordered among themselves, so a message may have to wait for its partners.
_DETAILS_PATIENCE = 2.0  # Seconds. A result from an old bag has no details, even while a generator offers them.


class Listener:
    """Calls `on_result` with each result that the generator in the node's namespace publishes, from the latest on."""

    def __init__(self, node: Node, on_result: Callable[[Result], None]) -> None:
        self._node, self._on_result = node, on_result
        self._humans: deque[Message] = deque(maxlen=_KEPT)
        self._objects: deque[Message] = deque(maxlen=_KEPT)
        self._details: deque[Message] = deque(maxlen=_KEPT)
        self._meshes: LRUCache[str, Message] = LRUCache(_KEPT)  # By hash, since each result sends its mesh again.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._patience = node.create_timer(_DETAILS_PATIENCE, self._give_up, clock=steady, autostart=False)
        self._subscriptions = [
            node.create_subscription(kind, topic, self._receiver(keep), latched(_KEPT))
            for kind, topic, keep in (
                (ResultDetails, "rog/result_details", self._details.append),
                (TriangleMesh, "rog/result_mesh", lambda mesh: self._meshes.update({mesh.hash: mesh})),
                (ObjectTrajectory, "rog/object_trajectory", self._objects.append),
                (HumanTrajectory, "rog/human_trajectory", self._humans.append),
            )
        ]

    def _receiver(self, keep: Callable[[Message], None]) -> Callable[[Message], None]:
        def receive(message: Message) -> None:
            keep(message)
            self._deliver(wait_for_details=self._subscriptions[0].get_publisher_count() > 0)

        return receive

    def _give_up(self) -> None:
        self._patience.cancel()
        self._deliver(wait_for_details=False)

    def _deliver(self, wait_for_details: bool) -> None:
        objects, details = ({each.request_id: each for each in kept} for kept in (self._objects, self._details))
        for human in list(self._humans):
            object_motion, own = objects.get(human.request_id), details.get(human.request_id)
            if object_motion is None or object_motion.mesh_hash not in self._meshes:
                continue
            if own is None and wait_for_details:
                if self._patience.is_canceled():
                    self._patience.reset()
                continue
            self._patience.cancel()
            while self._humans.popleft() is not human:  # An older result must not turn up after this one.
                pass
            try:
                clip = interaction_from(human, object_motion, self._meshes[object_motion.mesh_hash], own)
            except ValueError as error:
                self._node.get_logger().error(f"Result {human.request_id[:32]!r} is malformed: {error}")
            else:
                timing = (nanoseconds(human.header.stamp), True, own.follows, own.events) if own else ()
                result = Result(human.request_id, human.header.frame_id, clip, *timing)
                self._on_result(replace(result, mesh_hash=object_motion.mesh_hash))


@contextmanager
def client_node(name: str, namespace: str = "", args: list[str] | None = None) -> Iterator[Node]:
    """A node with a context and an executor of its own, for programs that are otherwise not ROS nodes."""
    context = rclpy.Context()
    rclpy.init(args=args or [], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name, namespace=namespace, context=context, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def spin_until(node: Node, condition: Callable[[], object], timeout: float = float("inf")) -> bool:
    """Serve a `client_node` until the condition holds; False if `timeout` seconds pass first."""
    assert node.executor is not None
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        node.executor.spin_once(timeout_sec=0.05)
    return True


def follow(namespace: str = "") -> Iterator[Interaction]:
    """Yield each result of a running generator, from the latest on, without end."""
    results: deque[Result] = deque()
    with client_node("rog_listener", namespace) as node:
        Listener(node, results.append)
        while spin_until(node, lambda: results):
            yield results.popleft().clip
