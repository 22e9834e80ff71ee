"""Whole requests, by the service and by the action rog/generate."""

import copy
import uuid
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from cachetools import FIFOCache
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup

from rog_ros.action import Generate
from rog_ros.exits import exit_on_fault
from rog_ros.managed import ManagedNode
from rog_ros.msg import MotionRequest, Status, TriangleMesh
from rog_ros.serving.dispatcher import Dispatcher, TrackedRequest
from rog_ros.srv import Generate as GenerateService
from rog_ros.wire import BURST


def offer_service(node: ManagedNode, dispatcher: Dispatcher) -> None:
    async def generate(call: GenerateService.Request, _: GenerateService.Response) -> GenerateService.Response:
        tracked = TrackedRequest(uuid.uuid4().hex)
        _submit_in_turn(dispatcher, tracked, call.request)
        return GenerateService.Response(**await tracked.answer)

    node.create_service(
        GenerateService, "rog/generate", generate, qos_profile=BURST, callback_group=ReentrantCallbackGroup()
    )


class GenerateAction(ActionServer):
    """Accepts every goal, since a rejection could carry neither a code nor a message."""

    def __init__(self, node: ManagedNode, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._tracked: dict[str, TrackedRequest] = {}
        self._failures: FIFOCache[str, tuple[int, Status]] = FIFOCache(BURST.depth)  # With their GoalStatus.
        super().__init__(
            node,
            Generate,
            "rog/generate",
            self._await_answer,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            result_timeout=node.setting("result_timeout"),
            goal_service_qos_profile=BURST,
            result_service_qos_profile=BURST,
            cancel_service_qos_profile=BURST,
        )

    def _on_accepted(self, goal: ServerGoalHandle) -> None:
        request, tracked = goal.request.request, TrackedRequest(_id(goal), _feedback_to(goal))
        self._tracked[tracked.id] = tracked
        _submit_in_turn(self._dispatcher, tracked, copy.copy(request))
        request.mesh, request.commands, request.via = TriangleMesh(), [], []  # rclpy keeps the goal until it expires.
        goal.execute()

    def _on_cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if tracked := self._tracked.get(_id(goal)):
            self._dispatcher.cancel(tracked)
        return CancelResponse.ACCEPT

    async def _await_answer(self, goal: ServerGoalHandle) -> Generate.Result:
        try:
            result = Generate.Result(**await self._tracked[_id(goal)].answer)
            del self._tracked[_id(goal)]
            {Status.OK: goal.succeed, Status.CANCELED: goal.canceled}.get(result.status.code, goal.abort)()
            if result.status.code != Status.OK:
                self._failures[_id(goal)] = goal.status, result.status
            return result
        except Exception:  # rclpy would answer with an empty result, whose code is 0, which is OK.
            exit_on_fault()

    async def _execute_get_result_request(self, header_and_request: tuple[Any, Any]) -> None:
        """Overrides rclpy, which answers with an empty result for a goal that has expired, and has no hook for it."""
        header, request = header_and_request
        if bytes(request.goal_id.uuid) in self._goal_handles:
            return await super()._execute_get_result_request(header_and_request)
        state, status = self._failures.get(_id(request)) or (GoalStatus.STATUS_UNKNOWN, _expired(_id(request)))
        response = Generate.Impl.GetResultService.Response(status=state, result=Generate.Result(status=status))
        self._handle.send_result_response(header, response)


def _submit_in_turn(dispatcher: Dispatcher, tracked: TrackedRequest, request: MotionRequest) -> None:
    """Submit a request after the meshes that came before it."""
    dispatcher.inbox.add(lambda: dispatcher.submit(tracked, lambda: dispatcher.read(request)))


def _expired(request_id: str) -> Status:
    message = "The result has expired, or the goal is unknown. Ask for it sooner, or raise result_timeout."
    return Status(event=Status.ENDED, code=Status.EXPIRED, message=message, request_id=request_id, progress=1.0)


def _id(goal: Any) -> str:
    return bytes(goal.goal_id.uuid).hex()


def _feedback_to(goal: ServerGoalHandle) -> Callable[[str, float], None]:
    return lambda stage, fraction: goal.publish_feedback(Generate.Feedback(stage=stage, progress=fraction))
