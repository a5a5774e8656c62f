"""softmax and log_softmax, and the row kernels that attention, the losses and sequences share with them."""

from typing import Any

from optest_backends.arguments import Array, one_axis
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import INF, exp, like, log
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.rows import (
    RowKernel,
    RowTable,
    locate,
    row_dot,
    row_max,
    row_sum,
    rows_along,
    share,
    team_sum,
)
from optest_backends.numba_cuda.runtime import device


@device
def normaliser(row: Any, x: Any) -> Any:
    """The row's maximum, and the sum of exp(x - maximum)."""
    top = row_max(row, x)
    part = row.zero
    for position in share(row):
        part += exp(load(x, locate(row, position)) - top)
    return top, team_sum(row, part)


@RowKernel
@device
def _softmax(row: Any, out: Any, x: Any, masked: Any) -> None:
    top, total = normaliser(row, x)
    blank = masked and top == like(top, -INF)
    for position in share(row):
        at = locate(row, position)
        store(out, at, row.zero if blank else exp(load(x, at) - top) / total)


@RowKernel
@device
def _softmax_grad(row: Any, dx: Any, dout: Any, weights: Any) -> None:
    expected = row_dot(row, dout, weights)
    for position in share(row):
        at = locate(row, position)
        store(dx, at, weights[at] * (load(dout, at) - expected))


@RowKernel
@device
def _log_softmax(row: Any, out: Any, x: Any) -> None:
    top, total = normaliser(row, x)
    log_total = log(total)
    for position in share(row):
        at = locate(row, position)
        store(out, at, (load(x, at) - top) - log_total)


@RowKernel
@device
def _log_softmax_grad(row: Any, dx: Any, dout: Any, x: Any) -> None:
    top, total = normaliser(row, x)
    inflow = row_sum(row, dout)
    for position in share(row):
        at = locate(row, position)
        store(dx, at, load(dout, at) - exp(load(x, at) - top) / total * inflow)


def softmax_of(rows: RowTable, x: Array | Tensor, dtype: Any, masked: bool = False) -> Tensor:
    """A row of nothing but -inf is NaN, or zeros if `masked`."""
    out = empty(x.shape, dtype)
    _softmax(rows, dtype, out.data, upload(x).data, masked)
    return out


def through_softmax(rows: RowTable, dout: Array | Tensor, weights: Tensor) -> Tensor:
    """The gradient of the softmax that gave `weights`, which are in the compute type."""
    dx = empty(dout.shape, dout.dtype)
    _softmax_grad(rows, dx.dtype, dx.data, upload(dout).data, weights.data)
    return dx


def _rows(x: Array, axis: int) -> RowTable:
    return rows_along(x.shape, [one_axis(axis, x.ndim)])


@forward("softmax")
def softmax(x: Array, *, axis: int) -> Tensor:
    return softmax_of(_rows(x, axis), x, x.dtype)


@backward("softmax")
def softmax_grad(dout: Array, x: Array, *, axis: int) -> Tensor:
    rows = _rows(x, axis)
    return through_softmax(rows, dout, softmax_of(rows, x, compute_type(x.dtype)))


@forward("log_softmax")
def log_softmax(x: Array, *, axis: int) -> Tensor:
    out = empty(x.shape, x.dtype)
    _log_softmax(_rows(x, axis), x.dtype, out.data, upload(x).data)
    return out


@backward("log_softmax")
def log_softmax_grad(dout: Array, x: Array, *, axis: int) -> Tensor:
    dx = empty(x.shape, x.dtype)
    _log_softmax_grad(_rows(x, axis), x.dtype, dx.data, upload(dout).data, upload(x).data)
    return dx
