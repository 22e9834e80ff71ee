"""Sending a mesh to the generator, and waiting until it has been accepted."""

from rog_ros import exits

if __name__ == "__main__":
    exits.exit_at_once_on_signals()

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tyro
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from shape_msgs.msg import Mesh

from rog_models import InputError, MeshError
from rog_models.geometry.furniture import demo_object
from rog_models.geometry.reading import load_mesh
from rog_ros.listener import client_node, spin_until
from rog_ros.mapping.basics import nanoseconds
from rog_ros.mapping.trajectories import mesh_hash
from rog_ros.msg import Status
from rog_ros.wire import STATUS_DEPTH, latched, serialized_mesh


@contextmanager
def offered(
    node: Node, vertices: NDArray[np.floating], faces: NDArray[np.integer], topic: str = "rog/object_mesh"
) -> Iterator[list[Status]]:
    """Publish a mesh, latched until the context ends. While the node spins, the list gets its MESH status."""
    name, receipts, sent = mesh_hash(vertices, faces), [], time.time_ns()

    def on_status(status: Status) -> None:
        # The statuses are latched, and may include the receipt for an earlier sending of the same mesh.
        if status.event == Status.MESH and status.mesh_hash == name and nanoseconds(status.mesh_sent) >= sent:
            receipts.append(status)

    subscription = node.create_subscription(Status, "rog/status", on_status, latched(STATUS_DEPTH))
    publisher = node.create_publisher(Mesh, topic, latched())
    try:
        publisher.publish(serialized_mesh(vertices, faces))
        yield receipts
    finally:
        node.destroy_publisher(publisher)
        node.destroy_subscription(subscription)


def publish_mesh(
    file: Path | None = None,
    /,
    units: str | None = None,
    up: str | None = None,
    demo: bool = False,
    timeout: float = 60.0,
    keep: bool = False,
) -> None:
    """Send a mesh file to the generator, and print its hash once it has been accepted.

    Args:
        file: The mesh.
        units: The file's units, such as mm, where its format does not say.
        up: The file's up axis, such as y.
        demo: Instead of a file, offer the demo chair, which counts only while the generator has no other mesh.
        timeout: Seconds to wait for the generator.
        keep: Stay, with the mesh latched, so that a generator that restarts gets it again.
    """
    if demo == bool(file):
        raise InputError("Give either a mesh file or --demo.")
    mesh = load_mesh(file or demo_object(), units=units, up=up)
    topic = "rog/demo_mesh" if demo else "rog/object_mesh"
    stop_requested = exits.stop_requested()
    with client_node("rog_publish_mesh", args=sys.argv) as node, offered(node, mesh.vertices, mesh.faces, topic) as got:
        if not spin_until(node, lambda: got or stop_requested(), timeout):
            raise TimeoutError(
                f"No active generator answered on {node.resolve_topic_name('rog/status')} in {timeout:g} s."
            )
        if got and got[0].code != Status.OK and not (demo and got[0].code == Status.CANCELED):
            raise MeshError(got[0].message)
        if got:
            print(f"{got[0].mesh_hash}: {got[0].message}", flush=True)
        spin_until(node, lambda: not keep or stop_requested())
        exits.ignore_signals()


def main() -> None:
    try:
        tyro.cli(publish_mesh, args=remove_ros_args()[1:], prog="publish_mesh")
    except (InputError, TimeoutError) as error:
        sys.exit(f"publish_mesh: {error}")


if __name__ == "__main__":
    main()
