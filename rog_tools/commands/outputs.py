"""Checks, before any work is done, that the files to write overwrite neither an input nor each other."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from rog_models.errors import InputError
from rog_tools.export import format_of


def real_name(path: Path) -> str:
    """One name for every spelling of a path: through `..`, symbolic links, and case where the system ignores it."""
    name = os.path.realpath(path)
    return name.casefold() if sys.platform in ("darwin", "win32") else name


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path | None]) -> None:
    """Raise an `InputError` unless each output is a file of its own, in a known format, and is none of the inputs."""
    if not outputs:
        raise InputError("Name a file to write, such as -o motion.glb.")
    taken = {real_name(path): f"an input, {path}" for path in inputs if path}
    for output in outputs:
        format_of(output)
        if output.is_dir():
            raise InputError(f"Cannot write {output}: it is a folder.")
        if (name := real_name(output)) in taken:
            raise InputError(f"Writing {output} would overwrite {taken[name]}. Choose another name.")
        taken[name] = f"another output, {output}"
