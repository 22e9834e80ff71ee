"""Checks, before any work is done, that the files to write overwrite neither an input nor each other."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from rog_models.errors import InputError
from rog_tools.export import format_of
from rog_tools.formats.companions import WITH_COMPANIONS, companion_folder

_NAMING_IMAGES = (".obj", ".gltf", ".dae", ".ply")


def real_name(path: Path) -> str:
    """One name for every spelling of a path: through `..`, symbolic links, and case where the system ignores it."""
    name = os.path.realpath(path)
    return name.casefold() if sys.platform in ("darwin", "win32") else name


def check_outputs(
    outputs: Sequence[Path], inputs: Iterable[Path | None], ending_of: Callable[[Path], str] = format_of
) -> None:
    """Raise an `InputError` unless each output is a file of its own, in a known format, and is none of the inputs."""
    if not outputs:
        raise InputError("Name a file to write, such as -o motion.glb.")
    sources = [path for path in inputs if path]
    taken = {real_name(path): f"an input, {path}" for path in sources}
    for output in outputs:
        if ending_of(output) in WITH_COMPANIONS:
            folder = companion_folder(output)
            if clash := next((what for name, what in taken.items() if _is_within(name, folder)), None):
                raise InputError(f"Writing {output} fills the folder {folder}, which is or holds {clash}.")
        if output.is_dir():
            raise InputError(f"Cannot write {output}: it is a folder.")
        if (name := real_name(output)) in taken:
            raise InputError(f"Writing {output} would overwrite {taken[name]}. Choose another name.")
        if user := next((source for source in sources if _is_texture(output, source)), None):
            raise InputError(f"Writing {output} would overwrite a texture of {user}. Choose another name.")
        taken[name] = f"another output, {output}"


def _is_within(name: str, folder: Path) -> bool:
    return Path(name).is_relative_to(real_name(folder))


def _is_texture(output: Path, model: Path) -> bool:
    """Whether an output is an existing image that a mesh or an avatar near it names, itself or in an MTL file."""
    if output.suffix.lower() != ".png" or not output.is_file() or model.suffix.lower() not in _NAMING_IMAGES:
        return False
    if not output.resolve().is_relative_to(model.resolve().parent.parent):  # Gazebo's models keep images one folder up.
        return False
    name = b"|".join(re.escape(os.fsencode(each)) for each in (output.name, quote(os.fsencode(output.name))))
    files = model.parent.glob("*.[mM][tT][lL]") if model.suffix.lower() == ".obj" else [model]
    return any(file.is_file() and re.search(rb"""[\s"'>/\\](%b)""" % name, file.read_bytes()) for file in files)
