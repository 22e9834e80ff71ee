"""The object's 24 key points, and the Interactive Distance Field between them and the joints."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from rog_models.geometry.shape import Shape

KEY_POINTS = 24
OUTLINE_POINTS = 30


def _lattice(x: tuple[float, ...], y: tuple[float, ...], z: tuple[float, ...]) -> Tensor:
    return torch.cartesian_prod(torch.tensor(x), torch.tensor(y), torch.tensor(z))


# Places in the bounding box, as shares of its edges.
_CORNERS = _lattice((0.0, 1.0), (0.0, 1.0), (0.0, 1.0))
_SLOTS = _lattice((0.2, 0.8), (0.2, 0.8), (0.1, 0.4, 0.7, 0.95))
_OUTLINE = _lattice((0.0, 0.5), (0.0, 0.5, 1.0), (0.1, 0.35, 0.6, 0.8, 1.0))


def key_points(shape: Shape, seed: int) -> Tensor:
    """(24, 3): the 8 surface points nearest the bounding box's corners, then 16 Poisson-disk samples.

    Each sample is the candidate furthest from those taken, so the count is exact and no two are closer than
    the last one's distance. They come in a fixed spatial order, so that a slot means the same for any object.
    """
    corners = _nearest(torch.cat([shape.points, shape.extremes]), _placed(_CORNERS, shape))
    candidates = shape.points[np.random.default_rng(seed).permutation(len(shape.points))[:256]]
    gaps = torch.cdist(candidates, corners).amin(1).numpy()
    between = torch.cdist(candidates, candidates).numpy()
    taken = []
    for _ in _SLOTS:
        taken.append(gaps.argmax())
        gaps = np.minimum(gaps, between[taken[-1]])
    samples = candidates[np.array(taken)]
    order = linear_sum_assignment(torch.cdist(_placed(_SLOTS, shape), samples).square())[1]
    return torch.cat([corners, samples[order]])


def outline(shape: Shape) -> Tensor:
    """(30, 3): the surface points nearest to a lattice over the half of the object that faces -X."""
    return _nearest(shape.points, _placed(_OUTLINE, shape))


def distance_field(joints: Tensor, points: Tensor) -> Tensor:
    """The IDF, (..., 24, 24): metres from each joint to each key point."""
    centre = points.mean(-2, keepdim=True).detach()
    joints, points = joints - centre, points - centre
    squares = joints.square().sum(-1)[..., None] + points.square().sum(-1)[..., None, :] - 2 * joints @ points.mT
    return squares.clamp_min(1e-6).sqrt()


def _placed(shares: Tensor, shape: Shape) -> Tensor:
    return torch.lerp(shape.bounds[0], shape.bounds[1], shares)


def _nearest(points: Tensor, places: Tensor) -> Tensor:
    return points[torch.cdist(places, points).argmin(1)]
