"""The object that Generate works on, and where it comes from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from viser import UploadedFile

from rog_models.errors import InputError
from rog_models.geometry.furniture import demo_object
from rog_models.geometry.mesh import ObjectMesh, mesh_from_arrays
from rog_models.geometry.reading import load_mesh
from rog_models.interaction import Interaction
from rog_models.world.part import Part
from rog_tools.viewer import uploads


@dataclass(frozen=True, eq=False)
class ObjectSource:
    """An object that is read when first needed, so that choosing one is instant. A refused one stays refused.

    `units` and `up` are what the page's fields show. They apply to `file`, or without one to the next mesh file.
    """

    name: str
    make: Callable[[], ObjectMesh] | None = None
    file: UploadedFile | None = None
    units: str | None = None
    up: str | None = None
    part: Part | None = None

    @classmethod
    def demo(cls) -> Self:
        return cls("the demo chair", lambda: load_mesh(demo_object()))

    @classmethod
    def of_clip(cls, name: str, get_clip: Callable[[], Interaction]) -> Self:
        def make() -> ObjectMesh:
            clip = get_clip()
            if not clip.has_object:
                raise InputError(f"There is no object in {name}. Drop a mesh, or go back to the demo chair.")
            mesh = mesh_from_arrays(clip.object_vertices, clip.object_faces, up="z")
            return replace(mesh, units=clip.units, up=clip.up, glb=clip.object_glb)

        return cls(f"the object of {name}", make)

    @classmethod
    def of_part(cls, part: Part) -> Self:
        return cls(part.name, lambda: part.mesh, part=part)

    def followed_by(self, file: UploadedFile) -> "ObjectSource":
        """The source for the next mesh file, which never takes the settings of another file."""
        units, up = (None, None) if self.file else (self.units, self.up)
        return ObjectSource(file.name, file=file, units=units, up=up)

    def is_same_object(self, other: "ObjectSource") -> bool:
        return self.make is other.make if self.make else self is other

    @property
    def is_usable(self) -> bool:
        return not isinstance(self._outcome, InputError)

    @property
    def mesh(self) -> ObjectMesh:
        if isinstance(self._outcome, InputError):
            raise self._outcome
        return self._outcome

    @cached_property
    def _outcome(self) -> ObjectMesh | InputError:
        try:
            if self.make:
                return self.make()
            assert self.file
            return uploads.read(self.file, partial(load_mesh, units=self.units, up=self.up))
        except InputError as error:
            return error
