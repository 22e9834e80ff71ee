"""Starting the nodes without `ros2 launch`, which the embedded ROS lacks."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rog_ros.exits import WITH_PARENT


def private_namespace() -> str:
    """A namespace that no other node uses. From here on, this process and its children stay off the network."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    return f"/rog_{uuid.uuid4().hex[:8]}"


@contextmanager
def running(executable: str, namespace: str, *args: str, **parameters: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run `generator`, `player` or `publish_mesh` in a namespace, with the global topics kept inside it."""
    remaps = [
        f"__ns:={namespace}",
        *(f"/{topic}:={topic}" for topic in ("tf", "tf_static", "diagnostics", "clock", "map")),
    ]
    command = [sys.executable, "-P", "-m", f"rog_ros.{executable}", *args, "--ros-args"]
    command += [word for remap in remaps for word in ("-r", remap)]
    command += [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    with subprocess.Popen(command, env=os.environ | {WITH_PARENT: "1"}) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
