"""The person and the object at one time in a clip, as a ScenePose and as a TF tree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_models.body.skeleton import BONES, HIPS, JOINT_NAMES, JOINTS, PARENTS
from rog_models.interaction import Floats
from rog_ros.mapping import Make, Message, basics

_REP_155 = {"pelvis": "waist", "spine3": "torso"}
_LINKS = [_REP_155.get(name, name.replace("left_", "l_").replace("right_", "r_")) for name in JOINT_NAMES]
_IDENTITY = (0, 0, 0, 1)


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
    object_position: Floats  # Of the mesh's frame, in the world
    object_rotation: Floats
    contacts: NDArray[np.bool_]  # (4,)

    @classmethod
    def at(cls, clip: Interaction, time: float) -> "SceneState":
        """`time` is in seconds, from 0 to the clip's duration."""
        frame = min(time * clip.fps, clip.frames - 1)
        before, share = int(frame), frame % 1
        after = min(before + 1, clip.frames - 1)

        def lerp(values: Floats) -> Floats:
            return (values[before] + share * (values[after] - values[before])).astype(np.float32)

        def nlerp(values: Floats) -> Floats:
            # For the small rotation between two frames, this is as good as slerp.
            a, b = values[before], values[after]
            between = (1 - share) * a + share * b * np.where((a * b).sum(-1, keepdims=True) < 0, -1, 1)
            return (between / np.linalg.norm(between, axis=-1, keepdims=True)).astype(np.float32)

        body = lerp(clip.joint_positions), nlerp(clip.joint_rotations)
        return cls(
            clip, time, *body, lerp(clip.object_position), nlerp(clip.object_rotation), clip.contacts[round(frame)]
        )

    @property
    def key_points(self) -> NDArray[np.floating]:
        """(24, 3), in the world."""
        return Rotation.from_quat(self.object_rotation).apply(self.clip.key_points.astype(float)) + self.object_position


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


def tf_tree(make: Make, state: SceneState, frames: FrameNames, nanoseconds: int) -> Message:
    """A TFMessage: world > body > waist > the other joints, and world > object > object_anchor."""
    offsets, rotations = state.clip.rest_offsets, state.joint_rotations
    hips = offsets[HIPS].mean(axis=0)  # REP-155 puts the body's origin between the hips.
    body, object_ = frames.link("body"), frames.link("object")
    edges = [
        (frames.world, body, state.joint_positions[0] + Rotation.from_quat(rotations[0]).apply(hips), rotations[0]),
        (body, frames.joint(0), -hips, _IDENTITY),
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
