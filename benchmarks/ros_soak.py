"""Mixed requests from four client processes: errands in a flat that changes, long clips, interruptions, people who
keep clear of each other, cancels and bad requests.

python -m benchmarks.ros_soak --requests 1000
"""

import multiprocessing
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path as FilePath
from subprocess import Popen
from typing import Any, NamedTuple

import numpy as np
import tyro
from nav_msgs.msg import Path
from rog_ros.msg import HumanTrajectory, MotionRequest, ObjectTrajectory, Obstacle, ResultDetails, Status, Timeline
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from trajectory_msgs.msg import MultiDOFJointTrajectory
from trimesh.creation import box

from benchmarks.ros_client import CHAIR, Client, memory, request, served, stamped, unsound
from benchmarks.ros_faults import bad_request, check
from rog_models import World
from rog_models.world.flats import demo_flat
from rog_ros.listener import client_node, spin_until
from rog_ros.mapping import basics
from rog_ros.people import people_of, topic_of
from rog_ros.processes import running
from rog_ros.wire import BURST, make

CLIENTS = 4
MAX_GROWTH = 0.05
PEOPLE = "anna=-1.5,0 ben=0,-3"

_COMMANDS = "lift it", "push it", "pull it", "carry it"
_MESHES = CHAIR, box((0.4, 0.5, 0.6)), box((0.6, 0.8, 0.7))
_SMALL = box((0.25, 0.3, 0.25))
_FLAT_X = 12.0  # Metres by which the flat is moved, so that the floor round the origin is free.
_SPOTS = (0.8, 2.8), (3.2, 2.6), (5.0, 0.7), (6.5, 3.35)  # Free ones, in the flat's two rooms.
_KINDS = {
    "handling": 0.4,
    "handover": 0.05,
    "errand": 0.2,
    "interruption": 0.22,
    "keeping clear": 0.09,
    "long clip": 0.04,
}
_TOPICS = {
    "human_trajectory": HumanTrajectory,
    "object_trajectory": ObjectTrajectory,
    "object_path": Path,
    "object_joint_trajectory": MultiDOFJointTrajectory,
    "result_details": ResultDetails,
    "timeline": Timeline,
}


class Answer(NamedTuple):
    kind: str
    request_id: str
    code: int
    is_unsound: bool


@dataclass(frozen=True)
class Report:
    codes: dict[int, int]
    kinds: dict[str, dict[int, int]]  # The codes of each kind of request by the action or the service.
    lost: int  # Requests without an end, or whose end on the status topic is not the one that their client got.
    twice: int
    unsound: int  # Messages with a non-finite number or a non-unit quaternion.
    fifths_mib: list[list[float]]  # For the generator and each player, the median over each fifth of the requests.

    @property
    def growth(self) -> float:
        """The most of any process, from the second fifth to the last."""
        return max(fifths[4] / fifths[1] - 1 for fifths in self.fifths_mib)


def soak(
    client: Client, requests: int, seed: int = 0, people: Sequence[str] = ("",), players: Sequence[Popen[bytes]] = ()
) -> Report:
    """A generator with `people` must have the flat as its world."""
    assert client.process
    processes, faults, sizes = [client.process, *players], [], list[list[int]]()
    check(client.send_mesh(CHAIR.vertices, CHAIR.faces))
    first, each, node = len(client.statuses), requests // CLIENTS, client.node
    watching = [
        node.create_subscription(kind, topic_of(person, name), lambda message: faults.append(unsound(message)), 10)
        for name, kind in _TOPICS.items()
        for person in people
    ]
    for name in "predicted_cloud", "clearing_cloud":  # A player makes them only for a subscriber.
        watching.append(node.create_subscription(PointCloud2, topic_of(people[0], name), lambda _: None, 1, raw=True))

    def ends() -> list[Status]:
        found = [status for status in client.statuses[first:] if status.event == Status.ENDED]
        sizes.extend([memory(process) for process in processes] for _ in found[len(sizes) :])
        return found

    with ProcessPoolExecutor(CLIENTS, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(_one_client, node.get_namespace(), each, (seed, n), people) for n in range(CLIENTS)]
        while not spin_until(node, lambda: all(run.done() for run in runs), 0.5):
            ends()
    answers = [answer for run in runs for answer in run.result()]
    spin_until(node, lambda: len(ends()) >= each * CLIENTS, 60)
    spin_until(node, lambda: False, 0.5)  # A second answer would come now.
    for subscription in watching:
        node.destroy_subscription(subscription)
    codes, fifths = {status.request_id: status.code for status in ends()}, np.array_split(np.array(sizes) / 2**20, 5)
    return Report(
        codes=dict(sorted(Counter(codes.values()).items())),
        kinds={kind: dict(Counter(each.code for each in answers if each.kind == kind)) for kind in _KINDS},
        lost=abs(each * CLIENTS - len(codes)) + sum(codes.get(each.request_id) != each.code for each in answers),
        twice=len(ends()) - len(codes),
        unsound=sum(faults) + sum(each.is_unsound for each in answers),
        fifths_mib=np.transpose([np.median(fifth, axis=0) for fifth in fifths]).round(1).tolist(),
    )


