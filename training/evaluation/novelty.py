"""Whether results are new motions or copies of training clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from training.data.clip import Clip
from training.evaluation.scores import apart, signature

_MOST_QUERIES = 256  # Training clips that are compared with all the others.


@dataclass(frozen=True)
class Neighbours:
    """The training clips and their mirror images."""

    signatures: Tensor

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> "Neighbours":
        signatures = [signature(clip.motion) for clip in clips] + [signature(clip.motion.mirrored()) for clip in clips]
        return cls(torch.stack(signatures))

    def nearest(self, signatures: Tensor, count: int) -> Tensor:
        """(N, count) distances, the least first."""
        return apart(signatures, self.signatures).sort().values[:, :count]

    @cached_property
    def among_themselves(self) -> Tensor:
        """(N, 3): from training clips to the nearest others."""
        return self.nearest(self.signatures[:: len(self.signatures) // _MOST_QUERIES + 1], 4)[:, 1:]
