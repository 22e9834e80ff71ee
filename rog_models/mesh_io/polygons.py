"""From polygons, whose corners each have a position and perhaps a normal, colour and UV, to a triangle mesh."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from mapbox_earcut import triangulate_float64
from numpy.typing import NDArray
from trimesh import Trimesh
from trimesh.visual import ColorVisuals, TextureVisuals
from trimesh.visual.material import Material

from rog_models.errors import MeshError
from rog_models.mesh_io.limits import check_triangle_count
from rog_models.mesh_io.scene import check_indices

Indices = NDArray[np.int64]
Points = NDArray[np.float64]

# Ear clipping is quadratic at worst, so this bounds the sum of the squared numbers of corners of concave polygons.
_MAX_CLIPPING_WORK = 50_000**2


class Attribute(NamedTuple):
    values: NDArray[Any]  # (N, width)
    indices: Indices  # The row of `values` for each corner of each polygon, in order.


def polygon_mesh(
    positions: Attribute,
    sizes: Indices,
    *,
    normals: Attribute | None = None,
    colors: Attribute | None = None,
    uv: Attribute | None = None,
    material: Material | None = None,
) -> Trimesh:
    """`sizes` counts the corners of each polygon. A material hides the colours, and bad attributes are left out."""
    check_indices(positions.indices, len(positions.values))
    triangles = triangulate(positions, sizes)
    if not len(triangles):
        return Trimesh()
    if material is None and colors is None:
        if len(positions.values) <= len(positions.indices):  # Otherwise, other meshes may share these positions.
            return Trimesh(positions.values, positions.indices[triangles], process=False)
        normals = None
    given = {"positions": positions, "normals": normals} | ({"uv": uv} if material else {"colors": colors})
    usable = {name: each for name, each in given.items() if each and _is_usable(each, len(positions.indices))}
    corners, vertex_of_corner = _distinct_corners(list(usable.values()))
    found = {name: values[indices[corners]] for name, (values, indices) in usable.items()}
    rgba = _rgba(found["colors"]) if "colors" in found else None
    visual = TextureVisuals(found.get("uv"), material) if material else ColorVisuals(vertex_colors=rgba)
    faces = vertex_of_corner[triangles]
    return Trimesh(found["positions"], faces, vertex_normals=found.get("normals"), visual=visual, process=False)


def ranges(starts: Indices, lengths: Indices, step: int = 1) -> Indices:
    """`start, start + step, ...` for each start and length, end to end."""
    return np.repeat(starts - step * (np.cumsum(lengths) - lengths), lengths) + step * np.arange(lengths.sum())


def whole(values: NDArray[Any]) -> Indices:
    """Counts or indices that were read as floats."""
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        raise MeshError("it is damaged: a count or an index is not a whole number. Export it again.")
    return values.astype(np.int64)


def triangulate(positions: Attribute, sizes: Indices) -> Indices:
    """(F, 3) corners that cover the polygons and are wound as they are: fans, or ear clipping where a fan folds."""
    counts = np.maximum(sizes - 2, 0)
    check_triangle_count(int(counts.sum()))
    if (sizes == 3).all():
        return np.arange(3 * len(sizes)).reshape(-1, 3)
    starts, polygon = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), counts)
    second = ranges(starts + 1, counts)
    fans = np.stack([starts[polygon], second, second + 1], axis=1)
    a, b, c = positions.values[positions.indices[fans.T]]
    areas = np.cross(b - a, c - a)
    normals = np.stack([np.bincount(polygon, axis, len(sizes)) for axis in areas.T], axis=1)[polygon]
    is_folded = np.einsum("ij,ij->i", areas, normals) < -1e-9 * np.einsum("ij,ij->i", normals, normals)
    is_concave = np.bincount(polygon, is_folded, len(sizes)) > 0

    in_quad = (is_concave & (sizes == 4))[polygon]  # The other diagonal mends these all at once.
    first = fans[in_quad, :1]
    fans[in_quad] = first + (fans[in_quad] - first + 1) % 4
    is_concave &= sizes > 4
    check_clipping_work(sizes[is_concave])
    clipped = [
        start + clip_ears(positions.values[positions.indices[start : start + size]], [size])
        for start, size in zip(starts[is_concave], sizes[is_concave], strict=True)
    ]
    return np.concatenate([fans[~is_concave[polygon]], *clipped])


def check_clipping_work(sizes: Indices) -> None:
    if np.square(sizes, dtype=float).sum() > _MAX_CLIPPING_WORK:
        raise MeshError(f"it has concave polygons of up to {sizes.max():,} corners. Export it as triangles.")


def clip_ears(points: Points, ring_sizes: Sequence[int]) -> Indices:
    """(F, 3) indices into the (N, 3) points of a polygon: first its outline, then each of its holes."""
    if not np.isfinite(points).all():
        raise MeshError("a polygon has a corner that is not finite. Export it again.")
    points = points - points[0]
    outline = points[: ring_sizes[0]]
    normal = (outline[:-1].T @ outline[1:] - outline[1:].T @ outline[:-1])[(1, 2, 0), (2, 0, 1)]  # Newell's.
    axis = int(np.abs(normal).argmax())
    flat = np.ascontiguousarray(points[:, ((axis + 1) % 3, (axis + 2) % 3)], np.float64)
    triangles = triangulate_float64(flat, np.cumsum(ring_sizes, dtype=np.uint32)).reshape(-1, 3).astype(np.int64)
    return triangles if normal[axis] > 0 else triangles[:, ::-1]  # Earcut winds them anticlockwise.


def _is_usable(attribute: Attribute, corner_count: int) -> bool:
    values, indices = attribute
    return len(indices) == corner_count and 0 <= indices.min() <= indices.max() < len(values)


def _distinct_corners(attributes: list[Attribute]) -> tuple[Indices, Indices]:
    """One corner for each distinct combination of indices, and which of those every corner equals."""
    group = attributes[0].indices
    for values, indices in attributes[1:]:
        if indices is not attributes[0].indices:
            group = np.unique(group * len(values) + indices, return_inverse=True)[1]
    corner_of_group = np.full(group.max() + 1, -1)
    corner_of_group[group] = np.arange(len(group))
    is_used = corner_of_group >= 0
    return corner_of_group[is_used], (np.cumsum(is_used) - 1)[group]


def _rgba(colors: NDArray[Any]) -> NDArray[np.uint8]:
    """RGB or RGBA, as floats from 0 to 1 or as numbers from 0 to 255."""
    rgba = np.full((len(colors), 4), 255, np.uint8)
    scale = 255 if colors.dtype.kind == "f" and colors.max() < 2 else 1
    rgba[:, : colors.shape[1]] = np.nan_to_num(colors * scale).round().clip(0, 255)
    return rgba
