import subprocess
import sys

import numpy as np
import pybvh
import pytest
import smplx
import torch
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction
from rog_models.body.smplx import R_SMPLX_BODY, SmplxBody
from rog_ros.mapping.trajectories import interaction_from
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.export import FORMATS, export


@pytest.mark.parametrize(("name", "metres", "seed"), [("a.bvh", 0.01, 0), ("a.bvh", 0.01, 1), ("a.metres.bvh", 1, 2)])
def test_an_independent_reader_gets_the_joints_from_bvh(tumbling, tmp_path, name, metres, seed):
    clip = tumbling(seed)
    export(clip, tmp_path / name)
    bvh = pybvh.read_bvh_file(tmp_path / name)
    order = [bvh.node_index[name] for name in MIXAMO_JOINTS[:22]]
    x, y, z = np.moveaxis(bvh.node_positions()[:, order] * metres, -1, 0)
    np.testing.assert_allclose(np.stack([x, -z, y], -1), clip.joint_positions[:, :22], atol=1e-4)
    assert bvh.frame_time == pytest.approx(1 / 30)


def test_every_joint_of_a_bvh_has_the_roots_euler_order_as_lafan_readers_assume(clip, tmp_path):
    export(clip, tmp_path / "a.bvh")
    lines = [line.split() for line in (tmp_path / "a.bvh").read_text().splitlines() if "CHANNELS" in line]
    assert len(lines) == 22 and len({tuple(words[-3:]) for words in lines}) == 1


def test_bvh_angles_do_not_jump(clip, tmp_path):
    export(clip, tmp_path / "a.bvh")
    rows = np.loadtxt((tmp_path / "a.bvh").read_text().splitlines()[-clip.frames :])
    assert np.abs(np.diff(rows, axis=0)).max() < 90


def test_blender_reads_the_bvh(clip, blender, tmp_path):
    export(clip, tmp_path / "a.metres.bvh")
    found = blender(tmp_path / "a.metres.bvh", clip.frames)
    np.testing.assert_allclose(
        np.stack([found[n] for n in MIXAMO_JOINTS[:22]], 1), clip.joint_positions[:, :22], atol=1e-4
    )


def test_the_smplx_package_rebuilds_the_joints_and_the_skin(tumbling, smplx_model, tmp_path):
    body = SmplxBody.load(smplx_model, [1.5, -1, 0.5])
    clip = tumbling(0, body.rest_offsets)
    export(clip, tmp_path / "a.smplx.npz", body)
    stored = np.load(tmp_path / "a.smplx.npz")
    model = smplx.SMPLX(str(smplx_model), num_betas=16, use_pca=False, flat_hand_mean=True, batch_size=clip.frames)
    names = {"global_orient": "root_orient", "body_pose": "pose_body", "transl": "trans"}
    given = {theirs: torch.tensor(stored[ours]).float() for theirs, ours in names.items()}
    given["left_hand_pose"], given["right_hand_pose"] = torch.tensor(stored["pose_hand"]).float().chunk(2, dim=1)
    with torch.no_grad():
        posed = model(betas=torch.tensor(stored["betas"]).float().expand(clip.frames, -1), **given)
    shared = [joint for joint in range(22) if joint not in (10, 11)]  # Our toes are set by the sole.
    np.testing.assert_allclose(posed.joints[:, shared], clip.joint_positions[:, shared], atol=1e-4)
    np.testing.assert_allclose(posed.vertices, body.with_fingers().posed(clip), atol=1e-4)


def test_smplxs_hand_poses_turn_its_fingers_as_ours_turn(clip, tmp_path):
    export(clip, tmp_path / "a.smplx.npz")
    frame = clip.frames // 2
    local, world = Rotation.from_rotvec(np.load(tmp_path / "a.smplx.npz")["poses"][frame].reshape(55, 3)), {}
    for name, chain in ("left", [13, 16, 18, 20, 25, 26, 27]), ("right", [14, 17, 19, 21, 52, 53, 54]):
        world[name] = np.linalg.multi_dot(local[[0, 3, 6, 9, *chain]].as_matrix()) @ R_SMPLX_BODY
    ours = clip.finger_poses().rotations[frame]
    np.testing.assert_allclose(world["left"], ours[clip.finger_names.index("left_index3")], atol=1e-4)
    np.testing.assert_allclose(world["right"], ours[clip.finger_names.index("right_thumb3")], atol=1e-4)


