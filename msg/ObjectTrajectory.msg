# The object's motion: a vertex of its mesh is at `rotation * vertex + position`. T is the number of frames.

std_msgs/Header header  # The world frame, and when the first frame happens on the node's clock.
string request_id       # Shared with the HumanTrajectory of the same result,
uint8 variation         # as is this index among the request's results.
string mesh_hash        # The TriangleMesh that moves.
float32[3] anchor       # The centre of the bounding box's bottom face, in the mesh's frame.
float32[] key_points    # 24 x 3, in the mesh's frame

float64[] times         # T, seconds from the clip's start
float32[] positions     # T x 3, metres
float32[] rotations     # T x 4, xyzw
