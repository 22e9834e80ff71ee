from pathlib import Path

import pytest

import rog_models
from rog_models.text.clip import ClipText
from rog_models.text.reader import CommandReader


@pytest.fixture(scope="session")
def reader():
    return CommandReader.load(Path(rog_models.__file__).parent / "weights", ClipText())
