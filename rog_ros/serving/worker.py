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
class WorkItem:
    """Something for the worker to run. `end` is called exactly once, with what `work` returned or raised."""

    work: Callable[["WorkItem"], Any]
    end: Callable[[Any], None]
    is_request: bool = True
    counts: bool = True  # Whether a request counts against the queue's capacity. Other items never do.
    stopped: Refusal | None = None

    def checkpoint(self) -> None:
        """Raise if the item has been stopped. `work` calls this between its steps."""
        if self.stopped:
            raise Refusal(self.stopped.code, str(self.stopped))


class Worker:
    """Runs items in order while it is open. While it is closed, requests are refused and other items wait."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._waiting: deque[WorkItem] = deque()
        self._running: WorkItem | None = None
        self.is_open = False
        self._changed = threading.Condition()
        self._start()

    @property
    def waiting(self) -> int:
        with self._changed:
            return sum(item.is_request and item.counts for item in self._waiting)

    def submit(self, item: WorkItem, on_queued: Callable[[], None] = lambda: None) -> None:
        """Queue an item, or raise a Refusal without ending it."""
        with self._changed:
            if item.is_request:
                self.check_open()
            if item.is_request and item.counts and self.waiting >= self.capacity:
                raise Refusal(Status.QUEUE_FULL, f"The queue is full: {self.capacity} requests are waiting. Try later.")
            on_queued()
            self._waiting.append(item)
            self._changed.notify_all()

    def check_open(self) -> None:
        if not self.is_open:
            raise Refusal(Status.NOT_ACTIVE, "The generator is not active. Configure and activate it.")

    def withdraw(self, item: WorkItem, reason: Refusal) -> None:
        """End an item now if it is waiting."""
        with self._changed:
            if item not in self._waiting:
                return
            self._waiting.remove(item)
        item.end(reason)

    def stop(self, item: WorkItem, reason: Refusal) -> None:
        """End an item now if it is waiting, and at its next checkpoint if it is running."""
        item.stopped = reason
        self.withdraw(item, reason)

    def open(self) -> None:
        with self._changed:
            self.is_open = True
            self._changed.notify_all()

    def close(self) -> None:
        """Refuse new requests, end those that there are, and return when nothing runs."""
        reason = Refusal(Status.NOT_ACTIVE, "The generator was deactivated before it had finished.")
        with self._changed:
            self.is_open = False
            requests = [item for item in (self._running, *self._waiting) if item and item.is_request]
        for item in requests:
            self.stop(item, reason)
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
        needs_new_thread = False  # A thread in which oneDNN has once run out of memory can never make a kernel again.
        try:
            started.set()
            while True:
                with self._changed:
                    self._running = None
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self.is_open and self._waiting)
                if needs_new_thread:
                    with suppress(RuntimeError):  # Without room for another thread, this one goes on.
                        return self._start()
                needs_new_thread |= self._run_next()
        except Exception:  # A request could not be answered, or no thread is left to run the next.
            exit_on_fault()

    def _run_next(self) -> bool:
        """Run and end the first item, if there still is one. True if it failed for another reason than its input."""
        with self._changed:
            if not (self.is_open and self._waiting):
                return False
            item = self._running = self._waiting.popleft()
        outcome = _outcome(item)
        item.end(outcome)
        return isinstance(outcome, Exception) and not isinstance(outcome, InputError)


def _outcome(item: WorkItem) -> Any:
    try:
        return item.work(item)
    except Exception as error:
        return error
