"""A world from a Gazebo SDF file. Each model is a part, made of its collision shapes.

Gazebo's own parser, libsdformat, is not on PyPI, and needs Gazebo to find models.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.errors import WorldError
from rog_models.geometry.coarse import merged
from rog_models.geometry.frames import metres_per_unit
from rog_models.mesh_io.formats import read_file
from rog_models.mesh_io.scene import MeshScene, Transform
from rog_models.world.part import Part
from rog_models.world.sdf_files import Resources, model_file, read_xml
from rog_models.world.sdf_shapes import SHAPES, Element, Mesh, numbers
from rog_models.world.world import MAX_TRIANGLES

MAX_MODELS, MAX_DEPTH = 50_000, 32  # Counting nested ones.


@dataclass(eq=False)
class _Model:
    """A <model> or the <world>, as a scope of named frames."""

    name: str
    element: Element
    file: Path
    parent: "_Model | None" = None
    include: Element | None = None  # That brought it in, and may override its pose.
    children: list["_Model"] = field(default_factory=list)
    saved_pose: Transform | None = None  # In the world, from its <state>.

    @cached_property
    def T_world_model(self) -> Transform:
        if self.saved_pose is not None or self.parent is None:
            return np.eye(4) if self.saved_pose is None else self.saved_pose
        is_overridden = self.include is not None and self.include.find("pose") is not None
        placing: Element = self.include if is_overridden else self.element
        T_world_placed = self.parent.placed(placing, self.parent.T_world_model)
        if frame := placing.findtext("placement_frame") or self.element.get("placement_frame"):
            alone = _Model(self.name, self.element, self.file)
            alone.children = [_Model(each.name, each.element, each.file, alone, each.include) for each in self.children]
            return T_world_placed @ np.linalg.inv(alone.frame(frame))
        return T_world_placed

    def placed(self, element: Element, T_world_default: Transform) -> Transform:
        """The pose of an element of this scope, in the world."""
        pose = element.find("pose")
        name = "" if pose is None else pose.get("relative_to") or pose.get("frame")
        return (self.frame(name) if name else T_world_default) @ _transform(pose)

    def frame(self, name: str) -> Transform:
        first, _, rest = name.strip().partition("::")
        if first in ("__model__", "world"):
            return self.T_world_model if first == "__model__" else np.eye(4)
        if child := next((child for child in self.children if child.name == first), None):
            return child.frame(rest) if rest else child.T_world_model
        for element in self.element.iterchildren("link", "frame", "joint"):
            if element.get("name") == first:
                default = element.get("attached_to") or element.findtext("child")
                return self.placed(element, self.frame(default or "__model__"))
        for child in self.children:
            if child.include is not None and child.include.get("merge") in ("true", "1"):
                return child.frame(name)
        raise WorldError(f"{self.file.name} places something relative to {name[:80]!r}, which is not a frame there.")

    def links(self) -> Iterator[tuple["_Model", Element]]:
        yield from ((self, link) for link in self.element.iterchildren("link"))
        for child in self.children:
            yield from child.links()


def read_sdf(path: Path) -> list[Part]:
    root = read_xml(path)
    top = root if (world := root.find("world")) is None else world
    if root.tag != "sdf" or top.find("population") is not None:
        cause = "it is not SDF" if root.tag != "sdf" else "it has a <population>, which only Gazebo can place"
        raise WorldError(f"Cannot read {path}: {cause}.")
    reader, scope = _Reader(Resources(path)), _Model("world", top, path)
    try:
        reader.add_children(scope, 0)
        saved = {each.get("name"): each.find("pose") for each in top.iterfind("state/model")}
        for model in (model for model in scope.children if saved.get(model.name) is not None):
            model.saved_pose = _transform(saved[model.name])
        return [part for model in scope.children for part in reader.parts(model, model.name)]
    except RecursionError as error:
        raise WorldError(f"Cannot read {path}: its frames are placed relative to each other in a circle.") from error


class _Reader:
    def __init__(self, resources: Resources) -> None:
        self._resources, self._models, self._triangles = resources, 0, 0
        self._model_in, self._scene_in = cache(_model_in), cache(lambda path: read_file(path, by_node=True)[0])

    def add_children(self, model: _Model, depth: int) -> None:
        for element in model.element.iterchildren("model", "include"):
            self._models += 1
            if depth > MAX_DEPTH or self._models > MAX_MODELS:
                raise WorldError(f"{model.file.name} includes itself, or the world has over {MAX_MODELS:,} models.")
            child = _Model(element.get("name", "model"), element, model.file, model)
            if element.tag == "include":
                found = self._resources.find(element.findtext("uri") or "", model.file)
                file, included = self._model_in(found) if found else (None, None)
                if file is None or included is None:  # A light or an actor.
                    continue
                name = (element.findtext("name") or included.get("name", "model")).strip()
                child = _Model(name, included, file, model, element)
            model.children.append(child)
            self.add_children(child, depth + 1)

    def parts(self, model: _Model, name: str) -> Iterator[Part]:
        """A model that only groups others is split into them. One with no collision shape is taken as it looks."""
        if model.element.find("link") is None and len(model.children) > 1:
            for child in model.children:
                yield from self.parts(child, f"{name}::{child.name}")
            return
        links = list(model.links())
        if meshes := list(self._meshes(links, "collision")) or list(self._meshes(links, "visual")):
            masses = [numbers(mass, (1,)).item() for _, link in links for mass in link.iterfind("inertial/mass")]
            T = model.T_world_model
            yield Part.of(name, *merged(meshes), math.atan2(T[1, 0], T[0, 0]), sum(masses) if masses else None)

    def _meshes(self, links: list[tuple[_Model, Element]], tag: str) -> Iterator[Mesh]:
        for model, link in links:
            for shape in link.iterchildren(tag):
                T = model.placed(shape, model.placed(link, model.T_world_model))
                for geometry in shape.xpath("geometry/*[not(self::empty)]"):
                    vertices, faces = self._mesh(geometry, model)
                    self._triangles += len(faces)
                    if self._triangles > MAX_TRIANGLES:
                        raise WorldError(f"The world has over {MAX_TRIANGLES:,} triangles. Simplify it.")
                    yield vertices @ T[:3, :3].T + T[:3, 3], faces

    def _mesh(self, geometry: Element, model: _Model) -> Mesh:
        """As in Gazebo, a mesh file's units count and its up axis does not."""
        if geometry.tag in SHAPES:
            made = SHAPES[geometry.tag](geometry)
            return made.vertices, made.faces
        if geometry.tag != "mesh" or not (path := self._resources.find(geometry.findtext("uri") or "", model.file)):
            raise WorldError(f"The model {model.name!r} has a <{geometry.tag}>, which cannot be read. Use a mesh.")
        scene: MeshScene = self._scene_in(path)
        name = (geometry.findtext("submesh/name") or "").strip()
        if not (chosen := [part for part in scene.parts if name in ("", *(node.name for node in part.node.lineage))]):
            raise WorldError(f"The model {model.name!r} names the submesh {name!r}, which {path.name} lacks.")
        vertices, faces = MeshScene(chosen).joined()
        if name and (geometry.findtext("submesh/center") or "").strip() in ("true", "1"):
            vertices -= (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        return vertices * metres_per_unit(scene.units or "m")[0] * numbers(geometry.find("scale"), (1, 1, 1)), faces


def _model_in(path: Path) -> tuple[Path, Element | None]:
    root = read_xml(file := model_file(path))
    if root.tag != "sdf":
        raise WorldError(f"Cannot read {file}: it is not SDF. Convert it with `gz sdf -p`.")
    return file, root.find("model")


def _transform(pose: Element | None) -> Transform:
    T = np.eye(4)
    if pose is not None and pose.get("rotation_format") == "quat_xyzw":
        values = numbers(pose, (0, 0, 0, 0, 0, 0, 1))
        rotation = Rotation.from_quat(values[3:] if values[3:].any() else (0, 0, 0, 1))
    else:
        values = numbers(pose, (0,) * 6)
        rotation = Rotation.from_euler("xyz", values[3:], pose is not None and pose.get("degrees") in ("true", "1"))
    T[:3] = np.c_[rotation.as_matrix(), values[:3]]
    return T
