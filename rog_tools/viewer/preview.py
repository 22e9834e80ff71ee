"""The object at rest, where a request would start it."""

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from rog_models.geometry.mesh import ObjectMesh
from rog_tools.viewer.actor import add_object
from rog_tools.viewer.camera import Points
from rog_tools.viewer.marks import Pose, set_pose


class Preview:
    def __init__(self, scene: viser.SceneApi) -> None:
        self._scene = scene
        self._anchor = scene.add_frame("/preview", show_axes=False)
        self._origin = scene.add_frame("/preview/origin", show_axes=False)
        self.mesh: ObjectMesh | None = None

    def show(self, mesh: ObjectMesh | None) -> None:
        if mesh is not None and mesh is not self.mesh:
            self._origin.position = -mesh.anchor
            add_object(self._scene, "/preview/origin/mesh", mesh.vertices, mesh.faces, mesh.glb)
        self.mesh, self._anchor.visible = mesh, mesh is not None

    def move(self, pose: Pose | None) -> None:
        """Stand the object's anchor at a mark, or at the origin."""
        set_pose(self._anchor, pose or Pose())

    def points(self) -> Points:
        """The (8, 3) corners of its bounding box in the world, or none while it is hidden."""
        if (mesh := self.mesh) is None:
            return np.empty((0, 3))
        corners = (np.array(list(np.ndindex(2, 2, 2))) - (0.5, 0.5, 0)) * mesh.size
        return Rotation.from_quat(np.roll(self._anchor.wxyz, -1)).apply(corners) + self._anchor.position
