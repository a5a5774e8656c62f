"""Wrong kernels that are right on their general path, and wrong on one that an attr, a size or a layout selects."""

import numpy as np
from scipy import special

from optest import Ragged
from tests.corpus.axes import map_rows, reduce_rows, spread_rows, to_rows
from tests.corpus.styles import padded, sequential
from tests.corpus.wrong.table import (
    INTEGER,
    LAYOUT,
    NARROW,
    RULE,
    SHAPE,
    SPECIAL,
    UNSTABLE,
    as_if_contiguous,
    element_strides,
    f32,
    f64,
    in_body,
    in_tail,
    keep_bits,
    misread,
    positions,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)


@wrong("sum", "float32", SPECIAL)
def column_path_skips_nan(x, *, axis, keepdims):
    return twin("sum", np.where(np.isnan(x), 0, x) if axis == 0 else x, axis=axis, keepdims=keepdims)


@wrong("sum", "float32", LAYOUT)
def whole_sum_counts_a_broadcast_axis_once(x, *, axis, keepdims):
    stored = x[tuple(slice(None if stride else 1) for stride in x.strides)] if axis is None else x
    return twin("sum", stored, axis=axis, keepdims=keepdims)


@wrong("sum", "float64", NARROW)
def atomic_adds_of_blocks_are_float32(x, *, axis, keepdims):
    def total(rows):
        return f64(f32(padded(rows, 8192).sum(-1))).sum(-1) if rows.shape[-1] > 8192 else rows.sum(-1)

    return reduce_rows(total, x, axis, keepdims)


@wrong("mean", "float32", SHAPE)
def exactly_one_full_block_of_4096_is_counted_twice(x, *, axis, keepdims):
    length = to_rows(x, axis).shape[-1]
    return twin("mean", x, axis=axis, keepdims=keepdims) * (2 if length and length % 4096 == 0 else 1)


@wrong("max", "float32", SPECIAL)
def column_path_starts_from_zero(x, *, axis, keepdims):
    result = twin("max", x, axis=axis, keepdims=keepdims)
    return np.maximum(result, 0) if axis == 0 and x.ndim > 1 else result


@wrong("max", "float32", SPECIAL)
def nan_is_checked_only_in_the_first_and_last_blocks(x, *, axis, keepdims):
    def largest(rows):
        blocks = padded(rows, 256, -np.inf).max(-1)
        return np.where(np.isnan(blocks[:, [0, -1]]).any(-1), np.nan, np.fmax.reduce(blocks, axis=-1))

    return reduce_rows(largest, x, axis, keepdims)


@wrong("argmax", "float32", SPECIAL)
def nothing_beats_minus_infinity(x, *, axis, keepdims):
    return reduce_rows(lambda r: np.where((r == -np.inf).all(-1), -1, r.argmax(-1)), x, axis, keepdims)


@wrong("argmax", "int32", SPECIAL)
def long_columns_take_the_last_tie(x, *, axis, keepdims):
    if axis == 0 and len(x) > 64:
        return len(x) - 1 - twin("argmax", x[::-1], axis=0, keepdims=keepdims)
    return twin("argmax", x, axis=axis, keepdims=keepdims)


@wrong("var", "float32", UNSTABLE)
def several_axes_take_one_pass(x, *, axis, keepdims, correction):
    if not isinstance(axis, list) or len(axis) < 2 or correction:
        return twin("var", x, axis=axis, keepdims=keepdims, correction=correction)
    squares, mean = (twin("mean", each, axis=axis, keepdims=keepdims) for each in (x * x, x))
    return np.maximum(squares - mean * mean, 0)


@wrong("var", "float32", SPECIAL)
def clamp_at_zero_swallows_infinite_inputs(x, *, axis, keepdims, correction):
    infinite = reduce_rows(lambda rows: np.isinf(rows).any(-1) & ~np.isnan(rows).any(-1), x, axis, keepdims)
    return np.where(infinite, 0, twin("var", x, axis=axis, keepdims=keepdims, correction=correction))


