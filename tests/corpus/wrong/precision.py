"""Kernels that are wrong by little, yet by more than rounding every step, with sums in float32, explains.

A truncating cast stays within one step on each element. It is wrong in that its errors all point one way.
"""

import numpy as np
from scipy import special

from tests.corpus.axes import map_rows, reduce_rows, to_rows
from tests.corpus.right import attention
from tests.corpus.stepwise import round_digits
from tests.corpus.styles import LOG2_E, STYLES, Arithmetic, padded, sequential
from tests.corpus.wrong.table import (
    NARROW,
    RULE,
    SHAPE,
    TWIN_STYLE,
    UNSTABLE,
    f32,
    f64,
    keep_bits,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)

WIDE = Arithmetic(STYLES[TWIN_STYLE], "float64")


def _wide(op, *inputs, **attrs):
    """The twin's result before it is rounded."""
    return twin(op, *map(WIDE.load, inputs), **attrs)


def _wide_grad(op, *inputs, **attrs):
    return twin_grad(op, *map(WIDE.load, inputs), **attrs)


def _mean(values):
    return values.sum(-1, keepdims=True) / values.shape[-1]


def _tf32(x):
    return f64(round_digits(f32(x), 11))


def _tiled_product(x, y, width, dtype):
    """x @ y, with the total rounded to `dtype` after each `width` terms."""
    x, y, total = f64(x), f64(y), 0
    for start in range(0, max(x.shape[-1], 1), width):
        tile = np.s_[start : start + width]
        total = f64(np.asarray(total + x[..., tile] @ (y[tile] if y.ndim == 1 else y[..., tile, :])).astype(dtype))
    return total


def _rms_norm(x, weight, eps, *, mean_square=lambda x: _mean(x * x), rsqrt=lambda v: v**-0.5):
    return f64(x) * rsqrt(mean_square(f64(x)) + eps) * f64(weight)


def _centred(x):
    return f64(x) - _mean(f64(x))


def _softmax(x, axis, *, exp=np.exp, total=lambda powers: powers.sum(-1)):
    def of_rows(rows):
        gaps = rows - rows.max(-1, keepdims=True, initial=-np.inf)
        powers = np.where(gaps > -87, exp(gaps), np.exp(gaps))
        return powers / total(powers)[:, None]

    return map_rows(of_rows, axis, f64(x))


def _attention(query, key, value, mask, *, causal, scale, product=np.matmul):
    """`product` multiplies the powers and the values, before the division by the powers' total."""
    scores, allowed = attention.scores_of(WIDE, f64(query), f64(key), mask, causal, scale)
    powers = np.where(allowed, np.exp(scores - scores.max(-1, keepdims=True)), 0)
    total = np.where(allowed.any(-1, keepdims=True), powers.sum(-1, keepdims=True), 1)
    return (product(powers, attention.grouped(f64(value), key)) / total).reshape(*query.shape[:3], value.shape[-1])


def _reduced(losses, kept, reduction, total=np.sum):
    if reduction == "none":
        return np.where(kept, losses, 0)
    return f64(total(losses[kept])) / (kept.sum() if reduction == "mean" else 1)


# Half accumulators


@wrong("matmul", "bfloat16", NARROW)
def accumulator_rounded_after_each_tile(x, y):
    return _tiled_product(x, y, 32, x.dtype)


