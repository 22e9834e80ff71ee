"""Time the default path beside the paper's recipe, in one run, from a new command and a prepared mesh."""

import platform
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, Literal
from unittest import mock

import numpy as np
import torch
import tyro

from benchmarks import stand_ins
from rog_models import InputError, Synthesizer, pipeline
from rog_models.diffusion.guidance import FinalGuide
from rog_models.diffusion.sampler import Sampler
from rog_models.language.reader import CommandReader
from rog_models.prepared import PreparedObject

STAGES = {
    "Reading the command": (CommandReader, "steps"),
    "Planning": (pipeline, "plan"),
    "Sampling": (Sampler, "sample"),
    "IDF guidance: the relation model": (FinalGuide, "propose"),
    "IDF guidance: the solver": (pipeline, "fitted_to_field"),
    "Contact solve": (pipeline, "solve_segment"),
}
BATCH = 32
TEN_SECONDS = {"duration": 10.0}


def speed(
    sizes: Literal["starter", "paper"] = "starter",
    device: str | None = None,
    runs: int = 100,
    baseline_runs: int = 3,
    onnx: bool = True,
    random_clip: bool = False,
    prepared: Path | None = None,
    layers: int = 0,
) -> None:
    """Print each path's median and 99th percentile in milliseconds a clip, the stages, and the memory.

    Args:
        sizes: The starter weights, or random weights of the paper's sizes with the quality gate off.
        device: `cpu` or `cuda`; by default the GPU if there is one.
        runs: Of the default path.
        baseline_runs: Of the baseline. On a GPU, it also runs once as a batch.
        onnx: Time the ONNX back end too.
        random_clip: Give CLIP's text tower random weights, for a machine that lacks the real ones.
        prepared: A file for the prepared chair. Once it is written, a machine with no mesh library can read it.
        layers: Of each network, in place of the paper's, to try the benchmark itself out.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        chair, weights = stand_ins.demo_chair(prepared or folder / "chair.safetensors"), None
        if random_clip:
            print("CLIP's text tower has random weights.")
            stack.enter_context(stand_ins.random_clip(folder / "clip.safetensors"))
        if sizes == "paper":
            print("The networks have the paper's sizes and random weights, and the quality gate is off.")
            weights = stack.enter_context(stand_ins.random_paper_weights(folder / "weights", layers))

        def timer(**options: Any) -> _Timer:
            return _Timer(Synthesizer(weights, device, **options), chair)

        _report(timer, sizes == "starter", runs, baseline_runs, onnx)


@dataclass(frozen=True)
class _Timer:
    rog: Synthesizer
    chair: PreparedObject

    def times(
        self, scenes: Iterable[dict[str, Any]], verbs: tuple[str, ...] = ("lift",), count: int = 1
    ) -> list[float]:
        """Every path gets the same seeds and commands, and has seen none of the words."""
        times = []
        for seed, (scene, verb) in enumerate(zip(scenes, cycle(verbs))):
            self.rog._clip._slot.cache_clear()  # type: ignore[attr-defined]
            start = time.perf_counter()
            self.rog.variations(self.chair, f"{verb} the chair", count, seed=seed * count, **scene)
            times.append(1000 * (time.perf_counter() - start) / count)
        return times


def _report(timer: Callable[..., _Timer], trained: bool, runs: int, baseline_runs: int, onnx: bool) -> None:
    default, verbs = timer(), ("lift", "push", "pull")
    default.rog.warm_up(default.chair)
    device = default.rog.device
    on_gpu = device.type == "cuda"
    where = torch.cuda.get_device_name(device) if on_gpu else platform.machine()
    print(f"{where}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")

    first = default.times({"duration": frames / 30} for frames in range(195, 450 if trained else 330, 15))
    with stage_times(STAGES) as stages:
        single = default.times([TEN_SECONDS] * runs)
    batched = default.times([TEN_SECONDS] * max(runs // 20, 1), count=BATCH)
    others = {f"Default, the first use of each of {len(first)} lengths": first}
    if trained:
        others["Default, lifts, pushes and pulls of their usual lengths"] = default.times([{}] * runs, verbs)
        for metres in 1, 6, 30:
            others[f"Default, a goal {metres} m away"] = default.times([{"goal": (0, metres)}] * (runs // 2 + 1), verbs)
        for minutes in 1, 10:
            slow = [{"duration": 60 * minutes, "goal": (0, 20 * minutes), "pace": 0.5}] * (10 // minutes)
            others[f"Default, a carry of {minutes} min"] = default.times(slow)
        whole = default.rog.generate(default.chair, "lift it", goal=(0, 6), seed=0)
        moments = ({"after": whole.until(t), "goal": (3, 3)} for t in np.linspace(0, whole.duration, runs // 2 + 1))
        others["Default, an interruption"] = default.times(moments)
    memory = _memory(device)

    paper = timer(sampler="paper")
    paper.times([TEN_SECONDS])  # Its warm-up.
    baseline = paper.times([TEN_SECONDS] * baseline_runs)
    baseline_batched = paper.times([TEN_SECONDS] * on_gpu, count=BATCH)

    print("| Milliseconds a clip | Runs | Median | 99th percentile | Times faster |\n|---|---|---|---|---|")
    _row("Baseline, 10 s", baseline, [])
    _row("Default, 10 s", single, baseline)
    if on_gpu:
        _row(f"Baseline, 10 s, {BATCH} variations", baseline_batched, [])
    _row(f"Default, 10 s, {BATCH} variations", batched, baseline_batched)
    about_onnx = _onnx_row(timer, runs, baseline) if onnx else "ONNX Runtime was not tried."
    for name, times in others.items():
        _row(name, times, [])
    print("\n| Stage of the default path, 10 s | Mean, ms |\n|---|---|")
    for name, total in (stages | {"Ranking and measuring": sum(single) - sum(stages.values())}).items():
        print(f"| {name} | {total / runs:.1f} |")
    print(f"\n{memory}\n{about_onnx}")


def _onnx_row(timer: Callable[..., _Timer], runs: int, baseline: list[float]) -> str:
    try:
        other = timer(relation_backend="onnx")
    except InputError as error:
        return f"ONNX was not timed: {error}"
    other.rog.warm_up(other.chair)
    _row("Default, 10 s, the relation model in ONNX Runtime", other.times([TEN_SECONDS] * runs), baseline)
    return f"ONNX Runtime ran with its {other.rog.device.type.upper()}ExecutionProvider; no other was tried."


def _row(name: str, times: list[float], baseline: list[float]) -> None:
    ratio = f"{np.median(baseline) / np.median(times):.0f}" if baseline else ""
    print(f"| {name} | {len(times)} | {np.median(times):,.1f} | {np.percentile(times, 99):,.1f} | {ratio} |")


def _memory(device: torch.device) -> str:
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    told = f"The default path peaked at {peak / 1e9:.2f} GB of RAM."
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        told += f" Torch reserved up to {torch.cuda.max_memory_reserved(device) / 1e9:.2f} GB of the GPU,"
        told += f" of which {(total - free) / 1e9:.2f} GB are now in use by all processes, contexts included."
    return told


@contextmanager
def stage_times(stages: dict[str, tuple[Any, str]]) -> Iterator[dict[str, float]]:
    """Milliseconds in each stage, which is an owner's function.

    Each ends by reading its result on the host, so a GPU's time falls in the right one.
    """
    totals: dict[str, float] = defaultdict(float)

    def timed(stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any) -> Any:
            start = time.perf_counter()
            result = method(*args)
            totals[stage] += 1000 * (time.perf_counter() - start)
            return result

        return wrapper

    with ExitStack() as patches:
        for stage, (owner, name) in stages.items():
            patches.enter_context(mock.patch.object(owner, name, timed(stage, getattr(owner, name))))
        yield totals


if __name__ == "__main__":
    tyro.cli(speed)
