"""Rigged characters of the tests' own making."""

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import mannequin
from rog_models.body.skeleton import PARENTS, default_offsets
from rog_tools.avatar.names import FINGERS, MIXAMO_JOINTS, VRM_FINGERS, VRM_JOINTS
from rog_tools.avatar.new_bones import NewBone, add_bone
from rog_tools.avatar.rig import Rig, affine, split_matrix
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


def rigged(
    names,
    seed=0,
    without=(),
    a_pose=False,
    scale=1.0,
    yaw=0.0,
    height=1.7,
    matrices=False,
    head=1.0,
    arms=1.12,
    fingers=1.0,
    heels=0.0,
):
    """A long-armed mannequin with fingers, on bones whose own axes point anywhere, under a scaled armature."""
    rng, offsets = np.random.default_rng(seed), default_offsets()
    offsets[18:22] *= arms
    figure = mannequin(offsets).with_fingers()
    order = [*range(22), *(24 + VRM_FINGERS.index(bone) for bone in HANDS)]  # The figure's joint for each of BONES.
    owners = np.array([order.index({22: 20, 23: 21}.get(bone, bone)) for bone in range(54)])[figure.bones]
    places, vertices = figure.joints[order].astype(float), figure.vertices.astype(float)
    parents = [*PARENTS[:22], *(bone - 1 if n % 3 else 20 + n // 15 for n, bone in enumerate(range(22, 52)))]
    for first in range(22, 52, 3):
        for points, own in (vertices, owners), (places, np.arange(52)):
            inside = (first <= own) & (own < first + 3)
            points[inside] = places[first] + fingers * (points[inside] - places[first])
    vertices[np.isin(owners, (7, 8)) & (vertices[:, 0] < places[7, 0]), 0] -= heels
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
    skin = np.einsum("vij,vj->vi", np.array([moves[b] for b in owners]), np.c_[vertices, np.ones(len(owners))])
    on_head, neck = owners == 15, moves[15] @ (*places[15], 1)
    skin[on_head] = neck + head * (skin[on_head] - neck)
    attributes = {
        "POSITION": skin[:, :3].astype("f4"),
        "JOINTS_0": np.outer([nodes[bone] - 1 for bone in owners], (1, 0, 0, 0)).astype("u1"),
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
    meta = {"name": "Test", "authors": ["rog_ros"], "licenseUrl": "https://vrm.dev/licenses/1.0/"}
    content = {"specVersion": f"{version}.0", "meta": meta, "humanoid": {"humanBones": bones}}
    document.json |= {"extensionsUsed": [name], "extensions": {name: content}}
    return document


def posed(document, seed=0):
    """With every bone's node turned at random, away from the pose that the skin was bound in."""
    rng = np.random.default_rng(seed)
    for node in (document["nodes"][joint] for joint in document["skins"][0]["joints"]):
        turned = Rotation.from_quat(node["rotation"]) * Rotation.from_rotvec(rng.normal(0, 0.4, 3))
        node["rotation"] = turned.as_quat().tolist()
    return document


def node_named(document, name):
    return next(index for index, node in enumerate(document["nodes"]) if node.get("name") == name)


def rehung(document, name, parent):
    """With one bone below another parent, in the same place."""
    rig, node, above = Rig.of(document), node_named(document, name), node_named(document, parent)
    document["nodes"][rig.parents[node]]["children"].remove(node)
    if not document["nodes"][rig.parents[node]]["children"]:
        del document["nodes"][rig.parents[node]]["children"]
    document["nodes"][above].setdefault("children", []).append(node)
    document["nodes"][node].update(split_matrix(np.linalg.solve(rig.world[above], rig.world[node])))
    return document


def with_bone_between(document, first, second, name):
    """With a bone halfway between two, that hangs from the first and has the skin from there on."""
    rig, nodes = Rig.of(document), [node_named(document, each) for each in (first, second)]
    start, end = map(rig.position, nodes)
    add_bone(document, rig, nodes[0], NewBone(name, first, (start + end) / 2, (end - start) / 2))
    return document


def saved(document, folder, name="avatar.glb"):
    (folder / name).write_bytes(document.glb())
    return folder / name
