"""A handover: the person brings a box to a pose, holds it there, and lets go when you press Enter.

It needs the generator and the player. On a robot, the closing of the gripper takes the place of the key.
"""

from collections.abc import Callable

import rclpy
import trimesh
from rclpy.qos import DurabilityPolicy, QoSProfile
from rog_ros.msg import Event, MotionRequest, Status, Timeline, TriangleMesh
from rog_ros.srv import Generate

rclpy.init()
node = rclpy.create_node("handover")
client = node.create_client(Generate, "rog/generate")
timelines: list[Timeline] = []
happened: list[Event] = []
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(Timeline, "rog/timeline", timelines.append, latched)
events = node.create_subscription(Event, "rog/events", happened.append, 100)
client.wait_for_service()
while not events.get_publisher_count():
    rclpy.spin_once(node, timeout_sec=0.1)

box = trimesh.creation.box((0.25, 0.35, 0.25))
mesh = TriangleMesh(vertices=box.vertices.ravel().tolist(), faces=box.faces.ravel().tolist())


def ask(request: MotionRequest) -> str:
    """The id of the result."""
    call = client.call_async(Generate.Request(request=request))
    rclpy.spin_until_future_complete(node, call)
    status = call.result().status
    if status.code != Status.OK:
        raise SystemExit(status.message)
    return status.request_id


def wait_for(among: Callable[[], list[Event]], kind: int, request_id: str) -> Event:
    while not (found := [event for event in among() if (event.kind, event.request_id) == (kind, request_id)]):
        rclpy.spin_once(node)
    return found[0]


picked_up = ask(MotionRequest(mesh=mesh, commands=["pick it up"], mass=2.0, seed=0))
request = MotionRequest(commands=["hold it out"], after=picked_up, ignore_goal_yaw=True, seed=0)
request.goal.header.frame_id = "map"
request.goal.pose.position.x, request.goal.pose.position.z = 2.0, 0.95
held_out = ask(request)

# The robot learns where and when seconds ahead, so it can be there in time.
handover = wait_for(lambda: [event for each in timelines for event in each.events], Event.HANDOVER, held_out)
at, seconds = handover.anchor.position, handover.header.stamp.sec - node.get_clock().now().to_msg().sec
print(f"The box will be at ({at.x:.1f}, {at.y:.1f}, {at.z:.2f}) in about {seconds} s.")

wait_for(lambda: happened, Event.HANDOVER, held_out)
input("The person is holding it out. Press Enter to take it. ")
wait_for(lambda: happened, Event.RELEASE, ask(MotionRequest(commands=["let go"], after=held_out, seed=0)))
print("The person has let go.")
