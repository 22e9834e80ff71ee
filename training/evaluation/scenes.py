"""Random directed scenes, and how closely a result meets one."""

import math
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_models.geometry.rotations import composed
from rog_models.geometry.shape import Shape

FARTHEST_GOAL, PERSON_RANGE = 6.0, (0.2, 1.5)  # Metres. Weights that cannot walk go no further.


def random_scene(shape: Shape, rng: np.random.Generator) -> dict[str, Any]:
    """Options for `generate`: any start and body, a goal up to 6 m away, and often a yaw and waypoints."""
    start = np.array([*rng.uniform(-3, 3, 2), rng.uniform(-math.pi, math.pi)])
    person = torch.zeros(3)
    while not PERSON_RANGE[0] < shape.footprint_distance(person[:2]) < PERSON_RANGE[1]:
        person = torch.tensor([*rng.uniform(-2.5, 2.5, 2), rng.uniform(-math.pi, math.pi)]).float()
    bearing = rng.uniform(-math.pi, math.pi)
    way = rng.uniform(0.5, FARTHEST_GOAL) * np.array([math.cos(bearing), math.sin(bearing)])
    count = rng.integers(3)
    via = [start[:2] + way * (n + 1) / (count + 1) + rng.normal(0, 0.15 * np.linalg.norm(way), 2) for n in range(count)]
    return {
        "object_at": start.tolist(),
        "person_at": composed(torch.tensor(start).float(), person).tolist(),
        "via": [point.tolist() for point in via],
        "goal": np.append(start[:2] + way, rng.uniform(-math.pi, math.pi, rng.integers(2))).tolist(),
        "height": rng.uniform(1.5, 2.0),
    }


def misses(clip: Interaction, scene: dict[str, Any]) -> dict[str, float]:
    """In centimetres and degrees."""
    path, found = clip.anchor_path[:, :2], {}
    found["object_start_cm"] = 100 * np.linalg.norm(path[0] - scene["object_at"][:2])
    found["person_start_cm"] = 100 * np.linalg.norm(clip.joint_positions[0, 0, :2] - scene["person_at"][:2])
    found["goal_cm"] = 100 * np.linalg.norm(path[-1] - scene["goal"][:2])
    if scene["via"]:
        found["waypoint_cm"] = 100 * max(np.linalg.norm(path - point, axis=1).min() for point in scene["via"])
    if len(scene["goal"]) > 2:
        left = Rotation.from_quat(clip.object_rotation[-1]) * Rotation.from_euler("z", -scene["goal"][2])
        found["goal_degrees"] = math.degrees(left.magnitude())
    return {name: float(value) for name, value in found.items()}
