"""The two recipes."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from rog_models.config import ModelConfig
from rog_models.diffusion.conditions import PLAN_FEATURES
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
    sound_clips_only: bool = False  # Leave out the clips that are not sound, and the actions that have few others.
    batch_by_length: bool = False  # Draw each batch from examples of about one length.
    optimizer: Literal["adamw", "muon"] = "adamw"  # Muon takes the layers' matrices, and needs far fewer steps.
    learning_rate: float = 1e-4
    warm_up: int = 0  # Steps over which the learning rate rises from zero.
    decay_share: float = 0.0  # The last share of the steps, over which it falls to zero.
    gradient_clip: float | None = None  # The gradient's largest norm.
    text_dropout: float = 0.1
    idf_weight: float = 5.0
    velocity_weight: float = 0.0
    joint_weight: float = 0.0  # On the palms' and toes' positions.
    track_weight: float = 0.0  # On the track's velocity and the contacts.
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
        if self.examples and not self.model.plan_features:
            raise InputError("Re-solved examples follow plans, which the paper's networks are not told; use starter.")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        """From the settings as any version stored them. One that is missing has its default."""
        implied = _ADDITIONS if stored["model"].get("additions") else {}
        settings: dict[str, Any] = implied | stored | {"model": ModelConfig.from_json(stored["model"])}
        return cls(**settings)

    def lasting(self, steps: int) -> "Recipe":
        """The relation model's steps keep in proportion."""
        return replace(self, steps=steps, relation_steps=max(steps * self.relation_steps // self.steps, 1))


# What version 1's one switch, `model.additions`, turned on.
_ADDITIONS: dict[str, Any] = {
    "sound_clips_only": True,
    "batch_by_length": True,
    "optimizer": "muon",
    "warm_up": 100,
    "decay_share": 0.7,
    "gradient_clip": 1.0,
    "track_weight": 0.15,
}

PRESETS = {
    "paper": Recipe(ModelConfig()),
    "starter": Recipe(
        ModelConfig(
            track_frame=True,
            plan_features=tuple(PLAN_FEATURES),
            text="action",
            noise_range=(0.2, 120.0),
            stride=3,
            patch=2,
            window=56,
            width=256,
            layers=6,
            dropout=0.0,
            text_scale=1.0,
            relation_width=64,
            relation_blocks=2,
            relation_heads=2,
            relation_residual=True,
        ),
        examples=22_000,
        steps=24_000,
        batch=32,
        relation_steps=2_400,
        sound_clips_only=True,
        batch_by_length=True,
        optimizer="muon",
        learning_rate=1.5e-3,
        warm_up=100,
        decay_share=0.7,
        gradient_clip=1.0,
        text_dropout=0.03,
        velocity_weight=2.0,
        joint_weight=15.0,
        track_weight=0.15,
        relation_input="drift",
        mixed_precision=True,
    ),
}

# The starter's recipe without walking: that of version 1's runs, and of the ablations, whose motion is unplanned.
WITHOUT_WALKING = replace(
    PRESETS["starter"],
    model=replace(PRESETS["starter"].model, window=0, plan_features=tuple(PLAN_FEATURES)[:5]),
    examples=10_000,
    steps=11_000,
    relation_steps=2_000,
)
