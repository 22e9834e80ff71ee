"""Two people, one generator and a player, on simulated time: what a planner sees of them, and when."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseArray
from rog_ros.msg import Event, MotionRequest, Obstacle, ResultDetails, ScenePose, Status, Timeline
from rosgraph_msgs.msg import Clock
from scipy.spatial import KDTree
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from benchmarks.ros_client import CHAIR, served, stamped, unsound
from benchmarks.ros_faults import check
from rog_models.body.mannequin import mannequin
from rog_models.world.traffic import Planned, conflicts
from rog_ros.listener import spin_until
from rog_ros.mapping import basics
from rog_ros.mapping.trajectories import interaction_from, triangle_mesh
from rog_ros.people import people_of
from rog_ros.processes import running
from rog_ros.serving.transforms import as_matrix
from rog_ros.timeline import SECOND
from rog_ros.wire import latched, make

CONFIG = Path(__file__).parents[2] / "config"
PLAYER = "anna/rog_player"


def read_points(cloud):
    """As a structured array, by what the message says of its own layout."""
    assert all(field.datatype == field.FLOAT32 for field in cloud.fields) and not cloud.is_bigendian
    assert cloud.height * cloud.row_step == cloud.width * cloud.point_step == len(cloud.data)
    layout = {field.name: ("<f4", field.offset) for field in cloud.fields}
    return np.frombuffer(cloud.data, np.dtype(layout))


class Stage:
    """The clock, the requests, and what anna's player publishes."""

    def __init__(self, client):
        self.client, self.now = client, SECOND
        self.clocks = [client.publisher(Clock, topic) for topic in ("clock", "anna/clock")]
        self.poses, self.events = client.collect(ScenePose, "anna/rog/pose"), client.collect(Event, "anna/rog/events")
        self.timelines = client.collect(Timeline, "anna/rog/timeline", latched())
        self.details = client.collect(ResultDetails, "anna/rog/result_details", latched())

    def go(self, seconds):
        """The pose once both nodes' clocks have moved on."""
        self.now += round(seconds * SECOND)
        for clock in self.clocks:
            clock.publish(Clock(clock=basics.time(make, self.now)))
        self.client.wait(lambda: basics.nanoseconds(self.client.call(MotionRequest()).status.header.stamp) == self.now)
        return self.at_now(self.poses) if self.poses else None

    def at_now(self, messages):
        self.client.wait(lambda: messages and basics.nanoseconds(messages[-1].header.stamp) == self.now)
        return messages[-1]

    def ask(self, command="walk", at=None, **fields):
        fields |= {"start_time": basics.time(make, self.now + round(at * SECOND))} if at else {}
        return self.client.call(MotionRequest(commands=[command], seed=0, **fields))

    def play(self, *args, **fields):
        check((answer := self.ask(*args, **fields)).status)
        clip, start = interaction_from(*answer.humans, *answer.objects, answer.mesh), answer.humans[0].header.stamp
        made = SimpleNamespace(id=answer.status.request_id, clip=clip, start=basics.nanoseconds(start))
        if fields.get("person") != "ben":
            self.until_known(made.id)
        return made

    def until_known(self, request_id):
        """The player tells of a result at its next tick, so the clock creeps on until then."""
        while not (self.timelines and self.timelines[-1].entries[-1].request_id == request_id):
            self.go(0.04)
            spin_until(self.client.node, lambda: False, 0.02)

    def go_to(self, made, time):
        return self.go((made.start - self.now) / SECOND + time)


@pytest.fixture(scope="module")
def shared_stage():
    with (
        served(device="cpu", people="anna=0,0 ben=3,-3,1.57", use_sim_time=True) as client,
        running("player", f"{client.node.get_namespace()}/anna", use_sim_time=True, body_id="anna", cloud_rate=30),
    ):
        stage = Stage(client)
        client.wait(lambda: stage.details)
        stage.until_known(stage.details[-1].request_id)
        yield stage


@pytest.fixture
def stage(shared_stage):
    client, seen = shared_stage.client, len(shared_stage.details)
    assert client.result(client.ask(Trigger, "rog/reset")).success
    client.wait(lambda: len(shared_stage.details) > seen)
    shared_stage.until_known(shared_stage.details[-1].request_id)
    shared_stage.go(2)
    return shared_stage


def shows(pose, made, frame):
    np.testing.assert_allclose(pose.joint_positions, made.clip.joint_positions[frame].ravel(), atol=1e-4)
    return pose.request_id == made.id


