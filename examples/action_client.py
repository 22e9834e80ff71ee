"""By the action: carry a box to a goal, with feedback, and read the path and the grasps."""

import rclpy
import trimesh
from rclpy.action import ActionClient
from rog_ros.action import Generate
from rog_ros.msg import MotionRequest, Status, TriangleMesh

rclpy.init()
node = rclpy.create_node("action_client")
client = ActionClient(node, Generate, "rog/generate")
client.wait_for_server()

box = trimesh.creation.box((0.4, 0.5, 0.6))
request = MotionRequest(commands=["carry the box"], seed=0, ignore_goal_yaw=True, with_paths=True)
request.mesh = TriangleMesh(vertices=box.vertices.ravel().tolist(), faces=box.faces.ravel().tolist())
request.goal.header.frame_id = "map"
request.goal.pose.position.x = 2.0

sent = client.send_goal_async(Generate.Goal(request=request), lambda news: print(news.feedback.stage))
rclpy.spin_until_future_complete(node, sent)
done = sent.result().get_result_async()  # sent.result().cancel_goal_async() would stop it.
rclpy.spin_until_future_complete(node, done)

result = done.result().result
if result.status.code != Status.OK:
    raise SystemExit(result.status.message)
for contact in result.humans[0].contacts:
    at = contact.grasp.position
    print(f"limb {contact.limb} holds ({at.x:.2f}, {at.y:.2f}, {at.z:.2f}), {contact.start:.1f} to {contact.end:.1f} s")
path = result.paths[0].poses
print(f"{len(path)} frames; the box ends at x={path[-1].pose.position.x:.2f}")
