import base64
import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction
from rog_models.body.mannequin import mannequin
from rog_models.body.skeleton import PARENTS, body_height, default_offsets
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import FINGERS, MIXAMO_JOINTS, VRM_JOINTS
from rog_tools.avatar.rig import affine
from rog_tools.cli import main
from rog_tools.export import export
from rog_tools.formats.gltf import INDEX_DATA, VERTEX_DATA, Gltf

HANDS = [bone for side in FINGERS for finger in FINGERS[side] for bone in finger]
BONES = [*VRM_JOINTS[:22], *HANDS]
SIDED = "thigh", "calf", "foot", "ball", "clavicle", "upperarm", "lowerarm", "hand"
T, C, F, B, L, U, A, H = ([f"{name}_l", f"{name}_r"] for name in SIDED)
UNREAL = ["pelvis", *T, "spine_01", *C, "spine_02", *F, "spine_03", *B, "neck_01", *L, "Head", *U, *A, *H]
UNREAL += [f"{f}_0{n}_{s}" for s in "lr" for f in ("thumb", "index", "middle", "ring", "pinky") for n in (1, 2, 3)]
MIXAMO = [*MIXAMO_JOINTS[:22]]
MIXAMO += [
    f"{s}Hand{f}{n}" for s in ("Left", "Right") for f in ("Thumb", "Index", "Middle", "Ring", "Pinky") for n in "123"
]
NAMELESS = [f"bone {n}" for n in range(len(BONES))]
OPTIONAL = ["chest", "upperChest", "neck", "leftShoulder", "rightShoulder", "leftToes", "rightToes", *HANDS]
LIMBS = [1, 2, 4, 5, 7, 8, 15, 16, 17, 18, 19, 20, 21]


def rigged(names, seed=0, without=(), a_pose=False, scale=1.0, yaw=0.0, height=1.7, matrices=False):
    """A long-armed mannequin with fingers, on bones whose own axes point anywhere, under a scaled armature."""
    rng, offsets = np.random.default_rng(seed), default_offsets()
    offsets[18:22] *= 1.12
    figure = mannequin(offsets)
    places, parents = list(figure.joints[:22]), list(PARENTS[:22])
    for wrist, sign in (20, 1), (21, -1):
        for x, y in (0.05, -0.07), (0.025, 0), (0, 0), (-0.02, 0), (-0.04, -0.01):
            parents += [wrist, len(places), len(places) + 1]
            places += [figure.joints[wrist + 2] + (x, sign * (y + reach), 0) for reach in (0, 0.035, 0.06)]
    bends = {16: (-0.7, 0, 0), 17: (0.7, 0, 0), 18: (0, 0, -0.5), 19: (0, 0, 0.5)} if a_pose else {}
    stand = affine(Rotation.from_euler("y", yaw).as_matrix() @ np.eye(3)[[1, 2, 0]] * height / 1.75)
    armature = affine(Rotation.random(rng=rng).as_matrix() * scale, rng.normal(size=3))
    document, moves, world, nodes = Gltf(), {-1: stand}, {-1: armature}, {}
    nodes[-1] = document.add("nodes", {"name": "Armature", "matrix": armature.T.ravel().tolist()})
    for bone, (parent, place) in enumerate(zip(parents, places, strict=True)):
        bend = Rotation.from_rotvec(bends.get(bone, (0, 0, 0))).as_matrix()
        moves[bone] = moves[parent] @ affine(bend, place - bend @ place)
        if BONES[bone] in without:
            nodes[bone], world[bone] = nodes[parent], world[parent]
            continue
        world[bone] = affine(Rotation.random(rng=rng).as_matrix() * scale, (moves[bone] @ (*place, 1))[:3])
        local = np.linalg.solve(world[parent], world[bone])
        trs = {"translation": local[:3, 3].tolist(), "rotation": Rotation.from_matrix(local[:3, :3]).as_quat().tolist()}
        local[3] = 0, 0, 0, 1
        nodes[bone] = document.add(
            "nodes", {"name": names[bone], **({"matrix": local.T.ravel().tolist()} if matrices else trs)}
        )
        document["nodes"][nodes[parent]].setdefault("children", []).append(nodes[bone])
    kept = [bone for bone in range(len(BONES)) if BONES[bone] not in without]
    skin = np.einsum(
        "vij,vj->vi", np.array([moves[b] for b in figure.bones]), np.c_[figure.vertices, np.ones(len(figure.bones))]
    )
    attributes = {
        "POSITION": skin[:, :3].astype("f4"),
        "JOINTS_0": np.outer([nodes[bone] - 1 for bone in figure.bones], (1, 0, 0, 0)).astype("u1"),
        "WEIGHTS_0": figure.influences[1],
    }
    primitive = {
        "attributes": {name: document.add_array(values, VERTEX_DATA) for name, values in attributes.items()},
        "indices": document.add_array(figure.faces.astype("u4").ravel(), INDEX_DATA),
    }
    unbind = np.linalg.inv([world[bone] for bone in kept]).mT.astype("f4")
    document.add("skins", {"joints": [nodes[bone] for bone in kept], "inverseBindMatrices": document.add_array(unbind)})
    mesh = {"name": "Head", "mesh": document.add("meshes", {"primitives": [primitive]}), "skin": 0}
    document.roots.extend([0, document.add("nodes", mesh)])
    return document


def as_vrm(document, version):
    nodes = {node["name"]: index for index, node in enumerate(document["nodes"])}
    table = {bone: nodes[name] for bone, name in zip(BONES, NAMELESS, strict=True) if name in nodes}
    old = {
        b.replace("ThumbProximal", "ThumbIntermediate").replace("Metacarpal", "Proximal"): n for b, n in table.items()
    }
    bones = (
        {bone: {"node": n} for bone, n in table.items()}
        if version
        else [{"bone": b, "node": n} for b, n in old.items()]
    )
    name = "VRMC_vrm" if version else "VRM"
    document.json |= {"extensionsUsed": [name], "extensions": {name: {"humanoid": {"humanBones": bones}}}}
    return document


def saved(document, folder, name="avatar.glb"):
    (folder / name).write_bytes(document.glb())
    return folder / name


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
        (lambda document: document["accessors"][0].update(count=10**9), "not valid glTF"),
    ):
        document = rigged(MIXAMO)
        damage(document)
        with pytest.raises(InputError, match=words):
            Avatar.load(saved(document, tmp_path))
    whole = rigged(MIXAMO).glb()
    for length in 0, 5, 15, 500, len(whole) - 1:
        (tmp_path / "cut.vrm").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut short|not valid glTF"):
            Avatar.load(tmp_path / "cut.vrm")
