"""Characters whose bones have no known names, or that are rigged or stored in unusual ways."""

import copy
from dataclasses import replace

import DracoPy
import meshopt
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rog_models import InputError
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.rig import Rig
from rog_tools.avatar.skin import Skin
from rog_tools.export import export
from rog_tools.formats.gltf import VERTEX_DATA
from rog_tools.formats.meshes import OBJECT_COLOR, mesh_node

from .rigs import (
    BONES,
    HANDS,
    LIMBS,
    MIXAMO,
    NAMELESS,
    OPTIONAL,
    node_named,
    posed,
    rehung,
    rigged,
    saved,
    with_bone_between,
)


def names_of(avatar):
    return {bone: avatar.document["nodes"][node]["name"] for bone, node in avatar.bones.items()}


@pytest.fixture
def plays_exactly(tumbling, play, khronos, tmp_path):
    """Checks an avatar's limb joints in a random clip, and gives the played file."""

    def check(avatar):
        clip, names = tumbling(0, avatar.rest_offsets), names_of(avatar)
        export(clip, tmp_path / "a.glb", avatar)
        played = play(tmp_path / "a.glb")
        found = np.stack([played.position(names[BONES[joint]]) for joint in LIMBS], 1)
        np.testing.assert_allclose(found, clip.joint_positions[:, LIMBS], atol=1e-4)
        assert khronos(tmp_path / "a.glb", warnings=False) == []
        return played

    return check


@pytest.mark.parametrize("seed", range(12))
def test_every_bone_is_found_by_shape(seed, tmp_path):
    rng = np.random.default_rng(seed)
    groups = ["upperChest"], ["neck"], ["leftShoulder", "rightShoulder"], ["leftToes", "rightToes"], HANDS
    without = [bone for group in groups if rng.random() < 0.3 for bone in group]
    build = {"yaw": rng.uniform(-3, 3), "head": rng.uniform(1, 3), "arms": rng.uniform(0.7, 1.3)}
    document = rigged(NAMELESS, seed, without, a_pose=seed % 2, scale=10 ** rng.uniform(-2, 1), **build)
    avatar = Avatar.load(saved(posed(document, seed) if seed % 3 else document, tmp_path))
    assert names_of(avatar) == {bone: name for bone, name in zip(BONES, NAMELESS, strict=True) if bone not in without}


@pytest.mark.parametrize("names", [NAMELESS, MIXAMO], ids=["nameless", "named"])
def test_feet_and_arms_that_hang_from_the_armature_move_with_their_limbs(names, plays_exactly, tmp_path):
    whole, document = Avatar.load(saved(rigged(names), tmp_path)), rigged(names)
    for joint in 7, 8, 13, 14:
        rehung(document, names[joint], "Armature")
    document["nodes"][node_named(document, names[7])]["translation"] = [0.3, 0.2, 0.1]  # In the middle of a step.
    loose = Avatar.load(saved(document, tmp_path))
    np.testing.assert_allclose(loose.rest_offsets, whole.rest_offsets, atol=1e-4)
    skins = [plays_exactly(avatar).vertices(3, skinned=True) for avatar in (whole, loose)]
    np.testing.assert_allclose(*skins, atol=1e-3)
    follows = {link["node"]: link["follows"] for link in loose.live_rig()["links"]}
    assert follows == {names[node]: names[parent] for node, parent in {7: 4, 8: 5, 13: 9, 14: 9}.items()}


def test_legs_may_hang_from_the_spine_and_clavicles_from_the_neck(plays_exactly, tmp_path):
    document = rigged(MIXAMO)
    for joint, parent in {1: 3, 2: 3, 13: 12, 14: 12}.items():
        rehung(document, MIXAMO[joint], MIXAMO[parent])
    plays_exactly(Avatar.load(saved(document, tmp_path)))


@pytest.mark.parametrize("lacking", [("leftHand", "rightHand"), ("leftFoot", "rightFoot"), ("spine",), ("head",)])
def test_a_bone_that_the_rig_lacks_is_added(lacking, plays_exactly, tmp_path):
    whole = Avatar.load(saved(rigged(NAMELESS, without=OPTIONAL), tmp_path))
    avatar = Avatar.load(saved(rigged(NAMELESS, without=[*OPTIONAL, *lacking]), tmp_path))
    assert {bone for bone, name in names_of(avatar).items() if name not in NAMELESS} == set(lacking)
    assert np.abs(avatar.joints - whole.joints)[[7, 8, 10, 11, 20, 21, 22, 23]].max() < 0.05
    assert all(entry["node"] in NAMELESS for entry in avatar.live_rig()["bones"])
    plays_exactly(avatar)


