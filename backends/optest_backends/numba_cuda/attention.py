"""Scaled dot-product attention, as matrix products around a masked softmax, and rotary position embedding."""

from typing import Any

import numpy as np

from optest_backends import geometry
from optest_backends.arguments import Array, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import INF, like
from optest_backends.numba_cuda.gathers import PerElement, coordinates
from optest_backends.numba_cuda.layouts import operands, read
from optest_backends.numba_cuda.linalg import product, times
from optest_backends.numba_cuda.memory import Tensor, compute_type, load, upload
from optest_backends.numba_cuda.rows import rows_along
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.softmax import softmax_of, through_softmax


@PerElement
@device
def _masked(index: Any, scores: Any, mask: Any, queries: Any, keys: Any, causal: Any, scale: Any) -> Any:
    _, query, key = coordinates(index, queries, keys)
    hidden = (causal and key > query) or not read(mask, index)[0]
    return like(scale, -INF) if hidden else scores[index] * scale


def _by_key_head(array: Array, key: Array) -> Tensor:
    """The heads that share a key head, seen as one head with more queries."""
    batch, heads, queries, width = array.shape
    return upload(array).reshape((batch, key.shape[1], heads // key.shape[1] * queries, width))


def _scale(query: Array, scale: float | None) -> Any:
    return compute_type(query.dtype)(query.shape[-1] ** -0.5 if scale is None else scale)


def _weights(query: Array, key: Array, mask: Array | None, causal: bool, scale: float | None) -> Tensor:
    kind, shape = compute_type(query.dtype), (*query.shape[:3], key.shape[2])
    scores = product(_by_key_head(query, key), upload(key), kind, b_transposed=True)
    allowed = operands([upload(np.array(True) if mask is None else mask)], shape)
    scores = _masked(scores.shape, kind, scores.data, allowed, *shape[2:], causal, _scale(query, scale))
    return softmax_of(rows_along(scores.shape, [3]), scores, kind, masked=True)


@forward("attention")
def attention(
    query: Array, key: Array, value: Array, mask: Array | None, *, causal: bool, scale: float | None
) -> Tensor:
    shape = geometry.attended(query.shape, key.shape, value.shape, None if mask is None else mask.shape)
    return product(_weights(query, key, mask, causal, scale), upload(value), query.dtype).reshape(shape)


@backward("attention")
def attention_grad(
    dout: Array, query: Array, key: Array, value: Array, mask: Array | None, *, causal: bool, scale: float | None
) -> tuple[Tensor, Tensor, Tensor]:
    inflow, weights = _by_key_head(dout, key), _weights(query, key, mask, causal, scale)
    dweights = product(inflow, upload(value), weights.dtype, b_transposed=True)
    dscores = through_softmax(rows_along(weights.shape, [3]), dweights, weights)
    dscores = times(dscores, scalars=(_scale(query, scale),))
    return (
        product(dscores, upload(key), query.dtype).reshape(query.shape),
        product(dscores, _by_key_head(query, key), key.dtype, a_transposed=True),
        product(weights, inflow, value.dtype, a_transposed=True),
    )


@PerElement
@device
def _rotate(index: Any, x: Any, cos: Any, sin: Any, length: Any, half: Any, interleaved: Any, back: Any) -> Any:
    _, position, column = coordinates(index, length, 2 * half)
    if interleaved:
        pair, second, gap = column // 2, column % 2 == 1, 1
    else:
        pair, second, gap = column % half, column >= half, half
    angle = position * half + pair
    own = load(x, index) * load(cos, angle)
    other = load(x, index - gap if second else index + gap) * load(sin, angle)
    return own + other if second != back else own - other


def _rotated(x: Array, cos: Array, sin: Array, interleaved: bool, back: bool) -> Tensor:
    require(cos.ndim == 2 and cos.shape == sin.shape, "cos and sin must be matrices of one shape")
    length, half = cos.shape
    require(x.shape[-2:] == (length, 2 * half), f"x must end in the shape ({length}, {2 * half})")
    return _rotate(x.shape, x.dtype, *(upload(each).data for each in (x, cos, sin)), length, half, interleaved, back)


@forward("rope")
def rope(x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Tensor:
    return _rotated(x, cos, sin, interleaved, back=False)


@backward("rope")
def rope_grad(dout: Array, x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Tensor:
    return _rotated(dout, cos, sin, interleaved, back=True)
