"""Meshes for work that cannot see their detail: with fewer triangles, or several as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

DENSE = 100_000  # Triangles.
DETAIL = 0.005  # Metres, the edge of a cube.

Mesh = tuple[NDArray[np.floating], NDArray[np.integer]]


def coarsened(vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> Mesh:
    """A dense mesh with the vertices in each cube of a lattice merged into their mean; any other as it is.

    No part is lost: a thin plate keeps both its sides, and a wire becomes a line of triangles without area.
    """
    if len(faces) <= DENSE:
        return vertices, faces
    means, cluster = _clustered(vertices, DETAIL)
    a, b, c = corners = cluster[faces.T]
    whole = (a != b) & (b != c) & (c != a)
    kept, collapsed = corners[:, whole], corners[:, ~whole]
    following = np.roll(kept, 1, axis=0)
    edges = np.minimum(kept, following) << 32 | np.maximum(kept, following)
    lines = np.setdiff1d(collapsed.min(axis=0) << 32 | collapsed.max(axis=0), edges)
    start, end = lines >> 32, lines & 0xFFFFFFFF
    alone = (start != end) | ~np.isin(start, kept)
    return means, np.concatenate([kept, np.stack([start, end, end])[:, alone]], axis=1).T.astype(faces.dtype)


def simplified(vertices: NDArray[np.floating], faces: NDArray[np.integer], limit: int) -> Mesh:
    """At most `limit` triangles, on an ever coarser lattice. For drawing: parts that are thinner than it vanish."""
    cells = 160
    while len(faces) > limit:
        vertices, cluster = _clustered(vertices, np.ptp(vertices, axis=0).max() / cells)
        faces = cluster[faces]
        faces = np.unique(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], axis=0)
        cells = cells * 3 // 4
    return vertices, faces


def merged(meshes: Sequence[Any]) -> Mesh:
    """One mesh from several, each of which starts with its vertices and its faces."""
    starts = np.cumsum([0, *(len(mesh[0]) for mesh in meshes)])
    faces = [mesh[1] + start for mesh, start in zip(meshes, starts, strict=False)]
    return np.concatenate([mesh[0] for mesh in meshes]), np.concatenate(faces)


def _clustered(vertices: NDArray[np.floating], cell: float) -> tuple[NDArray[np.floating], NDArray[np.integer]]:
    """The mean vertex of each cube of a lattice, and which of those each vertex has become."""
    x, y, z = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64).T
    _, cluster, sizes = np.unique(x << 42 | y << 21 | z, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(cluster, axis) / sizes for axis in vertices.T], -1).astype(vertices.dtype), cluster
