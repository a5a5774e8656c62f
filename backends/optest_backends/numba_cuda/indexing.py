"""Ops that read or add at indices held in a tensor. The host checks the indices, because the device checks no bounds.

The kernels see a table of shape (outer, size, inner) and picks of shape (outer, count, inner).
"""

import math
from typing import Any

import numpy as np

from optest_backends.arguments import Array, one_axis, require, require_indices
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.gathers import Gather, PerElement, coordinates, resized_along
from optest_backends.numba_cuda.memory import Shape, Tensor, compute_type, load, upload
from optest_backends.numba_cuda.moves import zeros
from optest_backends.numba_cuda.runtime import Kernel, cuda, device
from optest_backends.numba_cuda.templates import convert

Picks = tuple[Any, int, int, int, bool]
"""The indices, size, count, inner, and whether all lanes share one list of indices."""


@device
def _picked(index: Any, picks: Any) -> Any:
    """Where in the table a pick lies."""
    indices, size, count, inner, shared = picks
    outer, position, lane = coordinates(index, count, inner)
    return (outer * size + int(indices[position if shared else index]) % size) * inner + lane


_gather = Gather(_picked)


@Kernel
def _accumulate(table: Any, updates: Any, lanes: Any, picks: Any) -> None:
    # A thread owns a lane, so repeated indices need no atomics and are added in the same order on every run.
    count, inner = picks[2], picks[3]
    for lane in range(cuda.grid(1), lanes, cuda.gridsize(1)):
        first = lane // inner * count * inner + lane % inner
        for index in range(first, first + count * inner, inner):
            table[_picked(index, picks)] += load(updates, index)


def _picks(shape: Shape, indices: Array, axis: int, shared: bool) -> Picks:
    require(np.issubdtype(indices.dtype, np.integer), "indices must be integers")
    require_indices(indices, -shape[axis], shape[axis])
    count = indices.size if shared else indices.shape[axis]
    return upload(indices).data, shape[axis], count, math.prod(shape[axis + 1 :]), shared


def _added(table: Tensor, updates: Array, picks: Picks) -> Tensor:
    """`table`, which is in the compute type and is overwritten, with the updates added, in their dtype."""
    lanes = table.size // picks[1] if updates.size else 0
    _accumulate.over(lanes, table.data, upload(updates).data, lanes, picks)
    return table if table.dtype == updates.dtype else convert(table, dtype=updates.dtype)


def _gather_grad(dout: Array, shape: Shape, picks: Picks) -> Tensor:
    return _added(zeros(shape, compute_type(dout.dtype)), dout, picks)


@forward("take")
def take(x: Array, indices: Array, *, axis: int) -> Tensor:
    axis = one_axis(axis, x.ndim)
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    return _gather(x, shape, _picks(x.shape, indices, axis, shared=True))


@backward("take")
def take_grad(dout: Array, x: Array, indices: Array, *, axis: int) -> Tensor:
    return _gather_grad(dout, x.shape, _picks(x.shape, indices, axis % x.ndim, shared=True))


@forward("embedding")
def embedding(weight: Array, indices: Array) -> Tensor:
    require(weight.ndim == 2, "weight must be a matrix")
    require_indices(indices, 0, len(weight))
    return take(weight, indices, axis=0)


@backward("embedding")
def embedding_grad(dout: Array, weight: Array, indices: Array) -> Tensor:
    return take_grad(dout, weight, indices, axis=0)


def _picks_along(x: Array, indices: Array, axis: int) -> Picks:
    axis = one_axis(axis, x.ndim)
    agree = x.ndim == indices.ndim and resized_along(x.shape, axis, indices.shape[axis]) == indices.shape
    require(agree, f"x {x.shape} and indices {indices.shape} differ off the axis")
    return _picks(x.shape, indices, axis, shared=False)


@forward("take_along_axis")
def take_along_axis(x: Array, indices: Array, *, axis: int) -> Tensor:
    return _gather(x, indices.shape, _picks_along(x, indices, axis))


@backward("take_along_axis")
def take_along_axis_grad(dout: Array, x: Array, indices: Array, *, axis: int) -> Tensor:
    return _gather_grad(dout, x.shape, _picks_along(x, indices, axis))


@forward("scatter_add")
def scatter_add(x: Array, indices: Array, updates: Array, *, axis: int) -> Tensor:
    require(indices.shape == updates.shape, f"indices {indices.shape} and updates {updates.shape} differ in shape")
    picks = _picks_along(x, indices, axis)
    return _added(convert(x, dtype=compute_type(x.dtype)), updates, picks)


@backward("scatter_add")
def scatter_add_grad(dout: Array, x: Array, indices: Array, updates: Array, *, axis: int) -> tuple[Tensor, Tensor]:
    inflow = upload(dout)
    return inflow, _gather(inflow, indices.shape, _picks_along(x, indices, axis))


@PerElement
@device
def _is_hot(index: Any, indices: Any, classes: Any) -> Any:
    return 1 if load(indices, index // classes) == index % classes else 0


@forward("one_hot")
def one_hot(indices: Array, *, num_classes: int) -> Tensor:
    require(num_classes > 0, "num_classes must be positive")
    require_indices(indices, 0, num_classes)
    return _is_hot((*indices.shape, num_classes), np.int64, upload(indices).data, num_classes)
