"""The object's 24 key points, and the Interactive Distance Field between them and the joints."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from rog_models.geometry.shape import Shape, lattice
from rog_models.geometry.vectors import put, squared_distance, vector
from rog_models.jit import Array
from rog_models.kernels import kernel

KEY_POINTS = 24
OUTLINE_POINTS = 30
_SLOTS = lattice((0.2, 0.8), (0.2, 0.8), (0.1, 0.4, 0.7, 0.95))  # In the bounding box.


def key_points(shape: Shape, seed: int) -> Tensor:
    """(24, 3): the 8 surface points nearest the bounding box's corners, then 16 Poisson-disk samples.

    Each sample is the candidate furthest from those taken, so the count is exact and no two are closer than
    the last one's distance. They come in a fixed spatial order, so that a slot means the same for any object.
    """
    drawn = np.random.default_rng(seed).permutation(shape.points.shape[0])[:256]
    points, costs = _spread(shape.corners, shape.points, drawn, shape.in_box(_SLOTS))
    return points[[*range(8), *(8 + linear_sum_assignment(costs.numpy())[1]).tolist()]]


def distance_field(joints: Tensor, points: Tensor) -> Tensor:
    """The IDF, (..., 24, 24): metres from each joint to each key point."""
    centre = points.mean(-2, keepdim=True).detach()
    joints, points = joints - centre, points - centre
    squares = joints.square().sum(-1)[..., None] + points.square().sum(-1)[..., None, :] - 2 * joints @ points.mT
    return squares.clamp_min(1e-6).sqrt()


@kernel
def _spread(corners: Array, surface: Array, drawn: Array, slots: Array) -> tuple[Array, Array]:
    """The corners and then the samples; and each slot's squared distance to each sample."""
    points, costs = np.empty((KEY_POINTS, 3), np.float32), np.empty((len(slots), len(slots)), np.float32)
    gaps, furthest = np.full(len(drawn), np.inf), 0
    for count in range(KEY_POINTS):
        point = vector(corners[count]) if count < len(corners) else vector(surface[drawn[furthest]])
        put(points[count], point)
        for index in range(len(drawn)):
            gaps[index] = min(gaps[index], squared_distance(vector(surface[drawn[index]]), point))
        furthest = int(gaps.argmax())
    for slot in range(len(slots)):
        for sample in range(len(slots)):
            costs[slot, sample] = squared_distance(vector(slots[slot]), vector(points[len(corners) + sample]))
    return points, costs
