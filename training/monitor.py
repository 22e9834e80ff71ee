"""What TensorBoard shows of a run: losses, losses on clips that are not trained on, and pictures."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rog_models.config import Guidance
from rog_models.diffusion.weights import Weights
from rog_tools.render.pictures import sheet
from training.action_set import ActionSet, texts_of
from training.augment.examples import captured_example
from training.data.clip import Clip
from training.dataset import Batch, stacked
from training.evaluation.matched import MatchedGenerator, Method
from training.networks import Networks, Part
from training.process_group import ProcessGroup

VALIDATION_CLIPS = 64
PICTURED_CLIPS = 3
PICTURES_EVERY = 1000  # Steps.


@dataclass(frozen=True)
class Monitor:
    folder: Path
    networks: Networks
    action_set: ActionSet
    held_out: list[Clip]  # Without any, the mirror images of training clips stand in.
    device: torch.device

    @torch.no_grad()
    def watch(self, part: Part, step: int, network: Any, recent: dict[str, float]) -> None:
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(self.folder / part) as writer:
            for title, losses in {"training": recent, "validation": self._losses(network)}.items():
                for name, loss in losses.items():
                    writer.add_scalar(f"{title}/{name}", loss, step)
            if step % PICTURES_EVERY == 0 or step == self.networks.steps(part):
                writer.add_image("samples", self._picture(part, network), step, dataformats="HWC")

    def _losses(self, network: Any) -> dict[str, float]:
        torch.manual_seed(0)  # The same noise every time.
        found = [self.networks.losses(network, batch) for batch in self._batches]
        return {name: torch.stack([losses[name] for losses in found]).mean().item() for name in found[0]}

    def _picture(self, part: Part, network: Any) -> np.ndarray:
        """The networks' own results, guided once the relation model is being trained."""
        networks = replace(self.networks, **{part: network})
        model, action_set = networks.recipe.model, self.action_set
        weights = Weights(model, action_set.actions, action_set.texts, networks.generator, networks.relation)
        method = Method("fast", solve=False, guidance=Guidance() if part == "relation" else Guidance(steps=0))
        generator = MatchedGenerator(weights, method, self.device)
        made = [made for clip in self._clips[:PICTURED_CLIPS] for made in generator.like(clip, 1) if made]
        return np.array(sheet(made, size=(160, 170)))

    @cached_property
    def _clips(self) -> list[Clip]:
        clips = self._known or self.action_set.every_clip
        return [clips[index] for index in np.random.default_rng(0).permutation(len(clips))[:VALIDATION_CLIPS]]

    @cached_property
    def _known(self) -> list[Clip]:
        return [clip for clip in self.held_out if clip.action in self.action_set.actions]

    @cached_property
    def _batches(self) -> list[Batch]:
        model, size = self.networks.recipe.model, self.networks.recipe.relation_batch
        pairs = zip(self._clips, texts_of(self._clips, self.action_set.texts, model), strict=True)
        examples = [captured_example(clip, text, model, 0, mirrored=not self._known) for clip, text in pairs]
        batches = (stacked(examples[start : start + size], model.patch) for start in range(0, len(examples), size))
        return [
            ProcessGroup(self.device).share((frames, told._replace(plan=0 * told.plan))) for frames, told in batches
        ]
