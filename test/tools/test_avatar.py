import base64
import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction
from rog_models.body.fingers import rotations_from_angles
from rog_models.body.skeleton import body_height
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.clearing import Extremities
from rog_tools.avatar.names import MIXAMO_FINGERS
from rog_tools.cli import main
from rog_tools.export import export

from .rigs import BONES, HANDS, LIMBS, MIXAMO, NAMELESS, OPTIONAL, UNREAL, as_vrm, posed, rigged, saved

PREFIXED = [f"mixamorig:{name}" for name in MIXAMO]
RIGS = {
    "mixamo in centimetres": (PREFIXED, lambda: rigged(PREFIXED, 1, scale=0.01)),
    "unreal in an A-pose": (UNREAL, lambda: rigged(UNREAL, 2, a_pose=True, yaw=1.0, matrices=True)),
    "vrm 0 facing back": (NAMELESS, lambda: as_vrm(rigged(NAMELESS, 3, yaw=np.pi), 0)),
    "vrm 1 with the fewest bones": (NAMELESS, lambda: as_vrm(rigged(NAMELESS, 4, without=OPTIONAL), 1)),
    "vrm names without the table": (BONES, lambda: rigged(BONES, 5, without=["upperChest"], scale=3)),
}


@pytest.mark.parametrize("rig", RIGS)
def test_the_avatars_limbs_land_exactly_on_ours_in_any_pose(rig, tumbling, play, khronos, tmp_path):
    names, make = RIGS[rig]
    avatar = Avatar.load(saved(make(), tmp_path))
    assert body_height(avatar.rest_offsets) == pytest.approx(1.7, abs=0.01)
    assert len(avatar.bones) == len(avatar.document["skins"][0]["joints"])
    clip = tumbling(0, avatar.rest_offsets)
    export(clip, tmp_path / "a.glb", avatar)
    played = play(tmp_path / "a.glb")
    np.testing.assert_allclose(
        np.stack([played.position(names[j]) for j in LIMBS], 1), clip.joint_positions[:, LIMBS], atol=1e-4
    )
    assert khronos(tmp_path / "a.glb", warnings=False) == []


def test_the_live_rig_gives_the_pose_that_the_file_has(tumbling, play, tmp_path, capsys):
    path = saved(rigged(UNREAL, a_pose=True, scale=0.01, without=OPTIONAL), tmp_path)
    main(["rig", str(path)])
    rig = json.loads(capsys.readouterr().out)
    clip = tumbling(0, np.array(rig["rest_offsets"]))
    export(clip, tmp_path / "a.glb", Avatar.load(path))
    played, z_up = play(tmp_path / "a.glb"), Rotation.from_euler("x", np.pi / 2).as_matrix()
    turns = clip.world_rotations() @ z_up
    np.testing.assert_allclose(
        played.position("pelvis"), clip.joint_positions[:, 0] + turns[:, 0] @ rig["hips_offset"], atol=1e-4
    )
    for bone in (bone for bone in rig["bones"] if "lowerarm" not in bone["node"]):  # Files spread those bones' twist.
        live = turns[:, bone["joint"]] @ Rotation.from_quat(bone["t_pose"]).as_matrix()
        np.testing.assert_allclose(played.world[played.nodes[bone["node"]]][:, :3, :3] / 0.01, live, atol=1e-4)


def test_a_pose_and_t_pose_are_the_same_body(tumbling, play, tmp_path):
    skins = []
    for options in {}, {"a_pose": True, "seed": 9, "yaw": 2, "scale": 0.01}:
        avatar = Avatar.load(saved(rigged(MIXAMO, **options), tmp_path))
        export(tumbling(1, avatar.rest_offsets), tmp_path / "a.glb", avatar)
        skins.append(play(tmp_path / "a.glb").vertices(2, skinned=True))
    assert np.abs(skins[0] - skins[1]).max() < 0.01


