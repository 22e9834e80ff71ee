# mypy: disable-error-code="misc"
# mypy takes the `value` of viser's controls for read-only.
"""A place on the floor that can be dragged or typed."""

import math

import viser

Pose = tuple[float, float, float]


class Mark:
    def __init__(self, server: viser.ViserServer, label: str, start: Pose, color: tuple[int, int, int]) -> None:
        name = f"/marks/{label}"
        self._used = server.gui.add_checkbox(label, False)
        self._numbers = server.gui.add_vector3(f"{label} x, y, yaw", start, step=0.01, visible=False)
        self._handle = server.scene.add_transform_controls(
            name, scale=0.6, active_axes=(True, True, False), depth_test=False, visible=False
        )
        server.scene.add_icosphere(f"{name}/ball", 0.05, color)
        server.scene.add_label(f"{name}/label", label, position=(0, 0, 0.25))
        self._place()
        self._used.on_update(lambda _: self._place())
        self._numbers.on_update(lambda event: self._place() if event.client else None)
        self._handle.on_update(lambda _: self._dragged())

    @property
    def pose(self) -> Pose | None:
        return self._numbers.value if self._used.value else None

    def _place(self) -> None:
        x, y, yaw = self._numbers.value
        self._handle.position, self._handle.wxyz = (x, y, 0), (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))
        self._handle.visible = self._numbers.visible = self._used.value

    def _dragged(self) -> None:
        (x, y, _), (w, _, _, z) = self._handle.position.tolist(), self._handle.wxyz.tolist()
        self._numbers.value = round(x, 2), round(y, 2), round(math.remainder(2 * math.atan2(z, w), math.tau), 2)
