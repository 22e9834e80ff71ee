"""USDZ packages in USD's own library and in Blender, and the FBX that Blender makes from a GLB."""

import json
import os
import shlex
import subprocess
import zipfile

import numpy as np
import pytest

from rog_models import Place, World
from rog_models.body.mannequin import mannequin
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.avatar.rig import Rig, split_matrix
from rog_tools.export import export

from .conftest import Z_UP
from .rigs import UNREAL, posed, rehung, rigged, saved
from .test_glb import farthest, textured  # noqa: F401
from .test_three import code_blocks

pytest.importorskip("pxr")
from pxr import Usd, UsdGeom, UsdSkel, UsdValidation


def complaints(path):
    context = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    return [error.GetMessage() for error in context.Validate(Usd.Stage.Open(str(path)))]


def points(stage, frame, under):
    """The vertices below a prim with Z up, skinned and placed by USD."""
    cache, found = UsdSkel.Cache(), []
    cache.Populate(UsdSkel.Root.Get(stage, "/Scene/Person"), Usd.PrimDefaultPredicate)
    skeleton = cache.GetSkelQuery(UsdSkel.Skeleton.Get(stage, "/Scene/Person/Skeleton"))
    for mesh in map(UsdGeom.Mesh, Usd.PrimRange(stage.GetPrimAtPath(f"/Scene/{under}"))):
        if mesh:
            own = mesh.GetPointsAttr().Get()
            if query := cache.GetSkinningQuery(mesh.GetPrim()):
                assert query.ComputeSkinnedPoints(skeleton.ComputeSkinningTransforms(frame), own)
            found.append(np.c_[own, np.ones(len(own))] @ np.array(mesh.ComputeLocalToWorldTransform(frame)))
    return (np.concatenate(found) @ Z_UP.T)[:, :3]


def test_usd_finds_nothing_wrong_and_plays_it_exactly(textured, tmp_path):  # noqa: F811
    world = World.of({'a "table" 1': (demo_object(), Place(5, 5, yaw=0))})
    export(textured, path := tmp_path / "a.usdz", world=world)
    assert complaints(path) == []
    assert [name.rpartition(".")[2] for name in zipfile.ZipFile(path).namelist()] == ["usdc", "png", "png"]
    stage, frame = Usd.Stage.Open(str(path)), textured.frames // 2
    assert (stage.GetEndTimeCode(), stage.GetTimeCodesPerSecond()) == (textured.frames - 1, 30)
    skin = mannequin(textured.rest_offsets).with_fingers().posed(textured, [frame])[0]
    assert farthest(points(stage, frame, "Person"), skin) < 1e-4
    assert farthest(points(stage, frame, "Object"), textured.object_to_world(textured.object_vertices)[frame]) < 1e-4
    assert farthest(points(stage, frame, "World"), world.parts[0].vertices) < 1e-4
    low, high = np.array(UsdSkel.Root.Get(stage, "/Scene/Person").GetExtentAttr().Get(frame))
    assert ((low <= skin @ Z_UP[:3, :3]) & (skin @ Z_UP[:3, :3] <= high)).all()
    (about,) = json.loads(stage.GetDefaultPrim().GetCustomDataByKey("rog:animations"))
    assert len(about["events"]) == len(textured.events)


def test_an_avatar_has_the_skin_that_it_has_in_a_glb(tumbling, play, tmp_path):
    document = posed(rehung(rigged(UNREAL, a_pose=True, scale=0.01), "foot_l", "Armature"))
    avatar = Avatar.load(saved(document, tmp_path), height=1.9)
    for name in "a.usdz", "a.glb":
        export(tumbling(0, avatar.rest_offsets), tmp_path / name, avatar)
    assert complaints(tmp_path / "a.usdz") == []
    found = points(Usd.Stage.Open(str(tmp_path / "a.usdz")), 3, "Person")
    assert farthest(found, play(tmp_path / "a.glb").vertices(3, skinned=True)) < 1e-4


def check_in_blender(found, clip):
    corners = clip.object_to_world(clip.object_vertices)
    np.testing.assert_allclose(np.stack([found[name] for name in MIXAMO_JOINTS], 1), clip.joint_positions, atol=1e-3)
    np.testing.assert_allclose(found["object_bounds"], np.stack([corners.min(1), corners.max(1)], 1), atol=1e-3)
    assert farthest(found["last_skin"], mannequin(clip.rest_offsets).with_fingers().posed(clip, [-1])[0]) < 1e-3
    assert found["images"] == 2


def test_blender_has_a_usdz_within_a_millimetre(textured, blender, tmp_path):  # noqa: F811
    export(textured, tmp_path / "a.usdz")
    check_in_blender(blender(tmp_path / "a.usdz", textured.frames), textured)


def test_blender_keeps_the_name_of_an_object_of_one_mesh(tumbling, blender, tmp_path):
    export(clip := tumbling(0), tmp_path / "a.usdz")
    lows = blender(tmp_path / "a.usdz", clip.frames)["object_bounds"][:, 0]
    np.testing.assert_allclose(lows, clip.object_to_world(clip.object_vertices).min(1), atol=1e-3)


def made_fbx(folder):
    (command,) = (block for block in code_blocks("engines.md", "sh") if block.startswith("blender"))
    *_, option, code = shlex.split(command.replace("\\\n", ""))
    assert option == "--python-expr"
    subprocess.run([os.environ["ROG_BLENDER_PYTHON"], "-c", code], cwd=folder, check=True, env={"HOME": str(folder)})
    return folder / "carry.fbx"


def test_the_command_in_the_docs_makes_an_fbx(textured, blender, tmp_path):  # noqa: F811
    export(textured, tmp_path / "carry.glb")
    check_in_blender(blender(made_fbx(tmp_path), textured.frames), textured)


def test_the_object_moves_in_the_fbx_of_a_rig_with_no_node_above_its_bones(tumbling, blender, tmp_path):
    document = rigged(UNREAL)
    document["nodes"][1].update(split_matrix(Rig.of(document).world[1]))
    document.roots[0] = document["nodes"][0].pop("children")[0]
    avatar = Avatar.load(saved(document, tmp_path))
    export(clip := tumbling(0, avatar.rest_offsets), tmp_path / "carry.glb", avatar)
    lows = blender(made_fbx(tmp_path), clip.frames)["object_bounds"][:, 0]
    np.testing.assert_allclose(lows, clip.object_to_world(clip.object_vertices).min(1), atol=1e-3)