@pytest.mark.parametrize("way", ["generate", "export"])
def test_its_hands_meet_the_object_and_its_feet_the_floor(way, clip, play, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(rigged(UNREAL, a_pose=True, scale=0.01, height=1.6), tmp_path)
    demo_object().export("chair.stl")
    clip.save("clip.npz")
    given = ["chair.stl", "lift the chair", "--seed", "0"] if way == "generate" else ["clip.npz"]
    main([way, *given, "--avatar", "avatar.glb", "-o", "a.glb", "-o", "a.npz"])
    made, played = Interaction.load("a.npz"), play(tmp_path / "a.glb")
    skins = {frame: played.vertices(frame, skinned=True) for frame in range(0, made.frames, 8)}
    assert np.abs([skin[:, 2].min() for skin in skins.values()]).mean() < 0.01
    surface = trimesh.sample.sample_surface(trimesh.Trimesh(made.object_vertices, made.object_faces), 20_000, seed=0)[0]
    gaps = [
        KDTree(made.object_to_world(surface)[frame]).query(played.position(f"middle_01_{side}")[frame])[0]
        for hand, side in enumerate("lr")
        for frame in np.flatnonzero(made.contacts[:, hand])[::12]
    ]
    assert len(gaps) > 3 and np.median(gaps) < 0.035


def test_a_clip_goes_on_with_the_avatar(rog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    avatar = Avatar.load(saved(rigged(MIXAMO), tmp_path))
    demo_object().export("chair.stl")
    rog.generate("chair.stl", "push it", seed=0, rest_offsets=avatar.rest_offsets).save("first.npz")
    main(
        [
            "generate",
            "chair.stl",
            "lift it",
            "--seed",
            "0",
            "--after",
            "first.npz",
            "--avatar",
            "avatar.glb",
            "-o",
            "next.npz",
        ]
    )
    first, then = Interaction.load("first.npz"), Interaction.load("next.npz")
    np.testing.assert_allclose(then.rest_offsets, avatar.rest_offsets, atol=1e-6)
    np.testing.assert_allclose(then.joint_positions[0], first.joint_positions[-1], atol=0.02)


def test_its_fingers_take_the_clips_directions(tumbling, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO, a_pose=True), tmp_path))
    angles = np.random.default_rng(0).uniform(0, 1, (6, 2, 5, 4))
    clip = replace(tumbling(0, avatar.rest_offsets), finger_rotations=rotations_from_angles(angles))
    clip = replace(clip, joint_positions=np.add(clip.joint_positions, (0, 0, 20)))  # Far from the object and the floor.
    export(clip, tmp_path / "a.glb", avatar)
    played = play(tmp_path / "a.glb")
    found, wanted = np.stack([played.position(name) for name in MIXAMO_FINGERS], 1), clip.finger_poses().joints
    bones = [np.diff(joints.reshape(6, 10, 3, 3), axis=2) for joints in (found, wanted)]
    np.testing.assert_allclose(*(each / np.linalg.norm(each, axis=-1, keepdims=True) for each in bones), atol=2e-3)


def test_long_fingers_open_to_stay_out_of_a_slab_and_close_in_the_air(tumbling, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO, fingers=1.5), tmp_path))
    fist = rotations_from_angles(np.full((1, 2, 5, 4), 0.6))
    clip = replace(tumbling(0, avatar.rest_offsets, frames=1), finger_rotations=fist)
    clip = replace(clip, joint_positions=np.add(clip.joint_positions, (0, 0, 20)))
    R_world_hand, palm = clip.world_rotations()[0, 20], clip.joint_positions[0, 22]

    def drop(gap):
        """How far the middle finger's last joint hangs below the palm joint, over a slab."""
        box = trimesh.creation.box((1, 1, 0.3)).apply_translation((0, 0, -0.17 - gap))
        pose = {"object_position": palm[None], "object_rotation": Rotation.from_matrix(R_world_hand).as_quat()[None]}
        export(replace(clip, object_vertices=box.vertices, object_faces=box.faces, **pose), tmp_path / "a.glb", avatar)
        return (palm - play(tmp_path / "a.glb").position("LeftHandMiddle3")[0]) @ R_world_hand[:, 2]

    assert drop(0) < 0.02 and drop(1) > 0.05


@pytest.mark.parametrize("bulge", [0, 0.06])
def test_a_bulky_hand_is_drawn_back_onto_a_box_and_an_ordinary_one_stays(bulge, rog, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO, without=HANDS), tmp_path))
    box = trimesh.creation.box((0.35, 0.4, 0.45))
    clip = rog.generate(box, "lift it", seed=0, rest_offsets=avatar.rest_offsets)
    hands = [np.r_[hand, hand - (0, 0, bulge)] for hand in avatar.extremities.hands]
    export(clip, tmp_path / "a.glb", replace(avatar, extremities=avatar.extremities._replace(hands=hands)))
    played, frame = play(tmp_path / "a.glb"), int(np.median(np.flatnonzero(clip.contacts[:, 0])))
    shifts = played.position("LeftHand") - clip.joint_positions[:, 20]
    assert np.linalg.norm(shifts[frame]) == pytest.approx(0.8 * bulge, abs=0.4 * bulge + 1e-4)
    assert np.linalg.norm(shifts[0]) < 1e-4 and np.linalg.norm(np.diff(shifts, axis=0), axis=1).max() < 0.015
    skin = played.position("LeftHand")[frame] + hands[0] @ clip.world_rotations()[frame, 20].T
    in_box = Rotation.from_quat(clip.object_rotation[frame]).inv().apply(skin - clip.object_position[frame])
    assert (
        -0.005
        < np.minimum(in_box - clip.object_vertices.min(0), clip.object_vertices.max(0) - in_box).min(1).max()
        < 0.02
    )


