"""Whether a word names a physical thing, by a logistic regression on CLIP's features of it.

It tells "the coffee urn" from "the box lentement". `python -m training.words.nouns` fits it.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from rog_models.language.clip import ClipText
from rog_models.language.tagger import word_features

WEIGHTS = Path(__file__).with_suffix(".json")  # One for each feature, and then the bias.


def are_things(words: Sequence[str], clip: ClipText) -> list[bool]:
    """A compound is judged by its last part: "flower-pot", "ninja-style"."""
    features = word_features([word.rsplit("-", 1)[-1] or word for word in words], clip)
    return ((features * _weights()[:-1]).sum(dim=1) + _weights()[-1] > 0).tolist()


@cache
def _weights() -> Tensor:
    return torch.tensor(json.loads(WEIGHTS.read_bytes()))
