"""The two recipes."""

from dataclasses import dataclass

from rog_models.config import ModelConfig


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
    ),
}