def test_smplx_parameters_need_no_model(clip, tmp_path):
    export(clip, tmp_path / "a.smplx.npz")
    stored = np.load(tmp_path / "a.smplx.npz", allow_pickle=False)
    parts = [stored[name] for name in ("root_orient", "pose_body", "pose_jaw", "pose_eye", "pose_hand")]
    np.testing.assert_array_equal(stored["poses"], np.hstack(parts))
    assert (stored["poses"].shape, stored["gender"], stored["mocap_frame_rate"]) == ((clip.frames, 165), "neutral", 30)
    assert Rotation.from_rotvec(stored["root_orient"][0]).apply((0, 1, 0))[2] > 0.7  # The model's up is the world's.
    placed = (
        Rotation.from_rotvec(stored["object_orient"][-1]).apply(stored["object_vertices"]) + stored["object_trans"][-1]
    )
    np.testing.assert_allclose(placed, clip.object_to_world(clip.object_vertices)[-1], atol=1e-5)


def test_the_smplx_skin_goes_into_glb_and_pictures(clip, smplx_model, play, khronos, tmp_path):
    body = SmplxBody.load(smplx_model, [-1])
    for name in "a.npz", "a.glb", "a.png":
        export(clip if name == "a.npz" else Interaction.load(tmp_path / "a.npz"), tmp_path / name, body)
    skin = body.posed(Interaction.load(tmp_path / "a.npz"), [40])[0]
    assert KDTree(skin).query(play(tmp_path / "a.glb").vertices(40, skinned=True))[0].max() < 0.02  # No correctives.
    assert khronos(tmp_path / "a.glb") == []


def test_bad_smplx_inputs_are_named(smplx_model, clip, tmp_path):
    clip.save(tmp_path / "clip.npz")
    for path, betas, words in (
        (tmp_path / "SMPLX_MALE.pkl", (), "must be an .npz"),
        (tmp_path / "clip.npz", (), "J_regressor"),
        (smplx_model, [0] * 17, "at most 16"),
        (smplx_model, [9], "height"),
    ):
        with pytest.raises(InputError, match=words):
            SmplxBody.load(path, betas)


def test_an_independent_reader_gets_the_clip_from_mcap(clip, tmp_path):
    export(clip, tmp_path / "a.mcap")
    topics = {}
    with (tmp_path / "a.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()], validate_crcs=True)
        assert reader.get_header().profile == "ros2"
        assert [record.name for record in reader.iter_metadata()] == ["rosbag2"]
        for _, channel, message, decoded in reader.iter_decoded_messages():
            topics.setdefault(channel.topic, []).append((message.log_time, decoded))
    again = interaction_from(
        *(topics[f"/rog/{n}"][0][1] for n in ("human_trajectory", "object_trajectory", "result_mesh"))
    )
    for name in "joint_positions", "joint_rotations", "object_position", "object_vertices", "contacts":
        np.testing.assert_array_equal(getattr(again, name), getattr(clip, name))
    np.testing.assert_allclose([stamp / 1e9 - 1 for stamp, _ in topics["/tf"]], clip.times, atol=1e-6)
    frames = {"map", *(edge.child_frame_id for edge in topics["/tf"][0][1].transforms)}
    assert {marker.header.frame_id for marker in topics["/rog/markers"][0][1].markers} <= frames


def test_no_format_needs_ros_or_torch(tumbling, tmp_path):
    tumbling(0).save(tmp_path / "clip.npz")
    code = "import sys; from rog_tools.cli import main; main(); assert not {'rclpy', 'torch'} & set(sys.modules)"
    outputs = [word for ending in FORMATS if ending != ".pt" for word in ("-o", f"a{ending}")]
    subprocess.run([sys.executable, "-c", code, "export", "clip.npz", *outputs], cwd=tmp_path, check=True)
    assert {path.name for path in tmp_path.iterdir()} == {"clip.npz", "a_files", *outputs[1::2]}


def test_a_failed_write_leaves_the_old_file(clip, tmp_path, monkeypatch):
    def half(_, path, __):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "a.bvh").write_text("old")
    monkeypatch.setitem(FORMATS, ".bvh", half)
    with pytest.raises(OSError, match="No space"):
        export(clip, tmp_path / "a.bvh")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_unknown_ending_lists_the_formats(clip, tmp_path):
    with pytest.raises(InputError, match=r"a\.fbx.*\.glb, \.bvh"):
        export(clip, tmp_path / "a.fbx")
