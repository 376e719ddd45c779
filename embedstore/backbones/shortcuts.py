"""Faster forms of CLIP's and SigLIP's towers. Those for images change a copy, whose vectors the caller then checks."""

import torch
from torch import Tensor, nn

from embedstore.backbones.onednn import linear_gelu


def for_siglip(model: nn.Module) -> None:
    for block in model.vision_model.encoder.layers:
        block.mlp = nn.Sequential(_LinearGelu(block.mlp.fc1), block.mlp.fc2)
    model.vision_model.head.attention = _ProbeAttention(model.vision_model.head.attention)


def for_open_clip(model: nn.Module) -> None:
    visual = model.visual
    for name, layer in list(visual.named_modules()):
        if type(layer).__name__ == "QuickGELU":
            visual.set_submodule(name, _QuickGeluInPlace())
    if hasattr(visual, "attnpool"):
        visual.attnpool = _PoolOneQuery(visual.attnpool)
    elif getattr(visual, "pool_type", None) == "tok" and visual.attn_pool is None:
        blocks = visual.transformer.resblocks
        if type(blocks[-1]).__name__ == "ResidualAttentionBlock":
            blocks[-1] = _ClassTokenBlock(blocks[-1])


def causal_text(model: nn.Module, tokens: Tensor) -> Tensor:
    """What open_clip's `encode_text` gives, from one row of states for each distinct beginning of a text.

    A token sees only those before it. So the padding needs no work, and texts that begin alike, as a template's do,
    share that part.
    """
    texts = [tuple(ids[: ids.index(max(ids)) + 1]) for ids in tokens.tolist()]  # the last token has the highest id
    longest, starts = max(map(len, texts)), dict[tuple[int, ...], int]()
    rows = [[starts.setdefault(text[: at + 1], len(starts)) for at in range(longest)] for text in texts]
    holders = {row: number for number, own in enumerate(rows) for row in own}
    found = [(start[-1], len(start) - 1, holders[row]) for start, row in starts.items()]
    (ids, places, holder), by_text = tokens.new_tensor(found).T, tokens.new_tensor(rows)

    states, blocks = model.token_embedding(ids) + model.positional_embedding[places], model.transformer.resblocks
    for block in blocks:
        attention = block.attn
        parts = nn.functional.linear(block.ln_1(states), attention.in_proj_weight, attention.in_proj_bias)
        parts = nn.functional.embedding(by_text, parts)  # several times as fast as indexing
        queries, keys, values = parts.unflatten(2, (3, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        mixed = mixed[holder, :, places].flatten(1)
        if block is blocks[-1]:  # only each text's end is read
            states, mixed = states[by_text[:, -1]], mixed[by_text[:, -1]]
        states = states + block.ls_1(attention.out_proj(mixed))
        hidden = block.ln_2(states)
        for layer in block.mlp:
            hidden = _QuickGeluInPlace()(hidden) if type(layer).__name__ == "QuickGELU" else layer(hidden)
        states = states + block.ls_2(hidden)
    ends, projection = model.ln_final(states), model.text_projection
    if projection is None:
        return ends
    return projection(ends) if isinstance(projection, nn.Linear) else ends @ projection


class _LinearGelu(nn.Module):
    def __init__(self, linear: nn.Module) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, values: Tensor) -> Tensor:
        return linear_gelu(values, self.linear.weight, self.linear.bias)


class _ProbeAttention(nn.Module):
    """SigLIP's pooling, in which one learnt token attends to all the patches."""

    def __init__(self, attention: nn.Module) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, probe: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, None]:
        inner = self.attention
        weights, biases = inner.in_proj_weight.chunk(3), inner.in_proj_bias.chunk(3)
        return inner.out_proj(_attend_once(probe[:, 0], values, weights, biases, inner.num_heads))[:, None], None


class _QuickGeluInPlace(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.silu(values.mul_(1.702), inplace=True).div_(1.702)


class _ClassTokenBlock(nn.Module):
    """The last block of a ViT, of which only the class token's output is read."""

    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block

    def forward(self, tokens: Tensor, attn_mask: None = None) -> Tensor:
        block, attention = self.block, self.block.attn
        normed, weights, biases = block.ln_1(tokens), attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        attended = _attend_once(normed[:, 0], normed, weights, biases, attention.num_heads)
        first = tokens[:, 0] + block.ls_1(attention.out_proj(attended))
        return (first + block.ls_2(block.mlp(block.ln_2(first))))[:, None]


class _PoolOneQuery(nn.Module):
    """The attention pool of CLIP's ResNets, of which only the first position's output is read."""

    def __init__(self, pool: nn.Module) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        pool, cells = self.pool, maps.flatten(2).mT
        tokens = torch.cat([cells.mean(1, keepdim=True), cells], 1) + pool.positional_embedding
        layers = (pool.q_proj, pool.k_proj, pool.v_proj)
        weights, biases = tuple(layer.weight for layer in layers), tuple(layer.bias for layer in layers)
        return pool.c_proj(_attend_once(tokens[:, 0], tokens, weights, biases, pool.num_heads))


def _attend_once(
    asking: Tensor, tokens: Tensor, weights: tuple[Tensor, ...], biases: tuple[Tensor, ...], heads: int
) -> Tensor:
    """One token's attention to all. With one query, keys and values need not be computed for each token."""
    queries = nn.functional.linear(asking, weights[0], biases[0]).unflatten(1, (heads, -1))
    to_keys, to_values = (weight.unflatten(0, (heads, -1)) for weight in weights[1:])
    # The keys' bias adds the same to every score, which the softmax removes.
    sought = torch.einsum("bhd,hdc->bhc", queries, to_keys) / queries.shape[2] ** 0.5
    mixed = (sought @ tokens.mT).softmax(2) @ tokens
    # With the weights first, ONNX Runtime need not transpose them.
    return torch.einsum("hdc,bhc->bhd", to_values, mixed).flatten(1) + biases[2]
