"""The nodes' parameters: defaults, descriptions and valid values."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from rog_models.body.skeleton import DEFAULT_HEIGHT, HEIGHT_RANGE
from rog_ros.people import people_of


@dataclass(frozen=True)
class Setting:
    """One parameter. Its type is that of its default."""

    default: bool | int | float | str
    description: str
    limits: tuple[float, float] | None = None
    pattern: str | None = None
    read_only: bool = False
    default_for: Callable[[Node], Any] | None = None  # For a default that depends on the node.
    check: Callable[[Any], object] = lambda value: None  # Raises ValueError for a bad value at start-up.

    def converted(self, value: Any) -> Any:
        """The value in this parameter's type, where that loses nothing. YAML reads `2` as an integer."""
        whole = type(value) is int or (type(value) is float and value.is_integer() and abs(value) <= 2**53)
        return type(self.default)(value) if whole and not isinstance(self.default, bool) else value

    def descriptor(self) -> ParameterDescriptor:
        descriptor = ParameterDescriptor(description=self.description, read_only=self.read_only)
        if self.pattern:
            descriptor.additional_constraints = f"Matches {self.pattern}"
        if self.limits and isinstance(self.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=self.limits[0], to_value=self.limits[1])]
        elif self.limits:
            descriptor.integer_range = [IntegerRange(from_value=self.limits[0], to_value=self.limits[1], step=1)]
        return descriptor


def _default_body_id(node: Node) -> str:
    """The node's namespace if it has one and shares /tf with the others, so that their frames differ; else `rog`."""
    shares_tf = node.resolve_topic_name("/tf") == "/tf"
    return (shares_tf and node.get_namespace().strip("/").replace("/", "__")) or "rog"


_AUTOSTART = Setting(True, "Configure and activate at start-up, without a lifecycle manager.", read_only=True)

GENERATOR = {
    "autostart": _AUTOSTART,
    # Read-only, so that no message can choose a file for the node to open.
    "weights": Setting("", "A weights folder; empty for the shipped one.", read_only=True),
    "world": Setting("", "A mesh scene, a Gazebo world or a Nav2 map's YAML; empty for none.", read_only=True),
    "use_map": Setting(True, "Whether the map on /map is a part of the world.", read_only=True),
    "device": Setting(
        "auto", "Where the model runs, from the next configure or reload.", pattern=r"auto|cpu|cuda(:\d+)?"
    ),
    "sampler": Setting("fast", "The sampler, from the next configure or reload.", pattern="fast|paper"),
    "relation_backend": Setting(
        "torch", "What runs the relation model, from the next configure or reload.", pattern="torch|onnx"
    ),
    "world_frame": Setting("map", "The frame of all results. Its z=0 is the floor.", None, r"\w[\w/.-]*", True),
    "queue_size": Setting(8, "How many requests may wait behind the running one.", (1, 64), read_only=True),
    "result_timeout": Setting(10, "Seconds for which an action's result can be fetched.", (1, 900), read_only=True),
    "transform_tolerance": Setting(0.2, "Seconds by which a pose's stamp may lie outside TF's data.", (0.0, 10.0)),
    "repeat_window": Setting(3.0, "Seconds within which the same command on the topic is a repeat.", (0.0, 60.0)),
    "seed": Setting(-1, "The seed of commands on the topic; -1 draws one.", (-1, 2**63 - 1)),
    "height": Setting(DEFAULT_HEIGHT, "The person's height in metres, for commands on the topic.", HEIGHT_RANGE),
    "use_goal_yaw": Setting(True, "Whether a goal on the topic sets the object's final yaw too."),
    "part": Setting("", "The part of the world that commands on the topic handle; empty for the mesh."),
    "continue_commands": Setting(True, "Whether each command on the topic goes on from where the last one ended."),
    "interrupt_commands": Setting(False, "Whether it does so at once, in place of what the person is doing."),
    "people": Setting(
        "", "Several people, each with their first place: `anna=0,0 ben=3,1,1.57`.", read_only=True, check=people_of
    ),
    "keep_clear": Setting(False, "Whether commands on the topic keep clear of the other people."),
    "personal_space": Setting(0.2, "Metres that a person who keeps clear stays from the others.", (0.0, 2.0)),
    "reaction_time": Setting(
        1.0, "Seconds from an interruption, or a request to keep clear, to its start.", (0.1, 60.0)
    ),
}

PLAYER = {
    "autostart": _AUTOSTART,
    "body_id": Setting(
        "rog", "The suffix of every TF frame.", pattern=r"\w{1,255}", read_only=True, default_for=_default_body_id
    ),
    "rate": Setting(30.0, "Poses a second.", (1.0, 120.0)),
    "speed": Setting(1.0, "Seconds of the clip in a second; a negative speed plays backwards.", (-8.0, 8.0)),
    "loop": Setting(False, "Play the last result again at its end, instead of holding its last pose."),
    "paused": Setting(False, "Hold the present pose."),
    "cloud_rate": Setting(10.0, "Point clouds a second, or `rate` if that is less.", (1.0, 30.0)),
    "horizon": Setting(3.0, "Seconds that the predicted cloud looks ahead.", (0.0, 10.0)),
}


def declare(node: Node, settings: dict[str, Setting]) -> None:
    """Declare the parameters, and check every value that is given to them, at start-up and later."""

    def validate(parameters: list[Parameter]) -> SetParametersResult:
        """rclpy checks the types and the limits, but not the patterns."""
        for parameter in parameters:
            pattern = parameter.name in settings and settings[parameter.name].pattern
            if pattern and not (isinstance(parameter.value, str) and re.fullmatch(pattern, parameter.value)):
                reason = f"{parameter.name} is {parameter.value!r:.80}; it must match {pattern}."
                return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    def convert(parameters: list[Parameter]) -> list[Parameter]:
        return [
            Parameter(given.name, value=settings[given.name].converted(given.value))
            if given.name in settings and given.type_ in (Parameter.Type.INTEGER, Parameter.Type.DOUBLE)
            else given
            for given in parameters
        ]

    # rclpy does not pass the values from the command line and from files through `convert`, so they are read first.
    given = {}
    for name, setting in settings.items():
        default = setting.default_for(node) if setting.default_for else setting.default
        given[name] = node.declare_parameter(name, default, ParameterDescriptor(dynamic_typing=True)).value
        node.undeclare_parameter(name)
    node.add_pre_set_parameters_callback(convert)
    node.add_on_set_parameters_callback(validate)
    for name, setting in settings.items():
        value = setting.converted(given[name])
        if type(value) is not type(setting.default):
            raise InvalidParameterValueException(name, value, f"It must be of type {type(setting.default).__name__}")
        try:
            setting.check(value)
        except ValueError as error:
            raise InvalidParameterValueException(name, value, str(error)) from error
        node.declare_parameter(name, value, setting.descriptor(), ignore_override=True)
