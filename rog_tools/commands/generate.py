"""`rog generate`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from rog_models.errors import InputError
from rog_tools.commands.job import Job
from rog_tools.commands.job_list import JobList
from rog_tools.commands.options import ModelOptions
from rog_tools.commands.record import Record
from rog_tools.commands.workers import MOST_WORKERS, Ending, ending_of, started
from rog_tools.summary import one_line

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer

Runner = Callable[[Mapping[int, Job]], Iterable[Ending]]


def generate(
    request: Job,
    model: ModelOptions,
    jobs: Path | None = None,
    workers: int = 1,
    cluster: str | None = None,
    again: bool = False,
) -> None:
    """Make a person handle an object, and write the motion to files.

    Args:
        jobs: A YAML or JSON list of requests, each a mapping of these options. The command line gives their defaults.
        workers: Processes that share those jobs. Each takes a core and about 1.3 GB.
        cluster: The address of a Dask scheduler, whose workers share them instead.
        again: Also run the jobs that an earlier run of the list has written.
    """
    if not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers must be 1 to {MOST_WORKERS}; got {workers}.")
    if cluster and workers > 1:
        raise InputError("Give --workers or --cluster, not both: all of a cluster's workers are used.")
    if jobs is None:
        if workers > 1 or cluster or again:
            raise InputError("--workers, --cluster and --again need --jobs.")
        with _progress_bar() as progress:
            clips = request.run(model.synthesizer, progress)
        print(request.summary(clips))
        return
    listed, record = JobList(jobs, request), Record(jobs, model)
    if workers == 1 and not cluster:
        _work_through(listed, record, again, partial(_here, cache(model.synthesizer)))
    else:
        with started(model, workers, cluster) as pool:
            _work_through(listed, record, again, pool.run)
    if failed := sorted(listed.failed):
        shown = ", ".join(map(str, failed[:50])) + ", ..." * (len(failed) > 50)
        raise InputError(f"{len(failed)} of {len(listed.numbers)} jobs failed: {shown}.")


def _work_through(listed: JobList, record: Record, again: bool, run: Runner) -> None:
    skipped = 0
    with tqdm(total=len(listed.numbers), unit="job", disable=None) as bar:

        def fail(number: int, cause: str) -> None:
            listed.failed.add(number)
            bar.write(f"rog: job {number}: {cause}", sys.stderr)
            bar.update()

        for ready in listed.rounds(fail):
            due = {number: job for number, job in ready.items() if again or job not in record}
            skipped += len(ready) - len(due)
            bar.update(len(ready) - len(due))
            for number, text, failed in run(due):
                if failed:
                    fail(number, text)
                else:
                    record.add(due[number])
                    bar.write(text)
                    bar.update()
    if skipped:
        print(f"Skipped {skipped:,} that an earlier run wrote. --again makes them anew.")


def _here(rog: Callable[[], "Synthesizer"], jobs: Mapping[int, Job]) -> Iterator[Ending]:
    for number, job in jobs.items():
        with _progress_bar() as progress:
            ending = ending_of(number, job, rog, progress)
        yield ending


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    with tqdm(total=1.0, desc="loading", bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:

        def progress(stage: str, fraction: float) -> None:
            bar.n = fraction
            bar.set_description(one_line(stage))

        yield progress