@pytest.mark.parametrize("in_chain", [False, True])
def test_the_forearms_twist_is_spread_from_elbow_to_wrist(in_chain, plays_exactly, tumbling, play, tmp_path):
    document = with_bone_between(rigged(NAMELESS), "bone 18", "bone 20", "extra")
    avatar = Avatar.load(saved(rehung(document, "bone 20", "extra") if in_chain else document, tmp_path))
    assert names_of(avatar)["leftHand"] == "bone 20"
    plays_exactly(avatar)
    turns = np.tile((0.0, 0, 0, 1), (2, 22, 1))
    axis = avatar.rest_offsets[20] / np.linalg.norm(avatar.rest_offsets[20])
    turns[1, 20] = Rotation.from_rotvec(2 * axis).as_quat()
    export(replace(tumbling(0, avatar.rest_offsets, frames=2), joint_rotations=turns), tmp_path / "a.glb", avatar)
    played = play(tmp_path / "a.glb")
    poses = [played.world[played.nodes[name]][:, :3, :3] for name in ("bone 18", "extra", "bone 20")]
    angles = [Rotation.from_matrix(pose[1] @ np.linalg.inv(pose[0])).as_rotvec() @ axis for pose in poses]
    np.testing.assert_allclose(angles, [0.4, 1.6, 2], atol=0.35)


def test_a_slightly_uneven_scale_keeps_the_joints_exact(plays_exactly, tmp_path):
    document = rigged(MIXAMO)
    document.roots[0] = document.add("nodes", {"scale": [1, 1.05, 1], "children": [document.roots[0]]})
    plays_exactly(Avatar.load(saved(document, tmp_path)))


def test_a_stretched_rig_is_bound_again_with_its_shape_and_what_it_wears(plays_exactly, tmp_path):
    document = rigged(MIXAMO)
    document.roots[0] = document.add("nodes", {"scale": [0.8, 1.1, 0.9], "children": [document.roots[0]]})
    hat = mesh_node(document, "Hat", 0.05 * np.eye(3), np.array([(0, 1, 2)]), OBJECT_COLOR)
    document["nodes"][node_named(document, "Head")]["children"] = [document.add("nodes", hat)]
    avatar = Avatar.load(saved(document, tmp_path))
    np.testing.assert_allclose(*(Skin.of(d, Rig.of(d)).points for d in (avatar.document, document)), atol=1e-5)
    plays_exactly(avatar)
    with pytest.raises(InputError, match="apply the scale"):
        avatar.live_rig()


def test_a_named_hand_that_moves_no_skin_is_replaced(plays_exactly, tmp_path):
    whole = Avatar.load(saved(rigged(MIXAMO, without=HANDS), tmp_path))
    document = rigged(MIXAMO, without=HANDS)
    attributes, joints = document["meshes"][0]["primitives"][0]["attributes"], document["skins"][0]["joints"]
    hand, forearm = (joints.index(node_named(document, name)) for name in ("LeftHand", "LeftForeArm"))
    slots = document.array(attributes["JOINTS_0"])
    attributes["JOINTS_0"] = document.add_array(np.where(slots == hand, forearm, slots), VERTEX_DATA)
    avatar = Avatar.load(saved(document, tmp_path))
    assert names_of(avatar) == names_of(whole) | {"leftHand": "leftHand"}
    np.testing.assert_allclose(avatar.joints, whole.joints, atol=0.02)
    plays_exactly(avatar)


def test_clothes_on_a_copy_of_the_skeleton_move_with_the_body(plays_exactly, tmp_path):
    document = rigged(MIXAMO)
    nodes, (skin,) = copy.deepcopy(document["nodes"]), document["skins"]
    for node in nodes:
        node |= {"children": [child + len(nodes) for child in node["children"]]} if "children" in node else {}
    nodes[-1]["skin"] = document.add("skins", skin | {"joints": [joint + len(nodes) for joint in skin["joints"]]})
    document["nodes"].extend(nodes)
    document.roots.extend([root + len(nodes) for root in document.roots])
    played = plays_exactly(Avatar.load(saved(document, tmp_path)))
    np.testing.assert_allclose(*np.split(played.vertices(3, skinned=True), 2), atol=1e-4)


