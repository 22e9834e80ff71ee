"""The product's figures: each action on meshes that were not trained on. docs/quality.md defines them."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from trimesh import Trimesh

from rog_models import InputError, Interaction, Synthesizer
from rog_models.files import written_whole
from rog_models.skills import SKILLS
from rog_tools.render.pictures import sheet
from training.data.clip import Clip
from training.evaluation.novelty import Neighbours
from training.evaluation.scenes import misses, random_scene
from training.evaluation.scores import MeshScorer, Score, apart, print_tables, signature, summary

COMMANDS = {  # By action, which is also the name of the skill that tells its success.
    "lift": "lift the object",
    "push": "push the object",
    "pull": "pull the object",
    "lift overhead": "lift the object above your head",
    "tip and drag": "lift the object by one edge and drag it",
}
SHEET_ROWS = 12


@dataclass(frozen=True)
class Case:
    mesh: str
    verb: str
    seed: int
    scene: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ProductEvaluation:
    """Requests on a set of meshes, with their results and scores."""

    scorers: dict[str, MeshScorer]
    requests: list[Case]
    scores: list[Score]
    made: list[tuple[Case, Interaction]]  # Those that were not refused.

    @classmethod
    def of(cls, rog: Synthesizer, meshes: dict[str, Trimesh], seeds: int, scenes: int) -> "ProductEvaluation":
        """With `scenes`, that many random directed ones in place of each mesh, verb and seed."""
        scorers = {name: MeshScorer(rog.prepare(mesh)) for name, mesh in meshes.items()}
        verbs = [verb for verb in COMMANDS if verb in rog.actions]
        requests = _scenes(scorers, verbs, scenes) or [Case(*row) for row in product(scorers, verbs, range(seeds))]
        results = [_attempt(rog, scorers[each.mesh], each) for each in tqdm(requests, "Generating", unit="clip")]
        made = [(request, clip) for request, (clip, _) in zip(requests, results, strict=True) if clip]
        return cls(scorers, requests, [score for _, score in results], made)

    def report(self, scans: set[str], training: list[Clip]) -> dict[str, Any]:
        """Prints the figures, with those of `scans` apart, and gives them with each request's."""
        pairs = list(zip(self.requests, self.scores, strict=True))
        groups = {"all": self.scores, "unseen scans": [score for request, score in pairs if request.mesh in scans]}
        for verb in COMMANDS:
            groups[verb] = [score for request, score in pairs if request.verb == verb]
        groups["variety, m"] = self._variety(training)
        report: dict[str, Any] = {title: summary(scores) for title, scores in groups.items() if scores}
        print_tables(report)
        return report | {"requests": [vars(request) | score for request, score in pairs]}

    def save_picture(self, path: Path) -> None:
        shown = [self.made[row] for row in sorted(np.random.default_rng(0).permutation(len(self.made))[:SHEET_ROWS])]
        labels = [f"{request.verb}, {request.mesh}, seed {request.seed}" for request, _ in shown]
        with written_whole(path) as draft:
            sheet([clip for _, clip in shown], labels, frames=7, size=(200, 210)).save(draft)

    def _variety(self, training: list[Clip]) -> list[Score]:
        """How far results are from those of other seeds and from the training clips, and those from each other."""
        groups = defaultdict(list)
        for request, clip in self.made:
            if not request.scene:
                groups[request.mesh, request.verb].append(signature(self.scorers[request.mesh].prepared.motion(clip)))
        stacks = [torch.stack(group) for group in groups.values() if len(group) > 1]
        scores = [{"between seeds": apart(one, one).sum().item() / (len(one) ** 2 - len(one))} for one in stacks]
        if training and stacks:
            neighbours = Neighbours.of(training)
            gaps = neighbours.nearest(torch.cat(stacks), 1)[:, 0]
            scores += [{"to nearest training clip": gap} for gap in gaps.tolist()]
            scores += [{"between training clips": gap} for gap in neighbours.among_themselves[:, 0].tolist()]
        return scores


def _scenes(scorers: dict[str, MeshScorer], verbs: list[str], count: int) -> list[Case]:
    rng = np.random.default_rng(0)
    return [
        Case(mesh, str(rng.choice(verbs)), seed, random_scene(scorers[mesh].prepared.shape, rng))
        for seed, mesh in zip(range(count), cycle(scorers), strict=False)
    ]


def _attempt(rog: Synthesizer, scorer: MeshScorer, request: Case) -> tuple[Interaction | None, Score]:
    try:
        clip = rog.generate(scorer.prepared, COMMANDS[request.verb], seed=request.seed, **request.scene)
    except InputError:
        return None, {"refused": 1, "obeys": 0}
    missed = misses(clip, request.scene) if request.scene else {}
    return clip, {"refused": 0} | scorer.score(clip, SKILLS[request.verb].succeeded) | missed
