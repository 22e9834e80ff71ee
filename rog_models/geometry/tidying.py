"""One surface from a soup of triangles: shared vertices, no repeats, neighbours wound alike."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rog_models.errors import MeshError

Indices = NDArray[np.int64]


def tidied(vertices: NDArray[np.float32], faces: Indices) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """A mesh that is tidy already comes back unchanged, in the same order."""
    vertices = vertices + np.float32(0)  # -0.0 becomes 0.0, so that equal numbers have equal bits.
    kept, new_index = _distinct_rows(vertices.view(np.uint32))
    vertices, faces = vertices[kept], new_index[faces]
    corners = np.sort(faces, axis=1)
    kept, _ = _distinct_rows(corners)  # Double-sided exports hold each triangle twice.
    faces = faces[kept[np.diff(corners[kept], axis=1).all(axis=1)]]
    if not len(faces):
        raise MeshError("The mesh has no surface: each of its triangles is collapsed to a line or a point.")
    return vertices, _wound_alike(faces).astype(np.int32)


def _distinct_rows(rows: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """Where each distinct row first occurs, and every row's place among those.

    Rows are compared by a 64-bit hash, which sorts many times faster than the rows do.
    """
    keys = np.zeros(len(rows), dtype=np.uint64)
    for column in rows.T:
        keys = (keys ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    order = np.argsort(keys)
    is_new = np.r_[True, np.diff(keys[order]) != 0]
    first_of_group = np.minimum.reduceat(order, np.flatnonzero(is_new))
    first = np.empty(len(rows), dtype=np.int64)
    first[order] = first_of_group[np.cumsum(is_new) - 1]
    is_first = first == np.arange(len(rows))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]


def _wound_alike(faces: Indices) -> Indices:
    """In each connected patch, flip the triangles that are wound against the majority.

    Each triangle is two nodes of a graph, as it is and flipped. An edge with exactly two triangles links the
    states in which they agree, so a patch falls into two components: its two consistent windings.
    """
    count = len(faces)
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    edges = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    order = np.argsort(edges)
    bounds = np.flatnonzero(np.r_[True, np.diff(edges[order]) != 0, True])
    pairs = bounds[:-1][np.diff(bounds) == 2]
    one, other = order[pairs], order[pairs + 1]
    clash = starts[one] == starts[other]
    if not clash.any():
        return faces
    links = np.r_[one // 3, one // 3 + count], np.r_[other // 3 + count * clash, other // 3 + count * ~clash]
    graph = coo_array((np.ones(len(links[0]), dtype=bool), links), shape=(2 * count, 2 * count))
    windings, labels = connected_components(graph, directed=False)
    as_is, flipped = labels[:count], labels[count:]
    votes = np.bincount(as_is, minlength=windings) + np.arange(windings) / windings  # The fraction breaks ties.
    return np.where((votes[flipped] > votes[as_is])[:, None], faces[:, ::-1], faces)
