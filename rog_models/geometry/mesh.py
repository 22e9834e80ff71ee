"""`ObjectMesh`: the object's triangles, checked, in metres and with Z up."""

import hashlib
import logging
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rog_models.errors import MeshError
from rog_models.geometry.frames import COMMON_UNITS, Units, Up, metres_per_unit, upright_rotation
from rog_models.geometry.standing import UpEvidence, checked_up_axis
from rog_models.geometry.tidying import tidied
from rog_models.mesh_io.limits import MAX_TRIANGLES as MAX_TRIANGLES
from rog_models.mesh_io.limits import check_triangle_count

MIN_SIZE = 0.029  # Metres, the longest edge of the upright bounding box.
MAX_SIZE = 2.5
MIN_THICKNESS = 0.001  # Metres, its shortest edge.
MAX_ORIGIN_DISTANCE = 1000.0  # Metres. Further out, float32 cannot hold a pose to a tenth of a millimetre.


@dataclass(frozen=True, eq=False)
class ObjectMesh:
    """A rigid object's surface. Make one with `load_mesh` or `mesh_from_arrays`, which check it."""

    vertices: NDArray[np.float32] = field(repr=False)  # (V, 3), metres, Z up, with the mesh's own origin
    faces: NDArray[np.int32] = field(repr=False)  # (F, 3); neighbours are wound alike
    units: str = "m"  # The units and the up axis that the mesh was read with.
    up: str = "z"
    # Empty, or the object with its materials in glTF's Y-up metres: (x, -z, y) of that scene is `vertices`.
    glb: bytes = field(default=b"", repr=False)
    # The user's upright vertices minus `vertices`, in metres: zero, unless they lie beyond MAX_ORIGIN_DISTANCE.
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the vertices and faces, which identifies the geometry whatever file it came from."""
        digest = hashlib.sha256(str(len(self.vertices)).encode())
        digest.update(self.vertices.tobytes())
        digest.update(self.faces.tobytes())
        return digest.hexdigest()

    @cached_property
    def size(self) -> NDArray[np.float32]:
        """(3,): the edges of the bounding box along X, Y and Z, in metres."""
        return np.ptp(self.vertices, axis=0)

    @cached_property
    def anchor(self) -> NDArray[np.float32]:
        """(3,): the centre of the bounding box's bottom face, in the frame of `vertices`."""
        if not len(self.vertices):
            return np.zeros(3, np.float32)
        return self.vertices.min(axis=0) + self.size * np.array([0.5, 0.5, 0], np.float32)


def mesh_from_arrays(
    vertices: ArrayLike, faces: ArrayLike, *, units: Units | None = None, up: Up | None = None
) -> ObjectMesh:
    """Check (V, 3) vertices and (F, 3) indices, which are in metres and Z up unless the options say otherwise."""
    return build_mesh(vertices, faces, "m" if units is None else units, UpEvidence(given=up))


def build_mesh(vertices: ArrayLike, faces: ArrayLike, units: Units, evidence: UpEvidence) -> ObjectMesh:
    """Scale to metres, turn upright, tidy, and refuse what a person cannot handle."""
    points, triangles = checked_arrays(vertices, faces)
    mesh = _upright_mesh(points, triangles, units, evidence.presumed)
    if (up := checked_up_axis(mesh.vertices, mesh.faces, mesh.shift, evidence)) != mesh.up:
        mesh = _upright_mesh(points, triangles, units, up)
    if any(mesh.shift):
        logging.getLogger(__name__).warning(
            "The mesh lies far from its origin; %s m was subtracted from its vertices.", list(mesh.shift)
        )
    return mesh


