"""Activation functions. In a gradient, `g` is the cotangent."""

import math
from typing import Any

from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.pointwise import binary, unary
from optest_backends.numba_cuda.runtime import device

_SELU_SCALE = 1.0507009873554805
_SELU_ALPHA = 1.6732632423543772
_SQRT_HALF = math.sqrt(0.5)
_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)
_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR
"""(1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. These are the coefficients of 2u."""


@device
def _gated(x: Any, gate: Any) -> Any:
    """x * gate, where a gate that has closed beats an infinite x."""
    return like(x, 0) if gate == 0 and x == x else x * gate


@device
def _sigmoid_slope(x: Any) -> Any:
    small = m.exp(-m.fabs(x))
    return small / ((like(x, 1) + small) * (like(x, 1) + small))


@device
def _silu(x: Any) -> Any:
    return _gated(x, m.sigmoid(x))


@device
def _silu_slope(x: Any) -> Any:
    return m.sigmoid(x) + _gated(x, _sigmoid_slope(x))


@device
def _normal_cdf(x: Any) -> Any:
    return like(x, 0.5) * m.erfc(-x * like(x, _SQRT_HALF))


@device
def _gelu_argument(x: Any) -> Any:
    return x * (like(x, _GELU_LINEAR) + like(x, _GELU_CUBIC) * x * x)


@device
def _hardsigmoid(x: Any) -> Any:
    return m.minimum(m.maximum(x + like(x, 3), like(x, 0)), like(x, 6)) / like(x, 6)


@device
def _elu(x: Any, alpha: Any) -> Any:
    return x if x > 0 else alpha * m.expm1(x)


@device
def _elu_slope(x: Any, alpha: Any) -> Any:
    return like(x, 1) if x > 0 else alpha * m.exp(x)


def _gelu_gradient(g: Any, x: Any) -> Any:
    return g * (_normal_cdf(x) + _gated(x, like(x, _NORMAL_PEAK) * m.exp(like(x, -0.5) * x * x)))


@device
def _gelu_tanh(x: Any) -> Any:
    return _gated(x, m.sigmoid(_gelu_argument(x)))


@device
def _gelu_tanh_slope(x: Any) -> Any:
    argument = _gelu_argument(x)
    growth = x * (like(x, _GELU_LINEAR) + like(x, 3 * _GELU_CUBIC) * x * x)
    return m.sigmoid(argument) + _gated(growth, _sigmoid_slope(argument))


def _hardswish_gradient(g: Any, x: Any) -> Any:
    return like(x, 0) if x <= -3 else g if x >= 3 else g * (x + like(x, 1.5)) / like(x, 3)


def _mish_gradient(g: Any, x: Any) -> Any:
    soft = m.softplus(x)
    return g * (m.tanh(soft) + _gated(x, m.sigmoid(x) / m.cosh(soft) / m.cosh(soft)))


unary("relu", lambda x: m.maximum(x, like(x, 0)), lambda g, x: g if x > 0 else like(g, 0))
unary(
    "leaky_relu",
    lambda x, negative_slope: _gated(x, negative_slope) if x < 0 else x,
    lambda g, x, negative_slope: g if x > 0 else g * negative_slope,
)
unary("elu", lambda x, alpha: _elu(x, alpha), lambda g, x, alpha: g * _elu_slope(x, alpha))
unary(
    "selu",
    lambda x: like(x, _SELU_SCALE) * _elu(x, like(x, _SELU_ALPHA)),
    lambda g, x: g * like(x, _SELU_SCALE) * _elu_slope(x, like(x, _SELU_ALPHA)),
)
unary("sigmoid", lambda x: m.sigmoid(x), lambda g, x: g * _sigmoid_slope(x))
unary("log_sigmoid", lambda x: -m.softplus(-x), lambda g, x: g * m.sigmoid(-x))
unary("softplus", lambda x: m.softplus(x), lambda g, x: g * m.sigmoid(x))
unary("silu", lambda x: _silu(x), lambda g, x: g * _silu_slope(x))
unary("gelu", lambda x: _gated(x, _normal_cdf(x)), _gelu_gradient)
unary("gelu_tanh", lambda x: _gelu_tanh(x), lambda g, x: g * _gelu_tanh_slope(x))
unary("mish", lambda x: _gated(x, m.tanh(m.softplus(x))), _mish_gradient)
unary("hardsigmoid", lambda x: _hardsigmoid(x), lambda g, x: g / like(x, 6) if -3 < x < 3 else like(x, 0))
unary("hardswish", lambda x: _gated(x, _hardsigmoid(x)), _hardswish_gradient)
unary(
    "softsign",
    lambda x: m.sign(x) if m.isinf(x) else x / (like(x, 1) + m.fabs(x)),
    lambda g, x: g / (like(x, 1) + m.fabs(x)) / (like(x, 1) + m.fabs(x)),
)
binary(
    "geglu",
    lambda x, y: _gelu_tanh(x) * y,
    lambda g, x, y: g * _gelu_tanh_slope(x) * y,
    lambda g, x, y: g * _gelu_tanh(x),
)
binary("swiglu", lambda x, y: _silu(x) * y, lambda g, x, y: g * _silu_slope(x) * y, lambda g, x, y: g * _silu(x))
