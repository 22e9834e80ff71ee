"""What both nodes share: the lifecycle, diagnostics, and a process that starts and ends cleanly."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from rog_ros import exits
from rog_ros.settings import Setting, declare

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_SHUTDOWN_TIMEOUT = 10.0  # Seconds that a node waits for its running request to stop.
_FLUSH_TIME = 0.3  # Seconds for the answers to interrupted requests to leave.


class ManagedNode(LifecycleNode):
    """Its transitions run on a thread of their own, so that the executor takes messages while a model loads."""

    def __init__(self, name: str, settings: dict[str, Setting]) -> None:
        super().__init__(name)
        declare(self, settings)
        self.main_executor = SingleThreadedExecutor()  # `self.executor` is only a weak reference to it.
        self.main_executor.add_node(self)
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # Runs while simulated time stands still.
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(1.0, self._diagnose, clock=self.steady_clock)
        self._transitions = ThreadPoolExecutor(1, "rog_lifecycle")
        group = MutuallyExclusiveCallbackGroup()  # In the default group, a transition would hold up every callback.
        for service in self.services:
            if service.srv_type.__module__.startswith("lifecycle_msgs."):
                service.callback, service.callback_group = self._on_lifecycle_thread(service.callback), group
                group.add_entity(service)

    @property
    def state(self) -> str:
        return self._state_machine.current_state[1]

    def setting(self, name: str) -> Any:
        """The present value of a parameter."""
        return self.get_parameter(name).value

    def health(self) -> tuple[str, dict[str, Any]]:
        """A warning, if there is one, and the figures for /diagnostics."""
        raise NotImplementedError

    def resolve(self, future: Future, value: Any) -> None:
        """Give its result to a future that a callback awaits. Any thread may call this."""
        future.set_result(value)
        self.main_executor.wake()

    def in_background(self, work: Callable[[], Any]) -> Future:
        """Run `work` on the lifecycle thread, after any transition that is under way."""
        future = Future()

        def run() -> None:
            try:
                self.resolve(future, work())
            except Exception:
                exits.exit_on_fault()

        self._transitions.submit(run)
        return future

    def start(self) -> bool:
        """Configure and activate if `autostart` is set. False if that fails."""
        return not self.setting("autostart") or self.trigger_configure() == SUCCESS == self.trigger_activate()

    def on_started(self) -> None:
        """Called once on the executor's thread, when `start` has returned or the node stops without waiting for it."""

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _diagnose(self) -> None:
        warning, figures = self.health()
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if warning or self.state != "active" else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message=warning or self.state,
            hardware_id="none",
            values=[KeyValue(key=key, value=str(value)) for key, value in {"state": self.state, **figures}.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _on_lifecycle_thread(self, callback: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def call(request: Any, response: Any) -> Any:
            try:
                return callback(request, response)
            except RuntimeError:  # rclpy raises, and never answers, for a transition that the present state lacks.
                if not isinstance(request, ChangeState.Request):
                    raise
                self.get_logger().warning(f"There is no transition {request.transition.id} from {self.state}.")
                return ChangeState.Response(success=False)

        async def answer(request: Any, response: Any) -> Any:
            return await self.in_background(lambda: call(request, response))

        return answer


def run(node_class: Callable[[], ManagedNode]) -> None:
    """Serve one node until it is told to stop, or a fault makes it exit."""
    stop_requested = exits.stop_requested()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
    except ParameterException as error:
        sys.exit(f"Invalid parameter: {error}\n{exits.CANNOT_START}")
    started = node.in_background(node.start)
    try:
        _spin(node, lambda: started.done() or stop_requested())
        node.on_started()
        if started.result():
            _spin(node, stop_requested)
        exits.ignore_signals()
        stopped = _shut_down(node, _SHUTDOWN_TIMEOUT if started.done() else 0)
    except Exception:  # If rclpy fails to take a message, it never again serves that callback group.
        exits.exit_on_fault(lambda: _shut_down(node, 0))
    failed = started.result() is False
    if failed:
        print(exits.CANNOT_START, file=sys.stderr)
    rclpy.shutdown()
    (sys.exit if stopped else exits.exit_now)(int(failed))


def _shut_down(node: ManagedNode, timeout: float) -> bool:
    """Make the shutdown transition and send the last answers. False if another thread is still at work."""
    stopped = node.in_background(lambda: node.state == "finalized" or node.trigger_shutdown())
    _spin(node, stopped.done, timeout)
    _spin(node, lambda: False, _FLUSH_TIME)
    return stopped.done()


def _spin(node: ManagedNode, done: Callable[[], bool], timeout: float = float("inf")) -> None:
    deadline = time.monotonic() + timeout
    while not done() and time.monotonic() < deadline:
        try:
            node.main_executor.spin_once(timeout_sec=0.1)
        except RuntimeError as error:
            if "failed to send" not in str(error).lower():
                raise
            node.get_logger().warning(f"An answer was not delivered; its client may have gone. {error}")
