"""CLIP ViT-B/32's text tower, on the tensors of open_clip's checkpoint.

Importing open_clip's own model would bring torchvision and timm, which take over a second and are not needed.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear, pad

from rog_models.attention import attended
from rog_models.graphs import Graphed

WIDTH, HEADS, BLOCKS = 512, 8, 12
GRAPH_SHAPE = 8, 24  # Texts and tokens. On a GPU, smaller batches are padded to this.

_TOKENS = "token_embedding.weight"
_LAYERS = {
    "ln_1.": (WIDTH,),
    "attn.in_proj_": (3 * WIDTH, WIDTH),
    "attn.out_proj.": (WIDTH, WIDTH),
    "ln_2.": (WIDTH,),
    "mlp.c_fc.": (4 * WIDTH, WIDTH),
    "mlp.c_proj.": (WIDTH, 4 * WIDTH),
}
SHAPES = {
    _TOKENS: (49_408, WIDTH),
    "positional_embedding": (77, WIDTH),
    "ln_final.weight": (WIDTH,),
    "ln_final.bias": (WIDTH,),
    "text_projection": (WIDTH, WIDTH),
} | {
    f"transformer.resblocks.{block}.{layer}{part}": shape if part == "weight" else shape[:1]
    for block in range(BLOCKS)
    for layer, shape in _LAYERS.items()
    for part in ("weight", "bias")
}


class Tower:
    """It takes and gives CPU tensors, wherever it runs."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self.token_vectors = weights[_TOKENS]
        self._weights = {name: tensor.to(device) for name, tensor in weights.items() if name != _TOKENS}
        self._graphed, self._device = Graphed(self._features, device), device

    def warm_up(self) -> None:
        ends = torch.full(GRAPH_SHAPE[:1], GRAPH_SHAPE[1] - 1)  # The graph's check then covers every token.
        self._graphed.capture(torch.zeros(*GRAPH_SHAPE, WIDTH), ends)

    def __call__(self, tokens: Tensor) -> Tensor:
        """(N, 512) embeddings of (N, 77) tokens. Attention is causal, so what follows a text's end changes nothing."""
        count, length = len(tokens), int(tokens.argmax(dim=1).max()) + 1
        if self._device.type == "cuda" and count <= GRAPH_SHAPE[0] and length <= GRAPH_SHAPE[1]:
            tokens, length = pad(tokens, (0, 0, 0, GRAPH_SHAPE[0] - count)), GRAPH_SHAPE[1]
        with torch.autocast(self._device.type, enabled=False):
            return self._graphed(self.token_vectors[tokens[:, :length]], tokens.argmax(dim=1))[:count].cpu()

    def _features(self, states: Tensor, ends: Tensor) -> Tensor:
        states = states + self._weights["positional_embedding"][: states.shape[1]]
        for block in range(BLOCKS):
            states = self._block(states, f"transformer.resblocks.{block}.")
        last = states.take_along_dim(ends[:, None, None], 1)[:, 0]
        return layer_norm(last, [WIDTH], *self._layer("ln_final.")) @ self._weights["text_projection"]

    def _block(self, states: Tensor, block: str) -> Tensor:
        before_attention, project, merge, before_mlp, widen, narrow = (self._layer(block + name) for name in _LAYERS)
        projected = _linear(layer_norm(states, [WIDTH], *before_attention), *project)
        states = states + _linear(attended(projected, HEADS, None, causal=True), *merge)
        hidden = _linear(layer_norm(states, [WIDTH], *before_mlp), *widen)
        return states + _linear(hidden * (1.702 * hidden).sigmoid(), *narrow)  # QuickGELU, as OpenAI trained it.

    def _layer(self, prefix: str) -> tuple[Tensor, Tensor]:
        return self._weights[prefix + "weight"], self._weights[prefix + "bias"]


def _linear(states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if states.is_cpu and torch.backends.mkldnn.is_available():  # oneDNN takes two thirds of MKL's time on a few words.
        return linear(states.to_mkldnn(), weight, bias).to_dense()
    return linear(states, weight, bias)
