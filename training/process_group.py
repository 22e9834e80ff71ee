"""The processes that train together under torchrun, or the one that trains alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from rog_models.diffusion.conditions import Conditions
from rog_models.errors import InputError
from rog_models.runtime import chosen_device
from training.dataset import Batch

TIMEOUT = timedelta(hours=6)  # The others wait while the main process prepares the examples.


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    @contextmanager
    def joined(cls, device: str | None) -> Iterator["ProcessGroup"]:
        if not distributed.is_torchelastic_launched():
            yield cls(chosen_device(device))
            return
        if (device or "cuda").startswith("cuda") and torch.cuda.is_available():
            device = f"cuda:{os.environ['LOCAL_RANK']}"  # All processes must agree, so none falls back to the CPU.
        where = chosen_device(device)
        if where.type == "cuda":
            torch.cuda.set_device(where)
        distributed.init_process_group("nccl" if where.type == "cuda" else "gloo", timeout=TIMEOUT)
        try:
            yield cls(where, distributed.get_rank(), distributed.get_world_size())
        finally:
            distributed.destroy_process_group()

    @property
    def is_main(self) -> bool:
        """The main process alone writes files."""
        return self.rank == 0

    def barrier(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def synchronised(self, module: nn.Module) -> nn.Module:
        return DistributedDataParallel(module) if self.size > 1 else module

    def check(self, *batch_sizes: int) -> None:
        if uneven := [size for size in batch_sizes if size % self.size]:
            raise InputError(f"A batch of {uneven[0]} cannot be shared equally among {self.size} processes.")

    def share(self, batch: Batch) -> Batch:
        """This process's rows of a batch that all have drawn alike, on its device."""
        own = [part[self.rank :: self.size].contiguous() for part in (batch[0], *batch[1])]
        if self.device.type == "cuda":  # Only a copy from pinned memory does not wait for the GPU's earlier work.
            own = [part.pin_memory().to(self.device, non_blocking=True) for part in own]
        return own[0], Conditions(*own[1:])
