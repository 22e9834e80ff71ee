"""By the service: one call with a box and a command, and the answer as an Interaction."""

import rclpy
import trimesh
from rog_ros.msg import MotionRequest, Status, TriangleMesh
from rog_ros.srv import Generate

from rog_ros.mapping.trajectories import interaction_from

rclpy.init()
node = rclpy.create_node("service_client")
client = node.create_client(Generate, "rog/generate")
client.wait_for_service()

box = trimesh.creation.box((0.4, 0.5, 0.6))
mesh = TriangleMesh(vertices=box.vertices.ravel().tolist(), faces=box.faces.ravel().tolist())
call = client.call_async(Generate.Request(request=MotionRequest(mesh=mesh, commands=["push the box"], seed=0)))
rclpy.spin_until_future_complete(node, call)

answer = call.result()
if answer.status.code != Status.OK:
    raise SystemExit(answer.status.message)
clip = interaction_from(answer.humans[0], answer.objects[0], answer.mesh)
print(f"{clip.frames} frames; the box ends at {clip.anchor_path[-1].round(2)}")
