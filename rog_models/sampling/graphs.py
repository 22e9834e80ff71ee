"""A network in reduced precision and, on a GPU, under CUDA graphs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rog_models.networks.conditions import Conditions
from rog_models.runtime import autocast, has_bfloat16


@dataclass(frozen=True)
class _Capture:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Accelerated:
    """Called like the network. A graph is captured for each shape of input, so callers pad to a few shapes.

    It takes the network over: the matrices are rounded in place.
    """

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        if has_bfloat16(next(network.parameters()).device):  # Cast once, not on every call.
            for layer in network.modules():
                if isinstance(layer, nn.Linear | nn.MultiheadAttention):
                    layer.bfloat16()
        self._captures: dict[torch.Size, _Capture] = {}

    def __call__(self, x: Tensor, step: Tensor, conditions: Conditions) -> Tensor:
        inputs = [x, step, *conditions]
        if not x.is_cuda:
            return self._run(inputs)
        with torch.cuda.device(x.device):
            if x.shape not in self._captures:
                self._captures[x.shape] = self._capture([tensor.clone() for tensor in inputs])
            capture = self._captures[x.shape]
            for static, tensor in zip(capture.inputs, inputs, strict=True):
                static.copy_(tensor)
            capture.graph.replay()
            return capture.output.clone()

    def _run(self, inputs: list[Tensor]) -> Tensor:
        x, step, *conditions = inputs
        with autocast(x.device):
            return self._network(x, step, Conditions(*conditions))

    def _capture(self, inputs: list[Tensor]) -> _Capture:
        side = torch.cuda.Stream()  # Libraries must set up their workspaces before the capture, and off its stream.
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                self._run(inputs)
        torch.cuda.current_stream().wait_stream(side)
        # Graphs run one at a time and their output is copied out at once, so they can share their memory.
        pool = next((capture.graph.pool() for capture in self._captures.values()), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool, capture_error_mode="thread_local"):
            output = self._run(inputs)
        return _Capture(graph, inputs, output)
