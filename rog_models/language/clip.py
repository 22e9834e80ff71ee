"""CLIP's embeddings of texts, from open_clip's tokenizer and checkpoint."""

import importlib.util
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from rog_models.errors import WeightsError
from rog_models.language.tower import SHAPES, WIDTH, Tower
from rog_models.runtime import cached_until_released

REPOSITORY = "timm/vit_base_patch32_clip_224.openai"  # Where open_clip keeps ViT-B-32-quickgelu's `openai` weights.
CHECKPOINT = "open_clip_model.safetensors"
CACHED_TEXTS = 4096

_BATCH = 128


class ClipText:
    """Loads on first use. Instances on one device share the weights. What it gives is on the CPU."""

    def __init__(self, device: str | torch.device = "cpu") -> None:
        self.device = torch.device(device)
        # For each recent text, a list that holds its embedding. New ones start empty, and are filled in one batch.
        self._slot: Callable[[str], list[Tensor]] = lru_cache(CACHED_TEXTS)(lambda text: [])
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        _tower(self.device).warm_up()

    def embed(self, texts: Sequence[str]) -> Tensor:
        """(N, 512) float32, as open_clip's `encode_text` gives them: not normalised, and cut at 77 tokens."""
        if isinstance(texts, str):
            raise TypeError("embed takes a sequence of texts; put a single text in a list.")
        with self._lock:
            slots = {text: self._slot(text) for text in texts}
            new = sorted((text for text, slot in slots.items() if not slot), key=lambda text: (len(text), text))
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                for text, embedding in zip(batch, _tower(self.device)(_tokenizer()(batch)), strict=True):
                    slots[text].append(embedding.clone())
        return torch.stack([slots[text][0] for text in texts]) if texts else torch.empty(0, WIDTH)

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
    """From open_clip's tokenizer.py alone, which takes 0.13 s. Importing the whole package takes 1.1 s."""
    package = importlib.util.find_spec("open_clip")
    spec = package and importlib.util.spec_from_file_location(
        "open_clip.tokenizer", Path(str(package.origin)).with_name("tokenizer.py")
    )
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("No module named 'open_clip'", name="open_clip")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.SimpleTokenizer()


@cached_until_released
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
