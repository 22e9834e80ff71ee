"""Starting, parameters, reloading and stopping."""

import shutil
import signal
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from rcl_interfaces.srv import DescribeParameters
from rog_ros.msg import Status
from std_srvs.srv import Trigger
from trimesh.creation import box

import rog_models
from benchmarks.ros_client import CHAIR, Client, request, served
from benchmarks.ros_faults import UP, check, serves
from rog_ros.exits import CANNOT_START
from rog_ros.listener import client_node
from rog_ros.mapping.trajectories import mesh_hash
from rog_ros.processes import private_namespace, running
from rog_ros.publish_mesh import offered
from rog_ros.settings import GENERATOR, PLAYER

CONFIG = Path(__file__).parents[2] / "config"


def test_one_life_from_unconfigured_to_sigterm(tmp_path):
    weights = shutil.copytree(Path(rog_models.__file__).with_name("weights"), tmp_path / "weights")
    with served(autostart=False, weights=weights, world_frame="odom", use_sim_time=True) as client:
        assert client.state() == "unconfigured"
        check(client.say("lift it"), Status.NOT_ACTIVE)
        assert not client.transition(Transition.TRANSITION_ACTIVATE)
        assert all(map(client.transition, UP))
        check(client.say("lift it"), Status.NO_MESH, "rog/object_mesh")
        check(client.send_mesh(CHAIR.vertices, CHAIR.faces, "rog/demo_mesh"))
        end = client.say("lift it")
        assert (end.code, end.header.frame_id, end.header.stamp.sec) == (Status.OK, "odom", 0)  # /clock is silent.

        assert client.result(client.ask(Trigger, "rog/reload")).success
        for file in weights.glob("*.safetensors"):
            file.write_bytes(b"damaged")
        reply = client.result(client.ask(Trigger, "rog/reload"))
        assert not reply.success and "still serves" in reply.message
        serves(client)
        reports = client.collect(DiagnosticArray, "diagnostics")
        health = client.wait(lambda: reports)[0].status[0]
        assert health.level == DiagnosticStatus.WARN and "Cannot load" in health.message

        interrupted = client.start(request(count=32)).get_result_async()
        client.state()
        client.process.terminate()
        check(client.result(interrupted).result.status, Status.NOT_ACTIVE)
        assert client.process.wait(60) == 0


def test_after_a_restart_the_newest_users_mesh_wins_over_all_that_is_latched():
    namespace, old, new = private_namespace(), box((0.3, 0.3, 0.3)), box((0.4, 0.4, 0.4))
    with (
        client_node("owner", namespace) as node,
        offered(node, old.vertices, old.faces),
        offered(node, new.vertices, new.faces),
        offered(node, CHAIR.vertices, CHAIR.faces, "rog/demo_mesh"),
        running("generator", namespace) as process,
    ):
        client = Client(node, process)
        client.wait(lambda: mesh_hash(new.vertices, new.faces) in [status.mesh_hash for status in client.statuses])
        end = client.say("lift it")
        assert (end.code, end.mesh_hash) == (Status.OK, mesh_hash(new.vertices, new.faces))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("parameters", "said"),
    [({"sampler": "slow"}, "fast|paper"), ({"height": "tall"}, "float"), ({"weights": "/no"}, "/no")],
)
def test_a_node_that_cannot_start_says_why(capfd, parameters, said):
    with running("generator", private_namespace(), **parameters) as process:
        assert process.wait(120) == 1
    errors = capfd.readouterr().err
    assert said in errors and "Traceback" not in errors and CANNOT_START in errors


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("height", 3.0, "2.3"),
        ("height", float("nan"), "out of range"),
        ("height", "tall", "type"),
        ("sampler", "slow", "fast|paper"),
        ("weights", "/tmp", "read-only"),
    ],
)
def test_invalid_parameters_are_refused(client, name, value, said):
    result = client.set(**{name: value})
    assert not result.successful and said in result.reason


def test_parameters_are_described(client):
    reply = client.result(client.ask(DescribeParameters, "rog_generator/describe_parameters", names=list(GENERATOR)))
    assert [descriptor.description for descriptor in reply.descriptors] == [s.description for s in GENERATOR.values()]


def test_the_yaml_file_holds_every_default():
    stored = yaml.safe_load((CONFIG / "rog.yaml").read_text())
    for node, settings in ("rog_generator", GENERATOR), ("rog_player", PLAYER):
        assert stored[f"/**/{node}"]["ros__parameters"] == {
            name: s.default for name, s in settings.items() if not s.default_for
        }


def test_the_relation_model_can_run_in_onnx_runtime():
    pytest.importorskip("onnxruntime", reason="the onnx extra is not installed")
    with served(device="cpu", relation_backend="onnx") as client:
        assert client.call(request(seed=0)).status.code == Status.OK
        assert "onnxruntime" in Path(f"/proc/{client.process.pid}/maps").read_text()
