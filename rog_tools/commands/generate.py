"""`rog generate`."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from rog_models.errors import InputError, WeightsError
from rog_tools.commands.job import Job
from rog_tools.commands.job_list import JobList
from rog_tools.commands.options import ModelOptions
from rog_tools.commands.robot import robot_note
from rog_tools.summary import one_line, summary

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer


def generate(request: Job, model: ModelOptions, jobs: Path | None = None) -> None:
    """Make a person handle an object, and write the motion to files.

    Args:
        jobs: A YAML or JSON list of requests, each a mapping of these options. The command line gives their defaults.
    """
    rog = cache(model.synthesizer)
    if jobs is None:
        _run(request, rog)
        return
    listed = JobList(jobs, request)
    for number in tqdm(listed.numbers, unit="job", disable=None):
        try:
            _run(listed.start(number), rog)
        except WeightsError:
            raise  # Every other job would fail alike.
        except (ValueError, OSError) as error:
            listed.failed.append(number)
            tqdm.write(one_line(f"rog: job {number}: {error}"), sys.stderr)
    if failed := listed.failed:
        raise InputError(f"{len(failed)} of {len(listed.numbers)} jobs failed: {', '.join(map(str, failed))}.")


def _run(job: Job, rog: Callable[[], "Synthesizer"]) -> None:
    """Run a job with a progress bar, and print a summary of each result."""
    with tqdm(total=1.0, desc="loading", bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:

        def progress(stage: str, fraction: float) -> None:
            bar.n = fraction
            bar.set_description(one_line(stage))

        clips = job.run(rog, progress)
    for variation, clip in enumerate(clips):
        lines = summary(clip) | {"wrote": one_line(", ".join(map(str, job.files(variation))))}
        lines |= {"robot": robot_note(job.world)} if job.robot else {}
        tqdm.write("".join(f"{name:<11}{text}\n" for name, text in lines.items()))
