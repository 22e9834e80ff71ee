"""The viewer: its server, its page and, on request, a listener on ROS."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from rog_models.body.skeleton import FPS
from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_models.world.world import World
from rog_tools.export import Body
from rog_tools.viewer.controller import Controller
from rog_tools.viewer.server import PrivateServer

if TYPE_CHECKING:
    from rog_models.synthesizer import Synthesizer

_LEAST_PAUSE = 0.01  # Seconds between frames, in which the controls and the generator can run.


class Viewer:
    """One shared scene: every browser tab sees and steers the same one."""

    def __init__(
        self, synthesizer: Callable[[], "Synthesizer"], body: Body, height: float | None, host: str, port: int
    ) -> None:
        self._server = server = PrivateServer(host, port)
        self.url = server.url
        self._listener, self._stopped = ThreadPoolExecutor(1), threading.Event()
        self._drawing = threading.Lock()
        server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.scene.add_grid(
            "/floor", infinite_grid=True, fade_distance=60, section_color=(190, 190, 190), shadow_opacity=0.25
        )
        self._controller = Controller(server, synthesizer, body, height)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._listener.shutdown()  # Python aborts if it exits while a thread is inside rclpy.
        self._controller.close()
        with self._drawing:  # `run` may be in another thread.
            self._server.stop()

    def start(
        self, clips: list[Interaction], namespace: str | None, world: World | None = None, with_world: bool = False
    ) -> None:
        """Play saved clips, and follow the generator in a ROS namespace. With neither, get ready to generate.

        With `with_world`, a downloaded GLB or USDZ has the world too.
        """
        self._controller.with_world = with_world
        if world:
            self._controller.show_rooms(world)
        if clips:
            self._controller.play("the saved files" if len(clips) > 1 else "the saved file", clips)
        else:
            self._controller.show_object()
        if namespace is not None:
            self._follow(namespace)
        elif not clips:
            self._controller.load_model()

    def run(self) -> None:
        """Animate the scene until the viewer is closed."""
        spent = 0.0
        while not self._stopped.wait(max(1 / FPS - spent, _LEAST_PAUSE)):
            start = time.monotonic()
            with self._drawing:
                if not self._stopped.is_set():
                    self._controller.playback.tick()
            spent = time.monotonic() - start

    def _follow(self, namespace: str) -> None:
        try:
            from rog_ros.listener import Listener, Result, client_node, spin_until
        except ImportError as error:
            raise InputError(f"--follow needs ROS 2 and this package's messages: {error}.") from error
        status = self._controller.status

        def show(result: Result) -> None:
            try:
                self._controller.play(f'"{result.clip.command}" from ROS', [result.clip])
            except InputError as error:
                status.refuse("A result from ROS cannot be played", str(error))

        def listen() -> None:
            try:
                with client_node("rog_viewer", namespace) as node:
                    Listener(node, show)
                    spin_until(node, self._stopped.is_set)
            except Exception as error:
                status.refuse("Stopped following ROS", str(error))

        status.say("Waiting for a result from ROS.")
        self._listener.submit(listen)