def _upright_mesh(points: NDArray[np.float64], triangles: NDArray[np.int64], units: Units, up: Up) -> ObjectMesh:
    scale, units_name = metres_per_unit(units)
    R_upright_file, up_name = upright_rotation(up)
    with np.errstate(all="ignore"):  # An overflow is refused as too large.
        points = points @ (scale * R_upright_file.T)
        low, high = points.min(axis=0), points.max(axis=0)
        _check_size(high - low, scale, units_name)
        shift = np.round(low) if np.linalg.norm(low) > MAX_ORIGIN_DISTANCE else np.zeros(3)
    vertices, faces = tidied((points - shift).astype(np.float32), triangles)
    vertices.flags.writeable = faces.flags.writeable = False
    return ObjectMesh(vertices, faces, units_name, up_name, shift=tuple(shift.tolist()))


def checked_arrays(vertices: ArrayLike, faces: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Finite vertices and valid triangles, without collapsed triangles and the vertices that no other uses."""
    try:
        points, triangles = np.asarray(vertices, dtype=np.float64), np.asarray(faces)
    except (TypeError, ValueError) as error:
        raise MeshError(f"The vertices and faces must be arrays of numbers: {error}") from error
    if not points.size:
        raise MeshError("The mesh is empty: it has no vertices.")
    if not triangles.size:
        raise MeshError("The mesh has only points or lines, and no triangles. Build a surface from them first.")
    for name, array in ("vertices", points), ("faces", triangles):
        if array.shape[1:] != (3,):
            raise MeshError(f"The {name} have the shape {array.shape}, not (N, 3).")
    if triangles.dtype.kind not in "iu":
        raise MeshError(f"The faces are of type {triangles.dtype}; they must be integer indices.")
    check_triangle_count(len(triangles))
    for index in triangles.min(), triangles.max():
        if not 0 <= index < len(points):
            raise MeshError(f"A triangle names vertex {index}, but the vertices are numbered 0 to {len(points) - 1}.")
    used = np.zeros(len(points), dtype=bool)
    used[triangles] = True
    if (broken := used & ~np.isfinite(points).all(axis=1)).any():
        raise MeshError(
            f"Vertex {broken.argmax()} is not finite: {points[broken.argmax()].tolist()}. "
            "Remove the NaN and infinite vertices, or export the mesh again."
        )
    x = points[:, 0][triangles]  # Comparing one coordinate first spares nearly all of the work.
    suspects = np.flatnonzero((x == np.roll(x, 1, axis=1)).any(axis=1))
    corners = points[triangles[suspects]]
    collapsed = suspects[(corners == np.roll(corners, 1, axis=1)).all(axis=2).any(axis=1)]
    if 0 < len(collapsed) < len(triangles):  # Stray ones would stretch the bounding box.
        return checked_arrays(points, np.delete(triangles, collapsed, axis=0))
    return points[used], (np.cumsum(used) - 1)[triangles]


def _check_size(size: NDArray[np.float64], scale: float, units: str) -> None:
    read = f"Read in units of {units}, the object measures {' x '.join(f'{edge:.4g}' for edge in size)} m"
    if not (longest := size.max()):
        raise MeshError("The mesh has no extent: all of its vertices coincide. It is damaged; export it again.")
    if not MIN_SIZE <= longest <= MAX_SIZE:
        lengths = {name: longest / scale * metres_per_unit(name)[0] for name in COMMON_UNITS}
        cures = [f"units='{name}' makes it {n:.3g} m" for name, n in lengths.items() if MIN_SIZE <= n <= MAX_SIZE]
        raise MeshError(
            f"{read}, too {'small' if longest < MIN_SIZE else 'large'} to handle: "
            f"its longest edge must be {MIN_SIZE} to {MAX_SIZE} m. "
            + (
                f"The units are probably wrong: {'; '.join(cures)}."
                if cures
                else "Set units to the metres in one unit."
            )
            + (" If the file holds a floor or a whole room, export the object alone." if longest > MAX_SIZE else "")
        )
    if size.min() < MIN_THICKNESS:
        raise MeshError(f"{read}: it is flat. Give it a thickness of at least {MIN_THICKNESS * 1000:g} mm.")
