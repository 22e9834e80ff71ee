"""What the networks run on: the device, the precision, the threads and the memory."""

import ctypes
import gc
import logging
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

from rog_models.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OLDEST_DRIVER = {"12": 525, "13": 580}  # NVIDIA's driver version for each major version of CUDA, on Linux.
_BFLOAT16: dict[torch.device, bool] = {}  # torch.compile would trace through a `functools.cache`, and fail.
_CACHE_CLEARERS: list[Callable[[], None]] = []


def chosen_device(name: str | torch.device | None) -> torch.device:
    """The named device. Without a name, the GPU if torch can compute on it, and otherwise the CPU.

    A GPU that cannot be used is an `InputError` if it was named, and one logged line if not. Both give the cause.
    """
    if not name:
        return _default_device()
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        raise InputError(f"Unknown device {name!r}; use 'cpu', 'cuda' or 'cuda:N'.") from error
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"The device {name!r} is not supported; use 'cpu', 'cuda' or 'cuda:N'.")
    try:
        return _working_gpu(device.index) if device.type == "cuda" else device
    except _UnusableGpu as cause:
        raise InputError(f"The device {str(name)!r} was asked for, but {cause}.") from cause


class _UnusableGpu(Exception):
    """Its text is a clause that gives the cause."""


def _default_device() -> torch.device:
    with warnings.catch_warnings(record=True, action="always") as driver_warnings:
        present = torch.cuda.is_available() or torch.cuda.device_count()  # The count also sees past an old driver.
    if present or driver_warnings:
        try:
            return _working_gpu(None)
        except _UnusableGpu as cause:
            logging.getLogger(__name__).warning("Running on the CPU, because %s.", cause)
    return torch.device("cpu")


def _working_gpu(index: int | None) -> torch.device:
    """That GPU, or this thread's current one, once a trial computation has run on it."""
    library = f"torch {torch.__version__}"
    if not torch.backends.cuda.is_built():
        raise _UnusableGpu(f"{library} was built without CUDA")
    with warnings.catch_warnings(action="ignore"):  # Torch's own run to many lines.
        try:
            current = torch.cuda.current_device()  # Starts the driver.
        except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
            raise _UnusableGpu(f"{library} cannot start CUDA ({_gist(error)}){_driver_advice(error)}") from error
        device = torch.device("cuda", current if index is None else index)
        if not 0 <= device.index < torch.cuda.device_count():
            raise _UnusableGpu(f"torch sees {torch.cuda.device_count()} GPUs")
        try:
            ones = torch.ones(8, 8, device=device)
            (ones @ ones).sum().item()
        except RuntimeError as error:
            card, (major, minor) = torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device)
            raise _UnusableGpu(
                f"{library}, built for {' '.join(torch.cuda.get_arch_list())}, "
                f"cannot compute on the {card}, which is sm_{major}{minor} ({_gist(error)})"
            ) from error
    # cuDNN's attention makes a new plan for every shape on every thread. Torch has one switch for the whole process.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def _gist(error: Exception) -> str:
    """The first sentence of one of torch's errors."""
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")


def _driver_advice(error: Exception) -> str:
    if "fork" in str(error):
        return "; start processes with the 'spawn' method"
    major = str(torch.version.cuda).partition(".")[0]
    version = f", version {_OLDEST_DRIVER[major]} or later" if major in _OLDEST_DRIVER else ""
    return f"; it needs a GPU with an NVIDIA driver for CUDA {major}{version}" if torch.version.cuda else ""


class Constant:
    """A fixed tensor that is copied to each device only once, because a copy to a GPU waits for its queued work."""

    def __init__(self, values: Tensor) -> None:
        self._values, self._copies = values, {values.device: values}

    def on(self, device: torch.device) -> Tensor:
        if device not in self._copies:
            self._copies[device] = self._values.to(device)
        return self._copies[device]


def has_bfloat16(device: torch.device) -> bool:
    """Whether this device multiplies bfloat16 matrices in hardware."""
    if device not in _BFLOAT16:
        _BFLOAT16[device] = (
            torch.cuda.get_device_capability(device)[0] >= 8  # Ampere and later.
            if device.type == "cuda"
            else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        )
    return _BFLOAT16[device]


def autocast(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16 where the hardware has it; elsewhere it would be slower."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device), cache_enabled=False)


def in_reduced_precision(network: nn.Module) -> Callable[..., Tensor]:
    """A function that runs the network under `autocast`. This rounds the network's matrices in place, once."""
    device = next(network.parameters()).device
    if has_bfloat16(device):
        for layer in network.modules():
            if isinstance(layer, nn.Linear | nn.MultiheadAttention):
                layer.bfloat16()

    def run(*inputs: object) -> Tensor:
        with autocast(device):
            return network(*inputs)

    return run


@contextmanager
def single_threaded() -> Iterator[None]:
    """Within the block, torch uses one thread for the work of this thread and of threads that start meanwhile."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def request_lock() -> "threading.RLock":
    """A re-entrant lock that `os.fork` waits for, so that no child process inherits a request that is half done."""
    lock = threading.RLock()
    if sys.platform != "win32":
        alive = weakref.ref(lock)

        def acquire() -> None:
            if held := alive():
                held.acquire()

        def release() -> None:
            if held := alive():
                held.release()

        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)
    return lock


def cached_until_released(function: _Function) -> _Function:
    """Like `functools.cache`, for results that hold much memory. `release_memory` forgets them."""
    cached = cache(function)
    _CACHE_CLEARERS.append(cached.cache_clear)
    return cast(_Function, cached)


def release_memory() -> None:
    """Give the memory of models that are no longer referenced back to the system and to the GPU's driver.

    Models that are still referenced keep working. This never starts CUDA.
    """
    for clear in _CACHE_CLEARERS:
        clear()
    gc.collect()
    torch.cuda.empty_cache()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # glibc otherwise keeps the pages that were freed.


if sys.platform != "win32":
    # A forked child inherits OpenMP's record of its threads but not the threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
