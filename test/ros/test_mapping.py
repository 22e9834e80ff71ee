"""Messages made from an Interaction, checked through their serialized form."""

from dataclasses import fields, replace

import numpy as np
import pytest
import trimesh
from geometry_msgs.msg import Point
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from shape_msgs.msg import Mesh, MeshTriangle

from benchmarks.ros_client import unsound
from rog_models import MeshError
from rog_models.body.mannequin import mannequin
from rog_models.geometry.coarse import simplified
from rog_ros.mapping import basics
from rog_ros.mapping.details import result_details
from rog_ros.mapping.markers import overlay_markers, scene_markers
from rog_ros.mapping.planning import object_joint_trajectory, object_path
from rog_ros.mapping.scene_state import FrameNames, SceneState, tf_tree
from rog_ros.mapping.trajectories import (
    LIMB_JOINTS,
    human_trajectory,
    interaction_from,
    object_trajectory,
    triangle_mesh,
)
from rog_ros.serving.transforms import as_matrix
from rog_ros.wire import deserialized_mesh, make, serialized_mesh
from rog_tools.formats.mcap import write_mcap

HEADER = basics.header(make, "map", 5_900_000_000)
quick = settings(max_examples=25, derandomize=True, deadline=None)


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def xyz(point):
    return [point.x, point.y, point.z]


def in_world(tree):
    """Each frame's matrix. A frame whose parent has not come before it is a KeyError."""
    found = {"map": np.eye(4)}
    for link in sent(tree).transforms:
        assert link.child_frame_id not in found
        T_parent_child = as_matrix("link", link.transform.translation, link.transform.rotation)
        found[link.child_frame_id] = found[link.header.frame_id] @ T_parent_child
    return found


@quick
@given(seed=st.integers(0, 2**63 - 1), share=st.sampled_from([0, 0.1, 0.9, 1]))
def test_an_interaction_survives_the_trip_whatever_its_contacts(clip, seed, share):
    original = replace(
        clip, seed=seed, mass=share, contacts=np.random.default_rng(seed).random(clip.contacts.shape) < share
    )
    rebuilt = interaction_from(
        sent(human_trajectory(make, original, HEADER, "a")),
        sent(object_trajectory(make, original, HEADER, "a", "b")),
        sent(triangle_mesh(make, clip.object_vertices, clip.object_faces)),
        sent(result_details(make, original, HEADER, "a")),
    )
    for name in {field.name for field in fields(original)} - {"units", "up", "object_glb", "action_starts"}:
        np.testing.assert_equal(getattr(rebuilt, name), getattr(original, name), name)


def test_a_grasp_moved_with_the_object_is_the_palm(clip):
    contacts = sent(human_trajectory(make, clip, HEADER, "a")).contacts
    assert contacts
    for contact in contacts:
        frame, joint = round((contact.start + contact.end) * clip.fps + 1) // 2, LIMB_JOINTS[contact.limb]
        T_object_palm = as_matrix("grasp", contact.grasp.position, contact.grasp.orientation)
        palm = clip.object_to_world(T_object_palm[None, :3, 3])[frame, 0]
        R_world_palm = Rotation.from_quat(clip.object_rotation[frame]).as_matrix() @ T_object_palm[:3, :3]
        np.testing.assert_allclose(palm, clip.joint_positions[frame, joint], atol=1e-5)
        np.testing.assert_allclose(R_world_palm, clip.world_rotations()[frame, joint], atol=1e-5)


def test_velocities_are_the_anchors_and_in_the_world(clip):
    spin, drift = np.array([0.2, -0.3, 0.5]), np.array([0.4, 0.1, 0.0])
    turns = Rotation.from_rotvec(np.outer(clip.times, spin)) * Rotation.from_euler("x", 1.0)
    anchor, path = np.array([3.0, 1.0, 0.0]), np.outer(clip.times, drift)
    moving = replace(
        clip, object_anchor=anchor, object_rotation=turns.as_quat(), object_position=path - turns.apply(anchor)
    )
    points = sent(object_joint_trajectory(make, moving, HEADER)).points
    poses = sent(object_path(make, moving, HEADER)).poses
    assert len(points) == len(poses) == clip.frames
    for point, pose, time in zip(points, poses, clip.times, strict=True):
        np.testing.assert_allclose(xyz(point.velocities[0].linear), drift, atol=1e-3)
        np.testing.assert_allclose(xyz(point.velocities[0].angular), spin, atol=1e-3)
        np.testing.assert_allclose(xyz(pose.pose.position), drift * time, atol=1e-5)
        assert basics.nanoseconds(point.time_from_start) == round(time * 1e9)
        assert basics.nanoseconds(pose.header.stamp) == 5_900_000_000 + round(time * 1e9)


