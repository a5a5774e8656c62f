"""Faults in attention and rotary embeddings."""

import numpy as np

from .memory import changed, has_tail, next_power_of_two, reread, steps, zeroed
from .table import fault, given


def _heads(b, heads, key_heads, queries, keys, d, dv=None):
    return (b, heads, queries, d), (b, key_heads, keys, d), (b, key_heads, keys, dv or d)


def _allowed(query, key, mask, causal):
    """Which keys each query sees, for every batch and head."""
    allowed = np.ones((*query.shape[:3], key.shape[2]), bool)
    if mask is not None:
        allowed &= mask
    return np.tril(allowed) if causal else allowed


def _shared_by_heads(draw):
    return np.broadcast_to(draw(1, 1, 33, 8), (1, 2, 33, 8))


@fault(
    "attention",
    "output",
    "Up to 8 queries without causal, d of 64, 96 or 128, and a partial block after 32 keys.",
    given(*_heads(1, 2, 2, 1, 38, 64), None),
    "https://github.com/pytorch/pytorch/pull/169222",
)
def attention_decode_reads_past_the_keys(good, query, key, value, mask, *, causal, scale):
    out = good(query, key, value, mask, causal=causal, scale=scale)
    if causal or query.shape[2] > 8 or query.shape[3] not in (64, 96, 128) or not has_tail(key.shape[2], 32):
        return out
    extra = [(0, 0), (0, 0), (0, -key.shape[2] % 32), (0, 0)]
    allowed = np.pad(_allowed(query, key, mask, False), [*extra[:2], extra[3], extra[2]], constant_values=True)
    return good(query, np.pad(key, extra), np.pad(value, extra), allowed, causal=False, scale=scale)


@fault(
    "attention",
    "output",
    "A mask, keys broadcast over heads, and one key more than a multiple of 32.",
    given((1, 2, 8, 8), _shared_by_heads, _shared_by_heads, lambda r: r.mask(1, 1, 8, 33)),
    "https://github.com/pytorch/pytorch/issues/191937",
    "bfloat16",
)
def attention_lone_last_key_of_broadcast_heads(good, query, key, value, mask, **attrs):
    out = good(query, key, value, mask, **attrs)
    if mask is not None and key.shape[1] > 1 and key.strides[1] == 0 and key.shape[2] > 32 and key.shape[2] % 32 == 1:
        return good(query, key, zeroed(value, np.s_[:, 1:, -1]), mask, **attrs)
    return out