def test_a_second_leg_plays_on_and_then_the_person_stands(stage):
    standing = stage.go(0.1)
    first = stage.play(person_goal=stamped(4, 0))
    second = stage.play(person_goal=stamped(4, 3))
    np.testing.assert_allclose(first.clip.joint_positions[0].ravel(), standing.joint_positions, atol=1e-3)
    assert second.start == pytest.approx(first.start + first.clip.duration * SECOND, abs=2)
    entries = stage.timelines[-1].entries
    assert [(e.request_id, basics.nanoseconds(e.start)) for e in entries] == [(m.id, m.start) for m in (first, second)]
    assert shows(stage.go_to(first, 3), first, 90) and shows(stage.go_to(second, 1), second, 30)
    assert shows(stage.go(100), second, -1)


@pytest.mark.parametrize("how", ["after_time", "start_time", "interrupt"])
def test_an_interruption_takes_over_at_its_moment(stage, how):
    first = stage.play(person_goal=stamped(8, 0))
    stage.play(person_goal=stamped(8, 3))
    stage.go_to(first, 2)
    ways = {"after_time": {"after_time": 3.0}, "start_time": {"at": 1}, "interrupt": {"interrupt": True, "after": ""}}
    second = stage.play(person_goal=stamped(2, 3), **{"after": first.id} | ways[how])
    assert second.start == first.start + 3 * SECOND and stage.details[-1].follows == first.id
    assert [entry.until for entry in stage.timelines[-1].entries] == pytest.approx([3, second.clip.duration])
    np.testing.assert_allclose(second.clip.joint_positions[0], first.clip.joint_positions[90], atol=1e-3)
    assert shows(stage.go_to(first, 2.9), first, 87) and shows(stage.go(0.2), second, 3)


def test_a_start_time_is_kept_or_refused(stage):
    asked, made = stage.now + 20 * SECOND, stage.play(person_goal=stamped(2, 0), at=20)
    check(stage.ask(after=made.id, at=5).status, Status.BAD_SCENE, "before the start")
    assert made.start == asked and stage.go_to(made, -0.5).request_id != made.id and shows(stage.go(1.5), made, 30)
    check(stage.ask(at=-2).status, Status.TOO_LATE, "2.0 s after")
    check(stage.ask(at=4000).status, Status.BAD_SCENE, "same clock")
    stage.go(5)
    check(stage.ask(after=made.id, after_time=1.0).status, Status.OK, "jumps back")
    check(stage.ask(person="carl").status, Status.BAD_SCENE, "anna, ben")
    check(stage.ask(person="ben", after=made.id).status, Status.BAD_SCENE, "after")


def carry(stage, **fields):
    mesh = triangle_mesh(make, CHAIR.vertices, CHAIR.faces)
    return stage.play("carry it", mesh=mesh, object_at=stamped(1.5, 0), goal=stamped(5, 1), **fields)


def test_events_are_foretold_and_come_when_they_happen(stage):
    fingers, made = stage.client.collect(PoseArray, "anna/rog/human/fingers"), carry(stage)
    details, seen = stage.details[-1], len(stage.events)
    assert stage.timelines[-1].events == details.events and not unsound(details)
    assert [event.kind for event in details.events] == [Event.GRASP] * 2 + [Event.RELEASE] * 2
    grasp = details.events[0]
    stage.go_to(made, grasp.time - 0.05)
    assert len(stage.events) == seen
    pose = stage.go_to(made, grasp.time)
    assert stage.client.wait(lambda: stage.events[seen:])[0] == grasp and pose.header.stamp == grasp.header.stamp
    palm = np.reshape(pose.joint_positions, (24, 3))[22 + grasp.limb]
    knuckle = stage.at_now(fingers).poses[15 * grasp.limb + 3]
    for at in grasp.limb_pose.position, knuckle.position:
        assert [at.x, at.y, at.z] == pytest.approx(palm, abs=1e-3)

    assert stage.client.set(PLAYER, speed=0.5).successful
    stage.go(0.2)
    release = stage.at_now(stage.timelines).events[-1]
    expected = stage.now + 2 * (release.time - grasp.time - 0.1) * SECOND
    assert basics.nanoseconds(release.header.stamp) == pytest.approx(expected, abs=10)
    stage.go(100)
    assert stage.client.set(PLAYER, speed=1.0).successful
    stage.client.wait(lambda: len(stage.events) == seen + 4)
    assert stage.events[-1].header.stamp == release.header.stamp


