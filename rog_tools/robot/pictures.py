"""The robot in the person's place, in the project's own renderer, which needs no OpenGL."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rog_models.geometry.coarse import merged, simplified
from rog_tools.render.renderer import ClipRenderer
from rog_tools.render.shading import Surface, View
from rog_tools.robot.bodies import colliding
from rog_tools.robot.motion import RobotMotion
from rog_tools.robot.shapes import geom_mesh

if TYPE_CHECKING:
    from rog_models.world.part import Part

_MOST_TRIANGLES = 3000  # Of one shape.
_SHOWN_GROUPS = 3  # MuJoCo hides the shapes of later groups.


class RobotRenderer(ClipRenderer):
    def __init__(self, motion: RobotMotion, scenery: Sequence["Part"] = ()) -> None:
        super().__init__(motion.clip, scenery=scenery)
        model = motion.robot.model
        shown = np.flatnonzero((model.geom_bodyid > 0) & (model.geom_group < _SHOWN_GROUPS))
        geoms = shown if len(shown) else colliding(model)
        shapes = (geom_mesh(model, geom) for geom in geoms)
        meshes = [simplified(np.asarray(each.vertices), np.asarray(each.faces), _MOST_TRIANGLES) for each in shapes]
        rgba = [model.mat_rgba[m] if (m := model.geom_matid[g]) >= 0 else model.geom_rgba[g] for g in geoms]
        sizes = [len(vertices) for vertices, _ in meshes]
        self._vertices, self._faces = merged(meshes)
        self._links = np.repeat(model.geom_bodyid[geoms], sizes)
        self._colors = np.repeat(255 * np.array(rgba)[:, :3].clip(0, 1), sizes, axis=0).astype(np.uint8)
        self._positions, self._rotations = motion.robot.link_poses(motion.qpos)
        links = self._positions[:, 1:].astype(np.float32)
        self.bounds = np.concatenate([links, self.bounds], axis=1)

    def _surface(self, frame: int, view: View) -> Surface:
        """The person's scene, with the robot's triangles in place of the skin's."""
        scene = super()._surface(frame, view)
        skin = len(scene.normals)
        robot = np.einsum("vij,vj->vi", self._rotations[frame, self._links], self._vertices)
        others = scene.vertices[skin:], scene.faces[scene.faces[:, 0] >= skin] - skin
        vertices, faces = merged([(robot + self._positions[frame, self._links], self._faces), others])
        colors = np.concatenate([self._colors, scene.colors[skin:]])
        return Surface(vertices.astype(np.float32), faces.astype(np.int32), colors, scene.normals[:0])
