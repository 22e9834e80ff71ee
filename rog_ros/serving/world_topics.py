"""The generator's world: its file, the map on /map, and the obstacles on rog/obstacles."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from nav_msgs.msg import OccupancyGrid

from rog_models import InputError, World, WorldError
from rog_models.geometry.furniture import block
from rog_models.geometry.mesh import checked_arrays
from rog_models.world.nav_map import NAME, OCCUPIED, map_part
from rog_models.world.part import Part
from rog_ros.managed import ManagedNode
from rog_ros.msg import Obstacle, Status
from rog_ros.serving.codes import code_and_message
from rog_ros.serving.inbox import Inbox, SendTime
from rog_ros.serving.meshes import ReceivedMesh
from rog_ros.serving.outbox import Outbox
from rog_ros.serving.poses import PoseReader
from rog_ros.wire import BURST, latched

MAX_NAME = 200  # Characters.
MOST_REFUSED = 64  # Names whose last message was refused, and is remembered.


class WorldTopics:
    """A part that was refused would be walked through, so requests are refused too until it is mended or removed.

    Used only on the executor's thread.
    """

    def __init__(self, node: ManagedNode, inbox: Inbox, outbox: Outbox, poses: PoseReader) -> None:
        self._outbox, self._poses = outbox, poses
        self.present = self._from_file = World()
        self._refused: dict[str, Callable[[], None]] = {}
        if node.setting("use_map"):
            inbox.subscribe(OccupancyGrid, "/map", self._on_map, latched(), may_be_latched=True)
        inbox.subscribe(Obstacle, "rog/obstacles", self._on_obstacle, BURST)

    def load(self, path: str) -> None:
        """Read the world's file, if that has not been done. What came by topic stays."""
        if path and not self._from_file.parts:
            self._from_file = World.load(path).warm_up()
            self.present = World([*self._from_file.parts, *self.present.parts])

    def reset(self) -> None:
        """Back to the file and the map."""
        maps = [part for part in self.present.parts if part.is_wall and part not in self._from_file.parts]
        self.present = World([*self._from_file.parts, *maps])
        self._refused = {name: change for name, change in self._refused.items() if name == NAME}

    def for_request(self) -> World:
        """Raises what a refused message did, unless that now passes, as it may once TF knows its frame."""
        for name, change in list(self._refused.items()):
            change()
            del self._refused[name]
        return self.present

    def _on_map(self, grid: OccupancyGrid, _: SendTime) -> None:
        self._apply(NAME, partial(self._set_map, grid))

    def _on_obstacle(self, obstacle: Obstacle, _: SendTime) -> None:
        name = obstacle.name[:MAX_NAME]
        if obstacle.action == Obstacle.REMOVE and self._refused.pop(name, None) and name not in self.present:
            self._apply(name, lambda: None)
        else:
            self._apply(name, partial(self._change, obstacle), obstacle.action == Obstacle.ADD or name in self.present)

    def _apply(self, name: str, change: Callable[[], None], is_in_the_way: bool = True) -> None:
        try:
            change()
            self._refused.pop(name, None)
            self._outbox.status(Status.WORLD, Status.OK, f"{name!r} is up to date.")
        except InputError as error:
            if is_in_the_way and (name in self._refused or len(self._refused) < MOST_REFUSED):
                self._refused[name] = change
            self._outbox.status(Status.WORLD, *code_and_message(error))

    def _set_map(self, grid: OccupancyGrid) -> None:
        info, cells = grid.info, np.asarray(grid.data)
        if cells.size != info.width * info.height:
            raise WorldError(f"The map has {cells.size:,} cells, not {info.width:,} x {info.height:,}.")
        origin = self._poses.place("The map's origin", grid.header.frame_id, None, info.origin)
        blocked = ((cells < 0) | (cells >= OCCUPIED)).reshape(info.height, info.width)
        self.present = self.present.holding(map_part(blocked, info.resolution, (origin.x, origin.y, origin.yaw or 0)))

    def _change(self, obstacle: Obstacle) -> None:
        name, header = obstacle.name, obstacle.header
        if not 0 < len(name) <= MAX_NAME or obstacle.action > Obstacle.REMOVE:
            raise WorldError(f"An obstacle needs a name of 1 to {MAX_NAME} characters, and ADD, MOVE or REMOVE.")
        if obstacle.action == Obstacle.REMOVE:
            self.present = self.present.without(name)
            return
        place = self._poses.place(f"The obstacle {name!r}", header.frame_id, header.stamp, obstacle.pose)
        if obstacle.action == Obstacle.MOVE:
            self.present = self.present.moved(name, place)
        else:
            self.present = self.present.holding(Part(name, Part.of(name, *_triangles(obstacle)).mesh, place))


def _triangles(obstacle: Obstacle) -> tuple[np.ndarray, np.ndarray]:
    size = obstacle.size.x, obstacle.size.y, obstacle.size.z
    problem = "it needs a mesh, or a size of three positive numbers."
    if obstacle.mesh.vertices or obstacle.mesh.faces:
        mesh = ReceivedMesh.of(np.asarray(obstacle.mesh.vertices), np.asarray(obstacle.mesh.faces))
        try:
            if mesh.arrays:
                return checked_arrays(*mesh.arrays)
            problem = mesh.problem
        except InputError as error:
            problem = str(error)
    elif all(0 < edge < math.inf for edge in size):
        return block(size).vertices, block(size).faces
    raise WorldError(f"The obstacle {obstacle.name!r} was refused: {problem}")
