# One unbroken stretch of time in which a hand or a foot is on the object.

uint8 LEFT_HAND=0
uint8 RIGHT_HAND=1
uint8 LEFT_FOOT=2
uint8 RIGHT_FOOT=3

uint8 limb
float64 start             # Seconds from the clip's start to the first frame in contact,
float64 end               # and to the last.
geometry_msgs/Pose grasp  # The palm or toe joint in the object's frame, halfway through.
