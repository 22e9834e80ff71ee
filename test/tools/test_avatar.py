import base64
import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction
from rog_models.body.skeleton import body_height
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.cli import main
from rog_tools.export import export

from .rigs import BONES, LIMBS, MIXAMO, NAMELESS, OPTIONAL, UNREAL, as_vrm, posed, rigged, saved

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
    for bone in rig["bones"]:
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


def test_fingers_wrap_a_rail_lie_on_a_slab_and_relax_in_the_air(tumbling, play, tmp_path):
    avatar = Avatar.load(saved(rigged(MIXAMO), tmp_path))
    clip = tumbling(0, avatar.rest_offsets, frames=1)
    R_world_hand, palm = clip.world_rotations()[0, 20], clip.joint_positions[0, 22]

    def drop(size, gripping):
        """How far the middle finger's last joint hangs below the knuckle, over a box under the palm."""
        box = trimesh.creation.box(size).apply_translation((0, -0.01, -0.02 - size[2] / 2 - (not gripping)))
        pose = {"object_position": palm[None], "object_rotation": Rotation.from_matrix(R_world_hand).as_quat()[None]}
        held = replace(
            clip, object_vertices=box.vertices, object_faces=box.faces, contacts=[[gripping, 0, 0, 0]], **pose
        )
        export(held, tmp_path / "a.glb", avatar)
        played = play(tmp_path / "a.glb")
        return (played.position("LeftHandMiddle1") - played.position("LeftHandMiddle3"))[0] @ R_world_hand[:, 2]

    assert drop((1, 1, 0.3), True) < 0.012 < drop((1, 1, 0.3), False) < 0.03 < drop((1, 0.03, 0.03), True)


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
    assert 1 < steps.max() < 6 and heights.min() > 0
    assert steps[:, clip.contacts[1:, :2].all(axis=1)].mean() < 0.5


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
    matrices[6], matrices[22:] = np.eye(4).ravel(), 0  # No vertex follows these.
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


def test_a_rig_of_mixed_namings_is_told_only_what_it_lacks(tmp_path):
    mixed = [{"pelvis": "hips", "spine_01": "spine"}.get(name, name) for name in UNREAL]
    assert len(Avatar.load(saved(rigged(mixed), tmp_path)).bones) == len(BONES)
    with pytest.raises(InputError, match=r"names: leftUpperLeg, rightUpperLeg\. .*leftUpperLeg"):
        Avatar.load(saved(rigged([name.replace("thigh", "femur") for name in mixed]), tmp_path))


def test_proportions_that_cannot_be_moved_are_refused_in_the_avatars_terms(tmp_path):
    with pytest.raises(InputError, match=r"proportions are too far from a person's: \w+ is 0\.\d+ m") as caught:
        Avatar.load(saved(rigged(MIXAMO, head=12), tmp_path), height=1.7)
    assert "rest_offsets" not in str(caught.value)


def test_blender_plays_a_scaled_avatar(tumbling, blender, tmp_path):
    avatar = Avatar.load(saved(rigged(UNREAL, a_pose=True, scale=0.01), tmp_path), height=1.9)
    clip = tumbling(0, avatar.rest_offsets)
    export(clip, tmp_path / "a.glb", avatar)
    found = blender(tmp_path / "a.glb", clip.frames)
    np.testing.assert_allclose(
        np.stack([found[UNREAL[j]] for j in LIMBS], 1), clip.joint_positions[:, LIMBS], atol=1e-3
    )


def test_an_unknown_rig_lists_its_missing_bones_and_takes_a_map(tmp_path):
    path, names = saved(rigged(NAMELESS), tmp_path), dict(zip(BONES, NAMELESS, strict=True))
    with pytest.raises(InputError, match=r"hips, leftUpperLeg.*rightHand\. .*bone map"):
        Avatar.load(path)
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


def test_an_avatar_of_another_size_is_scaled_only_when_asked(tmp_path):
    path = saved(rigged(MIXAMO, height=170), tmp_path)
    with pytest.raises(InputError, match=r"170 m tall\. Give a height"):
        Avatar.load(path)
    assert body_height(Avatar.load(path, height=1.5).rest_offsets) == pytest.approx(1.5, abs=1e-3)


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
        (lambda document: document["nodes"][1].update(scale=[1, 2, 1]), "scaled unevenly"),
        (lambda document: document["nodes"][1].update(scale=[-1, 1, 1]), "mirrored"),
        (lambda document: document["nodes"][22].update(children=[1]), "more than one parent"),
        (lambda document: document["extensionsUsed"].append("KHR_draco_mesh_compression"), "without mesh compression"),
        (lambda document: document.roots.pop(), "no mesh"),
        (lambda document: document["nodes"][24].update(scale=[-1, 1, 1]), "leftThumbProximal is mirrored"),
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
