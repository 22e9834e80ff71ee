"""One training step. On a GPU nothing in it waits for a value, so the next batch is drawn while this one is learned."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from training.dataset import Batch, Dataset
from training.presets import Recipe
from training.process_group import ProcessGroup
from training.state import TrainState

COMPILED_TOKENS = 16  # Compiled steps pad their clips to a multiple of this, since each length needs a CUDA graph.

Losses = Callable[[nn.Module, Batch], dict[str, Tensor]]


class TrainStep:
    """With `compiled`, torch.compile fuses the forward and backward passes, and on one GPU runs them as CUDA graphs."""

    def __init__(
        self,
        network: nn.Module,
        losses_of: Losses,
        recipe: Recipe,
        dataset: Dataset,
        group: ProcessGroup,
        compiled: bool,
    ) -> None:
        self.state = TrainState(network.to(group.device).train().requires_grad_(), recipe)
        self._dataset, self._group, self._recipe = dataset, group, recipe
        self._compiled, objective = compiled, _Objective(network, losses_of)
        if compiled:
            with torch.no_grad():  # Puts the constants on the device, which must not happen inside a graph.
                objective(self._batch(np.random.default_rng(0)))
            objective.compile(mode="reduce-overhead" if group.size == 1 else "default")
        self._objective = group.synchronised(objective)

    def step(self, seed: int, number: int) -> dict[str, Tensor]:
        """Gives the losses. The batch and the noise follow from the seed and the step's number alone."""
        rng = np.random.default_rng([seed, number])
        torch.manual_seed(int(rng.integers(2**62)) + self._group.rank)
        if self._compiled:
            torch.compiler.cudagraph_mark_step_begin()
        losses = self._objective(self._batch(rng))
        values = torch.stack(list(losses.values()))
        values.sum().backward()
        self.state.apply_gradients(number)
        return dict(zip(losses, values.detach(), strict=True))

    def _batch(self, rng: np.random.Generator) -> Batch:
        tokens = COMPILED_TOKENS if self._compiled else 1
        return self._group.share(self._dataset.batch(self._recipe.batch, rng, tokens, self._recipe.batch_by_length))


class _Objective(nn.Module):
    """The losses as a module, because DDP averages gradients only of what passes through its `forward`."""

    def __init__(self, network: nn.Module, losses_of: Losses) -> None:
        super().__init__()
        self.network, self.losses_of = network, losses_of

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with sdpa_kernel(SDPBackend.MATH) if batch[0].is_cpu else nullcontext():  # Its backward pass is quicker there.
            return self.losses_of(self.network, batch)
