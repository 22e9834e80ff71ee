"""Things that go wrong around a generator, each followed by a request that it must serve.

python -m benchmarks.ros_faults
"""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
import tyro
from lifecycle_msgs.msg import Transition
from nav_msgs.msg import Path as NavPath
from rog_ros.action import Generate
from rog_ros.msg import MotionRequest, Status
from rog_ros.srv import Generate as GenerateService

from benchmarks.ros_client import CHAIR, Client, memory, request, served, stamped
from rog_models.geometry.mesh import MAX_TRIANGLES
from rog_ros.listener import client_node, spin_until

DOWN = Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP
UP = Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE
MEMORY_HEADROOM = 512 << 20

BadRequest = tuple[MotionRequest, int, str]  # With the code that it must get, and a word of the sentence.


def check(status: Status, code: int = Status.OK, word: str = "") -> None:
    if status.code != code or word not in status.message:
        raise AssertionError(f"Expected code {code} and {word!r}, but got {status.code}: {status.message}")


def serves(client: Client) -> None:
    check(client.call(request(seed=0)).status)


def lifecycle_cycle(client: Client) -> None:
    """Down to unconfigured with a request under way, and up again."""
    goal = client.start(request(count=32))
    interrupted = goal.get_result_async()
    if not all(map(client.transition, DOWN + UP)):
        raise AssertionError("A transition failed.")
    check(client.result(interrupted).result.status, Status.NOT_ACTIVE)
    serves(client)


def killed_client(client: Client) -> None:
    """SIGKILL for a process with an action under way and a service call queued."""
    seen = len(client.statuses)

    def events(event: int) -> list[Status]:
        return [status for status in client.statuses[seen:] if status.event == event]

    victim = multiprocessing.get_context("spawn").Process(target=_ask_and_hang, args=[client.node.get_namespace()])
    victim.start()
    try:
        client.wait(lambda: len(events(Status.QUEUED)) == 2)
    finally:
        victim.kill()
        victim.join()
    client.wait(lambda: {s.request_id for s in events(Status.QUEUED)} <= {s.request_id for s in events(Status.ENDED)})
    serves(client)


def _ask_and_hang(namespace: str) -> None:
    with client_node("victim", namespace) as node:
        client = Client(node)
        client.call(request(""))  # Connects the service.
        client.start(request(count=4)).get_result_async()
        client.ask(GenerateService, "rog/generate", request=request())
        client.wait(lambda: False)


@contextmanager
def memory_capped(client: Client, headroom: int) -> Iterator[None]:
    """The kernel refuses the node more than `headroom` bytes beyond what it has."""
    assert client.process
    cap = memory(client.process, "VmData") + headroom
    before = resource.prlimit(client.process.pid, resource.RLIMIT_DATA)
    resource.prlimit(client.process.pid, resource.RLIMIT_DATA, (cap, before[1]))
    try:
        yield
    finally:
        with suppress(ProcessLookupError):  # A node may exit when it is short of memory.
            resource.prlimit(client.process.pid, resource.RLIMIT_DATA, before)


def failed_allocation(client: Client) -> None:
    """The length is one that nothing else asks for, so the model needs new kernels as well as new tensors."""
    long: dict[str, Any] = {"command": "carry the chair", "goal": stamped(6, 0), "duration": 16.5}
    with memory_capped(client, 4 << 20):
        check(client.call(request(count=32, **long)).status, Status.OUT_OF_MEMORY)
    check(client.call(request(**long)).status)


def failed_take(client: Client) -> None:
    """Goals of 48 MB that the node has no room to receive, each followed by one that it must serve if it lives."""
    large = request(mesh=SimpleNamespace(vertices=CHAIR.vertices, faces=np.zeros((4_000_000, 3), np.uint32)))
    for headroom in 60, 110, 160:
        with memory_capped(client, headroom << 20):
            spin_until(client.node, client.action.send_goal_async(Generate.Goal(request=large)).done, 2)
        check(client.result(client.start(request(seed=0)).get_result_async()).result.status)


def bad_mesh(rng: np.random.Generator) -> tuple[Any, str]:
    vertices, faces = np.array(CHAIR.vertices), np.array(CHAIR.faces)
    match rng.integers(4):
        case 0:
            faces[rng.integers(len(faces)), rng.integers(3)] = rng.integers(len(vertices), 2**32)
            word = "names vertex"
        case 1:
            vertices[rng.integers(len(vertices)), rng.integers(3)] = rng.choice([np.nan, np.inf, -np.inf])
            word = "not finite"
        case 2:
            vertices, word = vertices * 10 ** rng.uniform(1, 30), "too large"
        case _:
            faces, word = faces[:0], "no triangles"
    return SimpleNamespace(vertices=vertices, faces=faces), word


