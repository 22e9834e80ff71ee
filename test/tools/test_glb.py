import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from rog_models.body.mannequin import mannequin
from rog_models.geometry.reading import load_mesh
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.export import export


def farthest(points, others):
    return max(KDTree(points).query(others)[0].max(), KDTree(others).query(points)[0].max())


@pytest.fixture
def textured(clip):
    """The clip with an object of two parts, each with a texture of its own."""
    parts = [
        trimesh.creation.box((0.5, 0.4, 0.3)),
        trimesh.creation.box((0.1, 0.2, 0.3)).apply_translation((0.1, 0, 0.3)),
    ]
    for part, color in zip(parts, ("red", "blue"), strict=True):
        part.visual = trimesh.visual.TextureVisuals(uv=part.vertices[:, :2], image=Image.new("RGB", (4, 4), color))
    mesh = load_mesh(trimesh.Scene(parts))
    return replace(clip, object_vertices=mesh.vertices, object_faces=mesh.faces, object_glb=mesh.glb)


@pytest.mark.parametrize("seed", range(4))
def test_any_pose_plays_back_exactly(tumbling, play, tmp_path, seed):
    clip = tumbling(seed)
    export(clip, tmp_path / "a.glb")
    played = play(tmp_path / "a.glb")
    np.testing.assert_allclose(played.times, clip.times, atol=1e-6)
    np.testing.assert_allclose(
        np.stack([played.position(n) for n in MIXAMO_JOINTS], 1), clip.joint_positions, atol=1e-5
    )
    assert farthest(played.vertices(3, skinned=True), mannequin(clip.rest_offsets).with_fingers().posed(clip)[3]) < 1e-5
    assert farthest(played.vertices(3, skinned=False), clip.object_to_world(clip.object_vertices)[3]) < 1e-5
    turns = [keys for (_, kind), keys in played.keys.items() if kind == "rotation"]
    assert all((keys[1:] * keys[:-1]).sum(axis=1).min() >= 0 for keys in turns)


def test_each_bone_has_a_position_key_for_each_rotation_key_as_gazebo_needs(tumbling, play, tmp_path):
    export(tumbling(0), tmp_path / "a.glb")
    keys = play(tmp_path / "a.glb").keys
    assert len(keys) == 2 * (22 + 30 + 2)  # The root and the object have tracks too.
    assert all(len(keys[node, "translation"]) == len(keys[node, "rotation"]) for node, _ in keys)


def test_the_rest_pose_is_a_t_pose_on_the_floor_facing_z(clip, tmp_path):
    export(clip, tmp_path / "a.glb")
    scene = trimesh.load_scene(tmp_path / "a.glb")
    hand, arm, toes, ankle = (scene.graph[n][0][:3, 3] for n in ("LeftHand", "LeftArm", "LeftToeBase", "LeftFoot"))
    assert hand[0] > 0.6 and abs(hand[1] - arm[1]) < 0.08
    assert toes[2] > ankle[2] + 0.1 and toes[1] == pytest.approx(0.02, abs=0.005)


def test_the_object_keeps_its_textures(textured, play, tmp_path):
    export(textured, tmp_path / "a.glb")
    played, last = play(tmp_path / "a.glb"), textured.frames - 1
    assert (
        farthest(played.vertices(last, skinned=False), textured.object_to_world(textured.object_vertices)[last]) < 1e-5
    )
    parts = trimesh.load_scene(io.BytesIO((tmp_path / "a.glb").read_bytes()), "glb").geometry
    colors = [parts[name].visual.material.baseColorTexture.getpixel((0, 0))[:3] for name in ("part0", "part1")]
    assert colors == [(255, 0, 0), (0, 0, 255)]


def test_the_khronos_validator_finds_nothing(clip, textured, khronos, tmp_path):
    for each in clip, replace(textured, command='lift "it"\n<b>\u00e9\u4e2d'):
        export(each, tmp_path / "a.glb")
        assert khronos(tmp_path / "a.glb") == []


def test_blender_has_it_within_a_millimetre(textured, blender, tmp_path):
    export(textured, tmp_path / "a.glb")
    found = blender(tmp_path / "a.glb", textured.frames)
    points = textured.object_to_world(textured.object_vertices)
    np.testing.assert_allclose(
        np.stack([found[name] for name in MIXAMO_JOINTS], 1), textured.joint_positions, atol=1e-4
    )
    np.testing.assert_allclose(found["object_bounds"], np.stack([points.min(1), points.max(1)], 1), atol=1e-4)
    assert found["images"] == 2
