"""CUDA graphs, with a stand-in that records operations on the CPU and replays them on the same memory, as CUDA does."""

from contextlib import contextmanager, nullcontext
from unittest.mock import MagicMock

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rog_models.graphs import Graphed

GPU = torch.device("cuda", 0)


class OnTheCpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return function(*("cpu" if arg is GPU else arg for arg in args), **kwargs or {})


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.replays = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.operations.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        self.replays += 1
        for operation, args, kwargs, result in self.operations:
            for old, new in zip(tree_leaves(result), tree_leaves(operation(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)

    def pool(self):
        return 0, 0


@pytest.fixture
def graphs(monkeypatch):
    """The graphs that have been captured."""
    made = []

    @contextmanager
    def capturing(graph, **options):
        made.append(graph)
        with graph:
            yield

    stand_ins = {"CUDAGraph": Recording, "graph": capturing, "device": nullcontext, "stream": nullcontext}
    for name, stand_in in (stand_ins | {"Stream": MagicMock(), "current_stream": MagicMock()}).items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    with OnTheCpu():
        yield made


def masked(x, length):
    return x.sin() * (torch.arange(len(x)) < length)


def captured(function, *sizes):
    graphed = Graphed(function, GPU)
    for size in sizes:
        graphed.capture(torch.zeros(size), torch.tensor(size))
    return graphed


def replays_to_serve(graphed, graphs, size):
    """Also checks that the result is right."""
    inputs, before = (torch.linspace(1, 2, size), torch.tensor(3)), sum(graph.replays for graph in graphs)
    torch.testing.assert_close(graphed(*inputs), masked(*inputs))
    return sum(graph.replays for graph in graphs) - before


def test_captured_shapes_are_replayed_and_others_run_eagerly(graphs, caplog):
    graphed = captured(masked, 8, 6, 8)
    assert [replays_to_serve(graphed, graphs, size) for size in (8, 7, 6)] == [1, 0, 1]
    assert len(graphs) == 2 and not caplog.messages


@pytest.mark.parametrize(
    "function",
    [lambda x, length: masked(torch.tensor(x.tolist()), length), lambda x, length: masked(x, int(length))],
    ids=["floats", "integers"],
)
def test_a_graph_that_holds_the_values_of_its_capture_is_not_served(graphs, caplog, function):
    graphed = captured(function, 8, 6)
    assert [replays_to_serve(graphed, graphs, size) for size in (8, 6)] == [0, 0]
    assert len(caplog.messages) == 1 and "differs" in caplog.text


def test_a_graph_that_a_later_capture_spoils_is_not_served(graphs, caplog):
    graphed = captured(masked, 8)
    graphs[0].operations.pop()  # It leaves its output as the last check left it.
    graphed.capture(torch.zeros(6), torch.tensor(6))
    assert [replays_to_serve(graphed, graphs, size) for size in (8, 6)] == [0, 0]
    assert len(caplog.messages) == 1


def test_a_failed_capture_leaves_eager_passes_and_one_line(graphs, caplog, monkeypatch):
    graphed = captured(masked, 8)
    monkeypatch.setattr(torch.cuda, "graph", MagicMock(side_effect=torch.OutOfMemoryError("out of memory\nAdvice")))
    for size in 6, 4:
        graphed.capture(torch.zeros(size), torch.tensor(size))
    assert [replays_to_serve(graphed, graphs, size) for size in (8, 6)] == [0, 0]
    assert len(caplog.messages) == 1 and caplog.messages[0].endswith("out of memory")
