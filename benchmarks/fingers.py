"""How well and how quickly the fingers hold objects that nothing was tuned on."""

import contextlib
import time
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from rog_models import InputError, Interaction, Synthesizer
from rog_models.body.grasping import Handling, finger_rotations
from rog_models.prepared import PreparedObject
from rog_tools.render.pictures import hand_sheet
from training.evaluation.hands import finger_figures
from training.evaluation.meshes import designs


def main(files: tuple[Path, ...] = (), /, picture: Path | None = None) -> None:
    """Carry and push each mesh file, or else each of the evaluation's designs. `picture` gets close-ups."""
    rog, clips = Synthesizer(), list[Interaction]()
    meshes: list[Any] = list(files or designs().values())
    for seed, mesh in enumerate(meshes):
        for command in "carry it", "push it":
            with contextlib.suppress(InputError):
                clips.append(rog.generate(mesh, command, seed=seed))
    rows = [finger_figures(clip) | {"milliseconds": _milliseconds(clip), "seconds": clip.duration} for clip in clips]
    print(f"| {len(clips)} clips of {2 * len(meshes)} | Least | Median | Most |\n|---|---|---|---|")
    for name in rows[0]:
        values = np.nanpercentile([row[name] for row in rows], (0, 50, 100))
        print(f"| `{name}` | " + " | ".join(f"{value:.2f}" for value in values) + " |")
    if picture:
        hand_sheet(clips).save(picture)


def _milliseconds(clip: Interaction) -> float:
    """Of this thread's processor time, to solve the fingers again."""
    prepared = PreparedObject.within(clip)
    motion, start = Handling.of(prepared.motion(clip)), time.thread_time()
    finger_rotations(motion, prepared.shape, prepared.mesh)
    return 1000 * (time.thread_time() - start)


if __name__ == "__main__":
    tyro.cli(main)
