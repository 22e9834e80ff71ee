"""The path of the object's anchor, in the types that planners take. Without an object they are empty."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_ros.mapping import Make, Message, basics


def object_path(make: Make, clip: Interaction, header: Message) -> Message:
    """A nav_msgs/Path. Each pose is stamped with the header's time plus its own time in the clip."""
    start = basics.nanoseconds(header.stamp)
    poses = [
        make(
            "geometry_msgs/PoseStamped",
            header=basics.header(make, header.frame_id, start + elapsed),
            pose=basics.pose(make, position, rotation),
        )
        for elapsed, position, rotation in zip(_nanoseconds(clip), clip.anchor_path, clip.object_rotation, strict=True)
        if clip.has_object
    ]
    return make("nav_msgs/Path", header=header, poses=poses)


def object_joint_trajectory(make: Make, clip: Interaction, header: Message) -> Message:
    """A MultiDOFJointTrajectory with the one joint `object`. Velocities are in the world's axes."""
    rows = zip(_nanoseconds(clip), clip.anchor_path, clip.object_rotation, *_velocities(clip), strict=True)
    points = [
        make(
            "trajectory_msgs/MultiDOFJointTrajectoryPoint",
            transforms=[basics.transform(make, position, rotation)],
            velocities=[make("geometry_msgs/Twist", linear=basics.vector(make, v), angular=basics.vector(make, w))],
            time_from_start=basics.time(make, elapsed, "builtin_interfaces/Duration"),
        )
        for elapsed, position, rotation, v, w in rows
        if clip.has_object
    ]
    return make("trajectory_msgs/MultiDOFJointTrajectory", header=header, joint_names=["object"], points=points)


def _nanoseconds(clip: Interaction) -> list[int]:
    return np.round(clip.times * 1e9).astype(np.int64).tolist()


def _velocities(clip: Interaction) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Linear and angular, by central differences, which are one-sided at the ends."""
    frames = np.arange(clip.frames)
    before, after = np.maximum(frames - 1, 0), np.minimum(frames + 1, clip.frames - 1)
    per_second = clip.fps / np.maximum(after - before, 1)[:, None]
    path, rotations = clip.anchor_path, Rotation.from_quat(clip.object_rotation)
    turn = (rotations[after] * rotations[before].inv()).as_rotvec()
    return (path[after] - path[before]) * per_second, turn * per_second
