"""The launch file. The embedded ROS has no `launch`, so these run only in a sourced colcon workspace."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from rog_ros.msg import Status
from tf2_msgs.msg import TFMessage

from benchmarks.ros_client import START_PATIENCE, Client, request, stamped
from benchmarks.ros_faults import check
from rog_ros.listener import client_node
from rog_ros.processes import private_namespace

pytest.importorskip("launch_ros", reason="the embedded ROS has no launch")


@contextmanager
def launched(*arguments):
    command = ["ros2", "launch", "rog_ros", "generate.launch.py", *arguments]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def generator_of(launch):
    children = Path(f"/proc/{launch.pid}/task/{launch.pid}/children").read_text().split()
    return next(int(pid) for pid in children if b"rog_ros.generator" in Path(f"/proc/{pid}/cmdline").read_bytes())


def test_frames_carry_the_namespace_and_a_generator_that_dies_is_respawned():
    namespace = private_namespace()
    with launched(f"namespace:={namespace}") as launch, client_node("client", namespace) as node:
        client = Client(node, launch)
        trees = client.collect(TFMessage, "/tf")
        client.wait(lambda: client.statuses, START_PATIENCE)
        check(client.say("lift the chair"))
        client.wait(lambda: any(tree.transforms[0].child_frame_id == f"body_{namespace[1:]}" for tree in trees))
        os.kill(generator_of(launch), signal.SIGKILL)
        client.wait(
            lambda: client.commands.get_subscription_count() == 2 or not client.commands.get_subscription_count()
        )
        client.wait(client.commands.get_subscription_count)
        check(client.say("lift the chair"), Status.NO_MESH)


def test_several_people_share_one_generator_and_have_their_own_frames():
    namespace = private_namespace()
    people = "people:=anna=0,2 ben=3,-1,1.57"
    with launched(f"namespace:={namespace}", people) as launch, client_node("client", namespace) as node:
        client = Client(node, launch)
        trees = client.collect(TFMessage, "/tf")

        def places():
            roots = {tree.transforms[0].child_frame_id: tree.transforms[0].transform.translation for tree in trees}
            return [roots.get(f"body_{namespace[1:]}__{name}") for name in ("anna", "ben")]

        client.wait(lambda: all(places()), START_PATIENCE)
        assert [(round(at.x), round(at.y)) for at in places()] == [(0, 2), (3, -1)]
        assert [name for name, _ in node.get_node_names_and_namespaces()].count("rog_generator") == 1
        check(client.call(request("walk", None, person="ben", person_goal=stamped(3, 1), keep_clear=True)).status)
        client.wait(lambda: places()[1].y > 0.9)


@pytest.mark.parametrize("name", ["mesh", "world", "params_file"])
def test_a_missing_file_is_refused_before_any_node_starts(capfd, name):
    with launched(f"{name}:=/no/such.file") as launch:
        assert launch.wait(60) == 1
    said = "".join(capfd.readouterr())
    assert "not a file" in said and "process started" not in said


def test_a_bad_list_of_people_is_refused_before_any_node_starts(capfd):
    with launched("people:=anna") as launch:
        assert launch.wait(60) == 1
    said = "".join(capfd.readouterr())
    assert "name=x,y" in said and "process started" not in said


def test_a_node_that_cannot_start_ends_the_launch(capfd, tmp_path):
    (tmp_path / "bad.yaml").write_text("/**: {ros__parameters: {sampler: slow}}")
    with launched(f"params_file:={tmp_path}/bad.yaml", f"namespace:={private_namespace()}") as launch:
        launch.wait(120)
    assert "".join(capfd.readouterr()).count("Invalid parameter:") == 1
