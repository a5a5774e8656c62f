"""Wrong reductions."""

import numpy as np

from optest.dtypes import DTYPES
from tests.corpus.axes import from_rows, reduce_rows, reduced_shape, spread_rows, to_rows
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
    f32,
    f64,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)


def _over_last_axis(x, axis):
    return axis is None or x.ndim == 0 or x.ndim - 1 in np.atleast_1d(axis) % x.ndim


@wrong("sum", "float16", NARROW)
def outer_axes_accumulate_in_half(x, *, axis, keepdims):
    if _over_last_axis(x, axis):
        return twin("sum", x, axis=axis, keepdims=keepdims)
    return reduce_rows(sequential, x, axis, keepdims)


@wrong("sum", "bfloat16", NARROW)
def block_totals_added_in_bfloat16(x, *, axis, keepdims):
    return reduce_rows(lambda rows: sequential(padded(f32(rows), 64).sum(-1).astype(x.dtype)), x, axis, keepdims)


@wrong("sum", "float32", SHAPE)
def second_stage_drops_a_partial_block(x, *, axis, keepdims):
    def total(rows):
        length = rows.shape[-1]
        return f64(rows)[:, : length - length % 1024 if length > 32768 else length].sum(-1)

    return reduce_rows(total, x, axis, keepdims)


@wrong("sum", "float32", SPECIAL)
def kahan_turns_infinity_into_nan(x, *, axis, keepdims):
    return reduce_rows(lambda rows: f64(rows).sum(-1) + 0 * f64(rows)[:, :-1].sum(-1), x, axis, keepdims)


@wrong("sum", "float32", SHAPE)
def unsorted_axes_keep_the_wrong_dimensions(x, *, axis, keepdims):
    result = twin("sum", x, axis=axis, keepdims=False)
    if keepdims and isinstance(axis, list):
        for each in axis:
            result = np.expand_dims(result, min(each % x.ndim, result.ndim))
        return result
    return result.reshape(reduced_shape(x, axis, keepdims))


@wrong("sum", "int32", INTEGER)
def lanes_accumulate_in_int32(x, *, axis, keepdims):
    return reduce_rows(lambda rows: padded(rows, 8).sum(1, dtype=np.int32).sum(-1), x, axis, keepdims)


@wrong("sum", "int32", DTYPE)
def single_element_keeps_its_dtype(x, *, axis, keepdims):
    result = twin("sum", x, axis=axis, keepdims=keepdims)
    return result.astype(x.dtype) if result.size == x.size else result


@wrong_grad("sum", "float32", LAYOUT)
def cotangent_tiled_over_a_middle_axis(dout, x, *, axis, keepdims):
    if isinstance(axis, int) and 0 < axis % x.ndim < x.ndim - 1:
        return np.resize(dout, x.shape)
    return twin_grad("sum", dout, x, axis=axis, keepdims=keepdims)


@wrong("mean", "float16", NARROW)
def total_rounded_before_dividing(x, *, axis, keepdims):
    return reduce_rows(lambda rows: f32(f32(rows).sum(-1).astype(x.dtype)) / rows.shape[-1], x, axis, keepdims)


@wrong("mean", "float32", SHAPE)
def mean_of_unequal_blocks(x, *, axis, keepdims):
    def mean(rows):
        blocks = np.split(f64(rows), range(4096, rows.shape[-1], 4096), axis=-1)
        return sum(block.sum(-1) / block.shape[-1] for block in blocks) / len(blocks)

    return reduce_rows(mean, x, axis, keepdims)


@wrong("mean", "float32", SHAPE)
def empty_mean_is_zero(x, *, axis, keepdims):
    return reduce_rows(lambda rows: f64(rows).sum(-1) / max(rows.shape[-1], 1), x, axis, keepdims)


@wrong("mean", "float64", NARROW)
def reciprocal_of_the_count_in_float32(x, *, axis, keepdims):
    return reduce_rows(lambda rows: rows.sum(-1) * (1 / np.float32(rows.shape[-1])), x, axis, keepdims)


@wrong_grad("mean", "float16", NARROW)
def count_overflows_in_half(dout, x, *, axis, keepdims):
    return spread_rows(lambda g, rows: f32(g) / np.float16(rows.shape[-1]), dout, x, axis)


@wrong_grad("mean", "float32", RULE)
def counts_only_the_first_listed_axis(dout, x, *, axis, keepdims):
    return spread_rows(lambda g, rows: g / (x.shape[axis[0]] if type(axis) is list else rows.shape[-1]), dout, x, axis)


