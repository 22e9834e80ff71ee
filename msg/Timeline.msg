# What a player is playing and will play. It is sent again whenever that changes.

std_msgs/Header header   # The world frame, and the time of that change.
float64 speed            # 0 while paused. Unless it is positive, the stamps are as if play went on now at speed 1.
TimelineEntry[] entries  # The present result, and then those that wait.
Event[] events           # Those still to come, in the order of time.
