# The person's motion. Metres and seconds, quaternions xyzw. T is the number of frames.

std_msgs/Header header     # The world frame, and when the first frame happens on the node's clock.
string request_id          # Shared with the ObjectTrajectory of the same result,
uint8 variation            # as is this index among the request's results.
string command
string[] actions           # What the command was understood as, in order.
int64 seed
string[] quality_names
float64[] quality_values

string[] joint_names       # 24
int8[] parents             # 24; -1 for the pelvis
float32[] rest_offsets     # 24 x 3, from each joint's parent, in a T-pose facing +X
Capsule[] capsules         # The body, for collision checks.

uint16 fps
float64[] times            # T, from the clip's start
float32[] joint_positions  # T x 24 x 3, in the world
float32[] joint_rotations  # T x 22 x 4, relative to the parent; the pelvis is in the world, and palms have none
Contact[] contacts
