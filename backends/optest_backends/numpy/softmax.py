"""Softmax and log-softmax, and their float64 steps, which attention and the losses use too."""

import numpy as np

from optest_backends.arguments import Array, one_axis
from optest_backends.numpy.base import grad, kernel, like, wide


def log_probabilities(x: Array, axis: int) -> Array:
    shifted = wide(x) - wide(x).max(axis=axis, keepdims=True, initial=-np.inf)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True)))


def probabilities(x: Array, axis: int) -> Array:
    return np.asarray(np.exp(log_probabilities(x, axis)))


def probabilities_grad(dout: Array, out: Array, axis: int) -> Array:
    return np.asarray(out * (dout - (dout * out).sum(axis=axis, keepdims=True)))


@kernel("softmax")
def softmax(x: Array, *, axis: int) -> Array:
    return like(probabilities(x, one_axis(axis, x.ndim)), x)


@grad("softmax")
def softmax_grad(dout: Array, x: Array, *, axis: int) -> Array:
    return like(probabilities_grad(wide(dout), probabilities(x, axis), axis), x)


@kernel("log_softmax")
def log_softmax(x: Array, *, axis: int) -> Array:
    return like(log_probabilities(x, one_axis(axis, x.ndim)), x)


@grad("log_softmax")
def log_softmax_grad(dout: Array, x: Array, *, axis: int) -> Array:
    return like(wide(dout) - probabilities(x, axis) * wide(dout).sum(axis=axis, keepdims=True), x)