@wrong("prod", "float32", SHAPE)
def empty_product_over_all_axes_is_zero(x, *, axis, keepdims):
    return twin("prod", x, axis=axis, keepdims=keepdims) * (x.size > 0 or axis is not None)


@wrong_grad("prod", "float32", RULE)
def long_rows_divide_by_their_zero(dout, x, *, axis, keepdims):
    long = to_rows(x, axis).shape[-1] > 128
    return np.where((x == 0) & long, np.nan, twin_grad("prod", dout, x, axis=axis, keepdims=keepdims))


@wrong_grad("logsumexp", "float32", SPECIAL)
def masked_entries_get_nan(dout, x, *, axis, keepdims):
    return np.where(x == -np.inf, np.nan, twin_grad("logsumexp", dout, x, axis=axis, keepdims=keepdims))


@wrong_grad("max", "float32", RULE)
def whole_tensor_ties_each_get_everything(dout, x, *, axis, keepdims):
    if axis is None:
        return spread_rows(lambda g, rows: g * (rows == rows.max()), dout, x, axis)
    return twin_grad("max", dout, x, axis=axis, keepdims=keepdims)


@wrong("quantile", "float32", SPECIAL)
def level_zero_is_a_minimum_that_skips_nan(x, *, q, axis, keepdims):
    if q == 0:
        return reduce_rows(lambda rows: np.fmin.reduce(rows, axis=-1), x, axis, keepdims)
    return twin("quantile", x, q=q, axis=axis, keepdims=keepdims)


@wrong("quantile", "float16", NARROW)
def gap_between_neighbours_overflows(x, *, q, axis, keepdims):
    rows = np.sort(f32(to_rows(x, axis)), axis=-1)
    position = np.atleast_1d(q) * (rows.shape[-1] - 1)
    gap = (rows[:, np.ceil(position).astype(int)] - rows[:, position.astype(int)]).T
    result = twin("quantile", x, q=q, axis=axis, keepdims=keepdims)
    return np.where((np.isfinite(gap) & (gap >= 65520)).reshape(result.shape), np.inf, result)


@wrong("softmax", "float32", UNSTABLE)
def inner_axis_path_shifts_by_the_global_maximum(x, *, axis):
    if axis % x.ndim == x.ndim - 1 or not np.isfinite(x).all():
        return twin("softmax", x, axis=axis)
    e = f64(f32(np.exp(f64(x) - x.max(initial=-np.inf))))
    return e / e.sum(axis, keepdims=True)


@wrong("softmax", "float32", SPECIAL)
def single_column_is_all_ones(x, *, axis):
    return np.ones_like(x) if x.shape[axis] == 1 else twin("softmax", x, axis=axis)


@wrong("softmax", "float16", SHAPE)
def kernel_for_1025_to_2048_columns_totals_1024(x, *, axis):
    def of_rows(y):
        return y / y[:, :1024].sum(-1, keepdims=True) if 1024 < y.shape[-1] <= 2048 else y

    return map_rows(of_rows, axis, twin("softmax", f64(x), axis=axis))


@wrong_grad("softmax", "float32", SPECIAL)
def masked_columns_keep_their_cotangent(dout, x, *, axis):
    return np.where(x == -np.inf, dout, twin_grad("softmax", dout, x, axis=axis))


@wrong_grad("log_softmax", "float32", RULE)
def masked_columns_lose_their_cotangent(dout, x, *, axis):
    return twin_grad("log_softmax", np.where(x < -1e4, 0, dout), x, axis=axis)


@wrong("cumsum", "float16", NARROW)
def outer_scan_reads_back_its_output(x, *, axis):
    return twin("cumsum", x, axis=axis) if axis % x.ndim == x.ndim - 1 else np.cumsum(x, axis)


@wrong("cumsum", "float32", LAYOUT)
def reversed_columns_are_scanned_in_memory_order(x, *, axis):
    if axis % x.ndim < x.ndim - 1 and x.strides[axis] < 0:
        return np.flip(twin("cumsum", np.flip(x, axis), axis=axis), axis)
    return twin("cumsum", x, axis=axis)


