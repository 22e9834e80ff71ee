"""A screenshot of the player's markers in RViz 1, which Debian has, by way of a bag recorded from running nodes.

python -m benchmarks.ros_rviz

It needs the Debian packages rviz, python3-rosmaster, python3-rosbag, xvfb and libgl1-mesa-dri.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import tyro
import yaml
from PIL import ImageGrab
from rog_ros.msg import ScenePose
from rog_ros.srv import Seek
from rosbags.interfaces import Connection
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from benchmarks.ros_client import request, served, stamped
from benchmarks.ros_faults import check
from rog_ros.listener import spin_until
from rog_ros.processes import running

_TOPICS = {"tf": TFMessage, "rog/markers": MarkerArray, "rog/overlay": MarkerArray}
_NAMES = {TFMessage: "tf2_msgs/msg/TFMessage", MarkerArray: "visualization_msgs/msg/MarkerArray"}
_VIEW = {
    "Panels": [{"Class": "rviz/Displays", "Name": "Displays"}],
    "Window Geometry": {"Width": 1280, "Height": 800, "X": 0, "Y": 0},
    "Visualization Manager": {
        "Global Options": {"Fixed Frame": "map", "Background Color": "40; 44; 52", "Frame Rate": 5},
        "Displays": [
            {"Class": "rviz/Grid", "Name": "Floor", "Enabled": True, "Cell Size": 0.5, "Plane Cell Count": 28},
            *(
                {"Class": "rviz/MarkerArray", "Name": name, "Enabled": True, "Marker Topic": f"/rog/{name}"}
                for name in ("markers", "overlay")
            ),
        ],
        "Views": {
            "Current": {
                "Class": "rviz/Orbit",
                "Target Frame": "body_rog",
                "Focal Point": {"X": 0.3, "Y": 0, "Z": -0.05},
                "Distance": 3.4,
                "Pitch": 0.25,
                "Yaw": -1.2,
            }
        },
    },
}


def record(bag: Path, command: str, seed: int) -> None:
    """Two seconds of a player that is paused halfway through a new result."""
    store = get_typestore(Stores.ROS2_JAZZY)
    with served() as client, running("player", client.node.get_namespace(), paused=True), Writer(bag, version=9) as out:
        answer = client.call(request(command, seed=seed, goal=stamped(2, 0.6), ignore_goal_yaw=True))
        check(answer.status)
        poses = client.collect(ScenePose, "rog/pose")
        client.wait(lambda: poses)
        client.result(client.ask(Seek, "rog/seek", time=answer.humans[0].times[-1] / 2))
        for topic, kind in _TOPICS.items():
            connection = out.add_connection(f"/{topic}", _NAMES[kind], typestore=store)
            client.node.create_subscription(kind, topic, partial(_write, out, connection), 10, raw=True)
        poses.clear()
        spin_until(client.node, lambda: len(poses) > 60)


def _write(bag: Writer, connection: Connection, data: bytes) -> None:
    bag.write(connection, time.time_ns(), data)


def screenshot(bag: Path, out: Path, seconds: float) -> None:
    ros1, view = bag.with_suffix(".bag"), bag.with_suffix(".rviz")
    view.write_text(yaml.safe_dump(_VIEW))
    convert = [Path(sys.prefix, "bin/rosbags-convert"), "--src", bag, "--dst", ros1, "--dst-typestore", "ros1_noetic"]
    subprocess.run(list(map(str, convert)), check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = {"PATH": os.defpath, "HOME": str(bag.parent), "ROS_MASTER_URI": f"http://localhost:{port}"}
    env |= {"ROS_HOSTNAME": "localhost", "DISPLAY": f":{port}"}
    with ExitStack() as stack:
        for command in (
            ["Xvfb", env["DISPLAY"], "-screen", "0", "1280x800x24"],
            ["rosmaster", "--core", "-p", str(port)],
            ["rviz", "-d", str(view)],
            ["/usr/lib/rosbag/play", "--quiet", "--loop", str(ros1)],
        ):
            quiet = subprocess.DEVNULL  # RViz warns of every transform that the loop repeats.
            process = stack.enter_context(subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet))
            stack.callback(process.terminate)
            time.sleep(seconds / 4)
        ImageGrab.grab(xdisplay=env["DISPLAY"]).save(out, optimize=True)


def main(
    out: Path = Path("docs/images/rviz.png"), command: str = "carry the chair", seed: int = 0, seconds: float = 30
) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder, "recording"), command, seed)
        screenshot(Path(folder, "recording"), out, seconds)


if __name__ == "__main__":
    tyro.cli(main)
