"""The generator, the player, an object and, if asked for, RViz2."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

CONFIG = Path(__file__).parent.parent / "config"

_BOOLEAN = ["true", "false"]
_ARGUMENTS = (
    ("mesh", "", None, "A mesh file to send at the start."),
    ("units", "", None, "That file's units, such as mm."),
    ("up", "", None, "That file's up axis, such as y."),
    ("demo_object", "true", _BOOLEAN, "Without a mesh file, offer a chair until a mesh is published."),
    ("rviz", "false", _BOOLEAN, "Start RViz2."),
    ("namespace", "", None, "The namespace of all nodes."),
    ("params_file", str(CONFIG / "rog.yaml"), None, "The nodes' parameters."),
    ("use_sim_time", "false", _BOOLEAN, "Follow /clock."),
)


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, choices=choices, description=description)
        for name, default, choices, description in _ARGUMENTS
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    shared = {"namespace": given["namespace"], "output": "screen"}
    clock = {"use_sim_time": given["use_sim_time"] == "true"}
    nodes = [
        Node(package="rog_ros", executable=name, parameters=[given["params_file"], clock], **shared)
        for name in ("generator", "player")
    ]
    if given["mesh"] or given["demo_object"] == "true":
        options = [f"--{name}={given[name]}" for name in ("units", "up") if given[name]]
        source = [str(Path(given["mesh"]).expanduser().absolute()), *options] if given["mesh"] else ["--demo"]
        nodes.append(Node(package="rog_ros", executable="publish_mesh", arguments=[*source, "--timeout=inf"], **shared))
    if given["rviz"] == "true":
        view = ["-d", str(CONFIG / "rog.rviz")]
        nodes.append(Node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock], **shared))
    return nodes
