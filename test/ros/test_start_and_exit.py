"""What is sent while a node starts, and how the executables end."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rog_ros.msg import Status
from rog_ros.srv import Generate as GenerateService
from shape_msgs.msg import Mesh
from std_msgs.msg import String
from trimesh.creation import box

from benchmarks import ros_faults
from benchmarks.ros_client import START_PATIENCE, Client, request, stamped
from benchmarks.ros_faults import check
from rog_ros import exits
from rog_ros.listener import client_node, spin_until
from rog_ros.mapping.trajectories import mesh_hash
from rog_ros.processes import private_namespace, running
from rog_ros.serving.inbox import SendTime
from rog_ros.wire import serialized_mesh

TALL, LOW = box((0.4, 0.4, 0.9)), box((0.4, 0.4, 0.3))
BURST_SIZE = 600


@pytest.fixture(scope="module")
def early():
    """A generator of this module's own, and what was sent to it as soon as it could be seen."""
    namespace = private_namespace()
    parameters = {"device": "cpu", "seed": 0, "result_timeout": 1}
    with running("generator", namespace, **parameters) as process, client_node("early", namespace) as node:
        client = Client(node, process)
        meshes, goals = client.publisher(Mesh, "rog/object_mesh"), client.publisher(PoseStamped, "rog/goal_pose")
        client.wait(client.commands.get_subscription_count)
        for publisher, message in (
            (meshes, serialized_mesh(TALL.vertices, TALL.faces)),
            (client.commands, String(data="lift it")),
            (goals, stamped(1, 0, xyzw=(1, 0, 0, 0))),
            (meshes, serialized_mesh(LOW.vertices, LOW.faces)),
            (client.commands, String(data="carry it")),
        ):
            publisher.publish(message)
            publisher.wait_for_all_acked()
        canceled = client.start(request(count=32))
        client.result(canceled.cancel_goal_async())
        client.canceled = canceled.get_result_async()
        client.calls = [
            client.ask(GenerateService, "rog/generate", request=request("", None)) for _ in range(BURST_SIZE)
        ]
        client.wait(lambda: all(call.done() for call in client.calls), START_PATIENCE)
        yield client


def test_a_command_sent_during_the_start_gets_the_mesh_and_the_goal_sent_before_it(early):
    def of(event, mesh):
        name = mesh_hash(mesh.vertices, mesh.faces)
        return [status.code for status in early.statuses if (status.event, status.mesh_hash) == (event, name)]

    assert early.wait(lambda: of(Status.ENDED, TALL)) == of(Status.MESH, TALL) == [Status.OK]
    assert early.wait(lambda: of(Status.MESH, LOW)) == [Status.OK] and not of(Status.ENDED, LOW)


def test_each_call_of_a_burst_during_the_start_ends_once(early):
    ends = [call.result().status for call in early.calls]
    assert {end.code for end in ends} == {Status.BAD_COMMAND} and len({end.request_id for end in ends}) == BURST_SIZE
    check(early.result(early.canceled).result.status, Status.CANCELED)


def test_an_expired_result_does_not_read_as_ok(early):
    refused, served = early.start(request("")), early.start(request(seed=0))
    while (late := early.result(served.get_result_async())).status != GoalStatus.STATUS_UNKNOWN:
        spin_until(early.node, lambda: False, 0.2)
    check(late.result.status, Status.EXPIRED, "result_timeout")
    late = early.result(refused.get_result_async())
    assert late.status == GoalStatus.STATUS_ABORTED
    check(late.result.status, Status.BAD_COMMAND, "empty")


def test_short_of_memory_the_node_recovers_or_exits(early):
    """The last test of this generator, which it may end."""
    try:
        ros_faults.failed_allocation(early)
        ros_faults.failed_take(early)
        ros_faults.lifecycle_cycle(early)
    except ChildProcessError:
        assert early.process.returncode > 0


def test_a_worker_thread_that_dies_unborn_ends_the_process():
    program = """
import _thread, time
from rog_ros.serving import worker
pool = worker.Worker(2)
worker._THREAD_START_TIMEOUT, _thread.start_new_thread = 0.1, lambda *_: None
pool.open()
for _ in range(2):
    pool.submit(worker.WorkItem(lambda _: bytes(1 << 62), print))
time.sleep(60)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == exits.FAULT and "did not start" in done.stderr


@pytest.mark.parametrize(
    ("stated", "latched", "estimated"), [(99, False, 99), (101, False, 100), (9, False, 100), (9, True, 9)]
)
def test_a_time_of_sending_that_cannot_be_true_is_replaced_by_the_arrival(stated, latched, estimated):
    info = {"source_timestamp": stated * 10**9, "received_timestamp": 100 * 10**9}
    assert SendTime.of(info, latched) == SendTime(stated * 10**9, estimated * 10**9)


@pytest.mark.parametrize(
    ("executable", "library"),
    [("generator", "_rclpy"), ("generator", "rmw_fastrtps"), ("player", "_rclpy"), ("publish_mesh", "numpy")],
)
def test_ctrl_c_during_the_start_is_quiet(capfd, executable, library):
    """The signal comes once the process has loaded a library: in its imports, or as the model begins to load."""
    args = ["--demo", "--timeout=inf"] if executable == "publish_mesh" else []
    with running(executable, private_namespace(), *args) as process:
        while library not in Path(f"/proc/{process.pid}/maps").read_text() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert "Traceback" not in capfd.readouterr().err


def test_a_node_does_not_outlive_a_launcher_that_is_killed():
    namespace = private_namespace()
    program = f"from rog_ros.processes import running\nwith running('player', {namespace!r}) as node: node.wait()"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as launcher:
        with client_node("watcher", namespace) as node:
            try:
                Client(node, launcher).state("rog_player")
            finally:
                launcher.kill()
        launcher.communicate(timeout=60)  # The player holds the pipe open for as long as it lives.
