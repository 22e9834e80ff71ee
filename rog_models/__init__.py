"""A mesh and a command in, a person handling that object out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rog_models.errors import (
    CommandError,
    GripError,
    InputError,
    MeshError,
    NoPathError,
    QualityError,
    SceneError,
    WeightsError,
    WorldError,
)
from rog_models.interaction import Interaction

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer
    from rog_models.world.part import Place
    from rog_models.world.world import World

__all__ = [
    "CommandError",
    "GripError",
    "InputError",
    "Interaction",
    "MeshError",
    "NoPathError",
    "Place",
    "QualityError",
    "SceneError",
    "Synthesizer",
    "WeightsError",
    "World",
    "WorldError",
]

# Importing torch takes seconds, which programs that only read or play results should not pay.
_LATER = {"Synthesizer": "synthesizer", "Place": "world.part", "World": "world.world"}


def __getattr__(name: str) -> Any:
    if name in _LATER:
        return getattr(import_module(f"{__name__}.{_LATER[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
