"""CUDA graphs, which start a network's hundreds of small kernels in one call."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class _Capture:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Graphed:
    """A function of tensors, which is run on a device wherever they are. Threads may share one.

    Inputs of a shape that was captured replay its graph. Others run as they are, so no call waits for a capture.
    """

    def __init__(self, function: Callable[..., Tensor], device: torch.device) -> None:
        self._function, self._device = function, device
        self._captures: dict[tuple[torch.Size, ...], _Capture] = {}
        self._turn = threading.Lock()

    @torch.no_grad()
    def __call__(self, *inputs: Tensor) -> Tensor:
        capture = self._captures.get(_shapes(inputs))
        if capture is None:
            return self._function(*(tensor.to(self._device) for tensor in inputs))
        with self._turn, torch.cuda.device(self._device):
            for static, tensor in zip(capture.inputs, inputs, strict=True):
                static.copy_(tensor, non_blocking=True)
            capture.graph.replay()
            return capture.output.clone()

    @torch.no_grad()
    def capture(self, *examples: Tensor) -> None:
        """Off a GPU it does nothing. The function must not read a tensor's value, or use one that is on the CPU."""
        if self._device.type != "cuda" or _shapes(examples) in self._captures:
            return
        with self._turn, torch.cuda.device(self._device):
            inputs = [tensor.to(self._device, copy=True) for tensor in examples]
            for _ in range(3):  # Libraries must load and choose their kernels before the capture.
                self._function(*inputs)
            # These graphs run one at a time and their output is copied out at once, so they can share their memory.
            pool = next((capture.graph.pool() for capture in self._captures.values()), None)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=pool, stream=self._stream, capture_error_mode="thread_local"):
                output = self._function(*inputs)
            self._captures[_shapes(examples)] = _Capture(graph, inputs, output)

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        """Not shared: freeing a graph frees its stream's cuBLAS workspace, even if other graphs use it."""
        return torch.cuda.Stream(self._device)


def _shapes(tensors: Sequence[Tensor]) -> tuple[torch.Size, ...]:
    return tuple(tensor.shape for tensor in tensors)
