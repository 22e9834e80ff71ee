"""Seconds for whole commands, each in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro

from rog_models.geometry.furniture import demo_object


def main(runs: int = 5) -> None:
    """Print medians. CLIP's checkpoint must have been downloaded."""
    rog = str(Path(sys.executable).with_name("rog"))
    with tempfile.TemporaryDirectory() as folder:
        demo_object().export(Path(folder, "chair.stl"))
        generate = [rog, "generate", "chair.stl", "lift the chair", "--seed", "0", "-o", "out.npz"]
        warm_up = [sys.executable, "-c", "import rog_models; rog_models.Synthesizer().warm_up()"]
        commands = {
            "`rog --help`": ([rog, "--help"], runs),
            "`rog generate`, the first time after installing": (generate, 1),
            "`rog generate`, a cold start to a saved result": (generate, runs),
            "`Synthesizer().warm_up()`, imports included": (warm_up, runs),
            "`rog export` to `.glb`": ([rog, "export", "out.npz", "-o", "out.glb"], runs),
        }
        print("| Command | Seconds |\n|---|---|")
        for name, (command, count) in commands.items():
            print(f"| {name} | {np.median([_seconds(command, folder) for _ in range(count)]):.2f} |", flush=True)


def _seconds(command: list[str], folder: str) -> float:
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": folder}
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    tyro.cli(main)
