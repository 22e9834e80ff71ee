"""The player node: the latest result in real time, as TF, poses and markers."""

from rog_ros import exits

if __name__ == "__main__":
    exits.exit_at_once_on_signals()
    exits.report_failed_imports()

import time
from typing import Any

from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from rog_ros.listener import Listener, Result
from rog_ros.managed import SUCCESS, ManagedNode, run
from rog_ros.mapping import basics
from rog_ros.mapping.markers import overlay_markers, scene_markers
from rog_ros.mapping.scene_state import FrameNames, SceneState, scene_pose, tf_tree
from rog_ros.msg import ScenePose
from rog_ros.settings import PLAYER
from rog_ros.srv import Seek
from rog_ros.wire import latched, make

_OVERLAY_PERIOD = 0.03  # Seconds. Nobody sees it change faster.
_MARKERS_PERIOD = 2.0  # Seconds. RViz2 forgets its markers at a reset or a new fixed frame, and does not ask again.
_MARKERS_DELAY = 0.05  # Seconds by which the markers follow a result's first TF, without which RViz2 shows an error.


class Player(ManagedNode):
    def __init__(self) -> None:
        super().__init__("rog_player", PLAYER)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._pose = self.create_publisher(ScenePose, "rog/pose", 10)
        self._markers = self.create_publisher(MarkerArray, "rog/markers", latched())
        self._overlay = self.create_publisher(MarkerArray, "rog/overlay", 1)
        self._result: Result | None = None
        self._position = 0.0  # Seconds into the clip.
        self._ticked: int | None = None  # When the position last advanced, in nanoseconds on the node's clock.
        self._scene: bytes | None = None  # The result's markers, serialized.
        self._markers_due: float | None = None  # By time.monotonic(); None until the result's first TF.
        self._viewers = 0  # How many have been sent the markers.
        self._overlaid = 0.0  # When the overlay was last sent, by time.monotonic().
        self._timer = self.create_timer(1 / self.setting("rate"), self._tick, autostart=False)
        self.create_timer(_MARKERS_DELAY, self._send_markers, clock=self.steady_clock)
        Listener(self, self._on_result)
        self.create_service(Seek, "rog/seek", self._seek)
        self.add_post_set_parameters_callback(self._on_parameters)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._ticked = None
        self._timer.reset()
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._timer.cancel()
        return SUCCESS

    def health(self) -> tuple[str, dict[str, Any]]:
        return "", {"request_id": self._result.request_id if self._result else "", "time": f"{self._position:.2f}"}

    def _on_result(self, result: Result) -> None:
        self._result, self._position, self._ticked = result, 0.0, None
        self._scene, self._markers_due, self._viewers = None, None, 0

    def _on_parameters(self, parameters: list[Parameter]) -> None:
        if any(parameter.name == "rate" for parameter in parameters):
            self._timer.timer_period_ns = round(1e9 / self.setting("rate"))
            if not self._timer.is_canceled():
                self._timer.reset()

    def _seek(self, request: Seek.Request, _: Seek.Response) -> Seek.Response:
        if self._result is None:
            return Seek.Response(success=False, message="There is no clip yet.")
        duration = self._result.clip.duration
        if not 0 <= request.time <= duration:
            return Seek.Response(success=False, message=f"time is {request.time}; it must be 0 to {duration:.3f} s.")
        self._position, self._ticked = request.time, None
        return Seek.Response(success=True, message=f"At {request.time:.3f} s.")

    def _tick(self) -> None:
        if (result := self._result) is None:
            return
        frames = FrameNames(result.frame, self.setting("body_id"))
        now = self.get_clock().now().nanoseconds
        state = SceneState.at(result.clip, self._advance(now, result.clip.duration))
        self._tf.publish(tf_tree(make, state, frames, now))
        self._markers_due = self._markers_due or time.monotonic() + _MARKERS_DELAY
        self._pose.publish(scene_pose(make, state, basics.header(make, result.frame, now), result.request_id))
        if self._overlay.get_subscription_count() and time.monotonic() > self._overlaid + _OVERLAY_PERIOD:
            self._overlaid = time.monotonic()
            self._overlay.publish(overlay_markers(make, state, frames))

    def _advance(self, now: int, duration: float) -> float:
        """Move the position on to the node's time `now` (nanoseconds), and return it in seconds."""
        if self._ticked is not None and not self.setting("paused"):
            self._position += max(now - self._ticked, 0) / 1e9 * self.setting("speed")  # Simulated time can go back.
            if not 0 <= self._position <= duration:
                looping = self.setting("loop") and duration
                self._position = self._position % duration if looping else min(max(self._position, 0), duration)
        self._ticked = now
        return self._position

    def _send_markers(self) -> None:
        """Send the markers when they are due or a viewer has joined. They are slow to build, so only for a viewer."""
        if self._result is None or self._markers_due is None or self._timer.is_canceled():
            return
        viewers = self._markers.get_subscription_count()
        if viewers and (time.monotonic() > self._markers_due or (self._scene and viewers > self._viewers)):
            frames = FrameNames(self._result.frame, self.setting("body_id"))
            self._scene = self._scene or serialize_message(scene_markers(make, self._result.clip, frames))
            self._markers.publish(self._scene)
            self._markers_due = time.monotonic() + _MARKERS_PERIOD
        self._viewers = viewers


if __name__ == "__main__":
    run(Player)
