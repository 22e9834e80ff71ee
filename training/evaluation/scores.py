"""Scoring results, one by one and as a set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rog_models import Interaction
from rog_models.body.mannequin import Mannequin, mannequin
from rog_models.geometry.rotations import inverted
from rog_models.geometry.surface import Surface
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.quality import figures, outcome_of
from rog_models.skills import Outcome

Score = dict[str, float]

_NO_WORST = ("contact", "seconds", "between training clips")  # Neither end of their range is the bad one.
_MORE_IS_BETTER = ("obeys", "between seeds", "to nearest training clip")


@dataclass(frozen=True)
class MeshScorer:
    """Scores the results on one mesh, with exact distances to it."""

    prepared: PreparedObject

    @cached_property
    def _surface(self) -> Surface:
        mesh = self.prepared.mesh
        return Surface(mesh.vertices - mesh.anchor, mesh.faces)

    def score(self, clip: Interaction, succeeded: Callable[[Outcome], bool], body: Mannequin | None = None) -> Score:
        """`succeeded` tells whether it obeys, and `body` has the skin, if that is not the mannequin's."""
        motion, shape = self.prepared.motion(clip), self.prepared.shape
        skin = motion.in_object(torch.from_numpy((body or mannequin(clip.rest_offsets).with_fingers()).posed(clip)))
        boxed = ((skin > shape.bounds[0] + 0.03) & (skin < shape.bounds[1] - 0.03)).all(-1)
        inside = torch.zeros_like(boxed)
        if boxed.any():
            inside[boxed] = self._surface.distance(skin[boxed]) > 0.04
        if inside.any():
            inside[inside.clone()] = self._surface.encloses(skin[inside])
        return {
            "obeys": float(succeeded(outcome_of(motion, shape))),
            **figures(motion, shape, distance=self._surface.distance),
            "skin_inside": inside.any(-1).float().mean().item(),
            "seconds": clip.duration,
        }


def summary(scores: Sequence[Score]) -> dict[str, dict[str, float]]:
    """For each figure, the mean, the mean of the worst tenth, and the worst."""
    summaries = {}
    for name in dict.fromkeys(name for score in scores for name in score):
        values = np.sort([score[name] for score in scores if name in score])[:: 1 if name in _MORE_IS_BETTER else -1]
        summaries[name] = {"mean": float(values.mean())}
        if name not in _NO_WORST:
            summaries[name] |= {
                "worst tenth": float(values[: len(values) // 10 or 1].mean()),
                "worst": float(values[0]),
            }
    return summaries


def print_tables(tables: Mapping[str, Mapping[str, Mapping[str, float]]]) -> None:
    """Each has a row for each figure."""
    for title, rows in tables.items():
        print(f"\n{title:26}" + "".join(f"{column:>13}" for column in max(rows.values(), key=len)))
        for name, row in rows.items():
            print(f"{name:26}" + "".join(f"{value:13.4f}" for value in row.values()))


def signature(motion: Motion) -> Tensor:
    """(40, 24, 3): the joints at even times, seen from where the person starts, so that placement is no novelty."""
    return motion.moved(inverted(motion.person[0])).at(torch.linspace(0, len(motion) - 1, 40)).joints


def apart(first: Tensor, second: Tensor) -> Tensor:
    """(N, M): the mean distance between matching joints of each pair of signatures, in metres."""
    return torch.stack([(second - one).norm(dim=-1).mean((-1, -2)) for one in first])
