"""Correct kernels that move elements. Their forwards do no arithmetic."""

import numpy as np

from optest import Ragged
from tests.corpus.right.table import backward, forward


@forward("take", raw=True)
def take(s, x, indices, *, axis):
    return np.take(x, indices, axis=axis)


@backward("take")
def take_grad(s, dout, x, indices, *, axis):
    axis %= x.ndim
    updates = np.moveaxis(dout.reshape(*x.shape[:axis], indices.size, *x.shape[axis + 1 :]), axis, 0)
    result = np.zeros(x.shape, x.dtype)
    arrival = np.s_[::-1] if s.style.ties == "last" else np.s_[:]  # atomic adds come in any order
    if s.style.sums == "split":
        arrival = np.random.default_rng(indices.size).permutation(indices.size)
    np.add.at(np.moveaxis(result, axis, 0), indices.ravel()[arrival], updates[arrival])
    return result


def sliced_rows(lengths, offset, length):
    starts = np.cumsum([0, *lengths])[:-1] + offset.ravel()
    counts = length.ravel()
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


@forward("sequence_slice", raw=True)
def sequence_slice(s, x, offset, length):
    return Ragged(x.data[sliced_rows(x.lod[0], offset, length)], [length.ravel()])


@backward("sequence_slice", raw=True)
def sequence_slice_grad(s, dout, x, offset, length):
    result = np.zeros(x.data.shape, x.data.dtype)
    result[sliced_rows(x.lod[0], offset, length)] = dout.data
    return Ragged(result, x.lod)
