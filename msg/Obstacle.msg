# Adds, moves or removes a named part of the generator's world. A WORLD status answers each.

uint8 ADD=0      # In place of any part of that name.
uint8 MOVE=1     # Also for a part of the `world` file.
uint8 REMOVE=2

std_msgs/Header header       # The frame and the time of `pose`.
string name
uint8 action
geometry_msgs/Pose pose      # Of its anchor, the centre of its bounding box's bottom face. Level, at any height.
TriangleMesh mesh            # For ADD: its shape or, without vertices,
geometry_msgs/Vector3 size   # the edges of a box.
