# One result on a Timeline. On the node's clock, its frame i happens at `start + times[i] / speed`.

string request_id
builtin_interfaces/Time start
float64 until  # Seconds into the clip at which it ends, or at which the next one takes over.
