"""A stable merge sort of rows, and the ops that order or search. NaN is the largest."""

from typing import Any

import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.layouts import Rows, offset
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.runtime import Kernel, ceil_divide, cuda, device
from optest_backends.numba_cuda.scans import along

_RUN = 16
"""The elements that one thread sorts by insertion, and then writes in each merge."""


@device
def _precedes(first: Any, second: Any, descending: Any) -> Any:
    if descending:
        first, second = second, first
    return first < second or (second != second and first == first)


@Kernel
def _sort_runs(keys: Any, order: Any, x: Any, view: Any, runs: Any, length: Any, descending: Any) -> None:
    runs_in_a_row = (length + _RUN - 1) // _RUN
    for run in range(cuda.grid(1), runs, cuda.gridsize(1)):
        row_start = run // runs_in_a_row * length
        first = row_start + run % runs_in_a_row * _RUN
        for index in range(first, min(first + _RUN, row_start + length)):
            key = load(x, offset(view, index))
            hole = index
            while hole > first and _precedes(key, keys[hole - 1], descending):
                keys[hole], order[hole] = keys[hole - 1], order[hole - 1]
                hole -= 1
            keys[hole], order[hole] = key, index - row_start


@Kernel
def _merge(
    new_keys: Any, new_order: Any, keys: Any, order: Any, runs: Any, length: Any, width: Any, descending: Any
) -> None:
    """Merges neighbouring sorted stretches of `width`. Each thread finds where the merge path enters its run."""
    runs_in_a_row = (length + _RUN - 1) // _RUN
    for run in range(cuda.grid(1), runs, cuda.gridsize(1)):
        row_start, within = run // runs_in_a_row * length, run % runs_in_a_row * _RUN
        first, done = row_start + within, within % (2 * width)
        left = first - done
        middle, end = min(left + width, row_start + length), min(left + 2 * width, row_start + length)

        low, high = max(0, done - (end - middle)), min(done, middle - left)
        while low < high:
            taken = (low + high) // 2
            if _precedes(keys[middle + done - taken - 1], keys[left + taken], descending):
                high = taken
            else:
                low = taken + 1

        left, right = left + low, middle + done - low
        for index in range(first, min(first + _RUN, end)):
            if left == middle or (right < end and _precedes(keys[right], keys[left], descending)):
                new_keys[index], new_order[index] = keys[right], order[right]
                right += 1
            else:
                new_keys[index], new_order[index] = keys[left], order[left]
                left += 1


def sort_rows(x: Array | Tensor, rows: Rows, descending: bool = False) -> tuple[Tensor, Tensor]:
    """Each row's elements in order, in their compute type, and their places in the row. Both are (rows, length)."""
    shape, length = (rows.count, rows.length), rows.length
    runs = rows.count * ceil_divide(length, _RUN)
    keys, order = empty(shape, compute_type(x.dtype)), empty(shape, np.int64)
    _sort_runs.over(runs, keys.data, order.data, upload(x).data, rows.view(), runs, length, descending)
    width = _RUN
    while width < length:
        new_keys, new_order = empty(shape, keys.dtype), empty(shape, np.int64)
        _merge.over(runs, new_keys.data, new_order.data, keys.data, order.data, runs, length, width, descending)
        keys, order, width = new_keys, new_order, 2 * width
    return keys, order


@Kernel
def _keep_first(out: Any, view: Any, ranked: Any, count: Any, length: Any, k: Any) -> None:
    for index in range(cuda.grid(1), count, cuda.gridsize(1)):
        store(out, offset(view, index), ranked[index // k * length + index % k])


@Kernel
def _unsort(dx: Any, view: Any, dout: Any, dout_view: Any, order: Any, count: Any, length: Any, k: Any) -> None:
    """`order` is a permutation of each row, so every element is written once."""
    for index in range(cuda.grid(1), count, cuda.gridsize(1)):
        row, rank = index // length, index % length
        at = offset(view, row * length + order[index])
        if rank < k:
            dx[at] = dout[offset(dout_view, row * k + rank)]
        else:
            store(dx, at, 0)


@Kernel
def _search(out: Any, x: Any, values: Any, count: Any, length: Any, right: Any) -> None:
    for index in range(cuda.grid(1), count, cuda.gridsize(1)):
        value = load(values, index)
        low, high = 0, length
        while low < high:
            middle = (low + high) // 2
            passed = _precedes(load(x, middle), value, right) != right
            low, high = (middle + 1, high) if passed else (low, middle)
        out[index] = low


def _first(ranked: Tensor, rows: Rows, k: int, dtype: Any) -> Tensor:
    """The first k of each sorted row, back on the axis that they came from."""
    out = empty(tuple(k if axis in rows.axes else size for axis, size in enumerate(rows.shape)), dtype)
    _keep_first.over(out.size, out.data, Rows(out.shape, rows.axes).view(), ranked.data, out.size, rows.length, k)
    return out


def _pull_back(dout: Array, x: Array, axis: int, descending: bool) -> Tensor:
    rows, kept, dx = along(x, axis), along(dout, axis), empty(x.shape, x.dtype)
    _, order = sort_rows(x, rows, descending)
    sources = (upload(dout).data, kept.view(), order.data)
    _unsort.over(dx.size, dx.data, rows.view(), *sources, dx.size, rows.length, kept.length)
    return dx


@forward("sort")
def sort(x: Array, *, axis: int, descending: bool) -> Tensor:
    rows = along(x, axis)
    return _first(sort_rows(x, rows, descending)[0], rows, rows.length, x.dtype)


@backward("sort")
def sort_gradient(dout: Array, x: Array, *, axis: int, descending: bool) -> Tensor:
    return _pull_back(dout, x, axis, descending)


@forward("argsort")
def argsort(x: Array, *, axis: int, descending: bool) -> Tensor:
    rows = along(x, axis)
    return _first(sort_rows(x, rows, descending)[1], rows, rows.length, np.int64)


@forward("topk")
def topk(x: Array, *, k: int, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    rows = along(x, axis)
    require(isinstance(k, int) and 0 <= k <= rows.length, f"k={k} is outside an axis of {rows.length}")
    keys, order = sort_rows(x, rows, largest)
    return _first(keys, rows, k, x.dtype), _first(order, rows, k, np.int64)


@backward("topk")
def topk_gradient(dout: tuple[Array, None], x: Array, *, k: int, axis: int, largest: bool) -> Tensor:
    return _pull_back(dout[0], x, axis, largest)


@forward("searchsorted")
def searchsorted(x: Array, values: Array, *, side: str) -> Tensor:
    require(x.ndim == 1, "x must have one axis")
    require(side in ("left", "right"), f"unknown side {side!r}")
    out = empty(values.shape, np.int64)
    _search.over(out.size, out.data, upload(x).data, upload(values).data, out.size, x.size, side == "right")
    return out
