"""The small network that gives each word of a command its role."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from rog_models.language.clip import ClipText
from rog_models.language.tower import WIDTH

UNKNOWN = 0  # The lexicon's entry for every word that it lacks.


def word_features(words: Sequence[str], clip: ClipText) -> Tensor:
    """(N, 1024): what CLIP makes of each word alone, and its last token, which carries endings such as "-ly".

    CLIP's embedding of a whole sentence is ruled by its nouns. Word by word, a verb is heard as clearly as they are.
    """
    last_tokens = torch.tensor([(clip.tokens(word) or [0])[-1] for word in words])
    return torch.cat([normalize(clip.embed(words)), normalize(clip.token_vectors(last_tokens))], dim=1)


class Tagger(nn.Module):
    """A two-way LSTM over CLIP's features of each word plus, for the words of its lexicon, a learned vector."""

    mean: Tensor
    spread: Tensor

    def __init__(self, lexicon: int, roles: int, width: int = 80) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2 * WIDTH))
        self.register_buffer("spread", torch.ones(2 * WIDTH))
        self.meaning = nn.Linear(2 * WIDTH, width)
        self.entry = nn.Embedding(lexicon + 1, width, padding_idx=UNKNOWN)
        self.context = nn.LSTM(width, width, num_layers=2, bidirectional=True, batch_first=True)
        self.role = nn.Linear(3 * width, roles)

    def forward(self, features: Tensor, words: Tensor, entries: Tensor) -> Tensor:
        """(B, L, roles) logits. `words` (B, L) index `features` (N, 1024), and `entries` (B, L) the lexicon."""
        alone = self.meaning((features - self.mean) / self.spread)[words] + self.entry(entries)
        alone = layer_norm(alone, alone.shape[-1:])
        return self.role(torch.cat([alone, self.context(alone)[0]], dim=-1))
