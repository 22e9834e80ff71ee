# The person and the object at one moment of playback.

std_msgs/Header header
string request_id
float64 time                 # Seconds from the clip's start.
float32[72] joint_positions  # 24 x 3, in the world
float32[88] joint_rotations  # 22 x 4, xyzw, relative to the parent; the pelvis is in the world
geometry_msgs/Pose object    # The mesh's frame in the world.
bool[4] contacts             # In the order of Contact's limbs.
