# A moment at which the person takes the object, lets go of it, or has it ready to be taken.

uint8 GRASP=0
uint8 RELEASE=1
uint8 HANDOVER=2  # The object has come to where it is held out. It stays there until the person is told to let go.

std_msgs/Header header        # The world frame, and when it happens on the node's clock.
string request_id
uint8 kind
float64 time                  # Seconds from the clip's start.
uint8 limb                    # One of Contact's limbs. For a HANDOVER, the first hand that holds the object.
geometry_msgs/Pose limb_pose  # That limb's palm or toe joint, in the world.
geometry_msgs/Pose anchor     # The object's anchor, in the world.
