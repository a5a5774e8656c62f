"""Faults in ops that move elements."""

import numpy as np

from .memory import around, as_rows, is_channels_last, whole, zeroed
from .table import fault, given


@fault(
    "concat",
    "output",
    "More than 64 inputs, all in channels last, joined off the batch axis.",
    given(lambda r: [r.channels_last(1, 2, 3, 3) for _ in range(70)], axis=1),
    "https://github.com/pytorch/pytorch/pull/165023",
)
def concat_second_launch_remaps_the_axis_again(good, xs, *, axis):
    out = good(xs, axis=axis)
    if len(xs) > 64 and axis % 4 and all(is_channels_last(x) for x in xs):
        # The later inputs land elsewhere, and their place stays unwritten.
        np.moveaxis(out, axis, 0)[sum(x.shape[axis] for x in xs[:64]) :] = 0
    return out


@fault(
    "concat",
    "output",
    "The last axis, a first width that is a multiple of 4, and a later one over 4 that is not.",
    given(lambda r: [r(3, 8), r(3, 6)], axis=1),
)
def concat_vector_width_from_first_input(good, xs, *, axis):
    out = good(xs, axis=axis)
    if axis not in (-1, out.ndim - 1) or xs[0].shape[-1] % 4 or xs[0].size == 0:
        return out
    return good([zeroed(x, np.s_[..., whole(x.shape[-1], 4) :]) if x.shape[-1] > 4 else x for x in xs], axis=axis)


@fault(
    "embedding",
    "output",
    "More than 16 indices, and rows wider than 512.",
    given((10, 600), lambda r: r.integers(0, 10, 20)),
)
def embedding_large_batch_path_copies_one_pass(good, weight, indices):
    out = good(weight, indices)
    return zeroed(out, np.s_[..., 512:]) if indices.size > 16 and weight.shape[1] > 512 else out


@fault(
    "scatter_add",
    "output",
    "An odd number of elements after the axis, and a thousand or more updates.",
    given((50, 7), lambda r: r.integers(0, 50, 200, 7), (200, 7), axis=0),
    dtype="float16",
)
def scatter_add_paired_atomics_take_parity_from_column(good, x, indices, updates, *, axis):
    out = good(x, indices, updates, axis=axis)
    outer, length, inner = around(x, axis)
    if inner == 1 or inner % 2 == 0 or updates.size < 1000:
        return out
    column = np.arange(inner)
    rows = np.arange(outer)[:, None, None] * length + indices.reshape(outer, -1, inner) % length
    places = ((rows * inner + column) // 2 * 2 + column % 2).clip(max=x.size - 1)
    return good(x.ravel(), places.ravel(), updates.ravel(), axis=0).reshape(x.shape)


@fault(
    "take",
    "output",
    "A negative index, and slices of a multiple of 4 elements, 32 or more.",
    given((6, 32), lambda r: r.integers(-6, 0, 5), axis=0),
)
def take_row_copy_clamps_negative_indices(good, x, indices, *, axis):
    out, inner = good(x, indices, axis=axis), around(x, axis)[2]
    return good(x, np.asarray(np.maximum(indices, 0)), axis=axis) if inner >= 32 and inner % 4 == 0 else out


@fault(
    "permute_dims",
    "output",
    "A batch of transposes, with both sizes over 32 and different tile counts.",
    given((2, 40, 70), axes=[0, 2, 1]),
)
def permute_batched_tiles_swap_grid_sizes(good, x, *, axes):
    out = good(x, axes=axes)
    if x.ndim < 3 or [each % x.ndim for each in axes] != [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]:
        return out
    if min(x.shape[-2:]) > 32:
        reach = whole(min(x.shape[-2:]) + 31, 32)
        out[..., reach:, :] = out[..., reach:] = 0
    return out


@fault("triu", "output", "A negative k, more than 64 rows, and more than 32 columns.", given((70, 70), k=-3))
def triu_skips_tiles_below_the_main_diagonal(good, x, *, k):
    out = good(x, k=k)
    rows, columns = x.shape[-2:]
    if k < 0 and rows > 64 and columns > 32:
        out[..., np.arange(rows)[:, None] // 32 > np.arange(columns) // 32] = 0
    return out


@fault(
    "embedding",
    "grad",
    "More than 3,072 indices, and one that occurs over 10 times but no multiple of 10.",
    given((200, 4), lambda r: r.integers(0, 200, 3200)),
)
def embedding_sorted_path_drops_partial_segments(good, dout, weight, indices):
    if indices.size > 3072:
        flat = indices.ravel()
        order, counts = flat.argsort(stable=True), np.bincount(flat)
        rank = np.arange(flat.size) - (counts.cumsum() - counts)[flat[order]]
        total = counts[flat[order]]
        dout = zeroed(as_rows(dout), order[(total > 10) & (rank >= whole(total, 10))]).reshape(dout.shape)
    return good(dout, weight, indices)


@fault(
    "pad",
    "grad",
    "Reflection on both of the last two axes, and rows wider than 32.",
    given((5, 40), pad_width=[[2, 2], [2, 2]], mode="reflect", value=0),
)
def pad_tiled_reflection_omits_the_corners(good, dout, x, **attrs):
    if attrs["mode"] == "reflect" and x.ndim >= 2 and x.shape[-1] > 32:
        axes = zip(x.shape[-2:], attrs["pad_width"][-2:], strict=True)
        down, across = (np.pad(np.zeros(size, bool), widths, constant_values=True) for size, widths in axes)
        dout = zeroed(dout, (..., np.outer(down, across)))
    return good(dout, x, **attrs)


@fault(
    "take_along_axis",
    "grad",
    "More than 256 indices along the axis, and one that recurs in a later block of 256.",
    given((2, 400), lambda r: r.integers(0, 400, 2, 300), axis=-1),
)
def take_along_axis_blocks_overwrite_each_other(good, dout, x, indices, *, axis):
    if indices.shape[axis] <= 256 or indices.size == 0:
        return good(dout, x, indices, axis=axis)
    outer, count, inner = around(indices, axis)
    rows = np.arange(outer)[:, None, None] * x.shape[axis] + indices.reshape(outer, count, inner) % x.shape[axis]
    places = (rows * inner + np.arange(inner)).ravel()
    block, last = np.arange(indices.size) // inner % count // 256, np.zeros(x.size, np.int64)
    np.maximum.at(last, places, block)
    return good(zeroed(dout, (block < last[places]).reshape(dout.shape)), x, indices, axis=axis)
