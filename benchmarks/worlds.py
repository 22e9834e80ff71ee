"""Time reading and preparing worlds, and the share of an errand's time that goes into planning."""

import time
from pathlib import Path

import numpy as np
import trimesh
import tyro

from benchmarks.speed import stage_times
from rog_models import Synthesizer, World, pipeline
from rog_models.geometry.furniture import demo_object, joined
from rog_models.world.flats import wall
from rog_models.world.part import Part
from training.evaluation.errands import errands


def main(files: tuple[Path, ...] = (), /, count: int = 40) -> None:
    """Print a row for each file and for a generated hall of 100 rooms, and then medians over errands in flats."""
    rog = Synthesizer()
    rog.warm_up()
    print("| World | Parts | Triangles | Seconds to read and prepare |\n|---|---|---|---|")
    for file in *files, None:
        start = time.perf_counter()
        world = (World.load(file) if file else _hall()).warm_up()
        seconds, triangles = time.perf_counter() - start, sum(len(part.mesh.faces) for part in world.parts)
        print(f"| {file.name if file else '100 x 100 m'} | {len(world.parts)} | {triangles:,} | {seconds:.2f} |")
    start = time.perf_counter()
    clip = rog.generate(demo_object(), "carry it", world=world, object_at=(1.5, 1.5), goal=(95, 91), seed=0)
    print(f"\nAcross the last: {clip.duration:.0f} s of motion in {time.perf_counter() - start:.1f} s.")

    rows = []
    for seed, errand in enumerate(errands([], count, seed=2)):
        mesh = errand.world.warm_up()[errand.part] if errand.part else None
        if mesh:
            rog.prepare(mesh)
        with stage_times({"legs": (pipeline, "legs"), "plan": (pipeline, "plan")}) as planning:
            start = time.perf_counter()
            clip = rog.generate(mesh, errand.command, world=errand.world, seed=seed, **errand.options)
            taken = time.perf_counter() - start
        rows.append((1000 * taken, clip.duration / taken, sum(planning.values()) / (1000 * taken)))
    print("\n| Errands in flats | Median | 10th percentile | 90th |\n|---|---|---|---|")
    for name, values in zip(("Milliseconds", "Times real time", "Planning's share"), np.transpose(rows), strict=True):
        print(f"| {name} | " + " | ".join(f"{value:.3g}" for value in np.percentile(values, (50, 10, 90))) + " |")


def _hall() -> World:
    """Rooms of 10 m with a door in every wall, and dense balls strewn over them."""
    corners = [(along, across) for along in range(0, 100, 10) for across in range(0, 101, 10)]
    walls = joined(
        *(p for a, b in corners for p in wall((b, a), (b, a + 10), (5, 1)) + wall((a, b), (a + 10, b), (3, 1)))
    )
    ball, places = trimesh.creation.icosphere(5, 0.5), np.random.default_rng(0).uniform(3, 90, (245, 2))
    balls = [Part.of("ball", ball.vertices + np.append(place, 0.5), ball.faces) for place in places]
    return World([Part.of("walls", walls.vertices, walls.faces), *balls])


if __name__ == "__main__":
    tyro.cli(main)
