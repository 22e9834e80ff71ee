"""Score a set of weights on meshes that they were not trained on. docs/quality.md defines the figures."""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle, product
from pathlib import Path
from typing import Annotated, Any, Literal

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it runs from a checkout that is not installed.

import numpy as np
import torch
import tyro
from tqdm import tqdm

from rog_models import InputError, Interaction, QualityError, Synthesizer
from rog_models.config import Guidance
from rog_models.files import written_whole
from rog_tools.render.pictures import sheet
from training.data.intermimic import read_clips
from training.evaluation.meshes import UNSEEN_SCANS, designs, unseen_scans, validation_meshes
from training.evaluation.scenes import misses, random_scene
from training.evaluation.scores import Judge, Score, apart, signature, summary

VERBS = ("lift", "push", "pull")
SHEET_ROWS = 12


@dataclass(frozen=True)
class Request:
    mesh: str
    verb: str
    seed: int
    scene: dict[str, Any] = field(default_factory=dict)


def evaluate(
    weights: Path | None = None,
    data: Path | None = None,
    meshes: Literal["test", "validation"] = "test",
    seeds: int = 4,
    scenes: int = 0,
    sampler: Literal["fast", "paper"] = "fast",
    solve: bool = True,
    guidance: bool = True,
    json_file: Annotated[Path | None, tyro.conf.arg(name="json")] = None,
    picture: Path | None = None,
) -> None:
    """Generate a lift, a push and a pull for each mesh and seed, and print the figures.

    Args:
        weights: A folder that train.py wrote; by default the starter weights.
        data: The data set. It adds the test split's unseen scans, and the distance to the training clips.
        meshes: Tune on `validation`; `test` is for the final score.
        seeds: For each mesh and verb.
        scenes: Score this many random directed scenes instead.
        sampler: Which sampler to score.
        solve: Without the contact solve, the figures are the networks' own.
        guidance: Whether IDF guidance is on.
        json_file: Write the figures, and each request's, to this file.
        picture: Write a contact sheet of some results to this file.
    """
    rog = Synthesizer(weights, sampler=sampler, solve=solve, guidance=Guidance() if guidance else Guidance(steps=0))
    sources = validation_meshes() if meshes == "validation" else designs() | (unseen_scans(data) if data else {})
    judges = {name: Judge(rog.prepare(source)) for name, source in sources.items()}
    requests = _scenes(judges, scenes) or [Request(*row) for row in product(judges, VERBS, range(seeds))]
    results = [_attempt(rog, judges[request.mesh], request) for request in tqdm(requests, "Generating", unit="clip")]
    made = [(request, clip) for request, (clip, _) in zip(requests, results, strict=True) if clip]
    scores = [score for _, score in results]

    report: dict[str, Any] = {"all": summary(scores)}
    if scans := [score for request, score in zip(requests, scores, strict=True) if request.mesh in UNSEEN_SCANS]:
        report["unseen scans"] = summary(scans)
    if made and seeds > 1 and not scenes:
        report["variety, m"] = summary(_variety(judges, made, data))
    print(f"{len(requests)} requests on {len(judges)} {meshes} meshes")
    _print(report)
    if json_file:
        report["requests"] = [vars(request) | score for request, score in zip(requests, scores, strict=True)]
        with written_whole(json_file) as draft:
            draft.write_text(json.dumps(report, indent=1))
    if picture and made:
        shown = [made[row] for row in sorted(np.random.default_rng(0).permutation(len(made))[:SHEET_ROWS])]
        labels = [f"{request.verb}, {request.mesh}, seed {request.seed}" for request, _ in shown]
        with written_whole(picture) as draft:
            sheet([clip for _, clip in shown], labels, frames=7, size=(200, 210)).save(draft)


def _scenes(judges: dict[str, Judge], count: int) -> list[Request]:
    rng = np.random.default_rng(0)
    return [
        Request(mesh, str(rng.choice(VERBS)), seed, random_scene(judges[mesh].prepared.shape, rng))
        for seed, mesh in zip(range(count), cycle(judges), strict=False)
    ]


def _attempt(rog: Synthesizer, judge: Judge, request: Request) -> tuple[Interaction | None, Score]:
    try:
        clip = rog.generate(judge.prepared, f"{request.verb} the object", seed=request.seed, **request.scene)
    except QualityError:
        return None, {"refused": 1, "obeys": 0}
    return clip, {"refused": 0} | judge.score(clip, request.verb) | (
        misses(clip, request.scene) if request.scene else {}
    )


def _variety(judges: dict[str, Judge], made: list[tuple[Request, Interaction]], data: Path | None) -> list[Score]:
    """How far results are from those of other seeds and from the training clips, and those from each other."""
    groups = defaultdict(list)
    for request, clip in made:
        groups[request.mesh, request.verb].append(signature(judges[request.mesh].prepared.motion(clip)))
    stacks = [torch.stack(group) for group in groups.values() if len(group) > 1]
    scores = [{"between seeds": apart(stack, stack).sum().item() / (len(stack) ** 2 - len(stack))} for stack in stacks]
    if data:
        motions = [clip.motion for clip in read_clips(data, "train")]
        trained = torch.stack([signature(motion) for motion in motions + [motion.mirrored() for motion in motions]])
        scores += [
            {"to nearest training clip": gap} for stack in stacks for gap in apart(stack, trained).amin(1).tolist()
        ]
        scores += [{"between training clips": gap} for gap in apart(trained, trained).kthvalue(2).values.tolist()]
    return scores


def _print(report: dict[str, dict[str, dict[str, float]]]) -> None:
    for title, rows in report.items():
        print(f"\n{title:26}{'mean':>9}{'worst tenth':>13}{'worst':>9}")
        for name, row in rows.items():
            print(
                f"{name:26}"
                + "".join(f"{value:{width}.4f}" for value, width in zip(row.values(), (9, 13, 9), strict=False))
            )


if __name__ == "__main__":
    try:
        tyro.cli(evaluate)
    except InputError as error:
        sys.exit(str(error))
