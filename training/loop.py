"""The training loop of either network. A run that is killed resumes to the same result."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from tqdm import tqdm

from training.dataset import Batch, Dataset
from training.learner import Learner
from training.presets import Recipe
from training.team import Team

CHECKPOINT_EVERY = 250

Losses = Callable[[nn.Module, Batch], dict[str, Tensor]]
Watcher = Callable[[int, nn.Module, dict[str, float]], None]  # Told the steps done, the network and recent losses.


@dataclass(frozen=True)
class Run:
    checkpoint: Path
    dataset: Dataset
    team: Team
    seed: int

    def train(self, network: nn.Module, losses_of: Losses, recipe: Recipe, watch: Watcher | None) -> None:
        """Each step's batch and noise follow from the seed and the step alone."""
        steps = recipe.steps
        learner = Learner(network.to(self.team.device).train().requires_grad_(), recipe)
        done = learner.resume(self.checkpoint) if self.checkpoint.exists() else 0
        objective = self.team.synchronised(_Objective(network, losses_of))
        recent: dict[str, float] = {}
        title, quiet = f"Training {self.checkpoint.stem}", not self.team.leads or done >= steps
        bar = tqdm(range(done, steps), title, steps, initial=done, mininterval=2, smoothing=0.02, disable=quiet)
        for step in bar:
            rng = np.random.default_rng([self.seed, step])
            torch.manual_seed(int(rng.integers(2**62)) + self.team.rank)
            losses = objective(self.team.share(self.dataset.batch(recipe.batch, rng)))
            torch.stack(list(losses.values())).sum().backward()
            learner.learn(step)
            recent = {name: 0.98 * recent.get(name, loss.item()) + 0.02 * loss.item() for name, loss in losses.items()}
            bar.set_postfix(recent, refresh=False)
            if self.team.leads and ((step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps):
                learner.save(self.checkpoint, step + 1)
                if watch:
                    watch(step + 1, learner.result.eval(), recent)
                    network.train()
        network.eval().load_state_dict(learner.result.state_dict())


class _Objective(nn.Module):
    """The losses as a module, because DDP averages gradients only of what passes through its `forward`."""

    def __init__(self, network: nn.Module, losses_of: Losses) -> None:
        super().__init__()
        self.network, self.losses_of = network, losses_of

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with sdpa_kernel(SDPBackend.MATH) if batch[0].is_cpu else nullcontext():  # Its backward pass is quicker there.
            return self.losses_of(self.network, batch)
