"""Telling the caller how far a request has come. An exception that their callback raises cancels the request."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rog_models.runtime import single_threaded

Callback = Callable[[str, float], None]  # Told the stage, and the fraction that is done.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Progress:
    """Passes reports on to a callback, if there is one. The fraction never falls, even when work is done again."""

    def __init__(self, callback: Callback | None = None) -> None:
        self._callback, self._reached = callback, 0.0

    def __call__(self, stage: str, fraction: float) -> None:
        self._reached = max(self._reached, fraction)
        if self._callback is not None:
            self._callback(stage, self._reached)

    def part(self, index: int, count: int) -> "Progress":
        """For one of `count` equal parts of this work."""
        return Progress(lambda stage, fraction: self(stage, (index + fraction) / count))


def map_on_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, progress: Progress
) -> list[_Result]:
    """The function's result for each item. Progress is reported from the calling thread."""
    results: list[_Result] = []
    with single_threaded(), ThreadPoolExecutor(threads) as pool:
        futures = [pool.submit(function, item) for item in items]
        try:
            for future in futures:
                progress("solving", len(results) / len(futures))
                results.append(future.result())
        finally:
            pool.shutdown(cancel_futures=True)
    return results
