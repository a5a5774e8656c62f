"""Loss functions, each with the reductions none, sum and mean."""

import numpy as np

from optest_backends.arguments import Array, require, require_indices
from optest_backends.numpy.base import grad, kernel, like, wide
from optest_backends.numpy.softmax import log_probabilities, probabilities


def _reduce(losses: Array, reduction: str, count: int) -> Array:
    require(reduction in ("none", "sum", "mean"), f"unknown reduction {reduction!r}")
    return losses if reduction == "none" else np.asarray(losses.sum() / (count if reduction == "mean" else 1))


def _reduce_grad(dout: Array, reduction: str, count: int) -> Array:
    """The cotangent of each loss."""
    return np.asarray(wide(dout) / (count if reduction == "mean" else 1))


def _require_one_shape(x: Array, y: Array) -> None:
    require(x.shape == y.shape, f"the shapes {x.shape} and {y.shape} differ")


@kernel("cross_entropy")
def cross_entropy(x: Array, target: Array, *, reduction: str, ignore_index: int, label_smoothing: float) -> Array:
    require(x.ndim == 2 and x.shape[1] > 0, "x must be a matrix with a column for each class")
    require(target.shape == x.shape[:1], "target needs one class for each row of x")
    require(0 <= label_smoothing <= 1, "label_smoothing must lie in [0, 1]")
    rows = np.flatnonzero(target != ignore_index)
    require_indices(target[rows], 0, x.shape[1])
    logs, losses = log_probabilities(x, 1), np.zeros(len(x))
    # A term whose weight is 0 is left out, because its log may be -inf.
    if label_smoothing < 1:
        losses[rows] -= (1 - label_smoothing) * logs[rows, target[rows]]
    if label_smoothing > 0:
        losses[rows] -= (label_smoothing / x.shape[1] * logs[rows]).sum(axis=1)
    return like(_reduce(losses, reduction, len(rows)), x)


@grad("cross_entropy")
def cross_entropy_grad(
    dout: Array, x: Array, target: Array, *, reduction: str, ignore_index: int, label_smoothing: float
) -> Array:
    kept = target != ignore_index
    wanted = (1 - label_smoothing) * (target[:, None] == np.arange(x.shape[1])) + label_smoothing / x.shape[1]
    dlosses = _reduce_grad(dout, reduction, int(kept.sum()))
    return like(np.where(kept[:, None], dlosses[..., None] * (probabilities(x, 1) - wanted), 0), x)


@kernel("binary_cross_entropy_with_logits")
def binary_cross_entropy(x: Array, target: Array, *, reduction: str) -> Array:
    _require_one_shape(x, target)
    logit = wide(x)
    losses = logit * ((logit > 0) - wide(target)) + np.log1p(np.exp(-np.abs(logit)))
    return like(_reduce(losses, reduction, x.size), x)


@grad("binary_cross_entropy_with_logits")
def binary_cross_entropy_grad(dout: Array, x: Array, target: Array, *, reduction: str) -> tuple[Array, Array]:
    logit, dlosses = wide(x), _reduce_grad(dout, reduction, x.size)
    tail = 1 / (1 + np.exp(np.abs(logit)))
    excess = np.where(logit > 0, (1 - wide(target)) - tail, tail - wide(target))
    return like(dlosses * excess, x), like(-dlosses * logit, target)


@kernel("mse_loss")
def mse_loss(x: Array, y: Array, *, reduction: str) -> Array:
    _require_one_shape(x, y)
    return like(_reduce(np.square(wide(x) - wide(y)), reduction, x.size), x)


@grad("mse_loss")
def mse_loss_grad(dout: Array, x: Array, y: Array, *, reduction: str) -> tuple[Array, Array]:
    dx = 2 * _reduce_grad(dout, reduction, x.size) * (wide(x) - wide(y))
    return like(dx, x), like(-dx, y)