def test_large_feet_stay_out_of_the_floor(rog, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO, heels=0.12), tmp_path))
    clip, lowest = rog.generate(None, "walk", person_goal=(3, 0), seed=0, rest_offsets=avatar.rest_offsets), []
    for each in avatar, replace(avatar, extremities=Extremities()):
        export(clip, tmp_path / "a.glb", each)
        played = play(tmp_path / "a.glb")
        lowest.append(min(played.vertices(frame, skinned=True)[:, 2].min() for frame in range(0, clip.frames, 3)))
    assert lowest[1] < -0.02 < lowest[0]


def finger_motion(clip, avatar, play, folder):
    """The degrees by which each finger joint turns from frame to frame, and the heights of those joints."""
    export(clip, folder / "a.glb", avatar)
    played = play(folder / "a.glb")
    keys = np.array([played.keys[played.nodes[name], "rotation"] for name in MIXAMO[22:]], float)
    steps = 2 * np.degrees(np.arccos((keys[:, 1:] * keys[:, :-1]).sum(axis=2).clip(-1, 1)))
    return steps, np.array([played.position(name)[:, 2] for name in MIXAMO[22:]])


@pytest.mark.parametrize("thing", ["chair", "plank"])
def test_fingers_hold_steadily_and_stay_above_the_floor(thing, rog, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO), tmp_path))
    mesh = demo_object() if thing == "chair" else trimesh.creation.box((1.2, 0.25, 0.04))
    clip = rog.generate(mesh, "carry it", seed=0, rest_offsets=avatar.rest_offsets)
    steps, heights = finger_motion(clip, avatar, play, tmp_path)
    assert 1 < steps.max() < 9 and heights.min() > min(clip.finger_poses().joints[..., 2].min(), 0) - 0.01
    assert steps[:, clip.contacts[1:, :2].all(axis=1)].mean() < 1


@pytest.mark.parametrize("seed", range(3))
def test_the_pose_that_the_nodes_hold_does_not_matter(seed, tumbling, play, tmp_path):
    without = "chest", "leftToes", "rightToes"  # Bones that only follow their parents.
    names = [f"other {name}" if bone in without else name for bone, name in zip(BONES, MIXAMO, strict=True)]
    offsets, skins = [], []
    for change in lambda document: document, lambda document: posed(document, seed):
        avatar = Avatar.load(saved(change(rigged(names, seed, a_pose=True, scale=0.01)), tmp_path), height=1.8)
        offsets.append(avatar.rest_offsets)
        export(tumbling(seed, offsets[0]), tmp_path / "a.glb", avatar)
        skins.append(play(tmp_path / "a.glb").vertices(2, skinned=True))
    np.testing.assert_allclose(*offsets, atol=1e-4)
    np.testing.assert_allclose(*skins, atol=1e-3)


def test_placeholders_among_the_inverse_bind_matrices_are_not_a_pose(tmp_path):
    document = rigged(MIXAMO)
    expected = Avatar.load(saved(document, tmp_path)).rest_offsets
    matrices = document.array(document["skins"][0]["inverseBindMatrices"])
    matrices[6], matrices[3] = np.eye(4).ravel(), 0  # These move neither the soles, the palms nor the crown.
    document["skins"][0]["inverseBindMatrices"] = document.add_array(matrices)
    np.testing.assert_allclose(Avatar.load(saved(document, tmp_path)).rest_offsets, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("own", "head", "height", "expected"), [(1.35, 3.5, None, 1.654), (1.35, 3.5, 1.5, 1.5), (1.7, 0.7, 2.0, 2.0)]
)
def test_height_is_that_of_the_skin(own, head, height, expected, tumbling, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO, height=own, head=head), tmp_path), height=height)
    clip = tumbling(0, avatar.rest_offsets, frames=1)
    standing = replace(clip, joint_rotations=np.tile((0, 0, 0, 1), (1, 22, 1)))
    export(standing, tmp_path / "a.glb", avatar)
    assert np.ptp(play(tmp_path / "a.glb").vertices(0, skinned=True)[:, 2]) == pytest.approx(expected, abs=0.005)


def test_a_rig_may_mix_namings(tmp_path):
    mixed = [{"pelvis": "hips", "spine_01": "spine"}.get(name, name) for name in UNREAL]
    assert len(Avatar.load(saved(rigged(mixed), tmp_path)).bones) == len(BONES)


