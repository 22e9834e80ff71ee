"""How human the walk is, on random routes and bodies, beside captured walks. docs/quality.md defines the figures."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from rog_models import InputError, Synthesizer
from rog_models.geometry.rotations import wrapped
from rog_models.motion import Motion
from rog_models.prepared import NO_OBJECT, PreparedObject
from rog_models.quality import figures
from training.evaluation.scores import Score, apart, signature
from training.walks.gait import gait, self_overlap, step_ratio

ACTIONS = ("walk", "lift", "walk", "lift", "push", "walk", "lift", "pull")  # In turn.
LEGS, LEG_LENGTH, MOST_BEND = (1, 5), (2.0, 7.0), 1.9  # Of a route: its legs' number, their metres, and radians.
WALK_UP = 3.0, 8.0  # Metres to the object, and on from it.
_LOWER_IS_WORSE = ("foot roll", "arm swing", "speed", "between seeds", "times real time")


def random_route(action: str, rng: np.random.Generator) -> dict[str, Any]:
    """The options of a request that walks a bending way, with or without the object."""

    def beyond(place: np.ndarray) -> tuple[float, ...]:
        distance, (bearing, yaw) = rng.uniform(*WALK_UP), rng.uniform(-math.pi, math.pi, 2)
        return place[0] + distance * math.cos(bearing), place[1] + distance * math.sin(bearing), yaw

    headings = rng.uniform(-math.pi, math.pi) + rng.uniform(-MOST_BEND, MOST_BEND, rng.integers(*LEGS)).cumsum()
    legs = np.stack([np.cos(headings), np.sin(headings)], -1) * rng.uniform(*LEG_LENGTH, (len(headings), 1))
    *via, end = legs.cumsum(0)
    options = {"height": rng.uniform(1.5, 2.0), "via": via}
    if action == "walk":
        start, finish = rng.uniform(-math.pi, math.pi, 2)
        return options | {"person_at": (0, 0, start), "person_goal": (*end, finish)}
    return options | {"person_at": beyond(np.zeros(2)), "goal": end, "person_goal": beyond(end)}


def score_routes(rog: Synthesizer, objects: Sequence[PreparedObject], count: int, seed: int) -> list[Score]:
    """Each route is made with two seeds. The figures are those of the first."""
    rng, scores = np.random.default_rng(seed), list[Score]()
    for number, action in zip(tqdm(range(count), "Walking", unit="route"), cycle(ACTIONS), strict=False):
        prepared, options = (
            NO_OBJECT if action == "walk" else objects[int(rng.integers(len(objects)))],
            random_route(action, rng),
        )
        mesh, command = (None, action) if action == "walk" else (prepared, f"{action} it")
        try:
            clips = rog.variations(mesh, command, 2, seed=2 * number, **options)
        except InputError:
            scores.append({"refused": 1})
            continue
        first, second = map(prepared.motion, clips)
        score = {"refused": 0.0} | scored(first, prepared, carrying=action == "lift") | _misses(first, options)
        scores.append(score | {"between seeds": 100 * apart(signature(first)[None], signature(second)[None]).item()})
    return scores


def scored(motion: Motion, prepared: PreparedObject = NO_OBJECT, carrying: bool = False) -> Score:
    holding = motion.touching.amax(-1) > 0.5
    laden = gait(motion.joints, holding) if carrying else {}
    score = gait(motion.joints, ~holding) | {f"{n}, carrying": laden[n] for n in ("foot roll", "stance knee") if laden}
    measured = figures(motion, prepared.shape)
    score |= {name: measured[name] for name in ("skate", "acceleration", "slip", "penetration")}
    return score | {"step ratio": step_ratio(motion), "self overlap": self_overlap(motion)}


def medians(scores: Sequence[Score]) -> dict[str, dict[str, float]]:
    """For each figure, the median, the mean of the worst tenth, and the worst."""
    table = {}
    for name in dict.fromkeys(name for score in scores for name in score):
        values = np.sort([score[name] for score in scores if name in score])
        values = values if name.startswith(_LOWER_IS_WORSE) else values[::-1]
        tenth = values[: len(values) // 10 or 1].mean()
        table[name] = {"median": float(np.median(values)), "worst tenth": float(tenth), "worst": float(values[0])}
    return table


def _misses(motion: Motion, options: dict[str, Any]) -> Score:
    miss = motion.person[-1] - torch.tensor(options["person_goal"])
    return {"goal, cm": 100 * miss[:2].norm().item(), "goal, degrees": abs(math.degrees(wrapped(miss[2].item())))}
