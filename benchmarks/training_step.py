"""Time a training step of each network at the paper's sizes, on random clips: eager fp32, then the faster ways."""

import time
from dataclasses import replace

import numpy as np
import torch
import tyro

from benchmarks.stand_ins import paper_sizes
from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.features import FULL_WIDTH
from rog_models.runtime import chosen_device
from training.dataset import Dataset, Example
from training.networks import PARTS, Networks
from training.presets import PRESETS
from training.process_group import ProcessGroup
from training.step import TrainStep

WAYS = {"Eager fp32": (False, False), "`--precision mixed`": (True, False), "And `--compile`": (True, True)}
WARM_UP = 3  # Steps: to compile, to record the CUDA graph, and to replay it.


def main(device: str | None = None, frames: int = 128, steps: int = 20, rounds: int = 3, layers: int = 0) -> None:
    """Print the median of some rounds of whole steps: drawing the batch, the losses, the gradients and AdamW.

    Args:
        layers: Of each network, in place of the paper's, to try the benchmark itself out.
    """
    group, paper = ProcessGroup(chosen_device(device)), PRESETS["paper"]
    paper = replace(paper, model=paper_sizes(layers))
    clips = [Example(torch.randn(frames, FULL_WIDTH), Conditions.blank(1, frames), False) for _ in range(256)]
    dataset = Dataset(clips, paper.model)
    print("| Network | Batch | Way | ms a step | Times faster |\n|---|---|---|---|---|")
    for part, batch in zip(PARTS, (paper.batch, paper.relation_batch), strict=True):
        times = []
        for way, (mixed, compiled) in WAYS.items():
            networks = Networks.new(dataset, replace(paper, batch=batch, mixed_precision=mixed), 0)
            train_step = TrainStep(getattr(networks, part), networks.losses, networks.recipe, dataset, group, compiled)
            _step_time(train_step, WARM_UP)
            times.append(np.median([_step_time(train_step, steps) for _ in range(rounds)]))
            print(f"| {part} | {batch} | {way} | {times[-1]:,.1f} | {times[0] / times[-1]:.1f} |", flush=True)


def _step_time(train_step: TrainStep, steps: int) -> float:
    start = time.perf_counter()
    for number in range(steps):
        train_step.step(0, number)
    train_step.state.check_finite(steps)  # It waits for the GPU.
    return 1000 * (time.perf_counter() - start) / steps


if __name__ == "__main__":
    tyro.cli(main)
