"""Seconds and megabytes for each export, on a small and a large input."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import tyro

from rog_models import Interaction, Synthesizer
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.export import FORMATS, Body, export

_BY_FRAME = ("joint_positions", "joint_rotations", "object_position", "object_rotation", "contacts")


def main(avatar: Path | None = None, subdivisions: int = 6, frames: int = 900) -> None:
    """Time each format on a carried chair, then on the same chair subdivided and the clip repeated.

    Args:
        avatar: A rigged humanoid to time as well.
        subdivisions: Each makes four triangles of one.
        frames: The length of the large clip.
    """
    body = Avatar.load(avatar) if avatar else None
    small = Synthesizer().generate(demo_object(), "carry the chair", seed=0, rest_offsets=body and body.rest_offsets)
    fine = demo_object()
    for _ in range(subdivisions):
        fine = fine.subdivide()
    looped = {name: getattr(small, name)[np.arange(frames) % small.frames] for name in _BY_FRAME}
    large = replace(small, object_vertices=fine.vertices, object_faces=fine.faces, **looped)
    print(
        "| Format |", " | ".join(f"{c.frames} frames, {len(c.object_faces):,} triangles" for c in (small, large)), "|"
    )
    print("|---|---|---|")
    for ending, person in [(ending, None) for ending in FORMATS] + [(".glb", body)] * bool(body):
        _timed(small, ending, person)  # Imports and compiles.
        cells = [_timed(clip, ending, person) for clip in (small, large)]
        print(f"| `{ending}`{' on the avatar' * bool(person)} | {' | '.join(cells)} |", flush=True)


def _timed(clip: Interaction, ending: str, body: Body) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, f"clip{ending}"), time.process_time()
        export(clip, path, body)
        return f"{time.process_time() - start:.3f} s, {path.stat().st_size / 1e6:.2f} MB"


if __name__ == "__main__":
    tyro.cli(main)
