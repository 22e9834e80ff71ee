"""The paper's two measures of the hands, which are to the mesh's vertices and not to its surface."""

import torch
from scipy.spatial import KDTree
from torch import Tensor

from rog_models.body.skeleton import PALMS
from rog_models.motion import Motion

CONTACT = 0.05  # Metres.


def hand_measures(motion: Motion, vertices: Tensor) -> dict[str, float]:
    """Contact, as a share of the frames, and MDev in millimetres, which a clip without a contact window lacks.

    A window is a longest run of frames in which one palm stays within 5 cm of one vertex. Its deviation is the
    mean difference between the two's steps, and MDev is the mean over the windows.
    """
    palms = motion.joints[:, PALMS]
    queries = KDTree(motion.in_object(palms).flatten(0, 1))
    near = queries.sparse_distance_matrix(KDTree(vertices), CONTACT, output_type="ndarray")
    query, vertex = (torch.tensor(near[name].copy()) for name in "ij")
    frame, hand = query // 2, query % 2
    measured = {"contact": len(frame.unique()) / len(motion)}

    # In this order the frames of a window have consecutive keys, and nothing else has.
    key, order = ((2 * vertex + hand) * (len(motion) + 1) + frame).sort()
    frame, hand, vertex = frame[order], hand[order], vertex[order]
    if (goes_on := key.diff() == 1).any():
        placed = (motion.R_world_object[frame] @ vertices[vertex, :, None])[..., 0] + motion.anchor[frame]
        deviation = (palms[frame, hand] - placed).diff(dim=0).norm(dim=-1)[goes_on]
        _, window, steps = (~goes_on).cumsum(0)[goes_on].unique_consecutive(return_inverse=True, return_counts=True)
        measured["MDev"] = 1000 * (window.bincount(deviation) / steps).mean().item()
    return measured
