"""Scaled dot-product attention, and the rotary position embedding that goes before it."""

import numpy as np

from optest_backends import geometry
from optest_backends.arguments import Array, require
from optest_backends.numpy.base import grad, kernel, like, wide
from optest_backends.numpy.softmax import probabilities, probabilities_grad


def _stacked(array: Array, key: Array) -> Array:
    """`array`, with the rows of all heads that share a key head one below the other."""
    batch, heads, rows, width = array.shape
    return wide(array).reshape(batch, key.shape[1], heads // key.shape[1] * rows, width)


def _scale(query: Array, scale: float | None) -> float:
    return float(1 / np.sqrt(query.shape[-1])) if scale is None else scale


def _weights(query: Array, key: Array, mask: Array | None, causal: bool, scale: float | None) -> Array:
    """The stacked weight of each key for each query."""
    scores = _stacked(query, key) @ wide(key).mT * _scale(query, scale)
    hidden = np.zeros((*query.shape[:3], key.shape[2]), bool)
    if mask is not None:
        hidden |= ~mask
    if causal:
        hidden |= np.arange(key.shape[2]) > np.arange(query.shape[2])[:, None]
    hidden = _stacked(hidden, key)
    scores[hidden] = -np.inf
    weights = probabilities(scores, -1)
    weights[hidden] = 0
    return weights


@kernel("attention")
def attention(
    query: Array, key: Array, value: Array, mask: Array | None, *, causal: bool, scale: float | None
) -> Array:
    shape = geometry.attended(query.shape, key.shape, value.shape, None if mask is None else mask.shape)
    return like((_weights(query, key, mask, causal, scale) @ wide(value)).reshape(shape), query)


@grad("attention")
def attention_grad(
    dout: Array, query: Array, key: Array, value: Array, mask: Array | None, *, causal: bool, scale: float | None
) -> tuple[Array, Array, Array]:
    weights, dout = _weights(query, key, mask, causal, scale), _stacked(dout, key)
    dscores = probabilities_grad(dout @ wide(value).mT, weights, -1) * _scale(query, scale)
    return (
        like((dscores @ wide(key)).reshape(query.shape), query),
        like(dscores.mT @ _stacked(query, key), key),
        like(weights.mT @ dout, value),
    )


def _rotate(x: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    """x * cos + (x with each pair (a, b) turned into (-b, a)) * sin."""
    length, half = cos.shape
    axis = -1 if interleaved else -2
    pairs = wide(x).reshape(*x.shape[:-2], length, *((half, 2) if interleaved else (2, half)))
    turned = np.flip(pairs, axis) * np.stack([-sin, sin], axis)
    return like((pairs * np.expand_dims(cos, axis) + turned).reshape(x.shape), x)


@kernel("rope")
def rope(x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Array:
    require(cos.ndim == 2 and cos.shape == sin.shape, "cos and sin must be matrices of one shape")
    require(x.shape[-2:] == (len(cos), 2 * cos.shape[1]), f"x {x.shape} needs a pair for each angle of {cos.shape}")
    return _rotate(x, wide(cos), wide(sin), interleaved)


@grad("rope")
def rope_grad(dout: Array, x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Array:
    return _rotate(dout, wide(cos), -wide(sin), interleaved)
