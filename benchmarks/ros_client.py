"""A client of every interface of the nodes, for the measurements here and for the tests."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future
from rog_ros.action import Generate
from rog_ros.msg import MotionRequest, Status
from rog_ros.srv import Generate as GenerateService
from std_msgs.msg import String

from rog_models.geometry.furniture import demo_object
from rog_ros.listener import client_node, spin_until
from rog_ros.mapping import Message, basics
from rog_ros.mapping.trajectories import triangle_mesh
from rog_ros.processes import private_namespace, running
from rog_ros.publish_mesh import offered
from rog_ros.wire import BURST, latched, make

PATIENCE = 90.0  # Seconds. Only a hang takes this long,
START_PATIENCE = 400.0  # or a first start, which downloads CLIP and compiles the solver.
CHAIR = demo_object()


def request(command: str = "lift the chair", mesh: Any = CHAIR, **fields: Any) -> MotionRequest:
    if mesh is not None:
        fields["mesh"] = triangle_mesh(make, mesh.vertices, mesh.faces)
    return MotionRequest(**{"commands": [command]} | fields)


def stamped(x: float, y: float, z: float = 0, xyzw: Any = (0, 0, 0, 1), frame: str = "map", at: int = 0) -> PoseStamped:
    return PoseStamped(header=basics.header(make, frame, at), pose=basics.pose(make, (x, y, z), xyzw))


def memory(process: Popen[bytes], kind: str = "VmRSS") -> int:
    """Bytes."""
    return int(re.findall(rf"{kind}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) << 10


def unsound(message: Message) -> bool:
    """Whether any number in a message is not finite, or any quaternion is not of unit length."""
    for name in message.get_fields_and_field_types():
        value = getattr(message, name)
        items = value if isinstance(value, list) else [value]
        if items and hasattr(items[0], "get_fields_and_field_types"):
            if any(map(unsound, items)):
                return True
        elif (numbers := np.asarray(value)).dtype.kind == "f" and not np.isfinite(numbers).all():
            return True
        if name.endswith("rotations") or type(value).__name__ == "Quaternion":
            xyzw = value if name.endswith("rotations") else [value.x, value.y, value.z, value.w]
            if (abs(np.linalg.norm(np.reshape(xyzw, (-1, 4)), axis=1) - 1) > 1e-4).any():
                return True
    return False


class Client:
    def __init__(self, node: Node, process: Popen[bytes] | None = None) -> None:
        self.node, self.process = node, process
        self.statuses = self.collect(Status, "rog/status", latched(1000))
        self.action = ActionClient(
            node, Generate, "rog/generate", goal_service_qos_profile=BURST, result_service_qos_profile=BURST
        )
        self.commands = node.create_publisher(String, "rog/command", BURST)
        self._services: dict[str, Any] = {}

    def wait(self, condition: Callable[[], Any], patience: float = PATIENCE) -> Any:
        """The condition's first true value. Gives up at once if the node's process has died."""
        deadline = time.monotonic() + patience
        while not spin_until(self.node, condition, 0.5):
            if self.process and self.process.poll() is not None:
                raise ChildProcessError(f"The node exited with {self.process.returncode}.")
            if time.monotonic() > deadline:
                raise TimeoutError(f"Nothing came in {patience:g} s.")
        return condition()

    def result(self, future: Future) -> Any:
        self.wait(future.done)
        return future.result()

    def collect(self, kind: type, topic: str, qos: Any = 100) -> list[Any]:
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind: type, topic: str, qos: Any = 10) -> Any:
        """A publisher that has found a subscriber."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def ask(self, kind: Any, name: str, **fields: Any) -> Future:
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, name, qos_profile=BURST)
        self.wait(self._services[name].service_is_ready)
        return self._services[name].call_async(kind.Request(**fields))

    def call(self, asked: MotionRequest) -> Any:
        return self.result(self.ask(GenerateService, "rog/generate", request=asked))

    def start(self, asked: MotionRequest, **options: Any) -> Any:
        """The handle of an accepted goal."""
        self.wait(self.action.server_is_ready)
        return self.result(self.action.send_goal_async(Generate.Goal(request=asked), **options))

    def next_status(self, event: int, cause: Callable[[], Any]) -> Status:
        """The first status of a kind after doing something."""
        seen = len(self.statuses)
        cause()
        return self.wait(lambda: [s for s in self.statuses[seen:] if s.event == event])[0]

    def say(self, command: str) -> Status:
        """Publish a command, and wait for the next request to end."""
        self.wait(lambda: self.commands.get_subscription_count() and self.node.count_publishers("rog/status"))
        return self.next_status(Status.ENDED, lambda: self.commands.publish(String(data=command)))

    def send_mesh(self, vertices: Any, faces: Any, topic: str = "rog/object_mesh") -> Status:
        with offered(self.node, vertices, faces, topic) as receipts:
            return self.wait(lambda: receipts)[0]

    def transition(self, number: int, node: str = "rog_generator") -> bool:
        transition = make("lifecycle_msgs/Transition", id=number)
        return self.result(self.ask(ChangeState, f"{node}/change_state", transition=transition)).success

    def state(self, node: str = "rog_generator") -> str:
        return self.result(self.ask(GetState, f"{node}/get_state")).current_state.label

    def set(self, node: str = "rog_generator", **values: Any) -> Any:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        name = f"{node}/set_parameters_atomically"
        return self.result(self.ask(SetParametersAtomically, name, parameters=parameters)).result


@contextmanager
def served(**parameters: Any) -> Iterator[Client]:
    """A generator in a process and a namespace of its own, once it has started, and a client of it."""
    namespace = private_namespace()
    with running("generator", namespace, **parameters) as process, client_node("client", namespace) as node:
        client = Client(node, process)
        client.wait(client.ask(GetState, "rog_generator/get_state").done, START_PATIENCE)
        yield client
