"""Making the two networks for a set of examples, and what is particular to training each."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor

from rog_models.diffusion.features import Features
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.relation import RelationModel
from training.dataset import Batch, Dataset, stacked
from training.loop import Run, Watcher
from training.losses import generator_losses, relation_losses
from training.presets import Recipe

Part = Literal["generator", "relation"]
PARTS: tuple[Part, Part] = "generator", "relation"  # In the order in which they are trained.


@dataclass(frozen=True)
class Networks:
    generator: Generator
    relation: RelationModel
    recipe: Recipe

    @classmethod
    def new(cls, dataset: Dataset, recipe: Recipe, seed: int) -> "Networks":
        """With their inputs scaled to the examples."""
        torch.manual_seed(seed)
        generator, relation = Generator(recipe.model), RelationModel(recipe.model)
        flat, conditions = stacked(dataset.examples[:: len(dataset.examples) // 500 + 1], recipe.model.patch)
        least = Features.unpack(torch.full_like(flat[0, 0], 0.12))._replace(velocity=torch.full((3,), 0.02))
        values = generator.packed(Features.unpack(flat), conditions.key_points)[conditions.present]
        generator.scaler.fit(values, least.pack(generator.frame_width))
        generator.conditions.fit(conditions)
        relation.conditions.fit(conditions)
        return cls(generator, relation, recipe)

    def train(self, part: Part, run: Run, watch: Watcher | None = None) -> None:
        recipe = self.recipe
        if part == "relation":
            rate = recipe.relation_rate * recipe.learning_rate
            recipe = replace(recipe, batch=recipe.relation_batch, steps=recipe.relation_steps, learning_rate=rate)
        run.train(getattr(self, part), self.losses, recipe, watch)

    def steps(self, part: Part) -> int:
        return self.recipe.steps if part == "generator" else self.recipe.relation_steps

    def losses(self, network: Any, batch: Batch) -> dict[str, Tensor]:
        """Of either network, or of its moving average."""
        if isinstance(network, Generator):
            return generator_losses(network, *batch, self.recipe)
        return relation_losses(network, self.generator, *batch, self.recipe)
