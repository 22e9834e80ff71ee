"""Exported files, and the code in the docs, in three.js and three-vrm."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from rog_models import Interaction
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import MIXAMO_JOINTS
from rog_tools.avatar.rig import affine
from rog_tools.cli import main
from rog_tools.export import export
from rog_tools.formats.axes import R_YUP_WORLD

from .rigs import LIMBS, MIXAMO, NAMELESS, OPTIONAL, as_vrm, posed, rigged, saved

DOCS = Path(__file__).parents[2] / "docs"
PLAY = """
const gltf = await load("a.glb", %(vrm)s), mixer = new THREE_.AnimationMixer(gltf.scene);
if (%(vrm)s && !gltf.userData.vrm) throw Error("It is not a VRM.");
Object.assign(mixer.clipAction(gltf.animations[0]), { loop: THREE_.LoopOnce, clampWhenFinished: true }).play();
report(%(times)s.map((time) => {
  mixer.setTime(time);
  gltf.userData.vrm?.update(1 / 30);
  return positions(gltf.scene, %(names)s);
}));
"""
CHARACTERS = {  # The names of the bones, the file, the height to scale it to, and whether three-vrm loads it.
    "posed gltf": (MIXAMO, lambda: posed(rigged(MIXAMO, 1, a_pose=True, scale=0.01)), 1.9, False),
    "vrm 0": (NAMELESS, lambda: as_vrm(rigged(NAMELESS, 2, yaw=np.pi), 0), 1.6, True),
    "posed vrm 1": (NAMELESS, lambda: as_vrm(posed(rigged(NAMELESS, 3, without=OPTIONAL)), 1), None, True),
    "vrm 1 without three-vrm": (NAMELESS, lambda: as_vrm(rigged(NAMELESS, 4), 1), None, False),
}


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def played(three, folder, clip, names, vrm):
    given = {"vrm": vrm, "times": clip.times.tolist(), "names": [*names, "Object"]}
    return three(PLAY % {key: json.dumps(value) for key, value in given.items()}, folder)


def expected(clip, joints):
    return np.concatenate([clip.joint_positions[:, joints], clip.object_position[:, None]], axis=1)


def test_the_mannequin_plays(three, tumbling, tmp_path):
    clip = tumbling(0)
    export(clip, tmp_path / "a.glb")
    found = played(three, tmp_path, clip, MIXAMO_JOINTS, False)
    np.testing.assert_allclose(found, expected(clip, range(24)), atol=1e-4)


@pytest.mark.parametrize("character", CHARACTERS)
def test_an_avatar_plays_from_its_file(character, three, khronos, tumbling, tmp_path):
    names, make, height, vrm = CHARACTERS[character]
    document = make()
    document.roots.insert(0, document.add("nodes", {"name": "Object"}))  # Names that others have too.
    document.roots.insert(0, document.add("nodes", {"name": names[18]}))
    avatar = Avatar.load(saved(document, tmp_path), height=height)
    clip = tumbling(0, avatar.rest_offsets)
    export(clip, tmp_path / "a.glb", avatar)
    found = played(three, tmp_path, clip, [names[joint] for joint in LIMBS], vrm)
    np.testing.assert_allclose(found, expected(clip, LIMBS), atol=1e-4)
    assert khronos(tmp_path / "a.glb", warnings=False) == []


@pytest.mark.parametrize("character", CHARACTERS)
def test_the_live_code_of_the_first_release_poses_an_avatar(character, three, tumbling, tmp_path):
    names, make, height, vrm = CHARACTERS[character]
    avatar = Avatar.load(saved(make(), tmp_path), height=height)
    clip = tumbling(0, avatar.rest_offsets)
    poses = [
        {
            "joint_positions": clip.joint_positions[frame].ravel().tolist(),
            "joint_rotations": clip.joint_rotations[frame].ravel().tolist(),
            "object": {
                "position": dict(zip("xyz", clip.object_position[frame].tolist(), strict=True)),
                "orientation": dict(zip("xyzw", clip.object_rotation[frame].tolist(), strict=True)),
            },
        }
        for frame in range(clip.frames)
    ]
    live = Path(__file__).with_name("live_0_1_0.mjs").read_text()
    script = f"""
        const THREE = THREE_, gltf = await load("avatar.glb", {json.dumps(vrm)}), avatar = gltf.scene;
        const object = new THREE.Object3D(), scene = new THREE.Scene().add(avatar, object);
        const rig = {json.dumps(avatar.live_rig())};
        object.userData.name = "Object";
        {live}
        report({json.dumps(poses)}.map((pose) => {{
          show(pose);
          gltf.userData.vrm?.update(1 / 30);
          return positions(scene, {json.dumps([*(names[joint] for joint in LIMBS), "Object"])});
        }}));"""
    np.testing.assert_allclose(three(script, tmp_path), expected(clip, LIMBS), atol=1e-4)


def test_the_guide_for_vr_works_from_start_to_end(three, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(as_vrm(rigged(NAMELESS, yaw=np.pi), 0), tmp_path, "me.vrm")
    demo_object().apply_transform(affine(R_YUP_WORLD)).export("chair.glb")
    for line in "".join(code_blocks("guide-vr.md", "sh")).replace("\\\n", "").splitlines():
        program, *args = shlex.split(line)
        assert program == "rog"
        main(args)
    clip = Interaction.load("carry.npz")
    middle = int(np.median(np.flatnonzero(clip.contacts[:, 0])))
    names = [*(NAMELESS[joint] for joint in LIMBS), "Object"]
    script = f"""
        const scene = new THREE_.Scene();
        {"".join(code_blocks("guide-vr.md", "js"))}
        const before = isHolding();
        for (let frame = 0; frame < {middle}; frame++) advance(1 / 30);
        report([positions(scene, {json.dumps(names)}), before, isHolding()]);"""
    found, *holding = three(script, tmp_path)
    np.testing.assert_allclose(found, expected(clip, LIMBS)[middle], atol=1e-3)
    np.testing.assert_allclose(clip.anchor_path[-1, :2], (2, 0), atol=0.05)
    assert holding == [False, True] and Path("carry.png").exists()
