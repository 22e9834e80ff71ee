"""An Interaction as ROS messages. Nothing here imports ROS, so nodes and bag writers share it.

Each function takes a `make("package/Type", **fields)` that builds one message. It must give the fields left out
their defaults, and take numeric arrays as flat numpy arrays. `rog_ros.wire.make` is the one for rclpy.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

Message = Any
Make = Callable[..., Message]

DEFINITIONS = Path(__file__).parent.parent / "definitions"  # This package's .msg files.
