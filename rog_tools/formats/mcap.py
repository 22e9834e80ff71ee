"""A rosbag2 recording of what the generator and the player would publish, written without ROS."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rog_models.interaction import Interaction
from rog_ros.mapping import DEFINITIONS, Message, basics, details, markers, planning, scene_state, trajectories

START = 10**9  # Nanoseconds. To TF, time zero means "the latest".
_NEVER = QosTime(0, 0)
# Transient-local suits volatile subscribers too, and lets RViz start after the playback has.
_QOS = Qos(
    QosHistory.KEEP_LAST, 10, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _NEVER, _NEVER, QosLiveliness.AUTOMATIC, _NEVER, avoid_ros_namespace_conventions=False,
)  # fmt: skip


def write_mcap(clip: Interaction, path: Path) -> None:
    store, connections = _typestore(), {}
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        writer = Writer(Path(folder, "bag"), version=9, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            for topic, stamp, message in _messages(clip):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(
                        topic, kind, typestore=store, offered_qos_profiles=[_QOS]
                    )
                writer.write(connections[topic], stamp, store.serialize_cdr(message, kind))
        Path(folder, "bag", "bag.mcap").replace(path)  # The file repeats the folder's metadata.yaml.


def _messages(clip: Interaction) -> Iterator[tuple[str, int, Message]]:
    frames, request = scene_state.FrameNames(), f"seed-{clip.seed}"
    header = basics.header(_make, frames.world, START)
    mesh = trajectories.triangle_mesh(_make, clip.object_vertices, clip.object_faces)
    about = details.result_details(_make, clip, header, request)
    yield "/rog/result_details", START, about
    yield "/rog/result_mesh", START, mesh
    yield "/rog/human_trajectory", START, trajectories.human_trajectory(_make, clip, header, request)
    yield "/rog/object_trajectory", START, trajectories.object_trajectory(_make, clip, header, request, mesh.hash)
    yield "/rog/object_path", START, planning.object_path(_make, clip, header)
    shapes = markers.scene_markers(_make, clip, frames)
    for marker in shapes.markers:
        marker.header.stamp = header.stamp  # Foxglove wants a transform at or before a marker's stamp.
    yield "/rog/markers", START, shapes
    for time in clip.times.tolist():
        now, stamp = scene_state.SceneState.at(clip, time), START + round(time * 1e9)
        yield "/tf", stamp, scene_state.tf_tree(_make, now, frames, stamp)
        header = basics.header(_make, frames.world, stamp)
        yield "/rog/pose", stamp, scene_state.scene_pose(_make, now, header, request)
        yield "/rog/human/fingers", stamp, scene_state.finger_poses(_make, now, header)
        yield from (("/rog/events", stamp, event) for event in about.events if event.time == time)


@cache
def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for definition in DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(definition.read_text("utf-8"), f"rog_ros/msg/{definition.stem}"))
    return store


def _make(kind: str, /, **fields: Any) -> Message:
    name = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    return _typestore().types[name](**_defaults(name) | fields)


@cache
def _defaults(name: str) -> dict[str, Any]:
    return {field: _empty(*description) for field, description in _typestore().fielddefs[name][1]}


def _empty(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return _make(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (item_node, item), length = detail
    items = [_empty(item_node, item)] * (length if node == Nodetype.ARRAY else 0)
    return items if item_node == Nodetype.NAME or item[0] == "string" else np.array(items, item[0])
