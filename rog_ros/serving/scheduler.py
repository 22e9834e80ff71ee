"""What a request continues, and when its result starts. Only the worker's thread changes anything here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import FIFOCache

from rog_models import Interaction, SceneError
from rog_models.steps import WALK
from rog_models.world.traffic import Planned
from rog_ros.managed import ManagedNode
from rog_ros.msg import Status
from rog_ros.people import people_of
from rog_ros.serving.codes import Refusal
from rog_ros.serving.engine import Engine
from rog_ros.serving.requests import ModelInput
from rog_ros.serving.shared_parts import SharedParts
from rog_ros.timeline import MAX_LATE, SECOND, Result, Timeline

KEPT_RESULTS = 16  # Requests of each person that a later one can continue from.
FARTHEST_START = 3600  # Seconds ahead.
_TRIES = 3  # To be ready by a start that the generator itself has chosen. Each allows twice what the last one took.


@dataclass(frozen=True)
class Made:
    """The variations that answer a request. The first, with its timing, is the `result`."""

    result: Result
    clips: list[Interaction]
    asked: ModelInput  # With the mesh that was used.
    continues: bool  # Whether it goes on from an earlier clip, be that on the timeline or not.


@dataclass(frozen=True)
class _Cue:
    """Where a request takes up. Without a `start`, it does so when it is ready and the earlier result has ended."""

    after: Interaction | None = None
    earlier: Result | None = None  # The result that `after` is, or is a part of, if that is on the timeline.
    start: int | None = None
    can_move: bool = False  # Whether another `start` would do.


@dataclass
class _Person:
    place: tuple[float, ...] | None
    timeline: Timeline = field(default_factory=Timeline)
    results: FIFOCache[str, list[Interaction]] = field(default_factory=lambda: FIFOCache(KEPT_RESULTS))
    last: str = ""  # The id of the latest result since a reset,
    mesh_hash: str = ""  # the mesh that it has kept or was sent,
    height: float = 0.0  # and the parameter `height` at that time.


class Scheduler:
    """Without the parameter `people` there is one person, whose name is empty."""

    def __init__(self, node: ManagedNode, engine: Engine) -> None:
        self._node, self._engine = node, engine
        self.places = people_of(node.setting("people"))
        self._people = {name: _Person(self.places.get(name)) for name in self.places or [""]}
        self._parts = SharedParts()
        self._latest_time = 0

    @property
    def names(self) -> list[str]:
        return list(self._people)

    def shown(self) -> tuple[Interaction, ...]:
        """The clips that are being played. Any thread may ask."""
        now, timelines = self._now(), [person.timeline for person in self._people.values() if person.last]
        return tuple(result.clip for timeline in timelines for result in timeline.since(now)[:1])

    def reset(self) -> None:
        """Let everyone's next command start afresh."""
        self._parts = SharedParts()
        for person in self._people.values():
            person.last = ""

    def clear(self) -> None:
        """Forget all results."""
        self._people, self._parts = {name: _Person(each.place) for name, each in self._people.items()}, SharedParts()

    def make(self, request_id: str, asked: ModelInput, progress: Callable[[str, float], None]) -> Made:
        """Generate a request's result, and time it. Nothing is remembered until `keep` is called."""
        person, lead = self._people[asked.person], round(self._node.setting("reaction_time") * SECOND)
        if self._now() < self._latest_time:  # A simulation was restarted, so all that was planned is void.
            for each in self._people.values():
                each.timeline = Timeline()
        for _ in range(_TRIES):
            self._latest_time = began = self._now()
            cue = self._cue(person, asked, began, lead)
            keeps_hold = cue.after is not None and cue.after.contacts[-1].any() and not asked.names_object
            used = replace(asked, mesh=None) if keeps_hold else asked
            clips = self._generate(person, used, cue, progress)
            now = self._now()
            is_late = cue.start is not None and now > cue.start + MAX_LATE
            if not (is_late and cue.can_move):
                break
            lead = 2 * (now - began)
        if is_late and (asked.start or asked.keep_clear or cue.can_move):
            raise _too_late(now - (cue.start or 0))
        earlier = None if is_late or cue.earlier not in person.timeline.since(now - MAX_LATE) else cue.earlier
        start = max(now, earlier.end if earlier else 0) if is_late or cue.start is None else cue.start
        follows, frame = earlier.request_id if earlier else "", self._node.setting("world_frame")
        return Made(Result(request_id, frame, clips[0], start, True, follows), clips, used, cue.after is not None)

    def keep(self, made: Made) -> None:
        """Put a result on its person's timeline."""
        asked, person, result = made.asked, self._people[made.asked.person], made.result
        person.timeline.add(result, self._now())
        person.results[result.request_id] = made.clips
        kept = person.mesh_hash if made.continues and not asked.part else ""
        person.last, person.mesh_hash = result.request_id, asked.mesh.hash if asked.mesh else kept
        person.height = self._node.setting("height")
        if len(self._people) > 1:
            self._parts.note(asked.person, asked.world, result)

    def _now(self) -> int:
        return self._node.get_clock().now().nanoseconds

    def _cue(self, person: _Person, asked: ModelInput, now: int, lead: int) -> _Cue:
        """`lead` is the time in which the result is expected to be ready."""
        if asked.start and asked.start < now - MAX_LATE:
            raise _too_late(now - asked.start)
        if asked.start > now + FARTHEST_START * SECOND:
            raise SceneError(
                f"start_time is {(asked.start - now) / SECOND:.4g} s ahead of the generator's clock, and the limit is "
                f"{FARTHEST_START} s. Check that both use the same clock."
            )
        cue, goes_on = _Cue(), self._goes_on(person, asked)
        if asked.after:
            cue = _named(person, *asked.after)
        elif (
            (asked.interrupt or (goes_on and asked.start))
            and (goes_on or not asked.is_command)
            and person.timeline.results
        ):
            shown, *later = person.timeline.since(asked.start or now + lead)
            cue, is_busy = _Cue(shown.clip, shown), later or shown.end > now + lead
            cue = replace(_cut(cue, now + lead), can_move=True) if is_busy and not asked.start else cue
        elif goes_on:
            cue = _named(person, person.last, 0, -1)
        if cue.earlier not in person.timeline.since(now - MAX_LATE):
            cue = _Cue(cue.after)
        if asked.after and cue.earlier and 0 < asked.start < cue.earlier.start:
            early = (cue.earlier.start - asked.start) / SECOND
            raise SceneError(f"start_time is {early:.1f} s before the start of the result that `after` names.")
        if asked.start:
            return _cut(cue, asked.start)
        if asked.keep_clear and cue.start is None:
            return replace(cue, start=max(now + lead, cue.earlier.end if cue.earlier else 0), can_move=True)
        return cue

    def _goes_on(self, person: _Person, asked: ModelInput) -> bool:
        """Whether a request that names nothing to continue takes up from the person's latest result."""
        if not person.last or WALK not in self._engine.rog.actions:
            return False
        if not asked.is_command:
            names = "person_at", "height", "rest_offsets"
            return person.place is not None and all(asked.options[name] is None for name in names)
        is_other_mesh = asked.mesh and person.results[person.last][0].has_object and asked.mesh.hash != person.mesh_hash
        return asked.goes_on and not is_other_mesh and person.height == asked.options["height"]

    def _generate(
        self, person: _Person, asked: ModelInput, cue: _Cue, progress: Callable[[str, float], None]
    ) -> list[Interaction]:
        options: dict[str, Any] = asked.options | {"after": cue.after}
        if cue.after is None:
            options["person_at"] = options["person_at"] or person.place
        elif asked.is_command:
            options["height"] = None
        start = max(self._now(), cue.earlier.end if cue.earlier else 0) if cue.start is None else cue.start
        self._parts.check_free(asked.person, asked.part, start)
        asked = replace(asked, options=options, world=self._parts.seen_by(asked.person, asked.world))
        if not asked.keep_clear:
            return self._engine.generate(asked, progress)
        others = [
            Planned(name, result.clip, max((result.start - start) / SECOND, -result.clip.duration - 1))
            for name, other in self._people.items()
            if other is not person
            for result in other.timeline.since(start)
        ]
        return self._engine.generate(asked, progress, others, self._node.setting("personal_space"))


