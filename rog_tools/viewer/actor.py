"""One clip in the 3D scene."""

from collections.abc import Mapping

import numpy as np
import viser
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.skeleton import HEAD, PELVIS, rest_positions
from rog_models.geometry.coarse import simplified
from rog_models.interaction import Interaction
from rog_ros.mapping.trajectories import LIMB_JOINTS
from rog_tools.export import Body, avatar_of
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.glb import OBJECT_COLOR
from rog_tools.viewer.figure import Figure
from rog_tools.viewer.marks import Place, Pose, add_pin

MAX_DRAWN_TRIANGLES = 200_000
MAX_DRAWN_GLB_BYTES = 32 << 20
_IDF_RANGE = 0.5  # Metres. Longer entries of the field are left out, or its 576 lines would hide the scene.
_NEAR, _FAR = np.array((230, 0, 0)), np.array((0, 30, 200))  # The colours of an entry of no length, and of that range.
_KEY_POINT_COLOR, _PATH_COLOR, _CONTACT_COLOR = (255, 200, 40), (196, 110, 20), (50, 220, 110)
_CAPTION_HEIGHT = 0.35  # Metres above the head joint.


def add_object(
    scene: viser.SceneApi, name: str, vertices: NDArray[np.floating], faces: NDArray[np.integer], glb: bytes
) -> viser.SceneNodeHandle:
    """The object in its own frame, with its materials unless they are too large to send."""
    if 0 < len(glb) <= MAX_DRAWN_GLB_BYTES:
        return scene.add_glb(name, glb, wxyz=np.roll(Rotation.from_matrix(R_YUP_WORLD.T).as_quat(), 1))
    vertices, faces = simplified(vertices, faces, MAX_DRAWN_TRIANGLES)
    return scene.add_mesh_simple(name, vertices, faces, color=OBJECT_COLOR, flat_shading=True, side="double")


class Actor:
    """The person, the object, its path and the places that were asked for, under `root`, which starts hidden.

    `extent` is (N, 3) points, in the frame of `root`, that they reach during the clip.
    """

    def __init__(
        self, scene: viser.SceneApi, name: str, clip: Interaction, places: Mapping[Place, Pose], body: Body
    ) -> None:
        self.clip = clip
        self.root = scene.add_frame(name, show_axes=False, visible=False)
        self._key_points = clip.object_to_world(clip.key_points)
        trunk = np.diff(rest_positions(clip.rest_offsets)[[PELVIS, HEAD], 2]).item()
        self._caption_path = clip.joint_positions[:, PELVIS] + (0, 0, trunk + _CAPTION_HEIGHT)
        self._caption = scene.add_label(f"{name}/caption", "", font_screen_scale=1.5, anchor="bottom-center")
        reached = [clip.joint_positions, self._caption_path[:, None], *[self._key_points] * clip.has_object]
        self.extent = np.concatenate(reached, axis=1).reshape(-1, 3)
        for place, pose in places.items():
            add_pin(scene, f"{name}/{place.label}", place, pose)
        self._figure = Figure(scene, f"{name}/body", clip, avatar_of(clip, body))
        self._object = scene.add_frame(f"{name}/object", show_axes=False)
        if clip.has_object:
            add_object(scene, f"{name}/object/mesh", clip.object_vertices, clip.object_faces, clip.object_glb)
        self._placed = [(clip, self._object)]
        for number, other in enumerate(clip.others):
            self._placed.append((other, scene.add_frame(f"{name}/other/{number}", show_axes=False)))
            add_object(
                scene, f"{name}/other/{number}/mesh", other.object_vertices, other.object_faces, other.object_glb
            )
        self._dots = scene.add_point_cloud(
            f"{name}/object/key_points", clip.key_points, _KEY_POINT_COLOR, point_size=0.025, point_shape="circle"
        )
        path = clip.anchor_path if clip.has_object else clip.joint_positions[:, PELVIS] * (1, 1, 0)
        scene.add_line_segments(f"{name}/path", np.stack([path[:-1], path[1:]], axis=1), _PATH_COLOR)
        self._contacts = [
            scene.add_icosphere(f"{name}/contact/{joint}", 0.06, _CONTACT_COLOR, opacity=0.7, cast_shadow=False)
            for joint in LIMB_JOINTS
        ]
        lines = np.zeros((len(clip.joint_names) * len(clip.key_points), 2, 3), np.uint8)
        self._idf = scene.add_line_segments(f"{name}/idf", lines, lines, thickness=0.007)

    def set_caption(self, text: str) -> None:
        """Write a few words above the person."""
        self._caption.text, self._caption.visible = text, bool(text)

    def show(self, frame: int, contacts: bool, idf: bool) -> None:
        """Pose everything for a frame. A clip that is shorter than the timeline holds its last frame."""
        clip, frame = self.clip, min(frame, self.clip.frames - 1)
        joints = clip.joint_positions[frame]
        self._caption.position = self._caption_path[frame]
        self._figure.show(frame)
        for each, node in self._placed:
            node.position, node.wxyz = each.object_position[frame], np.roll(each.object_rotation[frame], 1)
        for ball, joint, touching in zip(self._contacts, LIMB_JOINTS, clip.contacts[frame], strict=True):
            ball.position, ball.visible = joints[joint], bool(contacts and touching)
        self._idf.visible = self._dots.visible = idf and clip.has_object
        if idf:
            ends = np.stack(np.broadcast_arrays(joints[:, None], self._key_points[frame]), axis=2).reshape(-1, 2, 3)
            share = np.linalg.norm(ends[:, :1] - ends[:, 1:], axis=2, keepdims=True) / _IDF_RANGE
            self._idf.points = np.where(share < 1, ends, ends[:, :1])
            self._idf.colors = (_NEAR + np.minimum(share, 1) * (_FAR - _NEAR)).repeat(2, axis=1).astype(np.uint8)
