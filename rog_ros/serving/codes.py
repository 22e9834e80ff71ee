"""How a request that fails gets its code and its sentence."""

from rog_models import CommandError, InputError, MeshError, QualityError
from rog_ros.msg import Status

MAX_SENTENCE = 1000  # Characters.

_INPUT_CODES = (
    (MeshError, Status.BAD_MESH),
    (CommandError, Status.BAD_COMMAND),
    (QualityError, Status.POOR_QUALITY),
    (InputError, Status.BAD_SCENE),
)
# All are RuntimeErrors. The last is oneDNN's, when it has no room for a new kernel.
_TORCH_ALLOCATION_FAILURES = "can't allocate memory", "out of memory", "bad_alloc", "could not create a primitive"


class Refusal(InputError):
    """An end that only the node knows of, such as a full queue."""

    def __init__(self, code: int, sentence: str) -> None:
        super().__init__(sentence)
        self.code = code


def verdict(error: Exception) -> tuple[int, str]:
    sentence = str(error)[:MAX_SENTENCE]
    if isinstance(error, Refusal):
        return error.code, sentence
    for kind, code in _INPUT_CODES:
        if isinstance(error, kind):
            return code, sentence
    if isinstance(error, MemoryError) or any(words in sentence for words in _TORCH_ALLOCATION_FAILURES):
        return Status.OUT_OF_MEMORY, "The model ran out of memory. Ask for fewer variations or a shorter motion."
    return Status.INTERNAL, f"The generator failed with {type(error).__name__}: {sentence}"
