"""Ops on ragged batches. The host turns lengths into tables of rows, and the kernels move and reduce the rows."""

import math
from typing import Any

import numpy as np

from optest import Ragged
from optest_backends import geometry
from optest_backends.arguments import Array, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like, sqrt
from optest_backends.numba_cuda.gathers import NOWHERE, Gather
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.rows import RowKernel, RowTable, locate, row_max, row_sum, rows_along, share, team_sum
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.softmax import softmax_of, through_softmax

_MODES = ("sum", "mean", "sqrt", "max", "first", "last")
_SUM, _MEAN, _SQRT, _MAX, _FIRST, _LAST = range(len(_MODES))


@Gather
@device
def _from_runs(index: Any, width: Any, runs: Any, targets: Any, sources: Any, lengths: Any, step: Any) -> Any:
    row = index // width
    low, high = 0, runs
    while low < high:  # Counts the runs that start at or before the row.
        middle = (low + high) // 2
        if targets[middle] <= row:
            low = middle + 1
        else:
            high = middle
    if low == 0:
        return NOWHERE
    position = row - targets[low - 1]
    return (sources[low - 1] + step * position) * width + index % width if position < lengths[low - 1] else NOWHERE


def _move_runs(
    x: Array | Tensor, rows: int, targets: Array, sources: Array, lengths: Array, step: int = 1, fill: float = 0
) -> Tensor:
    """`rows` rows of `fill`, but for runs of the rows of x. Run i is read from sources[i] and put at targets[i]."""
    tables = [upload(table).data for table in (targets, sources, lengths)]
    return _from_runs(x, (rows, *x.shape[1:]), math.prod(x.shape[1:]), len(lengths), *tables, step, fill=fill)


def _bounds(lengths: Array) -> Array:
    return np.cumulative_sum(lengths, include_initial=True)


def _rows(x: Ragged) -> RowTable:
    _, lengths = geometry.sequences(x)
    return rows_along(x.data.shape, [0], _bounds(lengths))


@forward("sequence_slice")
def sequence_slice(x: Ragged, offset: Array, length: Array) -> Ragged:
    starts, lengths = geometry.sliced_sequences(x, offset, length)
    packed = _bounds(lengths)
    return Ragged(_move_runs(x.data, int(packed[-1]), packed, starts, lengths), [lengths])


@backward("sequence_slice")
def sequence_slice_grad(dout: Ragged, x: Ragged, offset: Array, length: Array) -> Ragged:
    starts, lengths = geometry.sliced_sequences(x, offset, length)
    return Ragged(_move_runs(dout.data, len(x.data), starts, _bounds(lengths), lengths), x.lod)


@forward("sequence_reverse")
def sequence_reverse(x: Ragged) -> Ragged:
    starts, lengths = geometry.sequences(x)
    return Ragged(_move_runs(x.data, len(x.data), starts, starts + lengths - 1, lengths, step=-1), x.lod)


@backward("sequence_reverse")
def sequence_reverse_grad(dout: Ragged, x: Ragged) -> Ragged:
    return sequence_reverse(dout)


@forward("sequence_pad")
def sequence_pad(x: Ragged, *, length: int | None, value: float) -> tuple[Tensor, Array]:
    starts, lengths = geometry.sequences(x)
    count, room = len(lengths), geometry.padded_length(lengths, length)
    padded = _move_runs(x.data, count * room, np.arange(count) * room, starts, lengths, fill=value)
    return padded.reshape((count, room, *x.data.shape[1:])), lengths


@backward("sequence_pad")
def sequence_pad_grad(dout: tuple[Array, None], x: Ragged, *, length: int | None, value: float) -> Ragged:
    starts, lengths = geometry.sequences(x)
    count, room, *rest = dout[0].shape
    padded = upload(dout[0]).reshape((count * room, *rest))
    return Ragged(_move_runs(padded, len(x.data), starts, np.arange(count) * room, lengths), x.lod)


@device
def _divisor(row: Any, mode: Any) -> Any:
    length = like(row.zero, 1 if mode == _SUM else row.length)
    return sqrt(length) if mode == _SQRT else length


@device
def _end(row: Any, mode: Any) -> Any:
    return 0 if mode == _FIRST else row.length - 1


@RowKernel
@device
def _pool(row: Any, out: Any, x: Any, mode: Any, fill: Any) -> None:
    if row.length == 0:
        pooled = fill
    elif mode == _MAX:
        pooled = row_max(row, x)
    elif mode in (_FIRST, _LAST):
        pooled = load(x, locate(row, _end(row, mode)))
    else:
        pooled = row_sum(row, x) / _divisor(row, mode)
    if row.rank == 0:
        store(out, row.number, pooled)


@device
def _share_among_maxima(row: Any, dx: Any, x: Any, inflow: Any) -> None:
    top = row_max(row, x)
    ties = row.zero
    for position in share(row):
        if load(x, locate(row, position)) == top:
            ties += like(ties, 1)
    each = inflow / team_sum(row, ties)
    for position in share(row):
        at = locate(row, position)
        store(dx, at, each if load(x, at) == top else row.zero)


@RowKernel
@device
def _pool_grad(row: Any, dx: Any, dout: Any, x: Any, mode: Any) -> None:
    inflow = load(dout, row.number)
    if mode == _MAX:
        _share_among_maxima(row, dx, x, inflow)
    elif mode in (_FIRST, _LAST):
        for position in share(row):
            store(dx, locate(row, position), inflow if position == _end(row, mode) else row.zero)
    else:
        each = inflow / _divisor(row, mode)
        for position in share(row):
            store(dx, locate(row, position), each)


@forward("sequence_pool")
def sequence_pool(x: Ragged, *, mode: str, value: float) -> Tensor:
    require(mode in _MODES, f"unknown mode {mode!r}")
    rows = _rows(x)
    out = empty((len(x.lod[0]), *x.data.shape[1:]), x.data.dtype)
    _pool(rows, out.dtype, out.data, upload(x.data).data, _MODES.index(mode), compute_type(out.dtype)(value))
    return out


@backward("sequence_pool")
def sequence_pool_grad(dout: Array, x: Ragged, *, mode: str, value: float) -> Ragged:
    dx = empty(x.data.shape, x.data.dtype)
    _pool_grad(_rows(x), dx.dtype, dx.data, upload(dout).data, upload(x.data).data, _MODES.index(mode))
    return Ragged(dx, x.lod)


@forward("sequence_softmax")
def sequence_softmax(x: Ragged) -> Ragged:
    return Ragged(softmax_of(_rows(x), x.data, x.data.dtype), x.lod)


@backward("sequence_softmax")
def sequence_softmax_grad(dout: Ragged, x: Ragged) -> Ragged:
    rows = _rows(x)
    return Ragged(through_softmax(rows, dout.data, softmax_of(rows, x.data, compute_type(x.data.dtype))), x.lod)
