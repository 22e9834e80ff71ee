"""What a set of weights says about itself."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["lift", "push", "pull", "other"]


@dataclass(frozen=True)
class ModelConfig:
    """The networks' sizes. The defaults are the paper's."""

    # Our additions: frames relative to the object's track, contacts as outputs, and the scene as a condition.
    additions: bool = False
    stride: int = 1  # The networks see every `stride`th frame: the key frames.
    patch: int = 1  # Key frames in one of the generator's tokens.
    width: int = 512
    layers: int = 8
    heads: int = 4
    feed_forward: int = 1024
    dropout: float = 0.1
    text_scale: float = 2.5  # Classifier-free guidance.
    relation_width: int = 384
    relation_blocks: int = 8
    relation_heads: int = 6
    # For the paper's ablations.
    key_points: bool = True  # Without them, the generator is a plain MDM with the object's pose.
    relation_field: Literal["full", "centroid"] = "full"  # The distances that the relation model knows.
    relation_kind: Literal["vdt", "mdm"] = "vdt"  # `mdm` has one token a frame, and no spatial attention.


@dataclass(frozen=True)
class Guidance:
    """When the `paper` sampler guides, and how hard. The `fast` one guides once, after its last step."""

    steps: int = 10  # The last ones of the 1,000; none turns guidance off in either sampler.
    iterations: int = 10  # Of L-BFGS, in each step.


@dataclass(frozen=True)
class Habit:
    """How an action goes in the training clips."""

    effect: Effect  # Which rule of `obeys` most of them meet.
    frames: tuple[int, int]  # The usual range of its length.
    speed: float  # m/s, of the object on its way.
    distance: float  # Metres that it goes.
    pick_up: int  # Frames from the grasp until it is under way, and from then to the release.
    hand_height: float  # The palms' highest point, as a share of the body's height.
    clips: int

    @property
    def backwards(self) -> bool:
        """Whether the person leads the object, facing it, rather than following it."""
        return self.effect not in ("lift", "push")
