"""Seconds from a mesh file to a prepared object, from 12 to two million triangles."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import trimesh
import tyro

from rog_models.geometry.furniture import block, demo_object
from rog_models.geometry.reading import load_mesh
from rog_models.prepared import PreparedObject


def main(kinds: tuple[str, ...] = ("glb", "ply", "stl", "obj")) -> None:
    """Print the time to read and check each mesh in each format, and then to make its distance grid."""
    print("| Mesh | Triangles |", *(f"Read `.{kind}` |" for kind in kinds), "Prepare |")
    print("|---" * (len(kinds) + 3) + "|")
    PreparedObject.of(load_mesh(demo_object()))  # Imports and compiles.
    with tempfile.TemporaryDirectory() as folder:
        for name, made in _meshes():
            seconds = []
            for kind in kinds:
                made.export(path := Path(folder, f"mesh.{kind}"))
                start = time.perf_counter()
                mesh = load_mesh(path, up="z")
                seconds.append(time.perf_counter() - start)
            start = time.perf_counter()
            PreparedObject.of(mesh)
            seconds.append(time.perf_counter() - start)
            print(f"| {name} | {len(mesh.faces):,} |", *(f"{value:.2f} |" for value in seconds), flush=True)


def _meshes() -> Iterator[tuple[str, trimesh.Trimesh]]:
    yield "Box", block((0.4, 0.5, 0.6))
    yield "Chair", demo_object()
    for sections in 100, 316, 1000:
        yield "Ring", trimesh.creation.torus(0.3, 0.1, major_sections=sections, minor_sections=sections, process=False)
    yield "Ball", trimesh.creation.icosphere(8, 0.3)  # The hardest case: inside it, all triangles are about as near.


if __name__ == "__main__":
    tyro.cli(main)
