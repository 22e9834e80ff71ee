"""Reading captured clips. docs/data.md describes the layouts."""

from pathlib import Path

from rog_models.errors import InputError
from training.data import behave, interactions, intermimic, official
from training.data.cache import Reader
from training.data.capture import Split
from training.data.clip import Clip
from training.data.folder import Folder

_READERS = (official.READER, behave.READER, intermimic.READER, interactions.READER)


def read_clips(data: Path, split: Split) -> list[Clip]:
    """A split's clips, prepared once and then taken from the cache."""
    folder = Folder.of(data)
    return _reader(folder).clips(folder, split)


def cache_of(data: Path) -> Path:
    """The folder for whatever is made from this data set alone."""
    folder = Folder.of(data)
    return _reader(folder).cache(folder)


def _reader(folder: Folder) -> Reader:
    for reader in _READERS:
        if folder.all(reader.mark):
            return reader
    raise InputError(f"{folder.root} holds no known data set. Expected {' or '.join(r.mark for r in _READERS)} in it.")
