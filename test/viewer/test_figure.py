"""The skins that the page is sent."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from rog_models import Place
from rog_models.body.mannequin import mannequin
from rog_tools.export import avatar_of
from rog_tools.formats.gltf import VERTEX_DATA
from rog_tools.viewer.figure import patches
from rog_tools.viewer.marks import Pose


def test_the_patches_play_the_mannequin_with_its_fingers(clip):
    avatar, frame, skins = avatar_of(clip, None), clip.frames // 2, []
    moves = avatar.moves(clip)
    for patch in patches(avatar, tuple(moves)):
        matrices = np.einsum("vb,bij->vij", patch.weights, np.array([moves[node][frame] for node in patch.nodes]))
        skins.append(np.einsum("vij,vj->vi", matrices[:, :3, :3], patch.vertices) + matrices[:, :3, 3])
    wanted = mannequin(clip.rest_offsets).with_fingers().posed(clip, [frame])[0]
    assert KDTree(np.concatenate(skins)).query(wanted)[0].max() < 1e-4


def test_a_texture_gives_its_colours_and_leaves_its_holes(clip):
    avatar, image, encoded = avatar_of(clip, None), Image.new("RGBA", (1, 4), "red"), io.BytesIO()
    for row, color in {2: (0, 0, 255, 255), 3: (0, 255, 0, 0)}.items():  # Thighs are blue, and shins see-through.
        image.putpixel((0, row), color)
    image.save(encoded, "png")
    document, data = avatar.document, encoded.getvalue()
    view = document.add("bufferViews", {"buffer": 0, "byteOffset": document.append(data), "byteLength": len(data)})
    texture = document.add("textures", {"source": document.add("images", {"bufferView": view})})
    surface = {"pbrMetallicRoughness": {"baseColorTexture": {"index": texture}}, "alphaMode": "MASK"}
    for primitive in document["meshes"][0]["primitives"]:
        uv = 0.999 - document.array(primitive["attributes"]["POSITION"])[:, :2] / 2  # At 1 the texture would repeat.
        primitive["attributes"]["TEXCOORD_0"] = document.add_array(uv, VERTEX_DATA)
        primitive["material"] = document.add("materials", surface)
    found = patches(avatar, tuple(avatar.moves(clip)))
    heights = {patch.color: [patch.vertices[:, 2].min(), patch.vertices[:, 2].max()] for patch in found}
    assert heights == {(0, 0, 255): pytest.approx([0.5, 1], abs=0.08), (255, 0, 0): pytest.approx([1, 1.75], abs=0.08)}


def test_a_mark_is_a_floor_pose_unless_it_has_a_height_or_a_part():
    assert (Pose(1, 2).option, Pose(1, 2, 0.5).option) == ((1, 2), (1, 2, 0.5))
    assert Pose(1, 2, z=0.7).option == Place(1, 2, z=0.7)
    assert Pose(1, 2, z=0.7, on="table").option == Place(1, 2, on="table")
    assert Pose(1, 2, z=0.7, on="table", is_open=True).option == Place(on="table")
