"""The mannequin's meshes on the default body, as tables of cross-sections: rigid shells with balls at the joints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rog_models.body.fingers import FINGER_JOINTS, FINGER_NAMES, Hands, rest_joints
from rog_models.body.skeleton import JOINT_NAMES, JOINTS, MIRRORED, default_offsets

Color = tuple[int, int, int]
SHELL: Color = (232, 226, 214)
JOINT: Color = (58, 68, 84)
ACCENT: Color = (32, 132, 160)

X, Y, Z = np.eye(3)
REST = rest_joints(default_offsets())
_NAMES = (*JOINT_NAMES, *FINGER_NAMES)
_MIRRORED = (*MIRRORED, *(JOINTS + np.roll(range(FINGER_JOINTS), FINGER_JOINTS // 2)).tolist())
_AT = dict(zip(_NAMES, REST, strict=True))


@dataclass(frozen=True)
class Piece:
    """A closed surface in the default body's T-pose, which moves with joint `bone`."""

    bone: int
    vertices: NDArray[np.float64]
    faces: NDArray[np.int64]
    color: Color

    def mirrored(self) -> "Piece":
        return Piece(_MIRRORED[self.bone], self.vertices * (1, -1, 1), self.faces[:, ::-1], self.color)


def pieces() -> list[Piece]:
    """Every piece of the figure."""
    left = [*_leg(), *_shoe(), *_arm(), _palm(), *_fingers()]
    return [*_trunk(), *_head(), *left, *(piece.mirrored() for piece in left)]


def _loft(
    joint: str, color: Color, centres: ArrayLike, radii: ArrayLike, axes: ArrayLike, sides: int, boxy: float = 1
) -> Piece:
    """Superelliptic rings round `centres`, closed at the first and last centre. `boxy` under 1 squares them."""
    path = np.asarray(centres, dtype=float)
    angles = np.arange(sides) * 2 * np.pi / sides
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1).round(12)
    outline = np.sign(circle) * np.abs(circle) ** boxy
    rings = path[1:-1, None] + (outline * np.asarray(radii)[1:-1, None]) @ np.asarray(axes)
    vertices = np.concatenate([rings.reshape(-1, 3), path[[0, -1]]])
    index = np.arange(len(vertices) - 2).reshape(-1, sides)
    index = np.concatenate([np.full((1, sides), index.size), index, np.full((1, sides), index.size + 1)])
    turned = np.roll(index, -1, axis=1)
    upward = np.stack([index[1:-1], turned[1:-1], turned[2:]], axis=-1)
    downward = np.stack([index[:-2], turned[1:-1], index[1:-1]], axis=-1)
    faces = np.concatenate([upward, downward]).reshape(-1, 3)
    inside_out = np.linalg.det(vertices[faces] - vertices.mean(axis=0)).sum() < 0
    return Piece(_NAMES.index(joint), vertices, faces[:, ::-1] if inside_out else faces, color)


def _upright(joint: str, color: Color, rows: Sequence[tuple[float, ...]], sides: int = 16, boxy: float = 1) -> Piece:
    """A piece with level cross-sections, from millimetre rows of (height, centre's x, half depth, half width)."""
    z, x, depth, width = np.array(rows).T / 1000
    return _loft(joint, color, np.c_[x, 0 * x, z], np.c_[depth, width], (X, Y), sides, boxy)


def _limb(
    joint: str,
    start: ArrayLike,
    end: ArrayLike,
    rows: Sequence[tuple[float, ...]],
    sides: int = 12,
    color: Color = SHELL,
) -> Piece:
    """A piece from `start` to `end`. A row is a share of that way, then mm: forward shift, half depth, half height."""
    share, shift, depth, thickness = (np.array(rows) / (1, 1000, 1000, 1000)).T
    way = np.subtract(end, start)
    across = np.cross(way, X) / np.linalg.norm(np.cross(way, X))
    forward = np.cross(across, way) / np.linalg.norm(way)
    centres = start + share[:, None] * way + shift[:, None] * forward
    return _loft(joint, color, centres, np.c_[depth, thickness], (forward, across), sides)


