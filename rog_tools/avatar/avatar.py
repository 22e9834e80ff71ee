"""A rigged glTF or VRM humanoid."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import (
    BONES,
    HEIGHT_RANGE,
    PARENTS,
    body_height,
    checked_offsets,
    default_offsets,
    rest_positions,
    scaled_to,
)
from rog_models.errors import InputError, SceneError
from rog_models.files import StrPath
from rog_models.interaction import Floats, Interaction
from rog_tools.avatar.bind_pose import bind_pose
from rog_tools.avatar.names import FINGER_BONES, VRM_JOINTS, find_bones
from rog_tools.avatar.rig import Array, Rig, affine, local_matrix
from rog_tools.avatar.three_vrm import twin_tracks
from rog_tools.avatar.tpose import body_joints, heights, joint_nodes, t_posed
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.glb import Tracks
from rog_tools.formats.gltf import MAX_FILE_BYTES, Gltf, Json

MAX_NODES = 20_000
_MOST_UNEVEN = 1.002  # A bone's largest scale over its smallest.
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


@dataclass(frozen=True, eq=False, repr=False)
class Avatar:
    """Give `rest_offsets` to the generator, and the avatar itself to `export`."""

    document: Gltf
    bones: dict[str, int]
    t_pose: Rig
    joints: Array  # (24, 3): our joints on `t_pose`
    rest_offsets: Floats
    unposed: dict[int, Array]  # The local (3, 3) bind rotation of each node that the file holds in another pose.
    scale: float  # From the file's own size to the height asked for.

    @classmethod
    def load(cls, path: StrPath, bone_map: Mapping[str, str] | None = None, height: float | None = None) -> "Avatar":
        """`bone_map` gives the node's name for VRM bone names. With `height` the avatar is scaled to it."""
        try:
            document = _read(Path(path))
            return cls._fitted(document, find_bones(document, bone_map or {}), height)
        except (InputError, OSError) as error:
            raise InputError(f"Cannot use the avatar {path}: {error}") from error
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"Cannot use the avatar {path}: it is not valid glTF 2.0 ({error!r}).") from error

    @classmethod
    def _fitted(cls, document: Gltf, bones: dict[str, int], height: float | None) -> "Avatar":
        _check_tree(Rig.of(document), bones)
        bound, unposed, R_file_bind = bind_pose(document, bones["hips"])
        rig = t_posed(bound, bones, R_file_bind)
        scale = _scale(*heights(rig, bones, *rig.skin(document)), height)
        if height is not None:
            stand = {"name": "Avatar", "scale": [scale] * 3, "children": document.roots.copy()}
            document.roots[:] = [document.add("nodes", stand)]
            rig = t_posed(bind_pose(document, bones["hips"])[0], bones, R_file_bind)
        joints = body_joints(rig, bones, *rig.skin(document))
        return cls(document, bones, rig, joints, _rest_offsets(joints), unposed, scale)

    def live_rig(self) -> Json:
        """What an engine needs to pose this avatar from streamed joints. Bones are in glTF's axes, parents first."""
        rig, rest, hips = self.t_pose, Rig.of(self.document), self.bones["hips"]

        def entry(node: int, **rotations: Array) -> Json:
            quaternions = {key: Rotation.from_matrix(each).as_quat().tolist() for key, each in rotations.items()}
            return {"node": self.document["nodes"][node].get("name", ""), **quaternions}

        t_pose = {node: R_YUP_WORLD @ rig.rotation(node) for node in self._drivers}
        return {
            "rest_offsets": self.rest_offsets.tolist(),
            "scale": self.scale,
            "hips_offset": (R_YUP_WORLD @ (rig.position(hips) - self.joints[0])).tolist(),
            "bones": [
                entry(node, t_pose=t_pose[node], normalized=t_pose[node] @ rest.rotation(node).T) | {"joint": joint}
                for node, joint in sorted(self._drivers.items(), key=lambda item: item[1])
            ],
            "bind_pose": [entry(node, rotation=rotation) for node, rotation in self.unposed.items()],
        }

    @property
    def _drivers(self) -> dict[int, int]:
        """The joint that each node follows. Where joints share a node, the last one holds the turns of them all."""
        return {node: joint for joint, node in joint_nodes(self.bones).items()}

    def scene(self, clip: Interaction) -> tuple[Gltf, Tracks]:
        """A copy of the avatar's file, and the tracks that play a clip made for its `rest_offsets`."""
        from rog_tools.avatar.fingers import finger_rotations  # Imports torch.

        document, rig, hips = copy.deepcopy(self.document), self.t_pose, self.bones["hips"]
        R_world_joint = clip.world_rotations().astype(float)
        turns = {node: R_world_joint[:, joint] for node, joint in self._drivers.items()}
        turns |= finger_rotations(rig, self.bones, clip)
        tracks: Tracks = {(node, "rotation"): np.tile(R, (clip.frames, 1, 1)) for node, R in self.unposed.items()}
        for node in sorted(turns.keys() - {hips}):
            above = next(turns[ancestor] for ancestor in rig.ancestors(node) if ancestor in turns)
            tracks[node, "rotation"] = (
                (above @ rig.rotation(rig.parents[node])).swapaxes(1, 2) @ turns[node] @ rig.rotation(node)
            )
        rest = Rig.of(document)
        T_parent_world = local_matrix(document["nodes"][hips]) @ np.linalg.inv(rest.world[hips]) @ affine(R_YUP_WORLD)
        linear, shift = T_parent_world[:3, :3], T_parent_world[:3, 3]
        places = clip.joint_positions[:, 0] + turns[hips] @ (rig.position(hips) - self.joints[0])
        tracks[hips, "translation"] = places @ linear.T + shift
        tracks[hips, "rotation"] = linear / np.linalg.norm(linear, axis=0) @ turns[hips] @ rig.rotation(hips)
        for node, _ in tracks:
            _make_animatable(document["nodes"][node])
        return document, tracks | twin_tracks(document, tracks)


