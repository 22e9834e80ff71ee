"""The `rog` command."""

import io
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import tyro

from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_tools import export as files
from rog_tools.commands.generate import generate
from rog_tools.commands.options import BodyOptions, ModelOptions, Outputs, WorldOptions, load_avatar
from rog_tools.commands.outputs import check_outputs
from rog_tools.commands.robot import RobotOptions, robot_note, write_for_robot
from rog_tools.summary import one_line


def export(
    clips: tuple[Path, ...],
    /,
    person: BodyOptions,
    place: WorldOptions,
    engine: files.EngineOptions,
    humanoid: RobotOptions,
    output: Outputs = (),
) -> None:
    """Write a saved motion in other formats, for another body, or for a robot.

    Args:
        clips: An .npz that `rog generate` wrote; or several that continue each other, to put on one timeline.
    """
    check_outputs(output, [*clips, *person.inputs, place.world, humanoid.robot, humanoid.robot_map], humanoid.ending_of)
    body, world, robot = person.body(), place.loaded_world(), humanoid.loaded_robot()
    loaded = [Interaction.load(path) for path in clips]
    motion = files.fitted(loaded[0] if len(loaded) == 1 else Interaction.join(loaded), body, person.height)
    if robot:
        write_for_robot(robot, [motion], [output], world)
        print(robot_note(place.world))
    for path in output:
        if not robot:
            files.export(motion, path, body, place.shown_in(path, world), engine)
        print(one_line(f"wrote {path}"))


def rig(avatar: Path, /, bone_map: Path | None = None, height: float | None = None) -> None:
    """Print, as JSON, an avatar's rest offsets and what an engine needs to pose it live.

    Args:
        avatar: A rigged .glb, .gltf or .vrm humanoid.
        bone_map: JSON or YAML from VRM bone names to the avatar's node names, for bones that are not found.
        height: Metres to scale it to.
    """
    print(json.dumps(load_avatar(avatar, bone_map, height).live_rig()))


def view(
    clips: tuple[Path, ...] = (),
    /,
    *,
    model: ModelOptions,
    person: BodyOptions,
    place: WorldOptions,
    follow: bool = False,
    namespace: str = "",
    host: str = "127.0.0.1",
    port: int = 8080,
) -> None:
    """Serve a page that generates, plays and downloads motion.

    Args:
        clips: Saved .npz files to play.
        follow: Also play each result of a running ROS generator.
        namespace: That generator's ROS namespace.
        host: The address to listen on. The page has no login.
        port: If it is taken, the next free one is used.
    """
    from rog_tools.viewer.app import Viewer

    saved, body = [Interaction.load(path) for path in clips], person.body()
    world = place.loaded_world()
    with Viewer(model.synthesizer, body, person.height, host, port) as viewer, suppress(KeyboardInterrupt):
        viewer.start(saved, namespace if follow else None, world, place.with_world)
        print(f"Open {viewer.url} in a browser. Ctrl+C stops it.", flush=True)
        viewer.run()


def demo(
    *,
    mesh: Path | None = None,
    command: str | None = None,
    output: Annotated[Path, tyro.conf.arg(aliases=["-o"])] = Path("out/demo.gif"),
    seed: int = 0,
    units: str | None = None,
    up: str | None = None,
) -> None:
    """Start the ROS nodes, send them a mesh and a command over DDS, and leave an animation.

    Args:
        mesh: A mesh file, in place of the demo chair.
        command: What to do with it. With neither, a chair is carried through a small flat.
        output: The file to write, in any format of `rog export`.
        seed: The generator's seed.
        units: The mesh's units, such as mm.
        up: The mesh's up axis, such as y.
    """
    check_outputs([output], [mesh])
    try:
        from rog_ros.demo import main as run_demo
    except ImportError as error:
        raise InputError(f"The demo needs ROS 2 ({error}). `rog generate` does the same job without it.") from error
    run_demo(mesh, command, output, seed, units, up)


def main(args: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the console cannot show is no failure.
    try:
        tyro.extras.subcommand_cli_from_dict(
            {command.__name__: command for command in (generate, export, rig, view, demo)},
            prog="rog",
            description="A mesh and a command go in, and a person handling that object comes out.",
            args=args,
            config=(tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone),
        )
    except (InputError, OSError) as error:
        sys.exit(one_line(f"rog: {error}"))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