def _named(person: _Person, request_id: str, variation: int, time: float) -> _Cue:
    """From the end of one of the person's results or, unless that is -1, from a time in it."""
    if request_id not in person.results:
        raise SceneError(f"after is {request_id[:64]!r}, which is not among the person's last {KEPT_RESULTS} results.")
    clips = person.results[request_id]
    if variation >= len(clips):
        raise SceneError(f"after_variation is {variation}; that request has the variations 0 to {len(clips) - 1}.")
    after = clips[variation] if time == -1 else clips[variation].until(time)
    earlier = None if variation else person.timeline.find(request_id)
    return _Cue(after, earlier, earlier.moment(after.duration) if earlier and after.frames < clips[0].frames else None)


def _cut(cue: _Cue, moment: int) -> _Cue:
    """To start at a moment or, if the earlier result is under way then, at its nearest frame."""
    if cue.earlier is None or moment >= cue.earlier.end:
        return replace(cue, start=moment)
    after = cue.earlier.clip.until(cue.earlier.time(moment))
    return _Cue(after, cue.earlier, moment if moment < cue.earlier.start else cue.earlier.moment(after.duration))


def _too_late(delay: int) -> Refusal:
    return Refusal(
        Status.TOO_LATE,
        f"The result would come {delay / SECOND:.1f} s after its start. Ask for a later time, on the node's clock.",
    )
