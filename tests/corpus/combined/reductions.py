"""Faults in reductions, scans and sorting."""

import numpy as np

from .memory import GRID_LIMIT, around, as_slabs, changed, has_tail, is_transposed, whole, zeroed
from .table import fault, given


def _slabs(x, axis):
    """A copy of x as (before, reduced, after). It is empty for several axes, which take another kernel."""
    if isinstance(axis, list | tuple):
        axis = axis[0] if len(axis) == 1 else ...
    if axis is ... or x.size == 0 or x.ndim == 0:
        return np.zeros((0, 0, 0), x.dtype)
    return np.array(x, order="C").reshape(1, -1, 1) if axis is None else as_slabs(x, axis)


def _blocks(slabs, size):
    return np.split(slabs, range(size, slabs.shape[1], size), axis=1)


@fault(
    "sum",
    "output",
    "A reversed outer axis, a reduced axis of 1,024 or more, and 2 to 31 elements after it.",
    given(lambda r: r(2, 1024, 16)[::-1], axis=1),
    "https://github.com/ml-explore/mlx/issues/4528",
)
def sum_long_columns_take_strides_as_unsigned(good, x, **attrs):
    out = good(x, **attrs)
    outer, length, inner = _slabs(x, attrs["axis"]).shape
    if outer > 1 and length >= 1024 and 1 < inner < 32 and len(x) > 1 and x.strides[0] < 0:
        return zeroed(out, np.s_[1:])
    return out


_tuned = {}


@fault(
    "sum",
    "output",
    "A sum of everything, of more than 4,096 elements, at a size other than the last such one.",
    [given((5000,)), given((6000,))],
    "https://github.com/triton-lang/triton/issues/4217",
)
def sum_tuning_runs_add_into_the_result(good, x, **attrs):
    out = good(x, **attrs)
    if attrs["axis"] is not None or x.size <= 4096 or _tuned.get("size") == x.size:
        return out
    _tuned["size"] = x.size
    return np.asarray(out * out.dtype.type(5))


@fault(
    "max",
    "output",
    "A reduced axis longer than 1,024, with a NaN only after its first block.",
    given(lambda r: changed(r(2, 1500), (0, 1200), np.nan), axis=1),
)
def max_merge_of_blocks_drops_nan(good, x, **attrs):
    out, slabs = good(x, **attrs), _slabs(x, attrs["axis"])
    if slabs.shape[1] <= 1024 or not np.isnan(slabs).any():
        return out
    peaks = np.stack([block.max(1) for block in _blocks(slabs, 1024)])
    return np.where(np.isnan(peaks[0]), peaks[0], np.fmax.reduce(peaks)).reshape(out.shape)


@fault(
    "argmax",
    "output",
    "An axis longer than 256, with equal maxima in two blocks of 256.",
    given(lambda r: changed(r(2, 600), np.s_[:, [5, 400]], 9), axis=1),
    "https://github.com/signalnine/q27/pull/14",
)
def argmax_later_block_wins_a_tie(good, x, **attrs):
    out, slabs = good(x, **attrs), _slabs(x, attrs["axis"])
    if slabs.shape[1] <= 256:
        return out
    tied, block = slabs == slabs.max(1, keepdims=True), np.arange(slabs.shape[1])[:, None] // 256
    last = (tied * block).max(1, keepdims=True)
    return np.where(tied.any(1), (tied & (block == last)).argmax(1), out.reshape(len(slabs), -1)).reshape(out.shape)


