# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""The controls that make a request: the object, the command, the places and the options."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import viser

from rog_models.errors import InputError
from rog_models.geometry.frames import AXES, COMMON_UNITS
from rog_models.language.locomotion import needs_no_object
from rog_models.world.part import Part
from rog_tools.summary import one_line
from rog_tools.viewer.marks import GOAL, OBJECT, PERSON, PLACES, WALK_TO, WAYPOINT, Mark, Place, Pose, typed_number
from rog_tools.viewer.objects import ObjectSource
from rog_tools.viewer.playback import MAX_CLIPS, as_html

AS_IN_FILE = "as in the file"
_HANDS = {"whichever suit it": None, "the left hand": "left", "the right hand": "right", "both hands": "both"}
_PACES = {"usual": None, "very slow": 0.5, "slow": 0.75, "brisk": 1.25, "fast": 1.5}
_OF_THE_OBJECT = "hands", "mass"
_MAX_SEED_DIGITS = 19
_DROP_HINT = """<div style="margin:0 .75em .5em;padding:.5em;border:1px dashed gray;border-radius:4px;font-size:.8em;
text-align:center">Drop a mesh or saved .npz files anywhere</div>"""


@dataclass(frozen=True)
class Request:
    """What the form held when Generate was pressed."""

    command: str
    count: int
    seed: int | None
    places: dict[Place, Pose]
    choices: dict[str, Any] = field(default_factory=dict)  # Hands, mass, pace and height, by their keywords.

    @property
    def needs_object(self) -> bool:
        """A person who only walks or stands is alone, unless the object has been given a place."""
        return OBJECT in self.places or not needs_no_object([self.command])

    @property
    def options(self) -> dict[str, Any]:
        """As keywords of `Synthesizer.variations`. Only those that are set are given."""
        keywords = {"object_at": OBJECT, "person_at": PERSON, "goal": GOAL, "person_goal": WALK_TO}
        given: dict[str, Any] = {key: self.places[at].option for key, at in keywords.items() if at in self.places}
        given |= {"seed": self.seed, "via": [self.places[WAYPOINT].option] if WAYPOINT in self.places else None}
        given |= {
            name: value for name, value in self.choices.items() if self.needs_object or name not in _OF_THE_OBJECT
        }
        return {name: value for name, value in given.items() if value is not None}


class RequestForm:
    """Enter in any field fires `submit`."""

    def __init__(self, server: viser.ViserServer, on_move: Callable[[Mark, bool], None], height: float | None) -> None:
        """`height` is the person's at first, or None if the body is given and has its own."""
        gui = server.gui
        gui.add_html(_DROP_HINT)
        self.upload = gui.add_upload_button("Choose a file")
        self.demo = gui.add_button("Back to the demo chair", color="gray")
        self.upload_world = gui.add_upload_button("Load rooms", color="gray", hint="A mesh scene, such as a GLB")
        self._object_name = gui.add_html("")
        with gui.add_form(None) as self.submit:
            self._command = gui.add_text("Command", "lift the chair")
            self.generate = gui.add_button("Generate")
            with gui.add_folder("Places", expand_by_default=False):
                self._marks = [Mark(server, place, on_move) for place in PLACES]
            with gui.add_folder("Options", expand_by_default=False):
                self.units = gui.add_dropdown("Units", [AS_IN_FILE, *COMMON_UNITS])
                self.up = gui.add_dropdown("Up axis", [AS_IN_FILE, *AXES])
                self._hands = gui.add_dropdown("Hands", list(_HANDS))
                self._mass = gui.add_text("Mass (kg)", "", hint="The object's. Leave empty for a guess.")
                self._pace = gui.add_dropdown("Pace", list(_PACES))
                self._height = gui.add_text(
                    "Person's height (m)", f"{height:g}" if height else "", visible=bool(height)
                )
                self._count = gui.add_text("Variations", "1", hint=f"1 to {MAX_CLIPS}")
                self._seed = gui.add_text("Seed", "", hint="Leave empty to draw one")
        self._count.on_update(self._count_typed)

    def show_object(self, source: ObjectSource) -> None:
        self._object_name.content = as_html(f"Object: {source.name}")
        self.units.value, self.up.value = source.units or AS_IN_FILE, source.up or AS_IN_FILE

    def show_supports(self, parts: Sequence[Part]) -> None:
        """Offer these parts as what the object starts or ends on."""
        tops = {
            f'"{one_line(part.name)}"': Pose(float(x), float(y), None, part.bounds[1, 2], part.name)
            for part in parts
            for x, y, _ in [part.bounds.mean(axis=0)]
        }
        for mark in self._marks:
            mark.offer(tops if mark.place.has_height else {})

    def set_goal(self, x: float, y: float) -> str:
        """The object's or, for a walk, the person's. Gives the mark's label."""
        place = WALK_TO if needs_no_object([self._command.value]) else GOAL
        next(mark for mark in self._marks if mark.place is place).put_at(x, y)
        return place.label

    def marked_places(self) -> dict[Place, Pose]:
        """The ticked places whose fields hold numbers."""
        places = {}
        for mark in self._marks:
            with suppress(InputError):
                places[mark.place] = mark.pose
        return {place: pose for place, pose in places.items() if pose}

    def request(self) -> Request:
        seed = self._seed.value.strip()
        if seed and not (seed.isdecimal() and len(seed) <= _MAX_SEED_DIGITS):
            raise InputError(f'Seed must be a whole number from 0 to 2**63 - 1, or empty, not "{seed[:40]}".')
        places = {mark.place: pose for mark in self._marks if (pose := mark.pose)}
        typed = {"mass": self._mass, "height": self._height}
        choices = {name: typed_number(each) for name, each in typed.items() if each.value.strip()}
        chosen = choices | {"hands": _HANDS[self._hands.value], "pace": _PACES[self._pace.value]}
        return Request(self._command.value, self._shown_count(), int(seed) if seed else None, places, chosen)

    def _shown_count(self) -> int:
        """The nearest count to what was typed, which the field then shows."""
        count = min(max(round(typed_number(self._count)), 1), MAX_CLIPS) if self._count.value.strip() else 1
        self._count.value = str(count)
        return count

    async def _count_typed(self, event: viser.GuiEvent) -> None:
        if event.client and self._count.value.isdecimal():
            with suppress(InputError):
                self._shown_count()
