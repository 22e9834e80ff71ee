"""Which jobs of a list have been written, so that a second run goes on where the first one stopped."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from rog_models.errors import InputError
from rog_tools.commands.job import Job
from rog_tools.commands.options import ModelOptions

HEADER = "rog_ros written jobs, version 1"
_PACKAGE = Path(__file__).parents[2] / "rog_models"


class Record:
    """A file beside the list, with a digest for each finished job: of its options, the model and its files' states.

    Any change to those gives another digest, so a job is skipped only while its files are still what it would write.
    """

    def __init__(self, jobs: Path, model: ModelOptions) -> None:
        self._path, self._model = jobs.with_name(f"{jobs.name}.written"), model
        header, *digests = (self._path.is_file() and self._path.read_text(errors="replace").splitlines()) or [HEADER]
        if header != HEADER:
            raise InputError(f"{self._path} is not a record of written jobs that this rog_ros reads. Move it away.")
        self._digests = set(digests)

    def __contains__(self, job: Job) -> bool:
        return bool(self._digests) and self._digest(job) in self._digests

    def add(self, job: Job) -> None:
        with suppress(OSError), self._path.open("a") as file:  # A list in a read-only folder still runs.
            file.write(f"{'' if file.tell() else HEADER}\n{self._digest(job)}")

    def _digest(self, job: Job) -> str:
        states = [_state(path) for path in (*job.inputs, *job.outputs)]
        return hashlib.blake2b(repr((self._maker, job, states)).encode(), digest_size=16).hexdigest()

    @cached_property
    def _maker(self) -> str:
        files = sorted(Path(self._model.weights or _PACKAGE / "weights").glob("*.safetensors"))
        return repr((self._model, [_state(path) for path in (_PACKAGE / "pipeline.py", *files)]))


def _state(path: Path) -> tuple[int, int] | None:
    try:
        return path.stat().st_size, path.stat().st_mtime_ns
    except OSError:
        return None
