"""What both nodes share: the lifecycle, diagnostics, and a process that starts and ends cleanly."""

import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from rog_ros.settings import Setting, declare

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_SIGNALS = signal.SIGINT, signal.SIGTERM
_LAST_WORDS = 0.3  # Seconds for the answers to interrupted requests to leave.


class ManagedNode(LifecycleNode):
    def __init__(self, name: str, settings: dict[str, Setting]) -> None:
        super().__init__(name)
        declare(self, settings)
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # Runs while simulated time stands still.
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(1.0, self._diagnose, clock=self.steady_clock)
        change_state = next(service for service in self.services if service.srv_type is ChangeState)
        change_state.callback = self._answering(change_state.callback)

    @property
    def state(self) -> str:
        return self._state_machine.current_state[1]

    def setting(self, name: str) -> Any:
        return self.get_parameter(name).value

    def health(self) -> tuple[str, dict[str, Any]]:
        """A warning, if there is one, and the figures for /diagnostics."""
        raise NotImplementedError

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

    def _answering(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        """rclpy raises, and never answers, when asked for a transition that the present state lacks."""

        def answer(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
            try:
                return change_state(request, response)
            except RuntimeError:
                self.get_logger().warning(f"There is no transition {request.transition.id} from {self.state}.")
                return ChangeState.Response(success=False)

        return answer


def run(node_class: Callable[[], ManagedNode]) -> None:
    """Serve one node until SIGINT or SIGTERM."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    caught: list[int] = []
    try:
        _on_signals(signal.default_int_handler)  # Loading takes a while, and has nobody to answer yet.
        node = node_class()
        if node.setting("autostart") and not node.trigger_configure() == SUCCESS == node.trigger_activate():
            sys.exit(1)
        _on_signals(lambda number, _: caught.append(number))
        _spin(node, lambda: bool(caught))
        if node.state != "finalized":
            node.trigger_shutdown()
        end = time.monotonic() + _LAST_WORDS
        _spin(node, lambda: time.monotonic() > end)
    except ParameterException as error:
        sys.exit(f"Invalid parameter: {error}")
    except KeyboardInterrupt:
        pass
    finally:
        _on_signals(signal.SIG_IGN)  # A launcher passes on the Ctrl-C that the terminal has already sent.
        rclpy.shutdown()


def _on_signals(handler: Any) -> None:
    for number in _SIGNALS:
        signal.signal(number, handler)


def _spin(node: ManagedNode, done: Callable[[], bool]) -> None:
    while not done():
        try:
            node.spinner.spin_once(timeout_sec=0.2)
        except Exception:  # rclpy raises here when, for one, a service's client has gone away.
            node.get_logger().error(traceback.format_exc())
