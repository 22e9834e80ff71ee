"""The generator, a player for each person, an object and, if asked for, RViz2."""

from pathlib import Path, PurePosixPath

from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessIO
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from launch import Action, LaunchContext, LaunchDescription
from rog_ros.exits import CANNOT_START, WITH_PARENT
from rog_ros.people import people_of

CONFIG = Path(__file__).parent.parent / "config"

_RESPAWN_DELAY = 1.0  # Seconds.
_BOOLEAN = ["true", "false"]
_ARGUMENTS = (
    ("mesh", "", None, "A mesh file to send at the start."),
    ("units", "", None, "That file's units, such as mm."),
    ("up", "", None, "That file's up axis, such as y."),
    ("world", "", None, "A mesh scene, a Gazebo world or a Nav2 map's YAML."),
    ("people", "", None, "Several people, each with their first place: 'anna=0,0 ben=3,1,1.57'."),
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


def _nodes(context: LaunchContext) -> list[Action]:
    _check(context)
    given = context.launch_configurations
    shared = {"namespace": given["namespace"], "output": "screen", "additional_env": {WITH_PARENT: "1"}}
    clock = {"use_sim_time": given["use_sim_time"] == "true"}
    parameters = [str(_path(given["params_file"])), clock] if given["params_file"] else [clock]
    respawn = {"respawn": True, "respawn_delay": _RESPAWN_DELAY}
    actions: list[Action] = []
    own = {"world": str(_path(given["world"]))} if given["world"] else {}
    own |= {"people": given["people"]} if given["people"] else {}
    nodes = [("generator", given["namespace"], [*parameters, own] if own else parameters)]
    for person in people_of(given["people"]) or [""]:
        nodes.append(
            ("player", str(PurePosixPath(given["namespace"], person)) if person else given["namespace"], parameters)
        )
    for name, namespace, values in nodes:
        node = Node(
            package="rog_ros", executable=name, parameters=values, **respawn, **shared | {"namespace": namespace}
        )
        actions += [RegisterEventHandler(OnProcessIO(target_action=node, on_stderr=_stop_if_unable_to_start)), node]
    if given["mesh"] or given["demo_object"] == "true":
        options = [f"--{name}={given[name]}" for name in ("units", "up") if given[name]]
        source = [str(_path(given["mesh"])), *options] if given["mesh"] else ["--demo"]
        arguments = [*source, "--timeout=inf"]
        actions.append(Node(package="rog_ros", executable="publish_mesh", arguments=arguments, **shared))
    if given["rviz"] == "true":
        view = ["-d", str(CONFIG / "rog.rviz")]
        actions.append(Node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock], **shared))
    return actions


def _check(context: LaunchContext) -> None:
    """Refuse before any node starts. If launch fails between two nodes, it leaves the first one running."""
    given = context.launch_configurations
    for name in "mesh", "world", "params_file":
        if given[name] and not _path(given[name]).is_file():
            raise FileNotFoundError(f"{name} is {given[name]!r}, which is not a file.")
    if given["rviz"] == "true":
        try:
            ExecutableInPackage(executable="rviz2", package="rviz2").perform(context)
        except Exception as error:
            raise RuntimeError("RViz2 is not installed. Install ros-jazzy-rviz2, or leave out rviz:=true.") from error


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _stop_if_unable_to_start(output: ProcessIO) -> Shutdown | None:
    """Respawning cannot mend bad parameters or weights. The exit code does not tell: libraries exit with 1 too."""
    return Shutdown(reason=CANNOT_START) if CANNOT_START.encode() in output.text else None
