"""Wrong scans, sorts, normalisations and matrix products."""

import numpy as np

from tests.corpus.axes import map_rows, to_rows
from tests.corpus.styles import padded, sequential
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
    keep_bits,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)


def _two_level_scan(rows, width, carries):
    blocks = padded(rows, width).cumsum(-1)
    blocks[:, 1:] += carries(blocks[:, :-1, -1])[..., None]
    return blocks.reshape(len(rows), blocks.shape[1] * width)[:, : rows.shape[-1]]


@wrong("cumsum", "float32", SHAPE)
def carry_comes_from_one_block_only(x, *, axis):
    return map_rows(lambda rows: _two_level_scan(f64(rows), 2048, lambda totals: totals), axis, x)


@wrong("cumsum", "float32", UNSTABLE)
def carry_by_subtracting_the_blocks_own_total(x, *, axis):
    def scan(rows):
        blocks = padded(f64(rows), 256).cumsum(-1)
        blocks[:, 1:] += (blocks[..., -1:].cumsum(1) - blocks[..., -1:])[:, 1:]
        return blocks.reshape(len(rows), blocks.shape[1] * 256)[:, : rows.shape[-1]]

    return map_rows(scan, axis, x)


@wrong("cumsum", "bfloat16", NARROW)
def carry_kept_in_bfloat16(x, *, axis):
    def carries(totals):
        return f32(np.add.accumulate(totals.astype(x.dtype), axis=-1))

    return map_rows(lambda rows: _two_level_scan(f32(rows), 32, carries), axis, x)


@wrong("cumsum", "float32", SPECIAL)
def short_rows_multiply_by_a_triangle(x, *, axis):
    def scan(rows):
        length = rows.shape[-1]
        return (f64(rows)[:, None] * np.tri(length)).sum(-1) if length <= 16 else f64(rows).cumsum(-1)

    return map_rows(scan, axis, x)


@wrong("cumsum", "int64", INTEGER)
def carry_is_a_double(x, *, axis):
    return map_rows(lambda rows: _two_level_scan(rows, 128, lambda t: f64(t).cumsum(-1).astype(np.int64)), axis, x)


@wrong_grad("cumsum", "float32", RULE)
def reverses_the_last_axis_whatever_the_axis(dout, x, *, axis):
    return np.flip(np.flip(f64(dout), -1).cumsum(axis), -1)


@wrong_grad("cumsum", "float16", NARROW)
def reverse_scan_in_half(dout, x, *, axis):
    return np.flip(np.flip(dout, axis).cumsum(axis), axis)


@wrong("argsort", "float32", SPECIAL)
def long_descending_rows_reverse_their_ties(x, *, axis, descending):
    if descending and x.shape[axis] > 32:
        return np.flip(twin("argsort", x, axis=axis, descending=False), axis)
    return twin("argsort", x, axis=axis, descending=descending)


@wrong("argsort", "float32", SPECIAL)
def negation_leaves_nan_last(x, *, axis, descending):
    return np.argsort(-x if descending else x, axis=axis, kind="stable")


@wrong("argsort", "float32", SPECIAL)
def radix_keys_put_negative_nan_first(x, *, axis, descending):
    keys = np.where(np.isnan(x) & np.signbit(x), -np.inf, x)
    return twin("argsort", keys, axis=axis, descending=descending)


@wrong("argsort", "float16", SPECIAL)
def merge_of_long_runs_is_unstable(x, *, axis, descending):
    def order(rows):
        later_run_first = np.roll(np.arange(rows.shape[-1]), -2048 if rows.shape[-1] > 2048 else 0)
        return later_run_first[twin("argsort", rows[:, later_run_first], axis=-1, descending=descending)]

    return map_rows(order, axis, x)


@wrong("argsort", "int32", INTEGER)
def negating_the_lowest_integer(x, *, axis, descending):
    return np.argsort(-x if descending else x, axis=axis, kind="stable")


@wrong("argsort", "int64", INTEGER)
def keys_are_doubles(x, *, axis, descending):
    return twin("argsort", f64(x), axis=axis, descending=descending)


@wrong("argsort", "float32", DTYPE)
def empty_result_has_the_inputs_dtype(x, *, axis, descending):
    return twin("argsort", x, axis=axis, descending=descending) if x.size else np.empty_like(x)


def _exponentials(rows):
    return np.exp(f64(rows) - rows.max(-1, keepdims=True, initial=-np.inf))


@wrong("softmax", "float32", SPECIAL)
def online_update_after_a_masked_block(x, *, axis):
    masked = map_rows(lambda r: np.broadcast_to((r[:, :128] == -np.inf).all(-1, keepdims=True), r.shape), axis, x)
    return np.where(masked, np.nan, twin("softmax", x, axis=axis))


@wrong("softmax", "float32", SHAPE)
def padding_joins_the_maximum(x, *, axis):
    def of_rows(rows):
        ragged_end = rows.shape[-1] > 64 and rows.shape[-1] % 64
        e = f64(np.exp(rows - rows.max(-1, keepdims=True, initial=0 if ragged_end else -np.inf)))
        return e / e.sum(-1, keepdims=True)

    return map_rows(of_rows, axis, x)