@wrong("matmul", "float16", NARROW)
def split_k_adds_its_parts_atomically_in_half(x, y):
    return _tiled_product(x, y, max(16, -(-x.shape[-1] // 32)), x.dtype)


@wrong_grad("matmul", "bfloat16", NARROW)
def second_gradient_accumulated_over_chunks_of_rows(dout, x, y):
    dx, dy = twin_grad("matmul", dout, x, y)
    return dx, _tiled_product(x.T, dout, 8, x.dtype) if x.ndim == y.ndim == 2 else dy


@wrong("rms_norm", "bfloat16", NARROW)
def eight_lanes_sum_the_squares_in_bfloat16(x, weight, *, eps):
    def mean_square(wide):
        lanes = sequential(padded((wide * wide).astype(x.dtype), 8).mT)
        return f64(lanes).sum(-1, keepdims=True) / x.shape[-1]

    return _rms_norm(x, weight, eps, mean_square=mean_square)


@wrong_grad("rms_norm", "float16", NARROW)
def weight_gradient_by_atomic_adds_in_half(dout, x, weight, *, eps):
    terms = to_rows(f64(dout) * _rms_norm(x, 1, eps), -1).astype(x.dtype)
    return twin_grad("rms_norm", dout, x, weight, eps=eps)[0], sequential(terms.T)


@wrong("attention", "bfloat16", NARROW)
def output_tile_kept_in_bfloat16(query, key, value, mask, **attrs):
    return _attention(query, key, value, mask, **attrs, product=lambda p, v: _tiled_product(p, v, 16, query.dtype))


@wrong("cross_entropy", "bfloat16", NARROW)
def losses_added_in_bfloat16(x, target, *, reduction, **attrs):
    losses = twin("cross_entropy", x, target, reduction="none", **attrs)
    return _reduced(losses, target != attrs["ignore_index"], reduction, sequential)


@wrong("softmax", "float16", NARROW)
def running_total_in_half_between_vectors(x, *, axis):
    return _softmax(x, axis, total=lambda powers: f64(sequential(padded(powers, 8).sum(-1).astype(x.dtype))))


@wrong("mean", "float16", NARROW)
def scaled_block_totals_added_in_half(x, *, axis, keepdims):
    def mean(rows):
        return sequential((padded(f64(rows), 64).sum(-1) / rows.shape[-1]).astype(x.dtype))

    return reduce_rows(mean, x, axis, keepdims)


# Truncating casts


@wrong("rms_norm", "bfloat16", NARROW)
def normalised_value_truncated_before_the_weight(x, weight, *, eps):
    return keep_bits(_rms_norm(x, 1, eps), 7) * f32(weight)


@wrong("layer_norm", "bfloat16", NARROW)
def store_drops_the_low_half_of_the_word(x, weight, bias, *, eps):
    return keep_bits(_wide("layer_norm", x, weight, bias, eps=eps), 7)


@wrong("matmul", "float16", NARROW)
def epilogue_rounds_toward_zero(x, y):
    return keep_bits(_wide("matmul", x, y), 10)


@wrong("swiglu", "bfloat16", NARROW)
def gate_and_product_truncated(x, y):
    return keep_bits(keep_bits(_wide("silu", x), 7) * f32(y), 7)


@wrong("attention", "bfloat16", NARROW)
def probabilities_truncated_but_summed_in_full(query, key, value, mask, **attrs):
    return _attention(query, key, value, mask, **attrs, product=lambda p, v: keep_bits(p, 7) @ v)


@wrong_grad("softmax", "bfloat16", NARROW)
def saved_output_and_gradient_truncated(dout, x, *, axis):
    y = f64(keep_bits(_wide("softmax", x, axis=axis), 7))
    return keep_bits(map_rows(lambda g, y: y * (g - (g * y).sum(-1, keepdims=True)), axis, f64(dout), y), 7)


# Wrong constants


@wrong("layer_norm", "float16", SHAPE)
def long_rows_take_the_unbiased_variance(x, weight, bias, *, eps):
    centred, d = _centred(x), x.shape[-1]
    return centred / np.sqrt((centred**2).sum(-1, keepdims=True) / (d - (d >= 32)) + eps) * weight + bias


@wrong("rms_norm", "bfloat16", SHAPE)
def long_rows_divide_by_one_less(x, weight, *, eps):
    d = x.shape[-1]
    return _rms_norm(x, weight, eps, mean_square=lambda x: (x * x).sum(-1, keepdims=True) / (d - (d >= 16)))


@wrong("rms_norm", "float16", UNSTABLE)
def epsilon_added_before_dividing_by_the_count(x, weight, *, eps):
    return twin("rms_norm", x, weight, eps=eps / max(x.shape[-1], 1))


@wrong_grad("rms_norm", "bfloat16", RULE)
def backward_adds_epsilon_twice(dout, x, weight, *, eps):
    return twin_grad("rms_norm", dout, x, weight, eps=2 * eps)


@wrong_grad("gelu", "float32", RULE)
def root_of_two_over_pi_is_0_797(dout, x):
    x = f64(x)
    return dout * (special.ndtr(x) + 0.5 * 0.797 * x * np.exp(-x * x / 2))


@wrong("softmax", "float16", NARROW)
def log2_of_e_is_1_44(x, *, axis):
    return _softmax(x, axis, exp=lambda gaps: np.exp2(1.44 * gaps))


@wrong("attention", "float32", NARROW)
def scale_passed_as_a_half(query, key, value, mask, *, causal, scale):
    scale = float(np.float16(attention.scale_of(query, scale)))
    return twin("attention", query, key, value, mask, causal=causal, scale=scale)


@wrong("cross_entropy", "float16", SHAPE)
def smoothing_spread_over_the_other_classes(x, target, *, label_smoothing, **attrs):
    classes = x.shape[1]
    return twin("cross_entropy", x, target, label_smoothing=label_smoothing * classes / max(classes - 1, 1), **attrs)


# Narrow operands


@wrong("matmul", "float32", NARROW)
def operands_rounded_to_tf32(x, y):
    return _tf32(x) @ _tf32(y)


@wrong("matmul", "float32", NARROW)
def operands_are_pairs_of_bfloat16(x, y):
    def pair(each):
        high = round_digits(f64(each), 8)
        return np.where(np.isfinite(each), high + round_digits(each - high, 8), each)

    return pair(x) @ pair(y)


@wrong_grad("matmul", "float32", NARROW)
def only_the_second_gradient_uses_tf32(dout, x, y):
    return twin_grad("matmul", dout, x, y)[0], _wide_grad("matmul", _tf32(dout), _tf32(x), y)[1]


@wrong("attention", "float32", NARROW)
def second_product_uses_tf32(query, key, value, mask, **attrs):
    return _attention(query, key, value, mask, **attrs, product=lambda p, v: _tf32(p) @ _tf32(v))


@wrong("matmul", "float16", NARROW)
def operands_pass_through_bfloat16(x, y):
    return round_digits(f64(x), 8) @ round_digits(f64(y), 8)


# Dropped tails


@wrong("matmul", "bfloat16", SHAPE)
def long_inner_size_loses_its_last_partial_vector(x, y):
    k = x.shape[-1]
    return twin("matmul", np.where(np.arange(k) < (k - k % 8 if k > 256 else k), f64(x), 0), f64(y))


@wrong("rms_norm", "float16", SHAPE)
def squares_of_the_last_partial_tile_are_left_out(x, weight, *, eps):
    d = x.shape[-1]
    kept = d - d % 32 if d > 256 else d
    return _rms_norm(x, weight, eps, mean_square=lambda x: (x[..., :kept] ** 2).sum(-1, keepdims=True) / d)


@wrong("attention", "float16", SHAPE)
def last_partial_block_of_many_keys_is_skipped(query, key, value, mask, **attrs):
    keys = key.shape[2]
    seen = np.arange(keys) < (keys - keys % 16 if keys > 128 else keys)
    return twin("attention", query, key, value, seen if mask is None else mask & seen, **attrs)


# Cheap approximations


def _exp_by_bits(x, fraction_power):
    whole, fraction = np.divmod(np.clip(x * LOG2_E, -1000, 1000), 1)
    return np.exp2(whole) * fraction_power(fraction)


@wrong("softmax", "bfloat16", NARROW)
def exponential_is_linear_between_powers_of_two(x, *, axis):
    """Schraudolph's method."""
    return _softmax(x, axis, exp=lambda gaps: _exp_by_bits(gaps, lambda f: 1 + f))


@wrong("swiglu", "float32", NARROW)
def exponential_is_a_cubic(x, y):
    power = _exp_by_bits(-f64(x), lambda f: 1 + f * (0.695976 + f * (0.224940 + f * 0.079083)))
    return np.where(np.abs(x) < 80, x / (1 + power) * y, twin("swiglu", x, y))


@wrong("rms_norm", "float16", NARROW)
def magic_rsqrt_with_one_newton_step(x, weight, *, eps):
    def rsqrt(values):
        guess = f64((np.int32(0x5F3759DF) - (f32(values).view(np.int32) >> 1)).view(np.float32))
        return np.where(np.isfinite(values) & (values > 0), guess * (1.5 - 0.5 * values * guess**2), values**-0.5)

    return _rms_norm(x, weight, eps, rsqrt=rsqrt)


@wrong("layer_norm", "float32", NARROW)
def rsqrt_estimate_of_14_bits_is_not_refined(x, weight, bias, *, eps):
    centred = _centred(x)
    return centred * round_digits((_mean(centred**2) + eps) ** -0.5, 14) * weight + bias


@wrong("gelu", "bfloat16", NARROW)
def sigmoid_of_1_702_x(x):
    return np.where(x == -np.inf, 0, f64(x) * special.expit(1.702 * f64(x)))


# Gradients with a term slightly off


@wrong_grad("rms_norm", "float16", RULE)
def projection_is_a_percent_too_large(dout, x, weight, *, eps):
    dx, dweight = _wide_grad("rms_norm", dout, x, weight, eps=eps)
    direct = f64(dout) * weight / np.sqrt(_mean(f64(x) ** 2) + eps)
    return dx + 0.01 * (dx - direct), dweight


@wrong_grad("swiglu", "bfloat16", RULE)
def gate_gradient_is_a_percent_too_small(dout, x, y):
    dx, dy = _wide_grad("swiglu", dout, x, y)
    return 0.99 * dx, dy


@wrong_grad("attention", "bfloat16", RULE)
def key_gradient_is_a_percent_too_large(dout, query, key, value, mask, **attrs):
    dquery, dkey, dvalue = twin_grad("attention", *map(f64, (dout, query, key, value)), mask, **attrs)
    return dquery, 1.01 * dkey, dvalue


@wrong_grad("cross_entropy", "float16", RULE)
def mean_guards_its_count_with_a_hundredth(dout, x, target, **attrs):
    count = (target != attrs["ignore_index"]).sum()
    share = count / (count + 0.01) if attrs["reduction"] == "mean" else 1
    return _wide_grad("cross_entropy", dout, x, target, **attrs) * share


# Gradients that should be copies


@wrong_grad("relu", "float16", NARROW)
def cotangent_passes_through_bfloat16(dout, x):
    return twin_grad("relu", round_digits(f64(dout), 8), f64(x))


@wrong_grad("sum", "float32", NARROW)
def cotangent_spread_by_a_tf32_product_with_ones(dout, x, **attrs):
    return twin_grad("sum", _tf32(dout), x, **attrs)


@wrong_grad("relu", "bfloat16", NARROW)
def mask_packed_into_the_cotangents_last_bit(dout, x):
    return twin_grad("relu", keep_bits(dout, 6), x)
