"""Exact distances from a robot's spheres to the objects and the world."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import PELVIS
from rog_models.geometry.coarse import coarsened, merged
from rog_models.geometry.surface import Surface
from rog_models.interaction import Interaction
from rog_tools.robot.bodies import Floats

if TYPE_CHECKING:
    from rog_models.world.part import Part

_WITHIN_REACH = 2.0  # Metres from the person's path, beyond which a part of the world cannot matter.
# A sphere has crossed a wall if the way out has turned round, after a step that went mostly into the wall.
_TURNED_ROUND, _SQUARELY = -0.5, 2.0
_FLAT = 0.05  # Metres. A lower part, such as a rug, is walked over as the floor is.


class Obstacle:
    """A mesh, and its pose in each frame."""

    def __init__(self, name: str, mesh: tuple[NDArray, NDArray], position: NDArray, rotation: Floats) -> None:
        middle = (mesh[0].min(axis=0) + mesh[0].max(axis=0)) / 2
        reach = abs(rotation[:, 2]) @ np.ptp(mesh[0], axis=0) / 2
        self.height = position[:, 2] + rotation[:, 2] @ middle - reach  # (T,), of its bounding box over the floor.
        self.name, self.position, self.rotation = name, position.astype(np.float64), rotation
        self._surface = Surface(*coarsened(*mesh))

    @classmethod
    def of_object(cls, clip: Interaction) -> "Obstacle":
        rotation = Rotation.from_quat(clip.object_rotation).as_matrix()
        return cls("the object", (clip.object_vertices, clip.object_faces), clip.object_position, rotation)

    def to_own(self, points: NDArray[np.floating], frames: slice = slice(None)) -> Floats:
        """(T, 3) points of the world, one for each frame, in the mesh's frame."""
        return np.einsum("tji,tj->ti", self.rotation[frames], points - self.position[frames])

    def nearest(self, points: Floats, unsure: NDArray[np.bool_] | None = None) -> tuple[Floats, Floats]:
        """The signed distances of (N, 3) points of the mesh's frame, and the directions in which those grow.

        If a mask is given, the other points are known to be outside.
        """
        away = points - self._surface.nearest(torch.from_numpy(points)).numpy()
        distance = np.sqrt(np.einsum("ni,ni->n", away, away)) + 1e-12
        if unsure is None or unsure.any():
            asked = slice(None) if unsure is None else unsure
            distance[asked] *= np.where(self._surface.encloses(torch.from_numpy(points[asked])).numpy(), -1, 1)
        return distance, away / distance[:, None]


class Proximity:
    """Finds the spheres that are near an obstacle. One that was far is not measured until it can have come near."""

    def __init__(self, obstacle: Obstacle, radius: Floats, is_continuous: bool) -> None:
        """In a continuous motion, a sphere that has crossed a thin wall still counts as inside it."""
        self.obstacle, self._radius, self._is_continuous = obstacle, radius, is_continuous
        self._outward = np.zeros((len(radius), 3))
        self._measured_at, self._distance = np.zeros((len(radius), 3)), np.full(len(radius), -np.inf)

    def near(self, centres: Floats, frame: int, within: float) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Which of the (N, 3) spheres may be so near, their gaps, and the world directions in which those grow."""
        rotation = self.obstacle.rotation[frame]
        own = (centres - self.obstacle.position[frame]) @ rotation
        moved = own - self._measured_at
        least = self._distance - np.sqrt(np.einsum("ni,ni->n", moved, moved))
        asked = np.flatnonzero(least < self._radius + within)
        if not len(asked):
            return asked, np.zeros(0), np.zeros((0, 3))
        points = own[asked]
        distance, outward = self.obstacle.nearest(points, least[asked] <= 0)
        if self._is_continuous:
            before, step = self._outward[asked], moved[asked]
            along = np.einsum("ni,ni->n", step, before)
            behind = self._distance[asked] + along
            crossed = (behind < 0) & (np.einsum("ni,ni->n", outward, before) < _TURNED_ROUND)
            if crossed.any():
                crossed &= (abs(distance) < -behind) & (np.linalg.norm(step, axis=1) < -_SQUARELY * along)
                distance[crossed], outward[crossed] = behind[crossed], before[crossed]
        self._measured_at[asked], self._distance[asked], self._outward[asked] = points, distance, outward
        return asked, distance - self._radius[asked], outward @ rotation.T


def obstacles_of(clip: Interaction, scenery: Sequence["Part"]) -> list[Obstacle]:
    """The clip's objects, in the order of `by_object`, and then the nearby scenery as one."""
    found = [Obstacle.of_object(each) for each in clip.by_object()]
    path = clip.joint_positions[:, PELVIS]
    near = [
        (part.vertices, part.mesh.faces)
        for part in scenery
        if part.bounds[1, 2] > _FLAT and np.linalg.norm(path - path.clip(*part.bounds), axis=1).min() < _WITHIN_REACH
    ]
    still = np.zeros((clip.frames, 3)), np.broadcast_to(np.eye(3), (clip.frames, 3, 3))
    return [*found, Obstacle("the world", merged(near), *still)] if near else found
