"""An interaction as a file, in the format that the file's name asks for."""

from pathlib import Path

from rog_models.errors import InputError
from rog_models.files import StrPath, written_whole
from rog_models.interaction import Interaction
from rog_tools.render.pictures import write_gif, write_sheet

FORMATS = {".npz": Interaction.save, ".gif": write_gif, ".png": write_sheet}


def export(interaction: Interaction, path: StrPath) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in one of {', '.join(FORMATS)}.")
    with written_whole(path) as draft:
        FORMATS[suffix](interaction, draft)
