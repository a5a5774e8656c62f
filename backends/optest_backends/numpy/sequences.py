"""Ops on a ragged batch of sequences. Each works on all sequences at once, through the sequence that owns each row."""

from math import prod

import numpy as np

from optest import Ragged
from optest_backends import geometry
from optest_backends.arguments import Array, require
from optest_backends.numpy.base import grad, kernel, like, wide

POOLS = ("sum", "mean", "sqrt", "max", "first", "last")


def _places(lengths: Array) -> tuple[Array, Array]:
    """For each row, its sequence and its step in that sequence."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def _fold(combine: np.ufunc, identity: float, rows: Array, owner: Array, count: int) -> Array:
    """The rows of each of `count` sequences, combined into one."""
    # `at` is many times faster on flat arrays.
    width = prod(rows.shape[1:])
    out = np.full(count * width, identity, rows.dtype)
    combine.at(out, (owner[:, None] * width + np.arange(width)).ravel(), rows.ravel())
    return out.reshape(count, *rows.shape[1:])


def _down_rows(vector: Array, rows: Array) -> Array:
    """`vector`, shaped to broadcast along the first axis of `rows`."""
    return vector.reshape(len(vector), *[1] * (rows.ndim - 1))


def _sliced_rows(x: Ragged, offset: Array, length: Array) -> Array:
    starts, lengths = geometry.sliced_sequences(x, offset, length)
    owner, step = _places(lengths)
    return np.asarray(starts[owner] + step)


@kernel("sequence_slice")
def sequence_slice(x: Ragged, offset: Array, length: Array) -> Ragged:
    rows = _sliced_rows(x, offset, length)
    return Ragged(x.data[rows], [length.ravel().tolist()])


@grad("sequence_slice")
def sequence_slice_grad(dout: Ragged, x: Ragged, offset: Array, length: Array) -> Ragged:
    dx = np.zeros(x.data.shape, x.data.dtype)
    dx[_sliced_rows(x, offset, length)] = dout.data
    return Ragged(dx, x.lod)


@kernel("sequence_pad")
def sequence_pad(x: Ragged, *, length: int | None, value: float) -> tuple[Array, Array]:
    _, lengths = geometry.sequences(x)
    padded = np.full((len(lengths), geometry.padded_length(lengths, length), *x.data.shape[1:]), value, x.data.dtype)
    padded[_places(lengths)] = x.data
    return padded, lengths


@grad("sequence_pad")
def sequence_pad_grad(dout: tuple[Array, None], x: Ragged, *, length: int | None, value: float) -> Ragged:
    return Ragged(dout[0][_places(geometry.sequences(x)[1])], x.lod)


@kernel("sequence_reverse")
def sequence_reverse(x: Ragged) -> Ragged:
    starts, lengths = geometry.sequences(x)
    owner, step = _places(lengths)
    return Ragged(x.data[(starts + lengths - 1)[owner] - step], x.lod)


@grad("sequence_reverse")
def sequence_reverse_grad(dout: Ragged, x: Ragged) -> Ragged:
    return sequence_reverse(dout)


def _pool_divisors(lengths: Array, mode: str) -> Array:
    return lengths if mode == "mean" else np.sqrt(lengths) if mode == "sqrt" else np.ones_like(lengths)


def _pooled_rows(lengths: Array, owner: Array, step: Array, mode: str) -> Array:
    """Which rows a pool adds up, in any mode but max."""
    return np.asarray(step == 0 if mode == "first" else step == lengths[owner] - 1 if mode == "last" else step >= 0)


@kernel("sequence_pool")
def sequence_pool(x: Ragged, *, mode: str, value: float) -> Array:
    require(mode in POOLS, f"mode must be one of {', '.join(POOLS)}, not {mode!r}")
    _, lengths = geometry.sequences(x)
    rows, (owner, step) = wide(x.data), _places(lengths)
    if mode == "max":
        out = _fold(np.maximum, -np.inf, rows, owner, len(lengths))
    else:
        used = _pooled_rows(lengths, owner, step, mode)
        out = _fold(np.add, -0.0, rows[used], owner[used], len(lengths))
        out /= _down_rows(_pool_divisors(lengths, mode), out)
    out[lengths == 0] = value
    return like(out, x.data)


@grad("sequence_pool")
def sequence_pool_grad(dout: Array, x: Ragged, *, mode: str, value: float) -> Ragged:
    """In mode max, the first of the largest rows takes the cotangent."""
    _, lengths = geometry.sequences(x)
    rows, (owner, step) = wide(x.data), _places(lengths)
    if mode == "max":
        largest = (rows == _fold(np.maximum, -np.inf, rows, owner, len(lengths))[owner]) | np.isnan(rows)
        steps = np.where(largest, _down_rows(step, rows), np.inf)
        used = steps == _fold(np.minimum, np.inf, steps, owner, len(lengths))[owner]
    else:
        used = _down_rows(_pooled_rows(lengths, owner, step, mode), rows)
    shares = wide(dout) / _down_rows(_pool_divisors(lengths, mode), dout)
    return Ragged(like(np.where(used, shares[owner], 0), x.data), x.lod)


def _softmax(x: Ragged) -> tuple[Array, Array]:
    """The float64 result, and each row's sequence."""
    _, lengths = geometry.sequences(x)
    rows, (owner, _) = wide(x.data), _places(lengths)
    powers = np.exp(rows - _fold(np.maximum, -np.inf, rows, owner, len(lengths))[owner])
    return powers / _fold(np.add, 0, powers, owner, len(lengths))[owner], owner


@kernel("sequence_softmax")
def sequence_softmax(x: Ragged) -> Ragged:
    return Ragged(like(_softmax(x)[0], x.data), x.lod)


@grad("sequence_softmax")
def sequence_softmax_grad(dout: Ragged, x: Ragged) -> Ragged:
    (out, owner), cotangent = _softmax(x), wide(dout.data)
    dx = out * (cotangent - _fold(np.add, 0, cotangent * out, owner, len(x.lod[0]))[owner])
    return Ragged(like(dx, x.data), x.lod)
