"""The world as markers on rog/world, without the objects that the players draw."""

from collections.abc import Callable
from functools import reduce

from visualization_msgs.msg import Marker, MarkerArray

from rog_models import Interaction, World
from rog_models.world.cutaway import cutaway
from rog_models.world.part import Part
from rog_ros.managed import ManagedNode
from rog_ros.mapping import Message
from rog_ros.mapping.markers import part_marker
from rog_ros.wire import latched, make

_PERIOD = 0.25  # Seconds.
_TRIANGLES, _FEWEST_TRIANGLES = 60_000, 50  # Of all parts, and of one.


class WorldView:
    """Markers are slow to build, so they are made only for subscribers, and only for parts that have changed."""

    def __init__(self, node: ManagedNode, scene: Callable[[], tuple[World, tuple[Interaction, ...]]]) -> None:
        self._frame, self._scene = node.setting("world_frame"), scene
        self._drawn: tuple[World, tuple[Interaction, ...]] | None = None
        self._publisher = node.create_publisher(MarkerArray, "rog/world", latched())
        self._markers: dict[Part, Message] = {}
        node.create_timer(_PERIOD, self._publish, clock=node.steady_clock)

    def _publish(self) -> None:
        if not self._publisher.get_subscription_count() or self._scene() == self._drawn:
            return
        world, clips = self._drawn = self._scene()
        world = reduce(World.after, clips, world)
        played = [world.object_of(clip) for clip in clips if clip.has_object]
        if (parts := tuple(part for part in world.parts if part not in played)) == tuple(self._markers):
            return
        most = max(_TRIANGLES // max(len(parts), 1), _FEWEST_TRIANGLES)
        self._markers = {
            part: self._markers.get(part) or part_marker(make, part.name, *cutaway(part, most), self._frame)
            for part in parts
        }
        drawn = [marker for marker in self._markers.values() if marker.points]
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *drawn]))
