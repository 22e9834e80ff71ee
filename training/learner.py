"""A network with its optimisers and its moving average: all that a checkpoint holds."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from rog_models.errors import InputError
from training.presets import Recipe
from training.storage import grouped, load_tensors, reading, save_tensors, within

FORMAT_VERSION = 1
WARM_UP = 100


class Learner:
    """The paper's way is plain AdamW. Our additions are Muon, a schedule and clipped gradients."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self._network, self._recipe = network, recipe
        self._optimizers = self._new_optimizers()
        self._average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(recipe.ema)) if recipe.ema else None

    @property
    def result(self) -> nn.Module:
        """The network that is validated and kept."""
        return self._network if self._average is None else self._average.module

    def learn(self, step: int) -> None:
        """From the gradients that the network holds."""
        ours, steps = self._recipe.model.additions, self._recipe.steps
        share = min((step + 1) / WARM_UP, 1, (steps - step) / (0.7 * steps)) if ours else 1
        if ours:
            nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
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
        for number, optimizer in enumerate(self._optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                stored |= grouped(f"{number}/{index}", state)
        save_tensors(path, stored, FORMAT_VERSION)

    def resume(self, path: Path) -> int:
        """Gives the number of steps that are done."""
        stored = {name: tensor.clone() for name, tensor in load_tensors(path, FORMAT_VERSION).items()}
        with reading(path, "a checkpoint of this recipe"):
            for name, module in self._modules.items():
                module.load_state_dict(within(stored, name))
            for number, optimizer in enumerate(self._optimizers):
                state: dict[int, dict[str, Tensor]] = {}
                for key, tensor in within(stored, number).items():
                    index, name = key.split("/")
                    state.setdefault(int(index), {})[name] = tensor
                optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
            return int(stored["step"])

    @property
    def _modules(self) -> dict[str, nn.Module]:
        return {"network": self._network} | ({} if self._average is None else {"average": self._average})

    def _new_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon takes the matrices inside the layers, and needs far fewer steps."""
        inner: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for name, parameter in self._network.named_parameters():
            is_inner = name.startswith(("layers.", "blocks.")) and parameter.ndim == 2
            (inner if is_inner and self._recipe.model.additions else others).append(parameter)
        adam = torch.optim.AdamW(others, weight_decay=0.01, betas=(0.9, 0.99 if inner else 0.999), fused=True)
        if not inner:
            return [adam]
        return [adam, torch.optim.Muon(inner, weight_decay=0.03, ns_steps=4, adjust_lr_fn="match_rms_adamw")]
