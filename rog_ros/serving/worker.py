"""One thread and a bounded queue, so that the executor never waits for the model."""

import _thread
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rog_models import InputError
from rog_ros.exits import exit_on_fault
from rog_ros.msg import Status
from rog_ros.serving.codes import Refusal

_THREAD_START_TIMEOUT = 5.0  # Seconds.


@dataclass(eq=False)
class Job:
    """`end` is called exactly once, by whichever thread takes the job off the queue, with a value or an error."""

    work: Callable[["Job"], Any]
    end: Callable[[Any], None]
    counted: bool = True  # Whether it takes one of the queue's places.
    stopped: Refusal | None = None

    def checkpoint(self) -> None:
        """For `work` to call between steps."""
        if self.stopped:
            raise Refusal(self.stopped.code, str(self.stopped))


class Worker:
    """Runs jobs in order while it is open. Jobs that are not `counted` can be queued at any time, and wait."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None
        self.is_open = False
        self._changed = threading.Condition()
        self._start()

    @property
    def waiting(self) -> int:
        with self._changed:
            return sum(job.counted for job in self._waiting)

    def submit(self, job: Job, on_queued: Callable[[], None] = lambda: None) -> None:
        """Queue a job, or raise a Refusal without ending it."""
        with self._changed:
            if job.counted:
                self.check_open()
            if job.counted and self.waiting >= self.capacity:
                raise Refusal(Status.QUEUE_FULL, f"The queue is full: {self.capacity} requests are waiting. Try later.")
            on_queued()
            self._waiting.append(job)
            self._changed.notify_all()

    def check_open(self) -> None:
        if not self.is_open:
            raise Refusal(Status.NOT_ACTIVE, "The generator is not active. Configure and activate it.")

    def withdraw(self, job: Job, reason: Refusal) -> None:
        """End a job now if it is waiting."""
        with self._changed:
            if job not in self._waiting:
                return
            self._waiting.remove(job)
        job.end(reason)

    def stop(self, job: Job, reason: Refusal) -> None:
        """End a job now if it is waiting, and at its next checkpoint if it is running."""
        job.stopped = reason
        self.withdraw(job, reason)

    def open(self) -> None:
        with self._changed:
            self.is_open = True
            self._changed.notify_all()

    def close(self) -> None:
        """Refuse new requests, end those that there are, and return when nothing runs."""
        reason = Refusal(Status.NOT_ACTIVE, "The generator was deactivated before it had finished.")
        with self._changed:
            self.is_open = False
            requests = [job for job in (self._running, *self._waiting) if job and job.counted]
        for job in requests:
            self.stop(job, reason)
        with self._changed:
            self._changed.wait_for(lambda: self._running is None)

    def _start(self) -> None:
        """Start a thread that serves the queue. Raises RuntimeError if the system has no room for one.

        A thread can also die of a lack of memory before its first line, and then Thread.start() never returns.
        """
        started = threading.Event()
        _thread.start_new_thread(self._serve, (started,))
        if not started.wait(_THREAD_START_TIMEOUT):
            raise TimeoutError("A new worker thread did not start, probably for lack of memory.")

    def _serve(self, started: threading.Event) -> None:
        spoiled = False  # A thread in which oneDNN has once run out of memory can never make a kernel again.
        try:
            started.set()
            while True:
                with self._changed:
                    self._running = None
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self.is_open and self._waiting)
                if spoiled:
                    with suppress(RuntimeError):  # Without room for another thread, this one goes on.
                        return self._start()
                spoiled |= self._run_next()
        except Exception:  # A request could not be answered, or no thread is left to run the next.
            exit_on_fault()

    def _run_next(self) -> bool:
        """Run and end the first job, if there still is one. True if it failed for another reason than its input."""
        with self._changed:
            if not (self.is_open and self._waiting):
                return False
            job = self._running = self._waiting.popleft()
        outcome = _outcome(job)
        job.end(outcome)
        return isinstance(outcome, Exception) and not isinstance(outcome, InputError)


def _outcome(job: Job) -> Any:
    try:
        return job.work(job)
    except Exception as error:
        return error
