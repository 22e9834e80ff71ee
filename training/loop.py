"""The training loop of either network. A run that is killed resumes to the same result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn
from tqdm import tqdm

from training.dataset import Dataset
from training.presets import Recipe
from training.process_group import ProcessGroup
from training.step import Losses, TrainStep

CHECKPOINT_EVERY = 250
REPORT_EVERY = 20  # Reading a value makes the host wait for the GPU.

Watcher = Callable[[int, nn.Module, dict[str, float]], None]  # Told the steps done, the network and recent losses.


@dataclass(frozen=True)
class Run:
    checkpoint: Path
    dataset: Dataset
    group: ProcessGroup
    seed: int
    compiled: bool = False

    def train(self, network: nn.Module, losses_of: Losses, recipe: Recipe, watch: Watcher | None) -> None:
        train_step = TrainStep(network, losses_of, recipe, self.dataset, self.group, self.compiled)
        state, steps = train_step.state, recipe.steps
        done = state.resume(self.checkpoint) if self.checkpoint.exists() else 0
        recent: dict[str, Tensor] = {}
        title, quiet = f"Training {self.checkpoint.stem}", not self.group.is_main or done >= steps
        bar = tqdm(range(done, steps), title, steps, initial=done, mininterval=2, smoothing=0.02, disable=quiet)
        for step in bar:
            losses = train_step.step(self.seed, step)
            recent = {name: recent.get(name, loss).lerp(loss, 0.02) for name, loss in losses.items()}
            saving = (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps
            if not saving and step % REPORT_EVERY:
                continue
            state.check_finite(step + 1)
            bar.set_postfix(report := {name: loss.item() for name, loss in recent.items()}, refresh=False)
            if saving and self.group.is_main:
                state.save(self.checkpoint, step + 1)
                if watch:
                    watch(step + 1, state.result.eval(), report)
                    network.train()
        network.eval().load_state_dict(state.result.state_dict())
