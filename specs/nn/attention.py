"""The reference for attention, and where it is undefined."""

import numpy as np

SMALLEST_WEIGHT = 2.0**-14
"""float16's smallest normal number. A kernel may hold a smaller weight as 0."""


def _shared(array, query):
    """The keys or values that each of the query's heads uses."""
    return np.repeat(array, query.shape[1] // array.shape[1], axis=1)


def _scale(query, scale):
    return query.shape[-1] ** -0.5 if scale is None else scale


def _weights(query, key, mask, causal, scale):
    """How much each query attends to each key, and whether it may."""
    scores = query @ _shared(key, query).mT * _scale(query, scale)
    shape = scores.shape[-2:]
    allowed = np.tri(*shape, dtype=bool) if causal else np.ones(shape, bool)
    if mask is not None:
        allowed = allowed & np.broadcast_to(mask, scores.shape)
    scores = np.where(allowed, scores, -np.inf)
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.where(allowed, powers / powers.sum(-1, keepdims=True), 0), allowed


def attention(query, key, value, mask, *, causal, scale):
    if 0 in (query.shape[1], *key.shape[1:], value.shape[-1]):
        raise ValueError("only the batch and the queries may be empty")
    return _weights(query, key, mask, causal, scale)[0] @ _shared(value, query)


def undefined(query, key, value, mask, *, causal, scale):
    if all(np.isfinite(each).all() for each in (query, key, value)):
        return False
    weights, allowed = _weights(query, key, mask, causal, scale)
    key, value = _shared(key, query), _shared(value, query)

    def in_scores(test):
        return test(query).any(-1)[..., :, None] | test(key).any(-1)[..., None, :]

    rows = (in_scores(np.isinf) | (in_scores(np.isnan) & ~allowed)).any(-1, keepdims=True)
    return rows | (~allowed @ np.isnan(value)) | ((weights < SMALLEST_WEIGHT) @ np.isinf(value))
