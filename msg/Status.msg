# One event in the generator. Every request has exactly one ENDED.

uint8 MESH=0     # A mesh from the topic was accepted or refused.
uint8 GOAL=1     # A goal from the topic was accepted or refused.
uint8 QUEUED=2
uint8 RUNNING=3
uint8 ENDED=4
uint8 WORLD=5    # A map or an obstacle was accepted or refused.

uint16 OK=0
uint16 CANCELED=1
uint16 REPEATED=2         # The same command again on the topic; the earlier result stands.
uint16 NO_MESH=100
uint16 BAD_MESH=101
uint16 BAD_COMMAND=102
uint16 BAD_SCENE=103      # A start, goal, waypoint, body, duration, seed or count.
uint16 NO_TRANSFORM=104
uint16 POOR_QUALITY=105   # The request is valid, but every attempt at it came out broken.
uint16 EXPIRED=106        # An action's result was asked for after `result_timeout`, or its goal is unknown.
uint16 NO_PATH=107        # There is no way through the world. The message names what blocks it.
uint16 BAD_WORLD=108      # A map, an obstacle or the name of a part.
uint16 TOO_LATE=109       # The result could not be ready by the time at which it was to start.
uint16 NOT_ACTIVE=200
uint16 QUEUE_FULL=201
uint16 OUT_OF_MEMORY=202
uint16 INTERNAL=203

std_msgs/Header header
uint8 event
uint16 code
string message                      # A sentence. While RUNNING, the stage.
string request_id                   # For an action, the goal's UUID in hex.
float32 progress                    # 0 to 1
string mesh_hash                    # See TriangleMesh.
builtin_interfaces/Time mesh_sent   # For MESH: when it was published, by its sender's system clock.
