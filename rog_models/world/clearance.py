"""How near a motion comes to the parts of its world. Voxels find the points that are near; the meshes measure those."""

import numpy as np
import torch
from numpy.typing import NDArray

from rog_models.geometry.rotations import about_z
from rog_models.geometry.shape import NO_SHAPE, Shape
from rog_models.geometry.vectors import vector
from rog_models.geometry.voxels import SILL, Cells, blocks_of, may_touch, nearest_voxel
from rog_models.jit import Array, Compiled
from rog_models.motion import Motion
from rog_models.world.part import Part
from rog_models.world.surroundings import Surroundings

FAR = 0.05  # Metres. A wider gap counts as this one.
OBJECT_POINTS = 250
CROSSED = 0.6  # Two points whose winding numbers differ by more are on different sides of a surface.


def clearance(
    motion: Motion, shape: Shape, centres: torch.Tensor, radius: NDArray[np.float32], world: Surroundings
) -> float:
    """Metres from the body's (T, N) spheres or the object to the nearest part, over all frames; negative inside one.

    An object that starts inside a part is measured from that depth.
    """
    if not world.parts:
        return FAR
    motion, (x, y, yaw) = motion.moved(world.T_world_scene), world.T_world_scene
    centres = centres @ about_z(yaw).T + torch.tensor([x, y, 0])
    pelvis = motion.pelvis.numpy()
    least = _gaps(world, centres.numpy(), radius, pelvis).min()
    moving = np.flatnonzero(np.r_[True, (motion.anchor.diff(dim=0) != 0).any(-1).numpy()])
    if shape is not NO_SHAPE and len(moving) > 1:
        points = motion.from_object(_points(shape)).numpy()[moving]
        gaps = _object_gaps(world, points, pelvis[moving])
        least = min(least, gaps.min() - min(gaps[0], 0))
    return float(least)


def object_gaps(
    shape: Shape,
    poses: NDArray[np.float64],
    heights: NDArray[np.float64],
    people: NDArray[np.float64],
    world: Surroundings,
) -> NDArray[np.float64]:
    """(T,) metres, for the upright object at (T, 3) floor poses of the world, with the person at others."""
    points = _points(shape) @ about_z(torch.from_numpy(poses[:, 2]).float()).mT
    points = points.numpy() + np.c_[poses[:, :2], heights].astype(np.float32)[:, None]
    hips = np.c_[people[:, :2], np.ones(len(people))].astype(np.float32)
    return _object_gaps(world, points, hips)


def sphere_gaps(
    centres: NDArray[np.floating], radius: NDArray[np.floating], outside: NDArray[np.floating], world: Surroundings
) -> NDArray[np.float64]:
    """(T,) metres for (T, N) spheres of the world, each frame with one point that is outside all parts."""
    return _gaps(world, *(np.ascontiguousarray(each, np.float32) for each in (centres, radius, outside)))


def _object_gaps(world: Surroundings, points: NDArray[np.float32], outside: NDArray[np.float32]) -> NDArray[np.float64]:
    """Deeper than `FAR`, points are found or missed by chance, so that depth stands for all."""
    return _gaps(world, points, np.zeros(points.shape[1], np.float32), outside).clip(-FAR)


def _points(shape: Shape) -> torch.Tensor:
    return torch.cat([shape.points[:: len(shape.points) // OBJECT_POINTS + 1], shape.extremes[:OBJECT_POINTS]])


def _gaps(
    world: Surroundings, centres: NDArray[np.float32], radius: NDArray[np.float32], outside: NDArray[np.float32]
) -> NDArray[np.float64]:
    """(T,) for (T, N) spheres. In each frame, one point is known to be `outside` all parts."""
    voxels = world.voxels(np.stack([centres.min(axis=(0, 1)), centres.max(axis=(0, 1))]), radius.max() + FAR)
    frames, spheres = np.nonzero(_near(voxels, blocks_of(voxels), centres, radius))
    points, margins, least = centres[frames, spheres], radius[spheres, None] + FAR, np.full(len(centres), FAR)
    for part in world.parts if len(points) else ():
        if part.voxels.values.size:
            own = np.flatnonzero(((points > part.bounds[0] - margins) & (points < part.bounds[1] + margins)).all(-1))
            if len(own):
                distances = _distances(part, points[own], outside, frames[own])
                np.minimum.at(least, frames[own], distances - radius[spheres[own]])
    return least


def _distances(
    part: Part, points: NDArray[np.float32], outside: NDArray[np.float32], frames: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Signed by winding numbers, of which only differences count, so that open and inside-out meshes work."""
    surface = part.surface
    used, index = np.unique(frames, return_inverse=True)
    own, free = (torch.from_numpy(part.in_mesh(each)) for each in (points, outside[used]))
    nearest = surface.nearest(own)
    is_crossed = (surface.winding(own) - surface.winding(free)[index]).abs() > CROSSED
    distances = (own - nearest).norm(dim=-1) * torch.where(is_crossed, -1, 1)
    is_floor = nearest[:, 2] - part.mesh.anchor[2] + part.place.z <= SILL
    return distances.where(~is_floor, torch.inf).numpy()


@Compiled
def _near(voxels: Cells, blocks: Cells, centres: Array, radius: Array) -> Array:
    near = np.zeros(centres.shape[:2], np.bool_)
    for t in range(len(centres)):
        for index in range(len(radius)):
            centre, reach = vector(centres[t, index]), radius[index] + FAR
            if may_touch(blocks, centre, reach):
                near[t, index] = nearest_voxel(voxels, centre, reach)[0] < reach - 1e-6
    return near