@wrong("max", "float32", SPECIAL)
def starts_from_the_lowest_finite(x, *, axis, keepdims):
    return np.maximum(twin("max", x, axis=axis, keepdims=keepdims), -DTYPES["float32"].max)


@wrong("max", "float32", SPECIAL)
def last_of_several_blocks_is_padded_with_zeros(x, *, axis, keepdims):
    return reduce_rows(lambda r: padded(r, 256, 0 if r.shape[-1] > 256 else -np.inf).max((1, 2)), x, axis, keepdims)


@wrong("max", "float32", SPECIAL)
def joining_blocks_drops_a_later_nan(x, *, axis, keepdims):
    def largest(rows):
        blocks = padded(rows, 1024, -np.inf).max(-1)
        return np.where(np.isnan(blocks[:, 0]), np.nan, np.fmax.reduce(blocks, axis=-1))

    return reduce_rows(largest, x, axis, keepdims)


@wrong("max", "float16", SHAPE)
def last_element_missed_one_past_a_block(x, *, axis, keepdims):
    return reduce_rows(
        lambda r: r[:, : -1 if r.shape[-1] % 512 == 1 < r.shape[-1] else None].max(-1), x, axis, keepdims
    )


@wrong("max", "int64", INTEGER)
def starts_from_the_lowest_int32(x, *, axis, keepdims):
    return np.maximum(twin("max", x, axis=axis, keepdims=keepdims), -(2**31))


@wrong_grad("max", "float32", RULE)
def each_block_feeds_its_own_tie(dout, x, *, axis, keepdims):
    def gradient(g, rows):
        winners = padded(rows == rows.max(-1, keepdims=True), 128)
        first = winners & (winners.cumsum(-1) == 1)
        return g * first.reshape(len(rows), first.shape[1] * 128)[:, : rows.shape[-1]]

    return spread_rows(gradient, dout, x, axis)


@wrong_grad("max", "float32", RULE)
def ties_always_get_half(dout, x, *, axis, keepdims):
    def gradient(g, rows):
        winners = rows == rows.max(-1, keepdims=True)
        return g * winners / np.minimum(winners.sum(-1, keepdims=True), 2)

    return spread_rows(gradient, dout, x, axis)


@wrong_grad("max", "bfloat16", INTEGER)
def winner_saved_as_int16(dout, x, *, axis, keepdims):
    def gradient(g, rows):
        return f32(g) * (np.arange(rows.shape[-1]) == f32(rows).argmax(-1).astype(np.int16)[:, None])

    return spread_rows(gradient, dout, x, axis)


@wrong("prod", "float32", SPECIAL)
def stops_at_a_zero(x, *, axis, keepdims):
    return reduce_rows(lambda rows: np.where((rows == 0).any(-1), 0, f64(rows).prod(-1)), x, axis, keepdims)


@wrong("prod", "float32", SPECIAL)
def long_rows_take_the_sign_of_any_negative(x, *, axis, keepdims):
    def product(rows):
        result = f64(rows).prod(-1)
        return np.where((rows < 0).any(-1) & (rows.shape[-1] > 128), -np.abs(result), result)

    return reduce_rows(product, x, axis, keepdims)


@wrong("prod", "float16", NARROW)
def running_product_in_half(x, *, axis, keepdims):
    return reduce_rows(lambda rows: sequential(rows, np.multiply), x, axis, keepdims)


@wrong("prod", "int32", INTEGER)
def wraps_at_32_bits(x, *, axis, keepdims):
    return twin("prod", x, axis=axis, keepdims=keepdims).astype(np.int32).astype(np.int64)


@wrong_grad("prod", "float32", RULE)
def two_zeros_treated_as_one(dout, x, *, axis, keepdims):
    def gradient(g, rows):
        others = np.where(rows == 0, 1, f64(rows)).prod(-1, keepdims=True)
        return g * np.where(rows == 0, others, f64(rows).prod(-1, keepdims=True) / rows)

    return spread_rows(gradient, dout, x, axis)


@wrong_grad("prod", "float16", NARROW)
def divides_an_output_that_underflowed(dout, x, *, axis, keepdims):
    lost = spread_rows(lambda g, r: (f64(r).prod(-1, keepdims=True).astype(x.dtype) == 0) & (r != 0), dout, x, axis)
    return np.where(lost, 0, twin_grad("prod", dout, x, axis=axis, keepdims=keepdims))


