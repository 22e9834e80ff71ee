"""Where the networks run, in what precision, and on how many threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from rog_models.errors import InputError

_BFLOAT16: dict[torch.device, bool] = {}  # torch.compile would trace through a `functools.cache`, and fail.


def chosen_device(name: str | torch.device | None) -> torch.device:
    """The GPU when there is one, unless a device is named."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise InputError(f"Unknown device {name!r}; use 'cpu', 'cuda' or 'cuda:N'.") from error
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"The device {name!r} is not supported; use 'cpu', 'cuda' or 'cuda:N'.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"The device {name!r} was asked for, but torch sees {torch.cuda.device_count()} GPUs.")
    if device.type == "cuda" and device.index is None:  # Each thread has a current GPU of its own.
        return torch.device("cuda", torch.cuda.current_device())
    return device


class Constant:
    """A table that is copied to a device once. Every copy to a GPU waits for all the work before it."""

    def __init__(self, values: Tensor) -> None:
        self._values, self._copies = values, {values.device: values}

    def on(self, device: torch.device) -> Tensor:
        if device not in self._copies:
            self._copies[device] = self._values.to(device)
        return self._copies[device]


def has_bfloat16(device: torch.device) -> bool:
    if device not in _BFLOAT16:
        _BFLOAT16[device] = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if device.type == "cuda"
            else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        )
    return _BFLOAT16[device]


def autocast(device: torch.device) -> torch.autocast:
    """Matrix products in bfloat16 where the hardware has it; elsewhere it would be slower."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device), cache_enabled=False)


def in_reduced_precision(network: nn.Module) -> Callable[..., Tensor]:
    """The network under `autocast`. Its matrices are rounded in place, once, and not on every call."""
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
    """Torch starts no pool of threads for this thread, nor for those that begin meanwhile."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
