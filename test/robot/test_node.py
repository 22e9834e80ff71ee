"""The robot node in another process, fed with results as a generator publishes them."""

import os
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

from nav_msgs.msg import Path
from rog_ros.msg import Status
from trajectory_msgs.msg import JointTrajectory

from benchmarks.ros_client import Client
from rog_ros.listener import client_node
from rog_ros.mapping import basics
from rog_ros.mapping.details import result_details
from rog_ros.mapping.trajectories import human_trajectory, object_trajectory, triangle_mesh
from rog_ros.processes import private_namespace, running
from rog_ros.timeline import SECOND
from rog_ros.wire import latched, make
from rog_tools.robot.retarget import retarget


def test_results_become_trajectories_that_join_up_and_refusals_a_status(robot_files, robot, clip):
    (model, mapping), namespace = robot_files(), private_namespace()
    with running("robot", namespace, model=model, mapping=mapping) as process, client_node("test", namespace) as node:
        client, outputs = Client(node, process), {}
        statuses = client.collect(Status, "rog/robot/status", latched(8))
        joints = client.collect(JointTrajectory, "rog/robot/joint_trajectory", latched(8))
        paths = client.collect(Path, "rog/robot/base_path", latched(8))

        def answer(part, name, start=0, follows=""):
            header = basics.header(make, "map", start)
            mesh = triangle_mesh(make, part.object_vertices, part.object_faces)
            for topic, message in {
                "result_details": result_details(make, part, header, name, follows),
                "result_mesh": mesh,
                "object_trajectory": object_trajectory(make, part, header, name, mesh.hash),
                "human_trajectory": human_trajectory(make, part, header, name),
            }.items():
                if topic not in outputs:
                    outputs[topic] = client.publisher(type(message), f"rog/{topic}", latched(8))
                    client.wait(outputs[topic].get_subscription_count)
                outputs[topic].publish(message)
            return client.wait(lambda: next((each for each in statuses if each.request_id == name), None))

        first, asked = clip.until(2), node.get_clock().now().nanoseconds
        status = answer(first, "first", asked)  # It cannot be ready by then, so all that follows from it is late too.
        assert status.code == Status.OK and "Dynamics" in status.message
        answer(clip.at_frames(np.arange(60, 70)), "queued", asked + 2 * SECOND, "first")
        answer(clip.at_frames(np.arange(45, 75)), "interruption", asked + 3 * SECOND // 2, "first")
        answer(clip.until(0.2), "later", asked + 500 * SECOND)
        client.wait(lambda: len(joints) == len(paths) == 4)
        starts = [basics.nanoseconds(each.header.stamp) for each in joints]
        assert asked < starts[0] <= starts[1] - 2 * SECOND
        assert starts[2:] == [starts[0] + 3 * SECOND // 2, asked + 500 * SECOND]
        expected = retarget(first, robot)
        assert tuple(joints[0].joint_names) == robot.joint_names
        assert joints[0].header == paths[0].header == status.header
        np.testing.assert_allclose([point.positions for point in joints[0].points], expected.joint_positions, atol=1e-4)
        np.testing.assert_allclose([each.pose.position.z for each in paths[0].poses], expected.qpos[:, 2], atol=1e-4)
        assert basics.nanoseconds(joints[0].points[30].time_from_start) == 10**9 and status.header.frame_id == "map"
        assert [each.points[0].positions for each in joints[1:3]] == [joints[0].points[n].positions for n in (60, 45)]

        held = clip.at_frames(np.flatnonzero(clip.contacts[:, 0])[-5:])
        refusal = answer(replace(held, object_position=held.object_position + np.array((0, 0, 3))), "high")
        assert refusal.code == Status.BAD_SCENE and "cannot" in refusal.message and len(joints) == 4
        assert "jump" in answer(clip.until(0.2), "orphan", follows="high").message and "jump" not in status.message


def test_it_does_not_start_without_a_model(capfd):
    with running("robot", private_namespace()) as process:
        assert process.wait(90) == 1
    assert "`model`" in capfd.readouterr().err
