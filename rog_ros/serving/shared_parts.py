"""Where several people have left the parts of their one world. Each person's own clips know only their own moves."""

import math
from dataclasses import dataclass, replace

from rog_models import SceneError, World
from rog_models.world.part import Part
from rog_ros.timeline import SECOND, Result


@dataclass(frozen=True)
class _Move:
    """The latest of one part."""

    person: str
    given: Part  # As the generator's world has it. Once that has another, the move no longer counts.
    found: Part  # As this person found it.
    left: Part
    until: float  # When they are done with it, on the node's clock; infinite if they end holding it.


class SharedParts:
    def __init__(self) -> None:
        self._moves: dict[str, _Move] = {}

    def seen_by(self, person: str, world: World) -> World:
        """With each part where the other people leave it."""
        for name, move in self._moves.items():
            if name in world and world[name] is move.given:
                world = world.holding(move.found if move.person == person else move.left)
        return world

    def check_free(self, person: str, part: str, start: int) -> None:
        """Refuse to handle a part from `start` on, if someone else is not done with it by then."""
        if (move := self._moves.get(part)) and move.person != person and move.until > start:
            when = "holds it" if move.until == math.inf else f"needs it {(move.until - start) / SECOND:.1f} s longer"
            raise SceneError(
                f"The part {part!r} is taken: {move.person} {when}. Ask again, or with a later start_time."
            )

    def note(self, person: str, world: World, result: Result) -> None:
        """Remember the moves of a result, which was asked for in that world."""
        seen = self.seen_by(person, world)
        clips, after = {clip.part: clip for clip in result.clip.by_object()}, seen.after(result.clip)
        self._moves = {name: move for name, move in self._moves.items() if name in world and world[name] is move.given}
        for name in {*clips, *self._moves} & set(world.names):
            known, clip = self._moves.get(name), clips.get(name)
            if clip and clip.contacts.any():
                until = math.inf if clip.contacts[-1].any() else result.end
            elif known and known.person == person:
                until = min(known.until, result.start)
            else:
                continue
            self._moves[name] = _Move(person, world[name], seen[name], replace(after[name], origin=None), until)
