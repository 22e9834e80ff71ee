"""CLIP's embeddings of texts, from open_clip's tokenizer and checkpoint."""

import importlib
import importlib.util
import sys
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from rog_models.errors import WeightsError
from rog_models.language.tower import SHAPES, WIDTH, Tower

REPOSITORY = "timm/vit_base_patch32_clip_224.openai"  # Where open_clip keeps ViT-B-32-quickgelu's `openai` weights.
CHECKPOINT = "open_clip_model.safetensors"
CACHED_TEXTS = 4096

_BATCH = 128


class ClipText:
    """Loads on first use. Instances on one device share the weights. What it gives is on the CPU."""

    def __init__(self, device: str | torch.device = "cpu") -> None:
        self.device = torch.device(device)
        self._embeddings: OrderedDict[str, Tensor] = OrderedDict()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        _tower(self.device).warm_up()

    def embed(self, texts: Sequence[str]) -> Tensor:
        """(N, 512) float32, as open_clip's `encode_text` gives them: not normalised, and cut at 77 tokens."""
        if isinstance(texts, str):
            raise TypeError("embed takes a sequence of texts; put a single text in a list.")
        with self._lock:
            new = sorted(set(texts) - self._embeddings.keys(), key=lambda text: (len(text), text))
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                embeddings = _tower(self.device)(_tokenizer()(batch))
                self._embeddings.update(zip(batch, map(torch.clone, embeddings), strict=True))
            rows = [self._embeddings[text] for text in texts]
            for text in texts:
                self._embeddings.move_to_end(text)
            while len(self._embeddings) > CACHED_TEXTS:
                self._embeddings.popitem(last=False)
        return torch.stack(rows) if rows else torch.empty(0, WIDTH)

    def tokens(self, text: str) -> list[int]:
        """The text's tokens, without the marks for its start and end."""
        return list(_tokenizer().encode(text))

    def whole_words(self) -> list[str]:
        """The plain words that have a token to themselves, commonest first."""
        words = (token.removesuffix("</w>") for token in _tokenizer().encoder if token.endswith("</w>"))
        return [word for word in words if word.isascii() and word.isalpha()]

    def token_vectors(self, tokens: Tensor) -> Tensor:
        """(..., 512): each token's own embedding, before any context."""
        return _tower(self.device).token_vectors[tokens]


@cache
def _tokenizer() -> Any:
    """Imported from open_clip's folder under another name, so that the package's slow `__init__` does not run."""
    spec, package = importlib.util.find_spec("open_clip"), ModuleType("_open_clip_files")
    if spec is None:
        raise ModuleNotFoundError("No module named 'open_clip'", name="open_clip")
    package.__path__ = list(spec.submodule_search_locations or ())
    sys.modules[package.__name__] = package
    return importlib.import_module(".tokenizer", package.__name__).SimpleTokenizer()


@cache
def _tower(device: torch.device) -> Tower:
    path = _checkpoint()
    try:
        with safe_open(path, framework="pt") as stored:
            weights = {name: stored.get_tensor(name).float() for name in SHAPES}
    except (OSError, SafetensorError) as error:
        raise WeightsError(
            f"CLIP's weights at {path} are damaged ({error}). Delete them to fetch them again."
        ) from error
    return Tower(weights, device)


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
