"""The player in another process. It runs on simulated time, so every position is exact."""

import signal
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from rog_ros.msg import ResultDetails, ScenePose
from rog_ros.srv import Seek
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from benchmarks.ros_client import Client, unsound
from rog_ros.listener import client_node, spin_until
from rog_ros.mapping import basics
from rog_ros.mapping.trajectories import human_trajectory, object_trajectory, triangle_mesh
from rog_ros.processes import private_namespace, running
from rog_ros.settings import PLAYER, declare
from rog_ros.wire import latched, make

NAME = "rog_player"


class PlayerClient(Client):
    def __init__(self, node, process):
        super().__init__(node, process)
        self.poses, self.clock = self.collect(ScenePose, "rog/pose"), self.publisher(Clock, "clock")
        self.now, self.names, self.outputs = 10**9, map(str, count()), {}

    def send(self, clip, spoil=lambda human: None):
        name, header = next(self.names), basics.header(make, "map")
        mesh, human = (
            triangle_mesh(make, clip.object_vertices, clip.object_faces),
            human_trajectory(make, clip, header, name),
        )
        spoil(human)
        moved = object_trajectory(make, clip, header, name, mesh.hash)
        for topic, message in ("human_trajectory", human), ("object_trajectory", moved), ("result_mesh", mesh):
            if topic not in self.outputs:
                self.outputs[topic] = self.publisher(type(message), f"rog/{topic}", latched(8))
            self.outputs[topic].publish(message)
        return name

    def tick(self, seconds):
        self.now += round(seconds * 1e9)
        self.clock.publish(Clock(clock=basics.time(make, self.now)))
        self.clock.wait_for_all_acked()

    def after(self, seconds):
        """The pose once the clock has moved on."""
        self.tick(seconds)
        self.wait(lambda: self.poses and basics.nanoseconds(self.poses[-1].header.stamp) == self.now)
        return self.poses[-1]

    def run_until(self, condition):
        for _ in range(600):
            self.tick(0.1)
            if spin_until(self.node, condition, 0.2):
                return
        raise TimeoutError

    def seek(self, time):
        return self.result(self.ask(Seek, "rog/seek", time=time))


@pytest.fixture(scope="module")
def shared_player(clip):
    namespace = private_namespace()
    with running("player", namespace, use_sim_time=True, rate=30) as process, client_node("player", namespace) as node:
        player = PlayerClient(node, process)
        assert "no clip" in player.seek(0.0).message
        player.send(clip)
        player.run_until(lambda: player.poses)
        yield player
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.fixture
def player(shared_player):
    assert shared_player.set(NAME, speed=1.0, loop=False, paused=False, rate=30.0).successful
    assert shared_player.seek(0.0).success
    assert shared_player.after(0.1).time == 0
    return shared_player


def test_it_plays_in_real_time_and_between_frames(player, clip):
    pose = player.after(30.5 / clip.fps)
    assert pose.time == pytest.approx(30.5 / clip.fps) and not unsound(pose)
    np.testing.assert_allclose(pose.joint_positions, clip.joint_positions[30:32].mean(axis=0).ravel(), atol=1e-5)


def test_speed_and_pause(player):
    player.set(NAME, speed=0.5)
    assert player.after(1).time == pytest.approx(0.5)
    player.set(NAME, paused=True)
    assert player.after(1).time == pytest.approx(0.5)
    player.set(NAME, paused=False, speed=-2)  # A whole number is as good as a float.
    assert player.after(0.1).time == pytest.approx(0.3)
    player.set(NAME, speed=1e-300)  # The timeline's stamps would not fit in a message.
    assert [player.after(1).time for _ in range(2)] == pytest.approx([0.3, 0.3])


def test_it_loops_or_holds_the_last_pose(player, clip):
    player.set(NAME, loop=True)
    assert player.after(clip.duration + 0.25).time == pytest.approx(0.25)
    player.set(NAME, loop=False)
    assert player.after(100).time == clip.duration


def test_seek(player, clip):
    assert player.seek(1.25).success and player.after(0.1).time == 1.25
    for time in -1.0, clip.duration + 1, float("nan"):
        assert "it must be 0 to" in player.seek(time).message


def test_it_streams_at_up_to_120_hz(player):
    assert not player.set(NAME, rate=121.0).successful
    assert player.set(NAME, rate=120.0).successful
    assert [player.after(0.0084).time for _ in range(12)] == pytest.approx(0.0084 * np.arange(1, 13))


@pytest.mark.parametrize("qos", [latched(), 1], ids=["latched", "volatile"])
def test_a_late_viewer_gets_markers_whose_frames_are_in_tf(player, qos):
    scenes, overlays = player.collect(MarkerArray, "rog/markers", qos), player.collect(MarkerArray, "rog/overlay")
    trees = player.collect(TFMessage, "tf")
    player.run_until(lambda: scenes and overlays and trees)
    frames = {marker.header.frame_id for marker in scenes[0].markers + overlays[0].markers}
    assert {"head_rog", "object_rog"} < frames <= {"map", *(link.child_frame_id for link in trees[0].transforms)}


def test_markers_come_again_for_a_viewer_that_was_reset(player):
    scenes = player.collect(MarkerArray, "rog/markers")
    player.wait(lambda: len(scenes) >= 2)  # With the clock standing still, and nobody else joining.
    assert scenes[0] == scenes[1]


def test_markers_wait_for_their_results_first_tf(player, clip):
    scenes = player.collect(MarkerArray, "rog/markers")
    player.wait(lambda: scenes)
    name = player.send(replace(clip, key_points=clip.key_points + 1))

    def moved():
        return any(scene.markers[-2].points != scenes[0].markers[-2].points for scene in scenes)

    assert not spin_until(player.node, moved, 0.5)  # No TF is sent while the clock stands still.
    player.run_until(moved)
    assert player.poses[-1].request_id == name


@pytest.mark.parametrize(
    ("namespace", "args", "body_id"),
    [
        ("/", [], "rog"),
        ("/p1", [], "p1"),
        ("/ward/p1", [], "ward__p1"),
        ("/p1", ["-r", "/tf:=tf"], "rog"),
        ("/p1", ["-p", "body_id:=7"], "7"),
    ],
)
def test_players_that_share_tf_name_their_frames_after_their_namespaces(namespace, args, body_id):
    private_namespace()
    with client_node("unspun", namespace, ["--ros-args", *args]) as node:
        declare(node, PLAYER)
        assert node.get_parameter("body_id").value == body_id


def test_a_malformed_result_is_skipped_and_the_next_one_starts_from_zero(player, clip):
    bad, good = player.send(clip, lambda human: human.joint_positions.pop()), player.send(clip)
    player.run_until(lambda: player.poses[-1].request_id == good)
    assert next(pose.time for pose in player.poses if pose.request_id == good) == 0
    assert bad not in {pose.request_id for pose in player.poses}


def test_a_result_without_details_is_played_although_someone_offers_them(player, clip):
    details = player.publisher(ResultDetails, "rog/result_details", latched())
    details.publish(ResultDetails(request_id="another"))
    details.wait_for_all_acked()
    name = player.send(clip)
    player.run_until(lambda: player.poses[-1].request_id == name)
    player.node.destroy_publisher(details)


def test_it_stands_still_while_inactive(player):
    assert player.transition(Transition.TRANSITION_DEACTIVATE, NAME)
    seen = len(player.poses)
    player.tick(1)
    assert player.state(NAME) == "inactive" and len(player.poses) == seen
    assert player.transition(Transition.TRANSITION_ACTIVATE, NAME)
    assert player.after(0.1).time == 0
