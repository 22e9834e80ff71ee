"""The player in another process. It runs on simulated time, so every position is exact."""

import signal
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from rog_ros.msg import ScenePose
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


class Stage(Client):
    def __init__(self, node, process):
        super().__init__(node, process)
        self.poses, self.clock = self.collect(ScenePose, "rog/pose"), self.publisher(Clock, "clock")
        self.now, self.names, self.outlets = 10**9, map(str, count()), {}

    def send(self, clip, spoil=lambda human: None):
        name, header = next(self.names), basics.header(make, "map")
        mesh, human = (
            triangle_mesh(make, clip.object_vertices, clip.object_faces),
            human_trajectory(make, clip, header, name),
        )
        spoil(human)
        moved = object_trajectory(make, clip, header, name, mesh.hash)
        for topic, message in ("human_trajectory", human), ("object_trajectory", moved), ("result_mesh", mesh):
            if topic not in self.outlets:
                self.outlets[topic] = self.publisher(type(message), f"rog/{topic}", latched(8))
            self.outlets[topic].publish(message)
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
def player(clip):
    namespace = private_namespace()
    with running("player", namespace, use_sim_time=True, rate=30) as process, client_node("stage", namespace) as node:
        stage = Stage(node, process)
        assert "no clip" in stage.seek(0.0).message
        stage.send(clip)
        stage.run_until(lambda: stage.poses)
        yield stage
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.fixture
def stage(player):
    assert player.set(NAME, speed=1.0, loop=True, paused=False, rate=30.0).successful
    assert player.seek(0.0).success
    assert player.after(0.1).time == 0
    return player


def test_it_plays_in_real_time_and_between_frames(stage, clip):
    pose = stage.after(30.5 / clip.fps)
    assert pose.time == pytest.approx(30.5 / clip.fps) and not unsound(pose)
    np.testing.assert_allclose(pose.joint_positions, clip.joint_positions[30:32].mean(axis=0).ravel(), atol=1e-5)


def test_speed_and_pause(stage):
    stage.set(NAME, speed=0.5)
    assert stage.after(1).time == pytest.approx(0.5)
    stage.set(NAME, paused=True)
    assert stage.after(1).time == pytest.approx(0.5)
    stage.set(NAME, paused=False, speed=-2)  # A whole number is as good as a float.
    assert stage.after(0.1).time == pytest.approx(0.3)


def test_it_loops_or_holds_the_last_pose(stage, clip):
    assert stage.after(clip.duration + 0.25).time == pytest.approx(0.25)
    stage.set(NAME, loop=False)
    assert stage.after(100).time == clip.duration


def test_seek(stage, clip):
    assert stage.seek(1.25).success and stage.after(0.1).time == 1.25
    for time in -1.0, clip.duration + 1, float("nan"):
        assert "it must be 0 to" in stage.seek(time).message


def test_it_streams_at_up_to_120_hz(stage):
    assert not stage.set(NAME, rate=121.0).successful
    assert stage.set(NAME, rate=120.0).successful
    assert [stage.after(0.0084).time for _ in range(12)] == pytest.approx(0.0084 * np.arange(1, 13))


@pytest.mark.parametrize("qos", [latched(), 1], ids=["latched", "volatile"])
def test_a_late_viewer_gets_markers_whose_frames_are_in_tf(stage, qos):
    scenes, overlays = stage.collect(MarkerArray, "rog/markers", qos), stage.collect(MarkerArray, "rog/overlay")
    trees = stage.collect(TFMessage, "tf")
    stage.run_until(lambda: scenes and overlays and trees)
    frames = {marker.header.frame_id for marker in scenes[0].markers + overlays[0].markers}
    assert {"head_rog", "object_rog"} < frames <= {"map", *(link.child_frame_id for link in trees[0].transforms)}


def test_markers_come_again_for_a_viewer_that_was_reset(stage):
    scenes = stage.collect(MarkerArray, "rog/markers")
    stage.wait(lambda: len(scenes) >= 2)  # With the clock standing still, and nobody else joining.
    assert scenes[0] == scenes[1]


def test_markers_wait_for_their_results_first_tf(stage, clip):
    scenes = stage.collect(MarkerArray, "rog/markers")
    stage.wait(lambda: scenes)
    name = stage.send(replace(clip, key_points=clip.key_points + 1))

    def moved():
        return any(scene.markers[-2].points != scenes[0].markers[-2].points for scene in scenes)

    assert not spin_until(stage.node, moved, 0.5)  # No TF is sent while the clock stands still.
    stage.run_until(moved)
    assert stage.poses[-1].request_id == name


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


def test_a_malformed_result_is_skipped_and_the_next_one_starts_from_zero(stage, clip):
    bad, good = stage.send(clip, lambda human: human.joint_positions.pop()), stage.send(clip)
    stage.run_until(lambda: stage.poses[-1].request_id == good)
    assert next(pose.time for pose in stage.poses if pose.request_id == good) == 0
    assert bad not in {pose.request_id for pose in stage.poses}


def test_it_stands_still_while_inactive(stage):
    assert stage.transition(Transition.TRANSITION_DEACTIVATE, NAME)
    seen = len(stage.poses)
    stage.tick(1)
    assert stage.state(NAME) == "inactive" and len(stage.poses) == seen
    assert stage.transition(Transition.TRANSITION_ACTIVATE, NAME)
    assert stage.after(0.1).time == 0
