"""A rigged body in the 3D scene: the mannequin, an SMPL-X body or the user's avatar.

viser's skinned meshes have one colour each, so a textured skin is cut into small triangles and drawn in a palette.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import viser
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide

from rog_models.interaction import Floats, Interaction
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import SIDES
from rog_tools.avatar.rig import Array
from rog_tools.formats.meshes import GAMMA
from rog_tools.formats.surfaces import Surface, opened_image, surfaces

MOST_TRIANGLES = 300_000  # Of an avatar that is drawn as itself.
_FINE_TRIANGLES = 120_000  # Up to which textured triangles are divided.
_COLORS = 24
# Each colour of each bone costs two messages a frame. So a bone has only the colours that cover this share of its skin,
_LEAST_COVER = 0.12
_LEAST_WEIGHT = 0.08  # and a vertex only the weights from this up.


class Patch(NamedTuple):
    """The triangles of one colour, in the T-pose."""

    vertices: Floats
    faces: NDArray[np.integer]
    nodes: list[int]  # The avatar's, that move any of them.
    weights: Floats  # (V, nodes)
    color: tuple[int, int, int]


class Figure:
    def __init__(self, scene: viser.SceneApi, name: str, clip: Interaction, avatar: Avatar) -> None:
        moves = avatar.moves(clip)
        self._bones: dict[int, list[viser.MeshSkinnedBoneHandle]] = {}
        for number, patch in enumerate(patches(avatar, tuple(moves))):
            mesh = scene.add_mesh_skinned(
                f"{name}/{number}",
                patch.vertices,
                patch.faces,
                bone_wxyzs=np.tile((1.0, 0, 0, 0), (len(patch.nodes), 1)),
                bone_positions=np.zeros((len(patch.nodes), 3)),
                skin_weights=patch.weights,
                color=patch.color,
                side="double",
            )
            for node, bone in zip(patch.nodes, mesh.bones, strict=True):
                self._bones.setdefault(node, []).append(bone)
        self._positions = {node: moves[node][:, :3, 3] for node in self._bones}
        self._wxyz = {n: np.roll(Rotation.from_matrix(moves[n][:, :3, :3]).as_quat(), 1, axis=1) for n in self._bones}

    def show(self, frame: int) -> None:
        for node, bones in self._bones.items():
            for bone in bones:
                bone.position, bone.wxyz = self._positions[node][frame], self._wxyz[node][frame]


def triangle_count(avatar: Avatar) -> int:
    return sum(len(surface.faces) for surface in surfaces(avatar.document, avatar.t_pose))


@lru_cache(maxsize=2)
def patches(avatar: Avatar, movers: tuple[int, ...]) -> list[Patch]:
    """`movers` are the nodes that move by themselves. Any other follows the nearest of them above it, or the hips."""
    rig, columns = avatar.t_pose, np.full(len(avatar.t_pose.world), movers.index(avatar.bones["hips"]))
    for node, parent in rig.parents.items():
        columns[node] = movers.index(node) if node in movers else columns[parent if parent >= 0 else node]
    own = [surface for surface in surfaces(avatar.document, rig) if surface.skin.owners[0] >= 0]
    splits = int(max(np.log(_FINE_TRIANGLES / sum(len(surface.faces) for surface in own)) / np.log(4), 0))
    rows, faces, colors = zip(*(_painted(avatar, each, columns, len(movers), splits) for each in own), strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    all_faces = np.concatenate([each + start for each, start in zip(faces, starts, strict=False)])
    whole, regions = np.concatenate(rows), np.arange(len(movers))
    for side in SIDES:  # A hand with its fingers counts as one.
        regions[columns[rig.subtree(avatar.bones[f"{side}Hand"])]] = columns[avatar.bones[f"{side}Hand"]]
    areas = np.linalg.norm(np.cross(*np.diff(whole[:, :3][all_faces], axis=1).swapaxes(0, 1)), axis=1)
    owners = regions[whole[:, 3:].argmax(axis=1)[all_faces[:, 0]]]
    painted = _in_palette(np.concatenate(colors), areas, owners, columns[avatar.bones["head"]])
    return list(_by_color(whole, all_faces, painted, movers))


def _painted(
    avatar: Avatar, surface: Surface, columns: NDArray[np.integer], movers: int, splits: int
) -> tuple[Array, NDArray[np.integer], NDArray[np.uint8]]:
    """Rows of each vertex's place and weights; the faces that are not see-through; and the sRGB colour of each."""
    skin, look, faces = surface.skin, surface.look, surface.faces
    weights = np.zeros((len(skin.points), movers), np.float32)
    np.add.at(weights, (np.arange(len(weights))[:, None], columns[skin.nodes]), skin.weights)
    tints = np.ones_like(skin.points) if surface.colors is None else surface.colors
    uv = np.zeros((len(tints), 2)) if surface.uv is None else surface.uv
    rows = np.hstack([uv, tints, skin.points, weights], dtype=np.float32)
    image = None if look.image is None or surface.uv is None else opened_image(avatar.document, look.image)
    for _ in range(splits if image else 0):
        rows, faces = subdivide(rows, faces)[:2]
    middles = rows[:, :5][faces].mean(axis=1)
    rgba = np.c_[middles[:, 2:] * look.color[:3], np.full(len(faces), look.color[3])]
    if image:
        x, y = (middles[:, :2] % 1 * image.size).astype(int).clip(0, np.subtract(image.size, 1)).T
        rgba *= (np.asarray(image.convert("RGBA"))[y, x] / 255) ** (GAMMA, GAMMA, GAMMA, 1)
    is_seen = (rgba[:, 3] >= look.cutoff) | (look.alpha == "OPAQUE")
    return rows[:, 5:], faces[is_seen], (255 * rgba[is_seen, :3].clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8)


def _in_palette(colors: NDArray[np.uint8], areas: Array, owners: NDArray[np.integer], head: int) -> NDArray[np.uint8]:
    """The (F, 3) colours of faces, changed to a few. Only the head may have all of those."""
    if len(np.unique(colors, axis=0)) <= _COLORS:
        return colors
    image = Image.fromarray(colors[None]).quantize(_COLORS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    labels, palette = np.array(image)[0], np.reshape(image.getpalette() or [], (-1, 3))
    for owner in set(np.unique(owners).tolist()) - {head}:
        cover = np.bincount(labels[own := owners == owner], areas[own])
        kept = np.flatnonzero(cover >= min(_LEAST_COVER * cover.sum(), cover.max()))
        labels[own] = kept[np.linalg.norm(colors[own, None] - palette[kept], axis=2).argmin(axis=1)]
    return palette[labels].astype(np.uint8)


def _by_color(
    rows: Array, faces: NDArray[np.integer], colors: NDArray[np.uint8], movers: tuple[int, ...]
) -> Iterator[Patch]:
    for color in np.unique(colors, axis=0):
        used, own = np.unique(faces[(colors == color).all(axis=1)], return_inverse=True)
        weights = rows[used, 3:].astype(np.float32)
        weights *= weights >= np.minimum(weights.max(axis=1, keepdims=True), _LEAST_WEIGHT)
        # viser keeps a vertex's four largest weights as they are.
        weights /= np.sort(weights, axis=1)[:, -4:].sum(axis=1, keepdims=True).clip(1e-9)
        moving, (red, green, blue) = np.flatnonzero(weights.any(axis=0)), color.tolist()
        nodes, vertices = [movers[column] for column in moving], rows[used, :3].astype(np.float32)
        yield Patch(vertices, own.reshape(-1, 3), nodes, weights[:, moving], (red, green, blue))