@wrong("softmax", "float32", SPECIAL)
def exponent_clamped_so_masked_entries_leak(x, *, axis):
    def of_rows(rows):
        e = np.maximum(_exponentials(rows), np.exp(-50))
        return e / e.sum(-1, keepdims=True)

    return map_rows(of_rows, axis, x)


@wrong("softmax", "float32", SHAPE)
def many_long_rows_lose_the_last_column(x, *, axis):
    def of_rows(rows):
        e = _exponentials(rows)
        return e / e[:, : -1 if min(rows.shape) > 64 and rows.shape[-1] % 2 else None].sum(-1, keepdims=True)

    return map_rows(of_rows, axis, x)


@wrong("softmax", "float32", LAYOUT)
def long_rows_assume_no_gap_between_rows(x, *, axis):
    gapped = x.ndim > 1 and x.strides[-1] == x.itemsize and x.shape[-1] >= 128
    return twin("softmax", as_if_contiguous(x) if gapped else x, axis=axis)


@wrong("softmax", "bfloat16", NARROW)
def lane_totals_in_bfloat16(x, *, axis):
    def of_rows(rows):
        e = _exponentials(rows)
        return e / f64(sequential(padded(f32(e).astype(x.dtype), 32).swapaxes(1, 2))).sum(-1, keepdims=True)

    return map_rows(of_rows, axis, x)


@wrong_grad("softmax", "float32", SHAPE)
def inner_product_stops_at_4096(dout, x, *, axis):
    y = twin("softmax", f64(x), axis=axis)
    return map_rows(lambda g, y: y * (g - (g * y)[:, :4096].sum(-1, keepdims=True)), axis, dout, y)


@wrong_grad("softmax", "float32", LAYOUT)
def cotangent_assumed_contiguous(dout, x, *, axis):
    return twin_grad("softmax", as_if_contiguous(dout), x, axis=axis)


@wrong("log_softmax", "float32", UNSTABLE)
def log_of_a_probability_that_underflows(x, *, axis):
    result = twin("log_softmax", x, axis=axis)
    return np.where(np.exp(result) == 0, -np.inf, result)


@wrong("log_softmax", "float32", UNSTABLE)
def shift_and_log_added_first(x, *, axis):
    result = twin("log_softmax", x, axis=axis)
    return np.where(np.isfinite(result), x - twin("logsumexp", x, axis=axis, keepdims=True), result)


@wrong("log_softmax", "float16", SPECIAL)
def masked_entries_get_the_lowest_finite(x, *, axis):
    return np.maximum(twin("log_softmax", x, axis=axis), np.float16(-65504))


@wrong_grad("log_softmax", "float32", RULE)
def divides_by_a_probability_of_zero(dout, x, *, axis):
    return np.where(twin("softmax", x, axis=axis) == 0, np.nan, twin_grad("log_softmax", dout, x, axis=axis))


@wrong_grad("log_softmax", "float16", NARROW)
def cotangent_summed_in_half(dout, x, *, axis):
    y = twin("softmax", f64(x), axis=axis)
    return map_rows(lambda g, y: g - y * sequential(g)[:, None], axis, dout, y)


def _centred(x):
    centred = f64(x) - f64(x).sum(-1, keepdims=True) / x.shape[-1]
    return centred, (centred**2).sum(-1, keepdims=True) / x.shape[-1]


@wrong("layer_norm", "float32", UNSTABLE)
def epsilon_is_a_floor_for_long_rows(x, weight, bias, *, eps):
    centred, variance = _centred(x)
    return centred / np.sqrt(np.maximum(variance, eps) if x.shape[-1] > 1024 else variance + eps) * weight + bias


@wrong("layer_norm", "float32", SPECIAL)
def epsilon_of_zero_means_the_default(x, weight, bias, *, eps):
    return twin("layer_norm", x, weight, bias, eps=eps or 1e-5)


@wrong("layer_norm", "float32", SHAPE)
def padding_joins_the_variance(x, weight, bias, *, eps):
    centred, variance = _centred(x)
    extra = -x.shape[-1] % 8 if x.shape[-1] > 512 else 0
    variance += extra * (x - centred)[..., :1].sum(-1, keepdims=True) ** 2 / max(x.shape[-1], 1)
    return centred / np.sqrt(variance + eps) * weight + bias


@wrong("layer_norm", "float32", LAYOUT)
def stride_of_the_bias_ignored(x, weight, bias, *, eps):
    return twin("layer_norm", x, weight, as_if_contiguous(bias), eps=eps)


@wrong("layer_norm", "float16", NARROW)
def variance_stored_in_half(x, weight, bias, *, eps):
    centred, variance = _centred(x)
    return centred / np.sqrt(np.where(variance >= 65520, np.inf, variance) + eps) * weight + bias