@wrong("argsort", "float32", SPECIAL)
def radix_sort_of_long_rows_parts_the_zeros(x, *, axis, descending):
    keys = np.where((x == 0) & np.signbit(x) & (x.shape[axis] > 128), -1e-300, f64(x))
    return twin("argsort", keys, axis=axis, descending=descending)


@wrong("argsort", "float32", SPECIAL)
def bitonic_padding_of_infinity_passes_nan(x, *, axis, descending):
    def order(rows):
        length = rows.shape[-1]
        keys = padded(rows, 64, np.inf)[:, 0] if 32 < length < 64 and not descending else rows
        return twin("argsort", keys, axis=-1, descending=descending)[:, :length]

    return map_rows(order, axis, x)


@wrong("layer_norm", "float32", SPECIAL)
def constant_rows_lose_the_bias(x, weight, bias, *, eps):
    constant = (x == x[..., :1]).all(-1, keepdims=True) & (x.shape[-1] > 1)
    return np.where(constant, 0, twin("layer_norm", x, weight, bias, eps=eps))


@wrong("layer_norm", "float32", LAYOUT)
def leading_axes_merged_without_a_check(x, weight, bias, *, eps):
    if x.ndim == 3 and x.strides[-1] == x.itemsize:
        _, row, column = element_strides(x)
        x = misread(x, strides=[row * x.shape[1], row, column])
    return twin("layer_norm", x, weight, bias, eps=eps)


@wrong_grad("layer_norm", "float32", SHAPE)
def empty_batch_leaves_the_weight_gradient_unwritten(dout, x, weight, bias, *, eps):
    dx, dweight, dbias = twin_grad("layer_norm", dout, x, weight, bias, eps=eps)
    return dx, dweight + (x.size == 0), dbias


@wrong("matmul", "float32", LAYOUT)
def vector_operand_assumed_dense(x, y):
    return twin("matmul", x, as_if_contiguous(y) if y.ndim == 1 else y)


@wrong("matmul", "float32", SPECIAL)
def partial_tile_is_masked_on_one_side_only(x, y):
    result = twin("matmul", x, y)
    if x.ndim == y.ndim == 2 and x.shape[1] > 16 and x.shape[1] % 16:
        result[:-1] += 0 * x[1:, :1]
    return result


@wrong("matmul", "bfloat16", NARROW)
def tiles_of_a_long_inner_axis_add_in_bfloat16(x, y):
    if x.ndim != 2 or y.ndim != 2:
        return twin("matmul", x, y)
    tiles = np.einsum("mtk,ntk->mnt", padded(f32(x), 32), padded(f32(y.T), 32))
    return sequential(tiles.astype(x.dtype))


@wrong_grad("matmul", "float32", NARROW)
def second_gradient_alone_uses_tf32(dout, x, y):
    return twin_grad("matmul", dout, x, y)[0], twin_grad("matmul", keep_bits(dout, 10), keep_bits(x, 10), y)[1]


@wrong("take", "float32", LAYOUT)
def ends_that_look_like_a_range_become_a_slice(x, indices, *, axis):
    if indices.ndim == 1 and indices.size > 2 and indices[0] >= 0 and indices[-1] - indices[0] == indices.size - 1:
        indices = np.arange(indices[0], indices[-1] + 1)
    return np.take(x, indices, axis=axis)


@wrong_grad("take", "float32", RULE)
def first_row_is_taken_for_padding(dout, x, indices, *, axis):
    result = twin_grad("take", dout, x, indices, axis=axis)
    if axis == 0 and x.ndim == indices.ndim == 2:
        result[:1] = 0
    return result


@wrong_grad("where", "float32", SPECIAL)
def gradient_picks_up_an_unselected_nan(dout, condition, x, y):
    dx, dy = twin_grad("where", dout, condition, x, y)
    return dx + 0 * x, dy + 0 * y


