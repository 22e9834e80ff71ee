"""CLIP's text tower, without the vision tower that shares its checkpoint."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from rog_models.errors import WeightsError

MODEL = "ViT-B-32-quickgelu"
REPOSITORY = "timm/vit_base_patch32_clip_224.openai"  # Where open_clip keeps this model's `openai` weights.
CHECKPOINT = "open_clip_model.safetensors"
WIDTH = 512
CACHED_TEXTS = 4096

_BATCH = 128


class ClipText:
    """Loads on first use. Instances on one device share the weights."""

    def __init__(self, device: str | torch.device = "cpu") -> None:
        self.device = torch.device(device)
        self._embeddings: OrderedDict[str, Tensor] = OrderedDict()
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Tensor:
        """(N, 512) float32, as open_clip's `encode_text` gives them: not normalised, and cut at 77 tokens."""
        if isinstance(texts, str):
            raise TypeError("embed takes a sequence of texts; put a single text in a list.")
        with self._lock:
            new = sorted(set(texts) - self._embeddings.keys(), key=lambda text: (len(text), text))
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                self._embeddings.update(zip(batch, map(torch.clone, self._pooled(batch)), strict=True))
            rows = [self._embeddings[text] for text in texts]
            for text in texts:
                self._embeddings.move_to_end(text)
            while len(self._embeddings) > CACHED_TEXTS:
                self._embeddings.popitem(last=False)
        return torch.stack(rows) if rows else torch.empty(0, WIDTH, device=self.device)

    def tokens(self, text: str) -> list[int]:
        """The text's tokens, without the marks for its start and end."""
        return list(_tokenizer().encode(text))

    def whole_words(self) -> list[str]:
        """The plain words that have a token to themselves, commonest first."""
        words = (token.removesuffix("</w>") for token in _tokenizer().encoder if token.endswith("</w>"))
        return [word for word in words if word.isascii() and word.isalpha()]

    @torch.no_grad()
    def token_vectors(self, tokens: Tensor) -> Tensor:
        """(..., 512): each token's own embedding, before any context."""
        return _tower(self.device).token_embedding(tokens.to(self.device))

    @torch.no_grad()
    def _pooled(self, texts: list[str]) -> Tensor:
        tower = _tower(self.device)
        tokens = _tokenizer()(texts).to(self.device)
        ends = tokens.argmax(dim=1)
        length = int(ends.max()) + 1  # Attention is causal, so the padding after the end changes nothing.
        mask = torch.full((length, length), -torch.inf, device=self.device).triu(1)
        with torch.autocast(self.device.type, enabled=False):
            states = tower.token_embedding(tokens[:, :length]) + tower.positional_embedding[:length]
            states = tower.transformer(states, attn_mask=mask)
            return tower.ln_final(states[torch.arange(len(texts)), ends]) @ tower.text_projection


@cache
def _tokenizer() -> Any:
    from open_clip.tokenizer import SimpleTokenizer

    return SimpleTokenizer()


@cache
def _tower(device: torch.device) -> Any:
    import open_clip
    from open_clip.transformer import QuickGELU, TextTransformer

    config = open_clip.get_model_config(MODEL)
    with torch.device("meta"):
        tower = TextTransformer(**config["text_cfg"], output_dim=config["embed_dim"], act_layer=QuickGELU)
    path = _checkpoint()
    try:
        with safe_open(path, framework="pt") as stored:
            weights = {name: stored.get_tensor(name).to(device, torch.float32) for name in tower.state_dict()}
    except (OSError, SafetensorError) as error:
        raise WeightsError(
            f"CLIP's weights at {path} are damaged ({error}). Delete them to fetch them again."
        ) from error
    tower.load_state_dict(weights, assign=True)
    return tower.eval().requires_grad_(False)


def _checkpoint() -> str:
    """The cached file, without asking the network whether it is current; failing that, a download."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, CHECKPOINT), str):
        return cached
    try:
        return hf_hub_download(REPOSITORY, CHECKPOINT)
    except Exception as error:  # The hub raises its HTTP client's errors as well as its own.
        raise WeightsError(
            f"CLIP's weights are not cached and could not be downloaded ({error}). On a machine with a network, run "
            f"`hf download {REPOSITORY} {CHECKPOINT}` (605 MB), and copy its Hugging Face cache to this one's HF_HOME."
        ) from error
