"""Score a set of weights. docs/quality.md defines the product's figures, and docs/experiments.md the paper's."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

sys.path.insert(0, str(Path(__file__).parents[1]))  # So that it runs from a checkout that is not installed.

import tyro
from trimesh import Trimesh

from rog_models import InputError, Synthesizer, World
from rog_models.config import Guidance
from rog_models.diffusion.weights import STARTER, Weights
from rog_models.runtime import chosen_device
from training.command import run_command
from training.data import read_clips
from training.evaluation.errands import score_errands
from training.evaluation.handling import household_things, ranges, score_following, score_handling
from training.evaluation.household import Thing
from training.evaluation.matched import MatchedGenerator, Method, can_match
from training.evaluation.meshes import designs, validation_meshes
from training.evaluation.product import COMMANDS, ProductEvaluation
from training.evaluation.routes import medians, score_routes, scored
from training.evaluation.scored_set import Part, ScoredSet
from training.evaluation.scores import print_tables
from training.evaluation.table import paper_table
from training.storage import save_json
from training.walks.walk_set import bvh_files, read_walks

FORMAT_VERSION = 1


def evaluate(
    weights: Path | None = None,
    data: Path | None = None,
    meshes: Part = "test",
    only: Literal["product", "paper"] | None = None,
    seeds: int = 4,
    scenes: int = 0,
    sampler: Literal["fast", "paper"] | None = None,
    solve: bool = True,
    guidance: bool = True,
    smplx: Path | None = None,
    device: str | None = None,
    json_file: Annotated[Path | None, tyro.conf.arg(name="json")] = None,
    picture: Path | None = None,
    routes: int = 0,
    errands: int = 0,
    worlds: tuple[Path, ...] = (),
    things: int = 0,
    objects: tuple[Path, ...] = (),
) -> None:
    """Print the product's figures, for each action on each mesh; and with data, the paper's table.

    Args:
        weights: A folder that train.py wrote; by default the starter weights.
        data: The data set. It adds the paper's table, the test split's unseen scans, and novelty.
        meshes: Which meshes and clips. Tune on `validation`; `test` is for the final score.
        only: One of the two parts.
        seeds: For each mesh and verb, and for each clip.
        scenes: Score this many random directed scenes, and nothing else.
        sampler: By default that of the weights' preset: `fast` for the starter's.
        solve: Without the contact solve, the figures are the networks' own. The paper's preset with the paper's
            sampler is never solved.
        guidance: Whether IDF guidance is on.
        smplx: A folder with SMPL-X's model files, for the paper's measure of collision.
        device: `cpu` or `cuda`; by default the GPU if there is one.
        json_file: Write the figures, and each request's, to this file.
        picture: Write a contact sheet of some results on the meshes to this file.
        routes: Score the walk on this many random routes, beside the test split's BVH files, and nothing else.
        errands: Score this many errands in generated flats, and nothing else.
        worlds: Files of worlds, which then take half of the errands.
        things: Score the handling of this many household things and, with data, of its object paths; nothing else.
        objects: Mesh files, which are then scored as things too.
    """
    if seeds < 1 or min(scenes, routes, errands, things) < 0:
        raise InputError("seeds must be at least 1; scenes, routes, errands and things must be at least 0.")
    loaded, where = Weights.load(weights or STARTER), chosen_device(device)
    sampler = sampler or ("fast" if loaded.config.track_frame else "paper")
    solve = solve and (loaded.config.track_frame or sampler == "fast")
    method = Method(sampler, solve, Guidance() if guidance else Guidance(steps=0))

    report: dict[str, Any] = {}
    if only != "paper" and set(COMMANDS) & set(loaded.actions):
        rog = Synthesizer(weights, device, sampler, solve=solve, guidance=method.guidance)
        if things:
            report |= _things(rog, data, objects, meshes, things, seeds)
        elif errands:
            report |= _errands(rog, worlds, meshes, errands)
        elif routes:
            report |= _routes(rog, data, meshes, routes)
        else:
            report |= _product(rog, data, meshes, seeds, scenes, picture)
    if data and only != "product" and not (scenes or routes or errands or things):
        scored_set = ScoredSet.of(data, meshes, partial(can_match, loaded), seeds, where, smplx)
        report["paper"] = paper_table(scored_set, MatchedGenerator(loaded, method, where))
    if not report:
        raise InputError(
            f"Nothing to score: the paper's table needs --data, and the product's one of {tuple(COMMANDS)}."
        )
    if json_file:
        save_json(json_file, {"format_version": FORMAT_VERSION, "method": method} | report)


def _things(
    rog: Synthesizer, data: Path | None, files: tuple[Path, ...], part: Part, count: int, each: int
) -> dict[str, Any]:
    seed, meshes = 1 if part == "validation" else 1000, {file: rog.prepare(file).mesh for file in files}
    given = {file.stem: Thing(Trimesh(own.vertices, own.faces), None, "move it", file) for file, own in meshes.items()}
    scores = {"handling": score_handling(rog, household_things(count, seed) | given, each, seed)}
    if data:
        training = read_clips(data, "train")
        tested = read_clips(data, "test") if part == "test" else [clip for clip in training if clip.for_validation]
        others = [clip for clip in training if clip not in tested]
        scores["following"] = score_following(rog, tested, others)
    tables = {name: ranges(list(own.values())) for name, own in scores.items()}
    print_tables(tables)
    return tables | {"requests": scores}


def _errands(rog: Synthesizer, files: tuple[Path, ...], part: Part, count: int) -> dict[str, Any]:
    scores = score_errands(rog, list(map(World.load, files)), count, seed=int(part == "validation"))
    print(f"{sum(not score['refused'] for score in scores)} of {len(scores)} errands were done.")
    print_tables(tables := {"errands": medians(scores)})
    return tables | {"requests": scores}


def _routes(rog: Synthesizer, data: Path | None, part: Part, count: int) -> dict[str, Any]:
    objects = [rog.prepare(mesh) for mesh in (validation_meshes() if part == "validation" else designs()).values()]
    scores = score_routes(rog, objects, count, seed=int(part == "validation"))
    tables = {"routes": medians(scores)}
    if data and part == "test" and (files := bvh_files(data, "test")):
        tables["captured walks"] = medians([scored(walk.motion) for walk in read_walks(files).walks])
    print_tables(tables)
    return tables | {"requests": scores}


def _product(
    rog: Synthesizer, data: Path | None, part: Part, seeds: int, scenes: int, picture: Path | None
) -> dict[str, Any]:
    training = read_clips(data, "train") if data else []
    tested = read_clips(data, "test") if data and part == "test" else []
    seen = {clip.object_name for clip in training}
    scans = {clip.object_name: clip.mesh for clip in tested if clip.object_name not in seen}
    evaluation = ProductEvaluation.of(
        rog, validation_meshes() if part == "validation" else designs() | scans, seeds, scenes
    )
    print(f"{len(evaluation.requests)} requests on {len(evaluation.scorers)} {part} meshes")
    report = evaluation.report(set(scans), training)
    if picture and evaluation.made:
        evaluation.save_picture(picture)
    return report


if __name__ == "__main__":
    run_command(evaluate)
