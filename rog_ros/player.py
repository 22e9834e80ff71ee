"""The player node: a timeline of results in real time, as TF, poses, events, point clouds and markers."""

from rog_ros import exits

if __name__ == "__main__":
    exits.exit_at_once_on_signals()
    exits.report_failed_imports()

import copy
import time
from typing import Any

from geometry_msgs.msg import PoseArray
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from rog_ros.clouds import Clouds
from rog_ros.listener import Listener
from rog_ros.managed import SUCCESS, ManagedNode, run
from rog_ros.mapping import Message, basics
from rog_ros.mapping.markers import overlay_markers, scene_markers, shape_markers
from rog_ros.mapping.scene_state import FrameNames, finger_poses, scene_pose, tf_tree
from rog_ros.msg import Event, ScenePose, Timeline, TimelineEntry
from rog_ros.playback import Playback
from rog_ros.settings import PLAYER
from rog_ros.srv import Seek
from rog_ros.timeline import SECOND, Result
from rog_ros.wire import latched, make

_OVERLAY_PERIOD = 0.03  # Seconds. Nobody sees it change faster.
_MARKERS_PERIOD = 2.0  # Seconds. RViz2 forgets its markers at a reset or a new fixed frame, and does not ask again.
_MARKERS_DELAY = 0.05  # Seconds by which the markers follow a result's first TF, without which RViz2 shows an error.
_OTHER_CLOCK = 86_400  # Seconds. A result that starts further from now was probably timed by another clock.


