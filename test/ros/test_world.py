from array import array

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import MapMetaData, OccupancyGrid
from rog_ros.msg import HumanTrajectory, ObjectTrajectory, Obstacle, Status
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from benchmarks.ros_client import request, served, stamped
from rog_models.world.flats import demo_flat
from rog_ros.mapping import basics
from rog_ros.wire import latched, make


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    demo_flat().save(file := tmp_path_factory.mktemp("world") / "flat.glb")
    with served(device="cpu", world=file, seed=0, use_goal_yaw=False, repeat_window=0, use_sim_time=True) as client:
        client.obstacles = client.publisher(Obstacle, "rog/obstacles")
        yield client


@pytest.fixture
def client(node):
    assert node.result(node.ask(Trigger, "rog/reset")).success
    return node


def change(client, name, action, x=0, y=0, frame="map", size=(0, 0, 0)):
    pose = stamped(x, y, frame=frame)
    obstacle = Obstacle(header=pose.header, name=name, action=action, pose=pose.pose, size=basics.vector(make, size))
    return client.next_status(Status.WORLD, lambda: client.obstacles.publish(obstacle))


def walk(client):
    return client.call(request("walk", None, person_at=stamped(3, 2.5), person_goal=stamped(5.5, 3)))


def test_commands_go_on_from_where_the_last_left_things_until_a_reset(client):
    humans, objects = (
        client.collect(HumanTrajectory, "rog/human_trajectory"),
        client.collect(ObjectTrajectory, "rog/object_trajectory"),
    )
    goals, drawn = client.publisher(PoseStamped, "rog/goal_pose"), client.collect(MarkerArray, "rog/world", latched())

    def carry(part, x, y):
        count = len(humans)
        assert client.set(part=part).successful
        client.next_status(Status.GOAL, lambda: goals.publish(stamped(x, y)))
        assert client.say("carry it").code == Status.OK
        client.wait(lambda: len(humans) > count and len(objects) > count)
        return np.reshape(humans[-1].joint_positions, (-1, 24, 3)), np.reshape(objects[-1].positions, (-1, 3))

    (first, _), (second, _), (third, box) = carry("box", 5, 0.7), carry("chair_1", 6.5, 3.35), carry("box", 3.2, 2.6)
    assert second[0] == pytest.approx(first[-1], abs=1e-3) and third[0] == pytest.approx(second[-1], abs=1e-3)
    assert box[0] == pytest.approx([5, 0.7, 0], abs=0.02)

    def centres():
        return {each.ns: np.mean([point.x for point in each.points]) for each in drawn[-1].markers[1:]} if drawn else {}

    client.wait(lambda: 0 < centres().get("chair_1", 0) < 6)  # Nobody has come to it yet.
    client.publisher(Clock, "clock").publish(Clock(clock=humans[-1].header.stamp))
    client.wait(lambda: centres().get("chair_1", 0) > 6 and "box" not in centres())
    assert client.result(client.ask(Trigger, "rog/reset")).success
    assert carry("box", 3.2, 2.6)[1][0] == pytest.approx([3.4, 3.8, 0], abs=0.02)


def test_obstacles_are_added_moved_and_removed_in_any_frame(client):
    link = TransformStamped(header=basics.header(make, "map"), child_frame_id="door")
    link.transform = basics.transform(make, (4.2, 2.7, 0), (0, 0, 0, 1))
    assert change(client, "cart", Obstacle.ADD, frame="door", size=(0.5, 0.7, 1)).code == Status.NO_TRANSFORM
    assert walk(client).status.code == Status.NO_TRANSFORM
    client.publisher(TFMessage, "tf_static", latched()).publish(TFMessage(transforms=[link]))
    refused = client.wait(lambda: (status := walk(client).status).code == Status.NO_PATH and status)
    assert "'cart'" in refused.message
    assert change(client, "cart", Obstacle.MOVE, 5, 1).code == Status.OK and walk(client).status.code == Status.OK
    assert change(client, "cart", Obstacle.REMOVE).code == Status.OK
    assert change(client, "cart", Obstacle.REMOVE).code == Status.BAD_WORLD and walk(client).status.code == Status.OK
    assert client.call(request("lift it", None, part="nothing")).status.code == Status.BAD_WORLD


def test_a_latched_map_joins_the_world(client):
    publisher = client.publisher(OccupancyGrid, "map", latched())

    def send(cells):
        info = MapMetaData(resolution=0.1, width=100, height=60, origin=basics.pose(make, (-1, -1, 0)))
        grid = OccupancyGrid(header=basics.header(make, "map"), info=info, data=array("b", cells.tobytes()))
        return client.next_status(Status.WORLD, lambda: publisher.publish(grid)).code

    cells = np.zeros((60, 100), np.int8)
    cells[:, 56] = -1
    assert send(cells) == Status.OK and "'map'" in walk(client).status.message
    assert send(cells[:5]) == Status.BAD_WORLD == walk(client).status.code
    assert send(0 * cells) == Status.OK == walk(client).status.code
