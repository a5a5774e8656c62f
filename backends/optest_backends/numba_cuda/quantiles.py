"""Quantiles and the median, from sorted rows."""

import math
from typing import Any

import numpy as np

from optest_backends.arguments import Array, Axes, many_axes, require
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.layouts import Rows, offset
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, load, store, upload
from optest_backends.numba_cuda.runtime import Kernel, cuda, device
from optest_backends.numba_cuda.sorting import sort_rows

Levels = float | list[float]


@device
def _between(low: Any, high: Any, low_weight: Any, high_weight: Any) -> Any:
    gap = high - low
    if not m.isfinite(gap):
        return low * low_weight + high * high_weight
    return low + gap * high_weight if high_weight < low_weight else high - gap * low_weight


@Kernel
def _interpolate(out: Any, keys: Any, ranks: Any, weights: Any, levels: Any, rows: Any, length: Any) -> None:
    for index in range(cuda.grid(1), levels * rows, cuda.gridsize(1)):
        level, row_start = index // rows, index % rows * length
        result = keys[row_start + ranks[level]]
        if weights[2 * level + 1] > 0:
            result = _between(result, keys[row_start + ranks[level] + 1], weights[2 * level], weights[2 * level + 1])
        last = keys[row_start + length - 1]
        store(out, index, last if m.isnan(last) else result)


@Kernel
def _distribute(
    dx: Any, view: Any, dout: Any, order: Any, ranks: Any, weights: Any, levels: Any, rows: Any, length: Any
) -> None:
    """Each sorted element gathers from the levels that it takes part in, so that no atomics are needed."""
    for index in range(cuda.grid(1), rows * length, cuda.gridsize(1)):
        row, rank = index // length, index % length
        total = like(weights[0], 0)
        for level in range(levels):
            side = rank - ranks[level]
            if 0 <= side <= 1:
                total += weights[2 * level + side] * load(dout, level * rows + row)
        store(dx, offset(view, row * length + order[index]), total)


def _plan(x: Array, q: Levels, axis: Axes) -> tuple[Rows, tuple[Any, ...]]:
    """The rows, and the kernels' last arguments: where each level falls in a row, which the data does not affect."""
    levels = q if isinstance(q, list) else [q]
    require(levels and all(0 <= level <= 1 for level in levels), f"q must be one or more numbers in [0, 1], not {q}")
    rows = Rows(x.shape, many_axes(axis, x.ndim))
    require(rows.length, "an empty slice has no quantile")
    positions = [level * (rows.length - 1) for level in levels]
    ranks = np.array([math.floor(position) for position in positions], np.int64)
    weights = np.array([(1 - position % 1, position % 1) for position in positions], compute_type(x.dtype))
    return rows, (upload(ranks).data, upload(weights).data, len(levels), rows.count, rows.length)


@forward("quantile")
def quantile(x: Array, *, q: Levels, axis: Axes, keepdims: bool) -> Tensor:
    rows, plan = _plan(x, q, axis)
    out = empty(np.shape(q) + rows.reduced(keepdims), x.dtype)
    keys, _ = sort_rows(x, rows)
    _interpolate.over(out.size, out.data, keys.data, *plan)
    return out


@backward("quantile")
def quantile_gradient(dout: Array, x: Array, *, q: Levels, axis: Axes, keepdims: bool) -> Tensor:
    rows, plan = _plan(x, q, axis)
    dx = empty(x.shape, x.dtype)
    _, order = sort_rows(x, rows)
    _distribute.over(dx.size, dx.data, rows.view(), upload(dout).data, order.data, *plan)
    return dx


@forward("median")
def median(x: Array, *, axis: Axes, keepdims: bool) -> Tensor:
    return quantile(x, q=0.5, axis=axis, keepdims=keepdims)


@backward("median")
def median_gradient(dout: Array, x: Array, *, axis: Axes, keepdims: bool) -> Tensor:
    return quantile_gradient(dout, x, q=0.5, axis=axis, keepdims=keepdims)
