"""Which part of a world a request handles, where that starts, and what stays round it."""

from dataclasses import dataclass

import numpy as np
import torch

from rog_models.errors import SceneError
from rog_models.geometry.voxels import SILL
from rog_models.interaction import Interaction
from rog_models.prepared import NO_OBJECT, PreparedObject
from rog_models.world.part import Part, Place
from rog_models.world.world import World

OFF_THE_FLOOR = 0.06  # Metres by which a part may float or be sunk, and still count as standing on the floor.
RESTING = 0.03  # Metres from the object, within which the bottom of another part rests on it.


@dataclass(frozen=True)
class Setting:
    """Everything is in the world frame."""

    obstacles: tuple[Part, ...]  # The world's parts, but for the object.
    part: Part | None  # The object, if it is one of them.
    keeps_object: bool  # Whether it is the object of the clip that is continued.
    resting: tuple[Interaction, ...]  # The other objects that earlier clips have left.

    @classmethod
    def of(
        cls,
        world: World,
        prepared: PreparedObject,
        part: Part | None,
        object_at: Place | None,
        after: Interaction | None,
    ) -> "Setting":
        """A continuation takes another object only if it is told where that is, by a part or by `object_at`."""
        keeps_object, earlier = after is not None and after.has_object, []
        if after is not None and (world.parts or part or object_at or after.others):
            world = (world if world.parts or part is None else World([part])).after(after)
            own = world.object_of(after) if keeps_object else None
            if part is not None:
                keeps_object = own is not None and part.name == own.name
            elif prepared is NO_OBJECT or (object_at is not None and not prepared.is_object_of(after)):
                keeps_object = False
            part = own if keeps_object else part
            earlier = [(each, left) for each in after.by_object() if (left := world.object_of(each))]
        if part is not None:
            part = world[part.name] if part.name in world else part  # noqa: SIM401
        elif prepared is not NO_OBJECT:
            part = world.find(prepared.mesh, object_at or Place(0, 0))
        resting = tuple(each for each, left in earlier if left is not part)
        return cls(tuple(each for each in world.parts if each is not part), part, keeps_object, resting)

    def start(self, object_at: Place | None) -> Place:
        """Where an object that is not the earlier clip's starts."""
        if object_at is not None or self.part is None:
            return object_at or Place(0, 0)
        if abs(self.part.place.z) > OFF_THE_FLOOR:
            raise SceneError(
                f"{self.part.name!r} is {self.part.place.z:.2f} m from the floor; the object must stand on it."
            )
        return self.part.place

    def check_unladen(self, prepared: PreparedObject, start: Place) -> None:
        """Refuse to move an object on which another part rests, since that would be left in the air."""
        if not self.obstacles:
            return
        own = Part("", prepared.mesh, start)
        low, high = own.bounds + np.array([[-RESTING], [RESTING]])
        for other in self.obstacles:
            bottom = np.array([other.place.x, other.place.y, other.place.z])
            if bottom[2] > start.z + SILL + RESTING and (low < bottom).all() and (bottom < high).all():
                in_object = torch.from_numpy(own.in_mesh(bottom[None]) - prepared.mesh.anchor).float()
                if prepared.shape.distance(in_object) < RESTING:
                    raise SceneError(
                        f"{other.name!r} rests on the object. Take it out of the world, or move it, first."
                    )
