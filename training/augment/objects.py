"""The objects that clips are re-solved for."""

from collections.abc import Sequence

import numpy as np
import torch
from trimesh import Trimesh

from rog_models.geometry.furniture import random_furniture
from rog_models.geometry.shape import Shape
from rog_models.planning.sides import approach_yaws
from rog_models.skills import Action
from training.data.upright import COARSE_GRID

# How often each kind of furniture is drawn; "scan" is one of the clips' own objects, stretched.
_KINDS = {"scan": 4, "box": 3, "chair": 3, "table": 3, "pole": 2, "bin": 2, "round": 2, "cabinet": 2, "bench": 1}


def random_shape(scans: Sequence[Trimesh], rng: np.random.Generator) -> Shape:
    shares = np.array(list(_KINDS.values()))
    kind = str(rng.choice(list(_KINDS), p=shares / shares.sum()))
    if kind == "scan":
        mesh = scans[int(rng.integers(len(scans)))]
        vertices = mesh.vertices * rng.uniform(0.6, 1.5, 3)
        vertices[:, 2] *= min(1, 1.9 / vertices[:, 2].max())
    else:
        mesh = random_furniture(kind, rng)
        vertices = mesh.vertices
    low, high = vertices.min(0), vertices.max(0)
    return Shape.of(vertices - [*(low + high)[:2] / 2, low[2]], mesh.faces, COARSE_GRID)


def varied(shape: Shape, action: Action, rng: np.random.Generator) -> Shape:
    """A little larger or smaller, perhaps mirrored, with a side that suits the action towards -X."""
    scale = torch.tensor([1.0, float(rng.choice((-1, 1))), 1.0]) * rng.uniform(0.85, 1.1)
    shape = shape.transformed(scale.diag())
    return shape.seen_from(rng.choice(approach_yaws(shape, action.skill)) + rng.normal(0, 0.04))
