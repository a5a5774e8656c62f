"""Elementwise functions of broadcast inputs. In a gradient, `g` is the cotangent."""

from typing import Any

import ml_dtypes
import numpy as np

from optest_backends.arguments import Array
from optest_backends.numba_cuda import devmath as m
from optest_backends.numba_cuda.base import backward, forward
from optest_backends.numba_cuda.devmath import like
from optest_backends.numba_cuda.memory import Tensor, upload
from optest_backends.numba_cuda.pointwise import binary
from optest_backends.numba_cuda.runtime import device
from optest_backends.numba_cuda.templates import Elementwise, Reduction

_NUDGE = 0.625
"""This times eps * |x| is 0.625 to 1.25 of the gap to either neighbour of x, so that the sum rounds to that one."""


@device
def _share(g: Any, winner: Any, loser: Any) -> Any:
    """The gradient of a maximum. Ties split it."""
    return like(g, 0.5) * g if winner == loser else like(g, 0) if winner < loser else g


@device
def _over_hypot(top: Any, x: Any, y: Any) -> Any:
    """top / hypot(x, y), which is 0 at the origin. Scaled, as the length may overflow or be subnormal."""
    scale = m.maximum(m.fabs(x), m.fabs(y))
    return like(x, 0) if scale == 0 else top / scale / m.hypot(x / scale, y / scale)


@device
def _atan2_gradient(g: Any, own: Any, other: Any) -> Any:
    return _over_hypot(g * _over_hypot(other, own, other), own, other)


@device
def _truncated_quotient(x: Any, y: Any) -> Any:
    # Rounding x / y could carry it up to the next integer. Without the remainder, it is one already.
    return m.rint((x - m.fmod(x, y)) / y)


@device
def _floor_divide(x: Any, y: Any) -> Any:
    if y == 0 or m.isinf(x) or m.isinf(y):
        return x / y
    below = m.fmod(x, y) != 0 and (x < 0) != (y < 0)
    return _truncated_quotient(x, y) - like(x, 1) if below else m.copysign(_truncated_quotient(x, y), x / y)


def _remainder(x: Any, y: Any) -> Any:
    rest = m.fmod(x, y)
    return m.copysign(rest, y) if rest == 0 else rest + y if (rest < 0) != (y < 0) else rest


@device
def _integer_remainder(x: Any, y: Any) -> Any:
    # The device leaves a divisor of 0, and the lowest integer over -1, undefined.
    return like(x, 0) if y == 0 or y == -1 else x % y


def _integer_floor_divide(x: Any, y: Any) -> Any:
    return x * y if y == 0 or y == -1 else x // y


def _integer_fmod(x: Any, y: Any) -> Any:
    rest = _integer_remainder(x, y)
    return rest - y if rest != 0 and (x < 0) != (y < 0) else rest


def _integer_power(x: Any, y: Any) -> Any:
    result = like(x, 1)
    while y > 0:
        if y & 1:
            result *= x
        x *= x
        y >>= 1
    return result


def _power_gradient_x(g: Any, x: Any, y: Any) -> Any:
    if y == 0:
        return like(x, 0)
    whole = m.power(x, y)
    # y - 1 is rounded, and the power magnifies that, so it serves only where x ** y has left the range.
    in_range = m.isfinite(whole) and m.isfinite(like(x, 1) / whole)
    return g * y * (whole / x if in_range else m.power(x, y - like(y, 1)))


def _power_gradient_y(g: Any, x: Any, y: Any) -> Any:
    return like(x, 0) if x == 0 and y >= 0 else g * m.log(x) * m.power(x, y)


@device
def _logaddexp_gradient(g: Any, own: Any, other: Any) -> Any:
    return g * m.sigmoid(like(g, 0) if own == other else own - other)


