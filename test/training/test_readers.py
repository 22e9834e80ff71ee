"""Each layout is written from a known motion, and must read back as that motion."""

import json
import os
import pickle
import shutil
from dataclasses import replace

import joblib
import numpy as np
import pytest
import roma
import torch
import trimesh
from scipy.spatial.transform import Rotation

from rog_models import InputError
from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import PARENTS, body_height, default_offsets, rest_positions
from rog_models.body.smplx import smplx_poses
from training.data import behave, interactions, official, read_clips
from training.data.folder import Folder
from training.data.pickles import load_pickle
from training.evaluation.measures import hand_measures
from training.evaluation.scored_set import ScoredSet

TO_SMPL = [1, 2, 0]  # SMPL's X is left, its Y up and its Z forward.


def captures(layout, folder, split="train"):
    return list(layout.READER.captures(Folder.of(folder), split))


def assert_shows(capture, clip, frames=slice(None), atol=1e-4):
    placed = capture.motion.from_object(torch.tensor(capture.scan.vertices).float())
    np.testing.assert_allclose(capture.motion.joints, clip.joint_positions[frames], atol=1e-4)
    np.testing.assert_allclose(capture.motion.R_world_bone, clip.world_rotations()[frames, :22], atol=1e-4)
    np.testing.assert_allclose(placed, clip.object_to_world(clip.object_vertices)[frames], atol=atol)


def write_official(folder, split, records):
    joblib.dump(dict(enumerate(records)), folder / f"{split}_diffusion_manip_seq_joints24.p")
    (folder / "omomo_text_anno_json_data").mkdir(exist_ok=True)
    for name in (record["seq_name"] for record in records if not record["seq_name"].endswith("999")):
        (folder / "omomo_text_anno_json_data" / f"{name}.json").write_text(json.dumps({name: "Lift the box."}))


def official_record(clip, name):
    poses, trans2joint = smplx_poses(clip), np.array([0.01, 0.35, -0.03])
    return {
        "seq_name": name,
        "gender": np.array("female"),
        "betas": np.full((1, 16), 0.5),
        "trans": clip.joint_positions[:, 0] + trans2joint,
        "trans2joint": trans2joint,
        "root_orient": poses[:, :3],
        "pose_body": poses[:, 3:66],
        "rest_offsets": clip.rest_offsets[:, TO_SMPL],
        "obj_scale": np.full(clip.frames, 0.25),
        "obj_rot": Rotation.from_quat(clip.object_rotation).as_matrix(),
        "obj_trans": clip.object_position[..., None],
    }


@pytest.fixture
def official_data(made, tmp_path):
    clip, root = made["lift0"], tmp_path / "processed_data"
    (root / "captured_objects").mkdir(parents=True)
    mesh = trimesh.Trimesh(4 * clip.object_vertices, clip.object_faces)
    mesh.export(root / "captured_objects" / "box_cleaned_simplified.obj")
    names = ["sub1_box_000", "sub1_mop_000", "sub1_vacuum_000", "sub1_box_999"]
    write_official(root, "train", [official_record(clip, name) for name in names])
    write_official(root, "test", [official_record(clip, "sub16_box_000")])
    return root


def test_official_sequences_without_mops_vacuums_or_uncaptioned_takes(official_data, made):
    (capture,) = captures(official, official_data.parent)
    assert_shows(capture, made["lift0"], atol=1e-3)
    (clip,) = read_clips(official_data.parent, "test")
    assert (clip.name, clip.caption, clip.gender, clip.betas) == (
        "sub16_box_000",
        "Lift the box.",
        "female",
        (0.5,) * 16,
    )


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("train_*.p", b"\x80\x04\x95", r"train_diffusion.*Expected a pickled dict"),
        ("train_*.p", None, r"Expected train_diffusion_manip_seq_joints24.p"),
        ("*/*.obj", None, r"Expected box_cleaned_simplified.obj"),
        ("*/*.obj", b"junk", r"box_cleaned_simplified.obj.*Expected a triangle mesh"),
        ("*/sub1_box_000.json", b"[1]", r"sub1_box_000.json.*Expected JSON"),
    ],
)
def test_a_missing_or_damaged_file_is_named(official_data, pattern, content, message):
    (path,) = official_data.glob(pattern)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_clips(official_data, "train")


@pytest.mark.parametrize(
    ("field", "factor", "message"),
    [("trans", np.nan, "not finite"), ("rest_offsets", 100, "m tall"), ("obj_rot", 2, "not rotations")],
)
def test_a_bad_record_is_named(official_data, made, field, factor, message):
    record = official_record(made["lift0"], "sub1_box_000")
    write_official(official_data, "train", [record | {field: record[field] * factor}])
    with pytest.raises(InputError, match=f"sub1_box_000 in .*{message}"):
        read_clips(official_data, "train")


