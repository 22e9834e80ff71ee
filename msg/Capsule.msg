# All points within `radius` of a segment that is fixed in one joint's frame.

string name
uint8 joint       # An index into HumanTrajectory.joint_names.
float32[3] start
float32[3] end
float32 radius
