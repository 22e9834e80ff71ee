"""The player's place on its timeline, and how the node's clock moves it. Nothing here imports ROS.

The `position` is a time on the timeline. It equals the node's clock unless playback was paused, sped up, slowed or
sent elsewhere, and it returns to the clock whenever the person stands between two results.
"""

from collections.abc import Iterator
from dataclasses import replace

from rog_models.body.skeleton import FPS
from rog_ros.mapping import Message
from rog_ros.mapping.scene_state import SceneState
from rog_ros.timeline import MAX_LATE, SECOND, Result, Timeline

_FADE = 2  # A result that comes late is faded in over so many times its delay.
_LAST_STAMP = (2**31 - 1) * SECOND  # That a message can hold.


class Playback:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.position = 0
        self.speed = 1.0  # 0 while paused.
        self.loop = False
        self.jumps = 0  # Counts the times at which the position did not simply follow the clock.
        self._ticked: int | None = None  # The clock's time when the position last moved.
        self._passed: dict[Result, int] = {}  # How many of each result's events are over.
        self._fade: tuple[Result, int, int] | None = None  # What is being faded out, from when and until when.

    @property
    def present(self) -> Result:
        """There must be one."""
        return self.timeline.since(self.position)[0]

    def add(self, result: Result, now: int) -> None:
        """Put a result on the timeline. One that is not timed starts with the next tick."""
        result = result if result.is_timed else replace(result, start=now)
        shown = self.present if self.timeline.results else None
        follows = self.timeline.find(result.follows)
        is_idle = shown is None or self.position >= self.timeline.results[-1].end
        if is_idle or (not follows and result.start <= now + MAX_LATE):
            self.position = max(now, min(follows.end, result.start)) if follows else now
            self._ticked = now if result.is_timed else None
        elif self.position > result.start + MAX_LATE:  # Playback has run ahead of the clock.
            self.position = result.start
        self.timeline.add(result, self.position)
        if shown and follows and (delay := self.position - result.start) > SECOND / FPS:
            self._fade = shown, self.position, self.position + _FADE * min(delay, MAX_LATE)
        elif self.present is result:
            self._fade = None
        self._passed = {each: self._passed.get(each, 0) for each in self.timeline.results}
        self._passed[result] = _events_before(result, self.position - MAX_LATE)
        self.jumps += 1

    def resume(self) -> None:
        """Let the time since the last tick not count."""
        self._ticked = None
        self.jumps += 1

    def seek(self, time: float) -> None:
        """Go to a time in the present result."""
        self._jump(self.present.moment(time))
        self.resume()

    def advance(self, now: int) -> list[tuple[Result, Message]]:
        """Move on to the clock's time `now`, and return the events that have happened on the way."""
        elapsed = 0 if self._ticked is None else max(now - self._ticked, 0)  # Simulated time can go back.
        self.jumps += self._ticked is not None and now < self._ticked
        self._ticked, expected = now, self.position + round(elapsed * self.speed)
        target = self._moved(elapsed)
        happened = self._pass_events(expected)
        if target < self.position or (target < expected and self.speed > 0):
            self._jump(target, inclusive=True)
            self.jumps -= self.speed < 0  # Backwards, the stamps are not kept up.
        self.position = target
        self._catch_up(now)
        return happened

    def state(self) -> SceneState:
        """What to show now."""
        state = SceneState.at(self.present.clip, self.present.time(self.position))
        if self._fade and self._fade[1] <= self.position < self._fade[2]:
            old, start, end = self._fade
            share = (self.position - start) / (end - start)
            return state.faded_in(SceneState.at(old.clip, old.time(self.position)), share**2 * (3 - 2 * share))
        return state

    def ahead(self, horizon: float) -> Iterator[tuple[float, Result, int]]:
        """The frames of the next seconds: in how many seconds each is shown, its result and its index."""
        for step in range(1, round(horizon * FPS) + 1):
            position = self._moved(step * SECOND // FPS)
            result = self.timeline.since(position)[0]
            yield step / FPS, result, round(result.time(position) * result.clip.fps)

    def to_come(self) -> Iterator[tuple[Result, Message]]:
        """The events that have not happened yet."""
        for result in self.timeline.since(self.position):
            until = self.timeline.until(result)
            yield from ((result, e) for e in result.events[self._passed[result] :] if result.moment(e.time) <= until)

    def on_the_clock(self, moment: int, now: int) -> int:
        """When the position is at `moment`. Unless play goes forwards, it is as if it went on now at speed 1."""
        ahead = (moment - self.position) / (self.speed if self.speed > 0 else 1)
        return now + round(min(max(ahead, -now), _LAST_STAMP - now))

    def _moved(self, elapsed: int) -> int:
        """The position after so many nanoseconds of the clock."""
        present, last, step = self.present, self.timeline.results[-1], round(elapsed * self.speed)
        position = (min(self.position, present.end) if step < 0 else self.position) + step
        has_begun = self.position >= last.start
        if self.loop and last.end > last.start and (position > last.end or (has_begun and position < last.start)):
            return last.start + (position - last.start) % (last.end - last.start)
        return max(position, min(self.timeline.results[0].start, self.position))

    def _catch_up(self, now: int) -> None:
        """While the person stands, skip the time by which playback is behind the clock."""
        present, *later = self.timeline.since(self.position)
        waiting = [present] if self.position < present.start else later if self.position >= present.end else []
        if self.speed > 0 and waiting and self.position < (target := min(now, waiting[0].start)):
            self.position = target
            self.jumps += 1

    def _jump(self, position: int, inclusive: bool = False) -> None:
        """With `inclusive`, a loop's new round keeps the events from its start to the position."""
        self.position, self._fade = position, None
        since = self.present.start if inclusive and self.speed > 0 else position
        self._passed = {each: _events_before(each, since) for each in self.timeline.results}
        self.jumps += 1

    def _pass_events(self, position: int) -> list[tuple[Result, Message]]:
        happened = []
        for result in self.timeline.results if self.speed > 0 else ():
            if result.start <= position and self._passed[result] < len(result.events):
                passed = _events_before(result, min(position, self.timeline.until(result)) + 1)
                happened += [(result, event) for event in result.events[self._passed[result] : passed]]
                self._passed[result] = max(passed, self._passed[result])
        return happened


def _events_before(result: Result, moment: int) -> int:
    return sum(result.moment(event.time) < moment for event in result.events)
