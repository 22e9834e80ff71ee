# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""Places on the floor or on furniture, which can be dragged or typed."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import viser

from rog_models.errors import InputError
from rog_models.world import part

MAX_METRES = 1000.0  # Of x and y; a handle cannot be dragged further.
FLOOR, AT_A_HEIGHT = "the floor", "whatever is at a height"


class Pose(NamedTuple):
    """Where a mark is in the world, in metres and radians."""

    x: float = 0.0
    y: float = 0.0
    yaw: float | None = None
    z: float = 0.0
    on: str | None = None  # The part that bears it. Then z is only where it is drawn.
    is_open: bool = False  # Whether it is anywhere on that part, so that x and y are only where it is drawn too.

    @property
    def option(self) -> tuple[float, ...] | part.Place:
        """As `Synthesizer` takes it."""
        if self.on is not None:
            x, y = (None, None) if self.is_open else self[:2]
            return part.Place(x, y, yaw=self.yaw, on=self.on)
        place = part.Place(self.x, self.y, z=self.z, yaw=self.yaw)
        return place if self.z else place.floor_pose


class Place(NamedTuple):
    """One kind of mark."""

    label: str
    start: tuple[float, float]
    color: tuple[int, int, int]
    without_yaw: str | None  # What an empty yaw means, or None if it takes no yaw.
    has_height: bool = False


OBJECT = Place("Object", (0, 0), (196, 110, 20), "the object is not turned", has_height=True)
PERSON = Place("Person", (-1, 0), (32, 132, 160), "the person faces the object")
WAYPOINT = Place("Waypoint", (1, 1), (130, 130, 130), None)
GOAL = Place("Goal", (2, 0), (50, 190, 100), "the object turns with its path", has_height=True)
WALK_TO = Place("Walk to", (3, 2), (150, 90, 200), "the person faces the way that they came")
PLACES = OBJECT, PERSON, WAYPOINT, GOAL, WALK_TO


def add_pin(scene: viser.SceneApi, name: str, place: Place, at: Pose | None = None) -> None:
    """A ball in the place's colour, with its label."""
    scene.add_icosphere(name, 0.05, place.color, position=(at.x, at.y, at.z) if at else (0, 0, 0))
    scene.add_label(f"{name}/label", place.label, position=(0, 0, -0.05), anchor="top-center")


def set_pose(node: viser.SceneNodeHandle, pose: Pose) -> None:
    yaw = pose.yaw or 0
    node.position, node.wxyz = (pose.x, pose.y, pose.z), (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))


def typed_number(field: viser.GuiTextHandle, limit: float = math.inf) -> float:
    """The number in a text field. viser's number fields rewrite a half-typed `-0.5` or `1.05`, so none is used."""
    with suppress(ValueError):
        if abs(number := float(field.value.replace(",", ".").replace("\N{MINUS SIGN}", "-"))) < limit:
            return number
    bounds = f" between {-limit:g} and {limit:g}" if limit < math.inf else ""
    raise InputError(f'{field.label} must be a number{bounds}, not "{field.value[:40]}".')


