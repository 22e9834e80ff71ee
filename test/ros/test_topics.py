"""The mesh, goal and command topics of a generator in another process."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rog_ros.msg import Status, TriangleMesh
from shape_msgs.msg import Mesh
from std_msgs.msg import String
from trajectory_msgs.msg import MultiDOFJointTrajectory
from trimesh.creation import box

from benchmarks.ros_client import CHAIR, request, stamped
from benchmarks.ros_faults import check
from rog_ros.listener import Listener, client_node, follow, spin_until
from rog_ros.mapping.trajectories import mesh_hash
from rog_ros.wire import latched, serialized_mesh

BOX = box((0.45, 0.5, 0.55))


def latest(client):
    results = follow(client.node.get_namespace())
    try:
        return next(results)
    finally:
        results.close()


def test_a_late_subscriber_gets_the_whole_result_of_the_python_call(client, rog):
    end = client.say("lift the chair")
    check(end)
    events = [status.event for status in client.statuses if status.request_id == end.request_id]
    assert (events[0], set(events[1:-1]), events[-1]) == (Status.QUEUED, {Status.RUNNING}, Status.ENDED)
    results, paths, joints = [], [], []
    with client_node("late", client.node.get_namespace()) as node:
        Listener(node, results.append)
        node.create_subscription(Path, "rog/object_path", paths.append, latched())
        node.create_subscription(MultiDOFJointTrajectory, "rog/object_joint_trajectory", joints.append, latched())
        assert spin_until(node, lambda: results and paths and joints, 60)
    clip, direct = results[0].clip, rog.generate(CHAIR, "lift the chair", seed=0)
    assert (results[0].request_id, results[0].frame) == (end.request_id, "map")
    assert len(paths[-1].poses) == len(joints[-1].points) == clip.frames
    np.testing.assert_allclose(clip.joint_positions, direct.joint_positions, atol=0.02)
    np.testing.assert_array_equal(clip.object_vertices, direct.object_vertices)


def test_a_command_straight_after_a_volatile_mesh_is_for_that_mesh(client):
    meshes = client.publisher(Mesh, "rog/object_mesh")
    meshes.publish(serialized_mesh(BOX.vertices, BOX.faces))
    meshes.wait_for_all_acked()  # Received, but not yet prepared.
    end = client.say("push the box")
    check(end)
    assert end.mesh_hash == mesh_hash(BOX.vertices, BOX.faces)
    np.testing.assert_allclose(latest(client).object_size, BOX.extents, atol=1e-6)


def test_commands_that_wait_together_each_get_the_mesh_sent_before_them(client):
    boxes = [box((0.4, 0.4, height)) for height in (0.5, 0.6, 0.7, 0.8)]
    meshes = client.publisher(Mesh, "rog/object_mesh")
    meshes.publish(serialized_mesh(BOX.vertices, BOX.faces))
    meshes.wait_for_all_acked()
    check(client.say(""), Status.BAD_COMMAND)
    seen = len(client.statuses)
    client.process.send_signal(signal.SIGSTOP)
    try:
        for index, mesh in enumerate(boxes):
            meshes.publish(serialized_mesh(mesh.vertices, mesh.faces))
            if index in (1, 2):
                client.commands.publish(String(data="lift it"))
    finally:
        client.process.send_signal(signal.SIGCONT)

    def of(event):
        return [(status.code, status.mesh_hash) for status in client.statuses[seen:] if status.event == event]

    names = [mesh_hash(mesh.vertices, mesh.faces) for mesh in boxes]
    client.wait(lambda: len(of(Status.ENDED)) == 2 and set(names) <= {name for _, name in of(Status.MESH)})
    assert of(Status.ENDED) == [(Status.OK, name) for name in names[1:3]]


def test_a_volatile_subscriber_gets_the_mesh_when_it_joins_and_with_each_result(client):
    name = client.say("lift the chair").mesh_hash
    meshes = client.collect(TriangleMesh, "rog/result_mesh")
    client.wait(lambda: meshes)
    check(client.say("push the chair"))
    client.wait(lambda: len(meshes) >= 2)
    assert {mesh.hash for mesh in meshes} == {name}


@pytest.mark.parametrize(("kind", "topic"), [(String, "rog/command"), (PoseStamped, "rog/goal_pose")])
def test_bytes_that_are_no_message_do_not_end_the_node(client, kind, topic):
    publisher = client.publisher(kind, topic)
    publisher.publish(b"\0\1\0\0" + b"\xff" * 12)
    publisher.wait_for_all_acked()
    check(client.call(request(seed=0)).status)


def test_a_latched_mesh_gets_one_receipt(client):
    receipt = client.send_mesh(BOX.vertices, BOX.faces)
    check(client.say(""), Status.BAD_COMMAND, "empty")
    assert sum(status.mesh_sent == receipt.mesh_sent for status in client.statuses) == 1


def test_after_a_refused_mesh_commands_are_refused(client):
    check(client.send_mesh(BOX.vertices, BOX.faces + 1), Status.BAD_MESH, "names vertex 8")
    check(client.say("lift it"), Status.BAD_MESH, "names vertex 8")


def test_the_demo_object_does_not_replace_a_users_mesh(client):
    check(client.send_mesh(BOX.vertices, BOX.faces, "rog/demo_mesh"), Status.CANCELED)
    named = request(mesh=None)
    named.mesh.hash = mesh_hash(BOX.vertices, BOX.faces)
    check(client.call(named).status, Status.NO_MESH, f"the mesh is {mesh_hash(CHAIR.vertices, CHAIR.faces)}")


def test_a_repeating_command_is_generated_once(client):
    assert client.set(repeat_window=60.0).successful
    seen = len(client.statuses)

    def codes():
        return [status.code for status in client.statuses[seen:] if status.event == Status.ENDED]

    for _ in range(30):
        client.commands.publish(String(data="pull the chair"))
    client.wait(lambda: len(codes()) == 30)
    assert sorted(codes()) == [Status.OK] + [Status.REPEATED] * 29
    check(client.say("pull the chair"), Status.REPEATED)
    check(client.say("push the chair"))


def test_a_goal_counts_for_the_next_command_on_the_topic_only(client):
    goals = client.publisher(PoseStamped, "rog/goal_pose")
    check(client.next_status(Status.GOAL, lambda: goals.publish(stamped(1.5, 0.5))))
    by_service = client.call(request("carry the chair", seed=0)).objects[0]
    check(client.say("carry the chair"))
    np.testing.assert_allclose(latest(client).anchor_path[-1], (1.5, 0.5, 0), atol=0.02)
    check(client.say("carry the chair"))
    np.testing.assert_allclose(latest(client).object_position.ravel(), by_service.positions, atol=1e-4)


@pytest.mark.parametrize(
    ("goal", "code", "word"),
    [
        (stamped(1, 0, xyzw=(1, 0, 0, 0)), Status.BAD_SCENE, "tilted"),
        (stamped(1, 0, frame="nowhere"), Status.NO_TRANSFORM, "nowhere"),
        (stamped(5000, 0), Status.BAD_SCENE, ""),  # Refused by the model, and not on arrival.
    ],
)
def test_a_refused_goal_refuses_its_command_and_the_repeats_but_not_the_next_command(client, goal, code, word):
    assert client.set(repeat_window=60).successful
    goals = client.publisher(PoseStamped, "rog/goal_pose")
    client.next_status(Status.GOAL, lambda: goals.publish(goal))
    for _ in range(3):
        check(client.say("carry the chair"), code, word)
    check(client.say("lift the chair"))


def test_a_command_that_is_tried_again_keeps_its_goal(client):
    assert client.set(repeat_window=60).successful
    goals = client.publisher(PoseStamped, "rog/goal_pose")
    check(client.send_mesh(BOX.vertices, BOX.faces + 1), Status.BAD_MESH)
    check(client.next_status(Status.GOAL, lambda: goals.publish(stamped(1.5, -0.5))))
    check(client.say("carry it"), Status.BAD_MESH)
    check(client.send_mesh(BOX.vertices, BOX.faces))
    check(client.say("carry it"))
    np.testing.assert_allclose(latest(client).anchor_path[-1], (1.5, -0.5, 0), atol=0.02)
    check(client.next_status(Status.GOAL, lambda: goals.publish(stamped(1.5, -0.5))))
    check(client.say("carry it"), Status.REPEATED)


def test_publish_mesh_says_why_a_mesh_is_refused(client, tmp_path):
    box((400, 500, 600)).export(tmp_path / "a box.stl")
    command = [f"{sys.prefix}/lib/rog_ros/publish_mesh", tmp_path / "a box.stl", "--units", "m", "--up", "z"]
    ros = ["--ros-args", "-r", f"__ns:={client.node.get_namespace()}"]
    done = subprocess.run(command + ros, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode, "too large" in done.stdout, "Traceback" in done.stdout) == (1, True, False)
