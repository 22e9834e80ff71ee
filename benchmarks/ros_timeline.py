"""A person who is sent on and interrupted at random, in real time: do they jump, and do they keep to the stamps?

python -m benchmarks.ros_timeline --requests 30
"""

import os
from pathlib import Path

import numpy as np
import tyro
from rog_ros.msg import ScenePose
from sensor_msgs.msg import PointCloud2

from benchmarks.ros_client import request, served, stamped
from benchmarks.ros_faults import check
from rog_ros.listener import spin_until
from rog_ros.mapping.basics import nanoseconds
from rog_ros.processes import running


def main(requests: int = 30, seed: int = 0) -> None:
    """The player's three point clouds have a subscriber."""
    rng, starts = np.random.default_rng(seed), {}
    with served() as client, running("player", client.node.get_namespace()) as player:
        poses = client.collect(ScenePose, "rog/pose", 1000)
        for name in "cloud", "predicted_cloud", "clearing_cloud":
            client.node.create_subscription(PointCloud2, f"rog/{name}", lambda _: None, 1, raw=True)
        client.state("rog_player")
        last, before = "", _cpu_seconds(player.pid)
        for number in range(requests):
            asked = request("walk", None, person_goal=stamped(*rng.uniform(-4, 4, 2)), seed=number)
            asked.interrupt = not last or bool(rng.random() < 0.6)
            asked.after = "" if asked.interrupt else last
            check((answer := client.call(asked)).status)
            last = answer.status.request_id
            starts[last] = nanoseconds(answer.humans[0].header.stamp) / 1e9, answer.humans[0].times[-1]
            spin_until(client.node, lambda: False, rng.uniform(1, 5))
        used = _cpu_seconds(player.pid) - before
    stamps = np.array([nanoseconds(pose.header.stamp) for pose in poses]) / 1e9
    speeds = np.linalg.norm(np.diff([pose.joint_positions[:3] for pose in poses], axis=0), axis=1) / np.diff(stamps)
    start, duration = np.transpose([starts[pose.request_id] for pose in poses])
    errors = np.abs((stamps - start).clip(0, duration) - [pose.time for pose in poses])
    print(f"{len(poses)} poses of {len({pose.request_id for pose in poses})} results in {np.ptp(stamps):.0f} s.")
    print(f"The pelvis is never faster than {speeds.max():.2f} m/s from one to the next.")
    print(f"They are at most {1000 * errors.max():.3f} ms off their results' stamps.")
    print(f"The player used {used / np.ptp(stamps):.0%} of a core.")


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    tyro.cli(main)
