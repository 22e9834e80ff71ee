# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""Places on the floor, which can be dragged or typed."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import viser

from rog_models.errors import InputError

Pose = tuple[float, ...]  # (x, y) or (x, y, yaw) in the world, in metres and radians.

MAX_METRES = 1000.0  # Of x and y; a handle cannot be dragged further.


class Place(NamedTuple):
    """One kind of mark."""

    label: str
    start: tuple[float, float]
    color: tuple[int, int, int]
    without_yaw: str | None  # What an empty yaw means, or None if it takes no yaw.


OBJECT = Place("Object", (0, 0), (196, 110, 20), "the object is not turned")
PERSON = Place("Person", (-1, 0), (32, 132, 160), "the person faces the object")
WAYPOINT = Place("Waypoint", (1, 1), (130, 130, 130), None)
GOAL = Place("Goal", (2, 0), (50, 190, 100), "the object turns with its path")
WALK_TO = Place("Walk to", (3, 2), (150, 90, 200), "the person faces the way that they came")
PLACES = OBJECT, PERSON, WAYPOINT, GOAL, WALK_TO


def add_pin(scene: viser.SceneApi, name: str, place: Place, at: Pose = (0, 0)) -> None:
    """A ball in the place's colour, with its label."""
    scene.add_icosphere(name, 0.05, place.color, position=(at[0], at[1], 0))
    scene.add_label(f"{name}/label", place.label, position=(0, 0, -0.05), anchor="top-center")


def set_pose(node: viser.SceneNodeHandle, pose: Pose) -> None:
    x, y, yaw = (*pose, 0)[:3]
    node.position, node.wxyz = (x, y, 0), (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))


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
        for field in self._fields:
            field.on_update(self._typed)
        self._handle.on_update(self._dragged)

    @property
    def pose(self) -> Pose | None:
        """What the fields say, or None if the place is not ticked. Raises `InputError` if one holds no number."""
        if not self._used.value:
            return None
        position = (typed_number(field, MAX_METRES) for field in self._fields[:2])
        return *position, *(math.radians(typed_number(field)) for field in self._fields[2:] if field.value.strip())

    def put_at(self, x: float, y: float) -> None:
        """Tick it, and set its position."""
        self._used.value = True
        self._write(x, y)
        self._follow_fields()

    def _write(self, *position: float) -> None:
        for field, metres in zip(self._fields, position, strict=False):
            field.value = f"{round(metres, 2) + 0:g}"

    async def _typed(self, event: viser.GuiEvent) -> None:
        if event.client is not None:  # Otherwise `_write` did it.
            self._follow_fields()

    def _follow_fields(self) -> None:
        self._handle.visible = self._used.value
        for field in self._fields:
            field.visible = self._used.value
        with suppress(InputError):  # It may be half typed. Generate says what is wrong.
            if pose := self.pose:
                set_pose(self._handle, pose)
                self._yaw_of_handle = self._handle_degrees()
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
