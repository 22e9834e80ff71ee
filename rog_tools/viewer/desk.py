# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""Slow work, one piece at a time, with its progress and its errors on the page."""

import html
import logging
import threading
from collections.abc import Callable
from typing import Any

import viser

from rog_models.errors import InputError

MAX_WAITING = 3


def as_html(*lines: str, color: str = "inherit") -> str:
    """Text that stays text, whatever a command or a file's name holds."""
    style = f"padding:0 .75em .5em;font-size:.8em;overflow-wrap:anywhere;color:{color}"
    return f'<div role="status" style="{style}">{"<br>".join(map(html.escape, lines))}</div>'


class Desk:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._message = gui.add_html("")
        self._bar = gui.add_progress_bar(0, visible=False, animated=True)
        self._turn = threading.Lock()
        self._places = threading.Semaphore(MAX_WAITING)

    def say(self, text: str, error: bool = False) -> None:
        self._message.content = as_html(text, color="#c92a2a" if error else "inherit")

    def progress(self, stage: str, fraction: float) -> None:
        self.say(f"{stage[:1].upper()}{stage[1:]}...")
        self._bar.value, self._bar.visible = 100 * min(max(fraction, 0), 1), True

    def handler(self, stage: str, work: Callable[[Any], str]) -> Callable[[Any], None]:
        """A callback that does `work` in its turn, then shows the sentence that it returns or its error."""

        def handle(event: Any) -> None:
            if not self._places.acquire(blocking=False):
                self.say("Still busy. Try again when this is done.", error=True)
                return
            with self._turn:
                try:
                    self.progress(stage, 0)
                    self.say(work(event))
                except InputError as error:
                    self.say(str(error), error=True)
                except Exception as error:
                    logging.getLogger(__name__).exception("Failed while %s", stage)
                    self.say(f"Failed while {stage}: {error!r}", error=True)
                finally:
                    self._bar.visible = False
                    self._places.release()

        return handle
