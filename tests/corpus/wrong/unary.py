"""Wrong kernels of one operand."""

import numpy as np
from scipy import special

from optest.dtypes import DTYPES
from tests.corpus.wrong.table import (
    DTYPE,
    INTEGER,
    LAYOUT,
    NARROW,
    RULE,
    SPECIAL,
    UNSTABLE,
    as_if_contiguous,
    f32,
    f64,
    in_body,
    in_tail,
    keep_bits,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)


@wrong("expm1", "float32", UNSTABLE)
def series_stops_too_early(x):
    return np.where(np.abs(x) < 1e-5, x + x * x / 2, np.where(np.abs(x) < 1e-2, np.exp(x) - 1, np.expm1(x)))


@wrong("expm1", "float32", SPECIAL)
def overflows_from_88(x):
    return np.where(x > 88, np.inf, np.expm1(x))


@wrong("expm1", "float64", NARROW)
def saturates_at_the_float32_threshold(x):
    return np.where(x < -17.5, -1, np.expm1(x))


@wrong("expm1", "float32", UNSTABLE)
def scalar_tail_subtracts_one(x):
    return np.where(in_tail(x, 16), np.exp(x) - 1, np.expm1(x))


@wrong_grad("expm1", "float32", RULE)
def slope_is_one_near_zero(dout, x):
    return dout * np.where(np.abs(x) < 1e-3, 1, np.exp(x))


@wrong("log1p", "float32", SPECIAL)
def kahan_correction_at_infinity(x):
    u = 1 + f64(x)
    return np.where(u == 1, x, np.log(u) * (x / (u - 1)))


@wrong("log1p", "bfloat16", SPECIAL)
def below_minus_one_is_clamped(x):
    return np.log1p(np.maximum(f32(x), -1))


@wrong("log1p", "float64", UNSTABLE)
def identity_up_to_the_float32_epsilon(x):
    return np.where(np.abs(x) < 6e-8, x, np.log1p(x))


@wrong_grad("log1p", "float32", UNSTABLE)
def epsilon_in_the_denominator(dout, x):
    return dout / (1 + x + 1e-6)


@wrong("sinh", "float32", UNSTABLE)
def exp_overflows_before_halving(x):
    return np.where(np.abs(x) > 20, np.sign(x) * np.exp(np.abs(x)) / 2, np.sinh(x))


@wrong("sinh", "float64", SPECIAL)
def large_branch_loses_the_sign(x):
    return np.where(np.abs(x) > 709, np.abs(np.sinh(x)), np.sinh(x))


@wrong_grad("sinh", "float32", UNSTABLE)
def cosh_from_the_squared_output(dout, x):
    return dout * np.sqrt(1 + np.sinh(x) ** 2)


@wrong("tanh", "float32", UNSTABLE)
def clamps_at_five(x):
    return np.where(np.abs(x) > 5, np.sign(x), np.tanh(x))


@wrong("tanh", "float32", SPECIAL)
def vector_clamp_swallows_nan(x):
    return np.tanh(np.where(in_body(x, 64), np.fmin(np.fmax(x, -10), 10), x))


@wrong("tanh", "float16", NARROW)
def exponential_overflows_in_half(x):
    e = f32(np.expm1(2 * f32(x)).astype(np.float16))
    return np.where(x > 9, 1, e / (e + 2))


@wrong_grad("tanh", "float32", UNSTABLE)
def sech_squared_is_inf_over_inf(dout, x):
    e = np.exp(2 * x)
    return dout * 4 * (e / (e + 1)) / (e + 1)


