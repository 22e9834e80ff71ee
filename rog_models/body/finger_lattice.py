"""The poses that a digit can take, as a lattice, and the tuning numbers of the search among them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rog_models.body.fingers import BEND_AXES, RELAXED_ANGLES, THUMB, Hands, rotations_from_angles
from rog_models.jit import Array

Triple = tuple[float, float, float]


class GraspTuning(NamedTuple):
    """Metres and frames, but angles in degrees. A triple is a digit's spread, its first joint's bend and its curl."""

    # The lattices, counted from the relaxed pose. Both have as many poses.
    finger_step: Triple = 1, 9, 11
    finger_lowest: tuple[int, int, int] = 0, -7, -2  # Steps.
    finger_counts: tuple[int, int, int] = 1, 16, 10
    thumb_step: Triple = 15, 13, 18
    thumb_lowest: tuple[int, int, int] = -3, -2, -1
    thumb_counts: tuple[int, int, int] = 8, 5, 4
    last_joint_share: float = 0.75  # Of the curl, which is the middle joint's bend.
    # The poses that a digit tends to with nothing in its way, from the relaxed one.
    finger_open: Triple = 0, -18, -14
    finger_closed: Triple = 0, 36, 44
    thumb_open: Triple = 15, -18, -12
    thumb_closed: Triple = 40, -6, 18
    # Time.
    stride: int = 3  # A pose is chosen at every so many frames: the keys.
    opening: tuple[float, float] = 22, 12  # Before a grasp, the hand starts to open, and is open.
    leaving: tuple[float, float] = 18, 10  # The same backwards, after a release.
    closing: int = 6  # So near to a hold, it may already be closing, or still be opening.
    blur: float = 1.2
    # Costs at each key.
    pose_cost: float = 1 / 16**2  # For each squared degree from the pose that it tends to,
    holding_pose_cost: float = 1 / 110**2  # or this while it holds or closes.
    bent_back_cost: float = 1 / 25  # For each degree of a first joint past straight.
    in_palm_cost: float = 1 / 0.004  # For each metre that the thumb is in the palm or the first finger.
    change_cost: tuple[float, float] = 1 / 45, 1 / 30**2  # For each degree from the key before, and for each squared.
    tip_cost: float = 150  # For each metre between the surface and a holding fingertip's end and pad,
    wrap_cost: float = 30  # and between each joint before it and the surface,
    pulled: tuple[float, float] = 0.003, 0.03  # within this range.
    overlap_cost: float = 1 / 0.002**2  # For each squared metre of the deepest overlap of each bone with anything,
    flesh: float = 0.0003  # beyond this while holding,
    free_gap: float = 0.003  # and counted from this gap otherwise,
    passing_gap: float = 0.25  # and this share of how far the hand moves past the object from a key to the next,
    widest_gap: float = 0.012  # up to this.
    # What is looked at.
    reach: float = 0.12  # From the palm joint, beyond which no digit touches anything.
    buried: float = 0.008  # Past a sphere that is this deep in the object, the rest of a digit is taken to be too.
    unmoved: float = 0.002  # A hand that has moved less on the object meets the same surface.
    support_radius: float = 0.3  # Round a grip where the object rests, its support is taken to be this wide.


GRASP = GraspTuning()

# A digit's skin is three spheres on each bone. The last two are small: the very end of the fingertip, and its pad.
SPHERE_BONES = np.repeat(range(3), 3)
_SPHERE_SHARES = np.array([1 / 3, 2 / 3, 1, 1 / 3, 2 / 3, 1, 0.55, 0.88, 0.6])  # Of the bone's length,
_SPHERE_SIZES = np.array([1, 1, 1, 1, 1, 1, 1, 0.4, 0.3])  # and of its radius.


class Lattice(NamedTuple):
    """S poses for each of the 5 digits, with the curl changing fastest, and their spheres in the wrists' frames."""

    counts: Array  # (5, 3)
    steps: Array  # (5, 3) degrees
    poses: Array  # (5, S, 3) degrees from the relaxed pose
    habits: Array  # (5, 2, 3): the open and the closed pose
    strain: Array  # (5, S): what a pose costs wherever the hand is
    centres: Array  # (2, 5, S, 9, 3)
    radii: Array  # (5, 9)

    @staticmethod
    def of(rest_offsets: NDArray[np.float32]) -> "Lattice":
        return _lattice(rest_offsets.astype(np.float32).tobytes())


def joint_angles(poses: NDArray[np.floating]) -> NDArray[np.float64]:
    """The (..., 5, 4) radians that `rotations_from_angles` takes, for (..., 5, 3) poses."""
    return RELAXED_ANGLES + np.radians(poses[..., [0, 1, 2, 2]] * (1, 1, 1, GRASP.last_joint_share))


def _by_digit(name: str) -> NDArray[np.float64]:
    return np.array([getattr(GRASP, f"{'thumb' if digit == THUMB else 'finger'}_{name}") for digit in range(5)], float)


@lru_cache(maxsize=16)
def _lattice(packed_offsets: bytes) -> Lattice:
    hands, counts = Hands.of(np.frombuffer(packed_offsets, np.float32).reshape(-1, 3)), _by_digit("counts").astype(int)
    indices = np.array([list(np.ndindex(*own)) for own in counts])
    poses = (indices + _by_digit("lowest")[:, None]) * _by_digit("step")[:, None]
    angles = joint_angles(poses.swapaxes(0, 1))
    rotations = rotations_from_angles(np.stack([angles, angles], axis=1))
    posed = hands.posed(np.zeros((1, 2, 3)), np.tile(np.eye(3), (len(angles), 2, 1, 1)), rotations)
    points = np.concatenate([posed.joints.reshape(-1, 2, 5, 3, 3), posed.tips.reshape(-1, 2, 5, 1, 3)], axis=3)
    starts, ends = points[..., SPHERE_BONES, :], points[..., SPHERE_BONES + 1, :]
    centres = starts + _SPHERE_SHARES[:, None] * (ends - starts)
    near, far = hands.radii[0][:, SPHERE_BONES], hands.radii[0][:, np.minimum(SPHERE_BONES + 1, 2)]
    radii = _SPHERE_SIZES * (near + _SPHERE_SHARES * (far - near))
    pads = np.cross(BEND_AXES, hands.bones[:, :, 2])
    pads *= ((far - radii)[:, -1] / np.linalg.norm(pads, axis=-1))[..., None]
    centres[..., -1, :] += (posed.rotations.reshape(-1, 2, 5, 3, 3, 3)[:, :, :, 2] @ pads[..., None])[..., 0]
    strain = GRASP.bent_back_cost * np.degrees(-angles[..., 1].T).clip(0) * (np.arange(5) != THUMB)[:, None]
    # The palm and the fingers are a slab, up to the first finger's edge. The thumb's last two bones pass under it.
    (edge, _, level), thumb = hands.knuckles[0, 0], centres[:, 0, THUMB, 3:]
    room = np.hypot((thumb[..., 0] - edge).clip(0), thumb[..., 2] - level) - radii[THUMB, 3:] - hands.radii[0, THUMB, 0]
    strain[THUMB] += GRASP.in_palm_cost * (-room.min(axis=1)).clip(0)
    return Lattice(
        counts,
        _by_digit("step"),
        poses.astype(np.float32),
        np.stack([_by_digit("open"), _by_digit("closed")], axis=1),
        np.ascontiguousarray(strain),
        np.ascontiguousarray(centres.transpose(1, 2, 0, 3, 4), np.float32),
        radii,
    )
