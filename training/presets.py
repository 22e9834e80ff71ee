"""The two recipes."""

from dataclasses import dataclass, replace
from typing import Literal

from rog_models.config import ModelConfig
from rog_models.errors import InputError
from training.words.fitting import EXAMPLES

RelationInput = Literal["noise", "estimates", "drift"]


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    model: ModelConfig
    examples: int = 0  # Re-solved clips to train on. With none, the clips are used as they are.
    steps: int = 300_000
    batch: int = 64
    relation_steps: int = 300_000
    relation_batch: int = 8
    learning_rate: float = 1e-4
    text_dropout: float = 0.1
    idf_weight: float = 5.0
    velocity_weight: float = 0.0
    joint_weight: float = 0.0
    relation_input: RelationInput = "noise"  # What the relation model learns to mend; see losses.py.
    relation_rate: float = 1.0  # Its learning rate, as a multiple of the generator's.
    mixed_precision: bool = False
    ema: float = 0.0  # The decay of the weights' moving average; with none, the last weights are kept.
    reader_examples: int = EXAMPLES

    def __post_init__(self) -> None:
        for name, least in {"examples": 0, "steps": 1, "batch": 1, "relation_steps": 1, "relation_batch": 1}.items():
            if getattr(self, name) < least:
                raise InputError(f"{name} is {getattr(self, name)}; it must be at least {least}.")
        if not (0 <= self.ema < 1 and 0 < self.learning_rate < 1):
            raise InputError(f"ema and learning_rate must be from 0 to 1; got {self.ema} and {self.learning_rate}.")
        if self.examples and not self.model.additions:
            raise InputError("Re-solved examples follow plans, which the paper's networks are not told; use starter.")

    def lasting(self, steps: int) -> "Recipe":
        """The relation model's steps keep in proportion."""
        return replace(self, steps=steps, relation_steps=max(steps * self.relation_steps // self.steps, 1))


PRESETS = {
    "paper": Recipe(ModelConfig()),
    "starter": Recipe(
        ModelConfig(
            additions=True,
            stride=3,
            patch=2,
            width=256,
            layers=6,
            dropout=0.0,
            text_scale=1.0,
            relation_width=64,
            relation_blocks=2,
            relation_heads=2,
        ),
        examples=10_000,
        steps=11_000,
        batch=32,
        relation_steps=2_000,
        learning_rate=1.5e-3,
        text_dropout=0.03,
        velocity_weight=2.0,
        joint_weight=15.0,
        relation_input="drift",
        mixed_precision=True,
    ),
}
