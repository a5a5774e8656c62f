"""Correct kernels for cross entropy."""

import numpy as np

from tests.corpus.right.rows import log_softmax, softmax
from tests.corpus.right.table import backward, forward


def reduced(s, losses, kept, reduction):
    if reduction == "none":
        return np.where(kept, losses, 0)
    return (s.mean if reduction == "mean" else s.sum)(losses[kept])[0]


@forward("cross_entropy")
def cross_entropy(s, x, target, *, reduction, ignore_index, label_smoothing):
    kept = target != ignore_index
    surprise = -log_softmax(s, x, axis=1)
    losses = surprise[np.arange(len(x)), np.where(kept, target, 0)]
    if label_smoothing:
        losses = s.multiply_add(losses, 1 - label_smoothing, label_smoothing * s.mean(surprise)[:, 0])
    return reduced(s, losses, kept, reduction)


@backward("cross_entropy")
def cross_entropy_grad(s, dout, x, target, *, reduction, ignore_index, label_smoothing):
    kept, classes = target != ignore_index, x.shape[1]
    dx = s.exp(s.output(log_softmax(s, x, axis=1))) if s.style.saved else softmax(s, x, axis=1)
    if label_smoothing:
        dx = dx - label_smoothing / classes
    dx = np.where(np.arange(classes) == target[:, None], dx - (1 - label_smoothing), dx)
    if reduction == "mean":
        dout = s.over(dout, int(kept.sum()))
    return np.where(kept[:, None], dx * dout[..., None], 0)
