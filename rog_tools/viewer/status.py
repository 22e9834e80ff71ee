"""Messages in a corner of the scene in every tab, wherever the controls are scrolled to."""

import threading
from typing import Any

import viser

from rog_tools.summary import one_line


class Status:
    """The latest news, and the latest refusal, which the progress of other work must not sweep away."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._news, self._refusal = _Notice(server), _Notice(server)

    def say(self, text: str) -> None:
        self._news.show(text)

    def progress(self, stage: str, fraction: float | None = None) -> None:
        done = "" if fraction is None else f" {fraction:.0%}"
        self._news.show(f"{stage[:1].upper()}{stage[1:]}...{done}", loading=True)

    def refuse(self, title: str, text: str) -> None:
        self._news.show(None)
        self._refusal.show(text, title=title, color="red")

    def clear_refusal(self) -> None:
        self._refusal.show(None)


class _Notice:
    """One notification in each tab. viser shows its title and body as plain text."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._lock = threading.Lock()
        self._content: dict[str, Any] = {}
        self._shown: dict[viser.ClientHandle, viser.NotificationHandle | None] = {}
        server.on_client_connect(self._join)
        server.on_client_disconnect(self._leave)

    def show(self, text: str | None, title: str = "", loading: bool = False, color: str | None = None) -> None:
        style = {"title": one_line(title), "loading": loading, "with_close_button": not loading, "color": color}
        with self._lock:
            in_place = loading and self._content.get("loading")  # Any other may have been closed by the user.
            self._content = {"body": one_line(text), **style} if text else {}
            for client, notification in self._shown.items():
                if notification and in_place:
                    notification.body = self._content["body"]
                    continue
                if notification:
                    notification.remove()
                self._open(client)

    def _open(self, client: viser.ClientHandle) -> None:
        self._shown[client] = client.add_notification(**self._content) if self._content else None

    async def _join(self, client: viser.ClientHandle) -> None:
        with self._lock:
            self._open(client)

    async def _leave(self, client: viser.ClientHandle) -> None:
        with self._lock:
            self._shown.pop(client, None)