def _logsumexp(rows, shift):
    shift = np.where(np.isfinite(shift), shift, 0)
    return shift + np.log(f32(f64(np.exp(rows - shift[:, None])).sum(-1)))


@wrong("logsumexp", "float32", UNSTABLE)
def shift_is_never_negative(x, *, axis, keepdims):
    return reduce_rows(lambda rows: _logsumexp(rows, rows.max(-1, initial=0)), x, axis, keepdims)


@wrong("logsumexp", "float32", UNSTABLE)
def shift_from_the_first_block(x, *, axis, keepdims):
    return reduce_rows(lambda rows: _logsumexp(rows, rows[:, :1024].max(-1, initial=-np.inf)), x, axis, keepdims)


@wrong("logsumexp", "float32", SPECIAL)
def positive_infinity_is_subtracted(x, *, axis, keepdims):
    result = twin("logsumexp", x, axis=axis, keepdims=keepdims)
    return np.where(result == np.inf, np.nan, result)


@wrong("logsumexp", "float16", NARROW)
def total_overflows_in_half(x, *, axis, keepdims):
    def of_rows(rows):
        result = twin("logsumexp", f32(rows), axis=-1, keepdims=False)
        return np.where(np.exp(result - rows.max(-1, initial=-np.inf)) >= 65520, np.inf, result)

    return reduce_rows(of_rows, x, axis, keepdims)


@wrong_grad("logsumexp", "float32", RULE)
def small_weights_are_pruned(dout, x, *, axis, keepdims):
    pruned = spread_rows(lambda g, rows: rows < rows.max(-1, keepdims=True, initial=-np.inf) - 10, dout, x, axis)
    return np.where(pruned, 0, twin_grad("logsumexp", dout, x, axis=axis, keepdims=keepdims))


def _deviations(rows):
    return f64(rows) - f64(rows).sum(-1, keepdims=True) / rows.shape[-1]


@wrong("var", "float32", UNSTABLE)
def long_rows_take_one_pass(x, *, axis, keepdims, correction):
    def of_rows(rows):
        length = rows.shape[-1]
        if length <= 1024:
            return twin("var", rows, axis=-1, keepdims=False, correction=correction)
        return np.maximum((rows * rows).sum(-1) - rows.sum(-1) ** 2 / length, 0) / (length - correction)

    return reduce_rows(of_rows, x, axis, keepdims)


@wrong("var", "float32", SHAPE)
def correction_is_a_flag(x, *, axis, keepdims, correction):
    return twin("var", x, axis=axis, keepdims=keepdims, correction=int(bool(correction)))


@wrong("var", "float32", SHAPE)
def one_element_has_no_variance(x, *, axis, keepdims, correction):
    single = to_rows(x, axis).shape[-1] == 1
    return twin("var", x, axis=axis, keepdims=keepdims, correction=0 if single else correction)


@wrong("var", "float32", RULE)
def blocks_joined_without_their_means(x, *, axis, keepdims, correction):
    def of_rows(rows):
        blocks = np.split(rows, range(2048, rows.shape[-1], 2048), axis=-1)
        return sum((_deviations(block) ** 2).sum(-1) for block in blocks) / max(rows.shape[-1] - correction, 0)

    return reduce_rows(of_rows, x, axis, keepdims)


@wrong("var", "float16", NARROW)
def squares_in_half(x, *, axis, keepdims, correction):
    def of_rows(rows):
        squares = _deviations(rows) ** 2
        return np.where(squares >= 65520, np.inf, squares).sum(-1) / max(rows.shape[-1] - correction, 0)

    return reduce_rows(of_rows, x, axis, keepdims)


@wrong_grad("var", "float32", RULE)
def long_rows_ignore_the_correction(dout, x, *, axis, keepdims, correction):
    long = to_rows(x, axis).shape[-1] > 256
    return twin_grad("var", dout, x, axis=axis, keepdims=keepdims, correction=0 if long else correction)


@wrong("argmax", "float32", SPECIAL)
def ties_go_to_the_lowest_lane(x, *, axis, keepdims):
    def first(rows):
        blocks = padded(rows, 32, -np.inf)
        found = blocks.swapaxes(1, 2).reshape(len(rows), blocks.shape[1] * 32).argmax(-1)
        lane, block = np.divmod(found, blocks.shape[1])
        return np.where(np.isnan(rows).any(-1), rows.argmax(-1), block * 32 + lane)

    return reduce_rows(first, x, axis, keepdims)


