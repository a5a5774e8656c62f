"""Correct kernels for attention: a plain one, and one in the style of FlashAttention for `one_pass`."""

import numpy as np

from tests.corpus.axes import unbroadcast
from tests.corpus.right.reductions import peak
from tests.corpus.right.rows import product, softmax
from tests.corpus.right.table import backward, forward
from tests.corpus.stepwise import STEPWISE, round_digits
from tests.corpus.styles import LANES


def grouped(array, key):
    """The heads as two axes: the key's heads, and those that share one."""
    batch, heads, *rest = array.shape
    return array.reshape(batch, key.shape[1], heads // key.shape[1], *rest)


def scale_of(query, scale):
    return query.shape[-1] ** -0.5 if scale is None else scale


def scores_of(s, query, key, mask, causal, scale):
    """The grouped scores, with -inf for a key that is not allowed, and which keys are."""
    shape = (*query.shape[:3], key.shape[2])
    allowed = np.tri(*shape[2:], dtype=bool) if causal else np.ones(shape[2:], bool)
    allowed = grouped(np.broadcast_to(allowed if mask is None else allowed & mask, shape), key)
    scores = product(s, grouped(query, key), grouped(key, key).mT) * scale_of(query, scale)
    return np.where(allowed, scores, -np.inf), allowed


def weights_of(s, scores, allowed):
    return np.where(allowed, softmax(s, scores, axis=-1), 0)


def flash(s, scores, allowed, value):
    """The output, and each row's shift and total. Powers are summed in full, but multiplied in the dtype under test."""
    width = max(LANES, scores.shape[-1] // LANES)
    running, total, out = np.full_like(scores[..., :1], -np.inf), 0, 0
    for start in range(0, scores.shape[-1], width):
        block = scores[..., start : start + width]
        previous, running = running, np.maximum(running, block.max(axis=-1, keepdims=True))
        shift = peak(running)
        powers, decay = s.exp(block - shift), s.exp(previous - shift)
        total = total * decay + s.sum(powers)
        out = out * decay + product(s, s.load(s.store(powers)), value[..., start : start + width, :])
    total = np.where(allowed.any(axis=-1, keepdims=True), total, 1)
    return out / total, shift, total


@forward("attention")
def attention(s, query, key, value, mask, *, causal, scale):
    scores, allowed = scores_of(s, query, key, mask, causal, scale)
    if s.style.one_pass:
        out = flash(s, scores, allowed, grouped(value, key))[0]
    else:
        out = product(s, weights_of(s, scores, allowed), grouped(value, key))
    return out.reshape(*query.shape[:3], value.shape[-1])


def plain_backward(s, scores, allowed, dout, value):
    """The weights and the gradient of the scores."""
    weights, dweights = s.output(weights_of(s, scores, allowed)), product(s, dout, value.mT)
    return weights, weights * (dweights - s.dot(dweights, weights))


def flash_backward(s, scores, allowed, dout, value):
    """The same, from the stored output, and rounded as operands of the products that follow."""
    out, shift, total = flash(s, scores, allowed, value)
    weights = s.exp(scores - shift) / total
    dscores = weights * (product(s, dout, value.mT) - s.dot(dout, s.load(s.store(out))))
    if s.dtype in STEPWISE:  # only the digits: float16's range would overflow where the gradients are finite
        dscores = round_digits(dscores, STEPWISE[s.dtype].digits)
    return s.load(s.store(weights)), dscores


@backward("attention")
def attention_grad(s, dout, query, key, value, mask, *, causal, scale):
    scores, allowed = scores_of(s, query, key, mask, causal, scale)
    g, q, k, v = (grouped(each, key) for each in (dout, query, key, value))
    weights, dscores = (flash_backward if s.style.one_pass else plain_backward)(s, scores, allowed, g, v)
    dscores, scale = np.where(allowed, dscores, 0), scale_of(query, scale)
    dkey = unbroadcast(s.sum, product(s, dscores.mT, q) * scale, k.shape)
    dvalue = unbroadcast(s.sum, product(s, weights.mT, g), v.shape)
    return (product(s, dscores, k) * scale).reshape(query.shape), dkey[:, :, 0], dvalue[:, :, 0]
