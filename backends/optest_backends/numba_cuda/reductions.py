"""Reductions over any axes. In a gradient, `g` is the cotangent."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from optest_backends.arguments import Array, Axes, many_axes, one_axis, require
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.layouts import Rows
from optest_backends.numba_cuda.memory import Tensor, compute_type, empty, is_float, total_dtype, upload
from optest_backends.numba_cuda.runtime import Kernel, cuda, device
from optest_backends.numba_cuda.scans import running_product
from optest_backends.numba_cuda.templates import Elementwise, Reduction, convert, largest, total

Host = Callable[..., Tensor]
_NO_PLACE = np.iinfo(np.int64).max


def reduces(op: str) -> Callable[[Host], Host]:
    """Registers a function of (x on the device, its Rows, other attrs) that gives one element for each row."""

    def register(function: Host) -> Host:
        @forward(op)
        def reduce(x: Array, *, axis: Axes, keepdims: bool, **attrs: Any) -> Tensor:
            rows = Rows(x.shape, many_axes(axis, x.ndim))
            return function(upload(x), rows, **attrs).reshape(rows.reduced(keepdims))

        return function

    return register


def spreads(op: str) -> Callable[[Host], Host]:
    """Registers a backward, a function of (the cotangent shaped to broadcast against x, x, its Rows, other attrs)."""

    def register(function: Host) -> Host:
        @backward(op)
        def spread(dout: Array, x: Array, *, axis: Axes, keepdims: bool, **attrs: Any) -> Tensor:
            rows = Rows(x.shape, many_axes(axis, x.ndim))
            return function(upload(dout).reshape(rows.reduced()), upload(x), rows, **attrs)

        return function

    return register


def _typed(x: Tensor, value: float) -> tuple[Any]:
    return (compute_type(x.dtype)(value),)


# Sums and products

_divide = Elementwise(device(lambda x, count: x / count), "mean.divide")
_product = Reduction(combine=m.multiply)
_others = Elementwise(device(lambda g, before, after: g * (before * after)), "prod.grad")


@reduces("sum")
def sum_(x: Tensor, rows: Rows) -> Tensor:
    return total(x, axes=rows.axes, dtype=total_dtype(x.dtype))


@spreads("sum")
def sum_gradient(g: Tensor, x: Tensor, rows: Rows) -> Tensor:
    return convert(g, shape=x.shape)


@reduces("mean")
def mean(x: Tensor, rows: Rows) -> Tensor:
    sums = total(x, axes=rows.axes, dtype=compute_type(x.dtype))
    return _divide(sums, dtype=x.dtype, scalars=_typed(x, rows.length))


@spreads("mean")
def mean_gradient(g: Tensor, x: Tensor, rows: Rows) -> Tensor:
    return _divide(g, shape=x.shape, scalars=_typed(x, rows.length))


@reduces("prod")
def prod(x: Tensor, rows: Rows) -> Tensor:
    return _product(x, axes=rows.axes, dtype=total_dtype(x.dtype), start=1)


@spreads("prod")
def prod_gradient(g: Tensor, x: Tensor, rows: Rows) -> Tensor:
    # The factors before times those after: dividing the product by x fails at 0.
    kind = compute_type(x.dtype)
    return _others(g, *(running_product(x, rows, kind, reverse=back, exclusive=True) for back in (False, True)))


# Truth


@device
def _is_nonzero(x: Any) -> Any:
    return x != like(x, 0)


@device
def _both(x: Any, y: Any) -> Any:
    return x and y


@device
def _either(x: Any, y: Any) -> Any:
    return x or y


_all, _any, _count = Reduction(_is_nonzero, _both), Reduction(_is_nonzero, _either), Reduction(_is_nonzero)
reduces("all")(lambda x, rows: _all(x, axes=rows.axes, dtype=bool, start=True))
reduces("any")(lambda x, rows: _any(x, axes=rows.axes, dtype=bool, start=False))
reduces("count_nonzero")(lambda x, rows: _count(x, axes=rows.axes, dtype=np.int64))


# Extremes


@device
def _is_tied(x: Any, best: Any) -> Any:
    return x == best or x != x  # A row with a NaN has NaN for its best.


@Kernel
def _number(places: Any, count: Any) -> None:
    for index in range(cuda.grid(1), count, cuda.gridsize(1)):
        places[index] = index


_smallest = Reduction(combine=m.minimum)
_ties = Reduction(_is_tied)
_share = Elementwise(
    device(lambda g, x, best, ties: g / like(g, ties) if _is_tied(x, best) else like(g, 0)), "max.grad"
)
_first_tie = Reduction(device(lambda x, best, place: place if _is_tied(x, best) else _NO_PLACE), m.minimum, "argmax")


def _register_extreme(name: str, reduction: Reduction, end: int) -> None:
    """`end` picks the reduction's identity from a type's (lowest, highest)."""

    @reduces(name)
    def extreme(x: Tensor, rows: Rows) -> Tensor:
        require(rows.length, f"an empty slice has no {name}")
        limits = (-math.inf, math.inf) if is_float(x.dtype) else (-_NO_PLACE - 1, _NO_PLACE)
        return reduction(x, axes=rows.axes, start=limits[end])

    @spreads(name)
    def gradient(g: Tensor, x: Tensor, rows: Rows) -> Tensor:
        best = extreme(x, rows)
        return _share(g, x, best, _ties(x, best, axes=rows.axes, dtype=np.int64))

    @forward(f"arg{name}")
    def first_place(x: Array, *, axis: int | None, keepdims: bool) -> Tensor:
        rows = Rows(x.shape, tuple(range(x.ndim)) if axis is None else (one_axis(axis, x.ndim),))
        values = upload(x)
        best = extreme(values, rows)
        places = empty(Rows(x.shape, rows.kept).reduced(), np.int64)
        _number.over(places.size, places.data, places.size)
        first = _first_tie(values, best, places, axes=rows.axes, dtype=np.int64, start=_NO_PLACE)
        return first.reshape(rows.reduced(keepdims))


_register_extreme("max", largest, 0)
_register_extreme("min", _smallest, 1)


# logsumexp

_sum_of_exponentials = Reduction(m.exp_below)
_add_logarithm = Elementwise(device(lambda peak, sums: peak + m.log(sums)), "logsumexp")
_softmax_times = Elementwise(device(lambda g, x, peak, sums: g * m.exp_below(x, peak) / sums), "logsumexp.grad")


def _peak_and_sum(x: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
    peak = largest(x, axes=rows.axes, start=-math.inf)
    return peak, _sum_of_exponentials(x, peak, axes=rows.axes, dtype=compute_type(x.dtype))


reduces("logsumexp")(lambda x, rows: _add_logarithm(*_peak_and_sum(x, rows)))
spreads("logsumexp")(lambda g, x, rows: _softmax_times(g, x, *_peak_and_sum(x, rows)))


# Variance


@device
def _deviation(x: Any, sums: Any, residue: Any, count: Any) -> Any:
    """x less the mean, in two steps: `residue` sums what the first leaves, which is the rounding of the mean."""
    return x - sums / count - residue / count


@device
def _squared_deviation(x: Any, sums: Any, residue: Any, count: Any) -> Any:
    deviation = _deviation(x, sums, residue, count)
    return deviation * deviation


@device
def _variance_gradient(g: Any, x: Any, sums: Any, residue: Any, count: Any, freedom: Any) -> Any:
    return (g + g) * (_deviation(x, sums, residue, count) / freedom)


@device
def _std_gradient(g: Any, x: Any, sums: Any, residue: Any, squares: Any, count: Any, freedom: Any) -> Any:
    return like(g, 0) if squares == 0 else g * _deviation(x, sums, residue, count) * m.rsqrt(squares) * m.rsqrt(freedom)


_residue = Reduction(device(lambda x, sums, count: x - sums / count), name="var.residue")
_squares = Reduction(_squared_deviation)
_root_of_quotient = Elementwise(device(lambda squares, freedom: m.sqrt(squares / freedom)), "std")
_spread_variance, _spread_std = Elementwise(_variance_gradient), Elementwise(_std_gradient)


def _centre(x: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
    sums = total(x, axes=rows.axes, dtype=compute_type(x.dtype))
    return sums, _residue(x, sums, axes=rows.axes, dtype=sums.dtype, scalars=_typed(x, rows.length))


def _sum_of_squares(x: Tensor, rows: Rows, centre: tuple[Tensor, Tensor]) -> Tensor:
    return _squares(x, *centre, axes=rows.axes, dtype=compute_type(x.dtype), scalars=_typed(x, rows.length))


def _freedom(x: Tensor, rows: Rows, correction: float) -> tuple[Any]:
    return _typed(x, max(rows.length - correction, 0))


@reduces("var")
def var(x: Tensor, rows: Rows, correction: float) -> Tensor:
    return _divide(_sum_of_squares(x, rows, _centre(x, rows)), dtype=x.dtype, scalars=_freedom(x, rows, correction))


@spreads("var")
def var_gradient(g: Tensor, x: Tensor, rows: Rows, correction: float) -> Tensor:
    return _spread_variance(g, x, *_centre(x, rows), scalars=_typed(x, rows.length) + _freedom(x, rows, correction))


@reduces("std")
def std(x: Tensor, rows: Rows, correction: float) -> Tensor:
    squares = _sum_of_squares(x, rows, _centre(x, rows))
    return _root_of_quotient(squares, dtype=x.dtype, scalars=_freedom(x, rows, correction))


@spreads("std")
def std_gradient(g: Tensor, x: Tensor, rows: Rows, correction: float) -> Tensor:
    centre, scalars = _centre(x, rows), _typed(x, rows.length) + _freedom(x, rows, correction)
    return _spread_std(g, x, *centre, _sum_of_squares(x, rows, centre), scalars=scalars)


# Norms. Magnitudes are divided by the row's largest, so that no power overflows. With an infinite order that leaves
# 1 for each of the largest and 0 for the others, so it needs no kernel of its own.


@device
def _relative_power(x: Any, peak: Any, order: Any) -> Any:
    return like(x, 1) if m.fabs(x) == peak else m.power(m.fabs(x) / peak, order)


@device
def _norm(peak: Any, powers: Any, order: Any) -> Any:
    return peak * m.power(powers, like(order, 1) / order)


@device
def _norm_gradient(g: Any, x: Any, peak: Any, powers: Any, order: Any) -> Any:
    one = like(x, 1)
    return g * m.sign(x) * _relative_power(x, peak, order - one) * m.power(powers, one / order - one)


_peak = Reduction(device(lambda x: m.fabs(x)), m.maximum, "vector_norm.peak")
_powers = Reduction(_relative_power)
_finish_norm, _spread_norm = Elementwise(_norm), Elementwise(_norm_gradient)


def _peak_and_powers(x: Tensor, rows: Rows, order: float) -> tuple[Tensor, Tensor]:
    require(order >= 1, f"ord must be at least 1, not {order}")
    peak = _peak(x, axes=rows.axes)
    return peak, _powers(x, peak, axes=rows.axes, dtype=compute_type(x.dtype), scalars=_typed(x, order))


reduces("vector_norm")(lambda x, rows, ord: _finish_norm(*_peak_and_powers(x, rows, ord), scalars=_typed(x, ord)))
spreads("vector_norm")(
    lambda g, x, rows, ord: _spread_norm(g, x, *_peak_and_powers(x, rows, ord), scalars=_typed(x, ord))
)
