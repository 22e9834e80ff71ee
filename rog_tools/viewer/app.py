"""The viewer's server."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Self

import viser

from rog_models.body.skeleton import FPS
from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_tools.export import FORMATS, Body, export
from rog_tools.viewer.camera import look_at
from rog_tools.viewer.desk import Desk
from rog_tools.viewer.playback import Playback
from rog_tools.viewer.request import Request
from rog_tools.viewer.server import PrivateServer

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer


class Viewer:
    """One shared scene: every browser tab sees and steers the same one."""

    def __init__(
        self, synthesizer: Callable[[], "Synthesizer"], body: Body, height: float | None, host: str, port: int
    ) -> None:
        self._workers = ThreadPoolExecutor()
        self._body, self._stopped = body, threading.Event()
        self._server = server = PrivateServer(host, port)
        self.url = server.url
        server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.scene.add_grid(
            "/floor", infinite_grid=True, fade_distance=25, section_color=(190, 190, 190), shadow_opacity=0.25
        )
        look_at(server, [(-1.3, -1, 0), (2.3, 1, 1.5)])
        self._desk, self._playback = Desk(server.gui), Playback(server)
        person = {"rest_offsets": body.rest_offsets} if body else {"height": height}
        self._request = Request(server, self._desk, self._playback, synthesizer, person)
        with self._playback.folder:
            self._format = server.gui.add_dropdown("Format", list(FORMATS))
            server.gui.add_button("Download").on_click(self._desk.handler("writing the file", self._download))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._workers.shutdown()  # Python aborts if it exits while a thread is inside rclpy or torch.
        self._server.stop()

    def start(self, clips: list[Interaction], namespace: str | None) -> None:
        """Play saved clips, and follow the generator in a ROS namespace. With neither, get ready to generate."""
        if clips:
            self._request.play(clips)
        if namespace is not None:
            self._workers.submit(self._follower(namespace))
        elif not clips:
            self._workers.submit(self._desk.handler("loading the model", lambda _: self._request.welcome()), None)

    def run(self) -> None:
        while not self._stopped.wait(1 / FPS):
            self._playback.tick()

    def _follower(self, namespace: str) -> Callable[[], None]:
        try:
            from rog_ros.listener import Listener, Result, client_node, spin_until
        except ImportError as error:
            raise InputError(f"--follow needs ROS 2 and this package's messages: {error}.") from error

        def show(result: Result) -> None:
            self._request.play([result.clip])
            self._desk.say("Playing the latest result from ROS.")

        def listen() -> None:
            self._desk.say("Waiting for a result from ROS.")
            try:
                with client_node("rog_viewer", namespace) as node:
                    Listener(node, show)
                    spin_until(node, self._stopped.is_set)
            except Exception as error:
                self._desk.say(f"No longer following ROS: {error}", error=True)

        return listen

    def _download(self, event: viser.GuiEvent) -> str:
        assert event.client
        clip = self._playback.chosen
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"rog-{clip.seed}{self._format.value}")
            export(clip, path, self._body)
            event.client.send_file_download(path.name, path.read_bytes(), save_immediately=True)
        return f"Sent {path.name}."
