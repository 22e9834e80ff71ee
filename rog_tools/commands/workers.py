"""Running jobs in other processes, on this machine or on a Dask cluster. joblib does the spreading."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rog_models.errors import InputError, WeightsError
from rog_tools.commands.job import Job
from rog_tools.commands.options import ModelOptions
from rog_tools.summary import one_line

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer

MOST_WORKERS = 256
CONNECTING = 10  # Seconds to wait for a cluster's scheduler.
DEATH = "Its worker died, and again when it ran alone. It may need more memory."


class Ending(NamedTuple):
    number: int
    text: str  # The summary of the results, or the cause of the failure.
    failed: bool = False


class Workers:
    """Each loads the model once, and computes on one core."""

    def __init__(self, model: ModelOptions, count: int, deaths: tuple[type[Exception], ...]) -> None:
        self._model, self._count, self._deaths = model, count, deaths

    def run(self, jobs: Mapping[int, Job]) -> Iterator[Ending]:
        """Each job's ending, as it comes. After a worker's death, the jobs that were under way are tried one by one."""
        left = dict(jobs)
        while left:
            under_way: set[int] = set()
            try:
                for ending in self._spread(dict(left), under_way):
                    del left[ending.number]
                    yield ending
            except self._deaths:
                for number in sorted(under_way & left.keys() or [min(left)]):
                    yield self._alone(number, left.pop(number))

    def _alone(self, number: int, job: Job) -> Ending:
        try:
            (ending,) = self._spread({number: job}, set())
        except self._deaths:
            return Ending(number, DEATH, failed=True)
        return ending

    def _spread(self, jobs: Mapping[int, Job], sent: set[int]) -> Iterator[Ending]:
        from joblib import Parallel, delayed

        def tasks() -> Iterator[object]:
            for number, job in jobs.items():
                sent.add(number)
                yield delayed(_in_worker)(number, job, self._model, Path.cwd())

        return Parallel(self._count, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs")(tasks())


@contextmanager
def started(model: ModelOptions, count: int, cluster: str | None) -> Iterator[Workers]:
    """So many local processes or, with a scheduler's address, all the workers of that cluster."""
    from joblib import parallel_config

    if cluster is None:
        with parallel_config("loky", inner_max_num_threads=1):
            yield Workers(model, count, (BrokenExecutor,))
        return
    if find_spec("distributed") is None:
        raise InputError("--cluster needs Dask, which the extra `cluster` installs.")
    from distributed import Client, KilledWorker

    with Client(cluster, timeout=CONNECTING), parallel_config("dask"):
        yield Workers(model, -1, (KilledWorker,))


def ending_of(
    number: int, job: Job, rog: Callable[[], "Synthesizer"], progress: Callable[[str, float], None]
) -> Ending:
    """Run a job in this process."""
    try:
        return Ending(number, job.summary(job.run(rog, progress)))
    except WeightsError:
        raise  # Every other job would fail alike.
    except (ValueError, OSError) as error:
        return Ending(number, one_line(str(error)), failed=True)


def _in_worker(number: int, job: Job, model: ModelOptions, folder: Path) -> Ending:
    os.chdir(folder)
    return ending_of(number, job, lambda: _synthesizer(model), lambda stage, fraction: None)


@lru_cache(1)
def _synthesizer(model: ModelOptions) -> "Synthesizer":
    return model.synthesizer()
