"""Retargets generated clips to a robot, beside GMR's IK in the same run, and measures both alike.

python -m benchmarks.robots g1.xml --gmr GMR
python -m benchmarks.robots biped_s45_collision.xml --mapping kuavo.yaml
"""

import importlib
import math
import sys
import time
import types
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from benchmarks.robot_measures import Measures
from rog_models import InputError, Interaction, Place, Synthesizer, World
from rog_models.body.skeleton import body_height
from rog_models.body.smplx import R_SMPLX_BODY
from rog_tools.robot.bodies import Floats
from rog_tools.robot.mapping import RobotError
from rog_tools.robot.model import Robot
from rog_tools.robot.retarget import retarget
from training.evaluation.household import THINGS, room
from training.evaluation.meshes import designs

KINDS = "walk", "carry", "table", "push", "carry", "table"  # In turn.
CARRIED = "moving box", "slatted crate", "gift box", "bar stool", "milking stool", "tripod table", "traffic cone"
CARRIED_TOO = "open bucket", "ball", "vase", "office chair", "trolley case", "sign post"
PUSHED = "armchair", "desk", "wheelie bin", "office chair", "barrel", "coffee table", "trolley case", "moving box"
ON_TABLES = "mug", "parcel", "bottle", "pot", "toolbox", "bowl", "jug", "book", "vase", "pan"
SUPPORTS = "bench", "table", "counter"  # 0.25 to 1.15 m high.

Task = tuple[str, Any, str, dict[str, Any]]  # Its kind, and the arguments of `generate`.


def tasks(rng: np.random.Generator) -> Iterator[Task]:
    """The solver was tuned on other furniture, and on other draws of the household things."""
    meshes, carried, pushed = designs(), cycle(CARRIED + CARRIED_TOO), cycle(PUSHED)
    small = cycle(ON_TABLES)
    for kind in cycle(KINDS):
        angle, distance = rng.uniform(0, math.tau), rng.uniform(2, 4)
        far, options = (distance * math.cos(angle), distance * math.sin(angle)), {"height": rng.uniform(1.55, 1.9)}
        if kind == "walk":
            yield kind, None, "walk", options | {"person_at": (0, 0, 0), "person_goal": far}
        elif kind == "table":
            world, supports = room(rng)
            first, second = rng.permutation([name for name, _ in supports if name in SUPPORTS])[:2].tolist()
            places = {"world": world, "object_at": Place(on=first), "goal": Place(on=second)}
            yield kind, THINGS[next(small)](rng).mesh, "carry it", options | places
        else:
            yield kind, meshes[next(carried if kind == "carry" else pushed)], f"{kind} it", options | {"goal": far}


def clips(seed: int) -> Iterator[tuple[str, Interaction, World | None]]:
    """Tasks that the person cannot do are left out."""
    rog = Synthesizer()
    for number, (kind, mesh, command, options) in enumerate(tasks(np.random.default_rng(seed))):
        try:
            yield kind, rog.generate(mesh, command, seed=seed + number, **options), options.get("world")
        except InputError as refusal:
            tqdm.write(f"no clip for task {number} ({kind}): {refusal}")


class Gmr:
    """GMR's IK for its Unitree G1, from a checkout, on bare joints. Its package's viewer is not imported."""

    def __init__(self, checkout: Path) -> None:
        package = sys.modules["gmr"] = types.ModuleType("gmr")
        package.__path__ = [str(checkout.resolve() / "general_motion_retargeting")]
        self._kind = importlib.import_module("gmr.motion_retarget").GeneralMotionRetargeting

    def __call__(self, clip: Interaction) -> tuple[Floats, Floats, float]:
        """Its configurations, the same moved back onto the person's path, and the CPU seconds of the IK alone."""
        solver = self._kind("smplx", "unitree_g1", body_height(clip.rest_offsets))
        turns = Rotation.from_matrix((clip.world_rotations() @ R_SMPLX_BODY.T).reshape(-1, 3, 3))
        poses = zip(clip.joint_positions, turns.as_quat(scalar_first=True).reshape(clip.frames, -1, 4), strict=True)
        frames = [dict(zip(clip.joint_names, zip(*pose, strict=True), strict=True)) for pose in poses]
        for _ in range(10):  # From its rest pose to the first frame.
            solver.retarget(dict(frames[0]))
        start = time.process_time()
        qpos = np.array([solver.retarget(frame) for frame in frames])
        seconds = time.process_time() - start
        # It shrinks the path towards the origin, which alone would leave the object far behind.
        at_object = qpos.copy()
        at_object[:, :2] += clip.joint_positions[:, 0, :2] * (1 - solver.human_scale_table["pelvis"])
        return qpos, at_object, seconds


