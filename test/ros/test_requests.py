"""The action and the service."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PointStamped, PoseStamped, TransformStamped
from nav_msgs.msg import Path as NavPath
from rog_ros.msg import MotionRequest, Status
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from trimesh.creation import box

from benchmarks.ros_client import request, stamped, unsound
from benchmarks.ros_faults import check
from rog_models.body.skeleton import body_height
from rog_ros.mapping import basics
from rog_ros.mapping.trajectories import interaction_from
from rog_ros.wire import latched, make

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*_client.py"))


def clips(answer):
    check(answer.status)
    return [interaction_from(*pair, answer.mesh) for pair in zip(answer.humans, answer.objects, strict=True)]


def yawed(angle):
    return Rotation.from_euler("z", angle).as_quat()


def link(parent, child, xyz, yaw, second=0):
    header, transform = basics.header(make, parent, second * 10**9), basics.transform(make, xyz, yawed(yaw))
    return TFMessage(transforms=[TransformStamped(header=header, child_frame_id=child, transform=transform)])


def test_the_action_carries_a_whole_scene(client):
    via = stamped(2, 1.3)
    scene = {
        "object_at": stamped(1, 1),
        "person_at": stamped(0, 1),
        "via": [PointStamped(header=via.header, point=via.pose.position)],
        "goal": stamped(3, 1, xyzw=yawed(0.5)),
    }
    news = []
    asked = request("carry the chair", height=1.6, seed=3, count=2, with_paths=True, **scene)
    goal = client.start(asked, feedback_callback=news.append)
    done = client.result(goal.get_result_async())
    result, (first, second) = done.result, clips(done.result)
    assert (done.status, result.status.request_id) == (GoalStatus.STATUS_SUCCEEDED, bytes(goal.goal_id.uuid).hex())
    assert result.mesh.hash == result.objects[1].mesh_hash == asked.mesh.hash
    assert [len(path.poses) for path in result.paths] == [first.frames, second.frames]
    assert news and all(0 <= item.feedback.progress <= 1 for item in news)
    assert not unsound(result) and not np.array_equal(first.joint_positions, second.joint_positions)
    np.testing.assert_allclose(first.anchor_path[[0, -1]], [(1, 1, 0), (3, 1, 0)], atol=0.02)
    np.testing.assert_allclose(first.joint_positions[0, 0, :2], (0, 1), atol=0.02)
    assert np.linalg.norm(first.anchor_path[:, :2] - (2, 1.3), axis=1).min() < 0.1
    assert Rotation.from_quat(first.object_rotation[-1]).as_euler("xyz")[2] == pytest.approx(0.5, abs=0.09)
    assert body_height(first.rest_offsets) == pytest.approx(1.6, abs=1e-3)


def test_a_request_continues_from_an_earlier_one(client):
    earlier = client.call(request(mesh=None, commands=["push the chair", "lift it"], seed=0))
    later = request(mesh=None, after=earlier.status.request_id, seed=0)
    later.mesh = earlier.mesh  # An answer's mesh can be sent back.
    (first,), (second,) = clips(earlier), clips(client.call(later))
    assert first.actions == ("push", "lift")
    np.testing.assert_allclose(second.joint_positions[0], first.joint_positions[-1], atol=0.05)
    check(client.call(request(after=earlier.status.request_id, after_variation=1)).status, Status.BAD_SCENE, "0 to 0")


def test_a_full_queue_says_so_and_cancels_empty_it(client):
    running = client.start(request(count=32))
    name = bytes(running.goal_id.uuid).hex()
    client.wait(lambda: any(s.request_id == name and s.event == Status.RUNNING for s in client.statuses))
    waiting = [client.start(request()) for _ in range(4)]
    refused = client.result(client.start(request()).get_result_async())
    assert refused.status == GoalStatus.STATUS_ABORTED
    check(refused.result.status, Status.QUEUE_FULL, "4 requests")
    for goal in [*waiting, running]:  # Those that wait end while the first still runs.
        client.result(goal.cancel_goal_async())
        done = client.result(goal.get_result_async())
        assert (done.status, done.result.status.code) == (GoalStatus.STATUS_CANCELED, Status.CANCELED)


def test_poses_go_through_tf_at_their_own_time(client):
    """The cart drives from x=0 to x=2 and turns by 1 rad; map and dock both hang from earth."""
    static, moving = client.publisher(TFMessage, "tf_static", latched(9)), client.publisher(TFMessage, "tf")
    static.publish(link("earth", "map", (10, 0, 0), 0))
    static.publish(link("earth", "dock", (10, 5, 0.5), 0))
    moving.publish(link("dock", "cart", (0, 0, 0), 0, second=100))
    moving.publish(link("dock", "cart", (2, 0, 0), 1, second=102))
    static.wait_for_all_acked()
    moving.wait_for_all_acked()
    client.state(), client.state()  # The node takes one message from each topic in each turn.

    def placed(second, z=-0.5):
        return client.call(request(seed=0, object_at=stamped(1, 0, z, frame="cart", at=second * 10**9)))

    for second, x, yaw in (101, 1, 0.5), (0, 2, 1):
        (clip,) = clips(placed(second))
        np.testing.assert_allclose(clip.anchor_path[0], (x + np.cos(yaw), 5 + np.sin(yaw), 0), atol=1e-3)
        assert abs(clip.object_rotation[0] @ yawed(yaw)) == pytest.approx(1, abs=1e-5)
    check(placed(99).status, Status.NO_TRANSFORM, "'cart' to 'map' at 99")
    check(placed(103).status, Status.NO_TRANSFORM, "at 103")
    check(placed(101, z=0).status, Status.BAD_SCENE, "object_at")


@pytest.mark.parametrize(
    "example", [path for path in EXAMPLES if path.stem.endswith("client")], ids=lambda path: path.stem
)
def test_example(client, example):
    command = [sys.executable, example, "--ros-args", "-r", f"__ns:={client.node.get_namespace()}"]
    assert " frames" in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=90).stdout


def test_the_guide(client, tmp_path):
    """Its `ros2 run` and its program run as they stand; the messages of its `ros2 topic pub` are sent from here."""
    guide, ros = (ROOT / "docs/ros.md").read_text(), ["--ros-args", "-r", f"__ns:={client.node.get_namespace()}"]

    def output(*command):
        return subprocess.check_output([*command, *ros], cwd=tmp_path, text=True, timeout=90)

    box((400, 500, 600)).export(tmp_path / "crate.stl")
    executable, *args = re.search(r"ros2 run rog_ros (.*)", guide)[1].split()
    assert "The mesh is ready." in output(sys.executable, "-m", f"rog_ros.{executable}", *args)
    goal, command = map(yaml.safe_load, re.findall(r'ros2 topic pub .* "(.*)"', guide))
    pose = stamped(goal["pose"]["position"]["x"], 0, frame=goal["header"]["frame_id"])
    goals = client.publisher(PoseStamped, "rog/goal_pose")
    check(client.next_status(Status.GOAL, lambda: goals.publish(pose)))
    check(client.say(command["data"]))
    said = output(sys.executable, "-c", re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    assert "ends at x=2.0 m" in said and "Limb 0 holds" in said and "Limb 1 holds" in said


def test_a_person_walks_a_planners_path_and_is_interrupted(client):
    path = NavPath(header=stamped(0, 0).header, poses=[stamped(x / 20, 0) for x in range(120)])
    walking = client.call(MotionRequest(commands=["walk"], path=path, pace=1.2, with_paths=True))
    (first,) = clips(walking)
    assert not first.has_object and not walking.paths[0].poses and not unsound(walking)
    assert first.joint_positions[-1, 0, :2] == pytest.approx([5.95, 0], abs=0.05)
    fields = {"after": walking.status.request_id, "after_time": 2.0, "person_goal": stamped(3, 3)}
    (second,) = clips(client.call(MotionRequest(commands=["walk"], **fields)))
    assert second.joint_positions[0] == pytest.approx(first.joint_positions[60], abs=1e-3)
    assert second.joint_positions[-1, 0, :2] == pytest.approx([3, 3], abs=0.05)
    path.poses[5].header.frame_id = "elsewhere"
    assert client.call(MotionRequest(commands=["walk"], path=path)).status.code == Status.BAD_SCENE