def test_the_real_official_window_has_our_conventions(omomo, tmp_path):
    window = load_pickle(omomo / "official_window" / "sub10_largebox_000.pkl")
    joints = torch.tensor(window["motion"][:, :72]).view(-1, 24, 3)
    R = roma.special_gramschmidt(torch.tensor(window["motion"][:, 144:]).view(-1, 22, 2, 3).mT).mT
    parents, poses = [0, *PARENTS[1:]], roma.rotmat_to_rotvec(to_local(R)).flatten(1).numpy()
    record = window | {
        "trans": joints[:, 0].numpy() + window["trans2joint"],
        "root_orient": poses[:, :3],
        "pose_body": poses[:, 3:],
        "rest_offsets": (R[0, parents].mT @ (joints[0] - joints[0, parents])[..., None])[..., 0].numpy(),
        "obj_rot": window["obj_rot_mat"],
        "obj_trans": window["obj_trans"][..., None],
    }
    shutil.copy(omomo / "official_window" / "largebox_cleaned_simplified.obj", tmp_path)
    write_official(tmp_path, "train", [record])
    (capture,) = captures(official, tmp_path)
    motion, offsets = capture.motion, capture.motion.offsets.numpy()
    np.testing.assert_allclose(motion.joints, joints, atol=1e-3)
    assert np.abs(rest_positions(offsets) - rest_positions(default_offsets(body_height(offsets)))).max() < 0.08
    assert motion.person[0, 2].sin() < -0.95  # A window starts facing -Y.
    vertices = torch.tensor(capture.scan.vertices).float()
    assert abs(motion[:1].from_object(vertices)[..., 2].min()) < 0.05
    assert hand_measures(motion, vertices)["contact"] > 0.3


class Intruder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("wrapped", [lambda thing: thing, lambda thing: np.array([thing], object)])
@pytest.mark.parametrize("dump", [joblib.dump, pickle.dump])
def test_a_pickle_cannot_call_anything(tmp_path, wrapped, dump):
    with (tmp_path / "data.p").open("wb") as file:
        dump({0: wrapped(Intruder(tmp_path / "called"))}, file)
    with pytest.raises(pickle.UnpicklingError, match="mkdir, which is not plain data"):
        load_pickle(tmp_path / "data.p")
    assert not (tmp_path / "called").exists()


def test_behave_is_cut_into_its_captioned_actions(made, tmp_path):
    clip, to_camera = made["lift0"], Rotation.from_euler("x", 90, degrees=True)
    joints = np.zeros((52, 3))
    joints[[*range(22), 25, 40]] = rest_positions(clip.rest_offsets)[:, TO_SMPL] - (0, 1.2, 0)
    stretch = joints[..., None] * np.eye(16)[0]  # A first beta of 1 doubles the template.
    np.savez(tmp_path / "SMPLH_MALE.npz", J_regressor=np.eye(52), v_template=joints / 2, shapedirs=stretch / 2)
    for name in "box", "texts":
        (tmp_path / name).mkdir()
    for name in "box.obj", "box_f1000.ply":
        trimesh.Trimesh(clip.object_vertices + 3, clip.object_faces).export(tmp_path / "box" / name)
    poses = smplx_poses(clip)[:, :156]
    poses[:, :3] = (to_camera * Rotation.from_rotvec(poses[:, :3])).as_rotvec()
    times, rows = [f"t{frame / 30 + 0.01:08.3f}" for frame in range(clip.frames)], []
    for name, end in ("Date01_Sub01_box_hand", 0), ("Date03_Sub03_box_hand", 2):
        (sequence := tmp_path / name).mkdir()
        (sequence / "info.json").write_text(json.dumps({"gender": "male", "cat": "box"}))
        trans, betas = to_camera.apply(clip.joint_positions[:, 0]) - joints[0], np.eye(10)[[0] * clip.frames]
        np.savez(sequence / "smpl_fit_all.npz", poses=poses, betas=betas, trans=trans, frame_times=times)
        angles = (to_camera * Rotation.from_quat(clip.object_rotation)).as_rotvec()
        centre = to_camera.apply(clip.object_to_world(clip.object_vertices).mean(1))
        np.savez(sequence / "object_fit_all.npz", angles=angles[5:], trans=centre[5:], frame_times=times[5:])
        (tmp_path / "texts" / f"{name}_2.txt").write_text(f"A person lifts the box.#a/DET#0.0#{end}S\nOther.#a#0#0")
        rows += [{"name": name, "frame": f"t{second:04}.000", "label": kind} for second, kind in enumerate("005550")]
    (tmp_path / "action_label.json").write_text(json.dumps({"action_label": rows}))

    (capture,) = captures(behave, tmp_path)
    assert_shows(capture, clip, slice(45, 135))
    assert capture.action == "hold the object in front"
    (tested,) = read_clips(tmp_path, "test")
    assert (tested.subject, tested.caption, len(tested.motion)) == ("Sub03", "A person lifts the box.", 60)
    (tmp_path / "SMPLH_MALE.npz").unlink()
    with pytest.raises(InputError, match=r"Expected SMPLH_MALE\.npz"):
        read_clips(tmp_path, "train")


