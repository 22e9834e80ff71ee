"""The names under which rog_tools/formats/mcap.py imports `scene_state`."""

from rog_ros.mapping.scene_state import FrameNames as Frames
from rog_ros.mapping.scene_state import SceneState as Moment
from rog_ros.mapping.scene_state import scene_pose, tf_tree

__all__ = ["Frames", "Moment", "scene_pose", "tf_tree"]
