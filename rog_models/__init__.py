"""A mesh and a command in, a person handling that object out."""

from typing import TYPE_CHECKING, Any

from rog_models.errors import CommandError, InputError, MeshError, QualityError, SceneError, WeightsError
from rog_models.interaction import Interaction

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer

__all__ = [
    "CommandError",
    "InputError",
    "Interaction",
    "MeshError",
    "QualityError",
    "SceneError",
    "Synthesizer",
    "WeightsError",
]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which programs that only read or play results should not pay.
    if name == "Synthesizer":
        from rog_models.synthesizer import Synthesizer

        return Synthesizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
