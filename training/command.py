"""What the scripts in this folder share."""

import sys
from collections.abc import Callable

import tyro

from rog_models.errors import InputError


def run_command(function: Callable[..., None]) -> None:
    """Call it with the command line's options. A refusal is one line, not a traceback."""
    try:
        tyro.cli(function)
    except InputError as error:
        sys.exit(str(error))