def main(
    model: Path, /, mapping: Path | None = None, gmr: Path | None = None, count: int = 60, seed: int = 2000
) -> None:
    """
    Args:
        model: The robot's MJCF file.
        mapping: Its mapping file, unless it is a Unitree G1.
        gmr: A checkout of YanjieZe/GMR. The model must then be a G1.
    """
    robot, other = Robot.load(model, mapping), gmr and Gmr(gmr)
    measures = Measures(robot)
    scores: dict[str, list[dict[str, Any]]] = {"rog_ros": [], "GMR": []}
    seconds: dict[str, list[float]] = {"rog_ros": [], "GMR": []}
    done: dict[str, list[bool]] = {kind: [] for kind in KINDS}
    for number, (kind, clip, world) in enumerate(tqdm(islice(clips(seed), count), total=count, disable=None)):
        start = time.process_time()
        try:
            qpos = retarget(clip, robot, world).qpos
        except RobotError as refusal:
            qpos = None
            tqdm.write(f"clip {number} ({kind}): {refusal}")
        seconds["rog_ros"].append(time.process_time() - start)
        done[kind].append(qpos is not None)
        if qpos is not None:
            scores["rog_ros"].append(measures.of(qpos, clip, world))
        if other:
            own, at_object, taken = other(clip)
            seconds["GMR"].append(taken)
            if qpos is not None:
                lift = np.eye(own.shape[1])[2] * measures.lift(own)
                scores["GMR"].append(measures.of(at_object + lift, clip, world) | {"skate": measures.skate(own)})
    print(f"{robot}: done", ", ".join(f"{sum(each)} of {len(each)} ({kind})" for kind, each in done.items()))
    columns = {name: _summary(own, seconds[name]) for name, own in scores.items() if own}
    print(f"{'':52}", *(f"{name:>8}" for name in columns))
    for row in columns["rog_ros"]:
        print(f"{row:52}", *(f"{column[row]:8.2f}" for column in columns.values()))


def _summary(scores: list[dict[str, Any]], seconds: list[float]) -> dict[str, float]:
    each = {name: np.concatenate([score[name] for score in scores]) for name in scores[0]}
    return {
        "holding palm from the surface, mean, cm": 100 * each["palm"].mean(),
        "  worst": 100 * each["palm"].max(),
        "middle of that hand from the surface, mean, cm": 100 * each["hand"].mean(),
        "slip of that palm, mean, mm a frame": 1000 * each["slip"].mean(),
        "frames over 1 cm inside anything, %": 100 * (each["depth"] > 0.01).mean(),
        "  deepest, cm": 100 * each["depth"].max(),
        "frames with a joint within 1% of its limit, %": 100 * (each["room"] < 0.01).mean(),
        "  beyond it": 100 * (each["room"] < -1e-6).mean(),
        "skate, mean, mm": 1000 * each["skate"].mean(),
        "  worst clip": 1000 * max(score["skate"].mean() for score in scores),
        "fastest joint, rad/s": each["speed"].max(),
        "joint acceleration, mean, rad/s^2": each["acceleration"].mean(),
        "CPU seconds a clip, refused ones too": float(np.mean(seconds)),
    }


if __name__ == "__main__":
    tyro.cli(main)
