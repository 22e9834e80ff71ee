"""By topics: send a box, wait for its receipt, send a command, and get the trajectory."""

import rclpy
import trimesh
from geometry_msgs.msg import Point
from rclpy.qos import DurabilityPolicy, QoSProfile
from rog_ros.msg import HumanTrajectory, Status
from shape_msgs.msg import Mesh, MeshTriangle
from std_msgs.msg import String

from rog_ros.mapping.trajectories import mesh_hash

rclpy.init()
node = rclpy.create_node("topic_client")
latched = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
statuses: list[Status] = []
humans: list[HumanTrajectory] = []
node.create_subscription(Status, "rog/status", statuses.append, latched)
node.create_subscription(HumanTrajectory, "rog/human_trajectory", humans.append, latched)
meshes = node.create_publisher(Mesh, "rog/object_mesh", latched)
commands = node.create_publisher(String, "rog/command", 1)

box = trimesh.creation.box((0.4, 0.5, 0.6))
name = mesh_hash(box.vertices, box.faces)


def wait_for(event: int) -> Status:
    while True:
        while not statuses:
            rclpy.spin_once(node)
        status = statuses.pop(0)
        if status.event == event and status.mesh_hash == name:
            if status.code != Status.OK:
                raise SystemExit(status.message)
            return status


vertices = [Point(x=x, y=y, z=z) for x, y, z in box.vertices.tolist()]
meshes.publish(Mesh(vertices=vertices, triangles=[MeshTriangle(vertex_indices=face) for face in box.faces.tolist()]))
wait_for(Status.MESH)
while not commands.get_subscription_count():
    rclpy.spin_once(node, timeout_sec=0.1)

commands.publish(String(data="lift the box"))
end = wait_for(Status.ENDED)
while not humans or humans[-1].request_id != end.request_id:
    rclpy.spin_once(node)
print(f"{len(humans[-1].times)} frames of {len(humans[-1].joint_names)} joints")