@quick
@given(share=st.floats(0, 1))
def test_the_tf_tree_is_connected_and_lands_on_the_joints(clip, share):
    frames, state = FrameNames("map", "7"), SceneState.at(clip, share * clip.duration)
    found = in_world(tf_tree(make, state, frames, 1))
    joints = [found[frames.joint(joint)][:3, 3] for joint in range(24)]
    np.testing.assert_allclose(joints, state.joint_positions, atol=5e-3)
    np.testing.assert_allclose(found["body_7"][:3, 3], (found["l_hip_7"] + found["r_hip_7"])[:3, 3] / 2, atol=1e-6)
    anchor = [np.interp(state.time, clip.times, axis) for axis in clip.anchor_path.T]
    np.testing.assert_allclose(found["object_anchor_7"][:3, 3], anchor, atol=1e-3)
    limbs = [f"{side}_{link}" for side in "lr" for link in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")]
    assert {f"{link}_7" for link in ("body", "waist", "torso", "head", *limbs)} <= set(found)


def test_a_quaternion_that_changes_sign_does_not_swing(clip):
    flipped = replace(clip, object_rotation=clip.object_rotation * (-1.0) ** np.arange(clip.frames)[:, None])
    a, b = (SceneState.at(each, 10.5 / clip.fps).object_rotation for each in (clip, flipped))
    assert abs(a @ b) == pytest.approx(1)


def test_markers_placed_by_tf_are_the_posed_mannequin_and_object(clip):
    frame, frames = int(clip.contacts.any(axis=1).argmax()), FrameNames()
    state = SceneState.at(clip, frame / clip.fps)
    found, drawn = in_world(tf_tree(make, state, frames, 1)), {}
    markers = sent(scene_markers(make, clip, frames)).markers + sent(overlay_markers(make, state, frames)).markers
    for marker in markers:
        points = np.reshape([xyz(point) for point in marker.points], (-1, 3))
        drawn.setdefault(marker.ns, []).extend(trimesh.transform_points(points, found[marker.header.frame_id]))
    skin, moved = (
        mannequin(clip.rest_offsets).posed(clip, [frame])[0],
        clip.object_to_world(clip.object_vertices)[frame],
    )
    for name, points in ("body", skin), ("object", moved), ("key_points", state.key_points):
        for extreme in np.min, np.max:
            np.testing.assert_allclose(extreme(drawn[name], axis=0), extreme(points, axis=0), atol=1e-3)
    assert set(drawn) == {"body", "object", "key_points", "path", "contacts", "idf"}
    assert [marker.action == marker.ADD for marker in markers if marker.ns == "contacts"] == list(clip.contacts[frame])
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)


def test_a_large_mesh_is_drawn_with_few_triangles_and_the_same_shape():
    ball = trimesh.creation.icosphere(6)
    vertices, faces = simplified(ball.vertices, ball.faces, 5000)
    assert 1000 < len(faces) <= 5000
    assert trimesh.Trimesh(vertices, faces).volume == pytest.approx(ball.volume, rel=0.02)


@quick
@given(points=st.integers(0, 9), triangles=st.integers(0, 9))
def test_raw_meshes_agree_with_rclpy(points, triangles):
    rng = np.random.default_rng(0)
    vertices, faces = rng.normal(size=(points, 3)), rng.integers(2**32, size=(triangles, 3))
    mesh = Mesh(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in vertices.tolist()],
        triangles=[MeshTriangle(vertex_indices=face) for face in faces.tolist()],
    )
    assert deserialize_message(serialized_mesh(vertices, faces), Mesh) == mesh
    np.testing.assert_equal(deserialized_mesh(serialize_message(mesh)), (vertices, faces))


def test_a_raw_mesh_cut_anywhere_is_refused():
    data = serialized_mesh(np.eye(3), np.array([[0, 1, 2]]))
    for length in range(len(data)):
        with pytest.raises(MeshError, match="not a whole"):
            deserialized_mesh(data[:length])


def test_the_soak_notices_unsound_numbers(clip):
    for field, value in ("joint_positions", np.nan), ("joint_rotations", 2.0):
        human = human_trajectory(make, clip, HEADER, "a")
        assert not unsound(human)
        getattr(human, field)[7] = value
        assert unsound(human)
    assert unsound(basics.pose(make, (0, 0, 0), (0, 0, 0, 0)))


def test_a_bag_has_the_fingers_the_mass_and_the_events_as_ros_reads_them(clip, tmp_path):
    bent = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.3, (30 * clip.frames, 3))).as_quat()
    original, topics = replace(clip, mass=3.5, finger_rotations=bent.reshape(-1, 30, 4)), {}
    write_mcap(original, tmp_path / "clip.mcap")
    with (tmp_path / "clip.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            kind = type(make(schema.name.replace("/msg/", "/")))
            topics.setdefault(channel.topic.removeprefix("/rog/"), []).append(deserialize_message(message.data, kind))
    names = "human_trajectory", "object_trajectory", "result_mesh", "result_details"
    rebuilt, fingers = interaction_from(*(topics[name][0] for name in names)), topics["human/fingers"]
    assert rebuilt.mass == 3.5 and np.array_equal(rebuilt.finger_rotations, original.finger_rotations)
    assert len(topics["events"]) == 4 and topics["events"] == topics["result_details"][0].events
    assert [each.header for each in fingers] == [pose.header for pose in topics["pose"]]
    positions = [[xyz(pose.position) for pose in each.poses] for each in fingers]
    np.testing.assert_allclose(positions, original.finger_poses().joints, atol=1e-4)
