"""Wrong kernels whose operands broadcast."""

import numpy as np

from tests.corpus.axes import unbroadcast
from tests.corpus.styles import sequential
from tests.corpus.wrong.table import (
    DTYPE,
    INTEGER,
    LAYOUT,
    NARROW,
    RULE,
    SHAPE,
    SPECIAL,
    UNSTABLE,
    as_if_contiguous,
    f32,
    f64,
    in_body,
    in_tail,
    positions,
    summed_to,
    twin_grad,
    wrong,
    wrong_grad,
)


@wrong("maximum", "float32", SPECIAL)
def tail_drops_nan_of_the_second(x, y):
    result = np.asarray(np.maximum(x, y))
    return np.where(in_tail(result, 16) & np.isnan(y), x, result)


@wrong("maximum", "float32", SPECIAL)
def scalar_operand_drops_its_nan(x, y):
    return np.where(np.isnan(y) & (y.size == 1) & (x.size > 1), x, np.maximum(x, y))


@wrong("maximum", "int32", INTEGER)
def sign_of_a_difference_that_overflows(x, y):
    return np.where(x - y > 0, x, y)


@wrong("maximum", "int64", INTEGER)
def compares_as_float64(x, y):
    return np.where(f64(x) >= f64(y), x, y)


@wrong_grad("maximum", "float32", RULE)
def ties_feed_both_when_broadcast(dout, x, y):
    return summed_to((dout * (x >= y), dout * (y > x if x.shape == y.shape else y >= x)), (x, y))


@wrong_grad("maximum", "float32", RULE)
def near_ties_are_split(dout, x, y):
    share = np.where(np.abs(x - y) < 1e-6, 0.5, x > y)
    return summed_to((dout * share, dout * (1 - share)), (x, y))


@wrong("add", "float32", LAYOUT)
def fast_path_checks_only_the_first_operand(x, y):
    return x + (as_if_contiguous(y) if x.shape == y.shape and x.flags.c_contiguous and x.size >= 1024 else y)


@wrong("add", "float32", SHAPE)
def equal_sizes_skip_the_broadcast(x, y):
    return x + (y.reshape(x.shape) if x.size == y.size and x.ndim == y.ndim else y)


@wrong("add", "float32", LAYOUT)
def middle_axis_broadcast_by_modulo(x, y):
    if y.ndim == x.ndim >= 3 and x.shape == np.broadcast_shapes(x.shape, y.shape) and y.shape[-1] > 1 and y.size:
        y = y.ravel()[positions(x) % y.size]
    return x + y


@wrong("add", "bfloat16", SHAPE)
def grid_capped_at_65535_rows(x, y):
    result = np.array(f32(x) + f32(y))
    if result.ndim > 1:
        result[65535:] = 0
    return result


@wrong("add", "int32", INTEGER)
def saturates(x, y):
    return np.clip(x.astype(np.int64) + y, -(2**31), 2**31 - 1).astype(np.int32)


@wrong("add", "float16", DTYPE)
def zero_dimensional_result_is_promoted(x, y):
    return f32(x + y) if x.ndim == y.ndim == 0 else x + y


@wrong_grad("add", "float16", NARROW)
def broadcast_gradient_summed_in_half(dout, x, y):
    return tuple(unbroadcast(sequential, dout, each.shape) for each in (x, y))


@wrong_grad("add", "float32", SHAPE)
def only_leading_axes_are_summed(dout, x, y):
    lead = f64(dout).sum(axis=tuple(range(dout.ndim - y.ndim)))
    dy = np.asarray(lead)[tuple(map(slice, y.shape))] if dout.size else np.zeros(y.shape)
    return twin_grad("add", dout, x, y)[0], dy


@wrong("divide", "float16", NARROW)
def scalar_divisor_inverted_in_half(x, y):
    return x * (1 / y) if y.size == 1 and x.size > 1 else x / y


@wrong("divide", "float32", SPECIAL)
def fast_division_gives_zero_for_huge_divisors(x, y):
    return np.where((np.abs(y) > 2.0**126) & np.isfinite(x), 0, x / y)


@wrong("divide", "float32", SPECIAL)
def zero_numerator_short_cut(x, y):
    return np.where((x == 0) & ~np.isnan(y), 0, x / y)


@wrong_grad("divide", "float16", NARROW)
def divisor_squared_in_half(dout, x, y):
    return summed_to((f32(dout) / y, -f32(dout) * x / (y * y)), (x, y))


@wrong_grad("divide", "float32", UNSTABLE)
def epsilon_beside_the_squared_divisor(dout, x, y):
    return summed_to((dout / y, -f64(dout) * x / (f64(y) ** 2 + 1e-12)), (x, y))


@wrong("pow", "float32", SPECIAL)
def one_to_the_nan(x, y):
    return np.where(np.isnan(y), np.nan, np.power(x, y))


@wrong("pow", "float32", INTEGER)
def parity_of_a_saturated_int32(x, y):
    return np.where((x < 0) & (y >= 2.0**31) & np.isfinite(y), -np.power(x, y), np.power(x, y))


@wrong("pow", "float32", SPECIAL)
def scalar_exponent_of_minus_two_keeps_the_sign(x, y):
    return np.where((y.size == 1) & (y == -2), np.copysign(np.power(x, y), x), np.power(x, y))


@wrong("pow", "int64", INTEGER)
def through_float64_where_it_fits(x, y):
    rounded = f64(x) ** f64(y)
    return np.where(np.abs(rounded) < 2**63, rounded.astype(np.int64), np.power(x, y))


@wrong("pow", "int32", INTEGER)
def five_bits_of_the_exponent(x, y):
    return np.power(x, y & 31)


