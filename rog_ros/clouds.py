"""The player's point clouds: where the person and the object are, where they will be, and where they have been."""

from collections import deque

import numpy as np
from cachetools import LRUCache
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from rog_ros.mapping import basics
from rog_ros.mapping.clouds import Cells, Points, Surfaces, centres, floor_cells, point_cloud, with_neighbours
from rog_ros.mapping.scene_state import FrameNames, SceneState
from rog_ros.playback import Playback
from rog_ros.timeline import SECOND, Result
from rog_ros.wire import make

MEMORY = 5  # Seconds for which a cell stays in the clearing cloud. A costmap must update more often than that.
_KEPT_FRAMES = 400  # More than the longest horizon has, so that each frame's cells are worked out once.
_KEPT_SURFACES = 8
_MOST_REMEMBERED = 1000  # Clouds.


class Clouds:
    """Each is made only while it has a subscriber.

    MoveIt takes the origin of a cloud's frame for the sensor, and frees the line from there to each point. So the two
    clouds that mark are in the body's frame, and no such line crosses the room.
    """

    def __init__(self, node: Node) -> None:
        self._now, self._predicted, self._clearing = (
            node.create_publisher(PointCloud2, f"rog/{name}", 5)
            for name in ("cloud", "predicted_cloud", "clearing_cloud")
        )
        self._surfaces: LRUCache[tuple[bytes, str], Surfaces] = LRUCache(_KEPT_SURFACES)
        self._frames: LRUCache[tuple[str, int, int], Cells] = LRUCache(_KEPT_FRAMES)
        self._marked: deque[tuple[int, Cells]] = deque(maxlen=_MOST_REMEMBERED)  # Floor cells, with when.

    def publish(self, playback: Playback, state: SceneState, frames: FrameNames, now: int, horizon: float) -> None:
        """`state` is the one whose TF has the stamp `now`. The prediction reaches `horizon` seconds ahead."""
        if not (self._now.get_subscription_count() or self._predicted.get_subscription_count()):
            return
        header, (origin, R_world_body) = basics.header(make, frames.link("body"), now), state.body_pose

        def in_body(cells: Cells) -> Points:
            return (centres(cells) - origin) @ R_world_body

        cells = self._surfaces_of(playback.present).cells(state)
        self._now.publish(point_cloud(make, header, in_body(cells)))
        if self._predicted.get_subscription_count():
            cells, times = self._swept(playback, cells, horizon)
            self._predicted.publish(point_cloud(make, header, in_body(cells), times))
        self._marked.append((now, floor_cells(cells)))
        while not 0 <= now - self._marked[0][0] <= MEMORY * SECOND:
            self._marked.popleft()
        if self._clearing.get_subscription_count():
            marked = with_neighbours(np.unique(np.concatenate([each for _, each in self._marked])))
            self._clearing.publish(point_cloud(make, basics.header(make, frames.world, now), centres(marked)))

    def _swept(self, playback: Playback, present: Cells, horizon: float) -> tuple[Cells, Points]:
        """The cells that are taken now or within the horizon, and in how many seconds each first is."""
        first: dict[tuple[Result, int], float] = {}
        for seconds, result, frame in playback.ahead(horizon):
            first.setdefault((result, frame), seconds)
        layers = [present, *(self._cells_at(*each) for each in first)]
        cells, index = np.unique(np.concatenate(layers), return_index=True)
        return cells, np.repeat([0, *first.values()], list(map(len, layers)))[index]

    def _cells_at(self, result: Result, frame: int) -> Cells:
        if (key := (result.request_id, result.start, frame)) not in self._frames:
            self._frames[key] = self._surfaces_of(result).cells(SceneState.at(result.clip, frame / result.clip.fps))
        return self._frames[key]

    def _surfaces_of(self, result: Result) -> Surfaces:
        if result.shapes not in self._surfaces:
            self._surfaces[result.shapes] = Surfaces(result.clip)
        return self._surfaces[result.shapes]
