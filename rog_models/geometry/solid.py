"""An object as hands meet it: its surface in fine detail, its mass, and how hard it must be squeezed to hold it up."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.spatial import KDTree

from rog_models.geometry.handles import Bars, bars_of
from rog_models.geometry.surface import Surface

Floats = NDArray[np.float64]

SAMPLES = 16_000
SKIN = 0.003  # Metres from the surface at which a side is tested for being outside.
# kg/m² of outer surface, and as much more for each m² that there is, since large things are built more strongly.
# That makes a mug 0.2 kg, a chair 5, a half-metre box 7, a dining table 20 and a refrigerator 45.
AREAL_DENSITY = 3.5, 0.7
PATCH = 0.08  # Metres round a palm within which the hand can press on the surface.
PATCH_POINTS = 40
FRICTION = 0.8
_CONE = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(6) * math.tau / 6]) * FRICTION


@dataclass(frozen=True, eq=False)
class Solid:
    """In the object frame."""

    surface: Surface
    points: Floats  # (N, 3) on the outside. Both sides of a sheet are there.
    normals: Floats  # (N, 3), outwards
    area: float  # m², of the outside
    stored_bars: Bars | None = None

    @classmethod
    def of(cls, surface: Surface) -> "Solid":
        points, normals = surface.sample(SAMPLES, np.random.default_rng(0))
        points, normals = points.repeat(2, 1), torch.cat([normals, -normals])
        is_outside = ~surface.encloses(points + SKIN * normals).numpy()
        is_outside |= not is_outside.any()
        parts = (each.double().numpy()[is_outside] for each in (points, normals))
        return cls(surface, next(parts), next(parts), surface.area * is_outside.sum() / SAMPLES)

    @property
    def usual_mass(self) -> float:
        """Kilograms: what a household thing with so much surface weighs."""
        return float(self.area * (AREAL_DENSITY[0] + AREAL_DENSITY[1] * self.area))

    @cached_property
    def centre(self) -> Floats:
        """Of mass, if the surface is equally heavy all over."""
        return self.points.mean(axis=0)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False)

    @cached_property
    def bars(self) -> Bars:
        return self.stored_bars or bars_of(self.surface, self.points, self.normals)

    def squeeze(self, palms: Floats, up: Floats | None = None) -> float:
        """The least total normal force, in the object's weights, with which (N, 3) palms hold it still in the air.

        The forces lie in friction cones on the surface within `PATCH` of a palm. Infinite if none will do.
        """
        patches = self.tree.query_ball_point(palms, PATCH, return_sorted=True)
        touched = np.concatenate([own[:: len(own) // PATCH_POINTS + 1] for own in patches]).astype(int)
        if not len(touched):
            return math.inf
        normals = self.normals[touched]
        across = np.cross(normals, np.eye(3)[abs(normals).argmin(axis=1)])
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        forces = _CONE @ np.stack([across, np.cross(normals, across)], 1) - normals[:, None]
        torques = np.cross((self.points[touched] - self.centre)[:, None], forces) / PATCH
        wrenches = np.concatenate([forces, torques], -1).reshape(-1, 6).T
        # With a slight cost on their sum, non-negative least squares finds the linear programme's forces.
        wanted = np.r_[(0, 0, 1) if up is None else up, np.zeros(4)]
        amounts = nnls(np.r_[wrenches, np.full((1, wrenches.shape[1]), 1e-3)], wanted, maxiter=2000)[0]
        return float(amounts.sum()) if np.linalg.norm(wrenches @ amounts - wanted[:6]) < 0.02 else math.inf
