"""How long a large mesh takes to read and check: python -m benchmarks.meshes [--triangles N] [--kinds stl ply ...]"""

import tempfile
import time
from pathlib import Path

import trimesh
import tyro

from rog_models.geometry.reading import load_mesh


def main(triangles: int = 2_000_000, kinds: tuple[str, ...] = ("glb", "ply", "stl", "obj")) -> None:
    """Write a ring in each format, and print the processor time that loading it takes."""
    sections = round((triangles / 2) ** 0.5)
    ring = trimesh.creation.torus(0.3, 0.1, major_sections=sections, minor_sections=sections, process=False)
    with tempfile.TemporaryDirectory() as folder:
        for kind in kinds:
            ring.export(path := Path(folder, f"ring.{kind}"))
            start = time.process_time()
            mesh = load_mesh(path, up="z")
            seconds = time.process_time() - start
            print(f"{kind}: {len(mesh.faces):,} triangles, {path.stat().st_size / 1e6:.0f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    tyro.cli(main)
