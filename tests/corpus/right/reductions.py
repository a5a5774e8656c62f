"""Correct reductions. Most are written over the rows of a matrix."""

import numpy as np

from optest.dtypes import is_float
from tests.corpus.axes import from_rows, reduce_rows, reduced_shape, spread_rows, to_rows
from tests.corpus.right.table import backward, forward
from tests.corpus.styles import LANES, padded


def summand(x):
    return x if is_float(x) else x.astype(np.int64)


def peak(rows):
    """Each row's maximum, or 0 where subtracting it would give NaN."""
    largest = rows.max(axis=-1, keepdims=True, initial=-np.inf)
    return np.where(np.isinf(largest), 0, largest)


def shift_and_total(s, rows):
    """A shift for each row, and the sum of exp(row - shift)."""
    if not s.style.one_pass:
        shift = peak(rows)
        return shift, s.sum(s.exp(rows - shift))
    blocks = padded(rows, max(LANES, rows.shape[-1] // LANES), -np.inf)
    running, total = np.full((len(rows), 1), -np.inf, rows.dtype), 0
    for block in blocks.swapaxes(0, 1):
        previous, running = running, np.maximum(running, block.max(axis=-1, keepdims=True))
        shift = peak(running)
        total = total * np.where(previous == running, 1, s.exp(previous - shift)) + s.sum(s.exp(block - shift))
    return shift, total


def logsumexp(s, rows):
    shift, total = shift_and_total(s, rows)
    return shift + np.log(total)


def softmax(s, rows):
    shift, total = shift_and_total(s, rows)
    return s.exp(rows - shift) / np.where(np.isinf(total), np.nan, total)


def logsumexp_grad(s, dout, rows):
    if not s.style.saved:
        return dout * softmax(s, rows)
    shares = s.exp(rows - s.output(logsumexp(s, rows)))
    # In float32 the spec wants the shares to add up to 1 even where the saved result has rounded to the largest x.
    return dout * (shares / shares.sum(-1, keepdims=True) if s.dtype == "float32" else shares)


def welford(rows):
    """Each lane runs Welford's update down its part of the row, and Chan's rule joins the lanes in a tree."""
    lanes = 1 << (rows.shape[-1] // LANES).bit_length()
    count, mean, squares = (np.zeros((len(rows), lanes), rows.dtype) for _ in range(3))
    for start in range(0, rows.shape[-1], lanes):
        values = rows[:, start : start + lanes]
        live = np.s_[:, : values.shape[-1]]
        count[live] += 1
        delta = values - mean[live]
        mean[live] += delta / count[live]
        squares[live] += delta * (values - mean[live])
    while lanes := lanes // 2:
        low, high = np.s_[:, :lanes], np.s_[:, lanes:]
        delta, both = mean[high] - mean[low], count[low] + count[high]
        weight = count[high] / both
        squares = squares[low] + squares[high] + delta * delta * count[low] * weight
        count, mean = both, mean[low] + delta * weight
    return mean, squares


def moments(s, rows):
    """Each row's mean, and its sum of squared deviations."""
    if s.style.one_pass and rows.shape[-1]:
        return welford(rows)
    mean = s.mean(rows)
    return mean, s.dot(rows - mean, rows - mean)


def var(s, rows, correction):
    return s.over(moments(s, rows)[1], max(rows.shape[-1] - correction, 0))


def var_grad(s, dout, rows, correction):
    return s.over(2 * dout * (rows - moments(s, rows)[0]), max(rows.shape[-1] - correction, 0))


def max_grad(s, dout, rows):
    winners = rows == rows.max(axis=-1, keepdims=True)
    if s.style.ties == "split":
        return dout * winners / winners.sum(axis=-1, keepdims=True).astype(rows.dtype)
    rank = winners.cumsum(axis=-1)
    return dout * (winners & (rank == (1 if s.style.ties == "first" else rank[:, -1:])))


def prod_grad(s, dout, rows):
    ones = np.ones_like(rows[:, :1])
    before = np.cumprod(np.hstack([ones, rows[:, :-1]]), axis=-1)
    after = np.cumprod(np.hstack([ones, rows[:, :0:-1]]), axis=-1)[:, ::-1]
    return dout * (before * after)


REDUCTIONS = {
    "sum": (lambda s, rows: s.sum(summand(rows)), lambda s, dout, rows: dout),
    "mean": (lambda s, rows: s.mean(rows), lambda s, dout, rows: s.over(dout, rows.shape[-1])),
    "max": (lambda s, rows: rows.max(axis=-1), max_grad),
    "prod": (lambda s, rows: s.reduce(summand(rows), np.multiply), prod_grad),
    "logsumexp": (logsumexp, logsumexp_grad),
    "var": (var, var_grad),
    "argmax": (lambda s, rows: rows.argmax(axis=-1), None),
}


def _register(op, function, gradient):
    @forward(op)
    def kernel(s, x, *, axis, keepdims, **attrs):
        return reduce_rows(lambda rows: function(s, rows, **attrs), x, axis, keepdims)

    if gradient:

        @backward(op)
        def kernel_grad(s, dout, x, *, axis, keepdims, **attrs):
            return spread_rows(lambda column, rows: gradient(s, column, rows, **attrs), dout, x, axis)


for _op, _pair in REDUCTIONS.items():
    _register(_op, *_pair)


def neighbours(q, rows):
    """For each q: the ranks below and above, and the weight of the one above."""
    position = np.atleast_1d(np.asarray(q, np.float64)) * (rows.shape[-1] - 1)
    below = np.floor(position)
    return below.astype(int), np.ceil(position).astype(int), position - below


@forward("quantile")
def quantile(s, x, *, q, axis, keepdims):
    rows = np.sort(to_rows(x, axis), axis=-1)
    below, above, weight = neighbours(q, rows)
    low, high = rows[:, below], rows[:, above]
    result = low * (1 - weight).astype(x.dtype) + high * weight.astype(x.dtype)
    if s.style.fma:
        result = np.where(np.isfinite(high - low), s.multiply_add(high - low, weight.astype(x.dtype), low), result)
    result = np.where(np.isnan(rows[:, -1:]), np.nan, np.where(low == high, low, result))
    return result.T.reshape([*np.shape(q), *reduced_shape(x, axis, keepdims)])


@backward("quantile")
def quantile_grad(s, dout, x, *, q, axis, keepdims):
    rows = to_rows(x, axis)
    if s.style.ties == "last":
        order = rows.shape[-1] - 1 - np.argsort(rows[:, ::-1], axis=-1, kind="stable")
    else:
        order = np.argsort(rows, axis=-1, kind="stable")
    result, each_row = np.zeros(rows.shape, rows.dtype), np.arange(len(rows))
    for column, below, above, weight in zip(dout.reshape(np.size(q), len(rows)), *neighbours(q, rows), strict=True):
        result[each_row, order[:, below]] += column * float(1 - weight)
        result[each_row, order[:, above]] += column * float(weight)
    return from_rows(result, x, axis)
