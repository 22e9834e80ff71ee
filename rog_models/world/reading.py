"""Reading a world's file. One more kind of file is a row of `READERS`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from rog_models.errors import WorldError
from rog_models.geometry.frames import Units, Up
from rog_models.geometry.voxels import SILL
from rog_models.mesh_io.formats import FORMATS
from rog_models.world.mesh_scene import read_mesh_scene
from rog_models.world.nav_map import read_map
from rog_models.world.part import Part
from rog_models.world.sdf import read_sdf

READERS: dict[str, Callable[[Path], list[Part]]] = {
    "sdf": read_sdf,
    "world": read_sdf,
    "yaml": read_map,
    "yml": read_map,
}

LEAST_FLOOR = 6.0, 0.3  # A floor covers at least so many square metres, and this share of the world.
THICKEST_FLOOR = 0.6  # Metres over the world's lowest point, or over zero.


def read_world(path: Path, units: Units | None, up: Up | None) -> tuple[list[Part], float]:
    """The parts, with their floor at z = 0, and the height that it had in the file."""
    extension = path.suffix.lower().removeprefix(".")
    if extension in FORMATS:
        parts = read_mesh_scene(path, units, up)
    elif extension not in READERS:
        raise WorldError(f"Cannot read {path} as a world: its name must end in one of {', '.join(READERS | FORMATS)}.")
    elif units is not None or up is not None:
        raise WorldError(f"{path} is in metres with Z up; leave out units and up.")
    else:
        parts = READERS[extension](path)
    height = _floor_height(parts)
    return [replace(part, place=replace(part.place, z=part.place.z - height)) for part in parts], height


def _floor_height(parts: list[Part]) -> float:
    """The highest of the wide, level surfaces near the bottom of the world, or zero if there is none."""
    if not parts or any(part.is_wall for part in parts):
        return 0.0
    bounds = np.stack([part.bounds for part in parts])
    highest = max(bounds[:, 0, 2].min(), 0) + THICKEST_FLOOR
    levels, areas = [np.zeros(0)], [np.zeros(0)]
    for part in (part for part in parts if part.bounds[0, 2] < highest):
        vertices = part.vertices
        heights = vertices[:, 2][part.mesh.faces]
        a, b, c = vertices[part.mesh.faces[(np.ptp(heights, axis=1) < 0.005) & (heights[:, 0] < highest)].T]
        levels.append(a[:, 2].round(3))
        areas.append(abs(np.cross(b - a, c - a)[:, 2]) / 2)
    found, level = np.unique(np.concatenate(levels), return_inverse=True)
    standing = bounds[bounds[:, 1, 2] - bounds[:, 0, 2] > SILL]
    covered = np.ptp((standing if len(standing) else bounds)[..., :2].reshape(-1, 2), axis=0).prod()
    wide = found[np.bincount(level, np.concatenate(areas)) > max(LEAST_FLOOR[0], LEAST_FLOOR[1] * covered)]
    if len(wide) and len(standing):  # Things stand on a floor. A platform or a bed has them beside it, lower down.
        under = wide[wide <= np.quantile(standing[:, 0, 2], 0.9) + 2 * SILL]
        wide = under if len(under) else wide
    return float(wide.max()) if len(wide) else 0.0
