"""The person and the object at one time in a clip, as a ScenePose, the fingers' poses and a TF tree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_models.body.fingers import Hands
from rog_models.body.skeleton import BONES, HIPS, JOINT_NAMES, JOINTS, PARENTS, WRISTS
from rog_models.interaction import Floats
from rog_ros.mapping import Make, Message, basics

_REP_155 = {"pelvis": "waist", "spine3": "torso"}
_LINKS = [_REP_155.get(name, name.replace("left_", "l_").replace("right_", "r_")) for name in JOINT_NAMES]
_IDENTITY = (0, 0, 0, 1)
_OF_THE_BODY = "joint_positions", "joint_rotations", "finger_rotations"
_FIELDS = *_OF_THE_BODY, "object_position", "object_rotation"


@dataclass(frozen=True)
class FrameNames:
    """The names of the TF frames. As in REP-155, each ends with the body's id."""

    world: str = "map"
    body_id: str = "rog"

    def link(self, name: str) -> str:
        return f"{name}_{self.body_id}"

    def joint(self, joint: int) -> str:
        return self.link(_LINKS[joint])


@dataclass(frozen=True, eq=False)
class SceneState:
    """The fields of an Interaction at one time, interpolated between its frames. Metres, and quaternions xyzw."""

    clip: Interaction
    time: float
    joint_positions: Floats  # (24, 3), in the world
    joint_rotations: Floats  # (22, 4), each relative to its parent
    finger_rotations: Floats  # (30, 4), likewise
    object_position: Floats  # Of the mesh's frame, in the world
    object_rotation: Floats
    contacts: NDArray[np.bool_]  # (4,)

    @classmethod
    def at(cls, clip: Interaction, time: float) -> "SceneState":
        """`time` is in seconds, from 0 to the clip's duration."""
        frame = min(time * clip.fps, clip.frames - 1)
        before, share = int(frame), frame % 1
        after = min(before + 1, clip.frames - 1)
        fields = {name: getattr(clip, name) for name in _FIELDS}
        mixed = {name: _mixed(name, values[before], values[after], share) for name, values in fields.items()}
        return cls(clip, time, contacts=clip.contacts[round(frame)], **mixed)

    def faded_in(self, old: "SceneState", share: float) -> "SceneState":
        """That share of the way from another state of the same person to this one."""
        is_same_object = np.array_equal(old.clip.object_vertices[:3], self.clip.object_vertices[:3])
        names = _FIELDS if is_same_object and old.clip.part == self.clip.part else _OF_THE_BODY
        mixed: dict[str, Any] = {name: _mixed(name, getattr(old, name), getattr(self, name), share) for name in names}
        return replace(self, **mixed)

    @cached_property
    def world_rotations(self) -> NDArray[np.floating]:
        """(24, 3, 3): each joint's rotation in the world. A palm turns with its wrist."""
        world = Rotation.from_quat([*self.joint_rotations, *[_IDENTITY] * (JOINTS - BONES)]).as_matrix()
        for joint in range(1, JOINTS):
            world[joint] = world[PARENTS[joint]] @ world[joint]
        return world

    @property
    def body_pose(self) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """The origin and the (3, 3) rotation of the frame `body`, which REP-155 puts between the hips."""
        R_world_body = Rotation.from_quat(self.joint_rotations[0]).as_matrix()
        return self.joint_positions[0] + R_world_body @ self.clip.rest_offsets[HIPS].mean(axis=0), R_world_body

    @property
    def key_points(self) -> NDArray[np.floating]:
        """(24, 3), in the world."""
        return self.in_world(self.clip.key_points)

    def in_world(self, points: NDArray[np.floating]) -> NDArray[np.floating]:
        """From (..., 3) points of the mesh's frame."""
        return points @ Rotation.from_quat(self.object_rotation).as_matrix().T + self.object_position


def _mixed(name: str, a: Floats, b: Floats, share: float) -> Floats:
    """That share of the way from one value of a field to another. For small rotations, this is as good as slerp."""
    if "rotation" not in name:
        return (a + share * (b - a)).astype(np.float32)
    between = (1 - share) * a + share * b * np.where((a * b).sum(-1, keepdims=True) < 0, -1, 1)
    return (between / np.linalg.norm(between, axis=-1, keepdims=True)).astype(np.float32)


def scene_pose(make: Make, state: SceneState, header: Message, request_id: str) -> Message:
    return make(
        "rog_ros/ScenePose",
        header=header,
        request_id=request_id,
        time=float(state.time),
        joint_positions=state.joint_positions.ravel(),
        joint_rotations=state.joint_rotations.ravel(),
        object=basics.pose(make, state.object_position, state.object_rotation),
        contacts=state.contacts,
    )


def finger_poses(make: Make, state: SceneState, header: Message) -> Message:
    """A PoseArray of the 30 finger joints. As in a ScenePose, places are in the world and rotations are local."""
    wrists = state.joint_positions[None, WRISTS], state.world_rotations[None, WRISTS]
    positions = Hands.of(state.clip.rest_offsets).posed(*wrists, state.finger_rotations[None]).joints[0]
    poses = [basics.pose(make, *each) for each in zip(positions, state.finger_rotations, strict=True)]
    return make("geometry_msgs/PoseArray", header=header, poses=poses)


def tf_tree(make: Make, state: SceneState, frames: FrameNames, nanoseconds: int) -> Message:
    """A TFMessage: world > body > waist > the other joints, and world > object > object_anchor."""
    offsets, rotations = state.clip.rest_offsets, state.joint_rotations
    body, object_ = frames.link("body"), frames.link("object")
    edges = [
        (frames.world, body, state.body_pose[0], rotations[0]),
        (body, frames.joint(0), -offsets[HIPS].mean(axis=0), _IDENTITY),
        *(
            (frames.joint(PARENTS[j]), frames.joint(j), offsets[j], rotations[j] if j < BONES else _IDENTITY)
            for j in range(1, JOINTS)
        ),
    ]
    if state.clip.has_object:
        edges.append((frames.world, object_, state.object_position, state.object_rotation))
        edges.append((object_, frames.link("object_anchor"), state.clip.object_anchor, _IDENTITY))
    stamp = basics.time(make, nanoseconds)
    transforms = [
        make(
            "geometry_msgs/TransformStamped",
            header=make("std_msgs/Header", frame_id=parent, stamp=stamp),
            child_frame_id=child,
            transform=basics.transform(make, position, rotation),
        )
        for parent, child, position, rotation in edges
    ]
    return make("tf2_msgs/TFMessage", transforms=transforms)
