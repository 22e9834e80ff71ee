"""How soon a result plays and how evenly, in the ROS player and in the viewer, for a small and a large clip."""

import time

import numpy as np
import tyro
import viser
from geometry_msgs.msg import PoseArray
from rog_ros.msg import ScenePose
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from benchmarks.exports import small_and_large
from benchmarks.ros_client import Client
from rog_models import Interaction
from rog_ros.listener import client_node, spin_until
from rog_ros.mapping import basics
from rog_ros.mapping.trajectories import human_trajectory, object_trajectory, triangle_mesh
from rog_ros.processes import private_namespace, running
from rog_ros.wire import latched, make
from rog_tools.viewer.actor import Actor

_HEAVY_TOPICS = (
    *((PointCloud2, topic) for topic in ("cloud", "predicted_cloud", "clearing_cloud")),
    (PoseArray, "human/fingers"),
)


def main(rate: float = 120.0, seconds: float = 5.0, clouds: bool = False) -> None:
    """The player runs in another process, in real time, with a subscriber to its markers.

    With `clouds`, its three point clouds and its fingers have subscribers too.
    """
    clips = small_and_large()
    measured = [(*_player(clip, rate, seconds, clouds), *_viewer(clip)) for clip in clips]
    print("| Clip | Player: first pose, ms | Poses a second | Longest gap, ms | Viewer: scene, ms | A frame, ms |")
    print("|---" * 6 + "|")
    for clip, values in zip(clips, measured, strict=True):
        cells = (f"{value:.1f} |" for value in values)
        print(f"| {clip.frames} frames, {len(clip.object_faces):,} triangles |", *cells, flush=True)


def _player(clip: Interaction, rate: float, seconds: float, clouds: bool) -> tuple[float, float, float]:
    header, mesh = basics.header(make, "map"), triangle_mesh(make, clip.object_vertices, clip.object_faces)
    messages = {
        "result_mesh": mesh,
        "object_trajectory": object_trajectory(make, clip, header, "timed", mesh.hash),
        "human_trajectory": human_trajectory(make, clip, header, "timed"),
    }
    namespace = private_namespace()
    with running("player", namespace, rate=rate) as process, client_node("stage", namespace) as node:
        client = Client(node, process)
        poses = client.collect(ScenePose, "rog/pose", 1000)
        node.create_subscription(MarkerArray, "rog/markers", lambda markers: None, latched(), raw=True)
        for kind, topic in _HEAVY_TOPICS if clouds else ():
            node.create_subscription(kind, f"rog/{topic}", lambda message: None, 1, raw=True)
        outlets = [client.publisher(type(message), f"rog/{topic}", latched(8)) for topic, message in messages.items()]
        client.state("rog_player")
        spin_until(node, lambda: False, 1)  # For discovery.
        start = time.perf_counter()
        for outlet, message in zip(outlets, messages.values(), strict=True):
            outlet.publish(message)
        client.wait(lambda: poses)
        first = time.perf_counter() - start
        spin_until(node, lambda: False, seconds)
    gaps = np.diff([basics.nanoseconds(pose.header.stamp) for pose in poses]) / 1e6
    return 1000 * first, 1000 / gaps.mean(), gaps.max()


def _viewer(clip: Interaction) -> tuple[float, float]:
    """The server's share; the browser draws."""
    server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    start = time.perf_counter()
    actor = Actor(server.scene, "/timed", clip, {}, None)
    built = time.perf_counter()
    for frame in range(clip.frames):
        actor.show(frame, contacts=True, idf=True)
    each = (time.perf_counter() - built) / clip.frames
    server.stop()
    return 1000 * (built - start), 1000 * each


if __name__ == "__main__":
    tyro.cli(main)
