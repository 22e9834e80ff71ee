"""An object's distance, exact round a few places where its grid is too coarse: thin handles, rims and small things.

A patch is a ball of nodes. Each holds the plane that touches the surface at the point nearest to it, and a query reads
the nearest node's plane. Unlike interpolated distances, planes lose no wall or wire that is thinner than a cell. This
does without libigl, since a prepared object is solved on machines that lack it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rog_models.geometry.grid import Grid, field_at
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.shape import Shape
from rog_models.geometry.vectors import (
    Vector,
    add,
    along,
    clamped,
    cross,
    dot,
    norm,
    put,
    scaled,
    squared_distance,
    sub,
    unit,
    vector,
)
from rog_models.jit import Array, Compiled, inner

CELL = 0.01  # Metres. The three below are in cells.
HALF = 12  # A patch's radius.
BAND = 2.1  # Nodes that are this near to a triangle are exact. The others have the grid's values.
SPECK = 0.4  # Of triangles that are smaller than this, one for each cube of this size is enough.
_SIDE, _SPECKS = 2 * HALF + 1, math.ceil(2 * (HALF + BAND + 1) / SPECK)
_MIDDLE: Vector = float(HALF), float(HALF), float(HALF)
_NOWHERE = 1e9


class Patches(NamedTuple):
    centres: Array  # (N, 3), in the shape's frame
    planes: Array  # (N, X, Y, Z, 4): the distance at p is planes[:3] . p + planes[3].
    grid: Grid

    @classmethod
    def around(cls, centres: NDArray[np.float32], shape: Shape, mesh: ObjectMesh) -> "Patches":
        """At (N, 3) places in the open, for the shape that was made of this mesh about its anchor."""
        planes = np.zeros((len(centres), _SIDE, _SIDE, _SIDE, 4), np.float32)
        for centre, own in zip(centres, planes, strict=True):
            vertices = (mesh.vertices - (mesh.anchor + centre)) / np.float32(CELL) + HALF
            offsets = _offsets_from_surface(vertices.astype(np.float32), np.ascontiguousarray(mesh.faces, np.int32))
            _fill(own, centre, offsets, shape.distances)
        return cls(centres, planes, shape.distances)


@inner
def patch_centre(patches: Patches, index: int) -> Vector:
    """An index under 0 names no patch, and gives a place that is far from every point."""
    return vector(patches.centres[index]) if index >= 0 else (_NOWHERE, _NOWHERE, _NOWHERE)


@inner
def distance_at(patches: Patches, index: int, centre: Vector, point: Vector) -> float:
    """Signed metres to the surface, from the patch with this index and centre if that covers the point."""
    x, y, z = scaled(sub(point, centre), 1 / CELL)
    if x * x + y * y + z * z < (HALF - 0.9) ** 2:  # Then the nearest node is in the ball.
        i, j, k = np.uint64(int(x + HALF + 0.5)), np.uint64(int(y + HALF + 0.5)), np.uint64(int(z + HALF + 0.5))
        plane = patches.planes[np.uint64(index), i, j, k]
        return dot(vector(plane), point) + plane[3]
    return field_at(patches.grid, point)[0]


@Compiled
def _fill(planes: Array, centre: Array, offsets: Array, grid: Grid) -> None:
    """The side of the surface is the grid's. What is too thin for that to have an inside has two outsides.

    The centre is in the open. If the grid has it inside, that is the hollow of an open mesh, and nothing is inside.
    """
    is_hollow = field_at(grid, vector(centre))[0] < 0
    for i, j, k in np.ndindex(_SIDE, _SIDE, _SIDE):
        steps = sub((float(i), float(j), float(k)), _MIDDLE)
        if dot(steps, steps) <= HALF * HALF:
            node, offset = along(vector(centre), steps, CELL), vector(offsets[i, j, k])
            distance, outward = field_at(grid, node)
            if is_hollow and distance < 0:
                distance, outward = -distance, scaled(outward, -1.0)
            if norm(offset) < BAND:
                sign = 1.0 if distance >= 0 else -1.0
                distance, outward = sign * CELL * norm(offset), scaled(unit(offset), sign)
            put(planes[i, j, k], outward)
            planes[i, j, k, 3] = distance - dot(outward, node)


@Compiled
def _offsets_from_surface(vertices: Array, faces: Array) -> Array:
    """(X, Y, Z, 3): each node less the nearest point of any triangle within `BAND`, in the nodes' own indices."""
    offsets = np.full((_SIDE, _SIDE, _SIDE, 3), BAND, np.float32)
    least, has_speck = np.full((_SIDE, _SIDE, _SIDE), BAND, np.float32), np.zeros(_SPECKS**3, np.bool_)
    for i, j, k in np.ndindex(least.shape):
        if squared_distance((float(i), float(j), float(k)), _MIDDLE) > HALF * HALF:
            least[i, j, k] = 0  # Outside the ball.
    for face in range(len(faces)):
        a, b, c = vector(vertices[faces[face, 0]]), vector(vertices[faces[face, 1]]), vector(vertices[faces[face, 2]])
        middle = scaled(add(add(a, b), c), 1 / 3)
        size = math.sqrt(max(squared_distance(a, middle), squared_distance(b, middle), squared_distance(c, middle)))
        if not squared_distance(middle, _MIDDLE) < (HALF + BAND + size) ** 2:
            continue
        if size < SPECK / 2:
            x, y, z = along((_SPECKS / 2, _SPECKS / 2, _SPECKS / 2), sub(middle, _MIDDLE), 1 / SPECK)
            cube = (int(x) * _SPECKS + int(y)) * _SPECKS + int(z)
            if has_speck[cube]:
                continue
            has_speck[cube] = True
        normal = unit(cross(sub(b, a), sub(c, a)))
        for i in range(*_span(a[0], b[0], c[0])):
            for j in range(*_span(a[1], b[1], c[1])):
                for k in range(*_span(a[2], b[2], c[2])):
                    node, known = (float(i), float(j), float(k)), least[np.uint64(i), np.uint64(j), np.uint64(k)]
                    if squared_distance(node, middle) < (known + size) ** 2 and abs(dot(sub(node, a), normal)) < known:
                        offset = _from_triangle(node, a, b, c, normal)
                        if dot(offset, offset) < known * known:
                            least[i, j, k] = norm(offset)
                            put(offsets[i, j, k], offset)
    return offsets


@inner
def _span(a: float, b: float, c: float) -> tuple[int, int]:
    """The range of the nodes along one axis that are within `BAND` of three coordinates."""
    return math.ceil(max(min(a, b, c) - BAND, 0.0)), math.floor(min(max(a, b, c) + BAND, _SIDE - 1.0)) + 1


@inner
def _from_triangle(point: Vector, a: Vector, b: Vector, c: Vector, normal: Vector) -> Vector:
    """A point less the triangle's nearest. That is on an edge which the point is not inside of, or else under it."""
    best, least = scaled(normal, dot(sub(point, a), normal)), np.inf
    for start, end in (a, b), (b, c), (c, a):
        edge, way = sub(end, start), sub(point, start)
        if dot(cross(edge, way), normal) <= 0:
            offset = along(way, edge, -clamped(dot(way, edge) / dot(edge, edge), 0.0, 1.0))
            if dot(offset, offset) < least:
                best, least = offset, dot(offset, offset)
    return best
