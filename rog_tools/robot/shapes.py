"""A robot's shapes as triangles, and as spheres, whose distance from any mesh takes one query each."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from rog_tools.robot.bodies import Floats, Model, colliding
from rog_tools.robot.mapping import RobotError
from rog_tools.robot.tuning import TUNING

_Kind = mujoco.mjtGeom
_SAMPLES = 1500  # Points of a convex shape's surface that its spheres must come near.


class Spheres(NamedTuple):
    body: NDArray[np.intp]  # (N,)
    centre: Floats  # (N, 3), in the body's frame
    radius: Floats  # (N,)


def geom_mesh(model: Model, geom: int) -> trimesh.Trimesh:
    """A shape's triangles, in its body's frame."""
    size, kind = model.geom_size[geom], _Kind(model.geom_type[geom])
    if kind == _Kind.mjGEOM_MESH:
        own = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[own.vertadr[0] :][: own.vertnum[0]]
        mesh = trimesh.Trimesh(vertices, model.mesh_face[own.faceadr[0] :][: own.facenum[0]], process=False)
    elif kind in (_Kind.mjGEOM_SPHERE, _Kind.mjGEOM_ELLIPSOID):
        mesh = trimesh.creation.icosphere(2).apply_scale(size if kind == _Kind.mjGEOM_ELLIPSOID else size[0])
    elif kind == _Kind.mjGEOM_CAPSULE:
        mesh = trimesh.creation.capsule(2 * size[1], size[0], (16, 16))
    elif kind == _Kind.mjGEOM_CYLINDER:
        mesh = trimesh.creation.cylinder(size[0], 2 * size[1], sections=24)
    elif kind == _Kind.mjGEOM_BOX:
        mesh = trimesh.creation.box(2 * size)
    else:
        raise RobotError(f"The robot has a shape of the kind {kind.name}, which is not supported.")
    return trimesh.Trimesh(_in_body(model, geom, mesh.vertices), mesh.faces, process=False)


def vertices_at(model: Model, data: Any, geom: int) -> Floats:
    """A shape's (N, 3) vertices in the world."""
    body = data.body(model.geom_bodyid[geom])
    return geom_mesh(model, geom).vertices @ body.xmat.reshape(3, 3).T + body.xpos


def spheres_of(model: Model) -> Spheres:
    """No point of a collision shape is more than about `TUNING.uncovered` outside them."""
    geoms = colliding(model)
    centres, radii = zip(*(_cover(model, geom) for geom in geoms), strict=True)
    bodies = np.repeat(model.geom_bodyid[geoms], [len(each) for each in radii])
    return Spheres(bodies.astype(np.intp), np.concatenate(centres), np.concatenate(radii))


def _in_body(model: Model, geom: int, points: Any) -> Floats:
    return points @ Rotation.from_quat(model.geom_quat[geom], scalar_first=True).as_matrix().T + model.geom_pos[geom]


def _cover(model: Model, geom: int) -> tuple[Floats, Floats]:
    radius, half_length, _ = model.geom_size[geom]
    if model.geom_type[geom] == _Kind.mjGEOM_SPHERE:
        return model.geom_pos[geom][None], np.array([radius])
    if model.geom_type[geom] == _Kind.mjGEOM_CAPSULE:
        count = 1 + int(np.ceil(half_length / np.sqrt(2 * radius * TUNING.uncovered)))
        axis = np.outer(np.linspace(-half_length, half_length, count), (0.0, 0.0, 1.0))
        return _in_body(model, geom, axis), np.full(count, radius)
    return _packed(np.asarray(geom_mesh(model, geom).vertices))


def _packed(vertices: Floats) -> tuple[Floats, Floats]:
    """Spheres in the convex hull of some points, as MuJoCo collides it: each time the one that covers most."""
    hull, rng = ConvexHull(vertices, qhull_options="QJ"), np.random.default_rng(0)
    corners = rng.permutation(vertices[hull.vertices])[: _SAMPLES // 5]
    surface = np.r_[corners, trimesh.Trimesh(vertices, hull.simplices, process=False).sample(_SAMPLES, seed=0)]
    middle = corners.mean(axis=0)
    inside = middle + (surface - middle) * rng.uniform(0, 1, (len(surface), 1)) ** 0.5
    centres = np.r_[inside, middle + 0.95 * (corners - middle)]
    radii = TUNING.bulge - (centres @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
    covers = cdist(centres, surface) < radii[:, None] + TUNING.uncovered
    chosen, counts = [int(radii.argmax())], covers.sum(axis=1)
    while True:
        newly = covers[chosen[-1]].copy()
        counts -= covers[:, newly].sum(axis=1)
        covers[:, newly] = False
        if not counts.any():
            return centres[chosen], radii[chosen]
        chosen.append(int(counts.argmax()))