@pytest.mark.parametrize("turn", [-90, 90, 180])
def test_a_nameless_rig_may_lie_down_or_stand_on_its_head(turn, tmp_path):
    document = rigged(NAMELESS)
    rotation = Rotation.from_euler("x", turn, degrees=True).as_quat().tolist()
    document.roots[0] = document.add("nodes", {"rotation": rotation, "children": [document.roots[0]]})
    assert names_of(Avatar.load(saved(document, tmp_path))) == dict(zip(BONES, NAMELESS, strict=True))


def test_what_is_no_humanoid_is_refused(tmp_path):
    armless = [bone for bone in BONES if bone in HANDS or bone.endswith(("Shoulder", "Arm", "Hand"))]
    with pytest.raises(InputError, match=r"no bones for two arms.*hips, leftUpperLeg.*bone map"):
        Avatar.load(saved(rigged(NAMELESS, without=armless), tmp_path))


def with_draco(document):
    (primitive,) = document["meshes"][0]["primitives"]
    arrays = {name: document.array(index) for name, index in primitive["attributes"].items()}
    faces = document.array(primitive["indices"]).reshape(-1, 3)
    generic = {1: arrays["JOINTS_0"], 2: arrays["WEIGHTS_0"]}
    data = DracoPy.encode(arrays["POSITION"], faces, 18, preserve_order=True, generic_attributes=generic)
    view = document.add("bufferViews", {"buffer": 0, "byteOffset": document.append(data), "byteLength": len(data)})
    (position,) = (each["unique_id"] for each in DracoPy.decode(data).attributes if each["attribute_type"] == 0)
    numbers = {"POSITION": position, "JOINTS_0": 1, "WEIGHTS_0": 2}
    primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": numbers}}
    for index in *primitive["attributes"].values(), primitive["indices"]:
        del document["accessors"][index]["bufferView"]
    document.json["extensionsRequired"] = document.json["extensionsUsed"] = ["KHR_draco_mesh_compression"]
    return document["bufferViews"][view]


def with_meshopt(document):
    for index, accessor in enumerate(document["accessors"]):
        rows, view = document.array(index), document["bufferViews"][accessor["bufferView"]]
        mode = "TRIANGLES" if accessor["type"] == "SCALAR" else "ATTRIBUTES"
        data = meshopt.encode_gltf_buffer(rows.ravel() if mode == "TRIANGLES" else rows, mode)
        packed = {"buffer": 0, "byteOffset": document.append(data), "byteLength": len(data), "mode": mode}
        packed |= {"count": len(rows), "byteStride": rows[0].nbytes}
        document.buffer[view["byteOffset"] : view["byteOffset"] + view["byteLength"]] = bytes(view["byteLength"])
        view["extensions"] = {"EXT_meshopt_compression": packed}
    document.json["extensionsRequired"] = document.json["extensionsUsed"] = ["EXT_meshopt_compression"]
    return packed


@pytest.mark.parametrize("compress", [with_draco, with_meshopt])
def test_a_compressed_file_is_read_and_written_plainly(compress, plays_exactly, tmp_path):
    plain, document = Avatar.load(saved(rigged(MIXAMO), tmp_path)), rigged(MIXAMO)
    data = compress(document)
    avatar = Avatar.load(saved(document, tmp_path))
    np.testing.assert_allclose(avatar.rest_offsets, plain.rest_offsets, atol=1e-4)
    played = plays_exactly(avatar)
    assert not played.gltf.extensionsRequired
    np.testing.assert_allclose(played.vertices(1, True), plays_exactly(plain).vertices(1, True), atol=1e-3)
    data["byteLength"] //= 2
    with pytest.raises(InputError, match="data are damaged"):
        Avatar.load(saved(document, tmp_path))


def test_data_that_unpack_to_too_much_are_refused(tmp_path):
    with_meshopt(document := rigged(MIXAMO))["count"] = 10**9
    with pytest.raises(InputError, match="unpacked, it is larger than 512 MiB"):
        Avatar.load(saved(document, tmp_path))


def test_links_that_would_make_a_loop_are_refused():
    document = rigged(MIXAMO)
    with pytest.raises(InputError, match="do not hang together"):
        Rig.of(document).relinked({node_named(document, "Spine"): node_named(document, "Neck")})
