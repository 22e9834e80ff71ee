"""The training loop of either network. A run that is killed resumes to the same result."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from tqdm import tqdm

from rog_models.errors import InputError
from rog_models.files import written_whole
from training.presets import Recipe

FORMAT_VERSION = 1
CHECKPOINT_EVERY = 250
WARM_UP = 100

Losses = Callable[[np.random.Generator], dict[str, Tensor]]


@dataclass(frozen=True)
class Run:
    name: str
    network: nn.Module
    recipe: Recipe
    checkpoint: Path
    seed: int

    def train(self, losses_of_batch: Losses, steps: int) -> None:
        optimizers = self._optimizers()
        done = self._resume(optimizers) if self.checkpoint.exists() else 0
        self.network.train()
        on_cpu = next(self.network.parameters()).is_cpu
        shown: dict[str, float] = {}
        bar = tqdm(range(done, steps), self.name, steps, initial=done, unit="step", mininterval=2, smoothing=0.02)
        for step in bar:
            rng = np.random.default_rng([self.seed, step])
            torch.manual_seed(int(rng.integers(2**62)))
            with sdpa_kernel(SDPBackend.MATH) if on_cpu else nullcontext():  # Its backward pass is much quicker there.
                losses = losses_of_batch(rng)
            torch.stack(list(losses.values())).sum().backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = self._learning_rate(step, steps)
                optimizer.step()
                optimizer.zero_grad()
            shown = {name: 0.98 * shown.get(name, loss.item()) + 0.02 * loss.item() for name, loss in losses.items()}
            bar.set_postfix(shown, refresh=False)
            if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
                self._save(optimizers, step + 1)
        self.network.eval()

    def _optimizers(self) -> list[torch.optim.Optimizer]:
        """AdamW. With our additions, Muon for the matrices inside the layers, which needs far fewer steps."""
        inner, others = [], []
        for name, parameter in self.network.named_parameters():
            suits_muon = self.recipe.model.additions and name.startswith(("layers.", "blocks.")) and parameter.ndim == 2
            (inner if suits_muon else others).append(parameter)
        adam = torch.optim.AdamW(others, weight_decay=0.01, betas=(0.9, 0.99 if inner else 0.999), fused=True)
        if not inner:
            return [adam]
        return [adam, torch.optim.Muon(inner, weight_decay=0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw")]

    def _learning_rate(self, step: int, steps: int) -> float:
        share = min((step + 1) / WARM_UP, 1, (steps - step) / (0.7 * steps)) if self.recipe.model.additions else 1
        return share * self.recipe.learning_rate

    def _save(self, optimizers: list[torch.optim.Optimizer], step: int) -> None:
        stored = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for number, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                stored |= {f"{number}/{index}/{name}": tensor for name, tensor in state.items()}
        with written_whole(self.checkpoint) as draft:
            save_file(stored | {"step": torch.tensor(step), "format_version": torch.tensor(FORMAT_VERSION)}, draft)

    def _resume(self, optimizers: list[torch.optim.Optimizer]) -> int:
        stored = load_file(self.checkpoint)
        if (version := int(stored["format_version"])) != FORMAT_VERSION:
            raise InputError(f"{self.checkpoint} has format version {version}; this rog_ros reads {FORMAT_VERSION}.")
        self.network.load_state_dict({name: stored[f"network/{name}"] for name in self.network.state_dict()})
        for number, optimizer in enumerate(optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key in (key for key in stored if key.startswith(f"{number}/")):
                _, index, name = key.split("/")
                state.setdefault(int(index), {})[name] = stored[key]
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return int(stored["step"])
