"""The `units` and `up` options: from a file's frame to metres and Z up."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.errors import MeshError

Units = str | float  # A name, or the metres in one unit.
Up = str | Sequence[float] | NDArray[np.floating]  # An axis such as "y" or "-z", or a vector (also as "0,1,1").

COMMON_UNITS = ("m", "mm", "cm", "in")
AXES = {"z": (0, 0, 1), "y": (0, 1, 0), "x": (1, 0, 0), "-z": (0, 0, -1), "-y": (0, -1, 0), "-x": (-1, 0, 0)}

_METRES = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
_LONG_NAMES = {"inch": "in", "inche": "in", "foot": "ft", "feet": "ft", "micron": "um"} | {
    prefix + metre: short + "m"
    for prefix, short in {"": "", "deci": "d", "centi": "c", "milli": "m", "micro": "u"}.items()
    for metre in ("metre", "meter")
}


def metres_per_unit(units: Units) -> tuple[float, str]:
    """The scale, and a name for it that is itself a valid `units`."""
    text = str(units).strip().lower().removesuffix(" * meters")  # trimesh's spelling of a bare scale.
    try:
        scale = _METRES.get(_LONG_NAMES.get(text.removesuffix("s"), text)) or float(text)
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise MeshError(f"units is {units!r}. Use one of {', '.join(_METRES)}, or the metres in one unit, such as 0.5.")
    named = [(metres, name) for name, metres in _METRES.items() if math.isclose(scale, metres, rel_tol=1e-6)]
    return named[0] if named else (scale, f"{scale:.9g}")


def upright_rotation(up: Up) -> tuple[NDArray[np.float64], str]:
    """The smallest rotation that turns `up` to +Z, and a name for the axis that is itself a valid `up`."""
    direction = _direction(up)
    if direction[2] < -1 + 1e-12:
        R_upright_file = np.diag([1.0, -1.0, -1.0])
    else:
        halfway = direction + AXES["z"]
        R_upright_file = Rotation.from_quat([*np.cross(direction, halfway), direction @ halfway]).as_matrix()
    for name, axis in AXES.items():
        if np.allclose(direction, axis, atol=1e-9):
            return R_upright_file.round(), name
    return R_upright_file, ",".join(f"{part:.6g}" for part in direction)


def _direction(up: Up) -> NDArray[np.float64]:
    parts: object = up
    if isinstance(up, str):
        parts = AXES.get(up.strip().lower().removeprefix("+")) or up.strip("()[] ").replace(",", " ").split()
    try:
        vector = np.asarray(parts, dtype=np.float64)
    except (TypeError, ValueError):
        vector = np.zeros(0)
    if vector.shape != (3,) or not 0 < (length := np.linalg.norm(vector)) < math.inf:
        raise MeshError(f"up is {up!r}. Use one of {', '.join(AXES)}, or a non-zero vector such as (0, 1, 1).")
    return vector / length