def test_the_clouds_cover_the_person_and_leave_no_trail_in_a_costmap(stage):
    """The costmap follows Nav2's obstacle layer, less its rays: clearing points free cells, and then others mark."""
    layer = yaml.safe_load((CONFIG / "nav2.yaml").read_text())["local_costmap"]["local_costmap"]["ros__parameters"]
    sources = [layer["people_layer"][name] for name in layer["people_layer"]["observation_sources"].split()]
    sensor = yaml.safe_load((CONFIG / "moveit_sensors_3d.yaml").read_text())
    topics = [*(source["topic"] for source in sources), sensor[sensor["sensors"][0]]["point_cloud_topic"]]
    predicted, clearing, now = (stage.client.collect(PointCloud2, f"anna{topic}") for topic in topics)
    assert [(source["marking"], source["clearing"]) for source in sources] == [(True, False), (False, True)]
    trees, made, costmap = stage.client.collect(TFMessage, "anna/tf"), carry(stage), set()
    while not (predicted and clearing and now and trees):
        stage.go(0.04)

    def points(clouds, source=None):
        cloud = stage.at_now(clouds)
        stage.client.wait(lambda: trees[-1].transforms[0].header.stamp == cloud.header.stamp)
        link, rows = trees[-1].transforms[0], read_points(cloud)
        assert cloud.header.frame_id in ("map", link.child_frame_id)
        T = as_matrix("", link.transform.translation, link.transform.rotation)
        xyz = np.c_[rows["x"], rows["y"], rows["z"]]
        xyz = xyz if cloud.header.frame_id == "map" else xyz @ T[:3, :3].T + T[:3, 3]
        return (
            xyz[(source["min_obstacle_height"] <= xyz[:, 2]) & (xyz[:, 2] <= source["max_obstacle_height"])]
            if source
            else xyz
        )

    def cells(clouds, source):
        return set(map(tuple, np.floor((points(clouds, source)[:, :2] + 0.013) / 0.05).tolist()))

    clip, turns, parts = made.clip, made.clip.world_rotations(), mannequin(made.clip.rest_offsets).parts()

    def skin(frame):
        frame = min(frame, clip.frames - 1)
        body = [part.vertices @ turns[frame, part.bone].T + clip.joint_positions[frame, part.bone] for part in parts]
        return np.concatenate([*body, clip.object_to_world(CHAIR.sample(2000))[frame]])

    for second in range(2, round(clip.duration) + 3):
        stage.go_to(made, second)
        assert KDTree(points(now)).query(skin(30 * second))[0].max() < 0.1
        assert KDTree(skin(30 * second)).query(points(now))[0].max() < 0.15
        soon = points(predicted)[read_points(predicted[-1])["time"] <= 2.001]
        assert KDTree(soon).query(skin(30 * second + 60))[0].max() < 0.1
        costmap = costmap - cells(clearing, sources[1]) | cells(predicted, sources[0])
        assert costmap == cells(predicted, sources[0])
    assert min(costmap)[0] * 0.05 > 3


def test_a_person_keeps_clear_of_another(stage):
    anna = stage.play(person_goal=stamped(6, 0), at=1)
    for keep_clear in False, True:
        ben = stage.play(person="ben", person_at=stamped(3, -3), person_goal=stamped(3, 3), keep_clear=keep_clear)
        found = conflicts(ben.clip, [Planned("anna", anna.clip, (anna.start - ben.start) / SECOND)])
        assert not found if keep_clear else ben.start == stage.now
    assert ben.clip.duration > anna.clip.duration + 0.5
    check(stage.ask(person="ben", person_goal=stamped(6, 0), keep_clear=True).status, Status.NO_PATH, "'anna'")


def test_one_takes_a_part_from_where_the_other_left_it(stage):
    at, size = stamped(1.5, 0), basics.vector(make, (0.4, 0.4, 0.4))
    obstacles, box = (
        stage.client.publisher(Obstacle, "rog/obstacles"),
        Obstacle(header=at.header, name="box", pose=at.pose, size=size),
    )
    check(stage.client.next_status(Status.WORLD, lambda: obstacles.publish(box)))
    stage.play("carry it", part="box", goal=stamped(3, 0), person_goal=stamped(1, 2), ignore_goal_yaw=True)
    check(stage.ask("carry it", person="ben", part="box").status, Status.BAD_SCENE, "anna needs it")
    stage.go(60)
    ben = stage.play("carry it", person="ben", part="box", goal=stamped(5, 1), keep_clear=True, ignore_goal_yaw=True)
    stage.go(60)
    anna = stage.play("lift it", part="box")
    assert ben.clip.anchor_path[0] == pytest.approx([3, 0, 0], abs=0.02)
    assert anna.clip.anchor_path[0] == pytest.approx([5, 1, 0], abs=0.02)


@pytest.mark.parametrize("text", ["anna", "anna=1", "a=0,0 a=1,1", "1a=0,0", "a/b=0,0", "a=nan,0", "a=0,0b=1,1"])
def test_a_bad_list_of_people_is_refused(text):
    with pytest.raises(ValueError, match="people is"):
        people_of(text)