class Mark:
    """A checkbox, fields and a handle for one place. `on_move(mark, settled)` is not settled during a drag."""

    def __init__(self, server: viser.ViserServer, place: Place, on_move: Callable[["Mark", bool], None]) -> None:
        self.place, self._on_move = place, on_move
        gui, name = server.gui, f"/marks/{place.label}"
        self._used = gui.add_checkbox(place.label, False)
        self._fields = [
            gui.add_text(f"{place.label} {axis} (m)", str(start), visible=False)
            for axis, start in zip("xy", place.start, strict=True)
        ]
        if place.without_yaw:
            hint = f"Degrees anticlockwise from +x. If it is empty, {place.without_yaw}."
            self._fields.append(gui.add_text(f"{place.label} yaw (°)", "", hint=hint, visible=False))
        self._support = gui.add_dropdown(f"{place.label} is on", [FLOOR, AT_A_HEIGHT], visible=False)
        self._height = gui.add_text(f"{place.label} height (m)", "0.75", hint="Of the object's bottom", visible=False)
        self._tops: dict[str, Pose] = {}  # The middle of the top of each part, by its entry in the list.
        self._handle = server.scene.add_transform_controls(
            name,
            scale=0.6,
            active_axes=(True, True, False),
            disable_rotations=not place.without_yaw,
            depth_test=False,
            visible=False,
        )
        add_pin(server.scene, f"{name}/pin", place)
        self._yaw_of_handle = 0
        self._used.on_update(self._typed)
        for field in *self._fields, self._height:
            field.on_update(self._typed)
        self._support.on_update(self._support_chosen)
        self._handle.on_update(self._dragged)

    @property
    def pose(self) -> Pose | None:
        """What the fields say, or None if the place is not ticked. Raises `InputError` if one holds no number."""
        if not self._used.value:
            return None
        yaw = next((math.radians(typed_number(field)) for field in self._fields[2:] if field.value.strip()), None)
        top = self._tops.get(self._support.value)
        if top and not any(field.value.strip() for field in self._fields[:2]):
            return top._replace(yaw=yaw, is_open=True)
        x, y = (typed_number(field, MAX_METRES) for field in self._fields[:2])
        z = typed_number(self._height, MAX_METRES) if self._support.value == AT_A_HEIGHT else 0.0
        return top._replace(x=x, y=y, yaw=yaw) if top else Pose(x, y, yaw, z)

    def offer(self, tops: Mapping[str, Pose]) -> None:
        """List the parts that it can be on, in place of the earlier ones."""
        if self._support.value in self._tops:
            self._support.value = FLOOR
            self._write(*self._handle.position[:2].tolist())
        self._tops = dict(tops)
        self._support.options = [FLOOR, AT_A_HEIGHT, *tops]
        self._follow_fields(False)

    def put_at(self, x: float, y: float) -> None:
        """Tick it, and set its position on the floor."""
        self._used.value, self._support.value = True, FLOOR
        self._write(x, y)
        self._follow_fields()

    def _write(self, *position: float) -> None:
        for field, metres in zip(self._fields, position, strict=False):
            field.value = f"{round(metres, 2) + 0:g}"

    async def _typed(self, event: viser.GuiEvent) -> None:
        if event.client is not None:  # Otherwise `_write` did it.
            self._follow_fields()

    async def _support_chosen(self, event: viser.GuiEvent) -> None:
        if event.client is None:
            return
        if self._support.value in self._tops:  # Empty fields leave the spot on it to the generator.
            self._fields[0].value = self._fields[1].value = ""
        elif not self._fields[0].value.strip():
            self._write(*self._handle.position[:2].tolist())
        self._follow_fields()

    def _follow_fields(self, tells: bool = True) -> None:
        self._handle.visible = self._used.value
        self._support.visible = self._used.value and self.place.has_height
        self._height.visible = self._support.visible and self._support.value == AT_A_HEIGHT
        for field in self._fields:
            field.visible = self._used.value
        with suppress(InputError):  # It may be half typed. Generate says what is wrong.
            if pose := self.pose:
                set_pose(self._handle, pose)
                self._yaw_of_handle = self._handle_degrees()
            if tells:
                self._on_move(self, True)

    async def _dragged(self, event: viser.TransformControlsEvent) -> None:
        if event.phase == "start":
            return
        self._write(*self._handle.position[:2].tolist())
        if self._handle_degrees() != self._yaw_of_handle:  # Moving it without turning it leaves an empty yaw empty.
            self._yaw_of_handle = self._handle_degrees()
            self._fields[2].value = str(self._yaw_of_handle)
        with suppress(InputError):
            self._on_move(self, event.phase == "end")

    def _handle_degrees(self) -> int:
        w, _, _, z = self._handle.wxyz.tolist()
        return round(math.degrees(2 * math.atan2(z, w)) + 180) % 360 - 180