class Player(ManagedNode):
    def __init__(self) -> None:
        super().__init__("rog_player", PLAYER)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._pose = self.create_publisher(ScenePose, "rog/pose", 10)
        self._fingers = self.create_publisher(PoseArray, "rog/human/fingers", 10)
        self._timeline = self.create_publisher(Timeline, "rog/timeline", latched())
        self._events = self.create_publisher(Event, "rog/events", 100)
        self._clouds = Clouds(self)
        self._markers = self.create_publisher(MarkerArray, "rog/markers", latched())
        self._overlay = self.create_publisher(MarkerArray, "rog/overlay", 1)
        self._playback = Playback()
        self._result: Result | None = None  # The one that the last tick showed.
        self._announced: object = None  # What the last Timeline depended on.
        self._clouded: int | None = None  # When the clouds were last sent, in nanoseconds on the node's clock.
        self._scene: bytes | None = None  # The result's markers, serialized.
        self._shapes: list[Message] = []  # Those of its body and mesh, which a continuation need not wait for.
        self._markers_due: float | None = None  # By time.monotonic(); None until the result's first TF.
        self._viewers = 0  # How many have been sent the markers.
        self._overlaid = 0.0  # When the overlay was last sent, by time.monotonic().
        self._timer = self.create_timer(1 / self.setting("rate"), self._tick, autostart=False)
        self.create_timer(_MARKERS_DELAY, self._send_markers, clock=self.steady_clock)
        Listener(self, self._on_result)
        self.create_service(Seek, "rog/seek", self._seek)
        self.add_post_set_parameters_callback(self._on_parameters)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._playback.resume()
        self._timer.reset()
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._timer.cancel()
        return SUCCESS

    def health(self) -> tuple[str, dict[str, Any]]:
        shown, *waiting = self._playback.timeline.since(self._playback.position) or [None]
        seconds = shown.time(self._playback.position) if shown else 0
        return "", {"request_id": shown.request_id if shown else "", "time": f"{seconds:.2f}", "waiting": len(waiting)}

    def _on_result(self, result: Result) -> None:
        now = self.get_clock().now().nanoseconds
        if now and result.is_timed and abs(apart := (result.start - now) / SECOND) > _OTHER_CLOCK:
            self.get_logger().warning(f"A result starts {apart:+.3g} s from now. Do both nodes have one use_sim_time?")
        self._playback.add(result, now)

    def _on_parameters(self, parameters: list[Parameter]) -> None:
        if any(parameter.name == "rate" for parameter in parameters):
            self._timer.timer_period_ns = round(1e9 / self.setting("rate"))
            if not self._timer.is_canceled():
                self._timer.reset()

    def _seek(self, request: Seek.Request, _: Seek.Response) -> Seek.Response:
        if not self._playback.timeline.results:
            return Seek.Response(success=False, message="There is no clip yet.")
        duration = self._playback.present.clip.duration
        if not 0 <= request.time <= duration:
            return Seek.Response(success=False, message=f"time is {request.time}; it must be 0 to {duration:.3f} s.")
        self._playback.seek(request.time)
        return Seek.Response(success=True, message=f"At {request.time:.3f} s.")

    def _tick(self) -> None:
        playback, now = self._playback, self.get_clock().now().nanoseconds
        if not playback.timeline.results:
            return
        playback.speed, playback.loop = 0.0 if self.setting("paused") else self.setting("speed"), self.setting("loop")
        happened = playback.advance(now)
        if (result := playback.present) is not self._result:
            self._shapes = self._shapes if self._result and self._result.shapes == result.shapes else []
            self._result, self._scene, self._markers_due, self._viewers = result, None, None, 0
        frames, state = FrameNames(result.frame, self.setting("body_id")), playback.state()
        header = basics.header(make, result.frame, now)
        self._tf.publish(tf_tree(make, state, frames, now))
        self._markers_due = self._markers_due or time.monotonic() + _MARKERS_DELAY
        self._pose.publish(scene_pose(make, state, header, result.request_id))
        if self._fingers.get_subscription_count():
            self._fingers.publish(finger_poses(make, state, header))
        for owner, event in happened:
            self._events.publish(self._timed(owner, event, now))
        if (news := (playback.jumps, playback.speed, result.request_id)) != self._announced or happened:
            self._announced = news
            self._timeline.publish(self._announcement(header, now))
        period = SECOND / self.setting("cloud_rate") - self._timer.timer_period_ns / 2  # To the nearest tick.
        if self._clouded is None or not 0 <= now - self._clouded < period:
            self._clouded = now
            self._clouds.publish(playback, state, frames, now, self.setting("horizon"))
        if self._overlay.get_subscription_count() and time.monotonic() > self._overlaid + _OVERLAY_PERIOD:
            self._overlaid = time.monotonic()
            self._overlay.publish(overlay_markers(make, state, frames))

    def _announcement(self, header: Message, now: int) -> Timeline:
        playback = self._playback
        entries = [
            TimelineEntry(
                request_id=result.request_id,
                start=basics.time(make, playback.on_the_clock(result.start, now)),
                until=result.time(playback.timeline.until(result)),
            )
            for result in playback.timeline.since(playback.position)
        ]
        events = [self._timed(*each, now) for each in playback.to_come()]
        return Timeline(header=header, speed=playback.speed, entries=entries, events=events)

    def _timed(self, result: Result, event: Event, now: int) -> Event:
        """An event with the time at which this player shows it, which a pause or another speed changes."""
        event = copy.copy(event)
        event.header = basics.header(make, result.frame, self._playback.on_the_clock(result.moment(event.time), now))
        return event

    def _send_markers(self) -> None:
        """Send the markers when they are due or a viewer has joined. They are slow to build, so only for a viewer."""
        if self._result is None or self._markers_due is None or self._timer.is_canceled():
            return
        viewers = self._markers.get_subscription_count()
        if viewers and (time.monotonic() > self._markers_due or (self._scene and viewers > self._viewers)):
            frames = FrameNames(self._result.frame, self.setting("body_id"))
            self._shapes = self._shapes or shape_markers(make, self._result.clip, frames)
            self._scene = self._scene or serialize_message(scene_markers(make, self._result.clip, frames, self._shapes))
            self._markers.publish(self._scene)
            self._markers_due = time.monotonic() + _MARKERS_PERIOD
        self._viewers = viewers


if __name__ == "__main__":
    run(Player)
