"""SDF's geometries as triangles, in metres and in their own frames. One more is a row of `SHAPES`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from trimesh import Trimesh, creation
from trimesh.geometry import align_vectors

from rog_models.errors import WorldError
from rog_models.mesh_io.polygons import clip_ears

Element = Any
Mesh = tuple[NDArray[np.float64], NDArray[np.int64]]


def numbers(element: Element | None, default: tuple[float, ...]) -> NDArray[np.float64]:
    """An element's text as so many finite numbers as the default has."""
    if element is None or not (words := (element.text or "").split()):
        return np.array(default, float)
    try:
        values = np.array(words, float)
        if len(values) == len(default) and np.isfinite(values).all():
            return values
    except ValueError:
        pass
    raise WorldError(
        f"<{element.tag}> in line {element.sourceline} must hold {len(default)} numbers; got {element.text!r:.80}."
    )


def _number(element: Element, tag: str, default: float) -> float:
    return numbers(element.find(tag), (default,)).item()


def _plane(element: Element) -> Trimesh:
    corners = (
        np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * (*numbers(element.find("size"), (1, 1)), 0) / 2
    )
    upright = Trimesh(corners, [(0, 1, 2), (0, 2, 3)], process=False)
    return upright.apply_transform(align_vectors((0, 0, 1), numbers(element.find("normal"), (0, 0, 1))))


def _polyline(element: Element) -> Trimesh:
    points = np.array([numbers(point, (0, 0)) for point in element.iterfind("point")]).reshape(-1, 2)
    points = points[:-1] if len(points) > 3 and (points[0] == points[-1]).all() else points
    if len(points) < 3:
        raise WorldError(f"<polyline> in line {element.sourceline} has fewer than three points.")
    triangles = clip_ears(np.c_[points, np.zeros(len(points))], [len(points)])
    return creation.extrude_triangulation(points, triangles, _number(element, "height", 1))


def _cone(element: Element) -> Trimesh:
    length = _number(element, "length", 1)
    return creation.cone(_number(element, "radius", 0.5), length).apply_translation((0, 0, -length / 2))


SHAPES: dict[str, Callable[[Element], Trimesh]] = {
    "box": lambda element: creation.box(numbers(element.find("size"), (1, 1, 1))),
    "cylinder": lambda element: creation.cylinder(_number(element, "radius", 1), _number(element, "length", 1)),
    "capsule": lambda element: creation.capsule(
        _number(element, "length", 1), _number(element, "radius", 0.5), (12, 24)
    ),
    "sphere": lambda element: creation.icosphere(3, _number(element, "radius", 1)),
    "ellipsoid": lambda element: creation.icosphere(3).apply_scale(numbers(element.find("radii"), (1, 1, 1))),
    "cone": _cone,
    "plane": _plane,
    "polyline": _polyline,
}
