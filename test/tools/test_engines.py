"""Root motion, events and steps, in the files that engines read."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.rig import Rig
from rog_tools.avatar.skin import Skin
from rog_tools.export import EngineOptions, export
from rog_tools.formats.gltf import Gltf

from .conftest import Z_UP
from .rigs import UNREAL, rigged, saved


@pytest.fixture(scope="module")
def chain(rog, clip):
    return Interaction.join([clip, rog.generate(demo_object(), "push it", seed=0, after=clip)])


def test_the_root_is_on_the_floor_and_carries_the_travel_and_heading(clip, play, tmp_path):
    export(clip, tmp_path / "a.glb")
    played = play(tmp_path / "a.glb")
    root = played.world[played.nodes["Root"]]
    assert played.nodes["Root"] in played.gltf.skins[0].joints
    np.testing.assert_allclose(root[:, 2], np.tile((0, 1, 0, 0), (clip.frames, 1)), atol=1e-5)
    gaps = np.linalg.norm(root[:, :2, 3] - clip.joint_positions[:, 0, :2], axis=1)
    assert gaps.max() < 0.1 and gaps[[0, -1]].max() < 1e-5
    assert (root[:, :3, 0] * clip.world_rotations()[:, 0, :, 1]).sum(axis=1).min() > 0.95
    assert np.ptp(played.keys[played.nodes["Hips"], "translation"][:, [0, 2]], axis=0).max() < 0.15
    export(clip, tmp_path / "a.glb", options=EngineOptions(no_root_bone=True))
    assert "Root" not in play(tmp_path / "a.glb").nodes


@pytest.mark.parametrize("has_root", [False, True])
def test_an_avatar_keeps_its_own_root_bone_and_its_rest_pose(has_root, tumbling, play, khronos, tmp_path):
    document = rigged(["root", *UNREAL[1:]] if not has_root else UNREAL, scale=0.01)
    if has_root:
        root = document.add("nodes", {"name": "root", "children": [1]})
        document["nodes"][0]["children"] = [root]
        document.add("skins", {"joints": [root]})
    avatar = Avatar.load(saved(document, tmp_path))
    export(tumbling(0, avatar.rest_offsets), tmp_path / "a.glb", avatar)
    played = play(tmp_path / "a.glb")
    assert ("Root" in played.nodes) != has_root and khronos(tmp_path / "a.glb", warnings=False) == []
    assert np.abs(played.position("root" if has_root else "Root")[:, 2]).max() < 1e-5
    written = Gltf.parse((tmp_path / "a.glb").read_bytes())
    np.testing.assert_allclose(*(Skin.of(each, Rig.of(each)).points for each in (written, document)), atol=1e-5)


def test_in_place_is_the_same_motion_seen_from_the_root(clip, play, tmp_path):
    export(clip, tmp_path / "a.glb")
    export(clip, tmp_path / "b.glb", options=EngineOptions(in_place=True))
    moving, still = play(tmp_path / "a.glb"), play(tmp_path / "b.glb")
    np.testing.assert_allclose(still.world[still.nodes["Root"]], np.tile(Z_UP, (clip.frames, 1, 1)), atol=1e-5)
    x, z, yaw = np.transpose(still.extras["travel"])
    for name in "Hips", "LeftHand", "RightToeBase", "Object":
        restored = Rotation.from_rotvec(np.outer(yaw, (0, 0, 1))).apply(still.position(name)) + np.c_[x, -z, 0 * x]
        np.testing.assert_allclose(restored, moving.position(name), atol=1e-4)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("on_avatar", [False, True])
def test_events_say_where_to_attach_the_object(on_avatar, in_place, rog, clip, play, tmp_path):
    avatar = Avatar.load(saved(rigged(UNREAL, scale=0.01), tmp_path)) if on_avatar else None
    for name in "a.glb", "a.events.json":
        export(clip, tmp_path / name, avatar, options=EngineOptions(in_place=in_place))
    played = play(tmp_path / "a.glb")
    events = played.extras["events"]
    assert json.loads((tmp_path / "a.events.json").read_text())["animations"][0]["events"] == events
    assert {e["name"] for e in events} == {
        f"{k}_{s}" for k in ("grasp", "release", "footfall") for s in ("left", "right")
    }
    if not on_avatar:
        assert [(e["kind"], e["side"], e["frame"]) for e in events] == [(e.kind, e.side, e.frame) for e in clip.events]
    for event in events:
        bone = played.world[played.nodes[event["bone"]]][event["frame"]]
        assert event["time"] == pytest.approx(played.times[event["frame"]], abs=1e-5)
        if event["kind"] == "footfall":
            assert event["position"][1] == 0 and np.linalg.norm(Z_UP[:3, :3] @ event["position"] - bone[:3, 3]) < 0.2
            continue
        thing = played.world[played.nodes[event["object"]]][event["frame"]]
        np.testing.assert_allclose((thing @ (*event["position"], 1))[:3], bone[:3, 3], atol=1e-4)
        turned = thing[:3, :3] @ Rotation.from_quat(event["rotation"]).as_matrix()
        np.testing.assert_allclose(turned, bone[:3, :3] / np.linalg.norm(bone[:3, 0]), atol=1e-4)
        assert np.linalg.norm(np.subtract(event["palm"], event["position"])) < 0.15


def test_a_chain_is_one_animation_or_one_for_each_step(chain, play, khronos, tmp_path):
    export(chain, tmp_path / "a.glb")
    export(chain, tmp_path / "b.glb", options=EngineOptions(split_steps=True))
    whole, steps = play(tmp_path / "a.glb"), [play(tmp_path / "b.glb", number) for number in (0, 1)]
    assert [each.name for each in steps[0].gltf.animations] == [
        f"{n}_{action.replace(' ', '_')}" for n, action in enumerate(chain.actions, 1)
    ]
    for name in "Root", "LeftHand", "Object":
        joined = np.r_[steps[0].position(name), steps[1].position(name)[1:]]
        np.testing.assert_allclose(joined, whole.position(name), atol=1e-5)
    starts = zip(steps, chain.action_starts, strict=True)
    events = [(event["name"], event["frame"] + start) for step, start in starts for event in step.extras["events"]]
    assert events == [(event["name"], event["frame"]) for event in whole.extras["events"]]
    assert steps[1].times[0] == 0 and khronos(tmp_path / "b.glb") == []


def test_a_step_that_begins_holding_has_its_own_grasp(clip, play, tmp_path):
    middle = int(np.median(np.flatnonzero(clip.contacts[:, 0])))
    halves = replace(clip, actions=("lift", "lift"), action_starts=(0, middle))
    export(halves, tmp_path / "a.glb", options=EngineOptions(split_steps=True))
    first = play(tmp_path / "a.glb", 1).extras["events"][0]
    assert (first["name"], first["frame"]) == ("grasp_left", 0)
    with pytest.raises(InputError, match="where its steps begin"):
        export(replace(halves, action_starts=()), tmp_path / "b.glb", options=EngineOptions(split_steps=True))
    assert not (tmp_path / "b.glb").exists()
