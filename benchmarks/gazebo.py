"""Plays exported actors in the real headless `gz sim`, and compares what its sensors see with the clips.

    python -m benchmarks.gazebo [CLIP.npz ...]

`gz` (Harmonic) and `xvfb-run` must be on the path. Without clips, a chair is carried 5 m and the person walks on.
"""

import base64
import json
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import torch
import tyro
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter
from scipy.spatial.transform import Rotation

from rog_models.body.mannequin import mannequin
from rog_models.geometry.surface import Surface
from rog_models.interaction import Interaction
from rog_tools.export import export

WIDTH, HEIGHT, FIELD = 800, 400, 1.2  # Of a depth camera: pixels, and radians across.
RAYS, RINGS, FAN = 720, 16, (1.2, 0.3)  # Of the lidar, and its radians across and up.
STEP = 0.01  # Seconds of the simulation.
PATIENCE = 120  # Seconds for a whole run.
TOLERANCE = 0.03
CONTROL_LAG = 0.2  # Seconds. Against the clip at this much later, the same comparison must show a miss.

Floats = NDArray[np.floating]


class Sensor(NamedTuple):
    kind: str  # "depth_camera" or "gpu_lidar"
    position: Floats
    yaw: float


class Sighting(NamedTuple):
    """One reading against the clip. Each pair is of the body and of the objects."""

    kind: str
    time: float
    points: tuple[int, int]
    miss: tuple[float, float]  # Metres from the surface of the worst point.
    unseen: float  # The share of the vertices that nothing is drawn at or in front of, within `TOLERANCE`.
    control: float  # The worst miss against the clip `CONTROL_LAG` later.


def is_installed() -> bool:
    return bool(shutil.which("gz") and shutil.which("xvfb-run"))


def sightings(clip: Interaction, folder: Path, rate: float = 2.5, name: str = "errand.sdf") -> list[Sighting]:
    """From two cameras and a lidar, `rate` times a second, until a second after the clip's end."""
    export(clip, folder / name)
    path = np.concatenate([clip.joint_positions[:, 0], *(each.anchor_path for each in clip.by_object())])[:, :2]
    middle = (path.min(axis=0) + path.max(axis=0)) / 2
    away = (np.linalg.norm(path - middle, axis=1).max() + 1.2) / np.sin(FIELD / 2)
    sensors = [
        Sensor(kind, np.array([*middle - away * np.array([np.cos(yaw), np.sin(yaw)]), height]), yaw)
        for kind, yaw, height in (("depth_camera", 1.3, 1.0), ("depth_camera", 3.6, 1.0), ("gpu_lidar", -1.0, 0.6))
    ]
    (folder / "world.sdf").write_text(_world(folder / name, sensors, rate))
    logs = _run(folder, len(sensors), round((clip.duration + 1) / STEP))
    return [_compared(clip, sensor, reading) for sensor, log in zip(sensors, logs, strict=True) for reading in log]


def _world(actor: Path, sensors: list[Sensor], rate: float) -> str:
    """It has no floor, so that all that the sensors see is the actor."""
    fans = zip(("horizontal", "vertical"), (RAYS, RINGS), FAN, strict=True)
    scan = "".join(
        f"<{tag}><samples>{n}</samples><min_angle>{-fan / 2}</min_angle><max_angle>{fan / 2}</max_angle></{tag}>"
        for tag, n, fan in fans
    )
    settings = {
        "depth_camera": f"<camera><horizontal_fov>{FIELD}</horizontal_fov><clip><near>0.1</near><far>99</far></clip>"
        f"<image><width>{WIDTH}</width><height>{HEIGHT}</height><format>R_FLOAT32</format></image></camera>",
        "gpu_lidar": f"<lidar><scan>{scan}</scan><range><min>0.1</min><max>99</max></range></lidar>",
    }
    mounted = "".join(
        f'<sensor name="sensor{number}" type="{kind}"><pose>{x} {y} {z} 0 0 {yaw}</pose><topic>sensor{number}</topic>'
        f"<update_rate>{rate}</update_rate>{settings[kind]}</sensor>"
        for number, (kind, (x, y, z), yaw) in enumerate(sensors)
    )
    return f"""<sdf version="1.9"><world name="test">
      <physics name="steps" type="ignored"><max_step_size>{STEP}</max_step_size></physics>
      <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
      <plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors"/>
      <model name="sensors"><static>true</static><link name="link">{mounted}</link></model>
      <include><uri>{escape(str(actor.resolve()))}</uri></include>
    </world></sdf>"""


def _run(folder: Path, sensors: int, steps: int) -> list[list[dict[str, Any]]]:
    """Each sensor's messages."""
    env = os.environ | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": uuid.uuid4().hex, "GZ_HOMEDIR": str(folder)}
    logs = [folder / f"sensor{number}.json" for number in range(sensors)]
    with ExitStack() as processes:
        for log in logs:  # A sensor renders only while its topic has a subscriber.
            processes.enter_context(_process(["gz", "topic", "-e", "--json-output", "-t", f"/{log.stem}"], env, log))
        command = ["xvfb-run", "-a", "gz", "sim", "-s", "-r", "--iterations", str(steps), str(folder / "world.sdf")]
        status = processes.enter_context(_process(command, env, folder / "gz.log")).wait(PATIENCE)
    if status or not all(log.stat().st_size for log in logs):  # It exits with 0 even if the world does not load.
        raise RuntimeError(f"Gazebo failed: {(folder / 'gz.log').read_text()[-2000:]}")
    # Gazebo draws an actor unposed in the step that creates it, and so in each sensor's first reading.
    return [[json.loads(line) for line in log.read_text().splitlines()[1:] if line.endswith("}")] for log in logs]


