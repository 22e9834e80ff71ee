"""Whether an object would stay as it is put on the floor. If not, its up axis is probably wrong."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from rog_models.errors import MeshError
from rog_models.geometry.frames import AXES, upright_rotation

MAX_LEAN_DEGREES = 6.0  # How far it may rock before it comes to rest; scans are seldom level.
MIN_WEIGHTED_BASE = 0.1  # Metres. A base this wide may be heavy enough to hold up any overhang.

_ROUNDNESS = 1.12  # An outline rolls if its radius varies by less than this factor, as an octagon's does.
_TOUCHING = 0.01  # Metres above the floor.
_GRID = 96  # Cells a side, for thinning the vertices of a large mesh.

Points = NDArray[np.floating]
Faces = NDArray[np.int32]


def check_standing(vertices: Points, faces: Faces, R_upright_file: Points, up: str, up_is_given: bool) -> None:
    """Refuse an upright mesh that would fall or roll over, and name the axes on which it would not."""
    points = vertices - _surface_centre(vertices, faces)
    if _stands(points, faces, up_is_given):
        return
    in_file = points @ R_upright_file
    others = [
        f"up='{axis}' ({np.ptp(in_file @ vector):.2f} m tall)"
        for axis, vector in AXES.items()
        if axis != up and _stands(in_file @ upright_rotation(axis)[0].T, faces, up_is_given=False)
    ]
    cure = f"It would stand with {' or '.join(others)}." if others else "Set up to the vector that points up in it."
    if not up_is_given and _stands(points, faces, up_is_given=True):
        cure += f" If it is meant to rest like this, set up='{up}'."
    raise MeshError(f"With {up} as its up axis the object would topple or roll, so that axis is probably wrong. {cure}")


def _stands(points: Points, faces: Faces, up_is_given: bool) -> bool:
    """`points` are relative to the centre of mass."""
    hull = ConvexHull(_outermost(points), qhull_options="QJ")
    corners = hull.points[hull.vertices]
    if _rolls(corners):
        if _rests_on_its_middle(points, faces):  # A ball or a drum.
            return True
        if not up_is_given:  # A lamp on its side, on the rims of its base and its shade.
            return False
    return _settles(hull) or (up_is_given and _has_wide_base(corners))


def _surface_centre(vertices: Points, faces: Faces) -> Points:
    """The centre of mass of a thin shell, which an open mesh has too."""
    a, b, c = (vertices[corner] - vertices[0] for corner in faces.T)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).astype(np.float64)
    if not areas.any():
        raise MeshError("The mesh has no surface: none of its triangles has an area.")
    return vertices[0] + areas @ (a + b + c) / (3 * areas.sum())


def _outermost(points: Points) -> Points:
    """The lowest and highest point over each cell of the floor: nearly the same hull from far fewer points."""
    if len(points) <= 2 * _GRID**2:
        return np.vstack([points, np.zeros(3)])
    ground = points[:, :2] - points[:, :2].min(axis=0)
    cells = (ground / ground.max(axis=0) * (_GRID - 1)).astype(np.int64) @ (_GRID, 1)
    chosen = np.full((2, _GRID**2), -1)
    for row, heights in zip(chosen, (points[:, 2], -points[:, 2]), strict=True):
        least = np.full(_GRID**2, np.inf)
        np.minimum.at(least, cells, heights)
        winners = np.flatnonzero(heights == least[cells])
        row[cells[winners]] = winners
    return points[np.unique(chosen[chosen >= 0])]


def _settles(hull: ConvexHull) -> bool:
    """Whether the centre of mass lies over a face of the hull that is nearly level."""
    normals, heights = hull.equations[:, :3], -hull.equations[:, 3]
    level = -normals[:, 2] > np.cos(np.radians(MAX_LEAN_DEGREES))
    feet = np.unique((normals[level] * heights[level, None]).round(5), axis=0)
    return any((normals @ foot - heights).max() < 1e-4 for foot in feet)


def _rolls(corners: Points) -> bool:
    """Whether its outline is round when seen from some side."""
    angles = np.radians(np.arange(0, 360, 7.5))
    for heading in np.radians(np.arange(0, 180, 5)):
        outline = np.c_[corners[:, :2] @ (np.cos(heading), np.sin(heading)), corners[:, 2]]
        radii = (outline @ (np.cos(angles), np.sin(angles))).max(axis=0)
        if radii.max() < _ROUNDNESS * radii.min():
            return True
    return False


def _rests_on_its_middle(points: Points, faces: Faces) -> bool:
    """Whether a triangle near the floor lies under the centre of mass."""
    low = points[:, 2] < points[:, 2].min() / _ROUNDNESS**2
    triangles = points[faces[low[faces].any(axis=1)]]
    return bool(((triangles.min(axis=1) <= _TOUCHING) & (triangles.max(axis=1) >= -_TOUCHING))[:, :2].all(axis=1).any())


def _has_wide_base(corners: Points) -> bool:
    base = corners[corners[:, 2] < corners[:, 2].min() + _TOUCHING, :2]
    headings = np.radians(np.arange(0, 180, 5))
    return bool(np.ptp(base @ (np.cos(headings), np.sin(headings)), axis=0).min() >= MIN_WEIGHTED_BASE)
