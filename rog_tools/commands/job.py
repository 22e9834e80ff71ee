"""A job: the options of one `rog generate`, from the command line or from an entry of a job list."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro

from rog_models.datafile import read_data, typed
from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_models.language.locomotion import needs_no_object
from rog_tools.commands.options import BodyOptions, Outputs, WorldOptions
from rog_tools.commands.outputs import check_outputs
from rog_tools.commands.robot import RobotOptions, robot_note, write_for_robot
from rog_tools.export import EngineOptions, export, fitted
from rog_tools.summary import one_line, summary

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer
    from rog_models.world.part import Place

_MOST_NAMED = 100  # Variations whose files are checked. The generator refuses far fewer.

FloorPose = Annotated[tuple[float, ...], tyro.conf.arg(metavar="X Y [YAW]")]


@dataclass(frozen=True, kw_only=True)
class Job(BodyOptions, WorldOptions, EngineOptions, RobotOptions):
    mesh: Annotated[tyro.conf.Positional[Path | None], tyro.conf.arg(metavar="MESH")] = None
    """An OBJ, STL, PLY, OFF, glTF, GLB, DAE or 3MF file, or the name of a part of --world. A walk needs none."""
    command: Annotated[tyro.conf.Positional[tuple[str, ...]], tyro.conf.arg(metavar="COMMAND")] = ()
    """What to do, in quotes. Several commands are done in a row."""
    output: Outputs = ()
    seed: int | None = None
    """By default one is drawn and printed."""
    count: int = 1
    """Variations to make. Their files are numbered: out-1.glb, out-2.glb."""
    units: str | None = None
    """The mesh's units, such as mm, or the metres in one unit."""
    up: str | None = None
    """The mesh's up axis, such as y or 0,1,1. Write a negative one as --up=-y."""
    object_at: FloorPose = ()
    """Where the object starts, in metres and radians."""
    object_on: str | None = None
    """The part of --world that it starts on. Without --object-at, a free spot is chosen."""
    object_z: float | None = None
    """The height that it starts at, such as that of one shelf."""
    person_at: FloorPose = ()
    """Where the person starts."""
    via: Annotated[tyro.conf.UseAppendAction[tuple[tuple[float, float], ...]], tyro.conf.arg(metavar="X Y")] = ()
    """A point that the object passes or, in a walk, the person."""
    path: Path | None = None
    """JSON or YAML with a list of such points, as a planner gives them."""
    goal: FloorPose = ()
    """Where the object ends."""
    goal_on: str | None = None
    """The part that it ends on. Without --goal, a free spot is chosen."""
    goal_z: float | None = None
    """The height that it ends at, or at which it is held out."""
    object_path: Path | None = None
    """JSON or YAML with its whole motion: 30 rows a second of x, y, z and an xyzw quaternion."""
    hands: Literal["left", "right", "both"] | None = None
    """By default, as its size, weight and handles suggest."""
    grips: Annotated[
        tyro.conf.UseAppendAction[tuple[tuple[float, float, float], ...]], tyro.conf.arg(metavar="X Y Z")
    ] = ()
    """A point of the mesh to hold it by; once or twice."""
    mass: float | None = None
    """Kilograms. By default the world's figure, or an estimate from the shape."""
    person_goal: FloorPose = ()
    """Where the person walks to, after any handling."""
    pace: float | None = None
    """0.5 to 1.5 times the usual speeds."""
    duration: float | None = None
    """Seconds. By default, what is natural."""
    after: Path | None = None
    """An earlier .npz to continue from."""
    after_time: float | None = None
    """The seconds into that clip at which to take over. By default its end."""
    rest_offsets: Path | None = None
    """JSON or YAML with the body's 24 rest offsets."""

    def overridden(self, entry: Any, folder: Path) -> "Job":
        """This job with the options of a job list's entry, whose paths start at `folder`."""
        given = {name.strip().lower().replace("-", "_"): value for name, value in typed(entry, dict[str, Any]).items()}
        names = [field.name for field in fields(self)]
        if unknown := sorted(given.keys() - names):
            raise InputError(f"{unknown[0]!r} is not an option. The options are {', '.join(names)}.")
        given = {name: _in_full(name, value) for name, value in given.items() if value not in (None, "", "null", "~")}
        own = typed(given, Job)
        return replace(self, **{name: _within(folder, getattr(own, name)) for name in given})

    @property
    def outputs(self) -> list[Path]:
        """The files of all the variations."""
        return [path for variation in range(min(max(self.count, 1), _MOST_NAMED)) for path in self.files(variation)]

    def files(self, variation: int) -> list[Path]:
        """The outputs of one variation, counted from 0."""
        if self.count == 1:
            return list(self.output)
        cuts = [(path, -len(self.ending_of(path))) for path in self.output]
        return [path.with_name(f"{path.name[:cut]}-{variation + 1}{path.name[cut:]}") for path, cut in cuts]

    def run(self, rog: Callable[[], "Synthesizer"], progress: Callable[[str, float], None]) -> list[Interaction]:
        """Generate and write the files. `rog` loads the model, and is called once the options are checked."""
        mesh, texts = self.mesh, self.command
        may_go_on = mesh and self.after and not mesh.suffix and not (texts and self.world)
        if mesh is not None and not mesh.is_file() and (may_go_on or needs_no_object([str(mesh)])):  # It is a command.
            mesh, texts = None, (str(mesh), *texts)
        if not texts or (mesh is None and self.after is None and not needs_no_object(texts)):
            raise InputError(
                'Give a mesh and a command, such as: chair.glb "lift the chair". Only "walk" needs no mesh.'
            )
        if mesh is not None and not mesh.is_file() and self.world is None:
            raise InputError(f"The mesh file {mesh} does not exist.")
        if (self.via and self.path) or (self.after_time is not None and not self.after):
            raise InputError(
                "Give --via or --path, not both." if self.via and self.path else "--after-time needs --after."
            )
        check_outputs(self.outputs, self.inputs, self.ending_of)
        body, world, robot = self.body(), self.loaded_world(), self.loaded_robot()
        source = world[mesh.name] if world and mesh and not mesh.is_file() else mesh
        if body and self.rest_offsets:
            raise InputError("--rest-offsets sets the body, so it goes with neither --avatar nor --smplx-model.")
        offsets = self.rest_offsets and read_data(self.rest_offsets, list[tuple[float, float, float]])
        request: dict[str, Any] = {name: getattr(self, name) for name in ("seed", "units", "up", "pace", "duration")}
        request |= {name: getattr(self, name) or None for name in ("person_at", "person_goal")}
        request |= {"hands": self.hands, "mass": self.mass, "grips": self.grips or None}
        request["object_at"] = _place("object", self.object_at, self.object_z, self.object_on)
        request["goal"] = _place("goal", self.goal, self.goal_z, self.goal_on)
        request["object_path"] = self.object_path and read_data(self.object_path, list[list[float]])
        request["via"] = read_data(self.path, list[tuple[float, float]]) if self.path else self.via
        if body is None:
            request |= {"rest_offsets": offsets, "height": self.height}
        elif self.after is None:  # A continuation takes its body from the clip before.
            request["rest_offsets"] = body.rest_offsets
        if self.after is not None:
            after = fitted(Interaction.load(self.after), body)
            request["after"] = after if self.after_time is None else after.until(self.after_time)
        command = texts[0] if len(texts) == 1 else list(texts)
        clips = rog().variations(source, command, self.count, world=world, progress=progress, **request)
        if robot:
            progress("retargeting", 1)
            write_for_robot(robot, clips, [self.files(variation) for variation in range(len(clips))], world)
            return clips
        for variation, clip in enumerate(clips):
            for path in self.files(variation):
                progress(f"writing {path.name}", 1)
                export(clip, path, body, self.shown_in(path, world), self)
        return clips

    def summary(self, clips: Sequence[Interaction]) -> str:
        """A few lines for each of its results."""
        paragraphs = []
        for variation, clip in enumerate(clips):
            lines = summary(clip) | {"wrote": one_line(", ".join(map(str, self.files(variation))))}
            lines |= {"robot": robot_note(self.world)} if self.robot else {}
            paragraphs.append("".join(f"{name:<11}{text}\n" for name, text in lines.items()))
        return "\n".join(paragraphs)


def _place(name: str, pose: tuple[float, ...], z: float | None, on: str | None) -> "Place | tuple[float, ...] | None":
    from rog_models.world.part import Place

    if z is None and on is None:
        return pose or None
    if len(pose) not in (2, 3) and (pose or on is None):
        raise InputError(f"--{name}-z needs --{name}-on, or the place's X Y [YAW].")
    x, y, yaw = (*pose, None, None, None)[:3]
    return Place(x, y, z, yaw, on)


def _in_full(name: str, value: Any) -> Any:
    """A short form as its field's type: one command or output as a list, and numeric `units` or `up` as text."""
    if name in ("units", "up", "world_units", "world_up"):
        parts = value if isinstance(value, list) else [value]
        return ",".join(map(str, parts)) if all(isinstance(part, str | int | float) for part in parts) else value
    return [value] if name in ("command", "output") and isinstance(value, str) else value


def _within(folder: Path, value: Any) -> Any:
    """An option's value with its relative paths starting at `folder`."""
    if isinstance(value, tuple):
        return tuple(_within(folder, each) for each in value)
    # Path.expanduser would raise for a name that merely starts with a tilde.
    return folder / os.path.expanduser(value) if isinstance(value, Path) else value  # noqa: PTH111
