"""One interaction as pictures: from the side at any frame, and from above with its footsteps."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import find_objects, gaussian_filter1d, label
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import Mannequin, mannequin
from rog_models.body.skeleton import ANKLES, HEAD, PALMS, PELVIS, TOE_HEIGHT, TOES, WRISTS
from rog_models.geometry.coarse import coarsened
from rog_models.interaction import Floats, Interaction
from rog_tools.formats.glb import OBJECT_COLOR
from rog_tools.render.shading import Surface, View


class Framing(NamedTuple):
    """Where the camera stands. Angles are in radians."""

    side_azimuth: float = -1.15  # From the person's heading: beside and a little ahead, where the hands show best.
    side_elevation: float = 0.3
    top_elevation: float = 1.55
    smoothing: float = 1 / 3  # Seconds: the standard deviation of the filter on a following camera's path.
    flesh: float = 0.17  # Metres round the outermost joints that are kept in the picture.
    oversampling: int = 2  # Each way, against jagged edges.


class FootRest(NamedTuple):
    """When a foot counts as resting on the floor."""

    height: float = 0.03  # Metres of the toe above its height when standing, at most.
    speed: float = 0.15  # Metres a second, at most.
    frames: int = 3  # In a row, at least.


_OUTERMOST = [PELVIS, HEAD, *ANKLES, *TOES, *PALMS]
_FRAMING, _REST = Framing(), FootRest()
_CONTACT_COLOR, _PELVIS_PATH_COLOR, _OBJECT_PATH_COLOR = (226, 62, 62), (70, 80, 96), (196, 110, 20)
_FOOT_COLORS = ((52, 108, 212), (214, 72, 120))  # Left, right.
_OUTLINE_OPACITY, _FOOTPRINT_OPACITY = 70, 110  # Out of 255.
_TOP_OPACITY = 0.7  # Of the person and the object from above, through which the marks on the floor show.


class ClipRenderer:
    """Draws one clip. With `contacts`, a hand or foot turns red while it is on the object."""

    def __init__(self, clip: Interaction, figure: Mannequin | None = None, contacts: bool = False) -> None:
        self.clip, self.contacts = clip, contacts
        self.body = figure or mannequin(clip.rest_offsets)
        self.R_world_joint = clip.world_rotations()
        mesh: tuple[Any, Any] = clip.object_vertices, clip.object_faces
        mesh = coarsened(*mesh) if clip.has_object else mesh
        self.object_vertices, faces = mesh
        if (faces[:, 1] == faces[:, 2]).any():  # Thin parts have collapsed to lines, which would not be drawn.
            self.object_vertices, faces = clip.object_vertices, clip.object_faces
        self.faces = np.concatenate([self.body.faces, faces + len(self.body.vertices)], dtype=np.int32)
        self.colors = np.concatenate([self.body.colors, np.full(self.object_vertices.shape, OBJECT_COLOR, np.uint8)])
        # (T, N, 3) world points that a picture must hold. The last 8 are the corners of the object's box, if any.
        around = clip.joint_positions[:, _OUTERMOST, None] + _FRAMING.flesh * np.vstack([np.eye(3), -np.eye(3)])
        self.bounds = around.reshape(clip.frames, -1, 3).clip((-np.inf, -np.inf, 0)).astype(np.float32)
        if clip.has_object:
            box = np.array(list(product(*zip(mesh[0].min(0), mesh[0].max(0), strict=True))))
            self.bounds = np.concatenate([self.bounds, clip.object_to_world(box)], axis=1)

    def from_side(
        self, frames: Sequence[int], size: tuple[int, int], follow: bool, azimuth: float | None = None
    ) -> Iterator[Image.Image]:
        """A picture of each frame. The camera follows the scene or stands still, and never zooms or turns."""
        middles = (self.bounds.min(axis=1) + self.bounds.max(axis=1)) / 2 * np.array((1, 1, 0), np.float32)
        track = gaussian_filter1d(middles, self.clip.fps * _FRAMING.smoothing, axis=0, mode="nearest") * follow
        points = (self.bounds - track[:, None])[list(frames)].reshape(-1, 3)
        azimuth = self._mean_heading() + _FRAMING.side_azimuth if azimuth is None else azimuth
        view = View.of(points, azimuth, _FRAMING.side_elevation, _oversampled(size))

        def picture(frame: int) -> Image.Image:
            return (
                (view.moved(track[frame]) if follow else view)
                .picture(self._surface(frame))
                .reduce(_FRAMING.oversampling)
            )

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            yield from threads.map(picture, frames)

    def from_above(self, size: tuple[int, int]) -> Image.Image:
        """The last frame with X to the right, over the object's first outline, its path and the footsteps."""
        view = View.of(self.bounds.reshape(-1, 3), -np.pi / 2, _FRAMING.top_elevation, _oversampled(size))
        floor = view.floor.copy()
        pen = ImageDraw.Draw(floor, "RGBA")

        def on_floor(points: Floats) -> list[float]:
            return view.camera.project(points * np.array((1, 1, 0), np.float32))[:, :2].ravel().tolist()

        if self.clip.has_object:
            outline = on_floor(_hull(self.bounds[0, -8:]))
            pen.polygon(outline, fill=(*OBJECT_COLOR, _OUTLINE_OPACITY), outline=OBJECT_COLOR)
        for side, frame in self.footsteps():
            shoe = self._skin(frame)[np.isin(self.body.bones, (ANKLES[side], TOES[side]))]
            pen.polygon(
                on_floor(_hull(shoe)), fill=(*_FOOT_COLORS[side], _FOOTPRINT_OPACITY), outline=_FOOT_COLORS[side]
            )
        pen.line(on_floor(self.clip.joint_positions[[0, *range(self.clip.frames)], PELVIS]), _PELVIS_PATH_COLOR, 2)
        if self.clip.has_object:
            pen.line(on_floor(self.clip.anchor_path[[0, *range(self.clip.frames)]]), _OBJECT_PATH_COLOR, 4)
        whole = view.picture(self._surface(self.clip.frames - 1), floor)
        return Image.blend(floor, whole, _TOP_OPACITY).reduce(_FRAMING.oversampling)

    def footsteps(self) -> list[tuple[int, int]]:
        """(0 for left or 1 for right, middle frame) of each time that a foot rests on the floor."""
        toes = self.clip.joint_positions[:, TOES]
        speed = np.linalg.norm(np.diff(toes, axis=0, prepend=toes[:1]), axis=-1) * self.clip.fps
        resting = (toes[..., 2] < TOE_HEIGHT + _REST.height) & (speed < _REST.speed)
        spans = [(side, span) for side in (0, 1) for (span,) in find_objects(label(resting[:, side])[0])]
        return [(side, (span.start + span.stop) // 2) for side, span in spans if span.stop - span.start >= _REST.frames]

    def _mean_heading(self) -> float:
        """Of the pelvis over the clip, in radians from +X."""
        x, y = self.R_world_joint[:, PELVIS, :2, 0].mean(axis=0)
        return float(np.arctan2(y, x))

    def _skin(self, frame: int) -> Floats:
        """(V, 3), in the world."""
        return self.body.posed(self.clip.at_frames(np.array([frame])))[0]

    def _surface(self, frame: int) -> Surface:
        """The body and the object at a frame, in the world."""
        R_world_object = Rotation.from_quat(self.clip.object_rotation[frame]).as_matrix().astype(np.float32)
        placed = self.object_vertices @ R_world_object.T + self.clip.object_position[frame]
        bones, weights = self.body.influences
        normals = np.einsum(
            "vij,vj->vi", np.einsum("vk,vkij->vij", weights, self.R_world_joint[frame, bones]), self.body.normals
        )
        colors = self.colors.copy()
        touching = np.array(WRISTS + ANKLES)[self.clip.contacts[frame] & self.contacts]
        colors[np.flatnonzero(np.isin(self.body.bones, touching))] = _CONTACT_COLOR
        return Surface(np.concatenate([self._skin(frame), placed]), self.faces, colors, normals)


def _oversampled(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] * _FRAMING.oversampling, size[1] * _FRAMING.oversampling


def _hull(points: Floats) -> Floats:
    """Those of (N, 3) points that outline them from above, in order."""
    return points[ConvexHull(points[:, :2], qhull_options="QJ").vertices]
