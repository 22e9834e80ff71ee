"""The Status code and message for each way in which a request can fail."""

from rog_models import CommandError, InputError, MeshError, NoPathError, QualityError, WorldError
from rog_ros.msg import Status

MAX_MESSAGE = 1000  # Characters.

_INPUT_CODES = (
    (MeshError, Status.BAD_MESH),
    (CommandError, Status.BAD_COMMAND),
    (QualityError, Status.POOR_QUALITY),
    (NoPathError, Status.NO_PATH),
    (WorldError, Status.BAD_WORLD),
    (InputError, Status.BAD_SCENE),
)
# All are RuntimeErrors. The last is oneDNN's, when it has no room for a new kernel.
_TORCH_ALLOCATION_FAILURES = "can't allocate memory", "out of memory", "bad_alloc", "could not create a primitive"


class Refusal(InputError):
    """A failure that carries its own Status code, such as a full queue."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def code_and_message(error: Exception) -> tuple[int, str]:
    """The `code` and `message` fields of the Status that reports an error."""
    message = str(error)[:MAX_MESSAGE]
    if isinstance(error, Refusal):
        return error.code, message
    for kind, code in _INPUT_CODES:
        if isinstance(error, kind):
            return code, message
    if isinstance(error, MemoryError) or any(words in message for words in _TORCH_ALLOCATION_FAILURES):
        return Status.OUT_OF_MEMORY, "The model ran out of memory. Ask for fewer variations or a shorter motion."
    return Status.INTERNAL, f"The generator failed with {type(error).__name__}: {message}"