@wrong("argmax", "float32", SPECIAL)
def last_nan_wins(x, *, axis, keepdims):
    def index(rows):
        return np.where(np.isnan(rows).any(-1), rows.shape[-1] - 1 - rows[:, ::-1].argmax(-1), rows.argmax(-1))

    return reduce_rows(index, x, axis, keepdims)


@wrong("argmax", "float32", SPECIAL)
def nan_is_keyed_as_infinity(x, *, axis, keepdims):
    return twin("argmax", np.where(np.isnan(x), np.inf, x), axis=axis, keepdims=keepdims)


@wrong("argmax", "float32", LAYOUT)
def flat_index_in_memory_order(x, *, axis, keepdims):
    return twin("argmax", x.ravel("K").reshape(x.shape) if axis is None else x, axis=axis, keepdims=keepdims)


@wrong("argmax", "float16", INTEGER)
def index_held_in_16_bits(x, *, axis, keepdims):
    return twin("argmax", x, axis=axis, keepdims=keepdims).astype(np.uint16).astype(np.int64)


@wrong("argmax", "float64", NARROW)
def keys_are_float32(x, *, axis, keepdims):
    in_range = (np.abs(x) > 1e-30) & (np.abs(x) < 1e30)
    return twin("argmax", np.where(in_range, f32(x), x), axis=axis, keepdims=keepdims)


@wrong("quantile", "float32", SHAPE)
def levels_come_back_sorted(x, *, q, axis, keepdims):
    return twin("quantile", x, q=sorted(q) if isinstance(q, list) else q, axis=axis, keepdims=keepdims)


@wrong("quantile", "float32", SHAPE)
def list_of_one_level_loses_its_axis(x, *, q, axis, keepdims):
    return twin("quantile", x, q=q[0] if np.shape(q) == (1,) else q, axis=axis, keepdims=keepdims)


@wrong("quantile", "float32", SPECIAL)
def selection_on_long_rows_misses_nan(x, *, q, axis, keepdims):
    long = to_rows(x, axis).shape[-1] > 512
    return twin("quantile", np.where(np.isnan(x) & long, np.inf, x), q=q, axis=axis, keepdims=keepdims)


@wrong("quantile", "float32", SPECIAL)
def infinite_neighbour_of_weight_zero(x, *, q, axis, keepdims):
    rows = np.sort(to_rows(x, axis), axis=-1)
    position = np.atleast_1d(q) * (rows.shape[-1] - 1)
    following = rows[:, np.minimum(position.astype(int) + 1, rows.shape[-1] - 1)]
    result = twin("quantile", x, q=q, axis=axis, keepdims=keepdims)
    return np.where((np.isinf(following) & (position % 1 == 0)).T.reshape(result.shape), np.nan, result)


@wrong("quantile", "float16", NARROW)
def long_rank_rounded_to_half(x, *, q, axis, keepdims):
    last = to_rows(x, axis).shape[-1] - 1
    if last > 2048:
        q = np.minimum(f64((np.asarray(q) * last).astype(np.float16)) / last, 1).tolist()
    return twin("quantile", x, q=q, axis=axis, keepdims=keepdims)


@wrong_grad("quantile", "float32", RULE)
def later_levels_overwrite_earlier_ones(dout, x, *, q, axis, keepdims):
    result = np.zeros(x.shape)
    for level, g in zip(q, dout, strict=True) if isinstance(q, list) else [(q, dout)]:
        part = twin_grad("quantile", g, x, q=level, axis=axis, keepdims=keepdims)
        result = np.where(part != 0, part, result)
    return result


@wrong_grad("quantile", "float32", RULE)
def neighbours_found_by_value(dout, x, *, q, axis, keepdims):
    rows = to_rows(x, axis)
    ranked, result = np.sort(rows, axis=-1), np.zeros(rows.shape)
    for level, g in zip(np.atleast_1d(q), dout.reshape(np.size(q), len(rows), 1), strict=True):
        below, weight = divmod(level * (rows.shape[-1] - 1), 1)
        low, high = ranked[:, [int(below)]], ranked[:, [int(below) + (weight > 0)]]
        result += g * ((rows == low) * (1 - weight) + (rows == high) * weight)
    return from_rows(result, x, axis)
