"""`World`: the rooms in which a person moves. It never changes; each method that would gives a new one."""

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rog_models.errors import MeshError, WorldError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up
from rog_models.geometry.mesh import ObjectMesh
from rog_models.geometry.voxels import CEILING, SILL
from rog_models.interaction import Interaction
from rog_models.mesh_io.limits import MAX_PARTS
from rog_models.world.part import WORLD_RANGE, Part, Place
from rog_models.world.supports import Supports
from rog_models.world.surroundings import Surroundings

MAX_TRIANGLES = 10_000_000
MAX_EXTENT = 200.0  # Metres along X and along Y, of all that is in a person's way.
SAME_PLACE = 0.07  # Metres, within which a part of an object's size is taken for that object.
USUAL_HEADROOM = 1.79  # Metres.


class World:
    """A level floor at z = 0, and named parts on and above it. `World()` is the empty floor."""

    def __init__(self, parts: Iterable[Part] = (), floor_height: float = 0.0) -> None:
        """A part that repeats a name gets a number. `floor_height` is how far the file's floor was lowered."""
        self._parts: dict[str, Part] = {}
        self.floor_height = floor_height
        numbers: dict[str, Iterator[int]] = {}
        for part in parts:
            name = part.name
            while name in self._parts:
                name = f"{part.name}_{next(numbers.setdefault(part.name, count(2)))}"
            self._parts[name] = part if name == part.name else replace(part, name=name)
        _check_limits(self.parts)

    @classmethod
    def load(cls, path: StrPath, *, units: Units | None = None, up: Up | None = None) -> "World":
        """From a mesh scene, a Gazebo world or a Nav2 map. `units` and `up` override what a mesh scene implies."""
        from rog_models.world.reading import read_world  # This imports trimesh.

        try:
            return cls(*read_world(Path(path).expanduser(), units, up))
        except MeshError as error:
            raise WorldError(str(error)) from error

    @classmethod
    def of(cls, parts: Mapping[str, Any]) -> "World":
        """From names, each with a mesh and the `Place` of its anchor, or with a mesh that is in its place already."""
        world = cls()
        for name, given in parts.items():
            world = world.with_part(name, *given) if isinstance(given, tuple | list) else world.with_part(name, given)
        return world

    def __repr__(self) -> str:
        return f"World({len(self._parts)} parts)"

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __getitem__(self, name: str) -> Part:
        """A part, which can be given to `Synthesizer.generate` as the object."""
        if name not in self._parts:
            wanted = str(name)[:80]
            alike = [each for each in self._parts if wanted.lower() in each.lower()]
            alike = alike or difflib.get_close_matches(wanted, self._parts) or self.names
            listed = f" It has {', '.join(map(repr, alike[:8]))}{' and more' * (len(alike) > 8)}." if alike else ""
            raise WorldError(f"The world has no part named {wanted!r}.{listed}")
        return self._parts[name]

    @property
    def names(self) -> list[str]:
        return list(self._parts)

    @property
    def parts(self) -> tuple[Part, ...]:
        return tuple(self._parts.values())

    def warm_up(self) -> "World":
        """Prepare every part now, so that the first request does not have to."""
        for part in self.parts:
            part.floor_plan(USUAL_HEADROOM)
        return self

    def save(self, path: StrPath) -> None:
        """Write a `.glb` with a node for each part, which `load` reads back. Masses and materials are not kept."""
        from rog_models.world.mesh_scene import write_mesh_scene

        write_mesh_scene(self.parts, path)

    def with_part(self, name: str, mesh: Any, place: Place | Sequence[float] | None = None) -> "World":
        """With a path, a trimesh object or an `ObjectMesh` added, in place of any part of that name."""
        from rog_models.world.mesh_scene import whole_mesh

        if not isinstance(name, str):
            raise WorldError(f"A part's name must be a text; got {name!r:.40}.")
        if isinstance(mesh, Part):
            return self.holding(
                replace(mesh, name=name, place=self._placed(name, mesh.mesh, mesh.place if place is None else place))
            )
        own = whole_mesh(name, mesh)
        return self.holding(Part(name, own, self._placed(name, own, _own_place(own) if place is None else place)))

    def holding(self, part: Part) -> "World":
        """With a part as it is, in place of any of its name."""
        return World((self._parts | {part.name: part}).values(), self.floor_height)

    def moved(self, name: str, place: Place | Sequence[float]) -> "World":
        """With a part's anchor at another place. Without a yaw, it keeps the one that it has."""
        part, place = self[name], Place.of(place)
        place = replace(place, yaw=part.place.yaw) if place.yaw is None else place
        return self.holding(replace(part, place=self._placed(name, part.mesh, place), origin=None))

    def _placed(self, name: str, mesh: ObjectMesh, given: Place | Sequence[float]) -> Place:
        """The place with all its numbers, if it is on another part."""
        if (place := Place.of(given)).on is None:
            return place
        others = Surroundings(parts=tuple(part for part in self.parts if part.name != name))
        return Place(*Supports(mesh, others).spots(repr(name), replace(place, on=self[place.on].name))[0].tolist())

    def without(self, name: str) -> "World":
        gone = self[name]
        return World((part for part in self.parts if part is not gone), self.floor_height)

    def after(self, clip: Interaction) -> "World":
        """With the clip's objects where it leaves them. One that was no part becomes one, named "object".

        A part that has been placed anew or taken out since the clip was made stays so.
        """
        world = self
        for each in clip.by_object():
            mesh, last = _mesh_of(each), _place_at(each, -1)
            known = world._parts.get(each.part) if each.part_origin else world._at(each, -1) or world._at(each, 0)
            if known is None and not each.part_origin:
                world = World([*world.parts, Part(each.part or "object", mesh, last, origin=())], self.floor_height)
            elif known and not _are_near(_numbers(known.place), _numbers(last)):
                is_as_then = not each.part_origin or _are_near(known.first_place, each.part_origin)
                moved = replace(known, mesh=mesh, place=last, origin=known.first_place)
                world = world.holding(moved) if is_as_then else world
        return world

    def around(self, clip: Interaction) -> "World":
        """Without the clip's objects: all that keeps still while it plays."""
        after = self.after(clip)
        handled = {part.name if (part := after.object_of(each)) else each.part for each in clip.by_object()}
        return World((part for part in self.parts if part.name not in handled), self.floor_height)

    def object_of(self, clip: Interaction) -> Part | None:
        """The part that is the clip's own object, if it is where the clip leaves it."""
        return self._at(clip, -1)

    def _at(self, clip: Interaction, frame: int) -> Part | None:
        return self.find(_mesh_of(clip), _place_at(clip, frame))

    def find(self, mesh: ObjectMesh, place: Place) -> Part | None:
        """The part that is this mesh at about this place, if there is one."""
        near = (part for part in self.parts if math.dist(_numbers(part.place)[:3], _numbers(place)[:3]) < SAME_PLACE)
        return next((part for part in near if np.allclose(part.mesh.size, mesh.size, rtol=0, atol=2e-3)), None)


