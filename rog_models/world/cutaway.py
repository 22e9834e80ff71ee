"""A world as it is drawn: without its floor and ceiling, and with its walls cut low, so that one can see in."""

import numpy as np

from rog_models.geometry.coarse import Mesh, simplified
from rog_models.geometry.mesh import MAX_SIZE
from rog_models.geometry.voxels import SILL
from rog_models.world.floor_plan import rooms
from rog_models.world.part import Part

CUT = 1.0  # Metres. A wall that is taller than `TALLEST` is cut off here.
TALLEST = 1.3
THICKEST_WALL = 0.3
MOST_TRIANGLES = 20_000  # Of one part.


def cutaway(part: Part, most_triangles: int = MOST_TRIANGLES) -> Mesh:
    """A part's triangles in the world. There are none if it is all floor, or all overhead."""
    vertices, faces = simplified(part.vertices, part.mesh.faces, most_triangles)
    if (plan := part.floor_plan(TALLEST)) is None:
        return vertices[:0], faces[:0]
    heights = vertices[:, 2][faces]
    kept = heights.max(axis=1) > SILL
    size = part.mesh.size
    is_furniture = size.max() <= MAX_SIZE and size[:2].min() > THICKEST_WALL  # An object may stand on it.
    if part.bounds[1, 2] > TALLEST and not is_furniture:
        corners = vertices[faces]  # Of what lies above the cut, only the walls' tops stay, to close them.
        probes = np.concatenate([(corners + np.roll(corners, 1, axis=1)) / 2, corners.mean(axis=1, keepdims=True)], 1)
        is_top = (rooms(plan, probes.reshape(-1, 3)) < THICKEST_WALL / 2).reshape(-1, 4).all(axis=1)
        kept &= (heights.min(axis=1) < CUT) | is_top
        vertices[:, 2] = vertices[:, 2].clip(max=CUT)
    return vertices, faces[kept]
