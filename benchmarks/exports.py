"""Seconds and megabytes for each export, on a small and a large input."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from numpy.typing import ArrayLike

from rog_models import Interaction, Synthesizer
from rog_models.geometry.furniture import demo_object
from rog_tools.avatar.avatar import Avatar
from rog_tools.export import FORMATS, Body, export

_BY_FRAME = ("joint_positions", "joint_rotations", "object_position", "object_rotation", "contacts")


def small_and_large(rest_offsets: ArrayLike | None = None) -> tuple[Interaction, Interaction]:
    """A carried chair; and the same ten times over, with the chair subdivided six times."""
    small = Synthesizer().generate(demo_object(), "carry the chair", seed=0, rest_offsets=rest_offsets)
    fine = demo_object()
    for _ in range(6):
        fine = fine.subdivide()
    looped: dict[str, Any] = {name: np.concatenate([getattr(small, name)] * 10) for name in _BY_FRAME}
    return small, replace(small, object_vertices=fine.vertices, object_faces=fine.faces, **looped)


def main(avatar: Path | None = None) -> None:
    """Time each format once its libraries are loaded.

    Args:
        avatar: A rigged humanoid to time as well.
    """
    body = Avatar.load(avatar) if avatar else None
    small, large = small_and_large(body.rest_offsets if body else None)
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
        path, start = Path(folder, f"clip{ending}"), time.perf_counter()
        export(clip, path, body)
        return f"{time.perf_counter() - start:.3f} s, {path.stat().st_size / 1e6:.2f} MB"


if __name__ == "__main__":
    tyro.cli(main)