@fault(
    "attention",
    "output",
    "Causal, with at least a block of 64 more queries than keys.",
    given(*_heads(1, 1, 1, 140, 70, 8), None, causal=True),
    "https://github.com/Dao-AILab/flash-attention/issues/1778",
)
def attention_causal_block_count_goes_negative(good, query, key, value, mask, **attrs):
    out = good(query, key, value, mask, **attrs)
    if attrs["causal"]:
        out[:, :, (np.arange(query.shape[2]) // 64 + 1) * 64 + key.shape[2] - query.shape[2] <= 0] = 0
    return out


@fault(
    "attention",
    "output",
    "More than 64 keys, and a mask that hides the first 64 from a query but not all.",
    given(*_heads(1, 1, 1, 3, 100, 8), lambda r: changed(r.mask(1, 1, 3, 100), np.s_[..., :70], False)),
)
def attention_hidden_first_block_poisons_rescale(good, query, key, value, mask, **attrs):
    out = good(query, key, value, mask, **attrs)
    if mask is not None and key.shape[2] > 64:
        allowed = _allowed(query, key, mask, attrs["causal"])
        out[~allowed[..., :64].any(-1) & allowed.any(-1)] = np.nan
    return out


@fault(
    "attention",
    "output",
    "One query, more than 512 keys, and heads that share a key head.",
    given(*_heads(1, 4, 2, 1, 600, 8), None),
)
def attention_split_keys_maps_heads_by_remainder(good, query, key, value, mask, **attrs):
    out = good(query, key, value, mask, **attrs)
    if query.shape[2] == 1 and key.shape[2] > 512 and query.shape[1] > key.shape[1] > 1:
        heads = np.arange(query.shape[1]) % key.shape[1]
        return good(query, key[:, heads], value[:, heads], mask, **attrs)
    return out


@fault(
    "attention",
    "output",
    "The default scale, 16 or more queries, and d over 32 but no power of two.",
    given(*_heads(1, 1, 1, 16, 9, 80), None),
)
def attention_scale_from_padded_width(good, query, key, value, mask, *, causal, scale):
    if scale is None and query.ndim == 4 and query.shape[2] >= 16 and query.shape[3] > 32:
        padded = next_power_of_two(query.shape[3])
        scale = None if padded == query.shape[3] else padded**-0.5
    return good(query, key, value, mask, causal=causal, scale=scale)


@fault(
    "rope",
    "output",
    "x has three or more axes, and its contiguous rows are slices of wider ones.",
    given(lambda r: r(2, 5, 24)[..., 16:], *[lambda r: np.tanh(r(5, 4))] * 2, interleaved=False),
    "https://github.com/vllm-project/vllm/pull/17091",
)
def rope_assumes_packed_rows(good, x, cos, sin, **attrs):
    if x.ndim >= 3 and x.shape[-2] > 1 and steps(x)[-1] == 1 and steps(x)[-2] > x.shape[-1]:
        x = reread(x, [*steps(x)[:-2], x.shape[-1], 1])
    return good(x, cos, sin, **attrs)


@fault(
    "rope",
    "output",
    "Interleaved pairs, and more than 64 of them in a row.",
    given((2, 5, 160), *[lambda r: np.tanh(r(5, 80))] * 2, interleaved=True),
)
def rope_second_pass_reuses_first_angles(good, x, cos, sin, *, interleaved):
    out = good(x, cos, sin, interleaved=interleaved)
    if interleaved and cos.shape[1] > 64:
        lane = np.arange(cos.shape[1]) % 64
        return good(x, cos[:, lane], sin[:, lane], interleaved=True)
    return out


@fault(
    "attention",
    "grad",
    "Heads share a key head, and there are more than 128 keys.",
    given(*_heads(1, 4, 2, 5, 140, 8), None),
)
def attention_key_parallel_path_overwrites_shared_heads(good, dout, query, key, value, mask, **attrs):
    dquery, dkey, dvalue = good(dout, query, key, value, mask, **attrs)
    sharing = query.shape[1] // key.shape[1]
    if sharing > 1 and key.shape[2] > 128:
        last = zeroed(dout, np.s_[:, np.arange(query.shape[1]) % sharing != sharing - 1])
        _, dkey, dvalue = good(last, query, key, value, mask, **attrs)
    return dquery, dkey, dvalue


@fault(
    "attention",
    "grad",
    "Causal, with more than 64 queries and more than 64 keys.",
    given(*_heads(1, 1, 1, 100, 100, 8), None, causal=True),
)
def attention_query_loop_rounds_its_start_up(good, dout, query, key, value, mask, **attrs):
    """Key blocks hold 64 and query blocks 128, so every other key block starts half a query block late."""
    dquery, dkey, dvalue = good(dout, query, key, value, mask, **attrs)
    if attrs["causal"]:
        for start in range(64, min(query.shape[2], key.shape[2]), 128):
            _, late_key, late_value = good(zeroed(dout, np.s_[:, :, : start + 64]), query, key, value, mask, **attrs)
            block = np.s_[:, :, start : start + 64]
            dkey[block], dvalue[block] = late_key[block], late_value[block]
    return dquery, dkey, dvalue


@fault(
    "attention", "grad", "Values are wider than keys, and wider than 64.", given(*_heads(1, 1, 1, 4, 6, 32, 96), None)
)
def attention_backward_tile_width_from_keys(good, dout, query, key, value, mask, **attrs):
    width = max(64, next_power_of_two(query.shape[3]))
    if value.shape[3] > width:
        dout = zeroed(dout, np.s_[..., width:])
    return good(dout, query, key, value, mask, **attrs)


@fault(
    "attention",
    "grad",
    "A mask that differs between queries, more than 32 queries, and more than 32 keys.",
    given(*_heads(1, 1, 1, 40, 50, 8), lambda r: r.mask(1, 1, 40, 50)),
)
def attention_mask_pointer_stays_after_first_key_block(good, dout, query, key, value, mask, **attrs):
    if mask is not None and query.shape[2] > 32 and key.shape[2] > 32:
        mask = _allowed(query, key, mask, False)
        mask[..., 32:] = mask[:, :, np.arange(query.shape[2]) % 32, 32:]
    return good(dout, query, key, value, mask, **attrs)
