# What a result has besides its trajectories. T is the number of frames.

std_msgs/Header header      # That of the HumanTrajectory
string request_id           # with this id.
string follows              # The result from which this one plays on without a jump; empty if there is none.
float64 mass                # The object's kilograms, as given or estimated; 0 without an object.
string[] finger_names       # 30, in SMPL-X's order
float32[] finger_rotations  # T x 30 x 4, xyzw, relative to the parent
Event[] events              # In the order of time.
