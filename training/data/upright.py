"""An object stood up as a clip finds it. A large data set's clips share these, which are slow to make."""

import math
from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import Tensor
from trimesh import Trimesh

from rog_models.geometry.shape import Shape

COARSE_GRID = 20_000  # Cells; training prepares hundreds of shapes.
EXACT_POSES = 20  # Of each object. Its later clips take the nearest, if that is near enough.
NEAR_ENOUGH = math.radians(3)


@dataclass(frozen=True, eq=False)
class UprightScan:
    scan: Trimesh
    R_upright_scan: Tensor
    anchor: Tensor  # (3,), from the scan's origin, along the upright axes.
    shape: Shape

    @classmethod
    def of(cls, scan: Trimesh, R_upright_scan: Tensor) -> "UprightScan":
        vertices = _turned(scan, R_upright_scan)
        low, high = vertices.aminmax(dim=0)
        anchor = torch.cat([(low[:2] + high[:2]) / 2, low[2:]])
        shape = Shape.of((vertices - anchor).double().numpy(), scan.faces, COARSE_GRID)
        return cls(scan, R_upright_scan.clone(), anchor, shape)

    @property
    def mesh(self) -> Trimesh:
        """Upright, with its anchor at the origin."""
        return Trimesh((_turned(self.scan, self.R_upright_scan) - self.anchor).numpy(), self.scan.faces, process=False)


class UprightScans:
    """The upright scans made so far, from which later clips take theirs."""

    def __init__(self) -> None:
        self._by_scan: dict[int, list[UprightScan]] = defaultdict(list)

    def like(self, scan: Trimesh, R_world_scan: Tensor) -> UprightScan:
        known = self._by_scan[id(scan)]
        if len(known) >= EXACT_POSES:
            cosines = torch.stack([upright.R_upright_scan[2] for upright in known]) @ R_world_scan[2]
            if cosines.max() > math.cos(NEAR_ENOUGH):
                return known[cosines.argmax()]
        known.append(UprightScan.of(scan, R_world_scan))
        return known[-1]


def _turned(scan: Trimesh, R: Tensor) -> Tensor:
    return torch.tensor(scan.vertices, dtype=torch.float32) @ R.T