def test_collision_can_be_of_each_subjects_smplx_body(official_data, own_data, made, tmp_path):
    joints = rest_positions(made["lift0"].rest_offsets)[[*range(22), *[15] * 3, *[22] * 15, *[23] * 15]][:, TO_SMPL]
    skin = np.r_[joints, joints[0] + np.random.default_rng(0).uniform(-0.9, 0.9, (1500, 3))]  # It engulfs the box.
    np.savez(
        tmp_path / "SMPLX_FEMALE.npz",
        v_template=skin,
        f=np.zeros((1, 3)),
        shapedirs=np.zeros((len(skin), 3, 300), np.float16),
        posedirs=np.zeros((len(skin), 3, 486), np.float16),
        J_regressor=np.eye(55, len(skin)),
        weights=np.eye(55)[[0] * len(skin)],
        kintree_table=np.array([[*PARENTS[:22], *[15] * 3, *[20] * 15, *[21] * 15], range(55)]),
    )
    plain, engulfing = (
        ScoredSet.of(official_data, "test", bool, 1, torch.device("cpu"), folder).real().estimates()["collision"].mean
        for folder in (None, tmp_path)
    )
    assert plain < 0.1 and engulfing > 0.5
    with pytest.raises(InputError, match="leave out --smplx"):
        ScoredSet.of(own_data, "test", bool, 1, torch.device("cpu"), tmp_path)


def test_our_own_files(own_data, made):
    lift, push = captures(interactions, own_data, "test")
    assert_shows(lift, made["lift4"])
    assert (lift.action, push.action, lift.scan is push.scan) == ("lift", "push", True)


def test_our_own_files_at_another_frame_rate(made, tmp_path):
    replace(made["lift0"], fps=60).save(tmp_path / "quick.npz")
    assert_shows(*captures(interactions, tmp_path), made["lift0"], slice(None, None, 2))


def test_a_folder_of_something_else_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no known data set. Expected .*joints24\.p or"):
        read_clips(tmp_path, "train")
    with pytest.raises(InputError, match="is not a folder"):
        read_clips(tmp_path / "nothing", "train")


def test_the_sample_has_its_split_and_the_papers_contact(sample):
    assert (len(sample["train"]), {clip.subject for clip in sample["test"]}) == (62, {"sub4", "sub6", "sub7", "sub9"})
    clips = sample["train"] + sample["test"]
    contact = [hand_measures(clip.motion, torch.tensor(clip.mesh.vertices).float())["contact"] for clip in clips]
    assert np.mean(contact) == pytest.approx(0.62, abs=0.03)
    unsound = {clip.name for clip in clips if not clip.sound}
    assert {"sub2_largetable_018", "sub10_largebox_049", "sub5_plasticbox_020"} <= unsound and len(unsound) < 15


def test_intermimics_whole_set_has_the_papers_split(omomo, tmp_path):
    (clips := tmp_path / "InterAct" / "OMOMO_new").mkdir(parents=True)
    (tmp_path / "objects" / "smallbox").mkdir(parents=True)
    trimesh.load_mesh(omomo / "objects" / "smallbox.ply").export(tmp_path / "objects" / "smallbox" / "smallbox.obj")
    names = ["sub4_smallbox_000", "sub16_smallbox_000"]
    (tmp_path / "captions.json").write_text(json.dumps(dict.fromkeys(names, "Lift the smallbox.")))
    for name in names:
        shutil.copyfile(omomo / "clips" / "OMOMO_new" / "sub4_smallbox_045.pt", clips / f"{name}.pt")
    assert [clip.name for split in ("train", "test") for clip in read_clips(tmp_path, split)] == names
    torch.save(torch.zeros(40, 331), clips / "sub4_smallbox_000.pt")
    with pytest.raises(InputError, match=r"sub4_smallbox_000\.pt: its shape is \(40, 331\). Expected"):
        read_clips(tmp_path, "train")
