"""Elementary and special functions, roundings, tests and conversions of one array."""

import math
from typing import Any

import ml_dtypes
import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numpy.base import grad, is_float, kernel, like, special, wide
from optest_backends.numpy.elementwise import elementwise, predicate

Bound = float | None

# bfloat16 has float32's exponents, and this many bits after the point.
_BFLOAT16_FRACTION_BITS = 7


def _erf_slope(x: Array) -> Array:
    return np.asarray(2 / math.sqrt(math.pi) * np.exp(-np.square(x)))


def _erfc(x: Array) -> Array:
    # The scaled function keeps the subnormal results that SciPy's erfc flushes.
    tail = special("erfcx")(np.abs(x)) * np.exp(-np.square(x))
    return np.asarray(np.where(x < 0, 2 - tail, tail))


def _lgamma(x: Array) -> Array:
    # gamma(x) = gamma(x + 1) / x steps away from the pole at 0, beside which SciPy overflows.
    value = np.where(np.abs(x) < 0.25, special("gammaln")(x + 1) - np.log(np.abs(x)), special("gammaln")(x))
    return np.where(x == -np.inf, np.inf, value)


elementwise("exp", np.exp, np.exp)
elementwise("exp2", np.exp2, lambda x: math.log(2) * np.exp2(x))
elementwise("expm1", np.expm1, np.exp)
elementwise("log", np.log, lambda x: 1 / x)
elementwise("log2", np.log2, lambda x: math.log2(math.e) / x)
elementwise("log10", np.log10, lambda x: math.log10(math.e) / x)
elementwise("log1p", np.log1p, lambda x: 1 / (1 + x))

elementwise("sin", np.sin, np.cos)
elementwise("cos", np.cos, lambda x: -np.sin(x))
elementwise("tan", np.tan, lambda x: 1 / np.square(np.cos(x)))
elementwise("asin", np.arcsin, lambda x: 1 / np.sqrt((1 - x) * (1 + x)))
elementwise("acos", np.arccos, lambda x: -1 / np.sqrt((1 - x) * (1 + x)))
elementwise("atan", np.arctan, lambda x: 1 / (1 + np.square(x)))

elementwise("sinh", np.sinh, np.cosh)
elementwise("cosh", np.cosh, np.sinh)
elementwise("tanh", np.tanh, lambda x: np.square(1 / np.cosh(x)))
elementwise("asinh", np.arcsinh, lambda x: 1 / np.hypot(x, 1))
elementwise("acosh", np.arccosh, lambda x: 1 / np.sqrt(x - 1) / np.sqrt(x + 1))
elementwise("atanh", np.arctanh, lambda x: 1 / ((1 - x) * (1 + x)))

elementwise("erf", special("erf"), _erf_slope)
elementwise("erfc", _erfc, lambda x: -_erf_slope(x))
elementwise("lgamma", _lgamma, special("digamma"))

elementwise("abs", np.abs, np.sign)
elementwise("negative", np.negative, lambda x: -1)
elementwise("square", lambda x: np.multiply(x, x), lambda x: 2 * x)
elementwise("reciprocal", np.reciprocal, lambda x: -np.square(1 / x))
elementwise("sqrt", np.sqrt, lambda x: 0.5 / np.sqrt(x))
elementwise("rsqrt", lambda x: np.reciprocal(np.sqrt(x)), lambda x: -0.5 / x / np.sqrt(x))

elementwise("round", lambda x: np.rint(x) if is_float(x) else x.copy())
elementwise("ceil", np.ceil)
elementwise("floor", np.floor)
elementwise("trunc", np.trunc)
elementwise("sign", np.sign)
elementwise("bitwise_invert", np.invert)

predicate("isfinite", np.isfinite)
predicate("isinf", np.isinf)
predicate("isnan", np.isnan)
predicate("signbit", np.signbit)
predicate("logical_not", np.logical_not)


@kernel("clip")
def clip(x: Array, *, min: Bound, max: Bound) -> Array:
    require(min is None or max is None or min <= max, f"min {min} is above max {max}")
    # A selection is exact in the input's own dtype, once the bounds are rounded to it.
    bounds: list[Any] = [bound if bound is None or not is_float(x) else like(bound, x) for bound in (min, max)]
    return like(x.clip(*bounds), x)


@grad("clip")
def clip_grad(dout: Array, x: Array, *, min: Bound, max: Bound) -> Array:
    return like(np.where(clip(x, min=min, max=max) == x, dout, 0), x)


def _convert(x: Array, dtype: np.dtype[np.generic]) -> Array:
    if dtype != ml_dtypes.bfloat16 or x.dtype != np.float64:
        return np.array(wide(x), dtype=dtype)
    # ml_dtypes would round twice, through float32, so round to a multiple of bfloat16's spacing first.
    exponent = np.maximum(np.frexp(x)[1] - 1, np.finfo(np.float32).minexp) - _BFLOAT16_FRACTION_BITS
    return np.array(np.ldexp(np.rint(np.ldexp(x, -exponent)), exponent), dtype=dtype)


@kernel("cast")
def cast(x: Array, *, out_dtype: str) -> Array:
    return _convert(x, np.dtype(out_dtype))


@grad("cast")
def cast_grad(dout: Array, x: Array, *, out_dtype: str) -> Array:
    return _convert(dout, x.dtype)
