"""Wrong kernels that move elements."""

import numpy as np

from optest import Ragged
from tests.corpus.right.moving import sliced_rows
from tests.corpus.wrong.table import (
    INTEGER,
    LAYOUT,
    NARROW,
    RULE,
    SHAPE,
    as_if_contiguous,
    misread,
    twin,
    twin_grad,
    wrong,
    wrong_grad,
)


@wrong("take", "float32", LAYOUT)
def negative_indices_wrap_by_the_first_axis(x, indices, *, axis):
    return np.take(x, np.where(indices < 0, indices + len(x), indices), axis=axis, mode="wrap" if x.size else "raise")


@wrong("take", "float32", LAYOUT)
def most_negative_index_is_off_by_one(x, indices, *, axis):
    return np.take(x, np.where((indices == -x.shape[axis]) & (indices < -1), 1, indices), axis=axis)


@wrong("take", "float32", LAYOUT)
def indices_read_in_memory_order(x, indices, *, axis):
    return np.take(x, indices.ravel("K").reshape(indices.shape), axis=axis)


@wrong("take", "float32", SHAPE)
def scalar_index_keeps_its_axis(x, indices, *, axis):
    return np.take(x, np.atleast_1d(indices), axis=axis)


@wrong("take", "float16", INTEGER)
def indices_held_in_int16(x, indices, *, axis):
    return np.take(x, indices.astype(np.int16), axis=axis)


@wrong("take", "bfloat16", SHAPE)
def wide_rows_copied_in_whole_vectors(x, indices, *, axis):
    result = np.array(np.take(x, indices, axis=axis))
    if axis % x.ndim < x.ndim - 1 and x.shape[-1] > 128:
        result[..., x.shape[-1] - x.shape[-1] % 8 :] = 0
    return result


@wrong_grad("take", "float32", RULE)
def negative_twin_of_an_index_overwrites_it(dout, x, indices, *, axis):
    signs = (indices < 0).reshape(indices.shape + (1,) * (x.ndim - 1 - axis % x.ndim))
    negative, positive = (twin_grad("take", dout * mask, x, indices, axis=axis) for mask in (signs, ~signs))
    return np.where(negative != 0, negative, positive)


@wrong_grad("take", "float32", RULE)
def repeats_counted_up_to_255(dout, x, indices, *, axis):
    flat = indices.ravel() % max(x.shape[axis], 1)
    order = np.argsort(flat, kind="stable")
    earlier = np.empty_like(flat)
    earlier[order] = np.arange(flat.size) - np.searchsorted(flat[order], flat[order])
    kept = (earlier < 255).reshape(indices.shape + (1,) * (x.ndim - 1 - axis % x.ndim))
    return twin_grad("take", dout * kept, x, indices, axis=axis)


@wrong_grad("take", "bfloat16", NARROW)
def atomic_adds_in_bfloat16(dout, x, indices, *, axis):
    result = np.zeros(x.shape, x.dtype)
    np.add.at(result, (*[slice(None)] * (axis % x.ndim), indices), dout)
    return result


@wrong("sequence_slice", "float32", SHAPE)
def trailing_empty_sequence_is_lost(x, offset, length):
    result = twin("sequence_slice", x, offset, length)
    return Ragged(result.data, [result.lod[0][:-1]] if x.lod[0][-1:] == [0] else result.lod)


@wrong("sequence_slice", "float32", LAYOUT)
def empty_slice_does_not_advance_the_input(x, offset, length):
    lengths = np.where(length.ravel() == 0, 0, x.lod[0]).astype(int)
    return Ragged(x.data[sliced_rows(lengths, offset, length)], [length.ravel()])


@wrong("sequence_slice", "float32", LAYOUT)
def storage_offset_ignored(x, offset, length):
    return twin("sequence_slice", Ragged(misread(x.data, offset=False), x.lod), offset, length)


@wrong("sequence_slice", "float32", LAYOUT)
def stride_of_the_offsets_ignored(x, offset, length):
    rows = sliced_rows(x.lod[0], as_if_contiguous(offset), length)
    return Ragged(np.take(x.data, rows, axis=0, mode="clip"), [length.ravel()])


@wrong("sequence_slice", "float16", SHAPE)
def one_block_copies_at_most_1024_rows(x, offset, length):
    result = twin("sequence_slice", x, offset, length)
    counts = length.ravel()
    result.data[np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts) >= 1024] = 0
    return result


@wrong("sequence_slice", "int32", SHAPE)
def one_thread_for_each_of_256_sequences(x, offset, length):
    result = twin("sequence_slice", x, offset, length)
    result.data[length[:256].sum() :] = 0
    return result


@wrong_grad("sequence_slice", "float32", SHAPE)
def skipped_sequence_is_not_zeroed(dout, x, offset, length):
    result = twin_grad("sequence_slice", dout, x, offset, length)
    result.data[np.repeat(length.ravel() == 0, x.lod[0])] = 1e-20
    return result


@wrong_grad("sequence_slice", "float32", SHAPE)
def gradient_has_the_outputs_lod(dout, x, offset, length):
    return Ragged(twin_grad("sequence_slice", dout, x, offset, length).data, dout.lod)
