"""Activation functions. Each takes its limit at -inf, where the usual formula would give NaN."""

import math

import numpy as np

from optest_backends.arguments import Array
from optest_backends.numpy.base import special
from optest_backends.numpy.elementwise import elementwise

_EXP_UNDERFLOWS = math.log(np.finfo(np.float64).tiny)
_GELU_SCALE = math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715
_SELU_SCALE = 1.0507009873554804934193349852946
_SELU_ALPHA = 1.6732632423543772848170429916717


def _gated(x: Array, gate: Array) -> Array:
    """x * gate, where a gate of 0 wins over an infinity."""
    return np.where(gate == 0, np.copysign(0, x), x * gate)


def _sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1) / (1 + small))


def _sigmoid_slope(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.asarray(small / np.square(1 + small))


def _softplus(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


def _exponentially_gated(x: Array, gate: Array) -> Array:
    """x * gate, for a gate that tends to exp(x) below 0 and so underflows before the product does."""
    far = (x < _EXP_UNDERFLOWS) & np.isfinite(x)
    return np.where(far, -np.exp(x + np.log(-x)), _gated(x, gate))


def _silu(x: Array) -> Array:
    return _exponentially_gated(x, _sigmoid(x))


def _silu_slope(x: Array) -> Array:
    return _sigmoid(x) + _gated(x, _sigmoid_slope(x))


def _normal_cdf(x: Array) -> Array:
    return np.asarray(special("erfc")(-x / math.sqrt(2)) / 2)


def _gelu_slope(x: Array) -> Array:
    return _normal_cdf(x) + _gated(x, np.exp(-np.square(x) / 2) / math.sqrt(2 * math.pi))


def _gelu_logit(x: Array) -> Array:
    """Twice the argument of gelu_tanh's tanh, so that its sigmoid is (1 + tanh) / 2."""
    return np.asarray(2 * _GELU_SCALE * (x + _GELU_CUBIC * x * x * x))


def _gelu_tanh(x: Array) -> Array:
    return _gated(x, _sigmoid(_gelu_logit(x)))


def _gelu_tanh_slope(x: Array) -> Array:
    logit = _gelu_logit(x)
    return _sigmoid(logit) + _gated(2 * _GELU_SCALE * (x + 3 * _GELU_CUBIC * x * x * x), _sigmoid_slope(logit))


def _mish_slope(x: Array) -> Array:
    softplus = _softplus(x)
    return np.asarray(np.tanh(softplus) + _gated(x, _sigmoid(x) / np.square(np.cosh(softplus))))


def _elu(x: Array, *, alpha: float) -> Array:
    return np.where(x <= 0, alpha * np.expm1(x), x)


def _elu_slope(x: Array, *, alpha: float) -> Array:
    return np.where(x > 0, 1, alpha * np.exp(x))


def _leaky_slope(x: Array, *, negative_slope: float) -> Array:
    return np.where(x < 0, negative_slope, 1.0)


def _leaky_relu(x: Array, *, negative_slope: float) -> Array:
    return _gated(x, _leaky_slope(x, negative_slope=negative_slope))


def _hardsigmoid(x: Array) -> Array:
    return np.asarray(np.minimum(np.maximum(x + 3, 0), 6) / 6)


def _softsign(x: Array) -> Array:
    size = np.abs(x)
    return np.asarray(np.copysign(np.where(size > 1, 1 / (1 + 1 / size), size / (1 + size)), x))


elementwise("sigmoid", _sigmoid, _sigmoid_slope)
elementwise("log_sigmoid", lambda x: -_softplus(-x), lambda x: _sigmoid(-x))
elementwise("softplus", _softplus, _sigmoid)
elementwise("silu", _silu, _silu_slope)
elementwise("swiglu", lambda x, y: _silu(x) * y, lambda x, y: _silu_slope(x) * y, lambda x, y: _silu(x))
elementwise("gelu", lambda x: _gated(x, _normal_cdf(x)), _gelu_slope)
elementwise("gelu_tanh", _gelu_tanh, _gelu_tanh_slope)
elementwise("geglu", lambda x, y: _gelu_tanh(x) * y, lambda x, y: _gelu_tanh_slope(x) * y, lambda x, y: _gelu_tanh(x))
elementwise("mish", lambda x: _exponentially_gated(x, np.tanh(_softplus(x))), _mish_slope)
elementwise("relu", lambda x: np.where(x <= 0, 0, x), lambda x: x > 0)
elementwise("leaky_relu", _leaky_relu, _leaky_slope)
elementwise("elu", _elu, _elu_slope)
elementwise(
    "selu", lambda x: _SELU_SCALE * _elu(x, alpha=_SELU_ALPHA), lambda x: _SELU_SCALE * _elu_slope(x, alpha=_SELU_ALPHA)
)
elementwise("hardsigmoid", _hardsigmoid, lambda x: (np.abs(x) < 3) / 6)
elementwise("hardswish", lambda x: _gated(x, _hardsigmoid(x)), lambda x: np.where(np.abs(x) < 3, x / 3 + 0.5, x > 0))
elementwise("softsign", _softsign, lambda x: np.square(1 / (1 + np.abs(x))))