@wrong("sigmoid", "float32", UNSTABLE)
def by_way_of_tanh(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


@wrong("sigmoid", "float64", SPECIAL)
def argument_clipped_at_500(x):
    return special.expit(np.clip(x, -500, 500))


@wrong("sigmoid", "bfloat16", LAYOUT)
def odd_last_element_of_a_long_tensor_unwritten(x):
    return np.where(in_tail(x, 2) & (x.size > 2048), 0, special.expit(f32(x)))


@wrong_grad("sigmoid", "float32", NARROW)
def output_saved_in_half(dout, x):
    y = f32(special.expit(x).astype(np.float16))
    return dout * y * (1 - y)


@wrong("silu", "float32", SPECIAL)
def zero_below_minus_twenty(x):
    return np.where(x < -20, 0, twin("silu", x))


@wrong("silu", "float16", NARROW)
def denominator_in_half(x):
    return np.where(x == -np.inf, 0, f32(x) / f32((1 + np.exp(-f32(x))).astype(np.float16)))


@wrong_grad("silu", "float32", RULE)
def gate_recovered_by_dividing_by_x(dout, x):
    return np.where(x == 0, np.nan, twin_grad("silu", dout, x))


@wrong_grad("silu", "bfloat16", LAYOUT)
def strides_of_x_ignored(dout, x):
    return twin_grad("silu", dout, as_if_contiguous(x))


@wrong("softplus", "float64", UNSTABLE)
def linear_from_twenty(x):
    return np.where(x > 20, x, twin("softplus", x))


@wrong("softplus", "float32", UNSTABLE)
def log_of_one_plus(x):
    return np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x)))


@wrong_grad("softplus", "float32", RULE)
def kinks_of_the_stable_form_at_zero(dout, x):
    return dout * ((x > 0) - np.sign(x) * special.expit(-np.abs(x)))


@wrong_grad("softplus", "float16", RULE)
def linear_branch_has_no_gradient(dout, x):
    return f32(dout) * np.where(x > 20, 0, special.expit(f32(x)))


