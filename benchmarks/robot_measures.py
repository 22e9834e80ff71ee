"""Measures a robot's configurations against a clip, without the solver's spheres, caches or figures."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
import torch
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from rog_models import Interaction, World
from rog_models.body.fingers import SIDES
from rog_models.geometry.surface import Surface
from rog_tools.robot.bodies import Floats, colliding
from rog_tools.robot.model import Robot
from rog_tools.robot.shapes import geom_mesh

PROBES = 40, 300  # In a round shape, and in any other.


class Measures:
    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self._probes = {geom: _probes(robot.model, geom) for geom in colliding(robot.model)}

    def of(self, qpos: Floats, clip: Interaction, world: World | None = None) -> dict[str, Floats]:
        """Arrays over the frames that each applies to, in metres, radians and seconds."""
        angles, (low, high) = qpos[:, 7:], self.robot.limits.T
        palm, slip = self._holds("palm", qpos, clip)
        return {
            "palm": palm,
            "slip": slip,
            "hand": self._holds("hand", qpos, clip)[0],
            "depth": self.depth(qpos, clip, world),
            "room": (np.minimum(angles - low, high - angles) / (high - low)).min(axis=1),  # In shares of the range.
            "skate": self.skate(qpos),
            "speed": clip.fps * abs(np.diff(angles, axis=0)).max(axis=1),
            "acceleration": clip.fps**2 * abs(np.diff(angles, 2, axis=0)).mean(axis=1),
        }

    def skate(self, qpos: Floats) -> Floats:
        """The level step of whichever heel or toe moves least."""
        return np.linalg.norm(np.diff(self._heels_and_toes(qpos)[..., :2], axis=1), axis=-1).min(axis=0)

    def lift(self, qpos: Floats) -> float:
        """What puts the lowest heel or toe of a whole clip on the floor."""
        return -self._heels_and_toes(qpos)[..., 2].min()

    def depth(self, qpos: Floats, clip: Interaction, world: World | None = None) -> Floats:
        """How far the robot is inside itself, the floor, an object or a part of the world."""
        model, data = self.robot.model, mujoco.MjData(self.robot.model)
        deepest = np.zeros(len(qpos))
        for frame, data.qpos[:] in enumerate(qpos):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            deepest[frame] = -data.contact.dist.min(initial=0)
        positions, rotations = self.robot.link_poses(qpos)
        for surface, position, rotation in _meshes(clip, world):
            for geom, (points, radii) in self._probes.items():
                body, middle = model.geom_bodyid[geom], points.mean(axis=0)
                turn = rotation.transpose(0, 2, 1) @ rotations[:, body]
                origin = np.einsum("tji,tj->ti", rotation, positions[:, body] - position)
                size = (np.linalg.norm(points - middle, axis=1) + radii).max()
                if len(near := np.flatnonzero(_signed(surface, turn @ middle + origin) < size)):
                    inside = radii - _signed(surface, points @ turn[near].transpose(0, 2, 1) + origin[near, None])
                    deepest[near] = np.maximum(deepest[near], inside.max(axis=1))
        return deepest

    def _heels_and_toes(self, qpos: Floats) -> Floats:
        ends = []
        for side, own in enumerate(SIDES):
            sole, forward = (self.robot.marker_path(f"{own}_{name}", qpos) for name in ("sole", "foot_forward"))
            ends += [sole + reach * forward for reach in self.robot.soles[side, :, 0]]
        return np.stack(ends)

    def _holds(self, marker: str, qpos: Floats, clip: Interaction) -> tuple[Floats, Floats]:
        """While a hand holds: how far a marker of it is from the surface, and its steps in the object's frame."""
        gaps, steps = [np.zeros(0)], [np.zeros(0)]
        for each, (surface, position, rotation) in zip(clip.by_object(), _meshes(clip, None), strict=True):
            for own, held in zip(SIDES, each.contacts.T, strict=False):
                local = np.einsum("tji,tj->ti", rotation, self.robot.marker_path(f"{own}_{marker}", qpos) - position)
                gaps.append(abs(_signed(surface, local))[held])
                steps.append(np.linalg.norm(np.diff(local, axis=0), axis=1)[held[1:] & held[:-1]])
        return np.concatenate(gaps), np.concatenate(steps)


def _meshes(clip: Interaction, world: World | None) -> Iterator[tuple[Surface, Any, Floats]]:
    for each in clip.by_object():
        rotation = Rotation.from_quat(each.object_rotation).as_matrix()
        yield Surface(each.object_vertices, each.object_faces), each.object_position, rotation
    for part in world.around(clip).parts if world else ():
        yield Surface(part.vertices, part.mesh.faces), 0, np.tile(np.eye(3), (clip.frames, 1, 1))


def _signed(surface: Surface, points: Floats) -> Floats:
    asked = torch.from_numpy(points)
    return surface.distance(asked).numpy() * np.where(surface.encloses(asked).numpy(), -1, 1)


def _probes(model: Any, geom: int) -> tuple[Floats, Floats]:
    """Many balls that touch a shape's surface from inside, in its body's frame."""
    radius, half_length, _ = model.geom_size[geom]
    if model.geom_type[geom] in (mujoco.mjtGeom.mjGEOM_SPHERE, mujoco.mjtGeom.mjGEOM_CAPSULE):
        axis = Rotation.from_quat(model.geom_quat[geom], scalar_first=True).apply((0, 0, half_length))
        return model.geom_pos[geom] + np.linspace(-axis, axis, PROBES[0]), np.full(PROBES[0], radius)
    hull, rng = geom_mesh(model, geom).convex_hull, np.random.default_rng(1)
    surface, planes = hull.sample(PROBES[1], seed=1), ConvexHull(hull.vertices).equations
    inner = surface + (hull.centroid - surface) * rng.uniform(0, 1, (PROBES[1], 1)) ** 2
    points = np.r_[inner, rng.permutation(hull.vertices)[: PROBES[1] // 4]]
    return points, -(points @ planes[:, :3].T + planes[:, 3]).max(axis=1)
