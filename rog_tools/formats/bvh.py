"""The body's motion as BVH: Y up, resting in the T-pose. The format has no place for the object."""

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

_TOE_LENGTH = 0.06  # Metres, from the toe joint to its end site.
# One Euler order for all joints, since LAFAN-style readers apply the root's to every joint. Gimbal lock is at 90
# degrees about the middle axis. The heading and the elbows pass that about Y, and the hips and the knees about X.
_ORDER = "YZX"


def write_bvh(clip: Interaction, path: Path, units_per_metre: float) -> None:
    """Write the clip. BVH states no unit, and most readers assume centimetres: `units_per_metre=100`."""
    rotations = body_rotations(clip)
    angles = [_degrees(rotations[:, joint]) for joint in _depth_first(0) if joint < BONES]
    motion = np.concatenate([clip.joint_positions[:, 0] @ R_YUP_WORLD.T * units_per_metre, *angles], axis=1)
    header = ["HIERARCHY", *_block(0, clip.rest_offsets, units_per_metre), "MOTION", f"Frames: {clip.frames}"]
    np.savetxt(path, motion, "%.5f", header="\n".join([*header, f"Frame Time: {1 / clip.fps:.8f}"]), comments="")


def _children(joint: int) -> list[int]:
    return [child for child in range(JOINTS) if PARENTS[child] == joint]


def _depth_first(joint: int) -> list[int]:
    return [joint, *(below for child in _children(joint) for below in _depth_first(child))]


def _degrees(matrices: NDArray[np.floating]) -> NDArray[np.floating]:
    """(T, 3, 3) rotations as (T, 3) Euler angles that do not jump by a full turn between frames."""
    with warnings.catch_warnings(action="ignore"):  # In gimbal lock the angles are ambiguous, but still right.
        return np.degrees(np.unwrap(Rotation.from_matrix(matrices).as_euler(_ORDER), axis=0))


def _block(joint: int, offsets: NDArray[np.floating], scale: float) -> Iterator[str]:
    """The lines of the hierarchy for a joint and all below it. A palm is its hand's end site."""
    if joint >= BONES:
        yield from _end_site(offsets[joint] * scale)
        return
    channels = [f"{axis}position" for axis in "XYZ" if not joint] + [f"{axis}rotation" for axis in _ORDER]
    inside = [_offset(offsets[joint] * scale), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    inside += [line for child in _children(joint) for line in _block(child, offsets, scale)]
    if not _children(joint):
        tip = (0, 0, CROWN_SHARE * body_height(offsets)) if joint == HEAD else (_TOE_LENGTH, 0, 0)
        inside += _end_site(np.array(tip) * scale)
    yield from (f"{'JOINT' if joint else 'ROOT'} {MIXAMO_JOINTS[joint]}", "{", *(f"\t{line}" for line in inside), "}")


def _end_site(offset: NDArray[np.floating]) -> list[str]:
    return ["End Site", "{", f"\t{_offset(offset)}", "}"]


def _offset(offset: NDArray[np.floating]) -> str:
    return "OFFSET {:.6f} {:.6f} {:.6f}".format(*R_YUP_BODY @ offset)
