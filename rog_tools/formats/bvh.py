"""The body's motion as BVH: metres, Y up, resting in the T-pose. The format has no place for the object."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import BONES, CROWN_SHARE, HEAD, JOINTS, PARENTS, body_height
from rog_models.interaction import Interaction
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.formats.axes import R_YUP_BODY, R_YUP_WORLD, body_rotations

_TOE_LENGTH = 0.06
# Each order has its singular angle, the middle one, on the axis that those joints turn about least.
_ORDERS = {"Hips": "YZX", "Arm": "ZXY", "ForeArm": "YZX", "Hand": "ZYX"}  # XZY for the others.


def write_bvh(clip: Interaction, path: Path) -> None:
    rotations = body_rotations(clip)
    channels = [_degrees(rotations[:, joint], _order(joint)) for joint in _depth_first(0) if joint < BONES]
    motion = np.concatenate([clip.joint_positions[:, 0] @ R_YUP_WORLD.T, *channels], axis=1)
    header = ["HIERARCHY", *_block(0, clip.rest_offsets), "MOTION", f"Frames: {clip.frames}"]
    np.savetxt(path, motion, "%.5f", header="\n".join([*header, f"Frame Time: {1 / clip.fps:.8f}"]), comments="")


def _children(joint: int) -> list[int]:
    return [child for child in range(JOINTS) if PARENTS[child] == joint]


def _depth_first(joint: int) -> list[int]:
    return [joint, *(below for child in _children(joint) for below in _depth_first(child))]


def _order(joint: int) -> str:
    return _ORDERS.get(MIXAMO_JOINTS[joint].removeprefix("Left").removeprefix("Right"), "XZY")


def _degrees(matrices: NDArray[np.floating], order: str) -> NDArray[np.floating]:
    """Euler angles that do not jump by a turn between frames."""
    with warnings.catch_warnings(action="ignore"):  # In gimbal lock the angles are ambiguous, but still right.
        return np.degrees(np.unwrap(Rotation.from_matrix(matrices).as_euler(order), axis=0))


def _block(joint: int, offsets: NDArray[np.floating]) -> Iterator[str]:
    if joint >= BONES:
        yield from _end_site(offsets[joint])
        return
    channels = [f"{axis}position" for axis in "XYZ" if not joint] + [f"{axis}rotation" for axis in _order(joint)]
    inside = [_offset(offsets[joint]), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    inside += [line for child in _children(joint) for line in _block(child, offsets)]
    if not _children(joint):
        tip = (0, 0, CROWN_SHARE * body_height(offsets)) if joint == HEAD else (_TOE_LENGTH, 0, 0)
        inside += _end_site(np.array(tip))
    yield from (f"{'JOINT' if joint else 'ROOT'} {MIXAMO_JOINTS[joint]}", "{", *(f"\t{line}" for line in inside), "}")


def _end_site(offset: NDArray[np.floating]) -> list[str]:
    return ["End Site", "{", f"\t{_offset(offset)}", "}"]


def _offset(offset: NDArray[np.floating]) -> str:
    return "OFFSET {:.6f} {:.6f} {:.6f}".format(*R_YUP_BODY @ offset)
