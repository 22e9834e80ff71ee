"""Which part of a world a request handles, where that starts, and what stays round it."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from rog_models.errors import SceneError
from rog_models.geometry.voxels import SILL
from rog_models.interaction import Interaction
from rog_models.prepared import NO_OBJECT, PreparedObject
from rog_models.world.part import Part, Place
from rog_models.world.supports import Supports
from rog_models.world.surroundings import Surroundings
from rog_models.world.world import World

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
            is_alone = object_at is None or object_at.on is None
            part = world.find(prepared.mesh, object_at or Place(0, 0)) if is_alone else None
        resting = tuple(each for each, left in earlier if left is not part)
        return cls(tuple(each for each in world.parts if each is not part), part, keeps_object, resting)

    def start(self, prepared: PreparedObject, object_at: Place | None, is_given: bool = False) -> Place:
        """Where an object that is not the earlier clip's starts: exactly on its support, unless that `is_given`."""
        place = object_at or (self.part.place if self.part else Place(0, 0))
        if is_given or prepared is NO_OBJECT:
            return place
        name = "object_at" if object_at or self.part is None else repr(self.part.name)
        supports = Supports(prepared.mesh, Surroundings(parts=self.obstacles))
        if object_at is None and self.part is not None:  # The world has it there, however narrow its support.
            return replace(place, z=supports.height_under(name, place))
        return Place(*supports.spots(name, place)[0].tolist())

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