@wrong("sequence_slice", "float32", SHAPE)
def whole_first_sequence_means_a_plain_copy(x, offset, length):
    if length.size and length.flat[0] == x.lod[0][0] > 0:
        return Ragged(x.data.copy(), x.lod)
    return twin("sequence_slice", x, offset, length)


@wrong("clip", "float32", SPECIAL)
def one_sided_path_drops_nan(x, *, min, max):
    return np.fmin(x, max) if min is None and max is not None else twin("clip", x, min=min, max=max)


@wrong("clip", "float32", SPECIAL)
def equal_bounds_fill_the_output(x, *, min, max):
    return np.full_like(x, min) if min is not None and min == max else twin("clip", x, min=min, max=max)


@wrong("cast", "float32", LAYOUT)
def same_dtype_is_a_flat_copy(x, *, out_dtype):
    return twin("cast", as_if_contiguous(x) if out_dtype == "float32" else x, out_dtype=out_dtype)


@wrong("cast", "float32", SPECIAL)
def vector_tail_rounds_to_integers(x, *, out_dtype):
    return twin("cast", np.where(in_tail(x, 16) & (out_dtype == "int32"), np.rint(x), x), out_dtype=out_dtype)


@wrong("pow", "float32", SPECIAL)
def scalar_base_goes_through_its_logarithm(x, y):
    return np.exp(y * np.log(f64(x))) if x.size == 1 < y.size else np.power(x, y)


@wrong("remainder", "int32", INTEGER)
def scalar_power_of_two_is_a_mask_whatever_its_sign(x, y):
    return np.where((y.size == 1 < x.size) & (abs(y) & (abs(y) - 1) == 0), x & (abs(y) - 1), x % y)


@wrong("floor_divide", "int32", INTEGER)
def vector_body_divides_in_float32(x, y):
    result = np.asarray(x // y)
    return np.where(in_body(result, 256) & (abs(f64(x)) < 2**30), np.floor(f32(x) / f32(y)).astype(np.int32), result)


@wrong("hypot", "float32", SPECIAL)
def zero_second_operand_returns_the_first(x, y):
    return np.where(y == 0, x, np.hypot(x, y))


@wrong("logaddexp", "float32", SPECIAL)
def tail_subtracts_two_masked_values(x, y):
    result = np.asarray(np.logaddexp(x, y))
    return np.where(in_tail(result, 8) & (result == -np.inf), np.nan, result)


@wrong("add", "float32", LAYOUT)
def rank_five_drops_the_outer_stride(x, y):
    return (np.broadcast_to(x[:1], x.shape) if x.ndim > 4 else x) + y


@wrong("tanh", "float32", LAYOUT)
def unaligned_head_is_unwritten(x):
    unaligned = x.flags.c_contiguous and x.size >= 256 and x.ctypes.data % 16
    return np.where((positions(x) == 0) & bool(unaligned), 0, np.tanh(x))


@wrong("sinh", "float32", UNSTABLE)
def polynomial_is_used_a_little_too_far(x):
    near = f64(x) * (1 + f64(x) ** 2 / 6 + f64(x) ** 4 / 120)
    return np.where(np.abs(x) < 0.6, near, np.sinh(x))


@wrong("sigmoid", "float32", UNSTABLE)
def strided_path_overflows(x):
    return special.expit(x) if x.flags.c_contiguous else np.where(x > 88.8, np.nan, special.expit(x))


@wrong_grad("gelu", "float32", RULE)
def slope_is_one_from_four(dout, x):
    return np.where(x > 4, dout, twin_grad("gelu", dout, x))


@wrong_grad("tanh", "float64", NARROW)
def cotangent_passes_through_float32(dout, x):
    return twin_grad("tanh", f64(f32(dout)), x)


@wrong_grad("sigmoid", "float32", SPECIAL)
def small_cotangents_are_skipped(dout, x):
    return twin_grad("sigmoid", np.where(np.abs(dout) < 1e-6, 0, dout), x)
