"""Reductions. Each is written for the rows of a matrix, which `_Slices` makes from any choice of axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest_backends.arguments import Array, Axes, many_axes, require
from optest_backends.numpy.base import grad, is_float, kernel, like, wide

OnRows = Callable[..., Array]
Quantiles = float | list[float]


@dataclass(frozen=True)
class _Slices:
    x: Array
    order: tuple[int, ...]
    """The kept axes of x, then the reduced ones."""
    rows: Array
    """One row for each element of the result."""
    result_shape: tuple[int, ...]

    def to_input(self, gradient: Array) -> Array:
        """A gradient that is laid out as `rows`, in the shape and dtype of x."""
        moved = gradient.reshape([self.x.shape[axis] for axis in self.order])
        return like(moved.transpose(np.argsort(self.order)), self.x)


def _slices(x: Array, axis: Axes, keepdims: bool) -> _Slices:
    reduced = sorted(many_axes(axis, x.ndim))
    kept = [each for each in range(x.ndim) if each not in reduced]
    count, length = (math.prod(x.shape[each] for each in axes) for axes in (kept, reduced))
    rows = wide(x).transpose(*kept, *reduced).reshape(count, length)
    shape = tuple(size if each in kept else 1 for each, size in enumerate(x.shape) if keepdims or each in kept)
    return _Slices(x, (*kept, *reduced), rows, shape)


def _reduction(op: str, reduce: OnRows, slopes: OnRows | None = None) -> None:
    """Registers `op`. `reduce` gives a value for each row, and `slopes` its derivative by each element."""

    @kernel(op)
    def forward(x: Array, *, axis: Axes, keepdims: bool, **attrs: Any) -> Array:
        slices = _slices(x, axis, keepdims)
        result = reduce(slices.rows, **attrs).reshape(slices.result_shape)
        return like(result, x) if is_float(result) else result

    if slopes is None:
        return

    @grad(op)
    def backward(dout: Array, x: Array, *, axis: Axes, keepdims: bool, **attrs: Any) -> Array:
        slices = _slices(x, axis, keepdims)
        return slices.to_input(wide(dout).reshape(-1, 1) * slopes(slices.rows, **attrs))


def _filled(rows: Array) -> Array:
    require(rows.shape[1] > 0, "this reduction has no value for an empty slice")
    return rows


def _mean(rows: Array) -> Array:
    return np.asarray(rows.sum(1) / rows.shape[1])


def _share_of_peak(rows: Array) -> Array:
    """The slopes of each row's maximum. Ties share it evenly."""
    tied = rows == rows.max(1, keepdims=True, initial=-np.inf)
    return np.asarray(tied / tied.sum(1, keepdims=True))


def _product_of_others(rows: Array) -> Array:
    # Dividing the whole product by each factor would fail at a zero.
    before, after = np.ones_like(rows), np.ones_like(rows)
    before[:, 1:] = rows[:, :-1].cumprod(1)
    after[:, :-1] = rows[:, :0:-1].cumprod(1)[:, ::-1]
    return np.asarray(before * after)


def _below_peak(rows: Array) -> tuple[Array, Array]:
    """Each row's maximum, and exp(row - maximum), which is 1 at the maximum even if that is infinite."""
    peak = rows.max(1, keepdims=True, initial=-np.inf)
    return peak[:, 0], np.where(rows == peak, 1, np.exp(rows - peak))


def _logsumexp(rows: Array) -> Array:
    peak, terms = _below_peak(rows)
    return np.asarray(peak + np.log(terms.sum(1)))


def _logsumexp_slopes(rows: Array) -> Array:
    # exp(x - result) would lose the logarithm of the sum in the rounding of a large result.
    _, terms = _below_peak(rows)
    return np.asarray(terms / terms.sum(1, keepdims=True))


def _deviations(rows: Array) -> Array:
    # Measuring from the first element makes equal elements deviate by exactly 0.
    shifted = rows - rows[:, :1]
    return np.asarray(shifted - _mean(shifted)[:, None])


def _var(rows: Array, correction: float) -> Array:
    return np.asarray(np.square(_deviations(rows)).sum(1) / max(rows.shape[1] - correction, 0))


def _var_slopes(rows: Array, correction: float) -> Array:
    return np.asarray(2 * _deviations(rows) / max(rows.shape[1] - correction, 0))


def _std(rows: Array, correction: float) -> Array:
    return np.asarray(_norm(_deviations(rows), 2) / math.sqrt(max(rows.shape[1] - correction, 0)))


def _std_slopes(rows: Array, correction: float) -> Array:
    return _norm_slopes(_deviations(rows), 2) / math.sqrt(max(rows.shape[1] - correction, 0))


def _rescaled(rows: Array) -> tuple[Array, Array]:
    """A unit for each row, and the magnitudes in that unit, whose powers neither overflow nor all underflow."""
    peak = np.abs(rows).max(1, initial=0)
    unit = np.where((peak > 0) & (peak < np.inf), peak, 1)
    return unit, np.abs(rows) / unit[:, None]


