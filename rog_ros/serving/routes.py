"""The three ways in: the command topic, the service and the action."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from rog_models import InputError
from rog_ros.action import Generate
from rog_ros.managed import ManagedNode
from rog_ros.msg import MotionRequest, Status, TriangleMesh
from rog_ros.serving.codes import Refusal, verdict
from rog_ros.serving.desk import Desk, Ticket
from rog_ros.serving.requests import Order
from rog_ros.srv import Generate as GenerateService

BURST = QoSProfile(depth=256)  # DDS silently drops what waits beyond its depth; the queue says when it is full.


class CommandTopic:
    def __init__(self, node: ManagedNode, desk: Desk) -> None:
        self._node, self._desk = node, desk
        self._goal: tuple[float, ...] | Refusal | None = None
        self._last: tuple[Order, Ticket] | None = None
        self._heard = 0.0
        # The executor serves subscriptions in the order of their making: the mesh, the goal, the command.
        node.create_subscription(PoseStamped, "rog/goal_pose", self._on_goal, 1)
        node.create_subscription(String, "rog/command", self._on_command, BURST)

    def _on_goal(self, pose: PoseStamped) -> None:
        try:
            self._goal = self._desk.floor.pose("goal", pose, self._node.setting("use_goal_yaw"))
            code, sentence = Status.OK, f"The next command will end at ({self._goal[0]:.2f}, {self._goal[1]:.2f})."
        except InputError as error:
            code, sentence = verdict(error)
            self._goal = Refusal(code, sentence)  # The next command was meant to have a goal.
        self._desk.outbox.status(Status.GOAL, code, sentence)

    def _on_command(self, command: String) -> None:
        ticket, goal, self._goal = Ticket(uuid.uuid4().hex), self._goal, None

        def read() -> Order:
            if isinstance(goal, Refusal):
                raise goal
            seed, height = self._node.setting("seed"), self._node.setting("height")
            order = self._desk.read(MotionRequest(commands=[command.data], seed=seed, height=height))
            heard, self._heard = self._heard, time.monotonic()
            if goal is None and self._last and self._repeats(order, *self._last, self._heard - heard):
                raise Refusal(Status.REPEATED, f"The same command again; see request {self._last[1].id}.")
            self._last = order, ticket
            return replace(order, options=order.options | {"goal": goal})

        self._desk.submit(ticket, read)

    def _repeats(self, order: Order, last: Order, ticket: Ticket, silence: float) -> bool:
        """`ros2 topic pub` sends its message every second. Only a command that failed is tried again."""
        same = (order.commands, order.mesh.hash, order.options) == (last.commands, last.mesh.hash, last.options)
        failed = ticket.answer.done() and ticket.answer.result()["status"].code != Status.OK
        return same and not failed and silence < self._node.setting("repeat_window")


def offer_service(node: ManagedNode, desk: Desk) -> None:
    async def generate(call: GenerateService.Request, _: GenerateService.Response) -> GenerateService.Response:
        ticket = desk.submit(Ticket(uuid.uuid4().hex), lambda: desk.read(call.request))
        return GenerateService.Response(**await ticket.answer)

    node.create_service(
        GenerateService, "rog/generate", generate, qos_profile=BURST, callback_group=ReentrantCallbackGroup()
    )


class GenerateAction:
    """Accepts every goal, since a rejection could carry neither a code nor a sentence."""

    def __init__(self, node: ManagedNode, desk: Desk) -> None:
        self._desk = desk
        self._tickets: dict[str, Ticket] = {}
        ActionServer(
            node,
            Generate,
            "rog/generate",
            self._execute,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=node.setting("result_timeout"),
            goal_service_qos_profile=BURST,
            result_service_qos_profile=BURST,
            cancel_service_qos_profile=BURST,
        )

    def _on_accepted(self, goal: ServerGoalHandle) -> None:
        request, ticket = goal.request.request, Ticket(_id(goal), _feedback_to(goal))
        self._tickets[ticket.id] = self._desk.submit(ticket, lambda: self._desk.read(request))
        request.mesh, request.commands, request.via = TriangleMesh(), [], []  # rclpy keeps the goal until it expires.
        goal.execute()

    def _on_cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if ticket := self._tickets.get(_id(goal)):
            self._desk.cancel(ticket)
        return CancelResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> Generate.Result:
        result = Generate.Result(**await self._tickets[_id(goal)].answer)
        del self._tickets[_id(goal)]
        {Status.OK: goal.succeed, Status.CANCELED: goal.canceled}.get(result.status.code, goal.abort)()
        return result


def _id(goal: ServerGoalHandle) -> str:
    return bytes(goal.goal_id.uuid).hex()


def _feedback_to(goal: ServerGoalHandle) -> Callable[[str, float], None]:
    return lambda stage, fraction: goal.publish_feedback(Generate.Feedback(stage=stage, progress=fraction))
