"""Which axis of a mesh is up, judged by what its source says and by how it would rest on a level floor."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from rog_models.errors import MeshError
from rog_models.geometry.frames import AXES, Up, upright_rotation

Points = NDArray[np.floating]  # (N, 3), metres.
Faces = NDArray[np.int32]


@dataclass(frozen=True)
class StandingTolerances:
    max_lean_degrees: float = 6.0  # How far an object may rock before it comes to rest; scans are seldom level.
    min_weighted_base: float = 0.1  # Metres. A base this wide may be heavy enough to hold up any overhang.
    roundness: float = 1.12  # An outline rolls if its radius varies by less than this factor, as an octagon's does.
    touching: float = 0.01  # Metres above the floor.
    floor_gap: float = 0.05  # Metres. A mesh rests on a coordinate plane if its lowest point is this near to it,
    floor_gap_share: float = 0.15  # and also nearer than this share of its height.
    hull_cells: int = 96  # Along each side of the grid that thins the vertices of a large mesh.


TOLERANCES = StandingTolerances()


@dataclass(frozen=True, eq=False)
class UpEvidence:
    """What is known of the up axis before the shape is looked at."""

    given: Up | None = None  # By the caller.
    stated: str | None = None  # By the file, or by the standard of its format.
    usual: tuple[str, ...] = ("z",)  # For the format, the most usual first.

    @property
    def presumed(self) -> Up:
        return self.stated or self.usual[0] if self.given is None else self.given


class Rest(Enum):
    """What an object does when it is put down."""

    FIRM = auto()
    ROLLS = auto()  # A ball, or a drum on its side.
    ON_RIMS = auto()  # Round, and touching only at its ends, like a dumbbell or a fallen lamp.
    OVERHANGS = auto()  # It stands only if its base is heavy, like an arc lamp.
    TOPPLES = auto()


_STAYS = (Rest.FIRM, Rest.ROLLS)


def checked_up_axis(vertices: Points, faces: Faces, shift: tuple[float, ...], evidence: UpEvidence) -> str:
    """The name of the source's up axis, for a mesh that has been turned upright by `evidence.presumed`.

    `vertices + shift` has the source's origin. A refusal names the axes on which the mesh would stand.
    """
    R_upright_file, up = upright_rotation(evidence.presumed)
    centre = _surface_centre(vertices, faces)

    @cache
    def rest(axis: str) -> Rest:
        R_axis_upright = np.eye(3) if axis == up else upright_rotation(axis)[0] @ R_upright_file.T
        return _rest((vertices - centre) @ R_axis_upright.T, faces)

    def heights(axis: str) -> Points:
        direction = R_upright_file @ AXES[axis]
        return vertices @ direction + direction @ shift

    def is_on_floor(axis: str) -> bool:
        values = heights(axis)
        return bool(abs(values.min()) < min(TOLERANCES.floor_gap, TOLERANCES.floor_gap_share * np.ptp(values)))

    if evidence.given is not None:
        if up == evidence.stated or rest(up) is not Rest.TOPPLES:
            return up
    elif chosen := _likely_axis(up, evidence, rest, is_on_floor):
        return chosen
    standing = (axis for axis in AXES if axis != up and rest(axis) in _STAYS)
    others = " or ".join(f"up='{axis}' ({np.ptp(heights(axis)):.2f} m tall)" for axis in standing)
    cure = f"It would stand with {others}." if others else "Set up to the vector that points up in it."
    if up == evidence.stated or rest(up) is not Rest.TOPPLES:
        cure += f" If it is meant to rest like this, set up='{up}'."
    raise MeshError(f"With {up} as its up axis the object would topple or roll, so that axis is probably wrong. {cure}")


def _likely_axis(
    up: str, evidence: UpEvidence, rest: Callable[[str], Rest], is_on_floor: Callable[[str], bool]
) -> str | None:
    """The presumed axis `up`, or the other of Y and Z, or None if the caller has to say.

    People put the origin at the bottom of a model, so an axis gains by `is_on_floor`.
    """
    other = "y" if up == "z" else "z"
    lead = is_on_floor(other) - is_on_floor(up)
    if evidence.stated:  # Some exporters write a Z-up mesh, unturned, into a format that states Y.
        return None if lead > 0 and rest(up) not in _STAYS and rest(other) is Rest.FIRM else up
    is_usual = other in evidence.usual
    if is_usual and lead > 0 and rest(other) is not Rest.TOPPLES:
        return other
    if is_usual and lead == 0 and rest(up) in (Rest.ON_RIMS, Rest.TOPPLES) and rest(other) is Rest.FIRM:
        return other
    is_in_doubt = lead > 0 or (is_usual and lead == 0)
    if is_in_doubt and rest(up) is Rest.ROLLS and rest(other) is Rest.FIRM:  # A bin on its side, or a barrel?
        return None
    return up if rest(up) in _STAYS else None


def _rest(points: Points, faces: Faces) -> Rest:
    """`points` are Z up, and relative to the centre of mass."""
    hull = ConvexHull(_outermost(points), qhull_options="QJ")
    corners = hull.points[hull.vertices]
    if _has_round_outline(corners):
        return Rest.ROLLS if _rests_on_its_middle(points, faces) else Rest.ON_RIMS
    if _settles(hull):
        return Rest.FIRM
    return Rest.OVERHANGS if _has_wide_base(corners) else Rest.TOPPLES


def _surface_centre(vertices: Points, faces: Faces) -> Points:
    """The centre of mass of a thin shell, which an open mesh has too."""
    a, b, c = (vertices[corner] - vertices[0] for corner in faces.T)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).astype(np.float64)
    if not areas.any():
        raise MeshError("The mesh has no surface: none of its triangles has an area.")
    return vertices[0] + areas @ (a + b + c) / (3 * areas.sum())


def _outermost(points: Points) -> Points:
    """The lowest and highest point over each cell of the floor: nearly the same hull from far fewer points."""
    cells_a_side = TOLERANCES.hull_cells
    if len(points) <= 2 * cells_a_side**2:
        return np.vstack([points, np.zeros(3)])
    ground = points[:, :2] - points[:, :2].min(axis=0)
    cells = (ground / ground.max(axis=0) * (cells_a_side - 1)).astype(np.int64) @ (cells_a_side, 1)
    chosen = np.full((2, cells_a_side**2), -1)
    for row, heights in zip(chosen, (points[:, 2], -points[:, 2]), strict=True):
        least = np.full(cells_a_side**2, np.inf)
        np.minimum.at(least, cells, heights)
        winners = np.flatnonzero(heights == least[cells])
        row[cells[winners]] = winners
    return points[np.unique(chosen[chosen >= 0])]


def _settles(hull: ConvexHull) -> bool:
    """Whether the centre of mass lies over a face of the hull that is nearly level."""
    normals, heights = hull.equations[:, :3], -hull.equations[:, 3]
    level = -normals[:, 2] > np.cos(np.radians(TOLERANCES.max_lean_degrees))
    feet = np.unique((normals[level] * heights[level, None]).round(5), axis=0)
    return any((normals @ foot - heights).max() < 1e-4 for foot in feet)


def _has_round_outline(corners: Points) -> bool:
    """Whether its outline is round when seen from some side."""
    angles = np.radians(np.arange(0, 360, 7.5))
    for heading in np.radians(np.arange(0, 180, 5)):
        outline = np.c_[corners[:, :2] @ (np.cos(heading), np.sin(heading)), corners[:, 2]]
        radii = (outline @ (np.cos(angles), np.sin(angles))).max(axis=0)
        if radii.max() < TOLERANCES.roundness * radii.min():
            return True
    return False


def _rests_on_its_middle(points: Points, faces: Faces) -> bool:
    """Whether a triangle near the floor lies under the centre of mass."""
    low = points[:, 2] < points[:, 2].min() / TOLERANCES.roundness**2
    triangles = points[faces[low[faces].any(axis=1)]]
    is_under = (triangles.min(axis=1) <= TOLERANCES.touching) & (triangles.max(axis=1) >= -TOLERANCES.touching)
    return bool(is_under[:, :2].all(axis=1).any())


def _has_wide_base(corners: Points) -> bool:
    """Whether the hull's corners that touch the floor span `min_weighted_base` in every direction."""
    base = corners[corners[:, 2] < corners[:, 2].min() + TOLERANCES.touching, :2]
    headings = np.radians(np.arange(0, 180, 5))
    return bool(np.ptp(base @ (np.cos(headings), np.sin(headings)), axis=0).min() >= TOLERANCES.min_weighted_base)
