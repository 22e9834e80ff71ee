"""The demo: real nodes in other processes, a mesh and a command over DDS, and an animation of what comes back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from rog_models import InputError
from rog_models.files import StrPath
from rog_models.geometry.furniture import demo_object
from rog_models.geometry.reading import load_mesh
from rog_models.world.flats import demo_flat
from rog_ros.listener import Listener, Result, client_node, spin_until
from rog_ros.mapping import basics
from rog_ros.msg import ScenePose, Status
from rog_ros.processes import private_namespace, running
from rog_ros.publish_mesh import offered
from rog_ros.wire import STATUS_DEPTH, latched, make
from rog_tools.export import export

PART, GOAL = "chair_1", (6.5, 3.35, 0)  # From the dining table to the desk in the bedroom.


def main(
    mesh: StrPath | None = None,
    command: str | None = None,
    out: StrPath = "out/demo.gif",
    seed: int = 0,
    units: str | None = None,
    up: str | None = None,
) -> Path:
    """Write the result to `out`, in the format of its suffix.

    Without a mesh or a command, a chair is carried through the demo's flat, which is left beside `out` as flat.glb.
    """
    loaded, flat = load_mesh(mesh or demo_object(), units=units, up=up), None
    settings: dict[str, Any] = {"seed": seed, "use_map": False, "use_goal_yaw": False}
    if mesh is None and command is None:
        (flat := demo_flat()).save(file := Path(out).with_name("flat.glb"))
        settings |= {"world": str(file.absolute()), "part": PART}
    namespace, command = private_namespace(), "carry the chair" if command is None else command
    print("Starting the generator and the player. The first run downloads CLIP (605 MB).", flush=True)
    with (
        running("generator", namespace, **settings) as generator,
        running("player", namespace) as player,
        client_node("rog_demo", namespace) as node,
    ):
        statuses: list[Status] = []
        results: list[Result] = []
        poses: list[ScenePose] = []
        node.create_subscription(Status, "rog/status", statuses.append, latched(STATUS_DEPTH))
        node.create_subscription(ScenePose, "rog/pose", poses.append, 1)
        commands = node.create_publisher(String, "rog/command", latched())
        goals = node.create_publisher(PoseStamped, "rog/goal_pose", latched())
        Listener(node, results.append)

        def wait_for(condition: Callable[[], object]) -> None:
            while not spin_until(node, condition, timeout=0.2):
                if generator.poll() is not None or player.poll() is not None:
                    raise InputError("A node has exited; its reason is above.")
                for status in statuses:
                    if status.code != Status.OK:
                        raise InputError(status.message)

        with offered(node, loaded.vertices, loaded.faces):
            wait_for(lambda: statuses and statuses[0].code == Status.OK and commands.get_subscription_count())
        if flat:
            wait_for(goals.get_subscription_count)
            goals.publish(PoseStamped(header=basics.header(make, "map"), pose=basics.pose(make, GOAL)))
            wait_for(lambda: statuses[-1].event == Status.GOAL)
        print(f"Sending {command!r} on {commands.topic_name}.", flush=True)
        commands.publish(String(data=command))
        wait_for(lambda: results and poses)
    print(f"Received {results[0].clip.frames} frames, and the player was playing them. Writing {out}.", flush=True)
    export(results[0].clip, out, world=flat and flat.without(PART))
    return Path(out)
