# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""The timeline, and which of the results is on show."""

import threading
import time
from collections.abc import Sequence

import numpy as np
import viser

from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_tools.summary import summary
from rog_tools.viewer.actor import Actor
from rog_tools.viewer.camera import look_at
from rog_tools.viewer.desk import as_html

MAX_CLIPS = 8


class Playback:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server, gui = server, server.gui
        self._actors: list[Actor] = []
        self._lock = threading.Lock()
        self._time, self._last_tick = 0.0, time.monotonic()
        self._drawn: object = None
        with gui.add_folder("Result", visible=False) as self.folder:
            self._choice = gui.add_dropdown("Variation", ["1"])
            self._together = gui.add_checkbox("Side by side", False)
            self._playing = gui.add_checkbox("Play", True)
            self._frame = gui.add_slider("Frame", 0, 1, 1, 0)
            self._contacts = gui.add_checkbox("Contacts", True)
            self._idf = gui.add_checkbox("IDF", False)
            self._about = gui.add_html("")
        self._frame.on_update(self._scrubbed)
        self._together.on_update(lambda _: self._arrange())

    @property
    def chosen(self) -> Interaction:
        with self._lock:
            return self._actors[int(self._choice.value) - 1].clip

    def play(self, clips: Sequence[Interaction]) -> None:
        """Replace the results, and start from their first frame."""
        if len(clips) > MAX_CLIPS:
            raise InputError(f"The page plays at most {MAX_CLIPS} clips at once, not {len(clips)}.")
        with self._lock:
            for actor in self._actors:
                actor.root.remove()
            self._actors = [Actor(self._server.scene, f"/result{n}", clip) for n, clip in enumerate(clips)]
            self._choice.value, self._choice.options = "1", [str(n + 1) for n in range(len(clips) or 1)]
            self._choice.visible = self._together.visible = len(clips) > 1
            self._frame.value, self._frame.max = 0, max((clip.frames - 1 for clip in clips), default=1)
            self.folder.visible, self._playing.value = bool(clips), True
            self._time, self._last_tick, self._drawn = 0.0, time.monotonic(), None
            self._arrange()

    def tick(self) -> None:
        """Move on by the time since the last call, and draw what has changed."""
        with self._lock:
            elapsed, self._last_tick = time.monotonic() - self._last_tick, time.monotonic()
            if not self._actors:
                return
            fps = self._actors[0].clip.fps
            if self._playing.value:
                self._time = (self._time + elapsed) % ((self._frame.max + 1) / fps)
                self._frame.value = int(self._time * fps)
            controls = self._frame, self._choice, self._together, self._contacts, self._idf
            if (state := [control.value for control in controls]) != self._drawn:
                self._drawn = state
                with self._server.atomic():
                    self._draw()

    def _scrubbed(self, event: viser.GuiEvent) -> None:
        if event.client is not None and self._actors:
            self._playing.value, self._time = False, self._frame.value / self._actors[0].clip.fps

    def _draw(self) -> None:
        chosen = self._actors[int(self._choice.value) - 1]
        self._about.content = as_html(*(f"{name}: {text}" for name, text in summary(chosen.clip).items()))
        for actor in self._actors:
            actor.root.visible = self._together.value or actor is chosen
            if actor.root.visible:
                actor.show(int(self._frame.value), self._contacts.value, self._idf.value)

    def _arrange(self) -> None:
        """Put the results in a row or on the same spot, and look at them."""
        if actors := self._actors:
            spacing = 0.5 + max(np.ptp(actor.extent[:, 1]) for actor in actors)
            for number, actor in enumerate(actors):
                actor.root.position = 0, self._together.value * spacing * number, 0
            look_at(self._server, np.concatenate([actor.extent + actor.root.position for actor in actors]))
