"""The space that the person and the object take up, as the cells of a grid in the world and as a PointCloud2."""

import numpy as np
import trimesh
from numpy.typing import NDArray

from rog_models import Interaction
from rog_models.body.capsules import capsules
from rog_ros.mapping import Make, Message
from rog_ros.mapping.scene_state import SceneState

CELL = 0.05  # Metres: the edge of a cell, and Nav2's usual resolution.
_SPACING = 0.6 * CELL  # Metres between the points of a surface, so that it leaves out no cell that it crosses widely.
_DRAWS = 4  # Random points for each one that is kept, so that a surface has no holes.
_MOST_DRAWS = 200_000
_LONGEST_LIMB = 1.0  # Metres. A result from elsewhere cannot ask for points without end.
_BITS = 21  # Of each of a cell's three indices, in the one integer that names it.
_SHIFTS = np.array([2 * _BITS, _BITS, 0])
_MIDDLE = 1 << (_BITS - 1)
_FLOAT32 = 7  # As in PointField.msg.

Cells = NDArray[np.int64]
Points = NDArray[np.floating]


class Surfaces:
    """Points on the body's capsules and on the object's mesh, each fixed to what moves it."""

    def __init__(self, clip: Interaction) -> None:
        ball = trimesh.creation.icosphere(2).vertices
        self._limbs = []
        for capsule in capsules(clip.rest_offsets):
            count = 2 + int(min(float(np.linalg.norm(capsule.end - capsule.start)), _LONGEST_LIMB) / _SPACING)
            points = np.linspace(capsule.start, capsule.end, count)[:, None] + capsule.radius * ball
            self._limbs.append((capsule.bone, _thinned(points.reshape(-1, 3))))
        self._object: Points = np.zeros((0, 3))
        if clip.has_object:
            mesh = trimesh.Trimesh(clip.object_vertices, clip.object_faces, process=False)
            drawn = trimesh.sample.sample_surface(mesh, int(min(_DRAWS * mesh.area / _SPACING**2, _MOST_DRAWS)), seed=0)
            self._object = _thinned(np.concatenate([mesh.vertices[:: len(mesh.vertices) // _MOST_DRAWS + 1], drawn[0]]))

    def cells(self, state: SceneState) -> Cells:
        """Those that hold one of the points at a time in the clip, each once."""
        body = [points @ state.world_rotations[bone].T + state.joint_positions[bone] for bone, points in self._limbs]
        return np.unique(cells_of(np.concatenate([*body, state.in_world(self._object)])))


def cells_of(points: Points, edge: float = CELL) -> Cells:
    """The name of the cell that each of (N, 3) points is in."""
    indices = np.floor(points / edge).clip(1 - _MIDDLE, _MIDDLE - 2).astype(np.int64) + _MIDDLE
    return indices @ (1 << _SHIFTS)


def centres(cells: Cells) -> Points:
    """(N, 3) metres."""
    return ((cells[:, None] >> _SHIFTS & (1 << _BITS) - 1) - _MIDDLE + 0.5) * CELL


def floor_cells(cells: Cells) -> Cells:
    """The cells on the floor that lie under or over these."""
    return np.unique(cells >> _BITS << _BITS | _MIDDLE)


def with_neighbours(cells: Cells) -> Cells:
    """These, and the eight beside each."""
    steps = np.array([-1, 0, 1])
    return np.unique(cells[:, None] + ((steps[:, None] << 2 * _BITS) + (steps << _BITS)).ravel())


def point_cloud(make: Make, header: Message, points: Points, times: Points | None = None) -> Message:
    """A PointCloud2 with the float32 fields x, y, z and, if they are given, the points' `time`."""
    rows = np.ascontiguousarray(points if times is None else np.c_[points, times], "<f4")
    names = ("x", "y", "z", "time")[: rows.shape[1]]
    return make(
        "sensor_msgs/PointCloud2",
        header=header,
        height=1,
        width=len(rows),
        fields=[
            make("sensor_msgs/PointField", name=name, offset=4 * column, datatype=_FLOAT32, count=1)
            for column, name in enumerate(names)
        ],
        point_step=4 * len(names),
        row_step=rows.nbytes,
        data=rows.view(np.uint8).ravel(),
        is_dense=True,
    )


def _thinned(points: Points) -> Points:
    return points[np.unique(cells_of(points, _SPACING), return_index=True)[1]]
