"""A list of jobs, whose files must not overwrite each other."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rog_models.datafile import read_data
from rog_models.errors import InputError
from rog_tools.commands.job import Job
from rog_tools.commands.outputs import real_name
from rog_tools.summary import one_line

MAX_JOBS = 200_000
MAX_BYTES = 64 << 20


class JobList:
    """The entries of a YAML or JSON file, numbered from 1, with `defaults` for the options that they leave out."""

    def __init__(self, path: Path, defaults: Job) -> None:
        self._entries, self._folder, self._defaults = read_data(path, list[Any], MAX_BYTES), path.parent, defaults
        if not 0 < len(self._entries) <= MAX_JOBS:
            raise InputError(f"{path} lists {len(self._entries):,} jobs; it must list 1 to {MAX_JOBS:,}.")
        self.numbers = range(1, len(self._entries) + 1)
        self.failed: set[int] = set()
        self._readers: dict[str, int] = {}  # The number of a job that reads each file, by its `real_name`.
        self._writers: dict[str, int] = {}
        for number in self.numbers:
            with suppress(ValueError):  # A bad entry is reported in its turn.
                job = self._job(number)
                # An `after` is protected only once its job has started, since an earlier job may be there to make it.
                self._readers |= {real_name(path): number for path in job.inputs if path is not job.after}

    def rounds(self, fail: Callable[[int, str], None]) -> Iterator[dict[int, Job]]:
        """The jobs that can run side by side, and then those that continue them, and so on.

        `fail` is told the number and the cause of each that cannot run, and must add it to `failed`.
        """
        rounds: dict[int, dict[int, Job]] = defaultdict(dict)
        round_of: dict[int | None, int] = {}
        for number in self.numbers:
            try:
                job = self.start(number)
            except ValueError as error:
                fail(number, one_line(str(error)))
            else:
                round_of[number] = round_of.get(self._continued(job), -1) + 1
                rounds[round_of[number]][number] = job
        for jobs in rounds.values():
            for number, job in jobs.items():
                if (writer := self._continued(job)) in self.failed:
                    fail(number, one_line(f"It continues from {job.after}, which job {writer} failed to write."))
            yield {number: job for number, job in jobs.items() if number not in self.failed}

    def start(self, number: int) -> Job:
        """Reserve a job's files, or raise an `InputError` if they clash with another job's. Call it in order."""
        job = self._job(number)
        if job.after:
            self._readers[real_name(job.after)] = number
        outputs = {real_name(path): path for path in job.outputs}
        for name, path in outputs.items():
            if name in self._writers:
                raise InputError(f"Job {self._writers[name]} already writes {path}.")
            if name in self._readers:
                raise InputError(f"Writing {path} would overwrite an input of job {self._readers[name]}.")
        self._writers |= dict.fromkeys(outputs, number)
        return job

    def _continued(self, job: Job) -> int | None:
        return self._writers.get(real_name(job.after)) if job.after else None

    def _job(self, number: int) -> Job:
        return self._defaults.overridden(self._entries[number - 1], self._folder)
