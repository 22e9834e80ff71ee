"""VRM Animation files, by the rules of their specification and in three-vrm."""

import json
import re

import numpy as np
import pytest

from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import REQUIRED, VRM_FINGERS, VRM_JOINTS
from rog_tools.avatar.rig import Rig
from rog_tools.export import export
from rog_tools.formats.gltf import Gltf

from .rigs import LIMBS, NAMELESS, OPTIONAL, as_vrm, rigged, saved
from .test_three import code_blocks

REPORT = """
const names = %(names)s, found = [];
for (let frame = 0; frame < %(frames)s; frame++) {
  advance(frame ? 1 / 30 - 1e-7 : 0);
  found.push(positions(vrm.scene, names));
}
report(found);
"""


@pytest.fixture
def on_vrm(three, tmp_path):
    """Where three-vrm has the limb joints of me.vrm in each frame of carry.vrma, by the code in the docs."""
    if not (three.modules / "@pixiv/three-vrm-animation").is_dir():
        pytest.skip("npm's @pixiv/three-vrm-animation is not installed")
    (code,) = (block for block in code_blocks("engines.md", "js") if ".vrma" in block)
    given = {"names": json.dumps([NAMELESS[joint] for joint in LIMBS])}
    return lambda frames: np.array(
        three(f"const scene = new THREE_.Scene();{code}{REPORT % (given | {'frames': frames})}", tmp_path)
    )


def test_it_keeps_the_rules_and_what_univrm_relies_on(tumbling, play, khronos, tmp_path):
    clip = tumbling(0)
    export(clip, tmp_path / "a.vrma")
    document, played = Gltf.parse((tmp_path / "a.vrma").read_bytes()), play(tmp_path / "a.vrma")
    content = document.json["extensions"]["VRMC_vrm_animation"]
    bones = {name: entry["node"] for name, entry in content["humanoid"]["humanBones"].items()}
    assert content["specVersion"] == "1.0" and set(REQUIRED) < bones.keys() == {*VRM_JOINTS, *VRM_FINGERS}
    assert len(document.roots) == 1 and len({node["name"] for node in document["nodes"]}) == len(document["nodes"])
    assert not any({"scale", "rotation", "matrix"} & node.keys() for node in document["nodes"])
    assert [node for node, kind in played.keys if kind != "rotation" and node in bones.values()] == [bones["hips"]]
    at = {name: Rig.of(document).position(node) for name, node in bones.items()}
    for side, sign in ("left", 1), ("right", -1):
        for limb, direction in ("UpperArm LowerArm Hand", (sign, 0, 0)), ("UpperLeg LowerLeg Foot", (0, -1, 0)):
            steps = np.diff([at[side + name] for name in limb.split()], axis=0)
            np.testing.assert_allclose(steps / np.linalg.norm(steps, axis=1)[:, None], [direction] * 2, atol=1e-6)
        assert at[f"{side}Toes"][1] == pytest.approx(0.02, abs=1e-4) and at[f"{side}Toes"][2] > 0.1
    np.testing.assert_allclose(np.stack([played.position(n) for n in VRM_JOINTS], 1), clip.joint_positions, atol=1e-4)
    np.testing.assert_allclose(played.position("Object"), clip.object_position, atol=1e-5)
    assert {event["bone"] for event in played.extras["events"]} <= bones.keys()
    assert [each for each in khronos(tmp_path / "a.vrma") if not re.search("UNSUPPORTED_EXT", each["code"])] == []


@pytest.mark.parametrize(("version", "without"), [(0, ()), (1, ()), (1, OPTIONAL)])
def test_one_made_for_a_vrm_plays_on_it_exactly(version, without, on_vrm, tumbling, tmp_path):
    document = as_vrm(rigged(NAMELESS, version, without, yaw=0 if version else np.pi), version)
    avatar = Avatar.load(saved(document, tmp_path, "me.vrm"))
    clip = tumbling(0, avatar.rest_offsets)
    export(clip, tmp_path / "carry.vrma", avatar)
    np.testing.assert_allclose(on_vrm(clip.frames), clip.joint_positions[:, LIMBS], atol=1e-3)


def test_one_made_for_the_mannequin_plays_on_a_smaller_vrm(on_vrm, clip, tmp_path):
    saved(as_vrm(rigged(NAMELESS, height=1.4, arms=1), 1), tmp_path, "me.vrm")
    export(clip, tmp_path / "carry.vrma")
    misses = np.linalg.norm(on_vrm(clip.frames - 1) - 0.8 * clip.joint_positions[:-1, LIMBS], axis=-1)
    assert misses[:, :7].max() < 0.08 and misses.max() < 0.2  # This rig's arms do not rest level, as a VRM's should.