def _read(path: Path) -> Gltf:
    if path.suffix.lower() not in (".glb", ".gltf", ".vrm"):
        raise InputError("its name must end in .glb, .gltf or .vrm. Blender converts FBX to these.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB.")
    document = Gltf.parse(path.read_bytes(), path.parent)
    if used := _COMPRESSIONS.intersection(document["extensionsUsed"]):
        raise InputError(f"it is compressed with {min(used)}. Export it without mesh compression.")
    if len(document["nodes"]) > MAX_NODES:
        raise InputError(f"it has {len(document['nodes']):,} nodes and the limit is {MAX_NODES:,}.")
    return document


def _scale(by_skin: float, by_head_bone: float, height: float | None) -> float:
    """The factor that makes the skin `height` tall. A hat alone does not make an avatar too tall to use as it is."""
    low, high = HEIGHT_RANGE
    if height is None and not any(low <= round(own, 3) <= high for own in (by_skin, by_head_bone)):
        raise InputError(f"it is {by_skin:.3g} m tall. Give a height of {low} to {high} m to scale it.")
    if height is not None and not low <= height <= high:
        raise InputError(f"height is {height:g} m. Give a height of {low} to {high} m to scale it.")
    return 1.0 if height is None else height / by_skin


def _rest_offsets(joints: Array) -> Floats:
    """The (24, 3) joints as offsets from their parents, if the generator can move a body of those proportions."""
    offsets = joints - joints[[0, *PARENTS[1:]]]
    try:
        return checked_offsets(offsets)
    except SceneError as error:
        usual = rest_positions(scaled_to(default_offsets(), body_height(offsets)))
        gaps = np.linalg.norm(rest_positions(offsets) - usual, axis=1)[:BONES]
        raise InputError(
            f"its proportions are too far from a person's: {VRM_JOINTS[gaps.argmax()]} is {gaps.max():.2f} m from "
            "its usual place. If it looks like a person, one bone was taken for another: name it in a bone map."
        ) from error


def _check_tree(rig: Rig, bones: dict[str, int]) -> None:
    """Refuse the rigs that rotations alone cannot pose like our skeleton."""
    names = {node: name for name, node in bones.items()}
    for name, node in bones.items():
        if names[node] != name:
            raise InputError(f"{name} and {names[node]} are the same node.")
        if node not in rig.parents:
            raise InputError(f"{name} is not in its scene.")
        if name != "hips" and bones["hips"] not in rig.ancestors(node):
            raise InputError(f"{name} does not hang below hips. Export the bones that deform the mesh as one tree.")
    nodes = joint_nodes(bones)
    for name, node in ((name, bones[name]) for name in (*VRM_JOINTS, *FINGER_BONES) if name in bones):
        stretch = np.linalg.svd(rig.world[node, :3, :3], compute_uv=False)
        uneven = node in nodes.values() and stretch[0] > _MOST_UNEVEN * stretch[2]
        if uneven or np.linalg.det(rig.world[node]) <= 0:
            raise InputError(f"{name} is mirrored or scaled unevenly. Apply the scale before exporting.")
    for joint, node in nodes.items():
        above = next((each for each in rig.ancestors(node) if each in nodes.values()), None)
        if joint and nodes[PARENTS[joint]] not in (node, above):
            raise InputError(
                f"{names[node]} must hang below {names[nodes[PARENTS[joint]]]}, with no other bone between."
            )


def _make_animatable(node: Json) -> None:
    """glTF forbids animating a node that is given as a matrix."""
    if "matrix" in node:
        matrix = local_matrix(node)
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        rotation = Rotation.from_matrix(matrix[:3, :3] / scale).as_quat()
        node.update(translation=matrix[:3, 3].tolist(), rotation=rotation.tolist(), scale=scale.tolist())
        del node["matrix"]
