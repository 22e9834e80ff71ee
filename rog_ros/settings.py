"""The nodes' parameters: defaults, descriptions and valid values."""

import re
from dataclasses import dataclass

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from rog_models.body.skeleton import DEFAULT_HEIGHT, HEIGHT_RANGE


@dataclass(frozen=True)
class Setting:
    default: bool | int | float | str
    description: str
    limits: tuple[float, float] | None = None
    pattern: str | None = None
    read_only: bool = False

    def descriptor(self) -> ParameterDescriptor:
        descriptor = ParameterDescriptor(description=self.description, read_only=self.read_only)
        if self.pattern:
            descriptor.additional_constraints = f"Matches {self.pattern}"
        if self.limits and isinstance(self.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=self.limits[0], to_value=self.limits[1])]
        elif self.limits:
            descriptor.integer_range = [IntegerRange(from_value=self.limits[0], to_value=self.limits[1], step=1)]
        return descriptor


_AUTOSTART = Setting(True, "Configure and activate at start-up, without a lifecycle manager.", read_only=True)

GENERATOR = {
    "autostart": _AUTOSTART,
    # Read-only, so that no message can choose a file for the node to open.
    "weights": Setting("", "A weights folder; empty for the shipped one.", read_only=True),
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
}

PLAYER = {
    "autostart": _AUTOSTART,
    "body_id": Setting("rog", "The suffix of every TF frame.", pattern=r"\w{1,64}", read_only=True),
    "rate": Setting(30.0, "Poses a second.", (1.0, 120.0)),
    "speed": Setting(1.0, "Seconds of the clip in a second; a negative speed plays backwards.", (-8.0, 8.0)),
    "loop": Setting(True, "Start again at the end, instead of holding the last pose."),
    "paused": Setting(False, "Hold the present pose."),
}


def declare(node: Node, settings: dict[str, Setting]) -> None:
    def validate(parameters: list[Parameter]) -> SetParametersResult:
        """rclpy checks the types and the limits, but not the patterns."""
        for parameter in parameters:
            pattern = parameter.name in settings and settings[parameter.name].pattern
            if pattern and not (isinstance(parameter.value, str) and re.fullmatch(pattern, parameter.value)):
                reason = f"{parameter.name} is {parameter.value!r:.80}; it must match {pattern}."
                return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(validate)
    for name, setting in settings.items():
        node.declare_parameter(name, setting.default, setting.descriptor())
