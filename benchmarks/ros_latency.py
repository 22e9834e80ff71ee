"""What ROS adds to the Python call, from the command being sent to both trajectories being received.

python -m benchmarks.ros_latency

Each round makes the same motion by the Python call and by each route, so the differences are paired.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro
from numpy.typing import NDArray
from rog_ros.msg import HumanTrajectory, ObjectTrajectory
from std_msgs.msg import String

from benchmarks.ros_client import CHAIR, Client, request, served
from benchmarks.ros_faults import check
from rog_models import Synthesizer
from rog_models.geometry.reading import load_mesh
from rog_ros.listener import spin_until
from rog_ros.wire import latched


def main(rounds: int = 100, command: str = "lift it", mesh: Path | None = None) -> None:
    rog = Synthesizer()
    rog.warm_up()
    loaded = load_mesh(mesh or CHAIR)
    prepared = rog.prepare(loaded)
    with served(seed=0, repeat_window=0.0, continue_commands=False) as client:
        check(client.send_mesh(loaded.vertices, loaded.faces))
        humans = client.collect(HumanTrajectory, "rog/human_trajectory", latched())
        objects = client.collect(ObjectTrajectory, "rog/object_trajectory", latched())
        asked = request(command, mesh=None, seed=0)

        def by_topic() -> None:
            humans.clear()
            objects.clear()
            client.commands.publish(String(data=command))
            client.wait(lambda: humans and objects)

        routes: dict[str, Callable[[], object]] = {
            "python": lambda: rog.generate(prepared, command, seed=0),
            "topic": by_topic,
            "service": lambda: check(client.call(asked).status),
            "action": lambda: check(client.result(client.start(asked).get_result_async()).result.status),
        }
        check(client.say(command))
        times: dict[str, list[NDArray[np.float64]]] = {name: [] for name in routes}
        for _ in range(rounds + 1):
            for name, route in routes.items():
                spin_until(client.node, lambda: False, 0.1)  # The node publishes the planners' paths.
                start = _clocks(client)
                route()
                times[name].append(1000 * (_clocks(client) - start))
    python = np.array(times.pop("python")[1:])
    print(f"The Python call: median {np.median(python[:, 0]):.1f} ms, {len(loaded.faces):,} triangles.")
    for name, taken in times.items():
        (low, _), (median, cpu), (high, _) = np.percentile(taken[1:] - python, [25, 50, 75], axis=0)
        print(f"The {name} adds {median:.1f} ms (quartiles {low:.1f} and {high:.1f}), and {cpu:.1f} ms of CPU time.")


def _clocks(client: Client) -> NDArray[np.float64]:
    """Elapsed seconds, and the CPU seconds of both processes, which other programs disturb far less."""
    assert client.process
    threads = Path(f"/proc/{client.process.pid}/task").glob("*/schedstat")
    node = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return np.array([time.perf_counter(), time.process_time() + node])


if __name__ == "__main__":
    tyro.cli(main)
