"""The options with which a robot takes the person's place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_tools.export import format_of
from rog_tools.robot.export import export_robot, robot_format_of
from rog_tools.robot.motion import NOT_CHECKED

if TYPE_CHECKING:
    from rog_models.world.world import World
    from rog_tools.robot.model import Robot


@dataclass(frozen=True, kw_only=True)
class RobotOptions:
    robot: Path | None = None
    """A humanoid's MJCF file. It takes the person's place, and the outputs are its .csv, .npz or .gif, or a .pt."""
    robot_map: Path | None = None
    """YAML or JSON that names the robot's bodies. A Unitree G1 needs none."""

    def ending_of(self, output: Path) -> str:
        """The output's format."""
        return robot_format_of(output) if self.robot else format_of(output)

    def loaded_robot(self) -> "Robot | None":
        if self.robot_map and not self.robot:
            raise InputError("--robot-map needs --robot.")
        return _load_robot(self.robot, self.robot_map) if self.robot else None


def write_for_robot(
    robot: "Robot", clips: Sequence[Interaction], outputs: Sequence[Sequence[Path]], world: "World | None"
) -> None:
    """Write each clip's outputs, or none if the robot cannot do them all."""
    from rog_tools.robot.retarget import retarget

    for motion, paths in zip([retarget(clip, robot, world) for clip in clips], outputs, strict=True):
        for path in paths:
            export_robot(motion, path, world)


def robot_note(world: Path | None) -> str:
    """What a user must know about a robot's files."""
    return NOT_CHECKED + ("" if world else " Without --world, it keeps clear of the floor and the objects only.")


@lru_cache(maxsize=2)  # The jobs of a list share theirs.
def _load_robot(path: Path, mapping: Path | None) -> "Robot":
    try:
        import mink  # noqa: F401

        from rog_tools.robot.model import Robot
    except ImportError as error:
        raise InputError(f"--robot needs the robot extra ({error}): pip install 'rog_ros[robot]'") from error
    return Robot.load(path, mapping)
