"""Elementwise functions of one input. In a gradient, `g` is the cotangent."""

import math
from typing import Any

import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.memory import Tensor, compute_type, is_float
from optest_backends.numba_cuda.pointwise import unary
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.templates import Elementwise, Scalars

_LN_2 = math.log(2)
_LOG2_E = 1 / math.log(2)
_LOG10_E = 1 / math.log(10)
_ERF_SLOPE = 2 / math.sqrt(math.pi)
_DIGAMMA_SERIES = (1 / 12, -691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)
"""B(2k) / 2k, from k = 7 down to 1."""
_DIGAMMA_SERIES_FROM = 10
"""From here the series' first omitted term is below float64's precision."""


@device
def _asin_gradient(g: Any, x: Any) -> Any:
    return g * m.rsqrt((like(x, 1) - x) * (like(x, 1) + x))


@device
def _erf_gradient(g: Any, x: Any) -> Any:
    return g * like(x, _ERF_SLOPE) * m.exp(-x * x)


@device
def _digamma(x: Any) -> Any:
    one, pi = like(x, 1), like(x, math.pi)
    result = like(x, 0)
    if x < 0:
        result = -pi / m.tan(pi * (x - m.rint(x)))  # The period is removed first, exactly.
        x = one - x
    while x < _DIGAMMA_SERIES_FROM:
        result -= one / x
        x += one
    series = like(x, 0)
    for coefficient in _DIGAMMA_SERIES:
        series = (series + like(x, coefficient)) / (x * x)
    return result + m.log(x) - like(x, 0.5) / x - series


unary("acos", lambda x: m.acos(x), lambda g, x: -_asin_gradient(g, x))
unary("acosh", lambda x: m.acosh(x), lambda g, x: g * m.rsqrt(x - like(x, 1)) * m.rsqrt(x + like(x, 1)))
unary("asin", lambda x: m.asin(x), lambda g, x: _asin_gradient(g, x))
unary("asinh", lambda x: m.asinh(x), lambda g, x: g / m.hypot(x, like(x, 1)))
unary("atan", lambda x: m.atan(x), lambda g, x: g / m.hypot(x, like(x, 1)) / m.hypot(x, like(x, 1)))
unary("atanh", lambda x: m.atanh(x), lambda g, x: g / (like(x, 1) - x) / (like(x, 1) + x))
unary("cos", lambda x: m.cos(x), lambda g, x: -g * m.sin(x))
unary("cosh", lambda x: m.cosh(x), lambda g, x: g * m.sinh(x))
unary("erf", lambda x: m.erf(x), lambda g, x: _erf_gradient(g, x))
unary("erfc", lambda x: m.erfc(x), lambda g, x: -_erf_gradient(g, x))
unary("exp", lambda x: m.exp(x), lambda g, x: g * m.exp(x))
unary("exp2", lambda x: m.exp2(x), lambda g, x: g * like(x, _LN_2) * m.exp2(x))
unary("expm1", lambda x: m.expm1(x), lambda g, x: g * m.exp(x))
unary("lgamma", lambda x: m.lgamma(x), lambda g, x: g * _digamma(x))
unary("log", lambda x: m.log(x), lambda g, x: g / x)
unary("log10", lambda x: m.log10(x), lambda g, x: g * like(x, _LOG10_E) / x)
unary("log1p", lambda x: m.log1p(x), lambda g, x: g / (like(x, 1) + x))
unary("log2", lambda x: m.log2(x), lambda g, x: g * like(x, _LOG2_E) / x)
unary("reciprocal", lambda x: like(x, 1) / x, lambda g, x: -g / x / x)
unary("rsqrt", lambda x: m.rsqrt(x), lambda g, x: like(x, -0.5) * g * m.rsqrt(x) / x)
unary("sin", lambda x: m.sin(x), lambda g, x: g * m.cos(x))
unary("sinh", lambda x: m.sinh(x), lambda g, x: g * m.cosh(x))
unary("sqrt", lambda x: m.sqrt(x), lambda g, x: like(x, 0.5) * g / m.sqrt(x))
unary("tan", lambda x: m.tan(x), lambda g, x: g / m.cos(x) / m.cos(x))
unary("tanh", lambda x: m.tanh(x), lambda g, x: g / m.cosh(x) / m.cosh(x))

unary("abs", lambda x: abs(x), lambda g, x: g * m.sign(x))
unary("negative", lambda x: -x, lambda g, x: -g)
unary("square", lambda x: x * x, lambda g, x: (g + g) * x)
unary("sign", lambda x: m.sign(x))
unary("ceil", lambda x: m.ceil(x), integers=lambda x: x)
unary("floor", lambda x: m.floor(x), integers=lambda x: x)
unary("round", lambda x: m.rint(x), integers=lambda x: x)
unary("trunc", lambda x: m.trunc(x), integers=lambda x: x)

unary("isfinite", lambda x: m.isfinite(x), integers=lambda x: True, dtype=bool)
unary("isinf", lambda x: m.isinf(x), integers=lambda x: False, dtype=bool)
unary("isnan", lambda x: m.isnan(x), dtype=bool)
unary("signbit", lambda x: m.copysign(like(x, 1), x) < 0, dtype=bool)
unary("bitwise_invert", lambda x: ~x)
unary("logical_not", lambda x: not x)


_clip = Elementwise(device(lambda x, low, high: m.minimum(m.maximum(x, low), high)), "clip")
_clip_gradient = Elementwise(device(lambda g, x, low, high: g if low <= x <= high else like(g, 0)), "clip.grad")


def _bounds(x: Array, low: float | None, high: float | None) -> Scalars:
    bounds = (-math.inf if low is None else low, math.inf if high is None else high)
    if not is_float(x.dtype):
        limits = np.iinfo(x.dtype)
        bounds = (min(max(bounds[0], limits.min), limits.max), min(max(bounds[1], limits.min), limits.max))
        require(all(bound == int(bound) for bound in bounds), "the bounds of integers must be whole numbers")
    with np.errstate(over="ignore"):  # A bound beyond float32 is an infinite one.
        return tuple(map(compute_type(x.dtype), bounds))


@forward("clip")
def clip(x: Array, *, min: float | None, max: float | None) -> Tensor:
    return _clip(x, scalars=_bounds(x, min, max))


@backward("clip")
def clip_gradient(dout: Array, x: Array, *, min: float | None, max: float | None) -> Tensor:
    return _clip_gradient(dout, x, scalars=_bounds(x, min, max))