def _one_client(namespace: str, requests: int, seed: tuple[int, int], people: Sequence[str]) -> list[Answer]:
    """Commands on the topic are answered only by a status, and are not in the list."""
    rng, answers, person = np.random.default_rng(seed), [], people[seed[1] % len(people)]
    with client_node(f"client_{seed[1]}", namespace) as node:
        client, last = Client(node), None
        commands = client.publisher(String, topic_of(person, "command"), BURST)
        obstacles = client.publisher(Obstacle, "rog/obstacles", BURST)
        for route in rng.choice(["topic", "service", "action", "cancel"], requests, p=[0.1, 0.35, 0.4, 0.15]):
            if route == "topic":
                commands.publish(String(data=str(rng.choice([*_COMMANDS, "walk", ""]))))
                continue
            kind = (
                "bad" if route != "cancel" and rng.random() < 0.2 else str(rng.choice([*_KINDS], p=[*_KINDS.values()]))
            )
            asked, *refusal = bad_request(rng) if kind == "bad" else [_good_request(rng, kind, last, bool(person))]
            if refusal and not (asked.height or asked.rest_offsets):
                asked.height = 1.75  # So that it continues nothing, and is refused for its own fault.
            if kind == "errand" and person:
                obstacles.publish(_cart(rng))
            asked.person = asked.person or person
            answer = client.call(asked) if route == "service" else _by_action(client, asked, route == "cancel", rng)
            if refusal and answer.status.code != Status.QUEUE_FULL:
                check(answer.status, *refusal)
            last = answer.humans[0] if answer.humans else last
            answers.append(Answer(kind, answer.status.request_id, answer.status.code, unsound(answer)))
        commands.wait_for_all_acked()
    return answers


def _by_action(client: Client, asked: MotionRequest, cancel: bool, rng: np.random.Generator) -> Any:
    goal = client.start(asked)
    result = goal.get_result_async()
    if cancel:
        spin_until(client.node, result.done, rng.exponential(0.5))
        client.result(goal.cancel_goal_async())
    return client.result(result).result


def _good_request(rng: np.random.Generator, kind: str, last: Any, has_flat: bool) -> MotionRequest:
    """`last` is the HumanTrajectory that this client got last, if it has got one."""
    fields: dict[str, Any] = {"seed": int(rng.integers(2**63)), "with_paths": bool(rng.random() < 0.2)}
    start, goal, mesh = stamped(*rng.uniform(-5, -2, 2)), stamped(*rng.uniform(2, 5, 2)), _MESHES[rng.integers(3)]
    if kind == "interruption":
        is_named = last and rng.random() < 0.5
        moment = {"after": last.request_id, "after_time": rng.random() * last.times[-1]} if is_named else {}
        return request("walk", None, person_goal=goal, interrupt=not is_named, **moment, **fields)
    fields |= {"height": rng.uniform(1.5, 2), "ignore_goal_yaw": True}
    if kind == "keeping clear":
        return request("walk", None, person_at=start, person_goal=goal, keep_clear=True, **fields)
    if kind == "handover":
        return request("hand it over", _SMALL, goal=stamped(*rng.uniform((1, 1, 0.8), (2, 2, 1.1))), **fields)
    if kind == "long clip":  # One to three minutes.
        far = stamped(0, rng.uniform(60, 180))
        return (
            request("carry it", mesh, goal=far, **fields)
            if rng.random() < 0.5
            else request("walk", None, person_goal=far, **fields)
        )
    if kind == "errand" and has_flat:
        start, goal = (stamped(_FLAT_X + x, y) for x, y in rng.permutation(_SPOTS)[:2])
        if part := str(rng.choice(["", "box", "chair_1"])):
            return request("carry it", None, part=part, person_at=start, goal=goal, **fields)
        return request("walk", None, person_at=start, person_goal=goal, ignore_person_goal_yaw=True, **fields)
    command = str(rng.choice(_COMMANDS))
    fields |= {"goal": stamped(*rng.uniform(1, 2, 2))} if command == "carry it" else {}
    return request(command, mesh, count=1 + int(rng.random() < 0.1), **fields)


def _cart(rng: np.random.Generator) -> Obstacle:
    """In the flat, or outside its wall."""
    at, size = stamped(_FLAT_X + rng.uniform(0, 8), rng.uniform(-2, 5)), basics.vector(make, rng.uniform(0.2, 0.5, 3))
    return Obstacle(header=at.header, name="cart", pose=at.pose, size=size)


def main(requests: int = 1000, seed: int = 0) -> None:
    """The first person has a player, whose point clouds have a subscriber."""
    people, parts = list(people_of(PEOPLE)), demo_flat().parts
    flat = World(replace(part, place=replace(part.place, x=part.place.x + _FLAT_X)) for part in parts)
    with tempfile.TemporaryDirectory() as folder:
        flat.save(file := FilePath(folder, "flat.glb"))
        with (
            served(world=file, people=PEOPLE) as client,
            running("player", f"{client.node.get_namespace()}/{people[0]}") as player,
        ):
            client.wait(lambda: sum(status.event == Status.ENDED for status in client.statuses) == len(people))
            report = soak(client, requests, seed, people, [player])
    print(f"{report}\nMemory grew by at most {report.growth:.1%}.")
    failed = Status.INTERNAL in report.codes or report.lost or report.twice or report.unsound
    sys.exit(bool(failed or report.growth > MAX_GROWTH))


if __name__ == "__main__":
    tyro.cli(main)
