from pathlib import Path

import pytest

import rog_models
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader


@pytest.fixture(scope="session")
def reader():
    return CommandReader.load(Path(rog_models.__file__).parent / "weights", ClipText())
