"""Correct unary and binary kernels."""

import numpy as np
from scipy import special

from optest.dtypes import INTEGERS, is_float, name_of, round_to
from tests.corpus.axes import unbroadcast
from tests.corpus.right.table import backward, forward

SQRT_HALF = 0.5**0.5
NORMAL_PEAK = (2 * np.pi) ** -0.5
SOFTPLUS_IS_LINEAR = {"float32": 20, "float64": 40}


def sigmoid(s, x):
    if s.style.sums == "sequential":
        return 1 / (1 + s.exp(-x))
    small = s.exp(-np.abs(x))
    return np.where(x >= 0, 1, small) / (1 + small)


def normal_cdf(s, x):
    if s.style.wide or s.style.fma:
        return 0.5 * special.erfc(-x * SQRT_HALF)
    return 0.5 * (1 + special.erf(x * SQRT_HALF))


def gated(x, gate):
    """x * gate, with the limit at -inf."""
    return np.where(x == -np.inf, 0, x * gate)


def softplus(s, x):
    if s.style.sums == "sequential":
        return np.where(x > SOFTPLUS_IS_LINEAR[x.dtype.name], x, np.log1p(s.exp(x)))
    return np.maximum(x, 0) + np.log1p(s.exp(-np.abs(x)))


def sigmoid_slope(s, x):
    y = s.output(sigmoid(s, x))
    return y * (1 - y) if s.style.saved else y * sigmoid(s, -x)


def tanh_slope(s, x):
    y = s.output(np.tanh(x))
    return 1 / np.cosh(x) ** 2 if s.style.wide else s.multiply_add(np.asarray(-y), y, 1)


def silu(s, x):
    return gated(x, sigmoid(s, x))


def silu_slope(s, x):
    gate = sigmoid(s, x)
    return gate * s.multiply_add(x, 1 - gate, 1)


def relu_slope(s, x):
    return s.share(x > 0, x == 0)


UNARY = {
    "expm1": (lambda s, x: np.expm1(x), lambda s, x: s.output(np.expm1(x)) + 1 if s.style.saved else s.exp(x)),
    "log1p": (lambda s, x: np.log1p(x), lambda s, x: 1 / (1 + x)),
    "sinh": (lambda s, x: np.sinh(x), lambda s, x: np.cosh(x)),
    "tanh": (lambda s, x: np.tanh(x), tanh_slope),
    "sigmoid": (sigmoid, sigmoid_slope),
    "silu": (silu, silu_slope),
    "softplus": (softplus, lambda s, x: -np.expm1(-s.output(softplus(s, x))) if s.style.saved else sigmoid(s, x)),
    "gelu": (
        lambda s, x: gated(x, normal_cdf(s, x)),
        lambda s, x: s.multiply_add(x, NORMAL_PEAK * s.exp(-0.5 * x * x), normal_cdf(s, x)),
    ),
    "relu": (lambda s, x: np.where(x < 0, 0, x) if s.style.ties == "first" else np.maximum(x, 0), relu_slope),
}
for _op, (_function, _slope) in UNARY.items():
    forward(_op)(_function)
    backward(_op)(lambda s, dout, x, slope=_slope: dout * slope(s, x))


@forward("round")
def round_(s, x):
    return np.rint(x) if is_float(x) else x.copy()


@forward("clip")
def clip(s, x, *, min, max):
    x = x.copy() if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


@backward("clip")
def clip_grad(s, dout, x, *, min, max):
    if min is not None:
        dout, x = dout * s.share(x > min, x == min), np.maximum(x, min)
    return dout if max is None else dout * s.share(x < max, x == max)


@forward("cast", raw=True)
def cast(s, x, *, out_dtype):
    if is_float(x) and is_float(out_dtype):
        if s.style.wide or out_dtype == "float64":
            return round_to(x.astype(np.float64), out_dtype)
        return s.store(s.load(x).astype(np.float32), out_dtype)  # from float64, this rounds twice
    if is_float(x) and out_dtype in INTEGERS and s.style.device:
        limits, x = np.iinfo(out_dtype), np.nan_to_num(x.astype(np.float64))
        whole = np.where(x >= limits.max, limits.max, x.astype(out_dtype))
        return np.where(x <= limits.min, limits.min, whole).astype(out_dtype)
    return x.astype(out_dtype)


@backward("cast", raw=True)
def cast_grad(s, dout, x, *, out_dtype):
    return cast(s, dout, out_dtype=name_of(x))


def maximum(s, x, y):
    if s.style.ties == "split":
        return np.maximum(x, y)
    first, second = (x, y) if s.style.ties == "first" else (y, x)
    return np.where((first >= second) | (first != first), first, second)


def maximum_grads(s, dout, x, y):
    share = s.share(x > y, x == y)
    return dout * share, dout * (1 - share)


def divide_grads(s, dout, x, y):
    return dout / y, -dout * (s.output(x / y) / y)


def pow_grads(s, dout, x, y):
    lowered = np.where(x < 0, np.asarray(y) - 1, y - 1)  # a negative base needs the parity, which a half type loses
    by_base = np.where(y == 0, 0, y * x**lowered)
    by_exponent = np.where((x == 0) & (y >= 0), 0, s.output(x**y) * np.log(x))
    return dout * by_base, dout * by_exponent


def hypot(s, x, y):
    if not s.style.fma:
        return np.hypot(x, y)
    large, small = np.maximum(np.abs(x), np.abs(y)), np.minimum(np.abs(x), np.abs(y))
    ratio = np.where(large == 0, 0, small / large)
    return np.where(np.isinf(x) | np.isinf(y), np.inf, large * np.sqrt(s.multiply_add(ratio, ratio, 1)))


def hypot_grads(s, dout, x, y):
    length = s.output(hypot(s, x, y))
    return tuple(dout * np.where(length == 0, 0, each / length) for each in (x, y))


def logaddexp(s, x, y):
    gap = np.where(x == y, 0, -np.abs(x - y))
    return np.maximum(x, y) + np.log1p(s.exp(gap))


def swiglu_grads(s, dout, x, y):
    return dout * silu_slope(s, x) * y, dout * silu(s, x)


BINARY = {
    "maximum": (maximum, maximum_grads),
    "add": (lambda s, x, y: x + y, lambda s, dout, x, y: (dout, dout)),
    "divide": (lambda s, x, y: x / y, divide_grads),
    "pow": (lambda s, x, y: np.power(x, y), pow_grads),
    "hypot": (hypot, hypot_grads),
    "logaddexp": (logaddexp, lambda s, dout, x, y: (dout * sigmoid(s, x - y), dout * sigmoid(s, y - x))),
    "swiglu": (lambda s, x, y: silu(s, x) * y, swiglu_grads),
    "remainder": (lambda s, x, y: np.remainder(x, y), lambda s, dout, x, y: (dout, -dout * np.floor_divide(x, y))),
}


def summed_to(s, gradients, inputs):
    return tuple(unbroadcast(s.sum, each, like.shape) for each, like in zip(gradients, inputs, strict=True))


for _op, (_function, _grads) in BINARY.items():
    forward(_op)(_function)
    backward(_op)(lambda s, dout, x, y, grads=_grads: summed_to(s, grads(s, dout, x, y), (x, y)))


@forward("floor_divide")
def floor_divide(s, x, y):
    return np.floor_divide(x, y)


@forward("where")
def where(s, condition, x, y):
    return np.where(condition, x, y)


@backward("where")
def where_grad(s, dout, condition, x, y):
    return summed_to(s, (np.where(condition, dout, 0), np.where(condition, 0, dout)), (x, y))
