"""Heights, hands, mass and the object's path in a request, and the fingers and the handover that come of them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Point, TransformStamped
from nav_msgs.msg import Path as NavPath
from rog_ros.msg import Event, Obstacle, ResultDetails, Status
from scipy.spatial.transform import Rotation
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from benchmarks.ros_client import request, stamped
from benchmarks.ros_faults import check
from rog_models.geometry.furniture import block
from rog_ros.mapping import basics
from rog_ros.mapping.trajectories import interaction_from
from rog_ros.processes import running
from rog_ros.wire import latched, make

BOX, TIN = block((0.3, 0.4, 0.3)), block((0.07, 0.07, 0.12))


def made(client, *args, **fields):
    details = client.collect(ResultDetails, "rog/result_details", latched())
    check((answer := client.call(request(*args, seed=0, **fields))).status)
    client.wait(lambda: details and details[-1].request_id == answer.status.request_id)
    return interaction_from(*answer.humans, *answer.objects, answer.mesh, details[-1]), answer.status, details[-1]


@pytest.fixture
def tables(client):
    obstacles = client.publisher(Obstacle, "rog/obstacles")
    for name, x, height in ("table", 0, 0.75), ("counter", 3, 0.9):
        at, size = stamped(x, 0), basics.vector(make, (0.6, 0.8, height))
        table = Obstacle(header=at.header, name=name, pose=at.pose, size=size)
        check(client.next_status(Status.WORLD, lambda table=table: obstacles.publish(table)))
    yield client
    assert client.result(client.ask(Trigger, "rog/reset")).success


def test_a_pose_a_little_off_its_support_and_a_part_by_name(tables):
    scene = {"object_at": stamped(0.15, 0, 0.78), "goal_on": "counter", "hands": "left", "mass": 0.4}
    clip, status, details = made(tables, "carry it", TIN, **scene)
    assert clip.anchor_path[0] == pytest.approx([0.15, 0, 0.75], abs=0.01)
    assert clip.anchor_path[-1, 2] == pytest.approx(0.9, abs=0.01) and abs(clip.anchor_path[-1, 0] - 3) < 0.3
    assert [(event.kind, event.limb) for event in details.events] == [(Event.GRASP, 0), (Event.RELEASE, 0)]
    assert (
        clip.mass == 0.4 and "0.4 kg" in status.message and np.ptp(clip.finger_rotations[:, :15], axis=0).max() > 0.05
    )
    check(tables.call(request("carry it", TIN, object_on="shelf")).status, Status.BAD_SCENE, "shelf")
    check(tables.call(request("carry it", TIN, hands="three")).status, Status.BAD_SCENE, "hands")
    check(tables.call(request("carry it", TIN, object_on="table", goal=stamped(1.5, 0, 1))).status, Status.BAD_SCENE)


def test_the_hands_hold_the_grips(client):
    clip, *_ = made(client, "lift it", BOX, grips=[Point(y=y, z=0.22) for y in (0.2, -0.2)])
    grasps = sorted(event.position for event in clip.events if event.kind == "grasp")
    assert len(grasps) == 2 and np.abs(grasps) == pytest.approx(np.array([[0, 0.2, 0.22]] * 2), abs=0.06)


def test_an_object_path_in_another_frame_and_at_another_rate(client):
    turn = Rotation.from_euler("z", 1.0)
    link = TransformStamped(header=basics.header(make, "map"), child_frame_id="cell")
    link.transform = basics.transform(make, (5, 1, 0), turn.as_quat())
    static = client.publisher(TFMessage, "tf_static", latched())
    static.publish(TFMessage(transforms=[link]))
    static.wait_for_all_acked()
    client.state(), client.state()
    given, *_ = made(client, "carry it", BOX, goal=stamped(2, 0))
    frames = np.r_[0 : given.frames - 1 : 2, given.frames - 1]
    poses = [
        stamped(*given.anchor_path[i], given.object_rotation[i], "cell", 10**9 + int(i) * 10**9 // 30) for i in frames
    ]
    clip, *_ = made(client, "carry it", BOX, object_path=NavPath(poses=poses))
    wanted = turn.apply(given.anchor_path) + np.array([5, 1, 0])
    assert np.linalg.norm(clip.anchor_path[:, None] - wanted, axis=-1).min(axis=0).max() < 0.02


def test_the_handover_example(client):
    namespace, example = client.node.get_namespace(), Path(__file__).parents[2] / "examples/handover.py"
    with running("player", namespace, speed=8.0):
        command = [sys.executable, example, "--ros-args", "-r", f"__ns:={namespace}"]
        said = subprocess.check_output(command, input="\n", text=True, timeout=90)
    assert "will be at (2.0, 0.0, 0.95)" in said.replace("-0.0", "0.0") and "has let go" in said


def test_a_handover_in_one_request_has_its_event_between_the_grasps_and_the_releases(client):
    *_, details = made(client, "hand it over", BOX, goal=stamped(2, 0, 1), ignore_goal_yaw=True, hands="both")
    assert [event.kind for event in details.events] == [Event.GRASP] * 2 + [Event.HANDOVER] + [Event.RELEASE] * 2
    at = details.events[2].anchor.position
    assert [at.x, at.y, at.z] == pytest.approx([2, 0, 1], abs=0.02)