def test_proportions_that_cannot_be_moved_are_refused_in_the_avatars_terms(tmp_path):
    document = rigged(MIXAMO, arms=3)
    with pytest.raises(InputError, match=r"proportions are too far from a person's: \w+ is \d\.\d+ m") as caught:
        Avatar.load(saved(document, tmp_path))
    assert "rest_offsets" not in str(caught.value)


def test_blender_plays_a_scaled_avatar(tumbling, blender, tmp_path):
    avatar = Avatar.load(saved(rigged(UNREAL, a_pose=True, scale=0.01), tmp_path), height=1.9)
    clip = tumbling(0, avatar.rest_offsets)
    export(clip, tmp_path / "a.glb", avatar)
    found = blender(tmp_path / "a.glb", clip.frames)
    np.testing.assert_allclose(
        np.stack([found[UNREAL[j]] for j in LIMBS], 1), clip.joint_positions[:, LIMBS], atol=1e-3
    )


def test_a_bone_map_is_obeyed_and_checked(tmp_path):
    path, names = saved(rigged(NAMELESS), tmp_path), dict(zip(BONES, NAMELESS, strict=True))
    assert Avatar.load(path, {"head": "bone 12"}).bones["head"] == Avatar.load(path).bones["neck"]
    known = Avatar.load(saved(rigged(MIXAMO), tmp_path, "known.glb"))
    np.testing.assert_allclose(Avatar.load(path, names).rest_offsets, known.rest_offsets, atol=1e-6)
    for change, words in (
        ({"hip": "bone 0"}, "'hip'.*nearest are 'hips'"),
        ({"hips": "bone0"}, "'bone0'.*nearest are 'bone 0'"),
        ({"neck": "bone 15"}, "same node"),
        ({"leftHand": "bone 21", "rightHand": "bone 20"}, "leftHand must hang below leftLowerArm"),
    ):
        with pytest.raises(InputError, match=words):
            Avatar.load(path, names | change)


@pytest.mark.parametrize(("own", "expected"), [(170, 1.7), (0.016, 1.6), (5, 1.75), (1.6, 1.6)])
def test_an_avatar_of_no_persons_size_is_scaled_with_a_notice(own, expected, tmp_path, caplog):
    path = saved(rigged(MIXAMO, height=own), tmp_path)
    assert body_height(Avatar.load(path).rest_offsets) == pytest.approx(expected, abs=5e-3)
    assert (f"scaled to {expected:.2f} m" in caplog.text) == (own != expected)
    assert body_height(Avatar.load(path, height=1.5).rest_offsets) == pytest.approx(1.5, abs=1e-3)
    with pytest.raises(InputError, match="Give a height"):
        Avatar.load(path, height=2.5)


def test_a_gltf_takes_in_files_from_its_own_folder_only(tmp_path):
    document, folder = rigged(MIXAMO), tmp_path / "avatar"
    folder.mkdir()
    for path in folder / "my skin.bin", tmp_path / "private.bin":
        path.write_bytes(document.buffer)

    def load(uri):
        content = document.json | {"buffers": [{"uri": uri, "byteLength": len(document.buffer)}]}
        (folder / "a.GLTF").write_text(json.dumps(content), "utf-8-sig")
        return Avatar.load(folder / "a.GLTF").rest_offsets

    np.testing.assert_array_equal(
        load("my%20skin.bin"), load("data:;base64," + base64.b64encode(document.buffer).decode())
    )
    with pytest.raises(InputError, match="outside its folder"):
        load("../private.bin")


def test_files_that_cannot_be_posed_name_the_cause(tmp_path):
    for damage, words in (
        (lambda document: document["nodes"][1].update(scale=[-1, 1, 1]), "mirrored"),
        (lambda document: document["nodes"][22].update(children=[1]), "more than one parent"),
        (lambda document: document.roots.pop(), "no mesh"),
        (lambda document: document["nodes"][21].update(scale=[-1, 1, 1]), "leftHand is mirrored"),
        (lambda document: document["accessors"][0].update(count=10**6), "not valid glTF"),
        (lambda document: document["accessors"][0].update(count=10**9), "limit is 10,000,000"),
        (lambda document: document.json.update(materials=True), "materials are not a list"),
    ):
        document = rigged(MIXAMO)
        damage(document)
        with pytest.raises(InputError, match=words):
            Avatar.load(saved(document, tmp_path))
    whole = rigged(MIXAMO).glb()
    for length in 0, 5, 15, 500, len(whole) - 1:
        (tmp_path / "cut.vrm").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut short"):
            Avatar.load(tmp_path / "cut.vrm")