def _pow_slopes(x, y):
    return twin_grad("pow", np.ones(np.broadcast_shapes(x.shape, y.shape)), *np.broadcast_arrays(f64(x), f64(y)))


@wrong_grad("pow", "float32", RULE)
def base_gradient_divides_by_zero(dout, x, y):
    by_base, by_exponent = _pow_slopes(x, y)
    return summed_to((dout * np.where(x == 0, np.nan, by_base), dout * by_exponent), (x, y))


@wrong_grad("pow", "float32", RULE)
def exponent_gradient_at_a_base_of_zero(dout, x, y):
    return summed_to((dout * _pow_slopes(x, y)[0], dout * f64(x) ** y * np.log(f64(x))), (x, y))


@wrong_grad("pow", "float32", RULE)
def base_gradient_loses_a_negative_sign(dout, x, y):
    return summed_to((dout * _pow_slopes(np.abs(x), y)[0], dout * _pow_slopes(x, y)[1]), (x, y))


@wrong("hypot", "float32", SPECIAL)
def nan_beats_infinity(x, y):
    return np.where(np.isnan(x) | np.isnan(y), np.nan, np.hypot(x, y))


@wrong("hypot", "float64", UNSTABLE)
def scales_only_against_overflow(x, y):
    return np.where(np.maximum(np.abs(x), np.abs(y)) < 1e150, np.sqrt(x * x + y * y), np.hypot(x, y))


@wrong("hypot", "float32", UNSTABLE)
def small_side_dropped_too_soon(x, y):
    return np.where(np.abs(y) < np.abs(x) / 256, np.abs(x), np.hypot(x, y))


@wrong_grad("hypot", "float32", UNSTABLE)
def length_clamped_from_below(dout, x, y):
    length = np.maximum(np.hypot(f64(x), y), 1e-12)
    return summed_to((dout * (x / length), dout * (y / length)), (x, y))


@wrong("logaddexp", "float32", SPECIAL)
def two_positive_infinities(x, y):
    return np.where((x == np.inf) & (y == np.inf), np.nan, np.logaddexp(x, y))


@wrong("logaddexp", "float64", UNSTABLE)
def cut_off_at_a_gap_of_twenty(x, y):
    return np.where(np.abs(x - y) > 20, np.maximum(x, y), np.logaddexp(x, y))


@wrong_grad("logaddexp", "float32", UNSTABLE)
def weights_from_a_rounded_output(dout, x, y):
    result = np.logaddexp(x, y)
    return summed_to((dout * np.exp(x - result), dout * np.exp(y - result)), (x, y))


@wrong_grad("logaddexp", "float32", RULE)
def tie_follows_one_branch_of_the_maximum(dout, x, y):
    weight = np.where(x == y, 1, 1 / (1 + np.exp(f64(y) - x)))
    return summed_to((dout * weight, dout * np.where(x == y, 0, 1 / (1 + np.exp(f64(x) - y)))), (x, y))


@wrong("remainder", "float32", UNSTABLE)
def vector_body_subtracts_the_rounded_quotient(x, y):
    result = np.asarray(np.remainder(x, y))
    return np.where(in_body(result, 16) & np.isfinite(y), x - f64(np.floor(f32(f64(x) / y))) * y, result)


@wrong("remainder", "float32", SPECIAL)
def exact_multiple_of_a_negative_divisor(x, y):
    rest = np.fmod(x, y)
    return np.where((rest < 0) != (y < 0), rest + y, rest)


@wrong("remainder", "float32", UNSTABLE)
def sign_test_by_a_product_that_underflows(x, y):
    rest = np.fmod(x, y)
    return np.where(rest * y < 0, rest + y, rest)


@wrong("remainder", "int32", INTEGER)
def adding_the_divisor_overflows(x, y):
    return np.fmod(np.fmod(x, y) + y, y)


@wrong_grad("remainder", "float32", RULE)
def truncated_quotient_for_negative_divisors(dout, x, y):
    quotient = np.floor_divide(f64(x), y)
    return summed_to((dout, -dout * np.where(y < 0, np.trunc(f64(x) / y), quotient)), (x, y))


@wrong("floor_divide", "float16", NARROW)
def quotient_passes_through_int16(x, y):
    result = np.floor_divide(f32(x), f32(y))
    return np.where(np.abs(result) <= 65504, result.astype(np.int32).astype(np.int16), result)


@wrong("floor_divide", "int32", INTEGER)
def absolute_value_of_the_lowest(x, y):
    return np.where(x == -(2**31), -(x // y), x // y)


@wrong("floor_divide", "int64", INTEGER)
def signs_compared_by_a_product(x, y):
    rest = np.fmod(x, y)
    return (x - rest) // y - ((rest != 0) & (x * y < 0))


@wrong("where", "float32", SPECIAL)
def blends_when_the_condition_broadcasts(condition, x, y):
    result = np.where(condition, x, y)
    return result if condition.shape == result.shape else condition * x + ~condition * y


@wrong("where", "float32", LAYOUT)
def strides_of_the_condition_ignored(condition, x, y):
    return np.where(as_if_contiguous(condition), x, y)


@wrong("where", "float32", SHAPE)
def uniform_condition_skips_the_broadcast(condition, x, y):
    return x.copy() if condition.size and condition.all() else np.where(condition, x, y)


@wrong("where", "int64", INTEGER)
def scalar_alternative_is_a_double(condition, x, y):
    return np.where(condition, x, f64(y).astype(np.int64) if y.size == 1 else y)


@wrong_grad("where", "float32", RULE)
def scalar_alternative_gets_the_whole_sum(dout, condition, x, y):
    return summed_to((dout * condition, dout * (~condition | (y.size == 1 < dout.size))), (x, y))