def _ball(joint: str, centre: ArrayLike, radii: ArrayLike, color: Color = JOINT, sides: int = 10) -> Piece:
    x, y, z = np.broadcast_to(radii, 3)
    angles = np.linspace(0, np.pi, sides // 2 + 2)
    centres = np.asarray(centre) - np.outer(np.cos(angles) * z, Z)
    return _loft(joint, color, centres, np.outer(np.sin(angles), (x, y)), (X, Y), sides)


def _trunk() -> list[Piece]:
    hips = [(795, -18, 0, 0), (805, -18, 45, 32), (845, -24, 84, 104), (895, -28, 104, 152), (945, -22, 101, 154),
            (995, -17, 91, 134), (1022, -17, 85, 123), (1034, -15, 72, 112), (1036, -15, 0, 0)]  # fmt: skip
    waist = [(960, -18, 0, 0), (985, -18, 68, 100), (1035, -16, 79, 113), (1085, -16, 80, 110),
             (1140, -17, 82, 110), (1195, -20, 72, 108), (1225, -20, 0, 0)]  # fmt: skip
    chest = [(1128, -16, 0, 0), (1130, -18, 76, 106), (1144, -18, 92, 122), (1200, -18, 101, 130),
             (1265, -13, 112, 146), (1325, -15, 114, 158), (1380, -26, 99, 155), (1425, -38, 76, 134),
             (1455, -46, 56, 88), (1472, -46, 44, 52), (1474, -46, 0, 0)]  # fmt: skip
    neck = [(1410, -44, 0, 0), (1430, -44, 46, 48), (1490, -38, 43, 43), (1560, -28, 42, 41), (1610, -24, 0, 0)]
    return [
        _upright("pelvis", SHELL, hips, 20, boxy=0.88),
        _upright("spine1", JOINT, waist, boxy=0.92),
        _upright("spine3", ACCENT, chest, 20, boxy=0.85),
        _upright("neck", JOINT, neck, 12),
    ]


def _head() -> list[Piece]:
    skull = [(1517, 42, 0, 0), (1522, 36, 28, 22), (1542, 20, 56, 46), (1575, 2, 78, 63), (1615, -9, 92, 73),
             (1655, -13, 97, 77), (1695, -15, 89, 72), (1725, -17, 68, 55), (1744, -18, 36, 29),
             (1750, -18, 0, 0)]  # fmt: skip
    visor = [(1618, 16, 0, 0), (1621, 16, 69, 69), (1638, 15, 74, 73), (1655, 15, 73, 73), (1658, 15, 0, 0)]
    nose = [(1578, 78, 0, 0), (1586, 80, 18, 14), (1605, 78, 13, 10), (1630, 76, 0, 0)]
    return [_upright("head", SHELL, skull), _upright("head", JOINT, visor), _upright("head", SHELL, nose, 6)]


def _leg() -> list[Piece]:
    hip, knee, ankle = _AT["left_hip"] + (0, 0.018, 0), _AT["left_knee"], _AT["left_ankle"]
    thigh = [(-0.2, 0, 0, 0), (-0.14, 0, 48, 44), (0, 0, 79, 73), (0.2, 3, 83, 76), (0.45, 5, 76, 70),
             (0.72, 4, 62, 58), (0.9, 2, 53, 51), (0.96, 1, 43, 42), (0.97, 0, 0, 0)]  # fmt: skip
    shin = [(0.03, 0, 0, 0), (0.04, 0, 40, 40), (0.1, -2, 50, 48), (0.3, -10, 58, 53), (0.5, -6, 50, 46),
            (0.75, -1, 36, 33), (0.92, 0, 31, 28), (0.95, 0, 0, 0)]  # fmt: skip
    return [
        _limb("left_hip", hip, knee, thigh, 14),
        _ball("left_knee", knee, 0.049, sides=12),
        _limb("left_knee", knee, ankle, shin),
        _ball("left_ankle", ankle + 0.008 * Z, 0.033),
    ]


def _shoe() -> list[Piece]:
    def flat_soled(joint: str, rows: Sequence[tuple[float, ...]]) -> Piece:
        """A piece cut off at the floor, from millimetre rows of (x, centre's y, half width, height)."""
        x, y, width, top = np.array(rows).T / 1000
        piece = _loft(joint, ACCENT, np.c_[x, y, top * 0.36], np.c_[width, top * 0.64], (Y, Z), 12, boxy=0.85)
        return replace(piece, vertices=np.maximum(piece.vertices, (-np.inf, -np.inf, 0)))

    heel = [(-112, 78, 0, 60), (-105, 78, 22, 62), (-85, 80, 34, 78), (-45, 85, 38, 88), (-10, 93, 40, 84),
            (35, 104, 45, 62), (75, 113, 47, 49), (90, 116, 0, 44)]  # fmt: skip
    toes = [(55, 110, 0, 44), (72, 113, 46, 48), (108, 118, 43, 42), (135, 119, 30, 34), (148, 119, 0, 28)]
    return [flat_soled("left_ankle", heel), flat_soled("left_foot", toes)]


def _arm() -> list[Piece]:
    collar, shoulder, elbow, wrist = (_AT[f"left_{name}"] for name in ("collar", "shoulder", "elbow", "wrist"))
    yoke = [(0, 0, 0, 0), (0.2, 0, 56, 52), (0.8, 0, 53, 50), (1.02, 0, 42, 40), (1.15, 0, 0, 0)]
    upper = [(-0.17, 0, 0, 0), (-0.1, 0, 35, 35), (0.04, 0, 53, 53), (0.2, 0, 53, 51), (0.4, 0, 46, 44),
             (0.62, 1, 45, 42), (0.87, 0, 37, 35), (0.95, 0, 29, 28), (0.96, 0, 0, 0)]  # fmt: skip
    fore = [(0.04, 0, 0, 0), (0.05, 0, 28, 27), (0.13, 0, 37, 35), (0.3, 0, 40, 37), (0.6, 0, 32, 28),
            (0.92, 0, 25, 19), (0.96, 0, 0, 0)]  # fmt: skip
    return [
        _limb("left_collar", collar, shoulder, yoke, 10, JOINT),
        _limb("left_shoulder", shoulder, elbow, upper),
        _ball("left_elbow", elbow, 0.034),
        _limb("left_elbow", elbow, wrist, fore),
        _ball("left_wrist", wrist, (0.024, 0.022, 0.02), sides=8),
    ]


def _palm() -> Piece:
    rows = [
        (0.06, 0, 0, 0),
        (0.1, 0, 23, 15),
        (0.4, -3, 37, 17),
        (0.8, -8, 41, 13),
        (0.97, -4, 34, 10),
        (1.02, 0, 0, 0),
    ]
    return _limb("left_wrist", _AT["left_wrist"], _AT["left_palm"], rows, 12)


def _fingers() -> list[Piece]:
    """A tapering capsule for each bone. It is round about its joints, so that a bent finger shows no gap."""
    hands, found = Hands.of(default_offsets()), []
    for index, name in enumerate(FINGER_NAMES[: FINGER_JOINTS // 2]):
        digit, bone = divmod(index, 3)
        way, (near, far) = hands.bones[0, digit, bone], 1000 * hands.radii[0, digit, [bone, min(bone + 1, 2)]]
        length = 1000 * float(np.linalg.norm(way))
        end = length - far * (bone == 2)  # The last bone reaches to the end of the skin.
        rings = [(-near, 0), (-0.7 * near, 0.7 * near), (0, near), (end, far), (end + 0.7 * far, 0.7 * far)]
        rows = [(at / length, 0, radius, radius) for at, radius in [*rings, (end + far, 0)]]
        found.append(_limb(name, _AT[name], _AT[name] + way, rows, 8))
    return found
