"""Correct kernels for scans, normalisations and matmul."""

import numpy as np

from tests.corpus.axes import map_rows, to_rows, unbroadcast
from tests.corpus.right import reductions
from tests.corpus.right.table import backward, forward
from tests.corpus.styles import LANES, padded


def scan(s, rows):
    if s.style.sums == "sequential" or s.style.wide or s.rounds_steps:
        return np.cumsum(rows, axis=-1)
    if s.style.sums == "blocked":
        blocks = np.cumsum(padded(rows, LANES), axis=-1)
        blocks[:, 1:] += np.cumsum(blocks[:, :-1, -1:], axis=1)
        return blocks.reshape(len(rows), blocks.shape[1] * LANES)[:, : rows.shape[-1]]
    rows = rows.copy()
    for level in range(rows.shape[-1].bit_length()):
        rows[:, 1 << level :] = rows[:, 1 << level :] + rows[:, : -(1 << level)]
    return rows


@forward("cumsum")
def cumsum(s, x, *, axis):
    return map_rows(lambda rows: scan(s, reductions.summand(rows)), axis, x)


@backward("cumsum")
def cumsum_grad(s, dout, x, *, axis):
    return map_rows(lambda rows: scan(s, rows[:, ::-1])[:, ::-1], axis, dout)


@forward("argsort", raw=True)
def argsort(s, x, *, axis, descending):
    x = x.astype(np.float32) if x.itemsize == 2 else x
    if not descending:
        return np.argsort(x, axis=axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis=axis, kind="stable"), axis)


@forward("softmax")
def softmax(s, x, *, axis):
    return map_rows(lambda rows: reductions.softmax(s, rows), axis, x)


@backward("softmax")
def softmax_grad(s, dout, x, *, axis):
    y = s.output(softmax(s, x, axis=axis))
    return map_rows(lambda g, y: y * (g - s.dot(g, y)), axis, dout, y)


@forward("log_softmax")
def log_softmax(s, x, *, axis):
    def of_rows(rows):
        shift, total = reductions.shift_and_total(s, rows)
        return rows - shift - np.log(np.where(np.isinf(total), np.nan, total))

    return map_rows(of_rows, axis, x)


@backward("log_softmax")
def log_softmax_grad(s, dout, x, *, axis):
    y = s.exp(s.output(log_softmax(s, x, axis=axis))) if s.style.saved else softmax(s, x, axis=axis)
    return map_rows(lambda g, y: s.multiply_add(-y, s.sum(g), g), axis, dout, y)


def normalised(s, x, eps):
    rows = to_rows(x, -1)
    mean, squares = reductions.moments(s, rows)
    scale = 1 / np.sqrt(s.over(squares, rows.shape[-1]) + eps)
    return (rows - mean) * scale, scale


@forward("layer_norm")
def layer_norm(s, x, weight, bias, *, eps):
    return s.multiply_add(normalised(s, x, eps)[0], weight, bias).reshape(x.shape)


@backward("layer_norm")
def layer_norm_grad(s, dout, x, weight, bias, *, eps):
    unit, scale = normalised(s, x, eps)
    dout = to_rows(dout, -1)
    g = dout * weight
    dx = scale * s.multiply_add(-unit, s.over(s.dot(g, unit), x.shape[-1]), g - s.mean(g))
    return dx.reshape(x.shape), s.dot(dout.T, unit.T)[:, 0], s.sum(dout.T)[:, 0]


def rms_normalised(s, x, eps):
    rows = to_rows(x, -1)
    mean_square = s.over(s.dot(rows, rows), rows.shape[-1]) if s.style.fma else s.mean(rows * rows)
    scale = 1 / np.sqrt(mean_square + eps)
    return rows * scale, scale


@forward("rms_norm")
def rms_norm(s, x, weight, *, eps):
    return (rms_normalised(s, x, eps)[0] * weight).reshape(x.shape)


@backward("rms_norm")
def rms_norm_grad(s, dout, x, weight, *, eps):
    unit, scale = rms_normalised(s, x, eps)
    dout = to_rows(dout, -1)
    g = dout * weight
    dx = scale * s.multiply_add(-unit, s.over(s.dot(g, unit), x.shape[-1]), g)
    return dx.reshape(x.shape), s.dot(dout.T, unit.T)[:, 0]


def product(s, x, y):
    if s.style.wide or s.style.saved:
        return x @ y
    return s.dot(x[..., :, None, :], y.swapaxes(-1, -2)[..., None, :, :])[..., 0]


def as_matrices(x, y):
    return x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y


@forward("matmul")
def matmul(s, x, y):
    return product(s, *as_matrices(x, y)).squeeze((-2,) * (x.ndim == 1) + (-1,) * (y.ndim == 1))


@backward("matmul")
def matmul_grad(s, dout, x, y):
    left, right = as_matrices(x, y)
    dout = np.expand_dims(dout, (-2,) * (x.ndim == 1) + (-1,) * (y.ndim == 1))
    dx = unbroadcast(s.sum, product(s, dout, right.swapaxes(-1, -2)), left.shape)
    dy = unbroadcast(s.sum, product(s, left.swapaxes(-1, -2), dout), right.shape)
    return dx.reshape(x.shape), dy.reshape(y.shape)
