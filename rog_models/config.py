"""The settings that a set of weights was trained with, and those of IDF guidance."""

from dataclasses import dataclass
from typing import Any, Literal

TRAINED_HEIGHTS = 1.5, 2.0  # Metres, of the bodies that the networks see. Others are scaled to these.


def network_scale(height: float) -> float:
    """By which a scene is enlarged for the networks, so that its body has one of the `TRAINED_HEIGHTS`."""
    trained = min(max(height, TRAINED_HEIGHTS[0]), TRAINED_HEIGHTS[1])
    return 1.0 if abs(trained - height) < 0.005 else trained / height


@dataclass(frozen=True)
class ModelConfig:
    """The networks' inputs and sizes. The defaults are the paper's; docs/method.md explains the other settings."""

    # Features are in the frame of the object's track, and include the track's velocity and the contacts.
    track_frame: bool = False
    # The rows of `conditions.PLAN_FEATURES` that the generator is given. With none, it cannot be directed.
    plan_features: tuple[str, ...] = ()
    # Whether the networks get the CLIP embedding of the command itself, or the mean one of its action's captions.
    text: Literal["command", "action"] = "command"
    # The range of noise, as multiples of the signal, in whose logarithm training is uniform; else it is in the step.
    noise_range: tuple[float, float] | None = None
    stride: int = 1  # The networks see every `stride`th frame: the key frames.
    patch: int = 1  # Key frames in one of the generator's tokens.
    # The key frames of a plan that are sampled at once. With none it is sampled whole, and the weights cannot walk.
    window: int = 0
    width: int = 512
    layers: int = 8
    heads: int = 4
    feed_forward: int = 1024
    dropout: float = 0.1
    text_scale: float = 2.5  # Of classifier-free guidance.
    relation_width: int = 384
    relation_blocks: int = 8
    relation_heads: int = 6
    relation_residual: bool = False  # The relation model also gets the field's velocity, and predicts a correction.
    # For the paper's ablations.
    key_points: bool = True  # Without them, the generator is a plain MDM with the object's pose.
    relation_field: Literal["full", "centroid"] = "full"  # The distances that the relation model knows.
    relation_kind: Literal["vdt", "mdm"] = "vdt"  # `mdm` has one token a frame, and no spatial attention.

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ModelConfig":
        """From the settings as any version stored them. One that is missing has its default."""
        settings: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        return cls(**(_ADDITIONS if settings.pop("additions", False) else {}), **settings)


# What version 1's one switch, `additions`, turned on.
_ADDITIONS: dict[str, Any] = {
    "track_frame": True,
    "plan_features": ("planned", "track_velocity", "feet_lifted", "hold_clocks", "approach"),
    "text": "action",
    "noise_range": (0.2, 120.0),
    "relation_residual": True,
}


@dataclass(frozen=True)
class Guidance:
    """When the `paper` sampler guides, and how hard. The `fast` one guides once, after its last step."""

    steps: int = 10  # The last ones of the 1,000; none turns guidance off in either sampler.
    iterations: int = 10  # Of L-BFGS, in each step.
