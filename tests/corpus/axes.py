"""Turns kernels over the rows of a matrix into kernels over any axes."""

from math import prod

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple


def _split(x, axis):
    reduced = sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim))
    return [each for each in range(x.ndim) if each not in reduced], reduced


def to_rows(x, axis):
    kept, reduced = _split(x, axis)
    return x.transpose(kept + reduced).reshape([prod(x.shape[each] for each in part) for part in (kept, reduced)])


def from_rows(rows, x, axis):
    kept, reduced = _split(x, axis)
    return rows.reshape([x.shape[each] for each in kept + reduced]).transpose(np.argsort(kept + reduced))


def reduced_shape(x, axis, keepdims):
    kept, _ = _split(x, axis)
    return [size if each in kept else 1 for each, size in enumerate(x.shape) if keepdims or each in kept]


def reduce_rows(function, x, axis, keepdims):
    return np.reshape(function(to_rows(x, axis)), reduced_shape(x, axis, keepdims))


def spread_rows(function, dout, x, axis):
    """The backward of `reduce_rows`. `function` takes a column of cotangents and the rows."""
    rows = to_rows(x, axis)
    return from_rows(np.broadcast_to(function(dout.reshape(len(rows), 1), rows), rows.shape).copy(), x, axis)


def map_rows(function, axis, *arrays):
    return from_rows(function(*(to_rows(each, axis) for each in arrays)), arrays[0], axis)


def unbroadcast(total, gradient, shape):
    """Sums `gradient` down to `shape`, with a `total` over the last axis."""
    gradient = np.asarray(gradient)
    full = (1,) * (gradient.ndim - len(shape)) + tuple(shape)
    axes = [axis for axis, size in enumerate(full) if size != gradient.shape[axis]]
    return (total(to_rows(gradient, axes)) if axes else gradient).reshape(shape)
