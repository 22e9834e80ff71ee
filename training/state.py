"""A network with its optimisers and its moving average: all that a checkpoint holds."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from rog_models.errors import InputError
from training.muon import Muon
from training.presets import Recipe
from training.storage import grouped, load_tensors, reading, save_tensors, within

FORMAT_VERSION = 2


class TrainState:
    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        self._optimizers = self._new_optimizers()
        self._average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(recipe.ema)) if recipe.ema else None

    @property
    def result(self) -> nn.Module:
        """The network that is validated and kept."""
        return self._network if self._average is None else self._average.module

    def apply_gradients(self, step: int) -> None:
        """Update the network from the gradients that it holds, at this step's learning rate."""
        recipe, share = self._recipe, 1.0
        if recipe.warm_up:
            share = min(share, (step + 1) / recipe.warm_up)
        if recipe.decay_share:
            share = min(share, (recipe.steps - step) / (recipe.decay_share * recipe.steps))
        if recipe.gradient_clip:
            nn.utils.clip_grad_norm_(self._network.parameters(), recipe.gradient_clip, foreach=True)
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = share * self._recipe.learning_rate
            optimizer.step()
            optimizer.zero_grad()
        if self._average is not None:
            self._average.update_parameters(self._network)

    def check_finite(self, step: int) -> None:
        if not nn.utils.get_total_norm(self._network.parameters(), foreach=True).isfinite():
            raise InputError(f"By step {step} the weights were no longer finite. Use a lower --learning-rate.")

    def save(self, path: Path, step: int) -> None:
        stored = {"step": torch.tensor(step)}
        for name, module in self._modules.items():
            stored |= grouped(name, module.state_dict())
        for optimizer in self._optimizers:
            for name, parameter in _named(optimizer):
                stored |= grouped(f"optimizer/{name}", optimizer.state.get(parameter, {}))
        save_tensors(path, stored, FORMAT_VERSION)

    def resume(self, path: Path) -> int:
        """Gives the number of steps that are done."""
        stored = {name: tensor.clone() for name, tensor in load_tensors(path, FORMAT_VERSION).items()}
        with reading(path, "a checkpoint of this recipe"):
            for name, module in self._modules.items():
                module.load_state_dict(within(stored, name))
            for number, optimizer in enumerate(self._optimizers):
                # Version 1 kept the state by position.
                states = (
                    within(stored, f"optimizer/{name}") or within(stored, f"{number}/{index}")
                    for index, (name, _) in enumerate(_named(optimizer))
                )
                optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(enumerate(states))})
            return int(stored["step"])

    @property
    def _modules(self) -> dict[str, nn.Module]:
        return {"network": self._network} | ({} if self._average is None else {"average": self._average})

    def _new_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon, if the recipe has it, takes the matrices inside the layers; AdamW takes the rest."""
        inner: list[tuple[str, nn.Parameter]] = []
        others: list[tuple[str, nn.Parameter]] = []
        for name, parameter in self._network.named_parameters():
            is_inner = name.startswith(("layers.", "blocks.")) and parameter.ndim == 2
            (inner if is_inner and self._recipe.optimizer == "muon" else others).append((name, parameter))
        adam = torch.optim.AdamW(others, weight_decay=0.01, betas=(0.9, 0.99 if inner else 0.999), fused=True)
        if not inner:
            return [adam]
        return [adam, Muon(inner)]


def _named(optimizer: torch.optim.Optimizer) -> list[tuple[str, Tensor]]:
    (group,) = optimizer.param_groups
    return list(zip(group["param_names"], group["params"], strict=True))
