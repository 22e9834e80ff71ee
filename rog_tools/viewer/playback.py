# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""The clips on screen, and their timeline."""

import html
import threading
import time
from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
import viser

from rog_models.interaction import Interaction
from rog_tools.avatar.avatar import Avatar
from rog_tools.export import Body
from rog_tools.summary import one_line, summary
from rog_tools.viewer.actor import Actor
from rog_tools.viewer.camera import Cameras, Points
from rog_tools.viewer.figure import MOST_TRIANGLES, triangle_count
from rog_tools.viewer.marks import Place, Pose

MAX_CLIPS = 8
_GAP = 0.8  # Metres between clips that stand side by side.


def as_html(*lines: str) -> str:
    """Text that stays text, whatever a command or a file's name holds."""
    style = "padding:0 .75em .5em;font-size:.8em;overflow-wrap:anywhere"
    return f'<div role="status" style="{style}">{"<br>".join(html.escape(one_line(line)) for line in lines)}</div>'


class Playback:
    """Plays the variations of one result. `tick` draws; the controls only change what it finds."""

    def __init__(self, server: viser.ViserServer, cameras: Cameras, body: Body) -> None:
        self._body = None if isinstance(body, Avatar) and triangle_count(body) > MOST_TRIANGLES else body
        self._server, self._cameras, gui = server, cameras, server.gui
        self._actors: list[Actor] = []
        self._names = (f"/clip{number}" for number in count())
        self._lock = threading.Lock()
        self._seconds, self._last_tick = 0.0, time.monotonic()
        self._drawn: object = None
        self.is_old = False  # Whether a later request was refused.
        with gui.add_folder(None, visible=False) as self.controls:
            self.variation = gui.add_dropdown("Variation", ["1"])
            self._side_by_side = gui.add_checkbox("Side by side", False)
            self._playing = gui.add_checkbox("Play", True)
            self._frame = gui.add_slider("Frame", 0, 1, 1, 0)
            self._contacts = gui.add_checkbox("Contacts", True)
            self._idf = gui.add_checkbox("IDF", False)
            self._about = gui.add_html("", order=np.inf)
        self._frame.on_update(self._scrubbed)
        self._side_by_side.on_update(self._rearrange)
        self.variation.on_update(self._rearrange)

    @property
    def index(self) -> int:
        """Of the chosen variation."""
        return max(min(int(self.variation.value), len(self._actors)) - 1, 0)

    @property
    def chosen(self) -> Interaction | None:
        with self._lock:
            return self._actors[self.index].clip if self._actors else None

    def points(self) -> Points:
        """(N, 3) world points that the visible clips reach."""
        with self._lock:
            reached = [actor.extent + actor.root.position for actor in self._visible()]
        return np.concatenate([np.empty((0, 3)), *reached])

    def play(self, clips: Sequence[Interaction], places: Mapping[Place, Pose]) -> None:
        """Replace the clips on screen, and start from their first frame."""
        actors = [Actor(self._server.scene, next(self._names), clip, places, self._body) for clip in clips]
        with self._lock:
            for actor in self._actors:
                actor.root.remove()
            self._actors, self.is_old = actors, False
            self.variation.value, self.variation.options = "1", [str(n + 1) for n in range(len(clips) or 1)]
            self.variation.visible = self._side_by_side.visible = len(clips) > 1
            last_frames = [round(clip.duration * clips[0].fps) for clip in clips]
            self._frame.value, self._frame.max = 0, max([1, *last_frames])
            self.controls.visible, self._playing.value = bool(clips), True
            self._seconds, self._last_tick, self._drawn = 0.0, time.monotonic(), None
            self._arrange(self._cameras.rightwards())

    def tick(self) -> None:
        """Move on by the time since the last call, and draw what has changed."""
        with self._lock:
            elapsed, self._last_tick = time.monotonic() - self._last_tick, time.monotonic()
            if not self._actors:
                return
            fps = self._actors[0].clip.fps
            if self._playing.value:
                self._seconds = (self._seconds + elapsed) % ((self._frame.max + 1) / fps)
                self._frame.value = int(self._seconds * fps)
            controls = self.variation, self._side_by_side, self._contacts, self._idf
            if (state := (self._seconds, self.is_old, *(control.value for control in controls))) != self._drawn:
                self._drawn = state
                with self._server.atomic():
                    self._draw()

    async def _scrubbed(self, event: viser.GuiEvent) -> None:
        frame = min(max(self._frame.value, 0), self._frame.max)
        if event.client is not None:
            with self._lock:
                if self._actors:
                    self._playing.value, self._seconds = False, frame / self._actors[0].clip.fps

    def _visible(self) -> list[Actor]:
        return self._actors if self._side_by_side.value else self._actors[self.index : self.index + 1]

    def _draw(self) -> None:
        lines = [f"{name}: {text}" for name, text in summary(self._actors[self.index].clip).items()]
        self._about.content = as_html(*["An old result: the last request was refused."] * self.is_old, *lines)
        visible = self._visible()
        for index, actor in enumerate(self._actors):
            actor.root.visible = actor in visible
            if actor.root.visible:
                number = f"{index + 1} " * (len(self._actors) > 1)
                actor.set_caption((number + "(old)" * self.is_old).strip())
                actor.show(int(self._seconds * actor.clip.fps + 1e-6), self._contacts.value, self._idf.value)

    def _rearrange(self, event: viser.GuiEvent) -> None:
        if event.client is None:
            return
        is_layout = event.target is self._side_by_side
        if is_layout:
            with self._lock:
                self._arrange(self._cameras.rightwards(event.client))
        if len(points := self.points()):
            self._cameras.fit(points, only_if_hidden=not is_layout)

    def _arrange(self, right: Points) -> None:
        """Put each clip where it happens, or side by side in a row from the first along a unit vector."""
        axes = np.array([right, np.cross((0, 0, 1), right)])  # Across the view, and into it.
        for index, actor in enumerate(self._actors):
            seen = actor.extent @ axes.T
            low, high = seen.min(axis=0), seen.max(axis=0)
            left_middle = np.array((low[0], (low[1] + high[1]) / 2))
            if index == 0:
                slot = left_middle
            actor.root.position = (slot - left_middle) @ axes * self._side_by_side.value
            slot = slot + np.array((high[0] - low[0] + _GAP, 0))
