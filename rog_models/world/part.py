"""A named, rigid part of a world, and the place where it stands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from rog_models.errors import SceneError, WorldError
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.surface import Surface
from rog_models.geometry.voxels import CEILING, Cells, layers_between, voxels_of
from rog_models.world.floor_plan import plan_of

WORLD_RANGE = 1000.0  # Metres from the origin, beyond which float32 loses a tenth of a millimetre.

_SURFACES: "WeakKeyDictionary[ObjectMesh, Surface]" = WeakKeyDictionary()  # They outlast their parts' moves.


@dataclass(frozen=True, init=False)
class Place:
    """Where an anchor is: the centre of the bottom face of a mesh's bounding box. Metres and radians.

    With `on`, the name of the part that bears it, the height may be left out, and so may x and y: they read as NaN,
    and a free spot is chosen.
    """

    x: float
    y: float
    z: float
    yaw: float | None  # For a part, None is 0. For a goal, it leaves the yaw open.
    on: str | None

    def __init__(
        self,
        x: float | None = None,
        y: float | None = None,
        z: float | None = None,
        yaw: float | None = None,
        on: str | None = None,
    ) -> None:
        if not isinstance(on, str | None):
            raise SceneError(f"A place's on must be the name of a part; got {on!r:.60}.")
        given: dict[str, Any] = {"x": x, "y": y, "z": 0.0 if z is None and on is None else z}
        for name, value in (*given.items(), ("yaw", 0 if yaw is None else yaw)):
            is_left_out = on is not None and (value is None or value is math.nan)
            if not is_left_out and not (isinstance(value, Real) and math.isfinite(value)):
                raise SceneError(f"A place's {name} must be a finite number; got {value!r:.60}.")
        given = {name: math.nan if value is None else value for name, value in given.items()}
        if math.isnan(given["x"]) != math.isnan(given["y"]):
            raise SceneError("A place has both x and y, or neither.")
        self.__dict__.update(given, yaw=yaw, on=on)

    @property
    def is_open(self) -> bool:
        return math.isnan(self.x)

    @classmethod
    def of(cls, given: "Place | Sequence[float]") -> "Place":
        """A place as it is, or from a floor pose."""
        if isinstance(given, Place):
            return given
        if not isinstance(given, Sequence | np.ndarray) or len(given) not in (2, 3):
            raise SceneError(f"A place must be a Place, (x, y) or (x, y, yaw); got {given!r:.60}.")
        return cls(given[0], given[1], 0.0, given[2] if len(given) == 3 else None)

    @property
    def floor_pose(self) -> tuple[float, ...]:
        return (self.x, self.y) if self.yaw is None else (self.x, self.y, self.yaw)


@dataclass(frozen=True, eq=False)
class Part:
    """Its voxels and floor plans are made when they are first needed, and kept for as long as it does not move."""

    name: str
    mesh: ObjectMesh = field(repr=False)  # Of any size, and not tidied.
    place: Place
    mass: float | None = None  # Kilograms, if the world's file gives them.
    is_wall: bool = False  # Whether it blocks every height over its footprint, as a map's cells do.
    origin: tuple[float, ...] | None = None  # Once a clip has moved it, its `Interaction.part_origin`.

    @classmethod
    def of(
        cls, name: str, vertices: ArrayLike, faces: ArrayLike, yaw: float = 0.0, mass: float | None = None
    ) -> "Part":
        """From triangles where they are in the world. Its own frame is turned by `yaw`."""
        triangles = np.asarray(faces)
        used = np.flatnonzero(np.bincount(triangles.ravel()))
        points, R_world_part = np.asarray(vertices, np.float64)[used], _about_z(yaw)
        if not np.isfinite(points).all():
            raise WorldError(f"The part {name!r} has vertices that are not finite. Export it again.")
        own = points @ R_world_part
        anchor = own.min(axis=0) + np.ptp(own, axis=0) * (0.5, 0.5, 0)
        local = (own - anchor).round(6) + 0  # So that the instances of one model have the same bits.
        mesh = ObjectMesh(local.astype(np.float32), np.searchsorted(used, triangles).astype(np.int32))
        x, y, z = (R_world_part @ anchor).tolist()
        return cls(name, mesh, Place(x, y, z, yaw), mass)

    @property
    def first_place(self) -> tuple[float, ...]:
        """The (x, y, z, yaw) that it had before any clip moved it. Empty if a clip brought it into the world."""
        return (*self._position, self.place.yaw or 0.0) if self.origin is None else self.origin

    @property
    def R_world_part(self) -> NDArray[np.float64]:
        return _about_z(self.place.yaw or 0.0)

    @property
    def vertices(self) -> NDArray[np.float64]:
        """(V, 3), in the world."""
        return (self.mesh.vertices - self.mesh.anchor) @ self.R_world_part.T + self._position

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3): the lowest and the highest corner, in the world."""
        vertices = self.vertices
        return np.stack([vertices.min(axis=0), vertices.max(axis=0)])

    def in_mesh(self, points: NDArray[np.floating]) -> NDArray[np.float64]:
        """(N, 3) points of the world, in the frame of its mesh."""
        return (points - self._position) @ self.R_world_part + self.mesh.anchor

    @property
    def surface(self) -> Surface:
        """In the frame of its mesh."""
        if (surface := _SURFACES.get(self.mesh)) is None:
            surface = _SURFACES[self.mesh] = Surface(self.mesh.vertices, self.mesh.faces)
        return surface

    @cached_property
    def voxels(self) -> Cells:
        voxels = voxels_of(self.vertices, self.mesh.faces)
        return voxels._replace(values=(voxels.values != 0) * layers_between(0, CEILING)) if self.is_wall else voxels

    def floor_plan(self, top: float) -> Cells | None:
        """Of all of it that is lower than `top` metres, or None if nothing is."""
        if (layers := layers_between(0, top) & self._layers) not in self._plans:
            occupied = (self.voxels.values & layers) != 0
            count = int(occupied.sum())  # More layers only add columns, so the same count is the same plan.
            known = [plan for others, plan in self._plans.values() if others == count]
            self._plans[layers] = count, known[0] if known else plan_of(occupied, self.voxels.corner) if count else None
        return self._plans[layers][1]

    @cached_property
    def _plans(self) -> dict[int, tuple[int, Cells | None]]:
        return {}

    @cached_property
    def _layers(self) -> int:
        return int(np.bitwise_or.reduce(self.voxels.values, axis=None))

    @property
    def _position(self) -> tuple[float, float, float]:
        return self.place.x, self.place.y, self.place.z


def _about_z(yaw: float) -> NDArray[np.float64]:
    return Rotation.from_euler("z", yaw).as_matrix()
