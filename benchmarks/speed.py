"""Time the default path beside the paper's recipe, in one run, from a new command and a prepared mesh."""

import platform
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import tyro
from rog_models.sampling.samplers import FastSampler, Sampler

from rog_models import Synthesizer
from rog_models.candidate import Candidate
from rog_models.geometry.furniture import demo_object
from rog_models.prepared import PreparedObject
from rog_models.text.reader import CommandReader

STAGES = {
    "text": (CommandReader, "read"),
    "sampling": (Sampler, "sample"),
    "IDF guidance": (FastSampler, "guide"),
    "contact solve": (Candidate, "solved"),
}
NOUNS = ("chair", "stool", "seat", "box", "crate", "table", "desk", "lamp", "bin", "basket", "barrel", "shelf", "bench")


def speed(weights: Path | None = None, device: str | None = None, runs: int = 39, onnx: bool = True) -> None:
    """Print each path's median and 99th percentile, in milliseconds a clip.

    Args:
        weights: A folder that train.py wrote; by default the starter weights.
        device: `cpu` or `cuda`; by default the GPU if there is one.
        runs: Of the default path. The baseline gets one for every thirteen.
        onnx: Time the ONNX back end too.
    """
    rog = Synthesizer(weights, device)
    chair = rog.prepare(demo_object())
    rog.warm_up()
    where = torch.cuda.get_device_name(rog.device) if rog.device.type == "cuda" else platform.machine()
    print(f"{where}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    with _stage_times() as stages:
        times = {"default": _times(rog, chair, runs)}
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    times["default, batch of 32"] = _times(rog, chair, 3, batch=32)
    times["default, goal 1 m away"] = _times(rog, chair, runs // 4, goal=(1, 0))
    times["default, goal 6 m away"] = _times(rog, chair, runs // 4, goal=(0, 6))
    for name, options, repeats in (
        ("ONNX relation model", {"relation_backend": "onnx"}, runs * onnx),
        ("baseline: paper sampler, fp32", {"sampler": "paper"}, max(runs // 13, 1)),
    ):
        if repeats:
            other = Synthesizer(weights, device, **options)  # type: ignore[arg-type]
            other.warm_up()
            times[name] = _times(other, chair, repeats)

    baseline = np.median(times["baseline: paper sampler, fp32"])
    print(f"{'':32}{'median':>9}{'99th':>9}{'baseline / it':>15}")
    for name, values in times.items():
        print(f"{name:32}{np.median(values):9.1f}{np.percentile(values, 99):9.1f}{baseline / np.median(values):15.1f}")
    print("\nThe default path's mean, by stage")
    stages["the rest"] = sum(times["default"]) - sum(stages.values())
    for name, total in stages.items():
        print(f"{name:32}{total / runs:9.1f}")
    print(f"\nPeak RAM of the default path: {memory:.2f} GB")
    if rog.device.type == "cuda":
        print(f"Peak GPU memory of all paths: {torch.cuda.max_memory_reserved() / 1e9:.2f} GB")
    print(f"Cold start to a first result: {_cold_start(weights, device):.1f} s")


def _times(rog: Synthesizer, chair: PreparedObject, runs: int, batch: int = 1, **scene: Any) -> list[float]:
    """The seeds and commands are the same for every path."""
    times = []
    for seed, verb, noun in zip(range(runs), cycle(("lift", "push", "pull")), cycle(NOUNS), strict=False):
        start = time.perf_counter()
        rog.variations(chair, f"{verb} the {noun}", batch, seed=seed, **scene)
        times.append(1000 * (time.perf_counter() - start) / batch)
    return times


@contextmanager
def _stage_times() -> Iterator[dict[str, float]]:
    totals: dict[str, float] = defaultdict(float)

    def timed(stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any) -> Any:
            start = time.perf_counter()
            result = method(*args)
            totals[stage] += 1000 * (time.perf_counter() - start)
            return result

        return wrapper

    with ExitStack() as patches:
        for stage, (owner, name) in STAGES.items():
            patches.enter_context(mock.patch.object(owner, name, timed(stage, getattr(owner, name))))
        yield totals


def _cold_start(weights: Path | None, device: str | None) -> float:
    code = "import sys, rog_models; rog_models.Synthesizer(*(word or None for word in sys.argv[1:])).warm_up()"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code, str(weights or ""), device or ""], check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    tyro.cli(speed)
