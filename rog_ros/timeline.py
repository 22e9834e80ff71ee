"""One person's results in the order in which they happen. The generator and the player each keep such a timeline.

Times on a clock are whole nanoseconds, and times in a clip are seconds.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from rog_models import Interaction
from rog_ros.mapping import Message

SECOND = 10**9
MAX_LATE = SECOND  # A result that comes no later than this after its start still takes over there.
MOST_RESULTS = 64  # On one timeline. More push the oldest off.
_KEPT_PAST = 2  # Results before the present one, for playing backwards and for interruptions that come late.


@dataclass(frozen=True, eq=False)
class Result:
    """One result of a generator. `frame` is the TF frame of the clip's positions."""

    request_id: str
    frame: str
    clip: Interaction
    start: int = 0  # When its first frame happens.
    is_timed: bool = False  # Whether its publisher keeps a timeline. If not, `start` says nothing, as in an old bag.
    follows: str = ""  # The id of the result from which it plays on without a jump.
    events: Sequence[Message] = ()  # Of the type rog_ros/Event, in the order of time.
    mesh_hash: str = ""

    @property
    def shapes(self) -> tuple[bytes, str]:
        """Equal for results with the same body and the same mesh, so that what is made of those can be kept."""
        return self.clip.rest_offsets.tobytes(), self.mesh_hash

    @property
    def end(self) -> int:
        return self.moment(self.clip.duration)

    def moment(self, time: float) -> int:
        """A time in the clip, on the clock."""
        return self.start + round(time * SECOND)

    def time(self, moment: int) -> float:
        """The time in the clip that is shown at a moment: the first frame before its start, and the last after it."""
        return self.clip.duration if moment >= self.end else max(moment - self.start, 0) / SECOND


class Timeline:
    """Each result lasts until the next one starts. If it ends before that, the person keeps its last pose."""

    def __init__(self) -> None:
        self.results: tuple[Result, ...] = ()  # Replaced and never changed, so another thread may read it.

    def add(self, result: Result, now: int) -> None:
        """Put a result last, in place of all that was to come after its start, or after the result that it follows."""
        kept = self.results
        if followed := self.find(result.follows):
            kept = kept[: kept.index(followed) + 1]
        kept = (*(each for each in kept if each.start < result.start), result)
        self.results = kept[max(_index(kept, now) - _KEPT_PAST, len(kept) - MOST_RESULTS, 0) :]

    def find(self, request_id: str) -> Result | None:
        return next((each for each in reversed(self.results) if each.request_id == request_id), None)

    def since(self, moment: int) -> tuple[Result, ...]:
        """The result that is shown at a moment, and all later ones."""
        results = self.results
        return results[_index(results, moment) :]

    def until(self, result: Result) -> int:
        """When a result ends, or the next one takes over."""
        return min([result.end, *(each.start for each in self.results if each.start > result.start)])


def _index(results: Sequence[Result], moment: int) -> int:
    return max(bisect_right(results, moment, key=lambda each: each.start) - 1, 0)
