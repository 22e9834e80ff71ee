"""One thread and a bounded queue, so that the executor never waits for the model."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rog_models import InputError
from rog_ros.msg import Status
from rog_ros.serving.codes import Refusal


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
    def __init__(self, capacity: int, on_fault: Callable[[Exception], None]) -> None:
        self.capacity = capacity
        self._on_fault = on_fault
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
        self.is_open = True

    def close(self) -> None:
        """Refuse new jobs, and return when all others have ended."""
        reason = Refusal(Status.NOT_ACTIVE, "The generator was deactivated before it had finished.")
        with self._changed:
            self.is_open = False
            for job in filter(None, [self._running, *self._waiting]):
                self.stop(job, reason)
            self._changed.wait_for(lambda: self._running is None)

    def _start(self) -> None:
        threading.Thread(target=self._serve, name="rog_worker", daemon=True).start()

    def _serve(self) -> None:
        spoiled = False  # A thread in which oneDNN has once run out of memory can never make a kernel again.
        while True:
            with self._changed:
                self._running = None
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting)
                if spoiled:
                    with suppress(RuntimeError):  # Without room for another thread, this one goes on.
                        return self._start()
                self._running = self._waiting.popleft()
            try:
                spoiled |= _ended_by_fault(self._running)
            except Exception as error:
                self._on_fault(error)


def _ended_by_fault(job: Job) -> bool:
    outcome = _outcome(job)
    job.end(outcome)
    return isinstance(outcome, Exception) and not isinstance(outcome, InputError)


def _outcome(job: Job) -> Any:
    try:
        return job.work(job)
    except Exception as error:
        return error
