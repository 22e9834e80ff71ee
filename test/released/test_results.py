"""An .npz, a bag and the ROS interfaces of release 0.1.0."""

import json
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rog_models import Interaction
from rog_ros.mapping.trajectories import interaction_from

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_name("0.1.0")
INTERFACES = json.loads((RELEASED / "interfaces.json").read_text())


@pytest.fixture(scope="module")
def types():
    """The messages as the checkout defines them."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in ROOT.glob("msg/*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"rog_ros/msg/{path.stem}"))
    return store


def assert_holds_the_npz(clip, but=()):
    with np.load(RELEASED / "clip.npz") as file:
        stored = dict(file)
    assert clip.quality == json.loads(stored.pop("quality").item())
    for name in stored.keys() - {"format_version", *but}:
        value = getattr(clip, name)
        value = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.asarray(value)
        assert_array_equal(value, stored[name], name, strict=True)


def test_the_npz_opens_whole_and_can_be_saved_again(tmp_path):
    clip = Interaction.load(RELEASED / "clip.npz")
    assert (clip.command, clip.seed, clip.actions, clip.units, clip.up) == ("push the chair", 7, ("push",), "cm", "y")
    assert_holds_the_npz(clip)
    clip.save(tmp_path / "again.npz")
    assert_holds_the_npz(Interaction.load(tmp_path / "again.npz"))


def test_the_bag_opens_whole_with_the_present_messages(types):
    topics = {}
    with (RELEASED / "clip.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            decoded = types.deserialize_cdr(message.data, schema.name)
            assert len(types.serialize_cdr(decoded, schema.name)) == len(message.data)
            topics.setdefault(channel.topic, []).append(decoded)
    clip = interaction_from(*(topics[f"/rog/{n}"][0] for n in ("human_trajectory", "object_trajectory", "result_mesh")))
    assert_holds_the_npz(clip, but=("units", "up", "object_glb"))  # No message carries these.
    assert len(topics["/tf"]) == len(topics["/rog/pose"]) == clip.frames
    path = [stamped.pose.position for stamped in topics["/rog/object_path"][0].poses]
    assert_allclose([(path[0].x, path[0].y), (path[-1].x, path[-1].y)], clip.anchor_path[[0, -1], :2], atol=1e-5)


@pytest.mark.parametrize("name", INTERFACES)
def test_an_interface_keeps_its_fields_and_its_type_hash(types, name):
    lines = (" ".join(line.split("#")[0].split()) for line in (ROOT / name).read_text().splitlines())
    fields = [line for line in lines if line]
    constants = {line for line in fields if "=" in line} - set(INTERFACES[name]["fields"])  # New ones change no hash.
    fields, released = [line for line in fields if line not in constants], INTERFACES[name]["fields"]
    is_request = name == "msg/MotionRequest.msg"  # Nothing stores one, so it may grow at its end.
    assert fields[: len(released) if is_request else None] == released
    if name.endswith(".msg") and not is_request:
        assert types.hash_rihs01(f"rog_ros/{name.removesuffix('.msg')}") == INTERFACES[name]["type_hash"]
