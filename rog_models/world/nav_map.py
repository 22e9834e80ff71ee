"""A world from an occupancy grid, as Nav2's map server reads and publishes it. All but free cells are walls."""

import math
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rog_models.datafile import read_data
from rog_models.errors import InputError, WorldError
from rog_models.world.part import Part

NAME = "map"
MAX_CELLS = 64_000_000
WALL_HEIGHT = 2.0  # Metres, as it is drawn. It blocks every height.
UNKNOWN_GREY = 205  # As the map saver paints unknown cells. The thresholds that it writes can take them for free.
OCCUPIED = 65  # A cell of a grid that holds so much, in percent, is not free.

_CUBE = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])


@dataclass(frozen=True)
class _Header:
    image: str
    resolution: float
    origin: tuple[float, float, float]
    occupied_thresh: float
    free_thresh: float
    negate: bool = False
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_map(path: Path) -> list[Part]:
    try:
        header = read_data(path, _Header)
    except InputError as error:
        raise WorldError(f"{error} A map's YAML is as Nav2's map saver writes it.") from error
    if not 0 <= header.free_thresh <= header.occupied_thresh <= 1:
        raise WorldError(f"In {path}, free_thresh and occupied_thresh must be from 0 to 1, in that order.")
    grey, alpha = _pixels(path.parent / header.image)
    if header.mode == "raw":
        free = grey < OCCUPIED
    else:
        occupancy = grey / 255 if header.negate else 1 - grey / 255
        free = (occupancy < header.free_thresh) if header.mode == "trinary" else occupancy <= header.occupied_thresh
        free &= header.negate | (grey != UNKNOWN_GREY)
    return [map_part(~(free & (alpha == 255))[::-1], header.resolution, header.origin)]


def map_part(blocked: NDArray[np.bool_], resolution: float, origin: tuple[float, float, float]) -> Part:
    """From (Y, X) cells, whose first corner is at the floor pose `origin`. What lies beyond them is blocked too."""
    if not (0.001 <= resolution <= 10 and all(map(math.isfinite, origin)) and 0 < blocked.size <= MAX_CELLS):
        raise WorldError(
            f"The map has {blocked.size:,} cells of {resolution:g} m, from {origin}. "
            f"It needs 1 to {MAX_CELLS:,} cells of 0.001 to 10 m, and a finite origin."
        )
    if blocked.all():
        raise WorldError("The map has no free cell. Check its `negate` and its thresholds.")
    low, high = _rectangles(np.pad(blocked, 1, constant_values=True))
    corners = (low[:, None] + (high - low)[:, None] * _CUBE[:, :2] - 1) * resolution
    cos, sin = math.cos(origin[2]), math.sin(origin[2])
    level = corners.reshape(-1, 2) @ [(cos, sin), (-sin, cos)] + origin[:2]
    vertices = np.c_[level, np.tile(WALL_HEIGHT * _CUBE[:, 2], len(low))]
    faces = _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3) + 8 * np.arange(len(low))[:, None, None]
    return replace(Part.of(NAME, vertices, faces.reshape(-1, 3), origin[2]), is_wall=True)


def _pixels(path: Path) -> tuple[NDArray[np.floating], NDArray[np.uint8]]:
    """(Y, X): the mean of the colours from 0 to 255, and the opacity."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_CELLS:
                raise ValueError(f"it has more than {MAX_CELLS:,} pixels")
            if image.mode.startswith("I"):
                return np.asarray(image, np.float32) / 257, np.full(image.size[::-1], 255, np.uint8)
            pixels = np.asarray(image.convert("RGBA"))
            return pixels[..., :3].mean(axis=-1, dtype=np.float32), pixels[..., 3]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise WorldError(f"Cannot read the map's image {path}: {error}") from error


def _rectangles(cells: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The (N, 2) lowest and highest corners, as (x, y), of rectangles that tile the true cells."""
    row, edge = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    row, start, stop = row[::2], edge[::2], edge[1::2]
    row, start, stop = (each[np.lexsort((row, stop, start))] for each in (row, start, stop))
    first = np.flatnonzero(np.r_[True, (np.diff(row) != 1) | (np.diff(start) != 0) | (np.diff(stop) != 0)])
    last = np.r_[first[1:], len(row)] - 1
    return np.c_[start[first], row[first]], np.c_[stop[last], row[last] + 1]