def bad_request(rng: np.random.Generator) -> BadRequest:
    field, x, y = str(rng.choice(["object_at", "person_at", "goal"])), *rng.uniform(-1, 1, 2)
    mesh, fault = bad_mesh(rng)
    tilt, scene = rng.uniform(0.05, 1.5), Status.BAD_SCENE
    cases: list[tuple[dict[str, Any], int, str]] = [
        *[({"mesh": mesh}, Status.BAD_MESH, fault)] * 4,
        ({"command": "lift " * 210_000}, Status.BAD_COMMAND, "characters"),
        ({"command": " " * rng.integers(3)}, Status.BAD_COMMAND, "empty"),
        ({field: stamped(x, y, xyzw=(0, 0, 0, 0))}, scene, f"{field} has the quaternion"),
        ({field: stamped(x, y, xyzw=(0, 0, np.nan, 1))}, scene, f"{field} has the quaternion"),
        ({field: stamped(np.nan, y)}, scene, f"{field} has the position"),
        ({field: stamped(x, y, xyzw=(np.sin(tilt), 0, 0, np.cos(tilt)))}, scene, f"{field} is tilted"),
        ({"person_at": stamped(x, y, rng.uniform(0.05, 2))}, scene, "on the floor"),
        ({"object_at": stamped(x, y, rng.uniform(0.3, 2))}, scene, "object_at"),
        ({"object_path": NavPath(poses=[stamped(x, y), stamped(np.inf, y)])}, scene, "object_path.poses[1]"),
        ({"object_path": NavPath(poses=[stamped(x, y, at=n) for n in (1, 3, 2)])}, scene, "poses[2] is not stamped"),
        ({"grips": [stamped(x, y).pose.position] * 3}, scene, "grips"),
        ({"start_time": stamped(x, y, at=int(rng.integers(1, 10**17))).header.stamp}, Status.TOO_LATE, "later time"),
        ({"person": "nobody"}, scene, "person"),
        ({"keep_clear": True, "count": 2}, scene, "count"),
        ({field: stamped(x, y, frame="")}, scene, "frame_id"),
        ({field: stamped(x, y, frame="nowhere")}, Status.NO_TRANSFORM, "nowhere"),
        ({"height": float(rng.choice([np.nan, -1.7, 170]))}, scene, "height"),
        ({"duration": float(rng.choice([np.nan, -3, 1e9]))}, scene, "duration"),
        ({"rest_offsets": [np.nan] * rng.choice([5, 72])}, scene, "rest_offsets"),
        ({"count": int(rng.choice([0, 33, 2**32 - 1]))}, scene, "count"),
        ({"seed": -int(rng.integers(2, 2**63))}, scene, "seed"),
        ({"after": "unheard of"}, scene, "after"),
    ]
    fields, code, word = cases[rng.integers(len(cases))]
    return request(**fields), code, word


def bad_messages(client: Client, count: int, seed: int = 0) -> list[float]:
    """The seconds that each refusal took, under a cap on memory. The last two are of meshes past the limit."""
    rng, seconds = np.random.default_rng(seed), []

    def refused(send: Callable[..., Status], args: tuple[Any, ...], code: int, word: str) -> None:
        start = time.perf_counter()
        check(send(*args), code, word)
        seconds.append(time.perf_counter() - start)

    def by_service(asked: MotionRequest) -> Status:
        return client.call(asked).status

    def by_action(asked: MotionRequest) -> Status:
        return client.result(client.start(asked).get_result_async()).result.status

    huge = SimpleNamespace(vertices=CHAIR.vertices, faces=np.zeros((MAX_TRIANGLES + 1, 3), np.uint32))
    with memory_capped(client, MEMORY_HEADROOM):
        for index in range(count):
            if index % 10 == 9:
                mesh, fault = bad_mesh(rng)
                refused(client.send_mesh, (mesh.vertices, mesh.faces), Status.BAD_MESH, fault)
            else:
                asked, code, word = bad_request(rng)
                refused(by_action if index % 2 else by_service, (asked,), code, word)
        refused(client.send_mesh, (huge.vertices, huge.faces), Status.BAD_MESH, "limit")
        refused(by_service, (request(mesh=huge),), Status.BAD_MESH, "limit")
    serves(client)
    return seconds


def main(cycles: int = 100, messages: int = 1000, seed: int = 0) -> None:
    with served(device="cpu") as client:
        assert client.process
        serves(client)
        failed_allocation(client)
        print("A failed allocation ended with OUT_OF_MEMORY, and the next request was served.")
        killed_client(client)
        print("A killed client's requests ended, and the next request was served.")
        *small, on_topic, in_call = 1000 * np.array(bad_messages(client, messages, seed))
        print(f"{messages} bad messages were refused: median {np.median(small):.1f} ms, worst {max(small):.0f} ms.")
        print(
            f"{MAX_TRIANGLES + 1:,} triangles were refused in {on_topic:.0f} ms (topic) and {in_call:.0f} ms (service)."
        )
        sizes = []
        for _ in range(cycles):
            lifecycle_cycle(client)
            sizes.append(memory(client.process) >> 20)
        print(f"{cycles} lifecycle cycles each served the next request. Memory in MiB, every tenth: {sizes[::10]}.")
        try:
            failed_take(client)
            print("After goals that it had no memory to receive, the node served the next one.")
        except ChildProcessError as error:
            print(f"A goal came that there was no memory to receive. {error}")


if __name__ == "__main__":
    tyro.cli(main)