def _norm(rows: Array, ord: float) -> Array:
    require(ord >= 1, f"ord must be at least 1, not {ord}")
    if ord == np.inf:
        return np.asarray(np.abs(rows).max(1, initial=0))
    unit, sizes = _rescaled(rows)
    return np.asarray(unit * (sizes**ord).sum(1) ** (1 / ord))


def _norm_slopes(rows: Array, ord: float) -> Array:
    if ord == np.inf:
        return np.asarray(np.sign(rows) * _share_of_peak(np.abs(rows)))
    _, sizes = _rescaled(rows)
    return np.where(rows == 0, 0, np.sign(rows) * (sizes / _norm(sizes, ord)[:, None]) ** (ord - 1))


def _ranks(rows: Array, q: Quantiles) -> tuple[Array, Array, Array]:
    """For each quantile, the ranks of the elements either side of it, and the weight of the upper one."""
    fractions = np.array(q, dtype=np.float64, ndmin=1)
    require(fractions.ndim == 1 and fractions.size > 0, f"q must be a number or a list of some, not {q}")
    require(np.all((fractions >= 0) & (fractions <= 1)), f"q must lie in [0, 1], not {q}")
    weight, whole = np.modf(fractions * (_filled(rows).shape[1] - 1))
    lower = whole.astype(np.int64)
    return lower, lower + (weight > 0), weight


def _quantiles(rows: Array, q: Quantiles) -> Array:
    """One row for each quantile."""
    lower, upper, weight = _ranks(rows, q)
    ranked = np.partition(rows, np.union1d(lower, upper))
    low, high = ranked[:, lower], ranked[:, upper]
    gap = high - low
    # Where the gap overflows or an end is infinite, the ends are weighted apart.
    apart = np.where(weight == 0, low, low * (1 - weight) + high * weight)
    result = np.where(np.isfinite(gap), low + gap * weight, apart)
    result[np.isnan(rows).any(1)] = np.nan
    return result.T


@kernel("quantile")
def quantile(x: Array, *, q: Quantiles, axis: Axes, keepdims: bool) -> Array:
    slices = _slices(x, axis, keepdims)
    return like(_quantiles(slices.rows, q).reshape(np.shape(q) + slices.result_shape), x)


@grad("quantile")
def quantile_grad(dout: Array, x: Array, *, q: Quantiles, axis: Axes, keepdims: bool) -> Array:
    slices = _slices(x, axis, keepdims)
    lower, upper, weight = _ranks(slices.rows, q)
    order, each_row = slices.rows.argsort(1), np.arange(len(slices.rows))
    gradient = np.zeros(slices.rows.shape)
    for which, cotangent in enumerate(wide(dout).reshape(len(weight), len(each_row))):
        gradient[each_row, order[:, lower[which]]] += cotangent * (1 - weight[which])
        gradient[each_row, order[:, upper[which]]] += cotangent * weight[which]
    return slices.to_input(gradient)


@kernel("median")
def median(x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return quantile(x, q=0.5, axis=axis, keepdims=keepdims)


@grad("median")
def median_grad(dout: Array, x: Array, *, axis: Axes, keepdims: bool) -> Array:
    return quantile_grad(dout, x, q=0.5, axis=axis, keepdims=keepdims)


def _position_of(op: str, extreme: OnRows) -> None:
    @kernel(op)
    def forward(x: Array, *, axis: int | None, keepdims: bool) -> Array:
        require(not isinstance(axis, list | tuple), f"{op} takes one axis or none, not {axis}")
        slices = _slices(x, axis, keepdims)
        rows = _filled(slices.rows)
        found = (rows == extreme(rows, axis=1, keepdims=True)) | np.isnan(rows)
        return np.asarray(found.argmax(1), dtype=np.int64).reshape(slices.result_shape)


_reduction("sum", lambda rows: rows.sum(1, None if is_float(rows) else np.int64), np.ones_like)
_reduction("prod", lambda rows: rows.prod(1, None if is_float(rows) else np.int64), _product_of_others)
_reduction("mean", _mean, lambda rows: np.ones_like(rows) / rows.shape[1])
_reduction("max", lambda rows: _filled(rows).max(1), _share_of_peak)
_reduction("min", lambda rows: _filled(rows).min(1), lambda rows: _share_of_peak(-rows))
_reduction("logsumexp", _logsumexp, _logsumexp_slopes)
_reduction("var", _var, _var_slopes)
_reduction("std", _std, _std_slopes)
_reduction("vector_norm", _norm, _norm_slopes)
_reduction("all", lambda rows: rows.astype(bool).all(1))
_reduction("any", lambda rows: rows.astype(bool).any(1))
_reduction("count_nonzero", lambda rows: rows.astype(bool).sum(1, np.int64))
_position_of("argmax", np.max)
_position_of("argmin", np.min)
