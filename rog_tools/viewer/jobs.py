"""Slow work in the background, with its progress and its outcome on the page."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rog_models.errors import InputError
from rog_tools.viewer.status import Status

MAX_JOBS = 8  # Running and waiting.


class JobQueue:
    """Runs jobs one at a time, in the order that they were asked for."""

    def __init__(self, status: Status, on_error: Callable[[Exception], None]) -> None:
        self._status, self._on_error = status, on_error
        self._thread = ThreadPoolExecutor(1)
        self._room = threading.Semaphore(MAX_JOBS)

    def submit(self, stage: str, job: Callable[[], str | None], refusable: bool = False) -> None:
        """Run a job in its turn, and show the sentence that it returns.

        `stage` is shown meanwhile; a job without one runs in silence. A full queue turns away a `refusable` job.
        """
        if refusable and not self._room.acquire(blocking=False):
            self._status.refuse("Still busy", f"{MAX_JOBS} requests are waiting. Try again when they are done.")
            return
        if stage:
            self._status.clear_refusal()

        def run() -> None:
            try:
                if stage:
                    self._status.progress(stage)
                if sentence := job():
                    self._status.say(sentence)
            except Exception as error:
                if not isinstance(error, InputError):
                    logging.getLogger(__name__).exception("Failed while %s", stage or "drawing")
                self._on_error(error)
            finally:
                if refusable:
                    self._room.release()

        self._thread.submit(run)

    def close(self) -> None:
        """Drop the waiting jobs and wait for the running one: Python aborts if it exits during a call of torch."""
        self._thread.shutdown(cancel_futures=True)
