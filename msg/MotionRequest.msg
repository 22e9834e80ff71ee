# One whole request. Only `commands` must be filled in.

# Without vertices, the last mesh from the topic is used, and it must have this `hash` if one is given.
# Commands that only walk or stand use no mesh, unless the request has one or names one.
TriangleMesh mesh
string[] commands                    # Several are performed in a row.

# Level poses on the floor; one without a frame_id is left to the generator. The object's refer to its anchor.
geometry_msgs/PoseStamped object_at
geometry_msgs/PoseStamped person_at
geometry_msgs/PointStamped[] via
geometry_msgs/PoseStamped goal
bool ignore_person_yaw
bool ignore_goal_yaw

float64 height                       # Sole to crown in metres, or 0.
float32[] rest_offsets               # 24 x 3 as in HumanTrajectory, or empty.
float64 duration                     # Seconds, or 0 for the natural one.
int64 seed -1                        # -1 draws one.
uint32 count 1                       # How many variations.
string after                         # The id of a recent request to continue from,
uint8 after_variation                # and which of its results.
bool with_paths                      # Also answer with `paths` and `joint_trajectories`.

nav_msgs/Path path                   # A planner's dense path, in place of `via`. Only its positions are used.
geometry_msgs/PoseStamped person_goal  # Where the person walks to, after any handling.
bool ignore_person_goal_yaw
float64 pace                         # 0.5 to 1.5 times the usual speeds, or 0.
float64 after_time -1                # Seconds into the result of `after` at which to take over; -1 for its end.
string part                          # The object, if it is a part of the generator's world; in place of `mesh`.