@wrong("layer_norm", "float16", UNSTABLE)
def mean_of_squares_less_squared_mean(x, weight, bias, *, eps):
    mean, squares = (f32(f64(each).sum(-1, keepdims=True) / x.shape[-1]) for each in (x, f32(x) ** 2))
    return (x - mean) / np.sqrt(np.maximum(squares - mean * mean, 0) + eps) * weight + bias


@wrong_grad("layer_norm", "float32", SHAPE)
def weight_gradient_drops_a_partial_block_of_rows(dout, x, weight, bias, *, eps):
    dx, _, dbias = twin_grad("layer_norm", dout, x, weight, bias, eps=eps)
    g, rows = to_rows(dout, -1), to_rows(x, -1)
    kept = len(rows) - len(rows) % 64 if len(rows) > 256 else len(rows)
    return dx, twin_grad("layer_norm", g[:kept], rows[:kept], weight, bias, eps=eps)[1], dbias


@wrong_grad("layer_norm", "float32", RULE)
def backward_has_a_fixed_epsilon(dout, x, weight, bias, *, eps):
    return twin_grad("layer_norm", dout, x, weight, bias, eps=1e-5)


@wrong_grad("layer_norm", "float32", RULE)
def input_recovered_by_dividing_by_the_weight(dout, x, weight, bias, *, eps):
    dx, dweight, dbias = twin_grad("layer_norm", dout, x, weight, bias, eps=eps)
    return dx, np.where(weight == 0, np.nan, dweight), dbias


@wrong_grad("layer_norm", "bfloat16", NARROW)
def bias_gradient_by_atomic_adds(dout, x, weight, bias, *, eps):
    return *twin_grad("layer_norm", dout, x, weight, bias, eps=eps)[:2], sequential(to_rows(dout, -1).T)


@wrong_grad("layer_norm", "bfloat16", DTYPE)
def parameter_gradients_stay_float32(dout, x, weight, bias, *, eps):
    dx, dweight, dbias = twin_grad("layer_norm", dout, x, weight, bias, eps=eps)
    return dx, f32(dweight), f32(dbias)


def _all_sizes_reach(size, x, y):
    return min(x.ndim, y.ndim) >= 2 and min(*x.shape[-2:], y.shape[-1]) >= size


@wrong("matmul", "float32", NARROW)
def tf32_once_every_size_is_large(x, y):
    return twin("matmul", *((keep_bits(x, 10), keep_bits(y, 10)) if _all_sizes_reach(64, x, y) else (x, y)))


@wrong("matmul", "float32", SHAPE)
def corner_tile_unwritten(x, y):
    result = twin("matmul", x, y)
    if min(x.ndim, y.ndim) >= 2 and min(result.shape[-2:]) > 64:
        rows, columns = (size - size % 64 for size in result.shape[-2:])
        result[..., rows:, columns:] = 0
    return result


@wrong("matmul", "float32", SPECIAL)
def zeros_of_the_left_operand_are_skipped(x, y):
    if y.ndim != 2 or x.ndim != 2 or np.isfinite(y).all():
        return twin("matmul", x, y)
    return np.where(x[..., None] == 0, 0, f64(x)[..., None] * y).sum(1)


@wrong("matmul", "float32", LAYOUT)
def two_transposed_operands(x, y):
    transposed = [each.ndim >= 2 and each.strides[-2] == each.itemsize < each.strides[-1] for each in (x, y)]
    return twin("matmul", x, as_if_contiguous(y) if all(transposed) else y)


@wrong("matmul", "float32", SHAPE)
def empty_inner_size_leaves_the_output_unwritten(x, y):
    return twin("matmul", x, y) + (x.shape[-1] == 0)


@wrong("matmul", "float32", LAYOUT)
def batches_broadcast_by_modulo(x, y):
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    return twin("matmul", np.resize(x, batch + x.shape[-2:]) if x.ndim > 2 else x, y)


@wrong("matmul", "float16", NARROW)
def dot_products_accumulate_in_half(x, y):
    return sequential(x * y) if y.ndim == 1 else twin("matmul", x, y)


@wrong("matmul", "int32", INTEGER)
def integers_through_float32_blas(x, y):
    fits = np.abs(f64(x)) @ np.abs(f64(y)) < 2**30
    return np.where(fits, np.asarray(f32(x) @ f32(y)).astype(np.int32), x @ y)


@wrong_grad("matmul", "float32", RULE)
def square_operand_is_not_transposed(dout, x, y):
    square = y.ndim >= 2 and y.shape[-1] == y.shape[-2]
    return twin_grad("matmul", dout, x, y.swapaxes(-1, -2) if square else y)


@wrong_grad("matmul", "float32", RULE)
def batch_of_one_is_averaged(dout, x, y):
    dx, dy = twin_grad("matmul", dout, x, y)
    stretched = x.ndim == y.ndim > 2 and y.shape[0] == 1 < x.shape[0]
    return dx, dy / x.shape[0] if stretched else dy
