"""Running sums and products, sorting and searching. Each works along the last axis, once its own is moved there."""

from typing import Literal

import numpy as np

from optest_backends.arguments import Array, one_axis, require
from optest_backends.numpy.base import grad, is_float, kernel, like, wide

# A float64 has this many more than a float32.
_SPARE_BITS = 29
_HIGHEST_KEY = np.iinfo(np.int64).max


def _along(x: Array, axis: int) -> Array:
    """x with `axis` last, as float64 or int64."""
    rows = x.swapaxes(one_axis(axis, x.ndim), -1)
    return wide(rows) if is_float(x) else rows.astype(np.int64)


def _back(rows: Array, x: Array, axis: int) -> Array:
    """Undoes `_along`. Integers stay int64."""
    result = rows.swapaxes(axis, -1)
    return like(result, x) if is_float(result) else result


def _recurrence(terms: Array, factors: Array) -> Array:
    """s[i] = terms[i] + factors[i - 1] * s[i - 1], in log2(n) passes that each double the span of a sum."""
    sums, span = terms.copy(), 1
    while span < sums.shape[-1]:
        sums[..., span:] += factors * sums[..., :-span]
        factors = factors[..., span:] * factors[..., :-span]
        span *= 2
    return sums


def _recurrence_from_end(terms: Array, factors: Array) -> Array:
    """s[i] = terms[i] + factors[i] * s[i + 1]."""
    return _recurrence(terms[..., ::-1], factors[..., ::-1])[..., ::-1]


@kernel("cumsum")
def cumsum(x: Array, *, axis: int) -> Array:
    return _back(_along(x, axis).cumsum(-1), x, axis)


@grad("cumsum")
def cumsum_grad(dout: Array, x: Array, *, axis: int) -> Array:
    return _back(_along(dout, axis)[..., ::-1].cumsum(-1)[..., ::-1], x, axis)


@kernel("cumprod")
def cumprod(x: Array, *, axis: int) -> Array:
    return _back(_along(x, axis).cumprod(-1), x, axis)


@grad("cumprod")
def cumprod_grad(dout: Array, x: Array, *, axis: int) -> Array:
    # The factors before an element, times those after it: no division, so zeros need no special case.
    rows = _along(x, axis)
    gradient = _recurrence_from_end(_along(dout, axis), rows[..., 1:])
    gradient[..., 1:] *= rows[..., :-1].cumprod(-1)
    return _back(gradient, x, axis)


def _exp_of_gap(low: Array, high: Array) -> Array:
    return np.where(low == high, 1, np.exp(low - high))


def _running_softmax(rows: Array) -> tuple[Array, Array, Array]:
    """The running maximum, the factor by which each step rescales the sum so far, and that sum of exp(x - maximum)."""
    peaks = np.maximum.accumulate(rows, -1)
    rescale = _exp_of_gap(peaks[..., :-1], peaks[..., 1:])
    return peaks, rescale, _recurrence(_exp_of_gap(rows, peaks), rescale)


@kernel("logcumsumexp")
def logcumsumexp(x: Array, *, axis: int) -> Array:
    peaks, _, sums = _running_softmax(_along(x, axis))
    return _back(peaks + np.log(sums), x, axis)


@grad("logcumsumexp")
def logcumsumexp_grad(dout: Array, x: Array, *, axis: int) -> Array:
    rows = _along(x, axis)
    peaks, rescale, sums = _running_softmax(rows)
    return _back(_exp_of_gap(rows, peaks) * _recurrence_from_end(_along(dout, axis) / sums, rescale), x, axis)


def _keys(x: Array) -> Array:
    """Integers that are ordered as x is, with both zeros equal, and every NaN equal and highest."""
    if not is_float(x):
        return x.astype(np.int64)
    values = wide(x)
    magnitude = np.asarray(np.abs(values)).view(np.int64)
    return np.where(np.isnan(values), _HIGHEST_KEY, np.where(values < 0, -magnitude, magnitude))


def _order(x: Array, axis: int, descending: bool) -> Array:
    """The stable sorting order, with `axis` last."""
    keys = _keys(_along(x, axis))
    keys, length = ~keys if descending else keys, keys.shape[-1]
    if is_float(x) and x.itemsize < 8 and length <= 1 << _SPARE_BITS:
        # With each key's place in its spare bits, none are equal, and a plain sort is several times as fast.
        return np.sort(keys >> _SPARE_BITS << _SPARE_BITS | np.arange(length)) & (1 << _SPARE_BITS) - 1
    return keys.argsort(stable=True).astype(np.int64, copy=False)


def _select(x: Array, order: Array, axis: int) -> Array:
    return np.take_along_axis(x, order.swapaxes(axis, -1), axis)


def _unselect(dout: Array, x: Array, order: Array, axis: int) -> Array:
    gradient = np.zeros(x.shape, x.dtype)
    np.put_along_axis(gradient, order.swapaxes(axis, -1), dout, axis)
    return gradient


@kernel("argsort")
def argsort(x: Array, *, axis: int, descending: bool) -> Array:
    return _order(x, axis, descending).swapaxes(axis, -1)


@kernel("sort")
def sort(x: Array, *, axis: int, descending: bool) -> Array:
    return _select(x, _order(x, axis, descending), axis)


@grad("sort")
def sort_grad(dout: Array, x: Array, *, axis: int, descending: bool) -> Array:
    return _unselect(dout, x, _order(x, axis, descending), axis)


def _top(x: Array, k: int, axis: int, largest: bool) -> Array:
    order = _order(x, axis, largest)
    require(0 <= k <= order.shape[-1], f"k={k} is outside [0, {order.shape[-1]}]")
    return order[..., :k]


@kernel("topk")
def topk(x: Array, *, k: int, axis: int, largest: bool) -> tuple[Array, Array]:
    order = _top(x, k, axis, largest)
    return _select(x, order, axis), order.swapaxes(axis, -1)


@grad("topk")
def topk_grad(dout: tuple[Array, None], x: Array, *, k: int, axis: int, largest: bool) -> Array:
    return _unselect(dout[0], x, _top(x, k, axis, largest), axis)


@kernel("searchsorted")
def searchsorted(x: Array, values: Array, *, side: Literal["left", "right"]) -> Array:
    require(x.ndim == 1, f"x must be a vector, not of shape {x.shape}")
    require(side in ("left", "right"), f"unknown side {side!r}")
    return np.asarray(np.searchsorted(_keys(x), _keys(values), side), dtype=np.int64)