def _numbers(place: Place) -> tuple[float, ...]:
    return place.x, place.y, place.z, math.cos(place.yaw or 0), math.sin(place.yaw or 0)


def _are_near(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return len(first) == len(second) and math.dist(first, second) < 1e-3


def _mesh_of(clip: Interaction) -> ObjectMesh:
    return ObjectMesh(clip.object_vertices, clip.object_faces, clip.units, clip.up, clip.object_glb)


def _own_place(mesh: ObjectMesh) -> Place:
    return Place(*(mesh.anchor.astype(float) + mesh.shift).tolist())


def _place_at(clip: Interaction, frame: int) -> Place:
    one = clip.at_frames(np.array([frame]))
    *_, z, w = one.object_rotation[0].tolist()
    return replace(Place(*one.anchor_path[0].tolist()), yaw=math.remainder(2 * math.atan2(z, w), math.tau))


def _check_limits(parts: tuple[Part, ...]) -> None:
    triangles = sum(len(part.mesh.faces) for part in parts)
    for amount, most, things in (len(parts), MAX_PARTS, "parts"), (triangles, MAX_TRIANGLES, "triangles"):
        if amount > most:
            raise WorldError(f"The world has {amount:,} {things} and the limit is {most:,}. Simplify it.")
    if bounds := [part.bounds for part in parts if part.bounds[1, 2] > SILL and part.bounds[0, 2] < CEILING]:
        corners = np.concatenate(bounds)[:, :2]
        if (size := np.ptp(corners, axis=0)).max() > MAX_EXTENT:
            raise WorldError(
                f"The world measures {size[0]:.4g} x {size[1]:.4g} m, and the limit is {MAX_EXTENT:g} m a side. "
                "Check its units, or leave out the parts that are far away."
            )
        if (far := np.linalg.norm(corners, axis=1).max()) > WORLD_RANGE + MAX_EXTENT:
            raise WorldError(
                f"The world is {far:.4g} m from the origin; the limit is {WORLD_RANGE:g} m. Move it there."
            )
