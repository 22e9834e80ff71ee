"""Multi-head self-attention that ignores padding."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention


def attended(
    projected: Tensor, heads: int, present: Tensor | None, dropout: float = 0.0, causal: bool = False
) -> Tensor:
    """The (B, N, width) self-attention of `projected`, which holds (B, N, 3 width) queries, keys and values.

    `present` is (B, N), and False for the padding tokens, which nothing attends to.
    """
    if projected.is_cpu:  # For so few tokens, bfloat16 takes twice as long there.
        projected = projected.float()
    q, k, v = projected.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    mask = None if present is None else present[:, None, None]
    with torch.autocast("cpu", enabled=False):
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout, causal)
    return mixed.transpose(1, 2).flatten(2)


class PreNormLayer(nn.TransformerEncoderLayer):
    """Torch's encoder layer with `norm_first`, computed without the copies that torch makes of every tensor."""

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:  # type: ignore[override]
        attention = self.self_attn
        projected = linear(self.norm1(tokens), attention.in_proj_weight, attention.in_proj_bias)
        mixed = attended(projected, attention.num_heads, present, attention.dropout * self.training)
        tokens = tokens + self.dropout1(attention.out_proj(mixed))
        return tokens + self.dropout2(self.linear2(self.dropout(self.activation(self.linear1(self.norm2(tokens))))))