binary("add", lambda x, y: x + y, lambda g, x, y: g, lambda g, x, y: g)
binary("subtract", lambda x, y: x - y, lambda g, x, y: g, lambda g, x, y: -g)
binary("multiply", lambda x, y: x * y, lambda g, x, y: g * y, lambda g, x, y: g * x)
binary("divide", lambda x, y: x / y, lambda g, x, y: g / y, lambda g, x, y: -g * (x / y) / y)
binary("maximum", lambda x, y: m.maximum(x, y), lambda g, x, y: _share(g, x, y), lambda g, x, y: _share(g, y, x))
binary("minimum", lambda x, y: m.minimum(x, y), lambda g, x, y: _share(g, y, x), lambda g, x, y: _share(g, x, y))
binary("pow", lambda x, y: m.power(x, y), _power_gradient_x, _power_gradient_y, integers=_integer_power)
binary("floor_divide", lambda x, y: _floor_divide(x, y), integers=_integer_floor_divide)
binary(
    "remainder",
    _remainder,
    lambda g, x, y: g,
    lambda g, x, y: -g * _floor_divide(x, y),
    integers=lambda x, y: _integer_remainder(x, y),
)
binary(
    "fmod",
    lambda x, y: m.fmod(x, y),
    lambda g, x, y: g,
    lambda g, x, y: -g * _truncated_quotient(x, y),
    integers=_integer_fmod,
)
binary(
    "hypot",
    lambda x, y: m.hypot(x, y),
    lambda g, x, y: g * _over_hypot(x, x, y),
    lambda g, x, y: g * _over_hypot(y, x, y),
)
binary(
    "atan2",
    lambda x, y: m.atan2(x, y),
    lambda g, x, y: _atan2_gradient(g, x, y),
    lambda g, x, y: -_atan2_gradient(g, y, x),
)
binary(
    "logaddexp",
    lambda x, y: m.logaddexp(x, y),
    lambda g, x, y: _logaddexp_gradient(g, x, y),
    lambda g, x, y: _logaddexp_gradient(g, y, x),
)
binary("copysign", lambda x, y: m.copysign(x, y), lambda g, x, y: g * m.sign(x) * m.copysign(like(y, 1), y))

binary("equal", lambda x, y: x == y, dtype=bool)
binary("not_equal", lambda x, y: x != y, dtype=bool)
binary("less", lambda x, y: x < y, dtype=bool)
binary("less_equal", lambda x, y: x <= y, dtype=bool)
binary("greater", lambda x, y: x > y, dtype=bool)
binary("greater_equal", lambda x, y: x >= y, dtype=bool)

binary("bitwise_and", lambda x, y: x & y)
binary("bitwise_or", lambda x, y: x | y)
binary("bitwise_xor", lambda x, y: x ^ y)
binary("bitwise_left_shift", lambda x, y: x << y)
binary("bitwise_right_shift", lambda x, y: x >> y)
binary("logical_and", lambda x, y: x and y)
binary("logical_or", lambda x, y: x or y)
binary("logical_xor", lambda x, y: x != y)


@device
def _next_half(x: Any, y: Any, eps: Any, smallest: Any, largest: Any) -> Any:
    """A float32 that rounds to the neighbour of x in a half type."""
    if x == y or m.isnan(x) or m.isnan(y):
        return y if x == y else x + y
    if m.isinf(x):
        return m.copysign(largest, x)
    step = m.maximum(m.fabs(x) * eps * like(x, _NUDGE), smallest)
    moved = x + step if y > x else x - step
    return m.copysign(moved, x) if moved == 0 else moved


_nextafter_half = Elementwise(_next_half)
_nextafter = Elementwise(device(lambda x, y: m.nextafter(x, y)), "nextafter")


@forward("nextafter")
def nextafter(x: Array, y: Array) -> Tensor:
    if x.dtype.itemsize > 2:
        return _nextafter(x, y)
    finfo: Any = ml_dtypes.finfo  # untyped in some releases
    form = finfo(x.dtype)
    return _nextafter_half(x, y, scalars=tuple(map(np.float32, (form.eps, form.smallest_subnormal, form.max))))


_where = Elementwise(device(lambda condition, x, y: x if condition else y), "where")
_where_gradient = Reduction(
    device(lambda g, condition, side: g if condition == side else like(g, 0)), name="where.grad"
)


@forward("where")
def where(condition: Array, x: Array, y: Array) -> Tensor:
    return _where(condition, x, y, dtype=x.dtype)


@backward("where")
def where_gradient(dout: Array, condition: Array, x: Array, y: Array) -> tuple[Tensor, Tensor]:
    inputs = upload(dout), upload(condition)
    return _where_gradient.onto(x, *inputs, scalars=(True,)), _where_gradient.onto(y, *inputs, scalars=(False,))