@contextmanager
def _process(command: list[str], env: dict[str, str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out, process_group=0) as process:
        try:
            yield process
        finally:
            for number in signal.SIGTERM, signal.SIGKILL:  # A Gazebo that hangs ignores the first.
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, number)
                    process.wait(5)


def _compared(clip: Interaction, sensor: Sensor, reading: dict[str, Any]) -> Sighting:
    stamp = reading["header"]["stamp"]
    time, turn = int(stamp.get("sec", 0)) + stamp.get("nsec", 0) / 1e9, Rotation.from_euler("z", sensor.yaw)
    meshes, unseen = _meshes_at(clip, time), 0.0
    if sensor.kind == "depth_camera":
        depth = np.frombuffer(base64.b64decode(reading["data"]), "<f4").reshape(HEIGHT, WIDTH)
        focal, (row, column) = WIDTH / 2 / np.tan(FIELD / 2), np.nonzero(np.isfinite(depth))
        rays = np.c_[np.ones(len(row)), (WIDTH / 2 - column - 0.5) / focal, (HEIGHT / 2 - row - 0.5) / focal]
        points = rays * depth[row, column, None]
        x, y, z = turn.inv().apply(np.concatenate([mesh[0] for mesh in meshes]) - sensor.position).T
        nearest = minimum_filter(depth, 1 + 2 * max(int(TOLERANCE * focal / x.max()), 1))
        drawn = nearest[(HEIGHT / 2 - focal * z / x).astype(int), (WIDTH / 2 - focal * y / x).astype(int)]
        unseen = float(np.mean(drawn > x + TOLERANCE))
    else:
        ranges = np.array(reading["ranges"], float).reshape(RINGS, RAYS)
        ring, ray = np.nonzero(np.isfinite(ranges))
        across, up = FAN[0] * (ray / (RAYS - 1) - 0.5), FAN[1] * (ring / (RINGS - 1) - 0.5)
        points = np.c_[np.cos(up) * np.cos(across), np.cos(up) * np.sin(across), np.sin(up)] * ranges[ring, ray, None]
    points = turn.apply(points) + sensor.position
    distances = _distances(meshes, points)
    body, objects = (distances.min(axis=0)[(distances.argmin(axis=0) > 0) == kind] for kind in (False, True))
    control = _distances(_meshes_at(clip, time + CONTROL_LAG), points).min(axis=0).max(initial=0)
    misses = body.max(initial=0), objects.max(initial=0)
    return Sighting(sensor.kind, time, (len(body), len(objects)), misses, unseen, control)


def _meshes_at(clip: Interaction, time: float) -> list[tuple[Floats, NDArray[np.integer]]]:
    """The skin and then the objects, between two frames."""
    frame, share = divmod(min(time, clip.duration) * clip.fps, 1)
    pair = clip.at_frames(np.array([frame, frame + 1], int).clip(max=clip.frames - 1))
    figure = mannequin(clip.rest_offsets).with_fingers()
    moving = [(figure.posed(pair), figure.faces)]
    moving += [(each.object_to_world(each.object_vertices), each.object_faces) for each in pair.by_object()]
    return [((1 - share) * vertices[0] + share * vertices[1], faces) for vertices, faces in moving]


def _distances(meshes: list[tuple[Floats, NDArray[np.integer]]], points: Floats) -> Floats:
    if not len(points):
        return np.zeros((len(meshes), 0))
    return np.stack([Surface(*mesh).distance(torch.from_numpy(points)).numpy() for mesh in meshes])


def main(clips: tuple[Path, ...] = (), /) -> None:
    loaded = [Interaction.load(path) for path in clips]
    if not loaded:
        from rog_models import Synthesizer
        from rog_models.geometry.furniture import demo_object

        loaded = [Synthesizer().generate(demo_object(), "carry it", goal=(5, 1), person_goal=(2, -2), seed=0)]
    print("sensor        readings  fewest points: body, object  worst cm: body, object  unseen  cm if 0.2 s late")
    for clip in loaded:
        with tempfile.TemporaryDirectory() as folder:
            seen = sightings(clip, Path(folder))
        for kind in "depth_camera", "gpu_lidar":
            _, _, points, miss, unseen, control = map(np.array, zip(*(s for s in seen if s.kind == kind), strict=True))
            fewest, worst = points.min(axis=0), 100 * miss.max(axis=0)
            print(
                f"{kind:14}{len(points):8}{fewest[0]:21}{fewest[1]:8}{worst[0]:16.2f}{worst[1]:8.2f}"
                f"{unseen.max():8.1%}{100 * control.max():18.1f}"
            )


if __name__ == "__main__":
    tyro.cli(main)
