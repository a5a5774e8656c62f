"""References for the losses on logits, with their floors and the places where they are undefined."""

import numpy as np

REDUCTIONS = {"none": np.positive, "sum": np.sum, "mean": np.mean}


def _finite_size(x):
    return np.abs(np.where(np.isfinite(x), x, 0))


def _anywhere(mask, reduction):
    return mask if reduction == "none" else mask.any()


def _reduce_kept(losses, kept, reduction):
    return np.where(kept, losses, 0.0) if reduction == "none" else REDUCTIONS[reduction](losses[kept])


def cross_entropy(x, target, *, reduction, ignore_index, label_smoothing):
    rows, kept = np.arange(len(x)), target != ignore_index
    shifted = x - x.max(1, keepdims=True)
    # The largest term of the sum is 1. Leaving it to log1p keeps the digits of the others.
    powers = np.exp(shifted)
    powers[rows, shifted.argmax(1)] -= 1
    total = np.log1p(powers.sum(1))
    losses = total - shifted[rows, np.where(kept, target, 0)]
    if label_smoothing:
        losses = (1 - label_smoothing) * losses + label_smoothing * (total[:, None] - shifted).mean(1)
    return _reduce_kept(losses, kept, reduction)


def cross_entropy_floor(x, target, *, reduction, ignore_index, label_smoothing):
    return _reduce_kept(1 + _finite_size(x.max(1)), target != ignore_index, reduction)


def cross_entropy_undefined(x, target, *, reduction, ignore_index, label_smoothing):
    return _anywhere(np.where(target == ignore_index, ~np.isfinite(x).all(1), x.max(1) == np.inf), reduction)


def binary(x, target, *, reduction):
    # -log(sigmoid(x)) is logaddexp(0, -x). Neither term is negative, so nothing cancels.
    return REDUCTIONS[reduction](target * np.logaddexp(0, -x) + (1 - target) * np.logaddexp(0, x))


def binary_floor(x, target, *, reduction):
    if reduction != "none":
        return REDUCTIONS[reduction](_finite_size(x))
    # Below zero, 1 - target and its product with x are rounded, as well as log_sigmoid(x).
    return np.where(x < 0, 2.5 * (target < 0.25), target > 0.5) * _finite_size(x)


def binary_undefined(x, target, *, reduction):
    return _anywhere(np.isinf(x) & ((target == 0) | (target == 1)), reduction)
