"""References for the ops on a paged cache of keys and values."""

import numpy as np


def _gathered(cache, page_table, lengths):
    """(b, key_heads, tokens, d), with zeros past each sequence's end, and which tokens are before it."""
    tokens = page_table.shape[1] * cache.shape[1]
    if 0 in cache.shape or not tokens or (lengths > tokens).any():
        raise ValueError("only the batch may be empty, and each sequence must fit in its pages")
    used = np.arange(tokens) < lengths[:, None]
    rows = cache[page_table].reshape(len(lengths), tokens, *cache.shape[2:])
    return np.where(used[:, :, None, None], rows, 0.0).swapaxes(1, 2), used[:, None, None, :]


def _grouped(query, keys):
    """(b, key_heads, sharing, d)"""
    if not query.shape[1]:
        raise ValueError("there is no head")
    return query.reshape(*keys.shape[:2], query.shape[1] // keys.shape[1], keys.shape[3])


def _weights(query, keys, used, scale):
    scores = _grouped(query, keys) @ keys.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    scores = np.where(used, scores, -np.inf)
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.where(used, powers / powers.sum(-1, keepdims=True), 0.0)


def attention(query, key_cache, value_cache, page_table, lengths, *, scale):
    (keys, used), (values, _) = (_gathered(cache, page_table, lengths) for cache in (key_cache, value_cache))
    return (_weights(query, keys, used, scale) @ values).reshape(query.shape)


def write(key_cache, value_cache, key, value, slots):
    written = slots >= 0
    if len(np.unique(slots[written])) < written.sum():
        raise ValueError("two tokens have one slot")
    page, row = np.divmod(slots[written], key_cache.shape[1])
    key_cache[page, row] = key[written]
    value_cache[page, row] = value[written]