def _gelu_tanh(x):
    x = f64(x)
    return np.where(x == -np.inf, 0, x * special.expit(2 * (2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


@wrong("gelu", "float32", UNSTABLE)
def tanh_form_on_large_tensors(x):
    return _gelu_tanh(x) if x.size >= 16384 else twin("gelu", x)


@wrong("gelu", "float32", SPECIAL)
def halves_after_the_product(x):
    return np.where(x > 0, x * (1 + special.erf(x * 0.5**0.5)) * 0.5, twin("gelu", x))


@wrong("gelu", "float64", NARROW)
def float32_constant(x):
    return np.where(x == -np.inf, 0, x * 0.5 * special.erfc(-x * float(np.float32(0.5**0.5))))


@wrong("gelu", "float16", UNSTABLE)
def zero_below_minus_three(x):
    return np.where(x < -3, 0, twin("gelu", x))


@wrong_grad("gelu", "float32", RULE)
def density_constant_has_four_digits(dout, x):
    x = f64(x)
    return dout * (special.ndtr(x) + x * 0.3989 * np.exp(-x * x / 2))


@wrong_grad("gelu", "float16", NARROW)
def square_overflows_into_nan(dout, x):
    return twin_grad("gelu", dout, x) + 0 * (x * x)


@wrong("relu", "float32", SPECIAL)
def scalar_tail_drops_nan(x):
    return np.where(in_tail(x, 8), np.fmax(x, 0), np.maximum(x, 0))


@wrong("relu", "float32", SPECIAL)
def mask_multiplies_minus_infinity(x):
    return x * (x > 0)


@wrong("relu", "float16", SPECIAL)
def sign_bit_drops_negative_nan(x):
    return np.where(np.signbit(x), 0, x)


@wrong("relu", "int64", INTEGER)
def sign_of_the_low_word(x):
    return np.where(x.astype(np.int32) < 0, 0, np.maximum(x, 0))


@wrong_grad("relu", "float32", NARROW)
def mask_saved_from_half(dout, x):
    return dout * (x.astype(np.float16) > 0)


@wrong("round", "float32", SPECIAL)
def adds_a_half_then_mends_ties(x):
    up = np.floor(x + 0.5)
    return np.where(np.abs(x) >= 2**23, x, np.where(x - np.floor(x) == 0.5, np.rint(x), up))


@wrong("round", "float32", UNSTABLE)
def magic_number_past_its_range(x):
    magic = np.float32(1.5 * 2**23)
    return np.where(np.abs(x) >= 2**23, x, (x + magic) - magic)


@wrong("round", "float64", NARROW)
def through_int64(x):
    return np.where(np.isfinite(x), f64(np.rint(x).astype(np.int64)), x)


@wrong("round", "float32", SPECIAL)
def tail_rounds_halves_away(x):
    return np.where(in_tail(x, 8), np.trunc(f64(x) + np.copysign(0.5, x)), np.rint(x))


@wrong("round", "int32", DTYPE)
def integers_come_back_as_floats(x):
    return f64(x)


@wrong("clip", "float32", SPECIAL)
def upper_bound_of_zero_is_falsy(x, *, min, max):
    return twin("clip", x, min=min, max=max or None)


@wrong("clip", "float32", SPECIAL)
def missing_bound_is_the_largest_finite(x, *, min, max):
    return twin("clip", x, min=-DTYPES["float32"].max if min is None and max is not None else min, max=max)


@wrong("clip", "float64", NARROW)
def bounds_are_float32(x, *, min, max):
    return twin("clip", x, min=min and float(np.float32(min)), max=max and float(np.float32(max)))


@wrong("clip", "int64", INTEGER)
def integers_through_float64(x, *, min, max):
    return twin("clip", np.where(np.abs(f64(x)) < 2**62, f64(x).astype(np.int64), x), min=min, max=max)


@wrong_grad("clip", "float32", RULE)
def lower_bound_of_zero_is_falsy(dout, x, *, min, max):
    return twin_grad("clip", dout, x, min=min or None, max=max)


@wrong_grad("clip", "float32", RULE)
def mask_by_closeness_to_the_output(dout, x, *, min, max):
    return dout * np.isclose(twin("clip", x, min=min, max=max), x, rtol=1e-3, atol=1e-3)


@wrong("cast", "float32", SPECIAL)
def bfloat16_ties_round_up(x, *, out_dtype):
    if out_dtype == "bfloat16":
        x = np.where(np.isnan(x), x, keep_bits(np.asarray(f32(x).view(np.uint32) + 0x8000).view(np.float32), 7))
    return twin("cast", x, out_dtype=out_dtype)


@wrong("cast", "float32", SPECIAL)
def float16_overflows_above_its_largest(x, *, out_dtype):
    early = (np.abs(x) > DTYPES["float16"].max) & (out_dtype == "float16")
    return twin("cast", np.where(early, x * np.inf, x), out_dtype=out_dtype)


@wrong("cast", "float32", SPECIAL)
def nan_is_false(x, *, out_dtype):
    return (x > 0) | (x < 0) if out_dtype == "bool" else twin("cast", x, out_dtype=out_dtype)


@wrong("cast", "float64", NARROW)
def int64_by_way_of_int32(x, *, out_dtype):
    return twin("cast", x, out_dtype="int32" if out_dtype == "int64" else out_dtype).astype(out_dtype)


@wrong("cast", "float64", NARROW)
def bool_by_way_of_float32(x, *, out_dtype):
    return twin("cast", f32(x) if out_dtype == "bool" else x, out_dtype=out_dtype)


@wrong("cast", "int64", INTEGER)
def bool_from_the_low_word(x, *, out_dtype):
    return twin("cast", x.astype(np.int32) if out_dtype == "bool" else x, out_dtype=out_dtype)


@wrong("cast", "int32", INTEGER)
def float64_by_way_of_float32(x, *, out_dtype):
    return twin("cast", f32(x) if out_dtype == "float64" else x, out_dtype=out_dtype)


@wrong_grad("cast", "float32", DTYPE)
def gradient_keeps_the_cotangents_dtype(dout, x, *, out_dtype):
    return dout.copy()
