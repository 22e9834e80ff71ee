"""Run every GPU test and benchmark from an unpacked `gpu_pack`, within a time limit, and write one report.

Each part is a process of its own, so one that crashes or hangs costs only itself. This file imports nothing that the
pack has to carry.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
CHAIR, LIBRARIES = "chair.safetensors", "libraries"
SECONDS = 465.0


class Part(NamedTuple):
    title: str
    least_seconds: float  # That are kept for it, however long the earlier parts take.
    command: str
    on_cpu: str = ""  # More options, with which a CPU gets through it in time.


_SPEED = f"benchmarks.speed --random-clip --no-onnx --prepared {CHAIR} --baseline-runs 1"
PARTS = {
    "quality": Part("Quality beside the CPU's", 90, "benchmarks.gpu_checks quality", "--seeds 2"),
    "tests": Part("Tests", 40, "benchmarks.gpu_checks tests"),
    "starter": Part("Speed with the starter weights", 70, f"{_SPEED} --runs 20", "--runs 4"),
    "paper": Part("Speed at the paper's sizes", 100, f"{_SPEED} --runs 20 --sizes paper", "--runs 2 --layers 1"),
    "training": Part(
        "A training step", 100, "benchmarks.training_step --steps 10", "--steps 1 --rounds 1 --frames 16 --layers 1"
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser("python rog_gpu.pyz", description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="cuda", help="cuda or cuda:N; or cpu, to try the pack out")
    parser.add_argument("--output", type=Path, default=Path("gpu_report.md"))
    parser.add_argument("--seconds", type=float, default=SECONDS, help="for all parts together")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    given = parser.parse_args()
    parts, deadline, failed = [PARTS[name] for name in given.only], time.monotonic() + given.seconds, False
    with given.output.open("w", buffering=1) as report:
        print(f"# rog_ros on {given.device}\n\n{platform.platform()}, {os.cpu_count()} cores", file=report)
        for number, part in enumerate(parts, start=1):
            command = f"{part.command} {part.on_cpu * (given.device == 'cpu')}".split()
            start = time.monotonic()
            seconds = deadline - start - sum(later.least_seconds for later in parts[number:])
            outcome, said = _run([*command, "--device", given.device], seconds)
            heading = f"{part.title}: {outcome} after {time.monotonic() - start:.0f} s"
            print(f"\n## {heading}\n\n`python -m {' '.join(command)}`\n\n{said}", file=report)
            print(heading, flush=True)
            failed |= outcome != "passed"
    return int(failed)


def _run(command: list[str], seconds: float) -> tuple[str, str]:
    """How it ended, and all that it printed."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / LIBRARIES)))}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            arguments = [sys.executable, "-u", "-m", *command]
            code = subprocess.call(arguments, stdout=log, stderr=log, cwd=ROOT, env=environment, timeout=seconds)
        except subprocess.TimeoutExpired:
            outcome = "OUT OF TIME"
        else:
            outcome = "FAILED" if code else "passed"
        log.seek(0)
        return outcome, log.read()


if __name__ == "__main__":
    sys.exit(main())
