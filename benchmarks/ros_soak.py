"""Mixed requests from four client processes, with cancels and bad requests among them.

python -m benchmarks.ros_soak --requests 1000
"""

import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
import tyro
from nav_msgs.msg import Path
from rog_ros.msg import HumanTrajectory, MotionRequest, ObjectTrajectory, Status
from std_msgs.msg import String
from trajectory_msgs.msg import MultiDOFJointTrajectory
from trimesh.creation import box

from benchmarks.ros_client import CHAIR, Client, memory, request, served, stamped, unsound
from benchmarks.ros_faults import bad_request, check
from rog_ros.listener import client_node, spin_until

CLIENTS = 4
MAX_GROWTH = 0.05

_COMMANDS = "lift it", "push it", "pull it", "carry it"
_MESHES = CHAIR, box((0.4, 0.5, 0.6)), box((0.6, 0.8, 0.7))
_TOPICS = {
    "human_trajectory": HumanTrajectory,
    "object_trajectory": ObjectTrajectory,
    "object_path": Path,
    "object_joint_trajectory": MultiDOFJointTrajectory,
}


@dataclass(frozen=True)
class Report:
    codes: dict[int, int]
    lost: int  # Requests without an end, or whose end on the status topic is not the one that their client got.
    twice: int
    unsound: int  # Messages with a non-finite number or a non-unit quaternion.
    warm_mib: float  # The median over the second fifth of the requests,
    last_mib: float  # and over the last fifth.

    @property
    def growth(self) -> float:
        return self.last_mib / self.warm_mib - 1


def soak(client: Client, requests: int, seed: int = 0) -> Report:
    assert client.process
    process, faults, sizes = client.process, [], list[int]()
    check(client.send_mesh(CHAIR.vertices, CHAIR.faces))
    first, each = len(client.statuses), requests // CLIENTS
    watching = [
        client.node.create_subscription(kind, f"rog/{topic}", lambda message: faults.append(unsound(message)), 10)
        for topic, kind in _TOPICS.items()
    ]

    def ends() -> list[Status]:
        found = [status for status in client.statuses[first:] if status.event == Status.ENDED]
        sizes.extend(memory(process) for _ in found[len(sizes) :])
        return found

    with ProcessPoolExecutor(CLIENTS, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(_one_client, client.node.get_namespace(), each, (seed, n)) for n in range(CLIENTS)]
        while not spin_until(client.node, lambda: all(run.done() for run in runs), 0.5):
            ends()
    answers = [answer for run in runs for answer in run.result()]
    spin_until(client.node, lambda: len(ends()) >= each * CLIENTS, 60)
    spin_until(client.node, lambda: False, 0.5)  # A second answer would come now.
    for subscription in watching:
        client.node.destroy_subscription(subscription)
    codes, fifths = {status.request_id: status.code for status in ends()}, np.array_split(np.array(sizes) / 2**20, 5)
    return Report(
        codes=dict(sorted(Counter(codes.values()).items())),
        lost=abs(each * CLIENTS - len(codes)) + sum(codes.get(name) != code for name, code, _ in answers),
        twice=len(ends()) - len(codes),
        unsound=sum(faults) + sum(fault for *_, fault in answers),
        warm_mib=round(float(np.median(fifths[1])), 1),
        last_mib=round(float(np.median(fifths[4])), 1),
    )


def _one_client(namespace: str, requests: int, seed: tuple[int, int]) -> list[tuple[str, int, bool]]:
    """The id, the code and the soundness of each answer. Commands on the topic are answered only by a status."""
    rng, answers = np.random.default_rng(seed), []
    with client_node(f"client_{seed[1]}", namespace) as node:
        client = Client(node)
        client.wait(client.commands.get_subscription_count)
        for route in rng.choice(["topic", "service", "action", "cancel"], requests, p=[0.15, 0.3, 0.35, 0.2]):
            if route == "topic":
                client.commands.publish(String(data=str(rng.choice([*_COMMANDS, ""]))))
                continue
            asked, *refusal = bad_request(rng) if route != "cancel" and rng.random() < 0.3 else [_good_request(rng)]
            if route == "service":
                answer = client.call(asked)
            else:
                goal = client.start(asked)
                result = goal.get_result_async()
                if route == "cancel":
                    spin_until(node, result.done, rng.exponential(0.5))
                    client.result(goal.cancel_goal_async())
                answer = client.result(result).result
            if refusal and answer.status.code != Status.QUEUE_FULL:
                check(answer.status, *refusal)
            answers.append((answer.status.request_id, answer.status.code, unsound(answer)))
        client.commands.wait_for_all_acked()
    return answers


def _good_request(rng: np.random.Generator) -> MotionRequest:
    command, mesh = str(rng.choice(_COMMANDS)), _MESHES[rng.integers(len(_MESHES))]
    scene = {"goal": stamped(*rng.uniform(1, 2, 2)), "ignore_goal_yaw": True} if command == "carry it" else {}
    count, with_paths = 1 + int(rng.random() < 0.1), bool(rng.random() < 0.2)
    seed, height = int(rng.integers(2**63)), rng.uniform(1.5, 2)
    return request(command, mesh, seed=seed, height=height, count=count, with_paths=with_paths, **scene)


def main(requests: int = 1000, seed: int = 0) -> None:
    with served() as client:
        report = soak(client, requests, seed)
    print(f"{report}\nMemory grew by {report.growth:.1%}.")
    failed = Status.INTERNAL in report.codes or report.lost or report.twice or report.unsound
    sys.exit(bool(failed or report.growth > MAX_GROWTH))


if __name__ == "__main__":
    tyro.cli(main)
