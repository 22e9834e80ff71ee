"""The world in the scene. A click on a part makes it the object, and one on the floor sets the goal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import viser

from rog_models.geometry.coarse import merged
from rog_models.geometry.mesh import MAX_SIZE
from rog_models.world.cutaway import cutaway
from rog_models.world.part import Part
from rog_models.world.world import World
from rog_tools.formats.glb import WORLD_COLOR
from rog_tools.viewer.camera import Points

MOST_CLICKABLE = 500  # Parts. Any more are drawn as one with those that cannot be handled.
_HIGHEST = 2.0  # Metres, of a part that can be clicked, and of the top of one that things can be put on.
_TRIANGLES, _FEWEST_TRIANGLES = 1_000_000, 500  # Of all parts, and of one.
_MOVABLE_COLOR, _FLOOR_COLOR = (176, 200, 140), (240, 241, 244)


class Rooms:
    def __init__(
        self, scene: viser.SceneApi, on_part: Callable[[Part], None], on_floor: Callable[[float, float], None]
    ) -> None:
        self._scene, self._on_part, self._on_floor = scene, on_part, on_floor
        self._nodes: dict[str, viser.MeshHandle] = {}
        self._fixed: list[viser.MeshHandle] = []
        self.world: World | None = None
        self.points: Points = np.empty((0, 3))  # That a view of it must hold.

    def show(self, world: World) -> list[Part]:
        """Draw it in place of any other, and give the parts that are low enough to put things on."""
        for node in *self._nodes.values(), *self._fixed:
            node.remove()
        most = max(_TRIANGLES // max(len(world.parts), 1), _FEWEST_TRIANGLES)
        meshes = {part: mesh for part in world.parts if len((mesh := cutaway(part, most))[1])}
        movable = [p for p in meshes if p.mesh.size.max() <= MAX_SIZE and p.place.z <= _HIGHEST]
        self.world, self._nodes, self._fixed = world, {}, []
        for number, part in enumerate(movable[:MOST_CLICKABLE]):
            node = self._nodes[part.name] = self._add(str(number), *meshes.pop(part), _MOVABLE_COLOR)
            node.on_click(partial(self._part_clicked, part))
        if meshes:
            self._fixed.append(self._add("fixed", *merged(list(meshes.values())), WORLD_COLOR))
        drawn = np.concatenate([np.zeros((0, 3)), *(part.bounds for part in (*movable, *meshes))])
        if len(drawn):
            (left, near, _), (right, far, _) = drawn.min(axis=0) - 1, drawn.max(axis=0) + 1
            corners = np.array([(left, near, 0), (right, near, 0), (right, far, 0), (left, far, 0)]) - (0, 0, 0.003)
            self._fixed.append(self._add("floor", corners, np.array([(0, 1, 2), (0, 2, 3)]), _FLOOR_COLOR))
            self._fixed[-1].on_click(self._floor_clicked)
            self.points = corners
        return [part for part in world.parts if 0 < part.bounds[1, 2] <= _HIGHEST][:MOST_CLICKABLE]

    def hide(self, names: set[str]) -> None:
        """Those parts that are drawn as objects, and no others."""
        for name, node in self._nodes.items():
            node.visible = name not in names

    def _add(self, name: str, vertices: Any, faces: Any, color: tuple[int, int, int]) -> viser.MeshHandle:
        return self._scene.add_mesh_simple(
            f"/world/{name}", vertices, faces, color=color, flat_shading=True, side="double"
        )

    async def _part_clicked(self, part: Part, _: viser.SceneNodePointerEvent) -> None:
        self._on_part(part)

    async def _floor_clicked(self, event: viser.SceneNodePointerEvent) -> None:
        origin, direction = np.array(event.ray_origin), np.array(event.ray_direction)
        self._on_floor(*(origin - origin[2] / direction[2] * direction)[:2].tolist())
