"""A rigged glTF or VRM humanoid."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.errors import InputError
from rog_models.files import StrPath
from rog_models.interaction import Floats, Interaction
from rog_tools.avatar.bind_pose import bind_pose
from rog_tools.avatar.checks import check_tree, checked_proportions, read_avatar, scale_to_height
from rog_tools.avatar.names import find_bones
from rog_tools.avatar.rig import Array, Rig, affine, local_matrix, rotation_of
from rog_tools.avatar.three_vrm import twin_tracks
from rog_tools.avatar.tpose import body_joints, heights, joint_nodes, t_posed
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.glb import Tracks
from rog_tools.formats.gltf import Gltf, Json


@dataclass(frozen=True, eq=False, repr=False)
class Avatar:
    """A user's character, measured. Give `rest_offsets` to the generator, and the avatar itself to `export`."""

    document: Gltf
    bones: dict[str, int]  # The node of each bone, by its VRM name.
    t_pose: Rig  # In metres, Z up and facing +X.
    joints: Array  # (24, 3): the generator's joints on `t_pose`
    rest_offsets: Floats  # (24, 3): each of those from its parent
    bind_rotations: dict[int, Array]  # (3, 3) from the parent, for each node that the file holds in another pose.
    scale: float  # From the file's own size to the height asked for.

    @classmethod
    def load(cls, path: StrPath, bone_map: Mapping[str, str] | None = None, height: float | None = None) -> "Avatar":
        """Read a .glb, .gltf or .vrm file, or raise an `InputError` that says why it cannot be used.

        Args:
            bone_map: The names of nodes by VRM bone name, for bones that are not found by their own names.
            height: Metres from the soles to the top of the head to scale it to. By default it keeps its size.
        """
        try:
            document = read_avatar(Path(path))
            return cls._measured(document, find_bones(document, bone_map or {}), height)
        except (InputError, OSError) as error:
            raise InputError(f"Cannot use the avatar {path}: {error}") from error
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"Cannot use the avatar {path}: it is not valid glTF 2.0 ({error!r}).") from error

    @classmethod
    def _measured(cls, document: Gltf, bones: dict[str, int], height: float | None) -> "Avatar":
        check_tree(Rig.of(document), bones)
        bound, bind_rotations, R_file_bind = bind_pose(document, bones["hips"])
        rig = t_posed(bound, bones, R_file_bind)
        scale = scale_to_height(*heights(rig, bones, *rig.skin(document)), height)
        if height is not None:
            holder = {"name": "Avatar", "scale": [scale] * 3, "children": document.roots.copy()}
            document.roots[:] = [document.add("nodes", holder)]
            rig = t_posed(bind_pose(document, bones["hips"])[0], bones, R_file_bind)
        joints = body_joints(rig, bones, *rig.skin(document))
        return cls(document, bones, rig, joints, checked_proportions(joints), bind_rotations, scale)

    def live_rig(self) -> Json:
        """What an engine needs to pose this avatar from streamed joints. Bones are in glTF's axes, parents first."""
        rig, rest, hips = self.t_pose, Rig.of(self.document), self.bones["hips"]

        def entry(node: int, **rotations: Array) -> Json:
            quaternions = {key: Rotation.from_matrix(each).as_quat().tolist() for key, each in rotations.items()}
            return {"node": self.document["nodes"][node].get("name", ""), **quaternions}

        t_pose = {node: R_YUP_WORLD @ rig.rotation(node) for node in self._followed_joints}
        return {
            "rest_offsets": self.rest_offsets.tolist(),
            "scale": self.scale,
            "hips_offset": (R_YUP_WORLD @ (rig.position(hips) - self.joints[0])).tolist(),
            "bones": [
                entry(node, t_pose=t_pose[node], normalized=t_pose[node] @ rest.rotation(node).T) | {"joint": joint}
                for node, joint in sorted(self._followed_joints.items(), key=lambda item: item[1])
            ],
            "bind_pose": [entry(node, rotation=rotation) for node, rotation in self.bind_rotations.items()],
        }

    @property
    def _followed_joints(self) -> dict[int, int]:
        """The joint whose world rotation each node takes. Of joints that share a node, that is the outermost."""
        return {node: joint for joint, node in joint_nodes(self.bones).items()}

    def scene(self, clip: Interaction) -> tuple[Gltf, Tracks]:
        """A copy of the avatar's file, and the tracks that play a clip made for its `rest_offsets`."""
        from rog_tools.avatar.fingers import finger_rotations  # Imports torch.

        document, rig, hips = copy.deepcopy(self.document), self.t_pose, self.bones["hips"]
        R_world_joint = clip.world_rotations().astype(float)
        from_t_pose = {node: R_world_joint[:, joint] for node, joint in self._followed_joints.items()}
        from_t_pose |= finger_rotations(rig, self.bones, clip)
        tracks: Tracks = {(n, "rotation"): np.tile(R, (clip.frames, 1, 1)) for n, R in self.bind_rotations.items()}
        for node in sorted(from_t_pose.keys() - {hips}):
            above = next(from_t_pose[ancestor] for ancestor in rig.ancestors(node) if ancestor in from_t_pose)
            R_world_parent = above @ rig.rotation(rig.parents[node])
            tracks[node, "rotation"] = R_world_parent.swapaxes(1, 2) @ from_t_pose[node] @ rig.rotation(node)
        T_parent_file = local_matrix(document["nodes"][hips]) @ np.linalg.inv(Rig.of(document).world[hips])
        T_parent_world = T_parent_file @ affine(R_YUP_WORLD)
        positions = clip.joint_positions[:, 0] + from_t_pose[hips] @ (rig.position(hips) - self.joints[0])
        tracks[hips, "translation"] = positions @ T_parent_world[:3, :3].T + T_parent_world[:3, 3]
        tracks[hips, "rotation"] = rotation_of(T_parent_world) @ from_t_pose[hips] @ rig.rotation(hips)
        for node, _ in tracks:
            _make_animatable(document["nodes"][node])
        return document, tracks | twin_tracks(document, tracks)


def _make_animatable(node: Json) -> None:
    """Split a node's matrix into translation, rotation and scale, since glTF forbids animating a matrix."""
    if "matrix" in node:
        matrix = local_matrix(node)
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        rotation = Rotation.from_matrix(matrix[:3, :3] / scale).as_quat()
        node.update(translation=matrix[:3, 3].tolist(), rotation=rotation.tolist(), scale=scale.tolist())
        del node["matrix"]
