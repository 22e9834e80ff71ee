"""The launch file. The embedded ROS has no `launch`, so these run only in a sourced colcon workspace."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from rog_ros.msg import Status
from tf2_msgs.msg import TFMessage

from benchmarks.ros_client import START_PATIENCE, Client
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


@pytest.mark.parametrize("name", ["mesh", "world", "params_file"])
def test_a_missing_file_is_refused_before_any_node_starts(capfd, name):
    with launched(f"{name}:=/no/such.file") as launch:
        assert launch.wait(60) == 1
    said = "".join(capfd.readouterr())
    assert "not a file" in said and "process started" not in said


def test_a_node_that_cannot_start_ends_the_launch(capfd, tmp_path):
    (tmp_path / "bad.yaml").write_text("/**: {ros__parameters: {sampler: slow}}")
    with launched(f"params_file:={tmp_path}/bad.yaml", f"namespace:={private_namespace()}") as launch:
        launch.wait(120)
    assert "".join(capfd.readouterr()).count("Invalid parameter") == 1
