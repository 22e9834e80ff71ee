"""CUDA graphs, which start a network's hundreds of small kernels in one call."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

TOLERANCE = 0.01  # Between a graph's output and an eager pass's, absolute plus relative. bfloat16 rounds to 0.004.
WARM_UP_PASSES = 3  # Libraries must load and choose their kernels before a capture.


@dataclass(frozen=True)
class _Capture:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]  # The memory that the graph reads,
    output: Tensor  # and the memory that it writes.
    trial_inputs: list[Tensor]  # On the CPU. They differ from the inputs at the capture.
    trial_output: Tensor  # On the CPU. What an eager pass gave for them.

    def replay(self, inputs: Sequence[Tensor]) -> Tensor:
        for static, tensor in zip(self.inputs, inputs, strict=True):
            static.copy_(tensor, non_blocking=True)
        self.graph.replay()
        return self.output.clone()

    def agrees_with_eager(self) -> bool:
        self.output.fill_(torch.nan)  # So that an earlier trial's output cannot pass for this one's.
        return torch.allclose(self.replay(self.trial_inputs).cpu(), self.trial_output, TOLERANCE, TOLERANCE)


class Graphed:
    """A function of tensors that runs on one device, wherever its inputs are. Threads may share one.

    Inputs of a shape that was captured replay its graph. Others run eagerly, and start no capture.
    """

    def __init__(self, function: Callable[..., Tensor], device: torch.device) -> None:
        self._function, self._device = function, device
        self._captures: dict[tuple[torch.Size, ...], _Capture] = {}
        self._may_capture = device.type == "cuda"
        self._lock = threading.Lock()

    @torch.no_grad()
    def __call__(self, *inputs: Tensor) -> Tensor:
        with torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext():
            with self._lock:
                if capture := self._captures.get(_shapes(inputs)):
                    return capture.replay(inputs)
            return self._eager(inputs)

    @torch.no_grad()
    def capture(self, *examples: Tensor) -> None:
        """Capture a graph for inputs of these shapes, and check all the graphs against eager passes.

        If the capture or a check fails, one line is logged and the function runs eagerly from then on. Off a GPU this
        does nothing. The function must not read a tensor's value or use a CPU tensor. It must accept any floats, and
        half of each integer in the examples.
        """
        with self._lock:
            if not self._may_capture or _shapes(examples) in self._captures:
                return
            with torch.cuda.device(self._device):
                # The graphs share memory and cuBLAS's workspace, so a capture can spoil earlier ones, as can dropping
                # one. Nothing is served until all have passed, even if this is interrupted.
                captures, self._captures = self._captures, {}
                try:
                    captures[_shapes(examples)] = self._captured(examples, next(iter(captures.values()), None))
                    if not all(capture.agrees_with_eager() for capture in captures.values()):
                        raise RuntimeError("a graph's output differs from that of an eager pass")
                except RuntimeError as error:
                    self._may_capture = False
                    cause = str(error).strip().partition("\n")[0]
                    logging.getLogger(__name__).warning(
                        "A network runs without CUDA graphs, which is slower: %s", cause
                    )
                else:
                    self._captures = captures

    def _eager(self, inputs: Sequence[Tensor]) -> Tensor:
        return self._function(*(tensor.to(self._device) for tensor in inputs))

    def _captured(self, examples: Sequence[Tensor], earlier: _Capture | None) -> _Capture:
        trial_inputs = _varied(examples)
        trial_output = self._eager(trial_inputs).cpu()
        inputs, graph = [tensor.to(self._device, copy=True) for tensor in examples], torch.cuda.CUDAGraph()
        # These graphs run one at a time and their output is copied out at once, so they can share their memory.
        pool = earlier.graph.pool() if earlier else None
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):  # This also restores the stream, which a failed capture does not.
            for _ in range(WARM_UP_PASSES):
                self._function(*inputs)
            with torch.cuda.graph(graph, pool=pool, stream=self._stream, capture_error_mode="thread_local"):
                output = self._function(*inputs)
        return _Capture(graph, inputs, output, trial_inputs, trial_output)

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        """Not shared: freeing a graph frees its stream's cuBLAS workspace, even if other graphs use it."""
        return torch.cuda.Stream(self._device)


def _varied(examples: Sequence[Tensor]) -> list[Tensor]:
    """Other inputs of the same shapes: random floats, and half of each length or index, rounded up."""
    rng = torch.Generator().manual_seed(0)
    return [
        torch.randn(tensor.shape, dtype=tensor.dtype, generator=rng)
        if tensor.is_floating_point()
        else (tensor.cpu() + 1) // 2
        for tensor in examples
    ]


def _shapes(tensors: Sequence[Tensor]) -> tuple[torch.Size, ...]:
    return tuple(tensor.shape for tensor in tensors)
