"""Writes a robot's motion in the format that a file's name ends in."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rog_models.errors import InputError
from rog_models.files import StrPath, written_whole
from rog_tools.export import export
from rog_tools.robot.motion import RobotMotion, write_csv, write_npz

if TYPE_CHECKING:
    from rog_models.world.part import Part
    from rog_models.world.world import World

HOLOSOMA = ".pt"  # It retargets by itself, so its input is the same for every robot.


def export_robot(motion: RobotMotion, path: StrPath, world: "World | None" = None) -> None:
    """Write the whole file or nothing. A GIF shows the `world`, if one is given."""
    if (ending := robot_format_of(path)) == HOLOSOMA:
        export(motion.clip, path)
        return
    with written_whole(path) as draft:
        ROBOT_FORMATS[ending](motion, draft, world.around(motion.clip).parts if world else ())


def robot_format_of(path: StrPath) -> str:
    name, endings = Path(path).name.lower(), [*ROBOT_FORMATS, HOLOSOMA]
    if (ending := Path(name).suffix) not in endings or name.endswith(".smplx.npz"):
        raise InputError(
            f"Cannot write {path} for a robot: its name must end in one of {', '.join(endings)}. The person's "
            "files are written without --robot."
        )
    return ending


def _gif(motion: RobotMotion, path: Path, scenery: Sequence["Part"]) -> None:
    from rog_tools.render.pictures import write_gif
    from rog_tools.robot.pictures import RobotRenderer

    write_gif(motion.clip, path, scenery=scenery, renderer=RobotRenderer(motion, scenery))


ROBOT_FORMATS: dict[str, Callable[[RobotMotion, Path, Sequence["Part"]], None]] = {
    ".csv": lambda motion, path, _: write_csv(motion, path),
    ".npz": lambda motion, path, _: write_npz(motion, path),
    ".gif": _gif,
}