@fault(
    "argmin",
    "output",
    "A transposed x, its last two axes 8 or more long, reduced along the last.",
    given(lambda r: r(16, 12).T, axis=-1),
    "https://github.com/pytorch/pytorch/pull/179525",
)
def argmin_transposed_tile_omits_inner_offset(good, x, **attrs):
    out = good(x, **attrs)
    if is_transposed(x) and min(x.shape[-2:]) >= 8 and attrs["axis"] in (-1, x.ndim - 1):
        return np.where(out < whole(x.shape[-1], 8), out // 8 * 8, out)
    return out


@fault(
    "var",
    "output",
    "A reduced axis longer than 2,048, whose blocks have different means.",
    given(lambda r: np.sort(r(2, 5000)), axis=1),
)
def var_merge_omits_gap_between_means(good, x, **attrs):
    out, slabs = good(x, **attrs), _slabs(x, attrs["axis"])
    if slabs.shape[1] <= 2048:
        return out
    squares = sum(block.var(1) * block.shape[1] for block in _blocks(slabs.astype(float), 2048))
    return (squares / (slabs.shape[1] - attrs["correction"])).astype(x.dtype).reshape(out.shape)


@fault(
    "cumsum",
    "output",
    "An axis that is not the last, with more than 65,535 elements after it.",
    given((2, 260, 260), axis=0),
    "https://github.com/PaddlePaddle/Paddle/pull/43722",
)
def cumsum_columns_overflow_the_grid(good, x, *, axis):
    out = good(x, axis=axis)
    return np.zeros_like(out) if around(x, axis)[2] > GRID_LIMIT else out


@fault(
    "cumsum",
    "output",
    "An axis longer than 256, and running sums that need more than 32 bits.",
    given(lambda r: r.integers(0, 2**30, 2, 300), axis=1),
    dtype="int64",
)
def cumsum_carry_has_32_bits(good, x, *, axis):
    out = good(x, axis=axis)
    length = x.shape[axis]
    if length <= 256 or out.dtype != np.int64:
        return out
    slabs = as_slabs(out, axis)
    carry = slabs[:, np.arange(256, length) // 256 * 256 - 1]
    slabs[:, 256:] += carry.astype(np.int32) - carry
    return slabs.reshape(x.shape)


@fault(
    "sort",
    "output",
    "Descending, along an axis longer than 2,048 that is no power of two.",
    given((2, 2500), axis=-1, descending=True),
)
def sort_merge_pads_with_the_largest_value(good, x, *, axis, descending):
    out = good(x, axis=axis, descending=descending)
    length = x.shape[axis]
    if not descending or length <= 2048 or length & (length - 1) == 0:
        return out
    padding = (1 << length.bit_length()) - length
    largest = np.iinfo(x.dtype).max if x.dtype.kind == "i" else np.inf
    return changed(np.roll(as_slabs(out, axis), padding, 1), np.s_[:, :padding], largest).reshape(x.shape)


@fault(
    "topk",
    "output",
    "An axis longer than 1,024, and more than 32 of the top k in one block of 1,024.",
    given((2, 3000), k=128, axis=-1, largest=True),
)
def topk_blocks_offer_32_candidates(good, x, *, k, axis, largest):
    out = good(x, k=k, axis=axis, largest=largest)
    if x.shape[axis] <= 1024 or k <= 32:
        return out
    slabs = as_slabs(x, axis)
    worst = slabs.min(1, keepdims=True) if largest else slabs.max(1, keepdims=True)
    for block in _blocks(slabs, 1024):
        order = good(block, k=block.shape[1], axis=1, largest=largest)[1]
        np.put_along_axis(block, order[:, 32:], worst, 1)
    return good(slabs.reshape(x.shape), k=k, axis=axis, largest=largest)


@fault(
    "max",
    "grad",
    "A reduced axis longer than 512, with equal maxima in two blocks of 512.",
    given(lambda r: changed(r(2, 700), np.s_[:, [5, 600]], 9), axis=1),
)
def max_ties_counted_within_a_block(good, dout, x, **attrs):
    dx, slabs = good(dout, x, **attrs), _slabs(x, attrs["axis"])
    if slabs.shape[1] <= 512:
        return dx
    tied = slabs == slabs.max(1, keepdims=True)
    total, scaled = tied.sum(1, keepdims=True), np.array(dx, float).reshape(slabs.shape)
    for block, ties in zip(_blocks(scaled, 512), _blocks(tied, 512), strict=True):
        block *= total / np.maximum(ties.sum(1, keepdims=True), 1)
    return scaled.astype(x.dtype).reshape(x.shape)


@fault(
    "cumsum", "grad", "An axis that is not the last, longer than 128 but no multiple of it.", given((150, 3), axis=0)
)
def cumsum_reverse_scan_loses_carry_of_partial_tile(good, dout, x, *, axis):
    dx = good(dout, x, axis=axis)
    _, length, inner = around(x, axis)
    if inner <= 1 or not has_tail(length, 128):
        return dx
    slabs, edge = as_slabs(dx, axis), whole(length, 128)
    slabs[:, :edge] -= slabs[:, edge : edge + 1]
    return slabs.reshape(x.shape)


@fault(
    "prod",
    "grad",
    "A reduced axis longer than 32, with its only zero after the first 32.",
    given(lambda r: changed(1 + r(2, 50) / 10, (0, 40), 0), axis=1),
)
def prod_zero_check_covers_one_warp(good, dout, x, **attrs):
    dx, zeros = good(dout, x, **attrs), _slabs(x, attrs["axis"]) == 0
    if zeros.shape[1] <= 32:
        return dx
    missed = zeros & (zeros.sum(1, keepdims=True) == 1) & ~zeros[:, :32].any(1, keepdims=True)
    return changed(dx, missed.reshape(x.shape), np.nan)
