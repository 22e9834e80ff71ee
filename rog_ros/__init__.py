"""The ROS 2 nodes. `rog_ros.mapping` turns an Interaction into messages, and needs no ROS."""

import pkgutil

# In an editable install, the generated `msg`, `srv` and `action` packages lie in another `rog_ros` folder.
__path__ = pkgutil.extend_path(__path__, __name__)
