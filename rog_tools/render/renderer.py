"""One interaction as pictures: from the side at any frame, and from above with its footsteps."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import find_objects, gaussian_filter1d, label
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import WITHOUT_FINGERS, Mannequin, mannequin
from rog_models.body.skeleton import ANKLES, HEAD, PALMS, PELVIS, TOE_HEIGHT, TOES, WRISTS
from rog_models.geometry.coarse import coarsened, merged
from rog_models.interaction import Floats, Interaction
from rog_tools.formats.glb import OBJECT_COLOR, WORLD_COLOR
from rog_tools.render.shading import BACKGROUND, Surface, View

if TYPE_CHECKING:
    from rog_models.world.part import Part


class Framing(NamedTuple):
    """Where the camera stands. Angles are in radians."""

    side_azimuth: float = -1.15  # From the person's heading: beside and a little ahead, where the hands show best.
    side_elevation: float = 0.3
    room_elevation: float = 0.8  # In a world, to see over its walls.
    surroundings: tuple[float, float] = 1.0, 0.35  # Metres of it that a still and a following camera show.
    top_elevation: float = 1.55
    smoothing: float = 1 / 3  # Seconds: the standard deviation of the filter on a following camera's path.
    flesh: float = 0.17  # Metres round the outermost joints that are kept in the picture.
    hand: float = 0.13  # Metres round the palm that a close-up shows,
    near_hand: float = 0.2  # and beyond which it cuts things away.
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
_SCENERY_REACH, _LONGEST_EDGE = 6.0, 1.5  # Metres.
_TOP_OPACITY = 0.7  # Of the person and the object from above, through which the marks on the floor show.


class ClipRenderer:
    """Draws one clip. With `contacts`, a hand or foot turns red while it is on the object."""

    def __init__(
        self, clip: Interaction, figure: Mannequin | None = None, contacts: bool = False, scenery: Sequence["Part"] = ()
    ) -> None:
        self.clip, self.contacts = clip, contacts
        self.body = (figure or mannequin(clip.rest_offsets)).with_fingers()
        self.R_world_joint = self.body.joint_poses(clip)[1]
        self.objects = [(each, *_drawn_mesh(each)) for each in clip.by_object()]
        # (T, N, 3) world points that a picture must hold. The last 8 are the corners of the object's box, if any.
        around = clip.joint_positions[:, _OUTERMOST, None] + _FRAMING.flesh * np.vstack([np.eye(3), -np.eye(3)])
        self.bounds = around.reshape(clip.frames, -1, 3).clip((-np.inf, -np.inf, 0)).astype(np.float32)
        if clip.has_object:
            vertices = self.objects[-1][1]
            box = np.array(list(product(*zip(vertices.min(0), vertices.max(0), strict=True))))
            self.bounds = np.concatenate([self.bounds, clip.object_to_world(box)], axis=1)
        self.scenery = _scenery(scenery, self.bounds.reshape(-1, 3)) if scenery else np.zeros((0, 3, 3), np.float32)

    def from_side(
        self, frames: Sequence[int], size: tuple[int, int], follow: bool, azimuth: float | None = None
    ) -> Iterator[Image.Image]:
        """A picture of each frame. The camera follows the scene or stands still, and never zooms or turns."""
        bounds = self.bounds[:, :-8] if len(self.scenery) and self.clip.has_object and follow else self.bounds
        middles = (bounds.min(axis=1) + bounds.max(axis=1)) / 2 * np.array((1, 1, 0), np.float32)
        track = gaussian_filter1d(middles, self.clip.fps * _FRAMING.smoothing, axis=0, mode="nearest") * follow
        points = self._with_surroundings((bounds - track[:, None])[list(frames)].reshape(-1, 3), follow)
        azimuth = self._mean_heading() + _FRAMING.side_azimuth if azimuth is None else azimuth
        elevation = _FRAMING.room_elevation if len(self.scenery) else _FRAMING.side_elevation
        view = View.of(points, azimuth, elevation, _oversampled(size))

        def picture(frame: int) -> Image.Image:
            own = view.moved(track[frame]) if follow else view
            return own.picture(self._surface(frame, own)).reduce(_FRAMING.oversampling)

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
            yield from threads.map(picture, frames)

    def close_up(
        self, frame: int, hand: int, size: tuple[int, int], azimuth: float, elevation: float = _FRAMING.side_elevation
    ) -> Image.Image:
        """The left (0) or the right (1) hand and what is near it. The rest is cut away, so that it hides nothing."""
        palm = self.clip.joint_positions[frame, PALMS[hand]]
        around = (palm + _FRAMING.hand * np.vstack([np.eye(3), -np.eye(3)])).astype(np.float32)
        view = View.of(around, azimuth, elevation, _oversampled(size))
        blank = Image.new("RGB", _oversampled(size), BACKGROUND)
        near = _within(self._surface(frame, view), palm, _FRAMING.near_hand)
        return view.picture(near, blank).reduce(_FRAMING.oversampling)

    def from_above(self, size: tuple[int, int]) -> Image.Image:
        """The last frame with X to the right, over the object's first outline, its path and the footsteps."""
        view = View.of(
            self._with_surroundings(self.bounds.reshape(-1, 3), False),
            -np.pi / 2,
            _FRAMING.top_elevation,
            _oversampled(size),
        )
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
        whole = view.picture(self._surface(self.clip.frames - 1, view), floor)
        return Image.blend(floor, whole, _TOP_OPACITY).reduce(_FRAMING.oversampling)

    def footsteps(self) -> list[tuple[int, int]]:
        """(0 for left or 1 for right, middle frame) of each time that a foot rests on the floor."""
        toes = self.clip.joint_positions[:, TOES]
        speed = np.linalg.norm(np.diff(toes, axis=0, prepend=toes[:1]), axis=-1) * self.clip.fps
        resting = (toes[..., 2] < TOE_HEIGHT + _REST.height) & (speed < _REST.speed)
        spans = [(side, span) for side in (0, 1) for (span,) in find_objects(label(resting[:, side])[0])]
        return [(side, (span.start + span.stop) // 2) for side, span in spans if span.stop - span.start >= _REST.frames]

    def _with_surroundings(self, points: Floats, follow: bool) -> Floats:
        """(N, 3) points that a picture must hold, and in a world some floor round them."""
        if not len(self.scenery):
            return points
        margin = _FRAMING.surroundings[follow]
        corners = product(*zip(points.min(axis=0)[:2] - margin, points.max(axis=0)[:2] + margin, strict=True), [0])
        return np.concatenate([points, np.array(list(corners), np.float32)])

    def _mean_heading(self) -> float:
        """Of the pelvis over the clip, in radians from +X."""
        x, y = self.R_world_joint[:, PELVIS, :2, 0].mean(axis=0)
        return float(np.arctan2(y, x))

    def _skin(self, frame: int) -> Floats:
        """(V, 3), in the world."""
        return self.body.posed(self.clip.at_frames(np.array([frame])))[0]

    def _surface(self, frame: int, view: View) -> Surface:
        """The body, the objects and the scenery that is in view at a frame, in the world."""
        bones, weights = self.body.influences
        normals = np.einsum(
            "vij,vj->vi", np.einsum("vk,vkij->vij", weights, self.R_world_joint[frame, bones]), self.body.normals
        )
        colors = self.body.colors.copy()
        touching = np.any([each.contacts[frame] for each in (self.clip, *self.clip.others)], axis=0) & self.contacts
        colors[np.isin(WITHOUT_FINGERS[self.body.bones], np.array(WRISTS + ANKLES)[touching])] = _CONTACT_COLOR
        meshes, tints = [(self._skin(frame), self.body.faces)], [colors]
        for each, vertices, faces in self.objects:
            R_world_object = Rotation.from_quat(each.object_rotation[frame]).as_matrix().astype(np.float32)
            meshes.append((vertices @ R_world_object.T + each.object_position[frame], faces))
            tints.append(np.full(vertices.shape, OBJECT_COLOR, np.uint8))
        seen = self.scenery[np.linalg.norm(self.scenery[:, 0] - view.centre, axis=1) < 1.5 * view.radius].reshape(-1, 3)
        vertices, faces = merged([*meshes, (seen, np.arange(len(seen)).reshape(-1, 3))])
        tints.append(np.full(seen.shape, WORLD_COLOR, np.uint8))
        return Surface(vertices, faces.astype(np.int32), np.concatenate(tints), normals)


def _drawn_mesh(clip: Interaction) -> tuple[Any, Any]:
    vertices, faces = coarsened(clip.object_vertices, clip.object_faces)
    has_lines = (faces[:, 1] == faces[:, 2]).any()  # Thin parts have collapsed, and would not be drawn.
    return (clip.object_vertices, clip.object_faces) if has_lines else (vertices, faces)


def _scenery(parts: Sequence["Part"], points: Floats) -> Floats:
    """(N, 3, 3): the triangles that are anywhere near some points, cut small enough to be left out one by one."""
    from trimesh.remesh import subdivide_to_size

    from rog_models.world.cutaway import cutaway

    low, high = points.min(axis=0) - _SCENERY_REACH, points.max(axis=0) + _SCENERY_REACH
    near = (cutaway(part) for part in parts if (part.bounds[1] > low).all() and (part.bounds[0] < high).all())
    vertices, faces = merged([(np.zeros((0, 3)), np.zeros((0, 3), int)), *near])
    if len(faces):
        vertices, faces = subdivide_to_size(vertices, faces, _LONGEST_EDGE, max_iter=12)[:2]
    return vertices[faces].astype(np.float32)


def _within(surface: Surface, centre: Floats, radius: float) -> Surface:
    """The triangles that lie in a ball. Large flat ones are cut small first."""
    from trimesh.remesh import subdivide_to_size

    corners = surface.vertices[surface.faces] - centre
    is_skin = surface.faces[:, 0] < len(surface.normals)
    may_reach = (corners.min(axis=1) < radius).all(axis=1) & (corners.max(axis=1) > -radius).all(axis=1)
    mesh: tuple[Any, Any] = surface.vertices, surface.faces[is_skin]
    (vertices, faces), colors = mesh, surface.colors
    if len(flat := surface.faces[~is_skin & may_reach]):
        points, pieces, origins = subdivide_to_size(vertices, flat, radius / 4, max_iter=12, return_index=True)
        vertices, faces = merged(
            [(vertices, faces), (points[pieces].reshape(-1, 3), np.arange(pieces.size).reshape(-1, 3))]
        )
        colors = np.concatenate([colors, colors[flat[origins, 0]].repeat(3, axis=0)])
    inside = np.linalg.norm(vertices[faces] - centre, axis=-1).max(axis=1) < radius
    return Surface(vertices.astype(np.float32), faces[inside].astype(np.int32), colors, surface.normals)


def _oversampled(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] * _FRAMING.oversampling, size[1] * _FRAMING.oversampling


def _hull(points: Floats) -> Floats:
    """Those of (N, 3) points that outline them from above, in order."""
    return points[ConvexHull(points[:, :2], qhull_options="QJ").vertices]
