"""Fit rog_models/language/nouns.json, which tells things from other words: python -m training.words.nouns

It depends on CLIP alone, so it serves every command reader.
"""

import json
import re
import tomllib
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from rog_models.language.clip import ClipText
from rog_models.language.nouns import WEIGHTS
from rog_models.language.tagger import word_features
from training.words.grammar import known_phrases

WEIGHT_DECAY = 0.003
FOLDS = 5
SUFFIXED_WORDS = 200  # How many of CLIP's own words with these endings are added to the words that are not things.
_SUFFIXES = re.compile("(fully|ously|ingly|edly|ntly|ively|[ci]ally|wards|[dlsy]ness|ous|ful|less|ized|ated|ility)$")


def main() -> None:
    """Print the errors under cross-validation, and then write the weights that fit all the words."""
    clip, lists = ClipText(), tomllib.loads((Path(__file__).parent / "data" / "nouns.toml").read_text(encoding="utf-8"))
    things = {*lists["things"].split(), *(name.split()[-1] for name in known_phrases()["noun"])}
    suffixed = Random(0).sample([word for word in clip.whole_words() if _SUFFIXES.search(word)], SUFFIXED_WORDS)
    others = {*lists["others"].split(), *suffixed}
    words = sorted(things | others)
    features, is_thing = word_features(words, clip), torch.tensor([word not in others for word in words])
    folds, said = torch.arange(len(words)) % FOLDS, torch.empty_like(is_thing)
    for held in (folds == fold for fold in range(FOLDS)):
        weights = _fitted(features[~held], is_thing[~held])
        said[held] = features[held] @ weights[:-1] + weights[-1] > 0
    for name, rows in ("things", is_thing), ("other words", ~is_thing):
        print(f"{(said != is_thing)[rows].float().mean():.1%} of {rows.sum()} unseen {name} are misjudged")
    WEIGHTS.write_text(json.dumps([round(weight, 3) for weight in _fitted(features, is_thing).tolist()]) + "\n")


def _fitted(features: Tensor, is_thing: Tensor) -> Tensor:
    """The weights of the features as they are given, and then the bias."""
    mean, spread = features.mean(dim=0), features.std(dim=0)
    weights, bias = torch.zeros_like(mean, requires_grad=True), torch.zeros(1, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = (features - mean) / spread @ weights + bias
        value = binary_cross_entropy_with_logits(logits, is_thing.float()) + WEIGHT_DECAY * weights.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return torch.cat([weights / spread, bias - (mean / spread) @ weights]).detach()


if __name__ == "__main__":
    main()
