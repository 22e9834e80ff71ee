"""A rigged glTF or VRM humanoid."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import ANKLES, ELBOWS, SHOULDERS, WRISTS, rest_positions
from rog_models.errors import InputError
from rog_models.files import StrPath
from rog_models.interaction import Floats, Interaction
from rog_tools.avatar.bind_pose import BindPose, bind_pose
from rog_tools.avatar.bones import find_humanoid
from rog_tools.avatar.checks import UnevenScaleError, checked_proportions, read_avatar, scale_to_height
from rog_tools.avatar.clearing import Extremities
from rog_tools.avatar.hands import twist_shares, twisted
from rog_tools.avatar.names import VRM_FINGERS
from rog_tools.avatar.rebinding import rebind, share_skeleton
from rog_tools.avatar.rig import Array, Rig, affine, split_matrix
from rog_tools.avatar.skin import Skin
from rog_tools.avatar.tpose import body_joints, heights, joint_nodes, t_posed
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.gltf import Gltf, Json
from rog_tools.formats.scene import Scene

_LOWEST_CARRIED = 0.5  # Of the hips' height. A bone with skin above the hips in the tree is a root if it lies lower.


@dataclass(frozen=True, eq=False, repr=False)
class Avatar:
    """A user's character, measured. Give `rest_offsets` to the generator, and the avatar itself to `export`."""

    document: Gltf
    bones: dict[str, int]  # The node of each bone, by its VRM name.
    t_pose: Rig  # In metres, Z up and facing +X. Each node is below the one that it moves with.
    joints: Array  # (24, 3): the generator's joints on `t_pose`
    rest_offsets: Floats  # (24, 3): each of those from its parent
    scale: float = 1.0  # From the file's own size to the height asked for.
    held: dict[int, Array] = field(default_factory=dict)  # See `BindPose`.
    links: dict[int, int] = field(default_factory=dict)  # The bone that a node moves with, if not with its parent.
    twists: tuple[dict[int, float], ...] = ()  # For each arm, see `twist_shares`.
    extremities: Extremities = field(default_factory=Extremities)
    own_nodes: int = 0  # How many of the nodes its file has. Any later ones were added.
    is_rebound: bool = False  # Whether its bones were scaled unevenly, so that its skins differ from its file's.

    @classmethod
    def load(cls, path: StrPath, bone_map: Mapping[str, str] | None = None, height: float | None = None) -> "Avatar":
        """Read a .glb, .gltf or .vrm file, or raise an `InputError` that says why it cannot be used.

        Args:
            bone_map: The names of nodes by VRM bone name, for bones that are not found, or are found wrongly.
            height: Metres from the soles to the top of the head to scale it to. By default it keeps its size, unless
                that is no person's.
        """
        try:
            document = read_avatar(Path(path))
            bind = bind_pose(document)
            share_skeleton(document, bind)
            try:
                return cls._measured(copy.deepcopy(document), bind, bone_map or {}, height)
            except UnevenScaleError:
                rebound = cls._measured(document, rebind(document, bind), bone_map or {}, height)
                return replace(rebound, is_rebound=True)
            except InputError:
                if bind.held:  # Some skins were bound in pieces, and only the nodes' own pose puts those together.
                    with suppress(InputError):
                        return cls._measured(document, BindPose({}, np.eye(3)), bone_map or {}, height)
                raise
        except (InputError, OSError) as error:
            raise InputError(f"Cannot use the avatar {path}: {error}") from error
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(f"Cannot use the avatar {path}: it is not valid glTF 2.0 ({error!r}).") from error

    @classmethod
    def _measured(cls, document: Gltf, bind: BindPose, bone_map: Mapping[str, str], height: float | None) -> "Avatar":
        own_nodes = len(document["nodes"])
        bones, links = find_humanoid(document, bind, bone_map)

        def measure() -> tuple[Rig, Skin]:
            rig = t_posed(Rig.of(document, bind.held).relinked(links), bones, bind.R_file_bind)
            return rig, Skin.of(document, rig)

        rig, skin = measure()
        if (scale := scale_to_height(*heights(rig, bones, skin), height)) != 1:
            holder = {"name": "Avatar", "scale": [scale] * 3, "children": document.roots.copy()}
            document.roots[:] = [document.add("nodes", holder)]
            rig, skin = measure()
        joints, nodes, hips = body_joints(document, rig, bones, skin), joint_nodes(bones), bones["hips"]
        offsets, sole = checked_proportions(joints), skin.points[:, 2].min()
        lowest = sole + _LOWEST_CARRIED * (rig.position(hips)[2] - sole)
        links |= {n: hips for n in rig.ancestors(hips) if n in skin.by_owner and rig.position(n)[2] > lowest}
        twists = tuple(twist_shares(rig, skin, nodes[e], nodes[w]) for e, w in zip(ELBOWS, WRISTS, strict=True))
        ends = Extremities.of(rig, skin, bones)
        return cls(document, bones, rig, joints, offsets, scale, bind.held, links, twists, ends, own_nodes)

    def live_rig(self) -> Json:
        """What an engine needs to pose the avatar's own file from streamed joints. It is in glTF's axes."""
        if self.is_rebound:
            raise InputError("This avatar's bones are scaled unevenly. To pose it live, apply the scale in an editor.")
        rig, rest, hips = self.t_pose, Rig.of(self.document), self.bones["hips"]

        def name(node: int) -> Json:
            return {"node": self.document["nodes"][node].get("name", "")}

        def entry(node: int, joint: int) -> Json:
            t_pose = R_YUP_WORLD @ rig.rotation(node)
            both = Rotation.from_matrix([t_pose, t_pose @ rest.rotation(node).T]).as_quat().tolist()
            return name(node) | {"t_pose": both[0], "normalized": both[1], "joint": joint}

        def entries(joints: dict[int, int]) -> list[Json]:
            return [entry(n, joints[n]) for n in sorted(joints, key=joints.__getitem__) if n < self.own_nodes]

        def link(node: int) -> Json:
            bone = next(n for n in (self.links[node], *rig.ancestors(self.links[node])) if n < self.own_nodes)
            offset = np.linalg.solve(rig.world[bone], rig.world[node])
            return name(node) | {"follows": name(bone)["node"]} | split_matrix(offset)

        return {
            "rest_offsets": self.rest_offsets.tolist(),
            "scale": self.scale,
            "hips_offset": (R_YUP_WORLD @ (rig.position(hips) - self.joints[0])).tolist(),
            "bones": entries(self._followed_joints),
            "fingers": entries(self._followed_fingers),
            "bind_pose": [name(node) | split_matrix(local) for node, local in self.held.items()],
            "links": [link(node) for node in rig.subtree(hips) if node in self.links and node < self.own_nodes],
        }

    @property
    def _followed_joints(self) -> dict[int, int]:
        """The joint whose world rotation each node takes. Of joints that share a node, that is the outermost."""
        return {node: joint for joint, node in joint_nodes(self.bones).items()}

    @property
    def _followed_fingers(self) -> dict[int, int]:
        return {self.bones[name]: joint for joint, name in enumerate(VRM_FINGERS) if name in self.bones}

    def scene(self, clip: Interaction) -> Scene:
        """A copy of the avatar's file, posed for each frame of a clip that was made for its `rest_offsets`."""
        moves = self.moves(clip)
        poses = {node: affine(R_YUP_WORLD) @ move @ self.t_pose.world[node] for node, move in moves.items()}
        ankle_height = float(rest_positions(self.rest_offsets)[ANKLES, 2].mean())
        return Scene(copy.deepcopy(self.document), self.bones, self.t_pose, ankle_height, poses, dict(self.held))

    def moves(self, clip: Interaction) -> dict[int, Array]:
        """The (T, 4, 4) rigid transforms from the T-pose to the world, of each node that moves by itself."""
        rig, hips = self.t_pose, self.bones["hips"]
        R_world_joint, R_world_finger = self.extremities.cleared(clip)
        turns = {node: R_world_joint[:, joint] for node, joint in self._followed_joints.items()}
        turns |= {node: R_world_finger[:, joint] for node, joint in self._followed_fingers.items()}

        def about(node: int, turn: Array, carrier: Array) -> Array:
            """Turned about its own place, which moves with another transform."""
            pivot = rig.position(node)
            return affine(turn, (carrier[:, :3, :3] - turn) @ pivot + carrier[:, :3, 3])

        moves = {hips: affine(turns[hips], clip.joint_positions[:, 0] - turns[hips] @ self.joints[0])}
        for node in rig.subtree(hips)[1:]:
            carrier = moves[rig.parents[node]]
            moves[node] = about(node, turns[node], carrier) if node in turns else carrier
        for shares, *arm in zip(self.twists, SHOULDERS, ELBOWS, WRISTS, strict=False):
            for node, share in shares.items():
                turns[node] = twisted(R_world_joint[:, arm], self.rest_offsets[arm[2]].astype(float), share)
                moves[node] = about(node, turns[node], moves[node])
        return {node: moves.get(node, moves[hips]) for node in (*turns, *self.links)}
