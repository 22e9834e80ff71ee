# One whole request. Only `commands` must be filled in.

# Without vertices, the last mesh from the topic is used, and it must have this `hash` if one is given.
# Commands that only walk or stand use no mesh, unless the request has one or names one.
# Likewise, a person who holds an object at the start goes on with that one.
TriangleMesh mesh
string[] commands                    # Several are performed in a row.

# Level poses; one without a frame_id is left to the generator. The person's poses and `via` are on the floor.
# The object's refer to its anchor, and may be on a support at any height.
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

string person                        # One of the generator's `people`; empty for the first.
builtin_interfaces/Time start_time   # When the first frame happens, on the node's clock; zero for as soon as it can.
bool interrupt                       # In place of `after`: take over from whatever the person is doing by then.
bool keep_clear                      # Wait for the other people, or go round them.

string object_on                     # The part of the world on which the object starts,
string goal_on                       # and ends. Without a pose, a free spot on it is chosen.
string hands                         # "left", "right" or "both"; empty to let the generator choose.
geometry_msgs/Point[] grips          # One or two points to hold, in the mesh's frame.
float64 mass                         # The object's kilograms, or 0 to have them estimated.
nav_msgs/Path object_path            # The anchor's whole motion: poses with rising stamps, or else 30 a second.
