"""One interaction as pictures: from the side at any frame, and from above with its footsteps."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import find_objects, gaussian_filter1d, label
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import Mannequin, mannequin
from rog_models.body.skeleton import ANKLES, PELVIS, TOE_HEIGHT, TOES, WRISTS
from rog_models.geometry.coarse import coarsened
from rog_models.interaction import Floats, Interaction
from rog_tools.formats.glb import OBJECT_COLOR
from rog_tools.render.shading import Surface, View

CONTACT_COLOR = (226, 62, 62)
_FOOT_COLORS = ((52, 108, 212), (214, 72, 120))  # Left, right.
_OVERSAMPLING = 2


class Stage:
    """With `contacts`, a hand or foot turns red while it is on the object."""

    def __init__(self, clip: Interaction, figure: Mannequin | None = None, contacts: bool = False) -> None:
        self.clip, self.contacts = clip, contacts
        self.body = figure or mannequin(clip.rest_offsets)
        self.skin = self.body.posed(clip)
        self.turns = clip.world_rotations()
        self.thing, faces = coarsened(clip.object_vertices, clip.object_faces)
        if (faces[:, 1] == faces[:, 2]).any():  # It has wires, which would not show as triangles without area.
            self.thing, faces = clip.object_vertices, clip.object_faces
        self.faces = np.concatenate([self.body.faces, faces + len(self.body.vertices)], dtype=np.int32)
        self.colors = np.concatenate([self.body.colors, np.full(self.thing.shape, OBJECT_COLOR, np.uint8)])
        box = np.array(list(product(*zip(clip.object_vertices.min(0), clip.object_vertices.max(0), strict=True))))
        self.outline = np.concatenate([self.skin[:, ::15], clip.object_to_world(box)], axis=1)

    def from_side(
        self, frames: Sequence[int], size: tuple[int, int], follow: bool, azimuth: float | None = None
    ) -> Iterator[Image.Image]:
        """A picture of each frame. The camera follows the scene or stands still, and never zooms or turns."""
        middles = (self.outline.min(axis=1) + self.outline.max(axis=1)) / 2 * np.array((1, 1, 0), np.float32)
        track = gaussian_filter1d(middles, self.clip.fps / 3, axis=0, mode="nearest") * follow
        points = (self.outline - track[:, None])[list(frames)].reshape(-1, 3)
        view = View.of(points, self._best_azimuth() if azimuth is None else azimuth, 0.3, _oversampled(size))

        def picture(frame: int) -> Image.Image:
            return (view.moved(track[frame]) if follow else view).picture(self._surface(frame)).reduce(_OVERSAMPLING)

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            yield from threads.map(picture, frames)

    def from_above(self, size: tuple[int, int]) -> Image.Image:
        """The last frame with X to the right, over the object's first outline, its path and the footsteps."""
        view = View.of(self.outline.reshape(-1, 3), -np.pi / 2, 1.55, _oversampled(size))
        floor = view.floor.copy()
        pen = ImageDraw.Draw(floor, "RGBA")

        def on_floor(points: Floats) -> list[float]:
            return view.camera.project(points * np.array((1, 1, 0), np.float32))[:, :2].ravel().tolist()

        pen.polygon(on_floor(_hull(self.outline[0, -8:])), fill=(*OBJECT_COLOR, 70), outline=OBJECT_COLOR)
        for side, frame in self.footsteps():
            shoe = self.skin[frame, np.isin(self.body.bones, (ANKLES[side], TOES[side]))]
            pen.polygon(on_floor(_hull(shoe)), fill=(*_FOOT_COLORS[side], 110), outline=_FOOT_COLORS[side])
        pen.line(on_floor(self.clip.joint_positions[[0, *range(self.clip.frames)], PELVIS]), (70, 80, 96), 2)
        pen.line(on_floor(self.clip.anchor_path[[0, *range(self.clip.frames)]]), (196, 110, 20), 4)
        whole = view.picture(self._surface(self.clip.frames - 1), floor)
        return Image.blend(floor, whole, 0.7).reduce(_OVERSAMPLING)

    def footsteps(self) -> list[tuple[int, int]]:
        """(side, middle frame) of each time that a foot rests on the floor."""
        toes = self.clip.joint_positions[:, TOES]
        speed = np.linalg.norm(np.diff(toes, axis=0, prepend=toes[:1]), axis=-1) * self.clip.fps
        resting = (toes[..., 2] < TOE_HEIGHT + 0.03) & (speed < 0.15)
        spans = [(side, span) for side in (0, 1) for (span,) in find_objects(label(resting[:, side])[0])]
        return [(side, (span.start + span.stop) // 2) for side, span in spans if span.stop - span.start >= 3]

    def _best_azimuth(self) -> float:
        """Beside the person and a little ahead, where the object hides the hands least."""
        x, y = self.turns[:, PELVIS, :2, 0].mean(axis=0)
        return float(np.arctan2(y, x)) - 1.15

    def _surface(self, frame: int) -> Surface:
        R_world_object = Rotation.from_quat(self.clip.object_rotation[frame]).as_matrix().astype(np.float32)
        thing = self.thing @ R_world_object.T + self.clip.object_position[frame]
        bones, weights = self.body.influences
        normals = np.einsum(
            "vij,vj->vi", np.einsum("vk,vkij->vij", weights, self.turns[frame, bones]), self.body.normals
        )
        colors = self.colors.copy()
        touching = np.array(WRISTS + ANKLES)[self.clip.contacts[frame] & self.contacts]
        colors[np.flatnonzero(np.isin(self.body.bones, touching))] = CONTACT_COLOR
        return Surface(np.concatenate([self.skin[frame], thing]), self.faces, colors, normals)


def _oversampled(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING


def _hull(points: Floats) -> Floats:
    return points[ConvexHull(points[:, :2], qhull_options="QJ").vertices]
