"""Arithmetic, comparisons and selections of arrays that broadcast together."""

import numpy as np

from optest_backends.arguments import Array, require
from optest_backends.numpy.base import grad, is_float, kernel, like, special, unbroadcast, wide
from optest_backends.numpy.elementwise import elementwise, predicate


def _share(x: Array, y: Array) -> Array:
    """The slope of maximum(x, y) in x. Tied inputs get half each."""
    return np.where(x == y, 0.5, x > y)


def _cosine(x: Array, y: Array) -> Array:
    """x / hypot(x, y), and 0 at the origin."""
    length = np.hypot(x, y)
    return np.where(length == 0, 0, x / length)


def _logaddexp(x: Array, y: Array) -> Array:
    gap = np.where(x == y, 0, np.abs(x - y))  # equal infinities have no difference
    return np.asarray(np.maximum(x, y) + np.log1p(np.exp(-gap)))


def _pow(x: Array, y: Array) -> Array:
    if is_float(x):
        # np.power takes a square root for a lone exponent of 0.5, which is wrong at -inf.
        return np.asarray(np.float_power(x, y))
    require(np.all(y >= 0), "an integer exponent is negative")
    return np.asarray(np.power(x, y))


def _pow_base_slope(x: Array, y: Array) -> Array:
    # x^y / x avoids rounding y - 1, but only while x^y itself is in range.
    power = _pow(x, y)
    in_range = np.isfinite(power) & (np.abs(power) >= np.finfo(np.float64).tiny)
    return np.where(y == 0, 0, y * np.where(in_range, power / x, _pow(x, y - 1)))


def _pow_exponent_slope(x: Array, y: Array) -> Array:
    return np.where((x == 0) & (y >= 0), 0, _pow(x, y) * np.log(x))


def _fmod(x: Array, y: Array) -> Array:
    require(is_float(y) or np.all(y != 0), "an integer divisor is 0")
    return np.asarray(np.fmod(x, y))


def _rounds_up(rest: Array, y: Array) -> Array:
    """Where truncating x / y, which left `rest`, gave one more than its floor."""
    return np.asarray((rest != 0) & ((rest < 0) != (y < 0)))


def _remainder(x: Array, y: Array) -> Array:
    rest = _fmod(x, y)
    result = np.where(_rounds_up(rest, y), np.add(rest, y), rest)
    return np.asarray(np.copysign(result, y)) if is_float(y) else result


def _trunc_divide(x: Array, y: Array, rest: Array) -> Array:
    multiple = np.subtract(x, rest)
    return np.asarray(np.rint(multiple / y) if is_float(y) else np.floor_divide(multiple, y))


def _floor_divide(x: Array, y: Array) -> Array:
    rest = _fmod(x, y)
    quotient = np.asarray(np.subtract(_trunc_divide(x, y, rest), _rounds_up(rest, y)))
    if not is_float(y):
        return quotient
    return np.where(np.isnan(rest) | np.isinf(y), x / y, np.copysign(quotient, x / y))


def _shift_count(y: Array) -> Array:
    bits = 8 * y.itemsize
    require(np.all((y >= 0) & (y < bits)), f"a shift is outside [0, {bits})")
    return y


elementwise("add", np.add, lambda x, y: 1, lambda x, y: 1)
elementwise("subtract", np.subtract, lambda x, y: 1, lambda x, y: -1)
elementwise("multiply", np.multiply, lambda x, y: y, lambda x, y: x)
elementwise("divide", np.divide, lambda x, y: 1 / y, lambda x, y: -(x / y) / y)
elementwise("pow", _pow, _pow_base_slope, _pow_exponent_slope)
elementwise("floor_divide", _floor_divide)
elementwise("remainder", _remainder, lambda x, y: 1, lambda x, y: -_floor_divide(x, y))
elementwise("fmod", _fmod, lambda x, y: 1, lambda x, y: -_trunc_divide(x, y, _fmod(x, y)))

elementwise("maximum", np.maximum, _share, lambda x, y: _share(y, x))
elementwise("minimum", np.minimum, lambda x, y: _share(y, x), _share)
elementwise("copysign", np.copysign, lambda x, y: np.sign(x) * np.copysign(1, y))
elementwise("hypot", np.hypot, _cosine, lambda x, y: _cosine(y, x))
elementwise(
    "atan2", np.arctan2, lambda x, y: _cosine(y, x) / np.hypot(x, y), lambda x, y: -_cosine(x, y) / np.hypot(x, y)
)
elementwise("logaddexp", _logaddexp, lambda x, y: special("expit")(x - y), lambda x, y: special("expit")(y - x))

elementwise("bitwise_and", np.bitwise_and)
elementwise("bitwise_or", np.bitwise_or)
elementwise("bitwise_xor", np.bitwise_xor)
elementwise("bitwise_left_shift", lambda x, y: np.left_shift(x, _shift_count(y)))
elementwise("bitwise_right_shift", lambda x, y: np.right_shift(x, _shift_count(y)))

predicate("equal", np.equal)
predicate("not_equal", np.not_equal)
predicate("less", np.less)
predicate("less_equal", np.less_equal)
predicate("greater", np.greater)
predicate("greater_equal", np.greater_equal)
predicate("logical_and", np.logical_and)
predicate("logical_or", np.logical_or)
predicate("logical_xor", np.logical_xor)


@kernel("nextafter")
def nextafter(x: Array, y: Array) -> Array:
    # Read as integers, a float's bits count its steps away from 0.
    bits = np.dtype(f"int{8 * x.itemsize}")
    start, target = wide(x), wide(y)
    outwards = (start == 0) | ((target > start) == (start > 0))
    steps = like(np.abs(start), x).view(bits) + np.where(outwards, 1, -1).astype(bits)
    stepped = np.copysign(wide(np.asarray(steps).view(x.dtype)), np.where(start == 0, target, start))
    return like(np.select([start == target, np.isnan(start) | np.isnan(target)], [target, np.nan], stepped), x)


@kernel("where")
def where(condition: Array, x: Array, y: Array) -> Array:
    require(condition.dtype == np.bool, f"the condition must be bool, not {condition.dtype}")
    return np.where(condition, x, y)


@grad("where")
def where_grad(dout: Array, condition: Array, x: Array, y: Array) -> tuple[Array, Array]:
    cotangent = wide(dout)
    return unbroadcast(np.where(condition, cotangent, 0), x), unbroadcast(np.where(condition, 0, cotangent), y)
